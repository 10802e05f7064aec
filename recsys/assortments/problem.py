"""The one form in which either recipe scores products, and in which either optimiser gets its work."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Protocol

import numpy as np

from recsys.assortments.layout import Layout
from recsys.assortments.shortlist import DEPTH, Shortlists

Rows = np.ndarray | list[int]
# A piece is rather repeated than replaced by one worth less than this share of the best.
GOOD_ENOUGH = 0.5


class Scorer(Protocol):
    """How well products go together. Higher is better."""

    def scores(self, products: Rows, others: Rows) -> np.ndarray:
        """For each of `products` with each of `others`."""

    def fits(self, anchors: Sequence[Sequence[int]]) -> np.ndarray:
        """For each list of anchors, every product's mean score with them."""

    def alone(self, products: Rows, brief: "Brief") -> np.ndarray:
        """The knapsack's linear term: what each product is worth beside the anchors."""

    def together(self, products: Rows, others: Rows, brief: "Brief") -> np.ndarray:
        """The knapsack's quadratic term: what each pair adds. It is symmetric, and not negative."""

    def reason(self, products: list[int]) -> str:
        """Why a set goes together."""

    def save(self, folder: Path) -> None: ...


@dataclass(frozen=True)
class Brief:
    """What all sets around one seed share. The `anchors` are the seed and the examples of a style that was asked for.

    `fit`, `prices` and `groups` have a value for each product of the catalogue.
    """

    seed: list[int]
    anchors: list[int]
    scorer: Scorer
    fit: np.ndarray
    prices: np.ndarray
    groups: np.ndarray
    shortlists: Shortlists


@dataclass(frozen=True)
class Problem:
    """Fill the layout within `budget`, which is what the seed leaves, with no group twice and none that is `barred`.

    `cheapest` proves that it can be done: it has each slot's minimum, cheapest first.
    """

    brief: Brief
    layout: Layout
    budget: int | None
    barred: np.ndarray
    cheapest: list[list[int]]

    @cached_property
    def least_cost(self) -> int:
        return sum(int(self.brief.prices[product]) for products in self.cheapest for product in products)

    @cached_property
    def contenders(self) -> list[tuple[np.ndarray, set[int]]]:
        """Each slot's best products, and the groups of those among them that are good enough."""
        brief, found = self.brief, []
        for index, slot in enumerate(self.layout):
            listed = brief.shortlists.best(slot.pool, self.barred, self.cap(index), DEPTH)
            worth = brief.scorer.alone(listed, brief)
            found.append((listed, set(brief.groups[listed[worth >= GOOD_ENOUGH * worth.max(initial=0)]].tolist())))
        return found

    def value(self, chosen: list[list[int]]) -> float:
        """What the optimisers maximise."""
        brief, products = self.brief, list(chain(*chosen))
        pairs = np.triu(brief.scorer.together(products, products, brief), 1)
        return float(brief.scorer.alone(products, brief).sum(dtype=np.float64) + pairs.sum(dtype=np.float64))

    def cap(self, slot: int) -> int | None:
        """The most that one product of a slot can cost."""
        if self.budget is None:
            return None
        return self.budget - self.least_cost + int(self.brief.prices[self.cheapest[slot]].max(initial=0))


# Returns the products chosen for each slot.
Optimiser = Callable[[Problem], list[list[int]]]
