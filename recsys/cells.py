"""The nearest points for very many queries at once: k-means cells, joined by matrix products.

An inverted file answers one query at a time, and waits for memory. Here each cell meets all its queries in one product.
"""

import math
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple, Self

import numba
import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from recsys.progress import Progress, log

# The share of the true neighbours that are found, as measured on a sample of the queries.
RECALL = 0.99
# Up to this many pairs of a query and a point, all are compared.
EXACT_PAIRS = 10**9
# A query meets about this many points at most, so that its cost does not grow with the catalogue.
MAX_POINTS_MET = 30_000
_CELLS_PER_ROOT, _POINTS_PER_CENTRE, _ROUNDS = 1.2, 50, 6
_QUERIES_SAMPLED = 1000
# So many scores stay in a core's cache.
_SCORES_PER_PRODUCT, _POINTS_PER_PRODUCT = 2**17, 1024
_VISITS_PER_BLOCK, _QUERIES_PER_BLOCK = 2**23, 2**17

# For each query, the numbers of its best points and their cosines.
Best = tuple[np.ndarray, np.ndarray]


@numba.njit(cache=True, nogil=True)
def _keep_best(scores: np.ndarray, rows: np.ndarray, first: int, ids: np.ndarray, best: np.ndarray) -> None:
    """Merge `scores`, whose columns are the points from `first` on, into those rows of a sorted table."""
    last = best.shape[1] - 1
    for position, row in enumerate(rows):
        own, kept, kept_ids = scores[position], best[row], ids[row]
        for start in range(0, len(own), 64):
            part, least, better = own[start : start + 64], kept[last], 0
            for column in range(len(part)):  # this loop is vectorised, and mostly spares the next
                better += part[column] > least
            for column in range(len(part) if better else 0):
                if part[column] > kept[last]:
                    score, place = part[column], last
                    while place and kept[place - 1] < score:
                        kept[place], kept_ids[place] = kept[place - 1], kept_ids[place - 1]
                        place -= 1
                    kept[place], kept_ids[place] = score, first + start + column


def _join(points: np.ndarray, queries: np.ndarray, keep: int, visits: Iterable[tuple[int, int, np.ndarray]]) -> Best:
    """Each visit compares a range of the points with some rows of the queries."""
    ids, best = np.full((len(queries), keep), -1, np.int32), np.full((len(queries), keep), -np.inf, np.float32)
    for start, stop, rows in visits:
        for first in range(start, stop, _POINTS_PER_PRODUCT):
            part = points[first : min(first + _POINTS_PER_PRODUCT, stop)]
            size = _SCORES_PER_PRODUCT // len(part)
            for at in range(0, len(rows), size):
                _keep_best(queries[rows[at : at + size]] @ part.T, rows[at : at + size], first, ids, best)
    return ids, best


def _exact(points: np.ndarray, keep: int, queries: np.ndarray) -> Best:
    return _join(points, queries, keep, [(0, len(points), np.arange(len(queries)))])


def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count())


def exact(points: np.ndarray, queries: np.ndarray, keep: int) -> Best:
    with threadpool_limits(1), _threads() as threads:
        parts = threads.map(partial(_exact, points, keep), np.array_split(queries, os.cpu_count() or 1))
        ids, cosines = zip(*parts, strict=True)
    return np.vstack(ids), np.vstack(cosines)


