"""Whether a result speaks of this problem, and predicts with the classifier that it reports."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ..certificate.exact_check import OutOfReach, require
from ..formulations import FACTORIES, Model
from ..formulations.binary_reduction import BinaryReduction
from ..formulations.factories import losses_of
from ..linalg.arrays import column_moments, column_range, dense
from ..problem.kernels import Function
from ..results.asymptote import CERTAIN, Asymptote, as_rows
from ..results.classifier import Classifier
from ..results.result import Result, Status
from ..solvers import Settings
from ..solving.combined_result import combined

# The fields of a Result that claim numbers.
NUMBERS = (
    "lam", "C", "log10_lam", "l1_ratio", "objective", "log10_objective", "lower_bound", "upper_bound", "gap",
    "w", "b", "b_interval", "alpha", "coefficients", "support", "margin", "witness",
)  # fmt: skip


def in_the_results_order(model: Model, result: Result) -> Model:
    """The same problem, with its classes in the order in which the result scores them."""
    if result._classifier is None:
        return model
    ours = model.data.labels.tolist()
    theirs = result.labels.tolist()
    if ours == theirs:
        return model
    require(
        len(ours) == len(theirs) and all(label in theirs for label in ours),
        f"The result predicts the labels {theirs}, not {ours}.",
    )
    if model.multiclass:
        return model.with_labels(result.labels)
    data = replace(model.data, y=-model.data.y, labels=result.labels)
    return model.on(data, model.defect, model.regularisation)


def require_the_same_problem(model: Model, result: Result) -> None:
    assert model.loss is not None
    require(result.status in list(Status), f"'{result.status}' is not a status.")
    for name in NUMBERS:
        value = getattr(result, name)
        require(value is None or np.isfinite(value).all(), f"Its {name} holds NaN or infinity.")
    loss = model.loss.name
    require(result.loss == loss, f"The result is for the loss {result.loss}, not {loss}.")
    factory = FACTORIES.get(result.formulation)
    require(
        factory and loss in (factory.default_loss, *losses_of(result.formulation)),
        f"The result is for the formulation {result.formulation}, not {model.name}.",
    )
    _require_the_same_penalty(model, result)
    _require_the_same_lambda(model, result)
    theirs = result._problem["multiclass"] if result._problem else None
    require(theirs == model.multiclass, "The result is for other classes, or takes them in another way.")
    require(
        isinstance(model, BinaryReduction) or not result.parts,
        "The result has parts, and the model has none.",
    )
    data = model.data
    for values in (result.alpha, result.coefficients, result.witness):
        if values is not None:
            rows = values.shape[-1]
            require(rows == data.n_given, f"The result is for {rows:,} rows, not {data.n_given:,}.")
            require(not np.delete(values, data.kept, axis=-1).any(), "It uses a row of weight 0.")
    require(data.intercept or not np.any(result.b), "b is not 0, though the model has no intercept.")
    require(model.linear or result.w is None, f"The result has a w, which {model.kernel} does not give.")


def _require_the_same_penalty(model: Model, result: Result) -> None:
    ratio = result.l1_ratio or 0
    require(ratio == model.l1_ratio, f"The result is for l1_ratio = {ratio:g}.")
    factors, groups = result._factors_and_groups
    require(groups == model.penalty.groups, "The result is for other penalty_groups.")
    require(_equal(factors, model.penalty.factors), "The result is for another penalty_factor.")


def _require_the_same_lambda(model: Model, result: Result) -> None:
    regularisation = model.regularisation
    expected = {
        "log10_lam": regularisation.log10_lam,
        "lam": regularisation.representable_lam,
        "C": regularisation.C,
    }
    for name, value in expected.items():
        claimed = getattr(result, name)
        if value is None or math.isinf(value):
            same = claimed is None
        elif name == "log10_lam":
            same = claimed is not None and math.isclose(claimed, value, rel_tol=1e-14, abs_tol=1e-14)
        else:  # The last digits of a logarithm near 300 are worth this much of the number.
            same = claimed is not None and math.isclose(claimed, value, rel_tol=1e-11)
        require(same, f"The result is for another λ: its {name} is {claimed}, not {value}.")


def require_the_same_inputs(model: Model, classifier: Classifier) -> None:
    """Whether the classifier takes the model's rows, and reads its scores as the model does."""
    width = model.data.X.shape[1]
    require(
        classifier.n_features == width,
        f"The result is for {classifier.n_features:,} features, not {width:,}.",
    )
    ours = model.data.feature_names or ()
    theirs = classifier.feature_names or ()
    require(ours == theirs or set(ours) != set(theirs), "The result takes the features in another order.")
    if classifier.kernel != model.kernel:
        require(
            isinstance(classifier.kernel, Function) and isinstance(model.kernel, Function),
            f"The result is for the kernel {classifier.kernel}, not {model.kernel}.",
        )
        raise OutOfReach(
            "The result's kernel is another function, which may or may not give the same values."
        )
    require(classifier.multiclass == model.multiclass, "The classifier combines its scores in another way.")
    require(
        model.scores_are_log_odds or not classifier.gives_probabilities,
        "The classifier takes an SVM's scores for log-odds.",
    )


