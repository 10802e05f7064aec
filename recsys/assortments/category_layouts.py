"""The layout of a set where no room is configured: each category is a vertical."""

from collections.abc import Iterator, Mapping
from functools import cache
from itertools import chain, islice, zip_longest

import numpy as np
import pandas as pd
from scipy import sparse

from recsys.assortments.bundle import Bundle
from recsys.assortments.distance import Pool
from recsys.assortments.layout import Layout, Slot
from recsys.errors import BadInput, suggestion
from recsys.money import NO_PRICE

ANY_PRODUCT = "any product"


def categories_bought_together(categories: pd.Series, baskets: sparse.csr_array) -> pd.DataFrame:
    """For each `category` and `other`, the number of `baskets` that hold both, most first."""
    codes, names = pd.factorize(categories)
    membership = sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))
    held = (baskets @ membership).sign()
    both = (held.T @ held).tocoo()
    pairs = pd.DataFrame({"category": names[both.row], "other": names[both.col], "baskets": both.data.astype(int)})
    pairs = pairs[(pairs.category != pairs.other) & (pairs.other != "")]
    return pairs.sort_values(["baskets", "other"], ascending=[False, True], ignore_index=True)


class CategoryLayouts:
    name: str | None = None

    def __init__(self, bundle: Bundle) -> None:
        self._points, self._set_size = bundle.points, bundle.set_size
        self._prices = bundle.products.price.to_numpy()
        self._categories = bundle.products.category.to_numpy()
        candidates = bundle.products[bundle.products.is_candidate]
        self._everything = Pool(bundle.points, candidates.index.to_numpy())
        members = candidates[candidates.category != ""].groupby("category").groups
        self._pools = {category: Pool(bundle.points, rows.to_numpy()) for category, rows in members.items()}
        self._names = list(self._pools)
        self._centres = np.array([bundle.points[pool.products].mean(axis=0) for pool in self._pools.values()])
        self._bought_with = bundle.bought_with.groupby("category").other.agg(list).to_dict()
        self._has_prices = cache(
            lambda category: bool((self._prices[self._pools[category].products] != NO_PRICE).any())
        )

    def vertical(self, product: int) -> str | None:
        return self._categories[product] or None

    def layouts(self, seed: list[int], counts: Mapping[str, int], budgeted: bool) -> list[Layout]:
        """One product from each of the few categories that go with the seed's; without categories, any few."""
        wanted = max(1, self._set_size - len(seed))
        asked = {self._find(name): count for name, count in counts.items()}
        layout = [self._asked_slot(category, count, seed) for category, count in asked.items()]
        if len(self._pools) < 2 and not asked:
            wanted = min(wanted, len(self._everything) - int(np.isin(seed, self._everything.products).sum()))
            return [[Slot(ANY_PRODUCT, self._everything, wanted, wanted)]]
        companions = self._companions(seed, {*self._categories[seed], *asked})
        usable = (category for category in companions if not budgeted or self._has_prices(category))
        wanted = max(0, wanted - sum(slot.max > 0 for slot in layout))
        return [layout + [Slot(category, self._pools[category], 1, 1) for category in islice(usable, wanted)]]

    def _companions(self, seed: list[int], taken: set[str]) -> Iterator[str]:
        """The categories most bought with the seed's, and then the nearest."""

        def nearest() -> Iterator[str]:
            if self._names:
                distances = np.square(self._centres - self._points[seed].mean(axis=0)).sum(axis=1)
                yield from (self._names[index] for index in np.argsort(distances, kind="stable"))

        bought = zip_longest(*(self._bought_with.get(category, ()) for category in self._categories[seed]))
        for category in chain(chain.from_iterable(bought), nearest()):
            if category in self._pools and category not in taken:
                taken.add(category)
                yield category

    def _find(self, name: str) -> str:
        """The category with this full name or last level, in any letter case."""
        for spell in (str.lower, lambda category: category.lower().rpartition(" > ")[2]):
            found = [category for category in self._names if spell(category) == name.lower()]
            if len(found) == 1:
                return found[0]
            if found:
                raise BadInput(f'--count: "{name}" could be {" or ".join(found)}. Give the full category.')
        hint = suggestion(name, self._names) if self._names else "Configure a room, or add categories."
        raise BadInput(f'--count: there is no category "{name}". {hint[:300]}')

    def _asked_slot(self, category: str, count: int, seed: list[int]) -> Slot:
        missing = count - int(np.sum(self._categories[seed] == category))
        stock = len(np.setdiff1d(self._pools[category].products, seed))
        if not 0 <= missing <= stock:
            raise BadInput(
                f"--count: ask for {count - missing} to {count - missing + stock} of {category}, not {count}."
            )
        return Slot(category, self._pools[category], missing, missing)
