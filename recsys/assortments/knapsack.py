"""The budgeted set as a quadratic knapsack, solved as in Iqbal et al., section 3.4.

Maximise the sum of 1/d over each chosen product's pairs with the seed and with the others chosen.
"""

from typing import NamedTuple

import numpy as np

from recsys.assortments.distance import Pool
from recsys.assortments.layout import Layout
from recsys.money import NO_PRICE

# A product's potential is summed over an even sample of this many candidates: all pairs would be quadratic.
POTENTIAL_SAMPLE = 256
_POTENTIAL_BLOCK = 8192


class Packing(NamedTuple):
    products: list[int]
    value: float


class Knapsack:
    """A product without a price is no candidate."""

    def __init__(self, points: np.ndarray, prices: np.ndarray, guard: float, seed: list[int], layout: Layout) -> None:
        pools = [np.setdiff1d(slot.pool.products[prices[slot.pool.products] != NO_PRICE], seed) for slot in layout]
        products = np.concatenate([np.empty(0, np.int64), *pools])
        self._points, self._guard, self._seed = points, guard, seed
        self._candidates = Pool(points, products)
        self._price = prices[products]
        self._slot = np.repeat(np.arange(len(layout)), [len(pool) for pool in pools])
        self._min = np.array([slot.min for slot in layout], np.int64)
        self._max = np.array([slot.max for slot in layout], np.int64)
        by_price = np.argsort(self._price, kind="stable")
        self._cheapest = [
            by_price[self._slot[by_price] == index][: slot.min].tolist() for index, slot in enumerate(layout)
        ]
        self.unfillable = [slot.name for slot, pool in zip(layout, pools, strict=True) if len(pool) < slot.min]
        self.least_cost = sum(int(self._price[cheapest].sum()) for cheapest in self._cheapest)

    def solve(self, budget: int) -> Packing:
        """`budget` is what the seed leaves, and is at least `least_cost`."""
        to_seed = self._closeness(self._candidates, self._seed).sum(axis=1)
        chosen = self._fill(budget, (to_seed + self._potential()) / self._price)
        while better := self._best_move(chosen, budget, to_seed):
            chosen = better
        products = self._candidates.products[sorted(chosen)]
        among = np.triu(self._closeness(Pool(self._points, products), products.tolist()), 1)
        return Packing(products.tolist(), float(to_seed[chosen].sum() + among.sum()))

    def _closeness(self, pool: Pool, others: list[int]) -> np.ndarray:
        return 1 / (pool.distances(others) + self._guard)

    def _potential(self) -> np.ndarray:
        products = self._candidates.products
        stride = max(1, -(-len(products) // POTENTIAL_SAMPLE))
        sample = products[::stride].tolist()
        blocks = np.array_split(products, 1 + len(products) // _POTENTIAL_BLOCK)
        return stride * np.concatenate(
            [self._closeness(Pool(self._points, block), sample).sum(axis=1) for block in blocks]
        )

    def _counts(self, chosen: list[int]) -> np.ndarray:
        return np.bincount(self._slot[chosen], minlength=len(self._min))

    def _fill(self, budget: int, ratio: np.ndarray) -> list[int]:
        """Take products by compatibility over price, keeping back enough to meet every minimum."""
        chosen: list[int] = []
        while True:
            counts = self._counts(chosen)
            reserved = [
                self._price[[index for index in cheapest if index not in chosen][: max(0, short)]]
                for cheapest, short in zip(self._cheapest, self._min - counts, strict=True)
            ]
            spare = budget - self._price[chosen].sum() - sum(prices.sum() for prices in reserved)
            freed = np.array([prices.max(initial=0) for prices in reserved], np.int64)
            fits = (counts < self._max)[self._slot] & (self._price <= spare + freed[self._slot])
            fits[chosen] = False
            if not fits.any():
                return chosen
            chosen.append(int(np.argmax(np.where(fits, ratio, -np.inf))))

    def _best_move(self, chosen: list[int], budget: int, to_seed: np.ndarray) -> list[int] | None:
        """The best set that one swap or one addition reaches, if it is better."""
        to_chosen = self._closeness(self._candidates, self._candidates.products[chosen].tolist())
        worth = to_seed + to_chosen.sum(axis=1)
        best, best_gain = None, 1e-9 / self._guard
        for out in (None, *range(len(chosen))):
            kept = [index for position, index in enumerate(chosen) if position != out]
            counts = self._counts(kept)
            is_open = counts < self._min if (counts < self._min).any() else counts < self._max
            fits = is_open[self._slot] & (self._price <= budget - self._price[kept].sum())
            fits[chosen] = False
            if not fits.any():
                continue
            to_kept = worth if out is None else worth - to_chosen[:, out]
            incoming = int(np.argmax(np.where(fits, to_kept, -np.inf)))
            gain = to_kept[incoming] - (0 if out is None else to_kept[chosen[out]])
            if gain > best_gain:
                best, best_gain = [*kept, incoming], gain
        return best
