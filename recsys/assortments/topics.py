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
    """`word_shares` holds, for each language, each topic's distribution over words. `alpha` is summed over topics."""

    word_shares: dict[str, np.ndarray]
    alpha: float

    @property
    def topics(self) -> int:
        return len(next(iter(self.word_shares.values())))

    def save(self, path: Path) -> None:
        save_file(self.word_shares | {"alpha": np.array([self.alpha])}, path)

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays = load_file(path)
        alpha = float(arrays.pop("alpha")[0])
        return cls(arrays, alpha)

    def fold_in(self, counts: Mapping[str, sparse.csr_array]) -> np.ndarray:
        """Each product's topic mixture, by EM with the topics held fixed. Give a few hundred products at a time.

        Languages share one mixture, so their words sit side by side, and a side that a product lacks is just zeros.
        """
        used = {language: np.unique(counts[language].indices) for language in self.word_shares}
        seen = np.hstack([counts[language][:, words].toarray() for language, words in used.items()], dtype=np.float32)
        shares = np.hstack([self.word_shares[language][:, words] for language, words in used.items()])
        mixtures = np.full((len(seen), self.topics), 1 / self.topics, np.float32)
        for _ in range(FOLD_IN_ROUNDS):
            expected = mixtures @ shares
            mixtures *= np.divide(seen, expected, out=expected) @ shares.T
            mixtures += self.alpha / self.topics
            mixtures /= mixtures.sum(axis=1, keepdims=True)
        return mixtures
