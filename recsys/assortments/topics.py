"""Trained topics, and any product's mixture of them (Iqbal et al., section 3.3)."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy import sparse

VISUAL, TEXT = "visual", "text"
VARIANTS = {"visual": (VISUAL,), "multimodal": (VISUAL, TEXT)}
FOLD_IN_ROUNDS = 40
# The prior on a topic's words. Mallet ignores its --beta option and uses this.
BETA = 0.01


def side_by_side(counts: Mapping[str, sparse.csr_array], languages: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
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

    def fold_in(self, counts: Mapping[str, sparse.csr_array]) -> np.ndarray:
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
