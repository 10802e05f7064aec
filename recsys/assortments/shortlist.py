"""The few products of a pool that are worth weighing against each other, found in one pass over it."""

import numba
import numpy as np

from recsys.assortments.layout import Pool

# Enough to go on from, after the pieces of a page's earlier rooms are barred.
DEPTH = 48
NO_CAP = np.iinfo(np.int64).max


class Shortlists:
    """For one seed. A product that many cheaper ones outdo in `fit` is of no use at any budget, so it is dropped."""

    def __init__(self, fit: np.ndarray, prices: np.ndarray, groups: np.ndarray, seed: list[int]) -> None:
        self._columns, self._own = (fit, prices, groups), groups[seed]
        self._kept: dict[tuple[Pool, bool, int], tuple[np.ndarray, np.ndarray]] = {}

    def _orders(self, pool: Pool, budgeted: bool, count: int) -> tuple[np.ndarray, np.ndarray]:
        """By price, and by fit."""
        key = pool, budgeted, max(DEPTH, min(count, len(pool)))
        if key not in self._kept:
            by_price = _not_outdone(pool.by_price(budgeted), *self._columns, self._own, NO_CAP, key[2])
            self._kept[key] = by_price, by_price[np.argsort(-self._columns[0][by_price], kind="stable")]
        return self._kept[key]

    def best(self, pool: Pool, barred: np.ndarray, cap: int | None, count: int) -> np.ndarray:
        """The products of the `count` best groups that cost `cap` at most, best first."""
        _, by_fit = self._orders(pool, cap is not None, count)
        return _not_outdone(by_fit, *self._columns, barred, NO_CAP if cap is None else cap, count)

    def bargains(self, pool: Pool, barred: np.ndarray, cap: int, count: int) -> np.ndarray:
        """The `count` best at every price up to `cap`, cheapest first."""
        by_price, _ = self._orders(pool, True, count)
        return _not_outdone(by_price, *self._columns, barred, cap, count)


@numba.njit(cache=True)
def _not_outdone(
    products: np.ndarray, fit: np.ndarray, prices: np.ndarray, groups: np.ndarray, barred: np.ndarray, cap: int, n: int
) -> np.ndarray:
    """Those that fit better than the `n`th best group before them. One group keeps only its first few variants,
    and then those that improve on it, so that a sofa in fifty fabrics does not fill the list.
    """
    n = max(1, min(n, len(products)))
    kept, count = np.empty(len(products), np.int64), 0
    best_fit, best_group, variants = np.full(n, -np.inf), np.full(n, -1), np.zeros(n, np.int64)
    worst, to_beat = 0, -np.inf
    for product in products:
        if fit[product] <= to_beat or prices[product] > cap:
            continue
        group, bars, holder = groups[product], 0, -1
        for known in range(len(barred)):  # without a branch, so that these loops are vectorised
            bars += barred[known] == group
        for known in range(n):
            holder += (known + 1) * (best_group[known] == group)
        if bars:
            continue
        place = worst if holder < 0 else holder
        variants[place] = variants[place] + 1 if holder >= 0 else 1
        if fit[product] > best_fit[place] or variants[place] <= 3:
            kept[count] = product
            count += 1
        best_fit[place], best_group[place] = max(fit[product], best_fit[place]), group
        to_beat = np.inf
        for known in range(n):
            if best_fit[known] < to_beat:
                worst, to_beat = known, best_fit[known]
    return kept[:count].copy()
