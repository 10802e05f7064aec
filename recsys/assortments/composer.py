"""Builds and scores sets from a bundle: the stored ones, and those that a shopper asks for."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from recsys.assortments import greedy, knapsack, swaps
from recsys.assortments.bundle import Bundle
from recsys.assortments.category_layouts import CategoryLayouts
from recsys.assortments.distance import Distance
from recsys.assortments.layout import Pool, Slot
from recsys.assortments.posing import avoiding, pose
from recsys.assortments.problem import Brief, Optimiser, Problem, Scorer
from recsys.assortments.room_layouts import RoomLayouts
from recsys.assortments.shortlist import Shortlists
from recsys.assortments.spares import find_spares
from recsys.assortments.styles import Style
from recsys.errors import BadInput, suggestion
from recsys.money import NO_PRICE, to_amount
from recsys.serving.records import Assortment, Spare

_FITS_PER_BLOCK = 2**24


class Request(NamedTuple):
    """There is a problem for each form that the set can take."""

    brief: Brief
    plan: RoomLayouts | CategoryLayouts
    budget: int | None
    problems: list[Problem]


class Draft(NamedTuple):
    """A set before it has its spares. `pieces` are those added to the seed, each with the pool that it came from."""

    brief: Brief
    plan: RoomLayouts | CategoryLayouts
    budget: int | None
    pieces: dict[int, Pool]
    score: float

    @property
    def products(self) -> list[int]:
        return [*self.brief.seed, *self.pieces]


def optimiser_for(scorer: Scorer, in_bulk: bool = False) -> Optimiser:
    """The one of the scorer's recipe."""
    if not isinstance(scorer, Distance):
        return knapsack.solve_quickly if in_bulk else knapsack.solve
    return lambda problem: greedy.solve(problem, scorer) if problem.budget is None else swaps.solve(problem)


