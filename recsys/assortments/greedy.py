"""Algorithm 1 of Iqbal et al.: a set with no budget."""

from itertools import chain

from recsys.assortments.distance import Distance
from recsys.assortments.problem import Problem

# Slots of several products can chase each other for ever.
MAX_ROUNDS = 20


def solve(problem: Problem, distance: Distance) -> list[list[int]]:
    """Refill each slot in turn with the products nearest in sum to the rest of the set, until nothing changes."""
    layout, groups = problem.layout, problem.brief.groups
    chosen: list[list[int]] = [[] for _ in layout]
    # Until a slot's first turn, the groups that its minimum needs are kept for it.
    held = list(problem.cheapest)
    settled = 0
    for turn in range(MAX_ROUNDS * len(layout)):
        index = turn % len(layout)
        rest = [*problem.brief.anchors, *chain(*chosen[:index], *chosen[index + 1 :])]
        taken = {*problem.barred.tolist(), *groups[list(chain(*held[:index], *held[index + 1 :]))].tolist()}
        nearest: list[int] = []
        for product in distance.nearest(layout[index].pool, rest):
            if len(nearest) == layout[index].max:
                break
            if groups[product] not in taken:
                taken.add(groups[product])
                nearest.append(product)
        settled = settled + 1 if set(nearest) == set(chosen[index]) else 1
        chosen[index] = held[index] = nearest
        if settled == len(layout):
            break
    return chosen
