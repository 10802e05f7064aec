"""LightGBM's trees, evaluated for many rows at once (QuickScorer: Lucchese et al. 2015).

LightGBM walks down each tree for each row, and waits at every branch. Here each split strikes its left leaves off a
set of bits, for a column of rows at a time. The first leaf that is left is the one that the walk would have reached.
"""

from typing import Any, NamedTuple, Self

import lightgbm
import numba
import numpy as np

MAX_LEAVES = 32
_ROWS_PER_PASS = 512
# Multiplied by a power of two, its top five bits name that power.
_DE_BRUIJN = 0x077CB531


class Forest(NamedTuple):
    """Tree t has the splits from `starts[t]` to before `starts[t + 1]`. A row that goes right keeps the `masks`."""

    starts: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    blank_goes_left: np.ndarray
    masks: np.ndarray
    leaves: np.ndarray

    @classmethod
    def of(cls, trees: lightgbm.Booster) -> Self:
        roots = [tree["tree_structure"] for tree in trees.dump_model()["tree_info"]]
        splits: list[tuple[int, float, bool, int]] = []
        starts, leaves = [0], np.zeros((len(roots), MAX_LEAVES))

        def walk(node: dict[str, Any], first: int) -> int:
            """Numbers the node's leaves from `first` on, and returns the next number."""
            if "leaf_value" in node:
                leaves[len(starts) - 1, (_DE_BRUIJN << first) % 2**32 >> 27] = node["leaf_value"]
                return first + 1
            middle, threshold = walk(node["left_child"], first), node["threshold"]
            # Where training met no blank, LightGBM reads one as 0.
            blank_goes_left = node["default_left"] if node["missing_type"] == "NaN" else threshold >= 0
            splits.append((node["split_feature"], threshold, blank_goes_left, 2**32 - 1 - (2**middle - 2**first)))
            return walk(node["right_child"], middle)

        for root in roots:
            walk(root, 0)
            starts.append(len(splits))
        features, exact, goes_left, masks = np.reshape(splits, (-1, 4)).T
        # Rounded down, so that a float32 is above it exactly if it is above the float64.
        rounded = exact.clip(-1e38, 1e38).astype(np.float32)
        thresholds = np.where(rounded > exact, np.nextafter(rounded, np.float32(-np.inf)), rounded)
        return cls(np.array(starts), features.astype(int), thresholds, goes_left > 0, masks.astype(np.uint32), leaves)

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Raw scores. `features` has a row for each pair, and is quickest in Fortran's order."""
        return _predict(*self, np.ascontiguousarray(features.T, np.float32))


@numba.njit(cache=True, nogil=True)
def _predict(
    starts: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    blank_goes_left: np.ndarray,
    masks: np.ndarray,
    leaves: np.ndarray,
    columns: np.ndarray,
) -> np.ndarray:
    scores, every_leaf = np.zeros(columns.shape[1]), np.uint32(2**32 - 1)
    part, bits = np.zeros((len(columns), _ROWS_PER_PASS), np.float32), np.empty(_ROWS_PER_PASS, np.uint32)
    for first in range(0, len(scores), _ROWS_PER_PASS):
        sums = scores[first : first + _ROWS_PER_PASS]
        for feature in range(len(columns)):
            for row in range(len(sums)):
                part[feature, row] = columns[feature, first + row]
        for tree in range(len(leaves)):
            for row in range(len(sums)):
                bits[row] = every_leaf
            for split in range(starts[tree], starts[tree + 1]):
                feature, threshold, mask = features[split], thresholds[split], masks[split]
                if blank_goes_left[split]:
                    for row in range(len(sums)):
                        bits[row] &= mask if part[feature, row] > threshold else every_leaf
                else:
                    for row in range(len(sums)):
                        bits[row] &= every_leaf if part[feature, row] <= threshold else mask
            for row in range(len(sums)):
                lowest = np.uint32(bits[row] & (~bits[row] + np.uint32(1)))
                sums[row] += leaves[tree, np.uint32(lowest * np.uint32(_DE_BRUIJN)) >> np.uint32(27)]
    return scores
