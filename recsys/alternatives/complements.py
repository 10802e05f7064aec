"""Products that go with each other and do not replace each other, such as a phone and its case."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from recsys.alternatives.sampling import pair_graph
from recsys.matrices import values_at
from recsys.money import NO_PRICE

# Where purchases say nothing: a product of another category, at a fraction of the price, is an accessory.
ACCESSORY_PRICE_RATIO = 8


def log_prices(catalog: pd.DataFrame) -> np.ndarray:
    """NaN where there is none."""
    return np.log(catalog.price.where(catalog.price != NO_PRICE).to_numpy(np.float32))


def graph_of(counts: pd.DataFrame, values: np.ndarray, products: int) -> sparse.csr_array:
    return pair_graph(counts.a.to_numpy(np.int32), counts.b.to_numpy(np.int32), values, products)


@dataclass(frozen=True)
class Complements:
    """Pairs of products, and pairs of categories, that shoppers buy both of."""

    products: sparse.csr_array
    categories: sparse.csr_array
    category_of: np.ndarray
    log_price: np.ndarray

    @classmethod
    def of(cls, counts: pd.DataFrame, catalog: pd.DataFrame) -> Self:
        """Of the sessions that bought either of a pair, the share that bought both is low for alternatives.

        What is low depends on the shop, so it is measured within categories.
        """
        category_of, names = pd.factorize(catalog.category)
        ends = np.sort(category_of[counts[["a", "b"]].to_numpy(np.int32)], axis=1)
        sums = (
            counts[["switched", "bought"]].mul(counts.get("weight", 1), axis=0).groupby([ends[:, 0], ends[:, 1]]).sum()
        )
        first, second = (sums.index.get_level_values(level).to_numpy(np.int32) for level in (0, 1))
        is_named = np.asarray(names != "")
        within = sums[(first == second) & is_named[first]].sum()
        usual = within.bought / max(1, within.sum())

        def are_complements(table: pd.DataFrame, least_sessions: int, least_share: float) -> np.ndarray:
            share = table.bought / (table.bought + table.switched)
            return ((table.bought >= least_sessions) & (share > max(least_share, min(2 * usual, 0.75)))).to_numpy()

        by_category = are_complements(sums, 5, 0.05) & (first != second) & is_named[first] & is_named[second]
        return cls(
            graph_of(counts, are_complements(counts, 2, 0.25), len(catalog)),
            pair_graph(first, second, by_category, len(names)),
            category_of,
            log_prices(catalog),
        )

    def include(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        first, second = self.category_of[a], self.category_of[b]
        by_price = (first != second) & (np.abs(self.log_price[a] - self.log_price[b]) > np.log(ACCESSORY_PRICE_RATIO))
        return by_price | (values_at(self.products, a, b) + values_at(self.categories, first, second) > 0)
