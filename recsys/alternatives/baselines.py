"""The two baselines of Guo et al., section 4."""

import numpy as np
from scipy import sparse

from recsys import cells
from recsys.alternatives.neighbors import NOTHING
from recsys.matrices import row_dots, rows_of, with_values
from recsys.progress import blocks

_ANCHORS_PER_BLOCK, _COMMON_SHARE = 100, 1 / 64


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
