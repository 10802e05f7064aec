"""The cheapest way to meet a layout's minimums. Variants may lie in several slots, so it is an assignment problem."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.optimize import linear_sum_assignment

from recsys.assortments.layout import Layout


def cheapest_filling(
    layout: Layout, prices: np.ndarray, groups: np.ndarray, barred: np.ndarray, budgeted: bool
) -> list[list[int]] | None:
    """Each slot's products, cheapest first; None if the minimums cannot be met at any price."""
    places = [index for index, slot in enumerate(layout) for _ in range(slot.min)]

    def distinct(index: int) -> Iterator[tuple[int, int]]:
        seen = set(barred.tolist())
        for product in layout[index].pool.by_price(budgeted):
            if (group := int(groups[product])) not in seen:
                seen.add(group)
                yield group, int(product)

    # The other places can take no more of a slot's groups than there are places.
    offers = {index: dict(islice(distinct(index), len(places))) for index in set(places)}
    columns = sorted({group for offer in offers.values() for group in offer})
    if len(columns) < len(places):
        return None
    costs = [[prices[offers[index][g]] if g in offers[index] else np.inf for g in columns] for index in places]
    try:
        _, taken = linear_sum_assignment(np.reshape(costs, (len(places), len(columns))))
    except ValueError:  # every assignment has an infinite cost
        return None
    filling: list[list[int]] = [[] for _ in layout]
    for index, column in zip(places, taken, strict=True):
        filling[index].append(offers[index][columns[column]])
    return [sorted(products, key=prices.__getitem__) for products in filling]
