"""Each product's nearest vectors, by any engine."""

from importlib import import_module
from typing import NamedTuple, Self

import numba
import numpy as np

from recsys.config.alternatives import Engine

NOTHING = -1
_MODULES = {"cells": "recsys.cells", "nmslib": "recsys.alternatives.hnsw", "torch": "recsys.alternatives.all_pairs"}


class Neighbors(NamedTuple):
    """A row for each anchor, best first. A short row is padded with NOTHING."""

    products: np.ndarray
    cosines: np.ndarray


class Lists(NamedTuple):
    """The same, with a score that need not be a cosine, and each product's `Reason`."""

    products: np.ndarray
    scores: np.ndarray
    reasons: np.ndarray

    @classmethod
    def empty(cls, shape: tuple[int, int]) -> Self:
        return cls(np.full(shape, NOTHING, np.int32), np.zeros(shape, np.float32), np.zeros(shape, np.int8))


def nearest(
    vectors: np.ndarray,
    anchors: np.ndarray,
    is_candidate: np.ndarray,
    keep: int,
    min_cosine: float,
    engine: Engine = "cells",
) -> Neighbors:
    """Up to `keep` other candidates for each anchor. `vectors` are unit or zero; a zero vector has no neighbours."""
    found = Neighbors(np.full((len(anchors), keep), NOTHING, np.int32), np.zeros((len(anchors), keep), np.float32))
    has_vector = np.asarray(vectors.any(axis=1))
    candidates, asking = np.flatnonzero(is_candidate & has_vector), np.flatnonzero(has_vector[anchors])
    if not len(candidates) or not len(asking):
        return found
    # Equal vectors cut an HNSW graph into islands, and would crowd one cell, so twins go in as one point.
    vectors = np.ascontiguousarray(vectors, np.float32)
    hashes = _fingerprints(vectors.view(np.uint32))[candidates]
    _, first, twin_of = np.unique(hashes, return_index=True, return_inverse=True)
    order = np.argsort(first[twin_of], kind="stable")
    by_point, starts = candidates[order], np.append(np.flatnonzero(first[twin_of][order] == order), len(order))

    def rows(chosen: np.ndarray) -> np.ndarray:
        return vectors if np.array_equal(chosen, np.arange(len(vectors))) else vectors[chosen]

    search = import_module(_MODULES[engine]).search
    points, cosines = search(rows(by_point[starts[:-1]]), rows(anchors[asking]), keep + 1)
    _fill(*found, asking, anchors, points, cosines, by_point, starts, min_cosine)
    return found


@numba.njit(cache=True)
def _fingerprints(bits: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each row, which sorts far sooner than the row would."""
    hashes = np.zeros(len(bits), np.uint64)
    for row in range(len(bits)):
        for word in bits[row]:
            mixed = (hashes[row] ^ np.uint64(word)) * np.uint64(0x9E3779B97F4A7C15)
            hashes[row] = mixed ^ (mixed >> np.uint64(29))
    return hashes


@numba.njit(cache=True)
def _fill(
    products: np.ndarray,
    kept_cosines: np.ndarray,
    rows: np.ndarray,
    anchors: np.ndarray,
    points: np.ndarray,
    cosines: np.ndarray,
    by_point: np.ndarray,
    starts: np.ndarray,
    min_cosine: float,
) -> None:
    """Each point stands for all its twins but the anchor."""
    for query, row in enumerate(rows):
        count = 0
        for place, point in enumerate(points[query]):
            if point == NOTHING or cosines[query, place] < min_cosine:
                break
            for product in by_point[starts[point] : starts[point + 1]]:
                if count == products.shape[1]:
                    break
                if product != anchors[row]:
                    products[row, count], kept_cosines[row, count] = product, min(cosines[query, place], 1)
                    count += 1


def merged(first: Lists, second: Lists) -> Lists:
    """The entries of both, best first."""
    both = Lists(*(np.hstack(columns) for columns in zip(first, second, strict=True)))
    order = np.argsort(np.where(both.products == NOTHING, np.inf, -both.scores), axis=1, kind="stable")
    return Lists(*(np.take_along_axis(column, order, axis=1) for column in both))
