"""A product's look and colours, as short vectors from its main photo."""

from collections.abc import Mapping, Sequence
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
_BACKGROUND, _MIN_PIXELS, _FILLED = 245, 20, 0.95
_ENOUGH_FOR_A_MEAN = 10


def describe_colours(pixels: np.ndarray) -> np.ndarray:
    """The root of each colour's share of the product in a photo, and last whether the photo is a scene.

    A scene has no white background to take off, so its middle is taken for the product.
    """
    sampled = pixels[::4, ::4]
    is_ink = sampled.min(axis=2) < _BACKGROUND
    rows, columns = np.flatnonzero(is_ink.any(axis=1)), np.flatnonzero(is_ink.any(axis=0))
    is_scene = len(sampled) in (len(rows), len(columns)) and is_ink.sum() >= _FILLED * len(rows) * len(columns)
    if is_scene:
        piece = sampled[np.ix_(*(lines[len(lines) // 4 : len(lines) - len(lines) // 4] for lines in (rows, columns)))]
    else:
        piece = sampled[is_ink] if is_ink.sum() >= _MIN_PIXELS else sampled
    brightness, blue, red = np.asarray(Image.fromarray(piece.reshape(1, -1, 3)).convert("YCbCr"), np.int64)[0].T
    tint = np.digitize(blue, _TINT_EDGES) * _TINTS + np.digitize(red, _TINT_EDGES)
    bins = brightness * _BRIGHTNESSES // 256 * _TINTS**2 + tint
    return np.append(np.sqrt(np.bincount(bins, minlength=COLOUR_BINS) / len(bins)), is_scene)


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


def main_photos(images: Sequence[Sequence[str]], readable: Mapping[str, int], is_scene: np.ndarray) -> np.ndarray:
    """For each product, its first photo on white, or else its first, by its number in `readable`; -1 without any."""
    own = ([readable[path] for path in paths if path in readable] for paths in images)
    return np.array([min(photos, key=is_scene.__getitem__, default=-1) for photos in own], np.int64)


def level_scenes(looks: np.ndarray, is_scene: np.ndarray) -> np.ndarray:
    """Less what sets scenes apart from photos on white, or pieces would go together for being shown in a room."""
    on_white = looks.any(axis=1) & ~is_scene
    if min(is_scene.sum(), on_white.sum()) < _ENOUGH_FOR_A_MEAN:
        return looks
    gap = looks[is_scene].mean(axis=0) - looks[on_white].mean(axis=0)
    gap /= np.linalg.norm(gap) + 1e-9
    return looks - np.outer(looks @ gap, gap)
