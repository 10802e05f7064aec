"""The paper's distance between products, learned from baskets (Iqbal et al., section 3.4)."""

from functools import cached_property

import numpy as np
from scipy import sparse

# A tenth of the usual distance. Twins then count as ten ordinary pairs, and not as infinitely many.
TWIN_GUARD = 0.1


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


class Pool:
    """Products to choose from, in ascending order, with their points side by side in memory."""

    def __init__(self, points: np.ndarray, products: np.ndarray) -> None:
        self.products = products
        self._all_points = points

    def __len__(self) -> int:
        return len(self.products)

    @cached_property
    def _points(self) -> np.ndarray:
        return self._all_points[self.products].astype(np.float64)

    @cached_property
    def _norms(self) -> np.ndarray:
        return np.square(self._points).sum(axis=1)

    def distances(self, others: np.ndarray | list[int]) -> np.ndarray:
        """d from each of the pool to each of `others`."""
        points = self._all_points[others].astype(np.float64)
        return np.maximum(self._norms[:, None] - 2 * (self._points @ points.T) + np.square(points).sum(axis=1), 0)

    def nearest(self, others: list[int], count: int) -> list[int]:
        """The `count` products nearest in sum to `others`, which are never among them."""
        # The sum of squared distances ranks as the squared distance to the centre does.
        cost = self._norms - 2 * (self._points @ self._all_points[others].mean(axis=0, dtype=np.float64))
        depth = min(count + len(others), len(cost))
        if depth == 0:
            return []
        close = np.flatnonzero(cost <= np.partition(cost, depth - 1)[depth - 1])
        ranked = self.products[close[np.argsort(cost[close], kind="stable")[:depth]]]
        return [product for product in ranked.tolist() if product not in others][:count]


def mean_distance(points: np.ndarray, products: list[int]) -> float:
    """Over all pairs of a set."""
    if len(products) < 2:
        return 0.0
    return float(2 * points[products].var(axis=0, ddof=1, dtype=np.float64).sum())


def twin_guard(points: np.ndarray) -> float:
    """What to add to d before taking 1/d."""
    return max(TWIN_GUARD * 2 * float(points.var(axis=0).sum()), 1e-9)
