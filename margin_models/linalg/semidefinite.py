"""Symmetric matrices that are positive semidefinite but for their own rounding.

Both routines first scale the diagonal to 1, so that a direction is never lost for being in small units.
"""

import numpy as np
from scipy import linalg, sparse

from .arrays import EPS, Array, Matrix, dense, power_of_two_above, scale_columns, scale_rows


def _rounding(S: Matrix) -> float:
    """How far forming and factoring such a matrix can move an eigenvalue, as a share of the diagonal."""
    return 8 * S.shape[0] * EPS


def _balanced(S: Matrix) -> tuple[Array, Array]:
    units = power_of_two_above(np.sqrt(np.abs(S.diagonal())))
    return dense(scale_rows(1 / units, scale_columns(S, 1 / units))), units


def _is_diagonal(S: Matrix) -> bool:
    count = S.count_nonzero() if sparse.issparse(S) else np.count_nonzero(S)
    return bool(count == np.count_nonzero(S.diagonal()))


def is_semidefinite(S: Matrix) -> bool:
    diagonal = S.diagonal()
    row_sums = abs(S).sum(axis=1)
    if not np.isfinite(row_sums).all() or diagonal.min() < 0 or row_sums[diagonal == 0].any():
        return False
    if np.all(row_sums <= (2 + _rounding(S)) * diagonal):  # Gershgorin's discs, as for a graph's Laplacian.
        return True
    balanced, _ = _balanced(S)
    balanced[np.diag_indices_from(balanced)] += _rounding(S)
    _, failure = linalg.lapack.dpotrf(balanced.T, overwrite_a=True, clean=False)
    return failure == 0


def root_from_below(S: Matrix) -> Matrix:
    """R with RᵀR ⪯ S, and short of it only by rounding."""
    if _is_diagonal(S):
        return sparse.diags_array(np.sqrt(S.diagonal()), format="csr")
    balanced, units = _balanced(S)
    values, vectors = linalg.eigh(balanced)
    values -= 4 * EPS * values[-1] * np.sqrt(len(values))
    kept = values > 0
    return np.sqrt(values[kept, None]) * vectors[:, kept].T * units