class Composer:
    """Products are rows of the bundle, and a budget is in money units."""

    def __init__(self, bundle: Bundle, optimiser: Optimiser | None = None) -> None:
        self.bundle = bundle
        self.rooms = {name: RoomLayouts(bundle, name) for name in bundle.rooms}
        self._optimiser = optimiser or optimiser_for(bundle.scorer)
        self._crowding = bundle.products.crowding.to_numpy(np.float32)

    @cached_property
    def _categories(self) -> CategoryLayouts:
        return CategoryLayouts(self.bundle)

    def rank(self, room: list[int], candidates: list[int]) -> np.ndarray:
        """Each candidate's mean score with the pieces of the room."""
        return self.bundle.scorer.scores(candidates, room).mean(axis=1)

    def compose(
        self,
        seed: list[int],
        room: str | None = None,
        budget: int | None = None,
        counts: Mapping[str, int] | None = None,
        style: Style | None = None,
    ) -> Assortment:
        [brief] = self.briefs([list(dict.fromkeys(seed))], style)
        return self.finish(self.draft(self.pose(brief, room, budget, counts)), style=style)

    def swap(
        self,
        kept: list[int],
        piece: int,
        room: str | None = None,
        budget: int | None = None,
        skipped: Sequence[int] = (),
        style: Style | None = None,
        spares: int = 0,
    ) -> Assortment:
        """`kept` as the seed, and what suits it best in place of `piece`. The next best are that product's `spares`."""
        bundle, plan, [brief] = self.bundle, self._plan([*kept, piece], room), self.briefs([kept], style)
        peers = plan.peers(piece).products
        pool = bundle.pool(peers[~np.isin(bundle.groups[peers], bundle.groups[[piece, *skipped]])])
        if not pool.can_add(kept, budget is not None):
            raise BadInput(f'nothing else on offer can replace "{bundle.ids[piece]}".')
        [problem] = pose(brief, [[Slot(plan.vertical(piece) or "", pool, 1, 1)]], budget, bundle.ids)
        best = int(brief.shortlists.best(pool, problem.barred, problem.cap(0), 1)[0])
        return self.finish(Draft(brief, plan, budget, {best: pool}, self._score([*kept, best])), None, style, spares)

    def briefs(self, seeds: Sequence[list[int]], style: Style | None = None) -> Iterator[Brief]:
        """Many seeds at once, since one matrix product is much quicker than many."""
        bundle, size = self.bundle, max(1, _FITS_PER_BLOCK // len(self._crowding))
        for start in range(0, len(seeds), size):
            block = seeds[start : start + size]
            anchors = [style.anchors(seed) if style else seed for seed in block]
            for seed, own, fit in zip(block, anchors, bundle.scorer.fits(anchors), strict=True):
                fit -= self._crowding
                shortlists = Shortlists(fit, bundle.prices, bundle.groups, seed)
                yield Brief(seed, own, bundle.scorer, fit, bundle.prices, bundle.groups, shortlists)

    def pose(
        self, brief: Brief, room: str | None = None, budget: int | None = None, counts: Mapping[str, int] | None = None
    ) -> Request:
        plan = self._plan(brief.seed, room)
        layouts = plan.layouts(brief, counts or {}, budget is not None)
        return Request(brief, plan, budget, pose(brief, layouts, budget, self.bundle.ids))

    def draft(self, request: Request, unlike: Mapping[int, Pool] | None = None) -> Draft:
        """The best set. It avoids the pieces `unlike` and their look-alikes, wherever a slot has others.

        Where a vertical can take several forms, the most complete set wins, and then the best score.
        """
        (brief, plan, budget, problems), drafts = request, []
        for problem in problems:
            narrowed = avoiding(problem, unlike, self.bundle.appearances) if unlike else problem
            chosen = [
                (slot, piece)
                for slot, own in zip(problem.layout, self._optimiser(narrowed), strict=True)
                for piece in own
            ]
            pieces = {piece: slot.pool for slot, piece in chosen}
            completeness = len({slot.name for slot, _ in chosen}), round(sum(slot.share for slot, _ in chosen), 6)
            drafts.append((completeness, Draft(brief, plan, budget, pieces, self._score([*brief.seed, *pieces]))))
        return max(drafts, key=lambda ranked: (ranked[0], ranked[1].score))[1]

    def finish(
        self, draft: Draft, reason: str | None = None, style: Style | None = None, spares: int | None = None
    ) -> Assortment:
        bundle, products = self.bundle, draft.products
        prices = bundle.prices[products].tolist()
        slack = None if draft.budget is None else draft.budget - sum(prices)
        others = find_spares(draft.brief, draft.pieces, slack, bundle.spares if spares is None else spares)
        style = style or bundle.styles.of(products)
        return Assortment(
            seed=[bundle.ids[product] for product in draft.brief.seed],
            items=[bundle.ids[product] for product in products],
            price=None if NO_PRICE in prices else to_amount(sum(prices)),
            budget=None if draft.budget is None else to_amount(draft.budget),
            verticals=[draft.plan.vertical(product) for product in products],
            prices=[to_amount(price) for price in prices],
            spares=[
                [Spare(bundle.ids[spare], to_amount(int(bundle.prices[spare]))) for spare in others.get(product, ())]
                for product in products
            ],
            room=draft.plan.name,
            style=style.name if style else None,
            score=round(draft.score, 4),
            reason=reason or bundle.scorer.reason(products),
        )

    def _score(self, products: list[int]) -> float:
        """The mean over all pairs."""
        scores = self.bundle.scorer.scores(products, products)
        return float(scores.sum() - scores.trace()) / max(1, len(products) * (len(products) - 1))

    def _plan(self, seed: list[int], room: str | None) -> RoomLayouts | CategoryLayouts:
        """The room that was named, or else the first that has a place for most of the seed."""
        if room in self.rooms:
            return self.rooms[room]
        if room is not None:
            hint = suggestion(room, self.rooms) if self.rooms else "The live version was built with none."
            raise BadInput(f'there is no room "{room}". {hint}')
        if not self.rooms:
            return self._categories
        return max(self.rooms.values(), key=lambda plan: sum(plan.vertical(product) is not None for product in seed))
