"""Each product's nearest vectors, by NMSLIB."""

from typing import NamedTuple

import nmslib
import numpy as np

from recsys.progress import blocks

NOTHING = -1
_QUERY_BATCH = 5000


class Neighbors(NamedTuple):
    """A row for each anchor, best first. A short row is padded with NOTHING."""

    products: np.ndarray
    cosines: np.ndarray


class Lists(NamedTuple):
    """The same, with a score that need not be a cosine, and each product's `Reason`."""

    products: np.ndarray
    scores: np.ndarray
    reasons: np.ndarray


def nearest(
    vectors: np.ndarray, anchors: np.ndarray, is_candidate: np.ndarray, keep: int, min_cosine: float
) -> Neighbors:
    """Up to `keep` other candidates for each anchor. `vectors` are unit or zero; a zero vector has no neighbours."""
    found = Neighbors(np.full((len(anchors), keep), NOTHING, np.int32), np.zeros((len(anchors), keep), np.float32))
    has_vector = np.count_nonzero(vectors, axis=1) > 0
    candidates = np.flatnonzero(is_candidate & has_vector)
    if not len(candidates):
        return found

    # Equal vectors cut an HNSW graph into islands, so twins go in as one point.
    as_bytes = np.ascontiguousarray(vectors[candidates]).view(f"V{vectors[0].nbytes}").ravel()
    _, point_of, twins = np.unique(as_bytes, return_inverse=True, return_counts=True)
    by_point = candidates[np.argsort(point_of, kind="stable")]
    starts = np.cumsum(twins) - twins
    index = _build_index(vectors[by_point[starts]], keep)

    asking = np.flatnonzero(has_vector[anchors])
    for block in blocks("finding neighbours", len(asking), _QUERY_BATCH):
        answers = index.knnQueryBatch(vectors[anchors[asking[block]]], k=keep + 1)
        for row, (points, distances) in zip(asking[block], answers, strict=True):
            ends = np.cumsum(twins[points])
            places = np.arange(min(keep + 1, ends[-1]))
            point = np.searchsorted(ends, places, side="right")
            products = by_point[starts[points[point]] + ends[point] - 1 - places]
            cosines = np.minimum(1 - distances[point], 1)
            chosen = np.flatnonzero((products != anchors[row]) & (cosines >= min_cosine))[:keep]
            found.products[row, : len(chosen)] = products[chosen]
            found.cosines[row, : len(chosen)] = cosines[chosen]
    return found


def merged(first: Lists, second: Lists) -> Lists:
    """The entries of both, best first."""
    both = Lists(*(np.hstack(columns) for columns in zip(first, second, strict=True)))
    order = np.argsort(np.where(both.products == NOTHING, np.inf, -both.scores), axis=1, kind="stable")
    return Lists(*(np.take_along_axis(column, order, axis=1) for column in both))


def _build_index(points: np.ndarray, keep: int) -> "nmslib.dist.FloatIndex":
    index = nmslib.init(method="hnsw", space="cosinesimil")
    index.addDataPointBatch(points)
    index.createIndex({"M": 16, "efConstruction": 200})
    # The default of 20 would miss most of a longer list.
    index.setQueryTimeParams({"efSearch": max(100, 2 * keep)})
    return index
