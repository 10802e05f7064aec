"""Trained topics, and any product's mixture of them (Iqbal et al., section 3.3)."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy import sparse

VISUAL, TEXT = "visual", "text"
VARIANTS = {"visual": (VISUAL,), "multimodal": (VISUAL, TEXT)}
FOLD_IN_ROUNDS = 40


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

        Languages share one mixture, so their words sit side by side, and a side that a product lacks is just zeros.
        Every product counts as one of average length. Otherwise the prior would flatten a short one, such as one
        without a photo, and a flat mixture is close to everything.
        """
        used = {language: np.unique(counts[language].indices) for language in self.word_shares}
        seen = np.hstack([counts[language][:, words].toarray() for language, words in used.items()], dtype=np.float32)
        seen /= np.maximum(seen.sum(axis=1, keepdims=True), 1)
        shares = np.hstack([self.word_shares[language][:, words] for language, words in used.items()])
        mixtures = np.full((len(seen), self.topics), 1 / self.topics, np.float32)
        for _ in range(FOLD_IN_ROUNDS):
            expected = mixtures @ shares
            mixtures *= np.divide(seen, expected, out=expected) @ shares.T
            mixtures += self.prior_weight / self.topics
            mixtures /= mixtures.sum(axis=1, keepdims=True)
        return mixtures
