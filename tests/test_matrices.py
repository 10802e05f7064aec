import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from recsys.matrices import row_dots, top_products, vector_dots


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
