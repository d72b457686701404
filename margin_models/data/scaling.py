"""Feature scaling, fitted on training rows and carried by the classifier."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..numerics.arrays import (
    Matrix,
    column_moments,
    column_range,
    dense,
    exact_centre,
    scale_columns,
    shift_columns,
)
from ..plumbing.documents import Floats
from ..plumbing.limits import require_dense_fits


@dataclass(frozen=True, eq=False)
class Scaling:
    """x ↦ (x − centre) × factor"""

    centre: Floats
    factor: Floats

    def apply(self, X: Matrix) -> Matrix:
        if sparse.issparse(X):
            filled = int(np.count_nonzero(self.centre))
            advice = (
                "Drop `scale`, or use a linear kernel or an RBF kernel with a numeric gamma, "
                "and an intercept."
            )
            require_dense_fits("centring this sparse matrix", X.shape[0], filled, advice)
            X = dense(X) if 2 * filled > X.shape[1] else X
        return scale_columns(shift_columns(X, self.centre), self.factor)


def fit_scaling(method: str, X: Matrix, model_ignores_shifts: bool) -> Scaling:
    """ "minmax" maps each column to [−1, 1], and "standard" to mean 0 and variance 1.

    Sparse data is not centred where that would give the same classifier, so it stays sparse.
    A column that is constant in training says nothing, and becomes 0 for every row, as in LIBSVM.
    """
    low, high = column_range(X)
    if method == "minmax":
        centre, width = (low + high) / 2, (high - low) / 2
    else:
        centre, variance = column_moments(X)
        width = np.sqrt(variance)
    if sparse.issparse(X) and model_ignores_shifts:
        centre = exact_centre(low, high)
    return Scaling(centre, np.divide(1, width, out=np.zeros(len(width)), where=high > low))
