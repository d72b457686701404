"""`C="auto"`: a grid that runs from under-fitting to over-fitting, whatever the data's units.

With an L1 part it starts where the first penalised weight is about to leave zero, as glmnet's does (Friedman,
Hastie and Tibshirani, 2010). Otherwise it goes by the spread of the rows.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ..errors import InputError
from ..formulations import Model
from ..formulations.parts import InParts
from ..numerics.arrays import Array, Matrix, column_range, dense
from ..plumbing.limits import require_dense_fits
from ..problem.losses import LOSSES
from .null_model import NullModel, multinomial_null_model, two_class_null_model

AUTO = "auto"
GRID_SIZE = 20
# The last C over the first, with an L1 part. Few rows are fitted exactly much sooner than many.
_SPAN_FOR_MANY_ROWS = 1e4
_SPAN_FOR_FEW_ROWS = 1e3
# At the threshold itself, rounding would decide whether a weight is zero.
_JUST_BELOW = 1 - 1e-9
# A sum that is this small beside its terms is zero but for rounding.
_CANCELLED = 1e-11
_KERNEL_SAMPLE = 1000


def auto_grid(model: Model) -> list[float]:
    """Twenty ascending values of C that suit the model's data, evenly spaced in their logarithm."""
    model = model.along_a_path()
    rows, features = model.data.X.shape
    if len(model.penalty.free) == features:
        raise InputError("every penalty_factor is 0, so C changes nothing, and C='auto' has no grid to give.")
    first, last = _range_by_spread(model)
    threshold = _sparsity_threshold(model)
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
    X = _centred_if_dense(data.X, data.intercept)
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
    return variance if variance > _CANCELLED * mean_square else 0.0


def _centred_if_dense(X: Matrix, intercept: bool) -> Matrix:
    """An intercept absorbs the shift, and sums over centred columns keep their digits."""
    return X - X.mean(axis=0) if intercept and not sparse.issparse(X) else X


def _sparsity_threshold(model: Model) -> float:
    """The greatest C at which every penalised weight is zero, or infinity if there is none.

    For a loss with a kink it is an estimate.
    """
    penalty = model.penalty
    has_l1_part = model.linear and penalty.absorbed_multiple(np.ones(model.data.X.shape[1])) > 0
    if not (has_l1_part or len(penalty.free)):
        return math.inf
    threshold = math.inf
    all_are_separated = True
    for X, null_model in _null_models(model):
        if null_model.separates:
            continue
        all_are_separated = False
        v = X.T @ null_model.coefficients
        v[np.abs(v) <= _CANCELLED * (abs(X).T @ np.abs(null_model.coefficients))] = 0
        v[penalty.free] = 0
        if has_l1_part and v.any():
            threshold = min(threshold, penalty.absorbed_multiple(v))
    if all_are_separated:
        raise InputError(
            "the unpenalised features separate the classes by themselves, so C changes nothing, "
            "and C='auto' has no grid to give. Give them a penalty_factor above 0."
        )
    return threshold


def _null_models(model: Model) -> Iterator[tuple[Matrix, NullModel]]:
    """For each problem that the model is made of: its rows, and its fit without the penalised features."""
    if isinstance(model, InParts):
        for number in range(len(model.sides)):
            yield from _null_models(model.part(number))
        return
    data = model.data
    assert model.loss is not None
    X = _centred_if_dense(data.X, data.intercept)
    free = model.penalty.free
    require_dense_fits("the unpenalised features", len(data.y), len(free), "Give a grid of C.", copies=4)
    free_columns = dense(X[:, free])
    if data.intercept:
        free_columns = np.column_stack([free_columns, np.ones(len(data.y))])
    if model.multiclass and model.loss.is_likelihood:
        yield X, multinomial_null_model(free_columns, data.y, data.weights)
        return
    # One class against the rest is near enough to Crammer and Singer's SVM.
    labellings = [data.y == k for k in range(len(data.labels))] if model.multiclass else [data.y > 0]
    for is_positive in labellings:
        y = np.where(is_positive, 1.0, -1.0)
        if model.loss.smooth:
            yield X, two_class_null_model(free_columns, y, data.weights, model.loss)
        else:
            smoothed = two_class_null_model(free_columns, y, data.weights, LOSSES["squared_hinge"])
            yield X, smoothed.with_steepest_slope(min(model.loss.domain[1], 1.0), data.weights)
