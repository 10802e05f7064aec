"""A product's look and colours, as short vectors from its first photo."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image
from safetensors.numpy import load_file, save_file

LOOK_DIMENSIONS, COLOUR_DIMENSIONS = 64, 32
# Finer near grey, where most furniture lies.
_TINT_EDGES = 128 + np.array([-30, -16, -8, -3, 3, 8, 16, 30])
_BRIGHTNESSES, _TINTS = 8, len(_TINT_EDGES) + 1
COLOUR_BINS = _BRIGHTNESSES * _TINTS**2
_BACKGROUND, _MIN_PIXELS = 245, 20


def colour_histogram(pixels: np.ndarray) -> np.ndarray:
    """The root of each colour's share of a photo, less its white background."""
    sampled = pixels[::4, ::4].reshape(-1, 3)
    piece = sampled[sampled.min(axis=1) < _BACKGROUND]
    picture = Image.fromarray((piece if len(piece) >= _MIN_PIXELS else sampled)[None])
    brightness, blue, red = np.asarray(picture.convert("YCbCr"), np.int64)[0].T
    tint = np.digitize(blue, _TINT_EDGES) * _TINTS + np.digitize(red, _TINT_EDGES)
    bins = brightness * _BRIGHTNESSES // 256 * _TINTS**2 + tint
    return np.sqrt(np.bincount(bins, minlength=COLOUR_BINS) / len(bins))


@dataclass(frozen=True)
class Projection:
    """Onto a sample's main axes, half whitened: the first axes tell only a photo's size and brightness."""

    centre: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, sample: np.ndarray, dimensions: int, standardise: bool) -> Self:
        from sklearn.utils.extmath import randomized_svd  # slow to import, and only the sample step needs it

        if len(sample) < 2:
            return cls(np.zeros(sample.shape[1], np.float32), np.zeros((sample.shape[1], 0), np.float32))
        sample = sample.astype(np.float32)
        centre, scale = sample.mean(axis=0), np.maximum(sample.std(axis=0), 1e-3) if standardise else np.float32(1)
        _, strengths, axes = randomized_svd((sample - centre) / scale, min(dimensions, len(sample)), random_state=0)
        real = strengths > 1e-3 * max(strengths[0], 1)
        return cls(centre, np.ascontiguousarray((axes[real] / scale).T / np.sqrt(strengths[real])))

    def __call__(self, vector: np.ndarray) -> np.ndarray:
        return (vector.astype(np.float32) - self.centre) @ self.axes

    def save(self, path: Path) -> None:
        save_file({"centre": self.centre, "axes": self.axes}, path)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**load_file(path))


def first_photos(images: Sequence[Sequence[str]], readable: dict[str, int]) -> np.ndarray:
    """Each product's first photo that could be read, by its number in `readable`, or -1. Later ones show details."""
    return np.array([next((readable[path] for path in paths if path in readable), -1) for paths in images], np.int64)
