"""The proof that sparse equations have an exact solution nearby."""

from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq, fmpq_mat
from scipy import sparse

from margin_models.linalg.gram_factor import GramFactor
from margin_models.linalg.least_norm import Equations
from margin_models.linalg.rounding import BoundedMatrix


def arrow(seed, closeness=1.0):
    """Short rows that overlap in pairs, and three long ones, of which two are nearly alike."""
    random = np.random.default_rng(seed)
    short = sparse.diags_array(
        [random.normal(size=20), random.normal(size=20)], offsets=[0, 1], shape=(20, 60)
    )
    long = random.normal(size=(3, 60))
    long[2] = long[1] + closeness * long[2]
    return sparse.vstack([short, sparse.csr_array(long / 8)], format="csr")


def exact(matrix):
    return fmpq_mat(
        [[fmpq(*float(entry).as_integer_ratio()) for entry in row] for row in np.atleast_2d(matrix)]
    )


@pytest.mark.parametrize("finely", [False, True])
@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_array])
def test_a_residual_is_within_its_bound(finely, layout):
    random = np.random.default_rng(0)
    A, x = random.normal(size=(5, 300)) * 10.0 ** random.integers(-4, 4, 300), random.normal(size=300)
    rhs = A @ x
    residual, error = BoundedMatrix(layout(A)).residual(x, rhs, finely)
    for row, wanted, found, bound in zip(A, rhs, residual, error, strict=True):
        true = Fraction(wanted) - sum(Fraction(a) * Fraction(v) for a, v in zip(row, x, strict=True))
        assert abs(true - Fraction(found)) <= bound < (1e-20 if finely else 1e-13) * (np.abs(row) @ np.abs(x))


@pytest.mark.parametrize("closeness", [1, 1e-3, 1e-5, 1e-9, 0])
def test_the_least_singular_value_is_bounded_from_below(closeness):
    M = arrow(0, closeness)
    true, proven = np.linalg.svd(M.toarray())[1][-1], GramFactor(M).least_singular_value
    assert (true / 4 if closeness >= 1e-5 else 0) <= proven <= true


@pytest.mark.parametrize("finely", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_radius_holds_the_nearest_exact_solution(seed, finely):
    M, random = arrow(seed, 1e-3), np.random.default_rng(seed)
    x = random.normal(size=60)
    rhs = M @ x + 1e-9 * random.normal(size=23)
    near, radius = Equations(M, rhs).solution_near(x, finely)
    A = exact(M.toarray())
    step = A.transpose() * (A * A.transpose()).solve(exact(rhs[:, None]) - A * exact(near[:, None]))
    length = np.linalg.norm([float(entry) for entry in step.entries()])
    assert 0 < length <= np.linalg.norm(radius) < (1e-14 if finely else 1e-8)


@pytest.mark.parametrize(("last", "is_proven"), [(3.0, True), (3.0 + 1e-15, False)])
def test_an_equation_that_others_imply_must_do_so_exactly(last, is_proven):
    M = sparse.csr_array([[1.0, 1, 0, 1], [0, 1, 1, 1], [1, 2, 1, 2]])
    radius = Equations(M, np.array([1, 2, last])).solution_near(np.array([0.0, 1, 1, 0]), True)[1]
    assert np.isfinite(radius).all() == is_proven


@pytest.mark.parametrize(
    ("last_row", "last"), [([1, 2, 1, 2], 3.0), ([0, 0, 0, 0], 0.0)], ids=["implied", "empty"]
)
def test_equations_that_had_a_solution_may_have_none_with_another_right_side(last_row, last):
    M, x = sparse.csr_array([[1.0, 1, 0, 1], [0, 1, 1, 1], last_row]), np.array([0.0, 1, 1, 0])
    solvable = Equations(M, np.array([1, 2, last]))
    unsolvable = solvable.with_rhs(np.array([1, 2, last + 1e-15]))
    assert np.isinf(unsolvable.solution_near(x, True)[1]).all()
    assert np.isfinite(solvable.solution_near(x, True)[1]).all()