def centres_of(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Spherical k-means on a sample."""
    sample = points[rng.permutation(len(points))[: count * _POINTS_PER_CENTRE]]
    centres = sample[:count]
    for _ in range(_ROUNDS):
        cell = exact(centres, sample, 1)[0][:, 0]
        sums = sparse.csr_array((np.ones(len(cell), np.float32), (cell, np.arange(len(cell))))) @ sample
        lengths = np.linalg.norm(sums, axis=1)
        centres = sums[lengths > 0] / lengths[lengths > 0, None]
    return centres if len(centres) else sample[:1]


class _Reach(NamedTuple):
    """A query visits the cells whose centres score within `margin` of the best: on average so many `cells`."""

    margin: float
    cells: int

    @classmethod
    def measure(cls, centres: np.ndarray, points: np.ndarray, asked: np.ndarray, keep: int) -> Self:
        """From where the true neighbours of some queries lie."""
        truth = exact(points, asked, keep)[0]
        needed = exact(centres, points[truth.ravel()], 1)[0].reshape(truth.shape)
        scores = asked @ centres.T
        gaps = scores.max(axis=1, keepdims=True) - scores
        wanted = np.take_along_axis(gaps, needed, axis=1)
        margin = np.quantile(wanted, RECALL, method="higher")
        if (affordable := np.quantile(gaps, min(1, MAX_POINTS_MET / len(points)))) < margin:
            margin = affordable
            log(f"the vectors form loose clusters, so {np.mean(wanted <= margin):.0%} of the nearest are found")
        return cls(float(margin) + 1e-6, math.ceil(np.sum(gaps <= margin) / len(asked)))


def search(points: np.ndarray, queries: np.ndarray, keep: int) -> Best:
    """Both are unit vectors. Where they form no clusters, more cells are visited, up to `MAX_POINTS_MET`."""
    keep, rng = min(keep, len(points)), np.random.default_rng(0)
    if len(points) * len(queries) <= EXACT_PAIRS or min(len(points), len(queries)) < 5 * _QUERIES_SAMPLED:
        return exact(points, queries, keep)
    centres = centres_of(points, int(_CELLS_PER_ROOT * len(points) ** 0.5), rng)
    reach = _Reach.measure(centres, points, queries[rng.choice(len(queries), _QUERIES_SAMPLED, replace=False)], keep)
    cell = exact(centres, points, 1)[0][:, 0]
    order = np.argsort(cell, kind="stable").astype(np.int32)
    by_cell, starts = points[order], np.searchsorted(cell[order], np.arange(len(centres) + 1)).tolist()

    def answer(block: slice) -> int:
        home, others = _cells_in_reach(centres, queries[block], reach.margin)
        # A query's own cell first, so that few scores of the others beat what it has.
        found, cosines[block] = _join(by_cell, queries[block], keep, [*_visits(home, starts), *_visits(others, starts)])
        if len(short := np.flatnonzero(found[:, -1] < 0)):  # their cells are nearly empty
            found[short], cosines[block.start + short] = _exact(by_cell, keep, queries[block][short])
        ids[block] = order[found]
        return len(found)

    ids, cosines = np.empty((len(queries), keep), np.int32), np.empty((len(queries), keep), np.float32)
    size = min(_QUERIES_PER_BLOCK, _VISITS_PER_BLOCK // reach.cells, -(-len(queries) // (os.cpu_count() or 1)))
    with Progress("finding neighbours", len(queries)) as progress, threadpool_limits(1), _threads() as threads:
        for done in threads.map(answer, (slice(at, at + size) for at in range(0, len(queries), size))):
            progress.advance(done)
    return ids, cosines


def _cells_in_reach(centres: np.ndarray, queries: np.ndarray, margin: float) -> list[sparse.csc_array]:
    """Each query's best cell, and its others."""
    best, others, size = [], [], max(1, _SCORES_PER_PRODUCT // len(centres))
    for at in range(0, len(queries), size):
        scores = queries[at : at + size] @ centres.T
        rows, own = np.arange(len(scores)), scores.argmax(axis=1)
        is_near = scores >= (scores[rows, own] - np.float32(margin))[:, None]
        is_near[rows, own] = False
        best.append((at + rows) * len(centres) + own)
        others.append(at * len(centres) + np.flatnonzero(is_near))
    places = (np.divmod(np.concatenate(parts), len(centres)) for parts in (best, others))
    return [sparse.csc_array((np.ones(len(own[0]), bool), own), (len(queries), len(centres))) for own in places]


def _visits(asking: sparse.csc_array, starts: list[int]) -> Iterable[tuple[int, int, np.ndarray]]:
    return zip(starts, starts[1:], np.split(asking.indices.astype(np.int64), asking.indptr[1:-1]), strict=False)
