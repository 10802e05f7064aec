"""What price, category, brand and attributes say about a pair."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import normalize

from recsys.alternatives.complements import log_prices
from recsys.alternatives.likeness import Features, of_both
from recsys.ingest.catalog_table import attribute_columns
from recsys.matrices import row_dots
from recsys.money import NO_PRICE

_CATEGORY_LEVELS = 8


def category_levels(categories: pd.Series, fills: bool) -> list[pd.Series]:
    """Each product's path down to each level. A shorter path `fills` the deeper levels, or leaves them blank."""
    codes, distinct = pd.factorize(categories)
    paths = [category.split(" > ") for category in distinct]
    return [
        pd.Series([" > ".join(path[:depth]) if fills or len(path) >= depth else "" for path in paths]).take(codes)
        for depth in range(1, max(map(len, paths)) + 1)
    ]


def caseless_codes(values: pd.Series) -> np.ndarray:
    """A number for each text, and -1 for a blank."""
    codes, distinct = pd.factorize(values)
    return pd.factorize(distinct.str.lower().where(distinct != ""))[0][codes]


def attribute_vectors(catalog: pd.DataFrame) -> sparse.csr_array:
    """Unit rows: brand, each level of the category and text attributes one-hot, and numbers scaled to 0..1 by rank.

    A value that only one product has is left out. So a row is empty unless it shares a column with another row.
    """
    paths = category_levels(catalog.category, fills=False)
    columns = [_one_hot(values) for values in (catalog.brand, *paths)]
    columns.append(_ranks(catalog.price.where(catalog.price != NO_PRICE)))
    for name in attribute_columns(catalog):
        numbers = pd.to_numeric(catalog[name], errors="coerce")
        is_numeric = numbers.notna().equals(catalog[name] != "")
        columns.append(_ranks(numbers) if is_numeric else _one_hot(catalog[name]))
    features = sparse.hstack(columns, format="csc", dtype=np.float32)
    shared = sparse.diags_array((np.diff(features.indptr) > 1).astype(np.float32))
    vectors = sparse.csr_array(normalize(features @ shared))
    vectors.eliminate_zeros()
    return vectors


def _one_hot(values: pd.Series) -> sparse.coo_array:
    codes = caseless_codes(values)
    rows = np.flatnonzero(codes >= 0)
    return sparse.coo_array((np.ones(len(rows)), (rows, codes[rows])), shape=(len(values), codes.max() + 1))


def _ranks(numbers: pd.Series) -> sparse.coo_array:
    return sparse.coo_array(numbers.rank(pct=True).fillna(0).to_numpy(float)[:, None])


class Facts:
    """Price, category, brand and attributes. What a product lacks is NaN."""

    def __init__(self, catalog: pd.DataFrame) -> None:
        self._log_price = log_prices(catalog)
        self._brand, self._category = _codes(catalog.brand), _codes(catalog.category)
        self._levels = [_codes(path) for path in category_levels(catalog.category, fills=True)[:_CATEGORY_LEVELS]]
        self._sizes = {
            f"{name}_size": pd.Series(codes).groupby(codes).transform("size").to_numpy(np.float32)
            for name, codes in (("brand", self._brand), ("category", self._category))
        }
        self._attributes = attribute_vectors(catalog.assign(brand="", category="", price=NO_PRICE))

    def candidates(self, anchors: np.ndarray) -> None:
        return None

    def features(self, a: np.ndarray, b: np.ndarray) -> Features:
        features = {
            "price_gap": np.abs(self._log_price[a] - self._log_price[b]),
            "same_brand": _are_same(self._brand, a, b),
            "category": np.mean([_are_same(level, a, b) for level in self._levels], axis=0),
            "attributes": row_dots(self._attributes, self._attributes, a, b),
        }
        for name, values in {"price": self._log_price, **self._sizes}.items():
            features |= of_both(name, values, a, b)
        return features


def _codes(values: pd.Series) -> np.ndarray:
    return np.where((codes := caseless_codes(values)) < 0, np.nan, codes).astype(np.float32)


def _are_same(codes: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return 1 - np.sign(np.abs(codes[a] - codes[b]))
