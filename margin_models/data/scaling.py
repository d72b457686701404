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

# The rows, and the columns, by which to judge whether data is scaled already.
_SAMPLE = 500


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

    def seems_applied(self, X: Matrix) -> bool:
        """Whether these rows are much more like scaled ones now than they would be after scaling."""
        varying = np.flatnonzero(self.factor)[:_SAMPLE]
        stride = max(X.shape[0] // _SAMPLE, 1)
        rows = dense(X[::stride][:, varying])
        if not rows.size:
            return False

        def misfit(Z: Matrix) -> float:
            """How far the columns are from a mean of 0 and a spread of 1."""
            spread = Z.std(axis=0)[np.ptp(Z, axis=0) > 0] if len(Z) >= 10 else np.ones(0)
            return np.abs(Z.mean(axis=0)).mean() + (np.abs(np.log(spread)).mean() if spread.size else 0)

        misfit_now = misfit(rows)
        if not misfit_now < 2.5:
            return False
        scaled = (rows - self.centre[varying]) * self.factor[varying]
        return misfit(scaled) > 2 * misfit_now + 1.5


def fit_scaling(method: str, X: Matrix, model_ignores_shifts: bool) -> Scaling:
    """The method "minmax" maps each column to [−1, 1], and "standard" to mean 0 and variance 1.

    Sparse data is not centred where that would give the same classifier, so it stays sparse.
    A column that is constant in training says nothing, and becomes 0 for every row, as in LIBSVM.
    """
    low, high = column_range(X)
    if method == "minmax":
        centre = (low + high) / 2
        width = (high - low) / 2
    else:
        centre, variance = column_moments(X)
        width = np.sqrt(variance)
    if sparse.issparse(X) and model_ignores_shifts:
        centre = exact_centre(low, high)
    return Scaling(centre, np.divide(1, width, out=np.zeros(len(width)), where=high > low))
