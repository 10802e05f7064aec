"""The paper's distance between products, learned from baskets (Iqbal et al., section 3.4)."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy import sparse

from recsys.assortments.layout import Pool
from recsys.assortments.problem import Brief, Rows

# A tenth of the usual distance. Twins then count as ten ordinary pairs, and not as infinitely many.
TWIN_GUARD = 0.1
CLOSE = "close in style"
_FILE = "distance.safetensors"
_FIRST_FEW = 8


def basket_covariance(mixtures: np.ndarray, baskets: sparse.csr_array) -> np.ndarray:
    """M: the covariance of the baskets' L2-normalised topic sums, scaled to the identity's trace.

    The identity weighs as much as one basket for each topic, so it takes over when baskets are few.
    """
    count, topics = baskets.shape[0], mixtures.shape[1]
    if count < 2:
        return np.eye(topics)
    sums = (baskets @ mixtures).astype(np.float64)
    covariance = np.cov(sums / np.linalg.norm(sums, axis=1, keepdims=True), rowvar=False)
    if np.trace(covariance) < 1e-12:
        return np.eye(topics)
    trust = count / (count + topics)
    return trust * covariance * topics / np.trace(covariance) + (1 - trust) * np.eye(topics)


def to_points(mixtures: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Points whose squared Euclidean distance is (x - y) M (x - y)ᵀ. As in the paper, M is not inverted."""
    return ((mixtures - mixtures.mean(axis=0)) @ np.linalg.cholesky(covariance)).astype(np.float32)


class Distance:
    """The paper's scorer: a score is minus d, and the knapsack sums 1/d."""

    def __init__(self, points: np.ndarray, has_words: np.ndarray) -> None:
        self._points, self._has_words = points, has_words
        self._norms = np.square(points, dtype=np.float64).sum(axis=1)
        self._guard = max(TWIN_GUARD * 2 * float(points.var(axis=0).sum()), 1e-9)
        # A product without words sits near the centre, closer to most than a real one. It scores as a random one.
        self._handicap = np.where(has_words, 0, points[has_words].var(axis=0).sum() if has_words.any() else 0)
        self._side_by_side = cache(lambda pool: (points[pool.products].astype(np.float64), self._norms[pool.products]))

    def save(self, folder: Path) -> None:
        save_file({"points": self._points, "has_words": self._has_words}, folder / _FILE)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**load_file(folder / _FILE))

    def scores(self, products: Rows, others: Rows) -> np.ndarray:
        dots = self._points[products].astype(np.float64) @ self._points[others].astype(np.float64).T
        distances = np.maximum(self._norms[products, None] - 2 * dots + self._norms[others], 0)
        return -(distances + self._handicap[products, None])

    def fits(self, anchors: Sequence[Sequence[int]]) -> np.ndarray:
        centres = np.array([self._points[list(rows)].mean(axis=0) for rows in anchors])
        norms = np.array([[self._norms[list(rows)].mean()] for rows in anchors], np.float32)
        return 2 * centres @ self._points.T - norms - (self._norms + self._handicap).astype(np.float32)

    def alone(self, products: Rows, brief: Brief) -> np.ndarray:
        return self.together(products, brief.anchors, brief).sum(axis=1)

    def together(self, products: Rows, others: Rows, brief: Brief) -> np.ndarray:
        return 1 / (self._guard - self.scores(products, others))

    def reason(self, products: list[int]) -> str:
        return CLOSE

    def nearest(self, pool: Pool, others: list[int]) -> Iterator[int]:
        """The pool's products, nearest in sum to `others` first. Most callers stop early, so it sorts as it goes."""
        points, norms = self._side_by_side(pool)
        # The sum of squared distances ranks as the squared distance to the centre does.
        cost = norms - 2 * (points @ self._points[others].mean(axis=0, dtype=np.float64))
        done = 0
        while done < len(cost):
            depth = min(_FIRST_FEW * (done + 1), len(cost))
            close = np.flatnonzero(cost <= np.partition(cost, depth - 1)[depth - 1])
            yield from pool.products[close[np.argsort(cost[close], kind="stable")[done:depth]]].tolist()
            done = depth
