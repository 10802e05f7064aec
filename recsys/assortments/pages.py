"""The stored sets of one seed, which a product's page shows side by side."""

from collections.abc import Sequence
from contextlib import suppress

from recsys.assortments.composer import Composer, Draft, Request
from recsys.assortments.problem import Brief
from recsys.errors import BadInput


def _differs(draft: Draft, page: list[Draft]) -> bool:
    """Whether at least half of the pieces around the seed are new, against each set of the page."""
    groups = set(draft.brief.groups[list(draft.pieces)].tolist())
    shared = (len(groups.intersection(draft.brief.groups[list(other.pieces)].tolist())) for other in page)
    return bool(groups) and 2 * max(shared, default=0) <= len(groups)


def fill_page(composer: Composer, brief: Brief, room: str | None, keep: int, budgets: Sequence[int]) -> list[Draft]:
    """Up to `keep` sets with no budget, best first, and then one for each budget that the seed allows, ascending."""

    def another(request: Request) -> Draft | None:
        shown = {piece: pool for other in page for piece, pool in other.pieces.items()}
        draft = composer.draft(request, unlike=shown)
        return draft if _differs(draft, page) else None

    unbudgeted = composer.pose(brief, room)
    page = [composer.draft(unbudgeted)]
    for budget in sorted(set(budgets)):
        with suppress(BadInput):  # the seed has no price, or leaves too little
            best = composer.draft(request := composer.pose(brief, room, budget))
            other = None if _differs(best, page) else another(request)
            page.append(other if other and len(other.pieces) >= len(best.pieces) else best)
    for _ in range(keep - 1):
        if (draft := another(unbudgeted)) is None:
            break
        page.append(draft)
    return sorted((draft for draft in page if len(draft.products) > 1), key=lambda draft: draft.budget or 0)
