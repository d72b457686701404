"""With an L1 part, every penalised weight is zero up to some C. Up to there, the null model is the answer."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import linalg, sparse

from ..backends.monitor import Monitor
from ..certificate.assessment import Candidate
from ..errors import InputError
from ..formulations import Model
from ..formulations.parts import InParts
from ..numerics.arrays import Matrix, dense
from ..plumbing.limits import require_dense_fits
from ..problem.losses import LOSSES
from ..problem.regularisation import Regularisation
from .null_model import NullModel, multinomial_null_model, two_class_null_model

# A sum that is this small beside its terms is zero but for rounding.
CANCELLED = 1e-11
# A gap of tol leaves an error of about its square root in a score. This many times that may be error alone.
_SCORE_ERRORS = 30


def centred_if_dense(X: Matrix, intercept: bool) -> Matrix:
    """An intercept absorbs the shift, and sums over centred columns keep their digits."""
    return X - X.mean(axis=0) if intercept and not sparse.issparse(X) else X


def sparsity_threshold(model: Model) -> float:
    """The greatest C at which every penalised weight is zero, or infinity if there is none.

    For a loss with a kink it is an estimate.
    """
    if not (_has_l1_part(model) or len(model.penalty.free)):
        return math.inf
    thresholds = [
        _threshold_of(model, X, null_model)
        for X, null_model in _null_models(model)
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
    v = X.T @ null_model.coefficients
    v[np.abs(v) <= CANCELLED * (abs(X).T @ np.abs(null_model.coefficients))] = 0
    v[model.penalty.free] = 0
    if not (_has_l1_part(model) and v.any()):
        return math.inf
    return model.penalty.absorbed_multiple(v)


def _null_models(model: Model) -> Iterator[tuple[Matrix, NullModel]]:
    """For each problem that the model is made of: its rows, and its fit without the penalised features."""
    if isinstance(model, InParts):
        for number in range(len(model.sides)):
            yield from _null_models(model.part(number))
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


def prefer_exact_zeros(model: Model, regularisation: Regularisation, monitor: Monitor) -> None:
    """Put the null model in place of a certified answer that is only its approximation.

    Just below the threshold, a tiny weight costs so little that no gap tells it from zero.
    """
    if not _may_be_the_null_model(model, monitor):
        return
    X, null_model = next(_null_models(model))
    if null_model.separates or _threshold_of(model, X, null_model) < regularisation.C:
        return
    candidate = _as_candidate(model, null_model)
    assessment = monitor.certifier.assess(candidate, monitor.tol, monitor.poll)
    if monitor.certifier.settled_by(assessment, monitor.tol):
        monitor.best = assessment


def _may_be_the_null_model(model: Model, monitor: Monitor) -> bool:
    if model.is_conic or model.loss is None or not (model.loss.smooth and _has_l1_part(model)):
        return False
    if monitor.best is None or monitor.certifier.direction is not None or not monitor.done:
        return False
    penalised = monitor.best.u.copy()
    penalised[model.penalty.free] = 0
    if not penalised.any():
        return False
    scores = model.linear_features.X @ penalised
    return bool(np.abs(scores).max() <= _SCORE_ERRORS * math.sqrt(monitor.tol))


def _as_candidate(model: Model, null_model: NullModel) -> Candidate:
    data = model.data
    free = model.penalty.free
    columns = dense(data.X[:, free])
    centre = columns.mean(axis=0) if data.intercept else np.zeros(len(free))
    mean_score = null_model.scores.mean(axis=0) if data.intercept else np.zeros(null_model.scores.shape[1:])
    w = np.zeros((data.X.shape[1], *null_model.scores.shape[1:]))
    if len(free):
        sizes = np.abs(columns - centre).max(axis=0)
        sizes[sizes == 0] = 1
        scaled_w = linalg.lstsq((columns - centre) / sizes, null_model.scores - mean_score, cond=1e-13)[0]
        w[free] = (scaled_w.T / sizes).T
    return Candidate(w, model.centred_intercept(w, mean_score - centre @ w[free]))
