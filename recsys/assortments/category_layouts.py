"""The layout of a set where no room is configured: each category is a vertical."""

from collections.abc import Iterator, Mapping
from itertools import chain, zip_longest

import numpy as np
import pandas as pd
from scipy import sparse

from recsys.assortments.bundle import Bundle
from recsys.assortments.cheapest import cheapest_filling
from recsys.assortments.layout import Layout, Pool, Slot
from recsys.assortments.problem import Brief
from recsys.errors import BadInput, suggestion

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
        self._set_size = bundle.set_size
        self._categories = bundle.products.category.to_numpy()
        candidates = bundle.products[bundle.products.is_candidate]
        self._everything = bundle.pool(candidates.index.to_numpy())
        self._nothing = bundle.pool(np.empty(0, np.int64))
        members = candidates[candidates.category != ""].groupby("category").groups
        self._pools = {category: bundle.pool(rows.to_numpy()) for category, rows in members.items()}
        self._names = list(self._pools)
        self._by_category = np.concatenate([np.empty(0, np.int64), *(pool.products for pool in self._pools.values())])
        self._starts = np.cumsum([0, *map(len, self._pools.values())])[:-1]
        self._bought_with = bundle.bought_with.groupby("category").other.agg(list).to_dict()

    def vertical(self, product: int) -> str | None:
        return self._categories[product] or None

    def peers(self, product: int) -> Pool:
        """The products that could take its place."""
        category = self._categories[product]
        return self._pools.get(category, self._nothing) if category else self._everything

    def layouts(self, brief: Brief, counts: Mapping[str, int], budgeted: bool) -> list[Layout]:
        """One product from each of the few categories that go with the seed's; without categories, any few."""
        seed = brief.seed
        wanted = max(1, self._set_size - len(seed))
        asked = {self._find(name): count for name, count in counts.items()}
        layout = [self._asked_slot(category, count, seed, budgeted) for category, count in asked.items()]
        if len(self._pools) < 2 and not asked:
            wanted = min(wanted, self._everything.can_add(seed, budgeted))
            return [[Slot(ANY_PRODUCT, self._everything, wanted, wanted)]]
        wanted = max(0, wanted - sum(slot.max > 0 for slot in layout))
        for category in self._companions(brief, {*self._categories[seed], *asked}) if wanted else ():
            # Not one that holds only variants of what the others need.
            longer = [*layout, Slot(category, self._pools[category], 1, 1)]
            if cheapest_filling(longer, brief.prices, brief.groups, brief.groups[seed], budgeted) is not None:
                layout, wanted = longer, wanted - 1
                if not wanted:
                    break
        return [layout]

    def _companions(self, brief: Brief, taken: set[str]) -> Iterator[str]:
        """The categories most bought with the seed's, and then those whose best product fits it best."""

        def nearest() -> Iterator[str]:
            best = np.maximum.reduceat(brief.fit[self._by_category], self._starts)
            yield from (self._names[index] for index in np.argsort(-best, kind="stable"))

        bought = zip_longest(*(self._bought_with.get(category, ()) for category in self._categories[brief.seed]))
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
                raise BadInput(f'the category "{name}" could be {" or ".join(found)}. Give it in full.')
        hint = suggestion(name, self._names) if self._names else "Configure a room, or add categories."
        raise BadInput(f'there is no category "{name}". {hint[:300]}')

    def _asked_slot(self, category: str, count: int, seed: list[int], budgeted: bool) -> Slot:
        missing = count - int(np.sum(self._categories[seed] == category))
        stock = self._pools[category].can_add(seed, budgeted)
        if not 0 <= missing <= stock:
            raise BadInput(f"ask for {count - missing} to {count - missing + stock} of {category}, not {count}.")
        return Slot(category, self._pools[category], missing, missing)
