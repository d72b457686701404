from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from margin_models.linalg.exact_integers import as_integers, exact_rank
from margin_models.linalg.rounding import ROUNDOFF, accurate_product, exact_dot, total

exact = np.vectorize(Fraction, otypes=[object])


def wild(seed, *shape):
    random = np.random.default_rng(seed)
    return random.normal(size=shape) * 10.0 ** random.integers(-8, 8, shape) * (random.random(shape) < 0.8)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@given(seed=st.integers(0, 10_000))
def test_the_bounds_hold_against_fractions(layout, seed):
    A, x = wild(seed, 4, 300), wild(seed + 1, 300)
    products, sizes = accurate_product(layout(A), x)
    assert np.all(abs(exact(products) - exact(A) @ exact(x)) <= 3 * ROUNDOFF * sizes)
    value, error = total(x)
    assert abs(Fraction(value) - exact(x).sum()) <= error
    assert exact_dot(A[0], x, 0.1) == float(exact(A[0]) @ exact(x) + Fraction(0.1))


def test_a_sum_that_is_rounded_is_not_exactly_dependent():
    X = np.random.default_rng(0).normal(size=(9, 2))
    assert exact_rank(as_integers(np.c_[X, X.sum(axis=1)])) == 3
    assert exact_rank(as_integers(np.c_[X, X[:, 0] / 2**70])) == 2
