"""Work on products' rows that costs the same for each product, however large the catalogue."""

import os

import numba
import numpy as np
from scipy import sparse
from sparse_dot_topn import sp_matmul_topn

# A picture that this many unrelated products show says "no photo yet".
PLACEHOLDER_PRODUCTS = 10


def is_placeholder(photos: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each product's vector of its photo. Products of one group may well share a picture."""
    picture = np.unique(photos[:, :2], axis=0, return_inverse=True)[1].ravel()
    shown_by = np.bincount(np.unique(np.column_stack([picture, groups]), axis=0)[:, 0])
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
    """Each row's `keep` largest values."""
    return top_products(matrix, sparse.eye_array(matrix.shape[1], format="csr"), keep)


def without_diagonal(matrix: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array(matrix - sparse.diags_array(matrix.diagonal()))


def values_at(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return matrix[rows, columns] if len(rows) else np.empty(0, matrix.dtype)


def row_dots(left: sparse.csr_array, right: sparse.csr_array, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Row `a[i]` of `left` times row `b[i]` of `right`. It is quickest when equal values of `a` stand together."""
    return _sparse_dots(
        *(left.indptr, left.indices, left.data, right.indptr, right.indices, right.data), left.shape[1], a, b
    )


@numba.njit(cache=True)
def _sparse_dots(
    left_starts: np.ndarray,
    left_columns: np.ndarray,
    left_values: np.ndarray,
    right_starts: np.ndarray,
    right_columns: np.ndarray,
    right_values: np.ndarray,
    width: int,
    a: np.ndarray,
    b: np.ndarray,
) -> np.ndarray:
    dots, spread = np.zeros(len(a), np.float32), np.zeros(width, np.float32)
    for pair in range(len(a)):
        row = range(left_starts[a[pair]], left_starts[a[pair] + 1])
        if pair == 0 or a[pair - 1] != a[pair]:
            for entry in row:
                spread[left_columns[entry]] = left_values[entry]
        for entry in range(right_starts[b[pair]], right_starts[b[pair] + 1]):
            dots[pair] += spread[right_columns[entry]] * right_values[entry]
        if pair == len(a) - 1 or a[pair + 1] != a[pair]:
            for entry in row:
                spread[left_columns[entry]] = 0
    return dots


@numba.njit(cache=True, fastmath=True)
def vector_dots(vectors: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    dots = np.zeros(len(a), np.float32)
    for pair in range(len(a)):
        first, second, total = vectors[a[pair]], vectors[b[pair]], np.float32(0)
        for dimension in range(len(first)):
            total += first[dimension] * second[dimension]
        dots[pair] = total
    return dots
