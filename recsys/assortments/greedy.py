"""Algorithm 1 of Iqbal et al.: a set with no budget."""

from itertools import chain

from recsys.assortments.layout import Layout

# Slots of several products can chase each other for ever.
MAX_ROUNDS = 20


def assemble(seed: list[int], layout: Layout) -> list[int]:
    """Refill each slot in turn with the products nearest in sum to the rest of the set, until nothing changes."""
    chosen: list[list[int]] = [[] for _ in layout]
    settled = 0
    for turn in range(MAX_ROUNDS * len(layout)):
        index = turn % len(layout)
        rest = [*seed, *chain(*chosen[:index], *chosen[index + 1 :])]
        nearest = layout[index].pool.nearest(rest, layout[index].max)
        settled = settled + 1 if set(nearest) == set(chosen[index]) else 1
        chosen[index] = nearest
        if settled == len(layout):
            break
    return list(chain(*chosen))
