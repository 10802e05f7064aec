"""The learned recipe's optimiser: shortlist each slot, then solve the quadratic knapsack over the shortlists."""

import numpy as np

from recsys.assortments.branch_and_bound import EMPTY, Knapsack, search
from recsys.assortments.layout import Slot
from recsys.assortments.problem import Problem

# A slot's shortlist has its best products, and under a budget the best few at every price.
BEST, BEST_AT_A_PRICE, MAX_BARGAINS = 16, 4, 48
MAX_STEPS = 5000


def _shortlist(problem: Problem, slot: Slot, cheapest: list[int], spare_money: int | None) -> np.ndarray:
    """Best first."""
    brief = problem.brief
    cap = None if spare_money is None else spare_money + int(brief.prices[cheapest].sum())
    listed = {*cheapest, *brief.shortlists.best(slot.pool, problem.barred, cap, BEST + slot.max).tolist()}
    if cap is not None:
        bargains = brief.shortlists.bargains(slot.pool, problem.barred, cap, BEST_AT_A_PRICE + slot.max)
        listed.update(bargains[:: 1 + len(bargains) // MAX_BARGAINS].tolist())
    products = np.array(sorted(listed), np.int64)
    return products[np.argsort(-brief.fit[products], kind="stable")]


def solve(problem: Problem) -> list[list[int]]:
    brief, layout = problem.brief, problem.layout
    spare_money = None
    if problem.budget is not None:
        spare_money = problem.budget - sum(int(brief.prices[products].sum()) for products in problem.cheapest)
    shortlists = {
        index: products
        for index, (slot, cheapest) in enumerate(zip(layout, problem.cheapest, strict=True))
        if slot.max and len(products := _shortlist(problem, slot, cheapest, spare_money))
    }
    if not shortlists:
        return problem.cheapest
    # The dearest slots first, since they decide what is left for the others.
    order = sorted(shortlists, key=lambda index: -brief.prices[shortlists[index][0]])
    candidates = np.concatenate([shortlists[index] for index in order])
    ends = np.cumsum([len(shortlists[index]) for index in order]).tolist()
    places = [
        (index, end - len(shortlists[index]), end, number < layout[index].min)
        for index, end in zip(order, ends, strict=True)
        for number in range(layout[index].max)
    ]
    slots, first, last, required = map(np.array, zip(*places, strict=True))
    knapsack = Knapsack(
        brief.scorer.alone(candidates, brief).astype(np.float64),
        brief.scorer.together(candidates, candidates, brief).astype(np.float64),
        np.zeros_like(candidates) if problem.budget is None else brief.prices[candidates],
        brief.groups[candidates],
        first,
        last,
        required,
        problem.budget or 0,
    )
    found, _ = search(knapsack, MAX_STEPS)
    if not len(found):
        return problem.cheapest
    return [candidates[found[(slots == index) & (found != EMPTY)]].tolist() for index in range(len(layout))]
