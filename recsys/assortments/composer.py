"""Builds and scores sets from a bundle: the stored ones, and those that a shopper asks for."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from recsys.assortments import greedy
from recsys.assortments.bundle import Bundle
from recsys.assortments.category_layouts import CategoryLayouts
from recsys.assortments.distance import Pool, mean_distance, twin_guard
from recsys.assortments.knapsack import Knapsack
from recsys.assortments.layout import Layout
from recsys.assortments.room_layouts import RoomLayouts
from recsys.errors import BadInput, suggestion
from recsys.money import NO_PRICE, spell, to_amount
from recsys.serving.records import Assortment


class Composer:
    """Products are rows of the bundle, and a budget is in money units."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.rooms = {name: RoomLayouts(bundle, name) for name in bundle.rooms}
        self._prices = bundle.products.price.to_numpy()
        self._has_words = bundle.products.has_words.to_numpy()

    @cached_property
    def _categories(self) -> CategoryLayouts:
        return CategoryLayouts(self.bundle)

    @cached_property
    def _guard(self) -> float:
        return twin_guard(self.bundle.points)

    @cached_property
    def _spread(self) -> float:
        return float(self.bundle.points[self._has_words].var(axis=0).sum())

    def rank(self, room: list[int], candidates: list[int]) -> np.ndarray:
        """Minus each candidate's mean distance to the room, which is what Algorithm 1 picks by.

        A product without words sits near the centre, closer to most rooms than a real one. It scores as a random one.
        """
        distances = Pool(self.bundle.points, np.array(candidates, np.int64)).distances(room).mean(axis=1)
        return -(distances + np.where(self._has_words[candidates], 0, self._spread))

    def compose(
        self,
        seed: list[int],
        reason: str,
        room: str | None = None,
        budget: int | None = None,
        counts: Mapping[str, int] | None = None,
    ) -> Assortment:
        seed = list(dict.fromkeys(seed))
        plan = self._plan(seed, room)
        layouts = plan.layouts(seed, counts or {}, budgeted=budget is not None)
        points = self.bundle.points
        if budget is None:
            sets = (seed + greedy.assemble(seed, layout) for layout in layouts)
            products = min(sets, key=lambda products: mean_distance(points, products))
        else:
            products = seed + self._within(budget, seed, layouts)
        prices = self._prices[products]
        return Assortment(
            seed=[self.bundle.ids[product] for product in seed],
            items=[self.bundle.ids[product] for product in products],
            price=None if NO_PRICE in prices else to_amount(int(prices.sum())),
            verticals=[plan.vertical(product) for product in products],
            room=plan.name,
            score=round(-mean_distance(points, products), 6),
            reason=reason,
        )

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

    def _within(self, budget: int, seed: list[int], layouts: list[Layout]) -> list[int]:
        for product in seed:
            if self._prices[product] == NO_PRICE:
                raise BadInput(
                    f'"{self.bundle.ids[product]}" has no price, so no budget can hold it. Add one, or drop the budget.'
                )
        seed_cost = int(self._prices[seed].sum())
        knapsacks = [Knapsack(self.bundle.points, self._prices, self._guard, seed, layout) for layout in layouts]
        fillable = [knapsack for knapsack in knapsacks if not knapsack.unfillable]
        if not fillable:
            raise BadInput(
                f"too few products of {', '.join(knapsacks[0].unfillable)} have a price, so no budget can be met. "
                "Add prices, or drop the budget."
            )
        least = seed_cost + min(knapsack.least_cost for knapsack in fillable)
        if least > budget:
            raise BadInput(
                f"a budget of {spell(to_amount(budget))} is too small: the cheapest set around these pieces costs "
                f"{spell(to_amount(least))}. Raise the budget to that."
            )
        left = budget - seed_cost
        packings = (knapsack.solve(left) for knapsack in fillable if knapsack.least_cost <= left)
        return max(packings, key=lambda packing: packing.value).products
