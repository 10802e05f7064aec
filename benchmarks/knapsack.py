"""How often each optimiser finds the best room within a budget, on random instances that brute force can solve.

usage: knapsack.py [INSTANCES]

Instances take turns between the two recipes' objectives. In the second set, verticals are longer than the stored rooms'
shortlists.
"""

import sys
from itertools import chain, combinations

import numpy as np
from scipy import sparse

from recsys.assortments import knapsack, swaps
from recsys.assortments.cheapest import cheapest_filling
from recsys.assortments.compatibility import Compatibility
from recsys.assortments.distance import Distance
from recsys.assortments.layout import Pool, Slot
from recsys.assortments.problem import Brief, Problem
from recsys.assortments.shortlist import Shortlists

# (verticals, products in each, the most that one takes)
SHAPES = {
    "3 to 7 verticals of 5 to 16": [(7, 6, 1), (6, 9, 1), (5, 16, 1), (4, 8, 2), (3, 16, 2), (5, 5, 2)],
    "2 to 4 verticals of 40 to 500": [(2, 500, 1), (3, 120, 1), (4, 40, 1), (2, 50, 2)],
}
DIMENSIONS = 16
OPTIMISERS = {
    "on request": knapsack.solve,
    "for stored rooms": knapsack.solve_quickly,
    "the paper's swaps": swaps.solve,
}


def draw(rng: np.random.Generator, verticals: int, size: int, most: int, is_learned: bool) -> Problem | None:
    """Product 0 is the seed. A tenth of the products are variants of another, in any vertical."""
    count = 1 + verticals * size
    points = rng.normal(size=(count, DIMENSIONS)).astype(np.float32)
    scorer = (
        Compatibility(points / np.float32(DIMENSIONS**0.25), sparse.csr_array((count, 0), dtype=np.float32), {}, {})
        if is_learned
        else Distance(points, np.ones(count, bool))
    )
    prices = np.exp(rng.normal(5, 0.6, count) + np.repeat(rng.normal(size=count), size)[:count]).astype(np.int64) + 1
    groups = np.where(rng.random(count) < 0.1, rng.integers(count, size=count), np.arange(count))
    layout = [
        Slot(
            "",
            Pool(np.arange(size) + 1 + size * n, prices, groups),
            int(rng.integers(2)),
            int(rng.integers(1, most + 1)),
        )
        for n in range(verticals)
    ]
    cheapest = cheapest_filling(layout, prices, groups, groups[:1], budgeted=True)
    if cheapest is None:
        return None
    least = int(prices[list(chain(*cheapest))].sum())
    usual = sum(slot.max * prices[slot.pool.products].mean() for slot in layout)
    [fit] = scorer.fits([[0]])
    brief = Brief([0], [0], scorer, fit, prices, groups, Shortlists(fit, prices, groups, [0]))
    return Problem(brief, layout, least + int(rng.uniform(0.05, 1) * abs(usual - least)), groups[:1], cheapest)


def brute_force(problem: Problem) -> float:
    """Every choice for each slot is an axis of one array."""
    brief, everything = problem.brief, np.arange(len(problem.brief.fit))
    together = brief.scorer.together(everything, everything, brief).astype(np.float64)
    together[brief.groups[:, None] == brief.groups] = -1e9
    np.fill_diagonal(together, 0)
    alone = np.where(np.isin(brief.groups, problem.barred), -1e9, brief.scorer.alone(everything, brief))
    axes = [
        np.array(
            [np.isin(everything, c) for n in range(s.min, s.max + 1) for c in combinations(s.pool.products, n)], float
        )
        for s in problem.layout
    ]

    def along(array: np.ndarray, *slots: int) -> np.ndarray:
        return array.reshape([len(axis) if slot in slots else 1 for slot, axis in enumerate(axes)])

    values = sum(along(axis @ alone + (axis @ together * axis).sum(axis=1) / 2, a) for a, axis in enumerate(axes))
    for a, b in combinations(range(len(axes)), 2):
        values += along(axes[a] @ together @ axes[b].T, a, b)
    costs = sum(along(axis @ brief.prices, a) for a, axis in enumerate(axes))
    return float(values[costs <= problem.budget].max())


def main(instances: int) -> None:
    for name, shapes in SHAPES.items():
        rng, rows = np.random.default_rng(0), []
        while len(rows) < instances:
            if problem := draw(rng, *shapes[rng.integers(len(shapes))], is_learned=len(rows) % 2 == 0):
                found = (problem.value(solve(problem)) for solve in OPTIMISERS.values())
                rows.append((brute_force(problem), *found))
        best, *found = np.array(rows).T
        rounding = 1e-5 * np.abs(best)
        assert (found <= best + rounding).all(), "an optimiser broke a limit"
        print(f"{instances:,} instances, {name} products:")
        for method, values in zip(OPTIMISERS, found, strict=True):
            optimal, worse = np.mean(values >= best - rounding), np.sum(values < found[-1] - rounding)
            short = 1 - values.sum() / best.sum()
            print(f"  {method}: the optimum in {optimal:.1%}, {short:.2%} short in sum, below the swaps in {worse}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
