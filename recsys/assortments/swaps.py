"""The budgeted set as a quadratic knapsack, solved as in Iqbal et al., section 3.4: a greedy start, and then swaps."""

import numpy as np

from recsys.assortments.problem import Problem

# A product's potential is summed over an even sample of this many candidates: all pairs would be quadratic.
POTENTIAL_SAMPLE = 256
_POTENTIAL_BLOCK = 8192


def solve(problem: Problem) -> list[list[int]]:
    """For a problem with a budget."""
    return _Swaps(problem).solve()


class _Swaps:
    """Works with positions among the candidates of all slots."""

    def __init__(self, problem: Problem) -> None:
        self._brief, self._budget = problem.brief, problem.budget or 0
        priced = (slot.pool.by_price(budgeted=True) for slot in problem.layout)
        pools = [pool[~np.isin(self._brief.groups[pool], problem.barred)] for pool in priced]
        self._products = np.concatenate([np.empty(0, np.int64), *pools])
        self._price, self._group = self._brief.prices[self._products], self._brief.groups[self._products]
        self._slot = np.repeat(np.arange(len(pools)), [len(pool) for pool in pools])
        self._min = np.array([slot.min for slot in problem.layout], np.int64)
        self._max = np.array([slot.max for slot in problem.layout], np.int64)
        self._cheapest = [np.flatnonzero(np.isin(self._products, products)).tolist() for products in problem.cheapest]

    def solve(self) -> list[list[int]]:
        to_seed = self._brief.scorer.alone(self._products, self._brief)
        chosen = self._fill((to_seed + self._potential()) / self._price)
        while better := self._best_move(chosen, to_seed):
            chosen = better
        return [[int(self._products[i]) for i in sorted(chosen) if self._slot[i] == s] for s in range(len(self._min))]

    def _potential(self) -> np.ndarray:
        stride = max(1, -(-len(self._products) // POTENTIAL_SAMPLE))
        sample = self._products[::stride]
        blocks = np.array_split(self._products, 1 + len(self._products) // _POTENTIAL_BLOCK)
        together = self._brief.scorer.together
        return stride * np.concatenate([together(block, sample, self._brief).sum(axis=1) for block in blocks])

    def _counts(self, chosen: list[int]) -> np.ndarray:
        return np.bincount(self._slot[chosen], minlength=len(self._min))

    def _is_new(self, beside: list[int]) -> np.ndarray:
        return ~np.isin(self._group, self._group[beside])

    def _fill(self, ratio: np.ndarray) -> list[int]:
        """Take products by compatibility over price, keeping back the money and the groups that every minimum needs."""
        chosen: list[int] = []
        while True:
            counts = self._counts(chosen)
            by_slot = [
                [index for index in cheapest if index not in chosen][: max(0, short)]
                for cheapest, short in zip(self._cheapest, self._min - counts, strict=True)
            ]
            reserved = [index for indices in by_slot for index in indices]
            spare = self._budget - self._price[chosen + reserved].sum()
            freed = np.array([self._price[indices].max(initial=0) for indices in by_slot], np.int64)
            fits = (counts < self._max)[self._slot] & (self._price <= spare + freed[self._slot])
            fits &= self._is_new(chosen + reserved)
            fits[reserved] = True
            if not fits.any():
                return chosen
            chosen.append(int(np.argmax(np.where(fits, ratio, -np.inf))))

    def _best_move(self, chosen: list[int], to_seed: np.ndarray) -> list[int] | None:
        """The best set that one swap or one addition reaches, if it is better."""
        to_chosen = self._brief.scorer.together(self._products, self._products[chosen], self._brief)
        worth = to_seed + to_chosen.sum(axis=1)
        # Above rounding errors, which could otherwise swap two equal products for ever.
        best, best_gain = None, 1e-5 * (np.abs(to_seed) + to_chosen.sum(axis=1))[chosen].max(initial=0)
        for out in (None, *range(len(chosen))):
            kept = [index for position, index in enumerate(chosen) if position != out]
            counts = self._counts(kept)
            is_open = counts < self._min if (counts < self._min).any() else counts < self._max
            fits = is_open[self._slot] & (self._price <= self._budget - self._price[kept].sum()) & self._is_new(kept)
            if not fits.any():
                continue
            to_kept = worth if out is None else worth - to_chosen[:, out]
            incoming = int(np.argmax(np.where(fits, to_kept, -np.inf)))
            gain = to_kept[incoming] - (0 if out is None else to_kept[chosen[out]])
            if gain > best_gain:
                best, best_gain = [*kept, incoming], gain
        return best
