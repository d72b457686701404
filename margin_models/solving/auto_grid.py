"""`C="auto"`: a grid that runs from under-fitting to over-fitting, whatever the data's units.

With an L1 part it starts where the first penalised weight is about to leave zero, as glmnet's does (Friedman,
Hastie and Tibshirani, 2010). Otherwise it goes by the spread of the rows.
"""

import math

import numpy as np
from scipy import sparse

from ..errors import InputError
from ..formulations import Model
from ..linalg.arrays import Array, column_range, dense
from .sparsity_threshold import CANCELLED, centred_if_dense, sparsity_threshold

AUTO = "auto"
GRID_SIZE = 20
# The last C over the first, with an L1 part. Few rows are fitted exactly much sooner than many.
_SPAN_FOR_MANY_ROWS = 1e4
_SPAN_FOR_FEW_ROWS = 1e3
# At the threshold itself, rounding would decide whether a weight is zero.
_JUST_BELOW = 1 - 1e-9
_KERNEL_SAMPLE = 1000


def auto_grid(model: Model) -> list[float]:
    """Twenty ascending values of C that suit the model's data, evenly spaced in their logarithm."""
    model = model.along_a_path()
    rows, features = model.data.X.shape
    if len(model.penalty.free) == features:
        raise InputError("every penalty_factor is 0, so C changes nothing, and C='auto' has no grid to give.")
    first, last = _range_by_spread(model)
    threshold = sparsity_threshold(model)
    if math.isfinite(threshold):
        first = _JUST_BELOW * threshold
        span = _SPAN_FOR_MANY_ROWS if rows > features else _SPAN_FOR_FEW_ROWS
        # A slight L1 part has a tiny threshold, far below where the L2 part lets the model fit.
        last = max(span * first, last) if _has_curvature(model) else span * first
    if not 1e-290 < first < last < 1e290:
        raise InputError("C='auto' finds no grid that doubles can hold. Scale the features.")
    return np.geomspace(first, last, GRID_SIZE).tolist()


def _has_curvature(model: Model) -> bool:
    _, curvature = model.penalty.smooth_derivatives(np.ones(model.data.X.shape[1]))
    return bool(curvature.any())


def _range_by_spread(model: Model) -> tuple[float, float]:
    """Under an L2 penalty, a direction starts to be fitted where C × total weight × its variance is 1."""
    variances = _column_variances(model) if model.linear else np.array([_kernel_variance(model)])
    variances = variances[variances > 0]
    if len(variances) == 0:  # The rows are all alike, so any grid will do.
        variances = np.ones(1)
    weights = model.data.weights
    nothing_is_fitted = 0.1 / (weights.sum() * variances.sum())
    single_rows_are_fitted = 1000 / (weights.mean() * variances.sum())
    most_columns_are_fitted = 100 / (weights.sum() * np.median(variances))
    return float(nothing_is_fitted), float(max(single_rows_are_fitted, most_columns_are_fitted))


def _column_variances(model: Model) -> Array:
    """Those of the penalised columns, each over its factor. Without an intercept they are taken about 0."""
    data = model.data
    shares = data.weights / data.weights.sum()
    X = centred_if_dense(data.X, data.intercept)
    variances = shares @ (X.power(2) if sparse.issparse(X) else X**2)
    if data.intercept:
        low, high = column_range(data.X)
        variances = np.where(high > low, variances - (shares @ X) ** 2, 0)
    factors = model.penalty.factors
    if factors is None:
        return variances
    return variances[factors > 0] / factors[factors > 0]


def _kernel_variance(model: Model) -> float:
    """The mean squared distance of the rows from their centre, in the kernel's feature space."""
    data = model.data
    rows = np.arange(0, len(data.y), math.ceil(len(data.y) / _KERNEL_SAMPLE))
    sample = model.kernel_features().operator.take(rows)
    K = dense(sample.evaluate(sample.left, sample.right))
    shares = data.weights[rows] / data.weights[rows].sum()
    mean_square = float(shares @ np.diag(K))
    variance = mean_square - float(shares @ K @ shares) if data.intercept else mean_square
    return variance if variance > CANCELLED * mean_square else 0.0
