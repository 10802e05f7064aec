"""What a shop's data lacks, and what each gap will cost."""

from collections.abc import Iterator

from recsys.money import NO_PRICE
from recsys.pipeline.event_days import count_events, days_before
from recsys.pipeline.runner import Run
from recsys.pipeline.steps.catalog import load_catalog
from recsys.pipeline.steps.photos import photo_owners
from recsys.pipeline.steps.verticals import load_kinds, pieces


def _of(count: int, total: int, noun: str) -> str:
    return f"{count:,} of {total:,} {noun} ({count / total:.1%})"


def data_gaps(run: Run) -> Iterator[str]:
    catalog, config = load_catalog(run.artefact("catalog")), run.config
    pictured = {owner for owners in photo_owners(catalog.images, config).values() for owner in owners}
    lacking = {
        "have no text: only behaviour and photos can place them": (
            (catalog.title == "") & (catalog.description == "")
        ).sum(),
        "have no photo: rooms match them by words and behaviour, not by look or colour": len(catalog) - len(pictured),
        "have no price: no room with a budget holds them": (catalog.price == NO_PRICE).sum(),
        "have no category: alternatives are less sure of their kind": (catalog.category == "").sum(),
        "are in no vertical: they get no rooms": len(catalog) - len(pieces(load_kinds(run.artefact("verticals")))),
        "are sold out or hidden: they are not recommended": (~catalog.available).sum(),
    }
    yield from (f"{_of(count, len(catalog), 'products')} {cost}" for cost, count in lacking.items() if count)

    events = count_events(days_before(run.artefact("events"), run.date, config.signals.history_days))
    facts, (smallest, largest) = run.artefact("baskets").facts, config.assortments.basket_limits
    if not events:
        yield "there are no events: all comes from content, and nothing can be evaluated"
        return
    if unmatched := events.total() - facts["matched_events"]:
        yield f"{_of(unmatched, events.total(), 'events')} name no product of the catalogue: they teach nothing"
    if unused := facts["all_baskets"] - facts["baskets"]:
        limits = f"{smallest} to {largest} pieces (assortments.basket_size)"
        yield f"{_of(unused, facts['all_baskets'], 'baskets')} are outside {limits}: rooms do not learn from them"
    if not events["view"] + events["compare"]:
        yield "no event is a view or a compare: alternatives come from content"
    if not events["purchase"]:
        yield "no event is a purchase: rooms learn from clicks alone"
