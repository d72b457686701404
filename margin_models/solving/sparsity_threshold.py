"""With an L1 part, every penalised weight is zero up to some C. Up to there, the null model is the answer."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ..errors import InputError
from ..formulations import Model
from ..formulations.binary_reduction import BinaryReduction
from ..linalg.arrays import Array, Matrix, dense
from ..problem.labelling import ManyClasses, TwoClasses
from ..problem.losses import Softmax, SquaredHinge
from ..utils.limits import require_dense_fits
from .null_model import NullModel, fit_null_model

# A sum that is this small beside its terms is zero but for rounding.
CANCELLED = 1e-11


def centred_if_dense(X: Matrix, intercept: bool) -> Matrix:
    """An intercept absorbs the shift, and sums over centred columns keep their digits."""
    return X - X.mean(axis=0) if intercept and not sparse.issparse(X) else X


def column_sums(X: Matrix, coefficients: Array) -> Array:
    """Xᵀ coefficients, with 0 for a sum that is only rounding."""
    v = X.T @ coefficients
    v[np.abs(v) <= CANCELLED * (abs(X).T @ np.abs(coefficients))] = 0
    return v


def sparsity_threshold(model: Model) -> float:
    """The greatest C at which every penalised weight is zero, or infinity if there is none.

    For a loss with a kink it is an estimate.
    """
    if not (_has_l1_part(model) or len(model.penalty.free)):
        return math.inf
    thresholds = [
        _threshold_of(model, X, null_model)
        for X, null_model in null_models(model)
        if not null_model.separates
    ]
    if not thresholds:
        raise InputError(
            "the unpenalised features separate the classes by themselves, so C changes nothing, "
            "and C='auto' has no grid to give. Give them a penalty_factor above 0."
        )
    return min(thresholds)


def _has_l1_part(model: Model) -> bool:
    return model.penalty.term.kink > 0


def _threshold_of(model: Model, X: Matrix, null_model: NullModel) -> float:
    v = column_sums(X, null_model.coefficients)
    v[model.penalty.free] = 0
    if not (_has_l1_part(model) and v.any()):
        return math.inf
    return model.penalty.absorbed_multiple(v)


def null_models(model: Model) -> Iterator[tuple[Matrix, NullModel]]:
    """For each problem that the model is made of: its rows, and its fit without the penalised features."""
    if isinstance(model, BinaryReduction):
        for number in range(len(model.sides)):
            yield from null_models(model.part(number))
        return
    data = model.data
    assert model.loss is not None
    X = centred_if_dense(data.X, data.intercept)
    free = model.penalty.free
    require_dense_fits("the unpenalised features", len(data.y), len(free), "Give a grid of C.", copies=4)
    free_columns = dense(X[:, free])
    if data.intercept:
        free_columns = np.column_stack([free_columns, np.ones(len(data.y))])
    if model.multiclass and model.loss.is_likelihood:
        classes = len(data.labels)
        yield X, fit_null_model(free_columns, ManyClasses(data.y, classes), Softmax(classes), data.weights)
        return
    # One class against the rest is near enough to Crammer and Singer's SVM.
    sides = [data.y == k for k in range(len(data.labels))] if model.multiclass else [data.y > 0]
    for is_positive in sides:
        labelling = TwoClasses(np.where(is_positive, 1.0, -1.0))
        if model.loss.smooth:
            yield X, fit_null_model(free_columns, labelling, model.loss, data.weights)
        else:
            smoothed = fit_null_model(free_columns, labelling, SquaredHinge(), data.weights)
            yield X, smoothed.with_steepest_slope(min(model.loss.domain[1], 1.0), data.weights)
