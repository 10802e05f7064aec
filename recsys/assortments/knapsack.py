"""The learned recipe's optimiser: shortlist each slot, then solve the quadratic knapsack over the shortlists."""

from typing import NamedTuple

import numpy as np

from recsys.assortments import swaps
from recsys.assortments.branch_and_bound import EMPTY, Knapsack, search
from recsys.assortments.problem import Problem


class Effort(NamedTuple):
    """The slots share about so many `candidates`, and the search takes so many `steps` at most."""

    candidates: int
    steps: int


QUICK, WIDE = Effort(96, 3000), Effort(300, 20_000)
# A problem of up to this many products needs no shortlist, on request.
FEW_PRODUCTS = 1200
# Under a budget a slot adds the best few at every price: one for each so many of its candidates.
_CANDIDATES_PER_BARGAIN = 8


def solve_quickly(problem: Problem) -> list[list[int]]:
    """For the stored rooms, of which a refresh builds millions."""
    return _improve(problem, QUICK, problem.cheapest)


def solve(problem: Problem) -> list[list[int]]:
    """For a shopper's request. A wider search tries to beat the quick one and, on few products, the swaps."""
    known = solve_quickly(problem)
    if sum(len(slot.pool) for slot in problem.layout) > FEW_PRODUCTS:
        return _improve(problem, WIDE, known)
    if problem.budget is not None:
        known = max(known, swaps.solve(problem), key=problem.value)
    return _improve(problem, WIDE._replace(candidates=FEW_PRODUCTS * len(problem.layout)), known)


def _shortlists(problem: Problem, candidates: int, known: list[list[int]]) -> dict[int, np.ndarray]:
    """For each slot that can take a product, best first."""
    brief, shortlists = problem.brief, {}
    for index, (slot, cheapest) in enumerate(zip(problem.layout, problem.cheapest, strict=True)):
        share = candidates // len(problem.layout) + slot.max
        cap = problem.cap(index)
        listed = {*cheapest, *known[index], *brief.shortlists.best(slot.pool, problem.barred, cap, share).tolist()}
        if cap is not None:
            depth = share // _CANDIDATES_PER_BARGAIN + slot.max + 1
            bargains = brief.shortlists.bargains(slot.pool, problem.barred, cap, depth)
            # Where dearer products fit better, nearly all are bargains.
            listed.update(bargains[:: 1 + len(bargains) // (3 * share)].tolist())
        if listed and slot.max:
            products = np.array(sorted(listed), np.int64)
            shortlists[index] = products[(-brief.fit[products]).argsort(kind="stable")]
    return shortlists


def _improve(problem: Problem, effort: Effort, known: list[list[int]]) -> list[list[int]]:
    brief, layout = problem.brief, problem.layout
    shortlists = _shortlists(problem, effort.candidates, known)
    if not shortlists:
        return known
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
        np.asarray(brief.scorer.alone(candidates, brief), np.float32),
        np.asarray(brief.scorer.together(candidates, candidates, brief), np.float32),
        np.zeros_like(candidates) if problem.budget is None else brief.prices[candidates],
        brief.groups[candidates],
        first,
        last,
        required,
        problem.budget or 0,
    )
    position = {product: number for number, product in enumerate(candidates.tolist())}
    unplaced = [iter(products) for products in known]
    start = [position.get(next(unplaced[index], EMPTY), EMPTY) for index in slots.tolist()]
    found = search(knapsack, np.array(start), effort.steps)
    chosen: list[list[int]] = [[] for _ in layout]
    for index, candidate in sorted(zip(slots.tolist(), found.tolist(), strict=True)):
        if candidate != EMPTY:
            chosen[index].append(int(candidates[candidate]))
    return chosen
