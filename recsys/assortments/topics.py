"""Trained topics, and any product's mixture of them (Iqbal et al., section 3.3)."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy import sparse

from recsys.config.settings import Topics
from recsys.progress import track

VISUAL, TEXT = "visual", "text"
VARIANTS = {"visual": (VISUAL,), "multimodal": (VISUAL, TEXT)}
FOLD_IN_ROUNDS, _SETTLING_ROUNDS = 40, 10
_PRODUCTS_PER_UPDATE, _LEAST_UPDATES, _WHOLE_ROUNDS, _MEMORY = 4000, 80, 3, 0.5
# A small block uses few of the text words, and stays in a CPU's cache.
PRODUCTS_PER_BLOCK = 128
# The prior on a topic's words. Mallet ignores its --beta option and uses this.
BETA = 0.01

Counts = Mapping[str, sparse.csr_array]


def side_by_side(counts: Counts, languages: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
    """The words that some products use, numbered through all the languages, and each product's counts of those.

    Languages share one mixture, so their words sit side by side, and a side that a product lacks is just zeros.
    """
    joined = sparse.hstack([counts[language] for language in languages], format="csr", dtype=np.float32)
    used = np.unique(joined.indices).astype(np.int64)
    return used, joined[:, used].toarray()


def improve(mixtures: Any, seen: Any, shares: Any, prior: float) -> tuple[Any, Any]:
    """One round of EM, on NumPy's arrays or PyTorch's: better mixtures, and each word's count over its expected one."""
    surprise = seen / (mixtures @ shares)
    assigned = mixtures * (surprise @ shares.T) + prior
    return assigned / assigned.sum(1)[:, None], surprise


def fit(
    counts: Counts, start: np.ndarray, settings: Topics, on_device: Callable[[np.ndarray], Any], block: int
) -> dict[str, Any]:
    """The fold-in's EM with the topics set free. `start` is like each topic's counts of all the words, side by side.

    Row i of every language is the same product. Returns each language's word shares.
    """
    described = np.flatnonzero(lengths_of(counts))
    blocks = [
        [on_device(part) for part in side_by_side({name: c[rows] for name, c in counts.items()}, counts)]
        for rows in np.array_split(described, -(-len(described) // block))
    ]
    ends = np.cumsum([0, *(matrix.shape[1] for matrix in counts.values())]).tolist()
    sides = {name: slice(*pair) for name, pair in zip(counts, pairwise(ends), strict=True)}

    def to_shares(assigned: Any) -> Any:
        for side in sides.values():
            assigned[:, side] /= assigned[:, side].sum(1)[:, None]
        return assigned

    shares, prior = to_shares(on_device(start)), settings.alpha / settings.count
    mixtures = [on_device(np.full((len(seen), settings.count), 1 / settings.count, np.float32)) for _, seen in blocks]
    parts = np.array_split(np.arange(len(blocks)), min(len(blocks), 1 + len(described) // _PRODUCTS_PER_UPDATE))
    rounds, assigned = max(settings.rounds, _LEAST_UPDATES // len(parts)), 0 * shares
    for number in track("rounds of EM", range(rounds)):
        # Topics move after each part, which gets out of poor optima far sooner. The last rounds take all at once.
        is_last = number >= rounds - _WHOLE_ROUNDS
        for part in [range(len(blocks))] if is_last else parts:
            gains = 0 * shares
            for index in part:
                used, seen = blocks[index]
                own = shares[:, used]
                for _ in range(2 if number else _SETTLING_ROUNDS):  # flat mixtures would blur the starting topics
                    before = mixtures[index]
                    mixtures[index], surprise = improve(before, seen, own, prior)
                gains[:, used] += before.T @ surprise
            assigned = gains * shares + (0 if is_last else _MEMORY) * assigned
            shares = to_shares(assigned + BETA)
    return {name: shares[:, side] for name, side in sides.items()}


def lengths_of(counts: Counts) -> np.ndarray:
    return np.sum([matrix.sum(axis=1) for matrix in counts.values()], axis=0)


@dataclass(frozen=True)
class TopicModel:
    """`word_shares` holds, for each language, each topic's distribution over words.

    `prior_weight` is alpha, summed over topics, for each word of an average training product.
    """

    word_shares: dict[str, np.ndarray]
    prior_weight: float

    @property
    def topics(self) -> int:
        return len(next(iter(self.word_shares.values())))

    def save(self, path: Path) -> None:
        save_file(self.word_shares | {"prior_weight": np.array([self.prior_weight])}, path)

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays = load_file(path)
        prior_weight = float(arrays.pop("prior_weight")[0])
        return cls(arrays, prior_weight)

    def refined(self, counts: Counts, settings: Topics) -> Self:
        """With what more products say. Mallet is too slow to see them all, and a sample lacks most of their words."""
        own = {language: counts[language] for language in self.word_shares}
        shares = fit(own, self._all_shares.copy(), settings, np.asarray, PRODUCTS_PER_BLOCK)
        return replace(self, word_shares={language: np.ascontiguousarray(side) for language, side in shares.items()})

    def fold_in(self, counts: Counts) -> np.ndarray:
        """Each product's topic mixture, by EM with the topics held fixed. Give a few hundred products at a time.

        Every product counts as one of average length. Otherwise the prior would flatten a short one, such as one
        without a photo, and a flat mixture is close to everything.
        """
        used, seen = side_by_side(counts, self.word_shares)
        seen /= np.maximum(seen.sum(axis=1, keepdims=True), 1)
        shares = self._all_shares[:, used]
        mixtures = np.full((len(seen), self.topics), 1 / self.topics, np.float32)
        for _ in range(FOLD_IN_ROUNDS):
            mixtures, _ = improve(mixtures, seen, shares, self.prior_weight / self.topics)
        return mixtures

    @cached_property
    def _all_shares(self) -> np.ndarray:
        return np.hstack(list(self.word_shares.values()))
