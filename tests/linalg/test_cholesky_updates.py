import numpy as np
import pytest

from margin_models.linalg.cholesky_updates import (
    append_column,
    back_substitute,
    drop_column,
    forward_substitute,
)


@pytest.mark.parametrize("place", [0, 3, 6])
def test_a_factor_that_gains_and_loses_columns_still_solves_its_matrix(place):
    random = np.random.default_rng(place)
    A, side, R = np.cov(random.normal(size=(7, 20))), random.normal(size=7), np.full((9, 9), np.nan)
    for size in range(7):
        append_column(R, size, A[size].copy(), A[size, size], 0.0)
    halfway = side[None].copy()
    forward_substitute(R, halfway[0], 7)
    drop_column(R, 7, place, halfway, np.empty(9))
    back_substitute(R, halfway[0], 6)
    kept = np.delete(np.arange(7), place)
    assert halfway[0, :6] == pytest.approx(np.linalg.solve(A[np.ix_(kept, kept)], side[kept]), rel=1e-10)
