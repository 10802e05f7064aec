"""What a set still needs, once its seed is known."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recsys.money import NO_PRICE


class Pool:
    """Products to choose from, in ascending order. `prices` and `groups` cover the whole catalogue.

    The variants of one product share a group, and every other product has its own.
    """

    def __init__(self, products: np.ndarray, prices: np.ndarray, groups: np.ndarray) -> None:
        self.products, self._prices, self._groups = products, prices, groups

    def __len__(self) -> int:
        return len(self.products)

    def holds(self, product: int) -> bool:
        position = self.products.searchsorted(product)
        return bool(position < len(self.products) and self.products[position] == product)

    @cached_property
    def _priced(self) -> np.ndarray:
        priced = self.products[self._prices[self.products] != NO_PRICE]
        return priced[np.argsort(self._prices[priced], kind="stable")]

    @cached_property
    def _priced_first(self) -> np.ndarray:
        return np.concatenate([self._priced, self.products[self._prices[self.products] == NO_PRICE]])

    def by_price(self, budgeted: bool) -> np.ndarray:
        """Cheapest first. Products without a price come last, and under a budget not at all."""
        return self._priced if budgeted else self._priced_first

    @cached_property
    def _groups_offered(self) -> dict[bool, set[int]]:
        return {budgeted: set(self._groups[self.by_price(budgeted)].tolist()) for budgeted in (False, True)}

    def can_add(self, beside: Iterable[int], budgeted: bool) -> int:
        """How many pieces it can add to a set that holds the products `beside`."""
        offered = self._groups_offered[budgeted]
        return len(offered) - len(offered.intersection(self._groups[product] for product in beside))


@dataclass(frozen=True)
class Slot:
    """Choose from `min` to `max` products of the pool, beyond any in the seed. No two slots share a product.

    Where several parts form one set, each is only a `share` of a piece.
    """

    name: str
    pool: Pool
    min: int
    max: int
    share: float = 1


Layout = list[Slot]
