"""Nearest points by NMSLIB, as in the paper."""

import nmslib
import numpy as np

from recsys.progress import blocks

_QUERY_BATCH = 5000


def search(points: np.ndarray, queries: np.ndarray, keep: int) -> tuple[np.ndarray, np.ndarray]:
    index = nmslib.init(method="hnsw", space="cosinesimil")
    index.addDataPointBatch(points)
    index.createIndex({"M": 16, "efConstruction": 200})
    # The default of 20 would miss most of a longer list.
    index.setQueryTimeParams({"efSearch": max(100, 2 * keep)})
    ids, cosines = np.full((len(queries), keep), -1, np.int32), np.zeros((len(queries), keep), np.float32)
    for block in blocks("finding neighbours", len(queries), _QUERY_BATCH):
        for row, (found, distances) in enumerate(index.knnQueryBatch(queries[block], k=keep), block.start):
            ids[row, : len(found)], cosines[row, : len(found)] = found, 1 - distances
    return ids, cosines