def require_rows_that_are_scaled(model: Model, result: Result) -> None:
    """A result that scales its rows has a certificate for the scaled ones, so the model must hold those.

    Either way of scaling gives each column that varies a variance of 1 or a range of 2.
    """
    scaling = result._classifier.scaling if result._classifier else None
    data = model.data
    if not scaling:
        return
    low, high = column_range(data.X)
    is_standard = np.isclose(column_moments(data.X)[1], 1, rtol=1e-3)
    is_minmax = np.isclose(high - low, 2, rtol=1e-3)
    changes_nothing = not scaling.centre.any() and np.all(scaling.factor == 1)
    if changes_nothing or np.all(high == low) or np.any(is_standard | is_minmax):
        return
    # Rows of weight 0 took part in the scaling, and the model has dropped them.
    require(
        len(data.y) < data.n_given, "The bounds are those of a classifier that takes these rows as they are."
    )
    raise OutOfReach("The result scales its rows, and it cannot be told whether the model's are scaled.")


def require_the_reported_classifier(model: Model, result: Result) -> None:
    classifier = result._fitted
    require_the_same_inputs(model, classifier)
    reported = result.w
    predicting = classifier.weights
    require((classifier.support_points is None) == model.linear, "The classifier is for another kernel.")
    if result.coefficients is not None and classifier.support_points is not None:
        reported = result.coefficients[..., model.data.kept]
        # A part shares the support points of the whole, so it holds some that it does not use.
        used = np.flatnonzero(np.atleast_2d(reported).any(axis=0))
        held = np.flatnonzero(np.atleast_2d(predicting).any(axis=0))
        require(
            np.array_equal(dense(classifier.support_points[held]), dense(model.support_points[used])),
            "The classifier's support points are not these rows.",
        )
        reported = reported[..., used]
        predicting = predicting[..., held]
    b = result.b
    if result._asymptote is not None:  # It is checked against (w, b) with the certificate.
        reported, b = result._asymptote.far_point(bool(model.multiclass))
    require(
        _equal(predicting, reported)
        and _equal(classifier.b, b)
        and _same_asymptote(classifier.asymptote, result._asymptote),
        "The classifier that predicts is not the one that is reported.",
    )


def require_the_sum_of_its_parts(model: BinaryReduction, result: Result) -> None:
    record = result._problem
    settings = Settings(record["tol"], abs_tol=record["abs_tol"]) if record else Settings(tol=1 - 1e-16)
    again = combined(model, result.parts, settings, seconds=1.0)
    for name in ("status", *NUMBERS):
        claimed = getattr(result, name)
        made = getattr(again, name)
        same = _equal(claimed, made)
        if name in ("gap", "log10_objective") and claimed is not None and made is not None:
            same = math.isclose(claimed, made, rel_tol=1e-14, abs_tol=1e-15)  # Powers differ by machine.
        require(same, f"The whole is not what its parts make: its {name} differs.")
    if result._classifier is not None:
        require_the_same_inputs(model, result._classifier)
    for claimed, made in zip((result, *result.parts), (again, *again.parts), strict=True):
        require(
            _predict_alike(claimed._classifier, made._classifier),
            "The classifier that predicts is not the one that its parts make.",
        )


def _predict_alike(first: Classifier | None, second: Classifier | None) -> bool:
    if first is None or second is None:
        return first is second
    names = ("weights", "b", "support_points", "labels")
    return (
        first.kernel == second.kernel
        and all(_equal(getattr(first, name), getattr(second, name)) for name in names)
        and _same_asymptote(first.asymptote, second.asymptote)
    )


def _same_asymptote(first: Asymptote | None, second: Asymptote | None) -> bool:
    if first is None or second is None:
        return first is second
    return all(_equal(values, getattr(second, name)) for name, values in vars(first).items())


def require_the_reported_asymptote(model: Model, result: Result, asymptote: Asymptote) -> None:
    """Whether it starts at the finite fit, and runs along (w, b)."""
    fit = result.finite_fit
    direction = as_rows(result.w, result.b)
    if model.multiclass:
        direction = direction - direction.mean(axis=0)
    stretch = np.abs(asymptote.direction).max() / np.abs(direction).max()
    require(
        np.allclose(asymptote.direction, stretch * direction, rtol=1e-12, atol=0)
        and _equal(asymptote.finite, as_rows(fit.w, fit.b) if fit else np.zeros(direction.shape))
        and asymptote.floor.min() >= CERTAIN,
        "The classifier that predicts is not the limit of the finite fit along the direction.",
    )


def _equal(first: Any, second: Any) -> bool:
    return bool(np.array_equal(dense(first), dense(second)))
