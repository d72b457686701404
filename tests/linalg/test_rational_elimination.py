"""Sparse equations, solved in fractions."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

from margin_models.linalg.rational_elimination import RationalEquations

SUM_OF_TWO = [[1.0, 0], [0, 1], [1, 1]]


def solved(M, rhs, x, with_slack=(), poll=lambda: None):
    equations = RationalEquations(sparse.csr_array(M), np.array(rhs), np.array(with_slack, int), poll)
    return equations.solution_near(np.array(x), poll)


def test_the_radius_holds_the_exact_solution_of_equations_that_are_nearly_singular():
    close = 3 + 3e-11
    x, radius = solved([[3, 3], [3, close], [6, 6]], [1, 2, 2], [0.0, 0])
    second = 1 / (Fraction(close) - 3)
    for found, bound, true in zip(x, radius, (Fraction(1, 3) - second, second), strict=True):
        assert 0 < abs(Fraction(found) - true) <= bound < 2e-16 * abs(true)


@pytest.mark.parametrize("with_slack", [(), (0,), (2,), (0, 1, 2)])
@pytest.mark.parametrize("total", [0.3, 0.1 + 0.2])
def test_a_rounding_is_taken_up_only_by_a_slack_of_the_right_sign(total, with_slack):
    x, radius = solved(SUM_OF_TWO, [0.1, 0.2, total], [0.1, 0.2], with_slack)
    spare = Fraction(total) - Fraction(0.1) - Fraction(0.2)
    assert np.isfinite(radius).all() == ((2 if spare > 0 else 0) in with_slack)
    assert x == pytest.approx([0.1, 0.2], abs=1e-16)


def test_rows_that_are_dependent_only_to_rounding_are_not_taken_for_dependent():
    assert np.isinf(solved([[0.1, 0.3], [1, 3]], [0, 0], [3.0, -1])[1]).all()


def test_the_time_limit_ends_the_elimination():
    def poll():
        raise TimeoutError

    with pytest.raises(TimeoutError):
        solved(SUM_OF_TWO, [1, 2, 3], [1.0, 2], poll=poll)
