"""The distance and the three optimisers against slow, obvious references."""

from itertools import chain, combinations, product

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import sparse

from recsys.assortments import greedy, knapsack, swaps
from recsys.assortments.cheapest import cheapest_filling
from recsys.assortments.distance import Distance, basket_covariance, to_points
from recsys.assortments.layout import Pool, Slot
from recsys.assortments.problem import Brief, Problem
from recsys.assortments.shortlist import Shortlists
from recsys.money import NO_PRICE
from tests.rooms import dense_scorer

SEED = [0, 1]
seeds = st.integers(0, 10**6)


def test_the_distance_uses_the_baskets_covariance_itself():
    rng = np.random.default_rng(0)
    mixtures, baskets = rng.dirichlet(np.ones(4), 30), rng.random((40_000, 30)) < 0.5
    sums = baskets @ mixtures
    expected = np.cov((sums / np.linalg.norm(sums, axis=1, keepdims=True)).T)
    covariance = basket_covariance(mixtures, sparse.csr_array(baskets))
    assert covariance == pytest.approx(expected * 4 / np.trace(expected), abs=1e-3)
    found = -distance_of(to_points(mixtures, covariance)).scores(np.arange(30), [3])[:, 0]
    assert found == pytest.approx([(x - mixtures[3]) @ covariance @ (x - mixtures[3]) for x in mixtures], abs=1e-6)


def test_few_baskets_shrink_to_the_identity():
    rng = np.random.default_rng(0)
    mixtures, baskets = rng.dirichlet(np.ones(20), 30), sparse.csr_array(rng.random((500, 30)) < 0.5)
    gaps = [np.linalg.norm(basket_covariance(mixtures, baskets[:n]) - np.eye(20), 2) for n in (0, 1)]
    assert gaps == [0, 0]
    assert np.linalg.eigvalsh(basket_covariance(mixtures, baskets[:2])).min() > 0.9
    assert np.linalg.eigvalsh(basket_covariance(mixtures, baskets)).min() < 0.1


def distance_of(points):
    return Distance(points, np.ones(len(points), bool))


def pose(scorer, prices, groups, pools, spare):
    """`pools` holds (products, min, max). The budget is `spare` above the least; the problem is None if impossible."""
    layout = [Slot("", Pool(np.array(products), prices, groups), *limits) for products, *limits in pools]
    [fit] = scorer.fits([SEED])
    brief = Brief(SEED, SEED, scorer, fit, prices, groups, Shortlists(fit, prices, groups, SEED))
    cheapest = cheapest_filling(layout, prices, groups, groups[SEED], spare is not None)
    budget = None if spare is None or cheapest is None else int(prices[list(chain(*cheapest))].sum()) + spare
    return Problem(brief, layout, budget, groups[SEED], cheapest)


def instance(seed, scorer, budgeted=True, has_variants=True):
    """Three slots of four products. The first also holds a piece of the seed, and the second a twin of it."""
    rng = np.random.default_rng(seed)
    points, prices = rng.normal(size=(13, 3)).astype(np.float32), rng.integers(1, 100, 13)
    points[5] = points[0]
    prices[rng.integers(2, 13)] = NO_PRICE
    groups = np.where(rng.random(13) < 0.4 * has_variants, rng.integers(13, size=13), np.arange(13))
    pools = [(range(1 + 4 * n, 5 + 4 * n), *sorted((rng.integers(0, 3), rng.integers(1, 3)))) for n in range(3)]
    return points, pose(scorer(points), prices, groups, pools, int(rng.choice([0, 30, 100, 300])) if budgeted else None)


def allowed_sets(problem, budgeted):
    brief = problem.brief
    choices = [
        [c for n in range(slot.min, slot.max + 1) for c in combinations(slot.pool.products.tolist(), n)]
        for slot in problem.layout
    ]
    for choice in product(*choices):
        chosen = list(chain(*choice))
        groups = set(brief.groups[chosen]) - set(brief.groups[SEED])
        if len(groups) == len(chosen) and not (budgeted and NO_PRICE in brief.prices[chosen]):
            yield chosen


def values_of_all_sets(problem):
    brief, everything = problem.brief, np.arange(len(problem.brief.fit))
    alone, together = brief.scorer.alone(everything, brief), brief.scorer.together(everything, everything, brief)
    return {
        frozenset(chosen): sum(alone[chosen]) + sum(together[a, b] for a, b in combinations(chosen, 2))
        for chosen in allowed_sets(problem, problem.budget is not None)
        if problem.budget is None or brief.prices[chosen].sum() <= problem.budget
    }


def as_set(problem, chosen):
    assert all(slot.pool.holds(p) for slot, products in zip(problem.layout, chosen, strict=True) for p in products)
    assert len(set(chain(*chosen))) == len(list(chain(*chosen)))
    return frozenset(chain(*chosen))


