"""The top 20 for each of a million vectors, beside the fastest HNSW at a recall of 0.98.

The peer's library and graph are chosen on a twentieth of the vectors, and its search depth on a sample. Neither choice
is timed. The ratio is the lower of two: on synthetic clusters, and on the learned network's vectors of generated texts.
"""

from collections.abc import Callable
from functools import partial

import faiss
import nmslib
import numpy as np
from sklearn.preprocessing import normalize

from benchmarks.peers.timing import apart, compared, timed
from recsys.alternatives.neighbors import nearest

VECTORS, DIMENSIONS, KEEP, RECALL, SAMPLE = 1_000_000, 128, 20, 0.98, 2000
DEPTHS = (21, 24, 28, 32, 40, 48, 64, 80, 96, 128)
# From queries and a search depth to the ids of their neighbours, themselves included.
Index = Callable[[np.ndarray, int], np.ndarray]


def build_faiss(links: int, effort: int, vectors: np.ndarray) -> Index:
    index = faiss.IndexHNSWFlat(vectors.shape[1], links, faiss.METRIC_INNER_PRODUCT)
    index.hnsw.efConstruction = effort
    index.add(vectors)
    return lambda queries, depth: index.search(queries, KEEP + 1, params=faiss.SearchParametersHNSW(efSearch=depth))[1]


def build_nmslib(links: int, effort: int, vectors: np.ndarray) -> Index:
    index = nmslib.init(method="hnsw", space="negdotprod")
    index.addDataPointBatch(vectors)
    index.createIndex({"M": links, "efConstruction": effort})

    def search(queries: np.ndarray, depth: int) -> np.ndarray:
        index.setQueryTimeParams({"efSearch": depth})
        return np.array([np.resize(ids, KEEP + 1) for ids, _ in index.knnQueryBatch(queries, k=KEEP + 1)])

    return search


PEERS = {
    f"{name} M={links} efConstruction={effort}": partial(build, links, effort)
    for name, build in (("faiss", build_faiss), ("NMSLIB", build_nmslib))
    for links, effort in ((16, 40), (16, 100), (32, 64))
}


def synthetic(count: int) -> np.ndarray:
    """Departments hold groups, and groups hold about 100 vectors each."""
    rng = np.random.default_rng(0)

    def around(centres: np.ndarray, size: int, spread: float) -> np.ndarray:
        return centres[rng.integers(len(centres), size=size)] + spread * rng.standard_normal((size, DIMENSIONS), "f")

    departments = rng.standard_normal((max(1, count // 5000), DIMENSIONS), "f")
    return normalize(around(around(departments, max(1, count // 100), 0.8), count, 0.7))


def learned(count: int) -> np.ndarray:
    from benchmarks.peers.siamese import STEPS, Task

    return Task(count, max(100, 2 * STEPS * count // VECTORS), with_categories=True).own()


class Truth:
    def __init__(self, vectors: np.ndarray) -> None:
        self.sample = np.random.default_rng(1).permutation(len(vectors))[:SAMPLE]
        self._ids = faiss.knn(vectors[self.sample], vectors, KEEP + 1, faiss.METRIC_INNER_PRODUCT)[1][:, 1:]

    def recall(self, found: np.ndarray) -> float:
        return float((self._ids[:, :, None] == found[:, None]).any(axis=2).mean())


def race_peer(build: Callable[[np.ndarray], Index], vectors: np.ndarray, truth: Truth) -> tuple[float, float, int]:
    """Its seconds, recall and search depth.

    A graph that misses the recall is timed at the shallowest search. A better one would cost more to build and to
    search, so the ratio is then a lower bound, and never gains from a poorly chosen peer.
    """
    search, building = timed(lambda: build(vectors))
    depth = next((own for own in DEPTHS if truth.recall(search(vectors[truth.sample], own)) >= RECALL), DEPTHS[0])
    found, searching = timed(lambda: search(vectors, depth))
    return building + searching, truth.recall(found[truth.sample]), depth


def compare(vectors: np.ndarray) -> dict:
    def own(some: np.ndarray) -> np.ndarray:
        return nearest(some, np.arange(len(some)), np.ones(len(some), bool), KEEP, -1).products

    few = vectors[: len(vectors) // 20]
    own(few)  # compiles
    truth, small_truth = Truth(vectors), Truth(few)
    found, seconds = timed(lambda: own(vectors))
    ranked, tried = sorted(PEERS, key=lambda name: race_peer(PEERS[name], few, small_truth)[0]), {}
    # A graph that does on a twentieth may not do on all. That library's others then get their turn.
    for name in (name for name in ranked if name.split()[0] == ranked[0].split()[0]):
        tried[name] = race_peer(PEERS[name], vectors, truth)
        if tried[name][1] >= RECALL:
            break
    best = min(tried, key=lambda name: (tried[name][1] < RECALL, tried[name][0]))
    peer_seconds, peer_recall, depth = tried[best]
    recall = truth.recall(found[truth.sample])
    details = {
        "recall": recall,
        "peer_recall": peer_recall,
        "is_lower_bound": peer_recall < RECALL,
        "peer": f"{best} efSearch={depth}",
    }
    return compared(peer_seconds, seconds, recall >= RECALL, **details)


def run(scale: float) -> dict:
    count = int(VECTORS * scale)
    results = {"synthetic": compare(synthetic(count)), "learned": compare(apart(learned, count))}
    lowest, all_good = min(own["ratio"] for own in results.values()), all(own["as_good"] for own in results.values())
    return {"ratio": lowest, "as_good": all_good, "vectors": count, **results}
