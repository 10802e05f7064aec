"""Builds and scores sets from a bundle: the stored ones, and those that a shopper asks for."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from recsys.assortments import greedy, knapsack, swaps
from recsys.assortments.bundle import Bundle
from recsys.assortments.category_layouts import CategoryLayouts
from recsys.assortments.cheapest import cheapest_filling
from recsys.assortments.distance import Distance
from recsys.assortments.layout import Layout, Pool
from recsys.assortments.problem import Brief, Optimiser, Problem, Scorer
from recsys.assortments.room_layouts import RoomLayouts
from recsys.assortments.shortlist import DEPTH, Shortlists
from recsys.assortments.spares import find_spares
from recsys.assortments.styles import Style
from recsys.errors import BadInput, suggestion
from recsys.money import NO_PRICE, spell, to_amount
from recsys.serving.records import Assortment, Spare

# The cosine of two appearances from which a shopper would take them for one product.
LOOK_ALIKE = 0.8
_FITS_PER_BLOCK = 2**24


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
        return self.finish(self.draft(brief, room, budget, counts), style=style)

    def briefs(self, seeds: Sequence[list[int]], style: Style | None = None) -> Iterator[Brief]:
        """Many seeds at once, since one matrix product is much quicker than many."""
        bundle, size = self.bundle, max(1, _FITS_PER_BLOCK // len(self._crowding))
        for start in range(0, len(seeds), size):
            block = seeds[start : start + size]
            anchors = [style.anchors(seed) if style else seed for seed in block]
            for seed, own, fit in zip(block, anchors, bundle.scorer.fits(anchors), strict=True):
                fit -= self._crowding
                shortlists = Shortlists(fit, bundle.prices, bundle.groups)
                yield Brief(seed, own, bundle.scorer, fit, bundle.prices, bundle.groups, shortlists)

    def draft(
        self,
        brief: Brief,
        room: str | None = None,
        budget: int | None = None,
        counts: Mapping[str, int] | None = None,
        unlike: Mapping[int, Pool] | None = None,
    ) -> Draft:
        """The best set. It avoids the pieces `unlike` and their look-alikes, wherever a slot has others.

        Where a vertical can take several forms, the set with most verticals wins, and then the best score.
        """
        plan = self._plan(brief.seed, room)
        drafts = []
        for problem in self._problems(
            brief, plan.layouts(brief, counts or {}, budget is not None), budget, unlike or {}
        ):
            chosen = list(zip(problem.layout, self._optimiser(problem), strict=True))
            pieces = {piece: slot.pool for slot, products in chosen for piece in products}
            draft = Draft(brief, plan, budget, pieces, self._score([*brief.seed, *pieces]))
            drafts.append((len({slot.name for slot, products in chosen if products}), draft.score, draft))
        return max(drafts, key=lambda ranked: ranked[:2])[2]

    def finish(self, draft: Draft, reason: str | None = None, style: Style | None = None) -> Assortment:
        bundle, products = self.bundle, draft.products
        prices = bundle.prices[products].tolist()
        slack = None if draft.budget is None else draft.budget - sum(prices)
        spares = find_spares(draft.brief, draft.pieces, slack, bundle.spares)
        style = style or bundle.styles.of(products)
        return Assortment(
            seed=[bundle.ids[product] for product in draft.brief.seed],
            items=[bundle.ids[product] for product in products],
            price=None if NO_PRICE in prices else to_amount(sum(prices)),
            budget=None if draft.budget is None else to_amount(draft.budget),
            verticals=[draft.plan.vertical(product) for product in products],
            prices=[to_amount(price) for price in prices],
            spares=[
                [Spare(bundle.ids[spare], to_amount(int(bundle.prices[spare]))) for spare in spares.get(product, ())]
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

    def _problems(
        self, brief: Brief, layouts: list[Layout], budget: int | None, unlike: Mapping[int, Pool]
    ) -> list[Problem]:
        """One for each layout that can be filled."""
        for product in brief.seed:
            if budget is not None and brief.prices[product] == NO_PRICE:
                raise BadInput(
                    f'"{self.bundle.ids[product]}" has no price, so no budget can hold it. Add one, or drop the budget.'
                )
        seed_cost = sum(brief.prices[brief.seed].tolist())
        barred = self._barred(brief, layouts, unlike)
        problems, totals = [], []
        for layout in layouts:
            cheapest = cheapest_filling(layout, brief.prices, brief.groups, barred, budget is not None)
            if cheapest is not None:
                totals.append(seed_cost + sum(brief.prices[list(chain(*cheapest))].tolist()))
                if budget is None or totals[-1] <= budget:
                    problems.append(Problem(brief, layout, budget and budget - seed_cost, barred, cheapest))
        if not totals:
            needed = ", ".join(dict.fromkeys(slot.name for slot in layouts[0] if slot.min))
            raise BadInput(f"every way to fill {needed} takes two variants of one product. Ask for fewer pieces.")
        if not problems:
            raise BadInput(
                f"a budget of {spell(to_amount(budget or 0))} is too small: the cheapest set around these pieces costs "
                f"{spell(to_amount(min(totals)))}. Raise the budget to that."
            )
        return problems

    def _barred(self, brief: Brief, layouts: list[Layout], unlike: Mapping[int, Pool]) -> np.ndarray:
        """The groups of the seed, and those to avoid."""
        own = brief.groups[brief.seed]
        barred, appearances = [own], self.bundle.appearances
        for slot in {slot.pool: slot for slot in chain(*layouts)}.values() if unlike else ():
            listed = brief.shortlists.best(slot.pool, own, None, DEPTH)
            earlier = [product for product, pool in unlike.items() if pool is slot.pool]
            look_alikes = listed[(appearances[listed] @ appearances[earlier].T > LOOK_ALIKE).any(axis=1)]
            stale = brief.groups[[*look_alikes, *earlier]]
            if len(set(brief.groups[listed].tolist()).difference(stale.tolist())) >= slot.max:
                barred.append(stale)
        return np.concatenate(barred)
