"""The two baselines of Guo et al., section 4."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import normalize

from recsys import cells
from recsys.alternatives.neighbors import NOTHING
from recsys.ingest.catalog import attribute_columns
from recsys.matrices import row_dots, rows_of, with_values
from recsys.money import NO_PRICE
from recsys.progress import blocks

_ANCHORS_PER_BLOCK, _COMMON_SHARE = 100, 1 / 64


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


def attribute_based(vectors: sparse.csr_array, anchors: np.ndarray, keep: int) -> np.ndarray:
    """For each anchor, the products with the highest cosine between attributes.

    Such a product shares a rare value with the anchor, or else is among the best by the common values alone.
    """
    is_common = np.bincount(vectors.indices, minlength=vectors.shape[1]) > _COMMON_SHARE * vectors.shape[0]
    common, rare = vectors[:, is_common].toarray(), vectors[:, ~is_common]
    best, holders = cells.exact(common, common[anchors], min(keep + 1, len(common)))[0], rare.T.tocsr()
    by_common = sparse.csr_array(
        (np.ones(best.size), best.ravel(), best.shape[1] * np.arange(len(best) + 1)), (len(best), len(common))
    )
    tops = []
    for rows in blocks("attribute baseline", len(anchors), _ANCHORS_PER_BLOCK):
        met = by_common[rows] + rare[anchors[rows]] @ holders
        scores = with_values(met, row_dots(vectors, vectors, anchors[rows][rows_of(met)], met.indices))
        scores.eliminate_zeros()
        tops.append(_top(scores, anchors[rows], keep))
    return np.vstack(tops)


def frequently_compared(graph: sparse.csr_array, anchors: np.ndarray, keep: int) -> np.ndarray:
    """For each anchor, the products most often compared with it."""
    return _top(graph[anchors], anchors, keep)


def _top(scores: sparse.csr_array, anchors: np.ndarray, keep: int) -> np.ndarray:
    top = np.full((len(anchors), keep), NOTHING, np.int32)
    for row, anchor in enumerate(anchors):
        span = slice(*scores.indptr[row : row + 2])
        products, values = scores.indices[span], scores.data[span]
        if len(products) > keep + 1:
            best = np.argpartition(-values, keep)[: keep + 1]
            products, values = products[best], values[best]
        ranked = products[np.lexsort((products, -values))]
        ranked = ranked[ranked != anchor][:keep]
        top[row, : len(ranked)] = ranked
    return top
