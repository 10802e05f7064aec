"""The two baselines of Guo et al., section 4."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import normalize

from recsys.alternatives.neighbors import NOTHING
from recsys.ingest.catalog import attribute_columns
from recsys.money import NO_PRICE
from recsys.progress import blocks

_SCORES_PER_BLOCK = 20_000_000


def attribute_vectors(catalog: pd.DataFrame) -> sparse.csr_array:
    """Unit rows: brand, each level of the category and text attributes one-hot, and numbers scaled to 0..1 by rank.

    A value that only one product has is left out. So a row is empty unless it shares a column with another row.
    """
    levels = catalog.category.str.split(" > ")
    paths = [
        levels.map(lambda path, n=n: " > ".join(path[:n]) if len(path) >= n else "")
        for n in range(1, levels.str.len().max() + 1)
    ]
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
    codes, distinct = pd.factorize(values.str.lower().mask(values == ""))
    rows = np.flatnonzero(codes >= 0)
    return sparse.coo_array((np.ones(len(rows)), (rows, codes[rows])), shape=(len(values), len(distinct)))


def _ranks(numbers: pd.Series) -> sparse.coo_array:
    return sparse.coo_array(numbers.rank(pct=True).fillna(0).to_numpy(float)[:, None])


def attribute_based(vectors: sparse.csr_array, anchors: np.ndarray, keep: int) -> np.ndarray:
    """For each anchor, the products with the highest cosine between attributes."""
    transposed = vectors.T.tocsr()
    size = max(1, _SCORES_PER_BLOCK // vectors.shape[0])
    return np.vstack(
        [
            _top(vectors[anchors[rows]] @ transposed, anchors[rows], keep)
            for rows in blocks("attribute baseline", len(anchors), size)
        ]
    )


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
