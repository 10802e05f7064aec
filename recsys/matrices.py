"""Work on products' rows that costs the same for each product, however large the catalogue."""

import os
from collections.abc import Sequence

import numba
import numpy as np
from scipy import sparse
from sparse_dot_topn import sp_matmul_topn

# A picture that this many unrelated products show says "no photo yet".
PLACEHOLDER_PRODUCTS = 10


def is_placeholder(photos: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each product's vector of its photo. Products of one group may well share a picture."""
    picture = np.unique(photos[:, :2] @ np.array([1, 1j])[: photos.shape[1]], return_inverse=True)[1]
    shown_by = np.bincount(np.unique(picture * (groups.max() + 1) + groups) // (groups.max() + 1))
    return shown_by[picture] >= PLACEHOLDER_PRODUCTS


def top_products(left: sparse.csr_array, right: sparse.csr_array, keep: int, threaded: bool = True) -> sparse.csr_array:
    """`left @ right`, with only each row's `keep` largest values. OpenMP's threads hang in a forked process."""
    left, right = (sparse.csr_matrix(side, dtype=np.float32) for side in (left, right))
    if not left.nnz or not right.nnz:
        return sparse.csr_array((left.shape[0], right.shape[1]), dtype=np.float32)
    return sparse.csr_array(
        sp_matmul_topn(left, right, keep, threshold=0, n_threads=os.cpu_count() if threaded else None)
    )


def largest(matrix: sparse.csr_array, keep: int) -> sparse.csr_array:
    """Each row's `keep` largest values above 0. Of equal ones, the first stay."""
    matrix = sparse.csr_array(sparse.csr_matrix(matrix, dtype=np.float32))  # with the narrowest indices
    is_kept, starts = _choose_largest(matrix.indptr, matrix.data, keep)
    return sparse.csr_array((matrix.data[is_kept], matrix.indices[is_kept], starts), matrix.shape)


@numba.njit(cache=True, nogil=True)
def _choose_largest(starts: np.ndarray, values: np.ndarray, keep: int) -> tuple[np.ndarray, np.ndarray]:
    is_kept, kept_starts = np.zeros(len(values), np.bool_), np.zeros_like(starts)
    for row in range(len(starts) - 1):
        own = values[starts[row] : starts[row + 1]]
        least = max(-np.partition(-own, keep - 1)[keep - 1], 0) if len(own) > keep else 0
        ties, count = keep - np.sum(own > least) if least else 0, 0
        for place, value in enumerate(own):
            if value > least or (value == least and ties):
                is_kept[starts[row] + place] = True
                ties, count = ties - (value == least), count + 1
        kept_starts[row + 1] = kept_starts[row] + count
    return is_kept, kept_starts


def with_values(matrix: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    """It shares the matrix's indices, so neither may be changed in place."""
    return sparse.csr_array((values.astype(np.float32, copy=False), matrix.indices, matrix.indptr), matrix.shape)


def rows_of(matrix: sparse.csr_array) -> np.ndarray:
    """The row of each stored value."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def with_rows(matrix: sparse.csr_array, rows: np.ndarray, replacements: sparse.csr_array) -> sparse.csr_array:
    source = np.arange(matrix.shape[0])
    source[rows] = matrix.shape[0] + np.arange(len(rows))
    return sparse.vstack([matrix, replacements], format="csr")[source] if len(rows) else matrix


def renumber_columns(matrix: sparse.csr_array, columns: np.ndarray, width: int) -> sparse.csr_array:
    """Column c becomes `columns[c]`, or is dropped where that is negative."""
    moved = columns.astype(matrix.indices.dtype)[matrix.indices]
    parts = (matrix.data * (moved >= 0), np.maximum(moved, 0), matrix.indptr.copy())
    renumbered = sparse.csr_array(parts, (matrix.shape[0], width))
    renumbered.eliminate_zeros()
    return renumbered


def values_at(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return matrix[rows, columns] if len(rows) else np.empty(0, matrix.dtype)


def row_dots(left: sparse.csr_array, right: sparse.csr_array, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Row `a[i]` of `left` times row `b[i]` of `right`. It is quickest when equal values of `a` stand together."""
    return several_dots([left], right, a, b)[0]


def several_dots(
    lefts: Sequence[sparse.csr_array], right: sparse.csr_array, a: np.ndarray, b: np.ndarray
) -> np.ndarray:
    """`row_dots` for up to three left sides at the price of one, which is that of fetching the right side's rows."""
    runs = np.flatnonzero(np.diff(a, prepend=-1, append=-1))
    left = sparse.vstack([side[a[runs[:-1]]] for side in lefts], format="csr", dtype=np.float32)
    sides = (left.indptr, left.indices, left.data, right.indptr, right.indices, right.data)
    return _sparse_dots(*sides, left.shape[1], runs, np.asarray(b, np.int64))[: len(lefts)]


@numba.njit(cache=True, nogil=True)
def _sparse_dots(
    left_starts: np.ndarray,
    left_columns: np.ndarray,
    left_values: np.ndarray,
    right_starts: np.ndarray,
    right_columns: np.ndarray,
    right_values: np.ndarray,
    width: int,
    runs: np.ndarray,
    b: np.ndarray,
) -> np.ndarray:
    """The left side has a row for each side and run of pairs. A column's `slot` holds its values; slot 0 has zeros."""
    dots, slot = np.zeros((3, len(b)), np.float32), np.zeros(width, np.uint32)
    held = np.zeros((min(width, len(left_columns)) + 1, 4), np.float32)
    for run in range(len(runs) - 1):
        used, rows = 0, range(run, len(left_starts) - 1, len(runs) - 1)
        for side, row in enumerate(rows):
            for entry in range(left_starts[row], left_starts[row + 1]):
                if not slot[left_columns[entry]]:
                    slot[left_columns[entry]] = used = used + 1
                    held[used, 0] = held[used, 1] = held[used, 2] = 0
                held[slot[left_columns[entry]], side] = left_values[entry]
        for pair in range(runs[run], runs[run + 1]):
            first = second = third = np.float32(0)
            # Unsigned, which spares the check for an index from the end.
            for other in range(np.uint64(right_starts[b[pair]]), np.uint64(right_starts[b[pair] + 1])):
                place, value = slot[np.uint32(right_columns[other])], np.float32(right_values[other])
                first, second, third = (
                    first + held[place, 0] * value,
                    second + held[place, 1] * value,
                    third + held[place, 2] * value,
                )
            dots[0, pair], dots[1, pair], dots[2, pair] = first, second, third
        for row in rows:
            for entry in range(left_starts[row], left_starts[row + 1]):
                slot[left_columns[entry]] = 0
    return dots


@numba.njit(cache=True, nogil=True, fastmath=True)
def vector_dots(vectors: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    dots = np.zeros(len(a), np.float32)
    for pair in range(len(a)):
        first, second, total = vectors[a[pair]], vectors[b[pair]], np.float32(0)
        for dimension in range(len(first)):
            total += first[dimension] * second[dimension]
        dots[pair] = total
    return dots
