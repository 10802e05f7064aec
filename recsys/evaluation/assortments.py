"""Assortment Jaccard and the make-up of topics, as in Iqbal et al., section 4."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, islice
from typing import Any

import numpy as np
from scipy import sparse

# A topic is part of an assortment when it makes up this much of one of its pieces.
PRESENT_SHARE = 0.1
TOP_PRODUCTS = 8
JACCARD_DAYS = 61
MIN_CLICKS_TO_JUDGE = 2000


def scored_pairs(seed: Sequence[int], members: Sequence[int]) -> list[tuple[int, int]]:
    """Every pair a < b of an assortment but the seed's own, which was picked for its clicks."""
    return [(a, b) for a, b in combinations(sorted(members), 2) if not (a in seed and b in seed)]


def assortment_jaccard(
    seeds: Iterable[Any], members: Iterable[Any], jaccard: Mapping[tuple[int, int], float]
) -> float | None:
    """The mean over assortments of their mean pairwise Jaccard."""
    pairs = [scored_pairs(seed, products) for seed, products in zip(seeds, members, strict=True)]
    scores = [np.mean([jaccard[pair] for pair in own]) for own in pairs if own]
    return float(np.mean(scores)) if scores else None


def baseline_sets(
    seeds: Sequence[np.ndarray],
    members: Sequence[np.ndarray],
    types: np.ndarray,
    available: np.ndarray,
    sales: np.ndarray,
) -> dict[str, list[np.ndarray]]:
    """The same seeds, with every other piece replaced by an available one of its type. None is taken twice."""
    rng, ranked = np.random.default_rng(0), np.lexsort((-sales, types))
    ranked = ranked[available[ranked]]
    kinds, starts = np.unique(types[ranked], return_index=True)
    of_type = dict(zip(kinds.tolist(), np.split(ranked, starts[1:]), strict=False))

    def filled(seed: np.ndarray, pieces: np.ndarray, at_random: bool) -> np.ndarray:
        chosen = seed.tolist()
        for kind in types[pieces[len(seed) :]].tolist():
            pool = of_type.get(kind, seed)  # a set of an earlier day may hold a type that is sold out
            start = int(rng.integers(len(pool))) if at_random else 0
            following = (int(pool[(start + step) % len(pool)]) for step in range(len(pool)))
            chosen += islice((product for product in following if product not in chosen), 1)
        return np.array(chosen)

    return {
        name: [filled(seed, pieces, at_random) for seed, pieces in zip(seeds, members, strict=True)]
        for name, at_random in (("best_sellers", False), ("random_pieces", True))
    }


def catalogue_use(seeds: sparse.csr_array, members: sparse.csr_array, products: int) -> dict[str, float]:
    """Of the places outside the seeds: the share of the `products` that is `used` in any, and the share of places
    that the `busiest` hundredth of the products fills.
    """
    uses = np.sort(members.sum(axis=0) - seeds.sum(axis=0)).astype(np.int64)
    uses = uses[uses > 0]
    products = max(products, len(uses), 1)
    return {"used": len(uses) / products, "busiest": float(uses[-max(1, products // 100) :].sum() / max(1, uses.sum()))}


def main_metric(metrics: Mapping[str, Any]) -> float | None:
    """A variant's Jaccard, if there were enough clicks for a fall in it to mean something."""
    return metrics["jaccard"] if metrics["clicks"] >= MIN_CLICKS_TO_JUDGE else None


def topics_per_assortment(mixtures: np.ndarray, members: sparse.csr_array) -> dict[int, int]:
    """How many assortments are made of each number of topics: the paper's Figure 7."""
    topics = members @ sparse.csr_array(mixtures >= PRESENT_SHARE)
    return dict(sorted(Counter(np.diff(topics.indptr).tolist()).items()))


def aligned_products(mixtures: np.ndarray) -> list[list[int]]:
    """For each topic, the products most aligned with it: the paper's Figure 5. An unused topic has none."""
    tops = []
    for shares in mixtures.T:
        present = np.flatnonzero(shares >= PRESENT_SHARE)
        tops.append(present[np.argsort(-shares[present], kind="stable")[:TOP_PRODUCTS]].tolist())
    return tops
