import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from recsys.matrices import largest, renumber_columns, row_dots, several_dots, top_products, vector_dots, with_rows


@given(st.integers(0, 1000), st.floats(0, 1))
def test_they_agree_with_dense_arithmetic(seed, density):
    rng = np.random.default_rng(seed)
    left, right = (rng.random((9, 9), np.float32) * (rng.random((9, 9)) < density) for _ in range(2))
    a, b = rng.integers(9, size=(2, 30), dtype=np.int32)
    as_sparse = (sparse.csr_array(left), sparse.csr_array(right))
    assert np.allclose(row_dots(*as_sparse, a, b), (left @ right.T)[a, b])
    assert np.allclose(vector_dots(left, a, b), (left @ left.T)[a, b])
    product = left @ right
    assert np.allclose(top_products(*as_sparse, 3).toarray(), product * (product >= np.sort(product)[:, -3:-2]))
    sides = (left, right, left.T)
    found = several_dots([*map(sparse.csr_array, sides)], as_sparse[1], np.sort(a), b)
    assert np.allclose(found, [(side @ right.T)[np.sort(a), b] for side in sides])


@given(st.integers(0, 1000), st.integers(1, 9))
def test_the_largest_are_those_of_a_stable_sort(seed, keep):
    values = np.random.default_rng(seed).integers(-1, 4, (6, 8))
    places = np.argsort(np.argsort(-values, kind="stable"))
    assert (largest(sparse.csr_array(values), keep).toarray() == values * (values > 0) * (places < keep)).all()


def test_rows_are_replaced_and_columns_move_or_go():
    matrix = sparse.csr_array([[1, 2, 3], [4, 0, 6]])
    assert with_rows(matrix, np.array([0]), sparse.csr_array([[0, 9, 0]])).toarray().tolist() == [[0, 9, 0], [4, 0, 6]]
    assert renumber_columns(matrix, np.array([3, -1, 0]), 4).toarray().tolist() == [[3, 0, 0, 1], [6, 0, 0, 4]]
