"""Feature scaling, fitted on training rows and carried by the classifier."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..linalg.arrays import (
    Array,
    Matrix,
    column_moments,
    column_range,
    dense,
    exact_centre,
    scale_columns,
    shift_columns,
)
from ..utils.json_formats import Floats
from ..utils.limits import require_dense_fits
from .scaled_rows import MOST_COLUMNS, Profile, seem_raw, seem_scaled


@dataclass(frozen=True, eq=False)
class Scaling:
    """x ↦ (x − centre) × factor"""

    centre: Floats
    factor: Floats
    training: Profile | None = None  # Without it, rows cannot be told to be raw or scaled.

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

    def undo(self, X: Array) -> Array:
        """A column that was constant gets its one value."""
        return self.centre + np.divide(X, self.factor, out=np.zeros(X.shape), where=self.factor != 0)

    def widened(self, more: int) -> "Scaling":
        """For rows with further features, which were zero throughout training."""
        return replace(self, centre=np.pad(self.centre, (0, more)), factor=np.pad(self.factor, (0, more)))

    def seems_applied(self, X: Matrix) -> bool:
        return self.training is not None and seem_scaled(X, self.training, self.centre, self.factor)

    def seems_left_out(self, X: Matrix) -> bool:
        return self.training is not None and seem_raw(X, self.training, self.centre, self.factor)


def composed(first: Scaling | None, second: Scaling | None) -> Scaling | None:
    if first is None or second is None:
        return first or second
    return replace(first, centre=first.undo(second.centre), factor=first.factor * second.factor)


def fit_scaling(method: str, X: Matrix, model_ignores_shifts: bool) -> Scaling:
    """The method "minmax" maps each column to [−1, 1], and "standard" to mean 0 and variance 1.

    Sparse data is not centred where that would give the same classifier, so it stays sparse.
    A column that is constant in training says nothing, and becomes 0 for every row, as in LIBSVM.
    """
    low, high = column_range(X)
    mean, variance = column_moments(X)
    sd = np.sqrt(variance)
    if method == "minmax":
        centre = (low + high) / 2
        width = (high - low) / 2
    else:
        centre = mean
        width = sd
    if sparse.issparse(X) and model_ignores_shifts:
        centre = exact_centre(low, high)
    factor = np.divide(1, width, out=np.zeros(len(width)), where=high > low)
    training = Profile(low, high, mean, sd).of_columns(np.arange(min(len(low), MOST_COLUMNS)))
    return Scaling(centre, factor, training)
