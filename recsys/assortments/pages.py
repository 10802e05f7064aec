"""Which stored sets show on which product's page."""

from collections import defaultdict
from collections.abc import Sequence


def sets_by_product(
    owners: Sequence[Sequence[int]], seeds: Sequence[Sequence[int]], members: Sequence[Sequence[int]], keep: int
) -> dict[int, list[int]]:
    """For each product, the positions of its sets: all those built for it, then up to `keep` in all that hold it."""
    shown: dict[int, list[int]] = defaultdict(list)
    for position, products in enumerate(owners):
        for product in products:
            shown[product].append(position)
    for holders in (seeds, members):
        for position, products in enumerate(holders):
            for product in products:
                if len(shown[product]) < keep and position not in shown[product]:
                    shown[product].append(position)
    return dict(shown)