@given(seeds)
def test_algorithm_1_as_the_paper_writes_it(seed):
    points, problem = instance(seed, distance_of, budgeted=False, has_variants=False)
    chosen, before = [[], [], []], None
    for _ in range(greedy.MAX_ROUNDS):
        before = list(chosen)
        for n, slot in enumerate(problem.layout):
            rest = [*SEED, *chain(*chosen[:n], *chosen[n + 1 :])]
            candidates = [p for p in slot.pool.products if p not in SEED]
            chosen[n] = sorted(sorted(candidates, key=lambda p: np.square(points[p] - points[rest]).sum())[: slot.max])
        if chosen == before:
            break
    assert list(map(sorted, greedy.solve(problem, problem.brief.scorer))) == chosen


@given(seeds)
def test_algorithm_1_takes_no_two_variants_and_meets_every_minimum(seed):
    _, problem = instance(seed, distance_of, budgeted=False)
    assume(problem.cheapest is not None)
    assert as_set(problem, greedy.solve(problem, problem.brief.scorer)) in values_of_all_sets(problem)


@given(seeds)
def test_the_cheapest_filling_is_the_cheapest_of_all(seed):
    _, problem = instance(seed, distance_of)
    costs = [problem.brief.prices[chosen].sum() for chosen in allowed_sets(problem, budgeted=True)]
    found = problem.cheapest and problem.brief.prices[list(chain(*problem.cheapest))].sum()
    assert found == min(costs, default=None)


@given(seeds)
def test_the_papers_swaps_keep_every_limit_and_no_swap_improves_them(seed):
    points, problem = instance(seed, distance_of)
    assume(problem.cheapest is not None)
    values, chosen = values_of_all_sets(problem), as_set(problem, swaps.solve(problem))
    guard, pairs = 0.2 * points.var(axis=0).sum(), chain(product(chosen, SEED), combinations(chosen, 2))
    by_the_paper = sum(1 / (np.square(points[a] - points[b]).sum() + guard) for a, b in pairs)
    assert values[chosen] == pytest.approx(by_the_paper, rel=1e-4)
    one_move_away = [value for s, value in values.items() if len(s - chosen) <= 1 and len(chosen - s) <= 1]
    assert max(one_move_away) <= values[chosen] * (1 + 1e-4)


@given(seeds, st.sampled_from([distance_of, dense_scorer]), st.booleans())
def test_branch_and_bound_finds_the_optimum_of_either_recipes_objective(seed, scorer, budgeted):
    _, problem = instance(seed, scorer, budgeted)
    assume(problem.cheapest is not None)
    values = values_of_all_sets(problem)
    for solve in (knapsack.solve, knapsack.solve_quickly):
        assert values[as_set(problem, solve(problem))] == pytest.approx(max(values.values()), abs=1e-4)


def test_a_search_that_is_cut_short_still_keeps_every_limit(monkeypatch):
    monkeypatch.setattr(knapsack, "QUICK", knapsack.Effort(candidates=1, steps=5))
    for seed in range(40):
        _, problem = instance(seed, dense_scorer)
        if problem.cheapest is not None:
            assert as_set(problem, knapsack.solve_quickly(problem)) in values_of_all_sets(problem)


def test_a_shortlist_finds_the_one_affordable_match_among_thousands():
    rng = np.random.default_rng(0)
    vectors, prices = rng.normal(0, 0.1, (6002, 4)), rng.integers(50, 100, 6002)
    vectors[SEED, 0], vectors[prices > 80, 0] = 2, 2
    vectors[[1000, 4000], 0], prices[[1000, 4000]] = 1.5, 55
    problem = pose(
        dense_scorer(vectors), prices, np.arange(6002), [(range(2, 3002), 1, 1), (range(3002, 6002), 1, 1)], 20
    )
    assert knapsack.solve_quickly(problem) == [[1000], [4000]]


@given(seeds)
def test_a_shortlist_has_the_best_few_at_every_price(seed):
    rng = np.random.default_rng(seed)
    fit, prices, groups = rng.normal(size=400).astype(np.float32), rng.permutation(400) + 1, np.arange(400)
    shortlists, pool, barred = Shortlists(fit, prices, groups, []), Pool(groups, prices, groups), np.arange(10)
    bargains, cap = shortlists.bargains(pool, barred, 400, 3), int(rng.integers(1, 400))
    best = [p for p in np.argsort(-fit) if prices[p] <= cap and p >= 10][:3]
    assert shortlists.best(pool, barred, cap, 3).tolist() == best
    assert set(best) <= set(bargains)
    assert len(bargains) < 40


def test_one_product_in_many_fabrics_does_not_fill_a_shortlist():
    fit, prices, groups = np.arange(300, 0, -1, dtype=np.float32), np.ones(300, int), np.maximum(np.arange(300), 200)
    found = Shortlists(fit, prices, groups, []).best(Pool(np.arange(300), prices, groups), np.arange(0), None, 3)
    assert found.tolist() == [0, 1, 2, 201, 202]


def test_twins_do_not_outweigh_pieces_that_fit_the_seed():
    points = np.array([[0.0], [0.0], [0.2], [0.3], [9.0], [9.0]], np.float32)
    problem = pose(distance_of(points), np.ones(6, int), np.arange(6), [([2, 4], 1, 1), ([3, 5], 1, 1)], 7)
    assert swaps.solve(problem) == [[2], [3]]
