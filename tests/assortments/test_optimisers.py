"""The distance, Algorithm 1 and the knapsack against slow, obvious references."""

from itertools import chain, combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from recsys.assortments import greedy
from recsys.assortments.distance import Pool, basket_covariance, to_points, twin_guard
from recsys.assortments.knapsack import Knapsack
from recsys.assortments.layout import Slot
from recsys.money import NO_PRICE

SEED = [0, 1]
seeds = st.integers(0, 10**6)


def test_the_distance_uses_the_baskets_covariance_itself():
    rng = np.random.default_rng(0)
    mixtures, baskets = rng.dirichlet(np.ones(4), 30), rng.random((40_000, 30)) < 0.5
    sums = baskets @ mixtures
    expected = np.cov((sums / np.linalg.norm(sums, axis=1, keepdims=True)).T)
    covariance = basket_covariance(mixtures, sparse.csr_array(baskets))
    assert covariance == pytest.approx(expected * 4 / np.trace(expected), abs=1e-3)
    found = Pool(to_points(mixtures, covariance), np.arange(30)).distances([3])[:, 0]
    assert found == pytest.approx([(x - mixtures[3]) @ covariance @ (x - mixtures[3]) for x in mixtures], abs=1e-6)


def test_few_baskets_shrink_to_the_identity():
    rng = np.random.default_rng(0)
    mixtures, baskets = rng.dirichlet(np.ones(20), 30), sparse.csr_array(rng.random((500, 30)) < 0.5)
    gaps = [np.linalg.norm(basket_covariance(mixtures, baskets[:n]) - np.eye(20), 2) for n in (0, 1)]
    assert gaps == [0, 0]
    assert np.linalg.eigvalsh(basket_covariance(mixtures, baskets[:2])).min() > 0.9
    assert np.linalg.eigvalsh(basket_covariance(mixtures, baskets)).min() < 0.1


def instance(seed, most=2):
    """Three slots of four products. The first also holds a piece of the seed, and the second a twin of it."""
    rng = np.random.default_rng(seed)
    points, prices = rng.normal(size=(13, 3)).astype(np.float32), rng.integers(1, 100, 13)
    points[5] = points[0]
    prices[rng.integers(2, 13)] = NO_PRICE
    limits = [sorted((rng.integers(0, most + 1), rng.integers(1, most + 1))) for _ in range(3)]
    layout = [Slot("", Pool(points, np.arange(1 + 4 * n, 5 + 4 * n)), *limits[n]) for n in range(3)]
    return points, prices, layout, int(rng.integers(0, 300))


def distance(points, a, b):
    return float(np.square(points[a] - points[b]).sum())


@given(seeds)
def test_algorithm_1_as_the_paper_writes_it(seed):
    points, _, layout, _ = instance(seed)
    chosen, before = [[], [], []], None
    for _ in range(greedy.MAX_ROUNDS):
        before = list(chosen)
        for n, slot in enumerate(layout):
            rest = [*SEED, *chain(*chosen[:n], *chosen[n + 1 :])]
            candidates = [p for p in slot.pool.products if p not in SEED]
            chosen[n] = sorted(sorted(candidates, key=lambda p: sum(distance(points, p, r) for r in rest))[: slot.max])
        if chosen == before:
            break
    assert sorted(greedy.assemble(SEED, layout)) == list(chain(*chosen))


def values_of_all_sets(points, prices, layout):
    guard = twin_guard(points)
    choices = [
        [
            c
            for n in range(s.min, s.max + 1)
            for c in combinations([p for p in s.pool.products if p > 1 and prices[p] > 0], n)
        ]
        for s in layout
    ]
    sets = (list(chain(*choice)) for choice in product(*choices))
    return {
        frozenset(s): sum(1 / (distance(points, a, b) + guard) for a, b in chain(product(s, SEED), combinations(s, 2)))
        for s in sets
    }


@given(seeds)
def test_the_knapsack_keeps_every_limit_and_no_swap_improves_it(seed):
    points, prices, layout, spare = instance(seed)
    values = values_of_all_sets(points, prices, layout)
    knapsack = Knapsack(points, prices, twin_guard(points), SEED, layout)
    assert knapsack.least_cost == min(prices[list(s)].sum() for s in values)
    for budget in (knapsack.least_cost, knapsack.least_cost + spare):
        feasible = {s: value for s, value in values.items() if prices[list(s)].sum() <= budget}
        packing = knapsack.solve(budget)
        chosen = frozenset(packing.products)
        assert len(chosen) == len(packing.products)
        assert packing.value == pytest.approx(feasible[chosen], rel=1e-5)
        one_move_away = [value for s, value in feasible.items() if len(s - chosen) <= 1 and len(chosen - s) <= 1]
        assert max(one_move_away) <= packing.value * (1 + 1e-5)


def test_twins_do_not_outweigh_pieces_that_fit_the_seed():
    points = np.array([[0.0], [0.0], [0.2], [0.3], [9.0], [9.0]], np.float32)
    layout = [Slot("", Pool(points, np.array(products)), 1, 1) for products in ([2, 4], [3, 5])]
    assert Knapsack(points, np.ones(6, int), twin_guard(points), SEED, layout).solve(9).products == [2, 3]
