"""`verify`: a model and a result, handed as plain numbers to the exact verifier."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from flint import arb, ctx

from ..certificate import exact
from ..certificate.exact import require
from ..errors import InputError
from ..formulations import Model
from ..formulations.parts import InParts
from ..numerics.arrays import dense
from ..problem.kernels import RBF, Linear, Polynomial
from ..results.check import DoesNotApply, Finding, claim
from ..results.result import Result, Status
from ..solving.combining import combined

CLAIM = "The certificate is right"
# A kernel given as a matrix or a function is evaluated whole.
_MOST_KERNEL_ROWS = 5000


@claim(CLAIM)
def verify(model: Model, result: Result) -> Finding:
    """Check a result's bounds, witness or direction again, in exact or ball arithmetic.

    The model is the built-in one that it claims to solve, at the same λ.
    """
    if not isinstance(model, Model) or not isinstance(result, Result):
        raise InputError("verify takes a model and a Result, as in verify(model, solve(model)).")
    if model.is_conic or model.loss is None or model.loss.name not in exact.LOSSES:
        raise DoesNotApply(
            "The verifier knows the built-in formulations, without added constraints, but not Crammer "
            "and Singer's."
        )
    if model.data.uncertainty.any():
        raise DoesNotApply("X held numbers that doubles round, and the model keeps only the doubles.")
    try:
        with ctx.workprec(exact.PRECISION):
            verified: Any = _parts_verified if isinstance(model, InParts) else _verified
            explanation, measured = verified(model, result)
    except exact.Refuted as reason:
        return False, str(reason), {}
    except exact.OutOfReach as reason:
        raise DoesNotApply(str(reason)) from None
    return (
        True,
        explanation + " The kernel is taken to be positive semidefinite." * (not model.kernel.known_definite),
        measured,
    )


def _require_the_same_problem(model: Any, result: Result) -> None:
    data, regularisation, classifier = model.data, model.regularisation, result._classifier
    require(
        result.loss == model.loss.name, f"The result is for the loss {result.loss}, not {model.loss.name}."
    )
    require(
        (result.l1_ratio or 0) == model.l1_ratio, f"The result is for l1_ratio = {result.l1_ratio or 0:g}."
    )
    if not regularisation.absent:
        own = -math.inf if result.log10_lam is None else result.log10_lam
        require(
            math.isclose(own, regularisation.log10_lam, abs_tol=1e-14, rel_tol=1e-14),
            f"The result is for another λ, {result.lam}.",
        )
    theirs = result._problem["multiclass"] if result._problem else None
    require(theirs == model.multiclass, "The result is for other classes, or takes them in another way.")
    for values in (result.alpha, result.coefficients, result.witness):
        if values is not None:
            require(
                values.shape[-1] == data.n_given,
                f"The result is for {values.shape[-1]:,} rows, not {data.n_given:,}.",
            )
            require(
                np.isfinite(values).all() and not np.delete(values, data.kept, axis=-1).any(),
                "It uses a row of weight 0, or NaN.",
            )
    if classifier is None:
        return
    require(
        classifier.n_features == data.X.shape[1],
        f"The result is for {classifier.n_features:,} features, not {data.X.shape[1]:,}.",
    )
    require(
        classifier.kernel == model.kernel,
        f"The result is for the kernel {classifier.kernel}, not {model.kernel}.",
    )
    weights, same = result.w, True
    if result.coefficients is not None and not model.linear:
        weights = result.coefficients[..., data.kept]
        used = np.flatnonzero(np.atleast_2d(weights).any(axis=0))
        weights, held = weights[..., used], np.flatnonzero(np.atleast_2d(classifier.weights).any(axis=0))
        # A part shares the support points of the whole.
        classifier = replace(classifier, weights=classifier.weights[..., held])
        points: Any = classifier.support_points
        same = np.array_equal(dense(points[held]), dense(model.support_points[used]))
    require(same, "The classifier's support points are not these rows.")
    require(
        weights is not None
        and np.array_equal(classifier.weights, weights)
        and np.array_equal(classifier.b, result.b),
        "The classifier that predicts is not the one that is reported.",
    )


def _parts_verified(model: InParts, result: Result) -> tuple[str, dict[str, float]]:
    require(
        len(result.parts) == len(model.sides),
        f"The result has {len(result.parts)} parts, not {len(model.sides)}.",
    )
    for number, part in enumerate(result.parts):
        try:
            _verified(model.part(number), replace(part, _classifier=None))
        except exact.Refuted as reason:
            raise exact.Refuted(f"Part {number + 1} of {len(result.parts)}: {reason}") from None
    again = combined(model, result.parts, 1.0, 1.0)
    names = ("status", "objective", "lower_bound", "gap", "w", "b")
    same = all(np.array_equal(getattr(result, name), getattr(again, name)) for name in names)
    if same and result._classifier is not None:
        own, other = (vars(each._fitted) for each in (result, again))
        same = all(
            np.array_equal(dense(own[name]), dense(other[name]))
            for name in ("weights", "b", "support_points")
        )
    require(same, "The whole is not what its parts make.")
    return f"All {len(result.parts)} parts hold, and make the whole.", {}


def _plain_data(model: Any) -> exact.Data:
    data = exact.Data(model.data.X, model.data.y, model.data.weights, model.data.intercept)
    if isinstance(model.kernel, Linear | RBF | Polynomial):
        return replace(data, kernel=model.kernel.name, **model.kernel.parameters())
    if len(data.y) > _MOST_KERNEL_ROWS:
        raise exact.OutOfReach(
            f"It would take too long: the kernel matrix has over {_MOST_KERNEL_ROWS:,} rows."
        )
    return replace(data, X=model.kernel_matrix(), kernel="matrix")


def _verified(model: Any, result: Result) -> tuple[str, dict[str, float]]:
    _require_the_same_problem(model, result)
    data, kept = _plain_data(model), model.data.kept
    u = result.w if model.linear or result.coefficients is None else result.coefficients[..., kept]
    if result.status == Status.NOT_SEPARABLE:
        require(model.loss.is_constraint and result.witness is not None, "There is no witness.")
        exact.check_witness(data, np.asarray(result.witness)[kept])
        return "An exact witness shows that no separator exists.", {}
    if u is None or result.b is None:
        require(not result.certified, f"The status is {result.status}, but there is no classifier.")
        raise DoesNotApply(f"A result with the status {result.status} claims nothing.")
    if model.multiclass and model.regularisation.unpenalised:
        raise DoesNotApply("The verifier takes the multinomial model only with λ > 0.")
    if result.status == Status.NO_MINIMIZER:
        require(model.regularisation.unpenalised, "With a penalty, a minimiser always exists.")
        exact.check_direction(data, u, result.b)
        return "The loss falls for ever along an exact direction.", {}
    if result.formulation == "separability" and model.factory.any_separator and result.certified:
        exact.primal(data, "hard", 0.0, arb(1), u, result.b)
        return "Every row is on its own side of the separator.", {}
    return _bounds_verified(model, result, data, u)


def _bounds_verified(
    model: Any, result: Result, data: exact.Data, u: np.ndarray
) -> tuple[str, dict[str, float]]:
    if result.log10_objective is None or result.gap is None or result.b is None:
        require(not result.certified, f"The status is {result.status}, but there are no bounds.")
        raise DoesNotApply(f"A result with the status {result.status} has no two bounds to check.")
    upper, lower = _claimed_bounds(result, result.log10_objective, result.gap)
    regularisation, loss, r = model.regularisation, model.loss.name, model.penalty.l1_ratio
    deep = regularisation.representable_lam is None
    lam = (
        arb(10) ** regularisation.log10_lam
        if deep
        else arb(2 if regularisation.absent else regularisation.lam)
    )
    # The reported objective is P, or for logistic regression λP, with C = 1/(2λ).
    unit, C = (lam, arb(0.5)) if regularisation.weighs_penalty else (arb(1), lam / 2)
    bound = arb(0)
    if model.multiclass:
        require(result.alpha is not None, "There are no multipliers.")
        flows = np.asarray(result.alpha)[:, model.data.kept]
        objective, bound = (
            unit * side for side in exact.multinomial_bounds(data, r, C / unit, u, result.b, flows)
        )
    else:
        penalty, risk = exact.primal(data, loss, r, C, u, result.b)
        objective = unit * penalty + risk
    require(
        objective <= upper,
        f"The classifier's objective is {objective.str(10, radius=False)}, above the one reported.",
    )
    if result.alpha is not None and not model.multiclass:
        scale = math.sqrt(result.objective or 1) if result.formulation == "max_margin" else 1
        bound = unit * exact.dual(data, loss, r, C / unit, scale * result.alpha[model.data.kept])
    elif result.alpha is None and regularisation.weighs_penalty and model.linear and lower > 0:
        bound = exact.least_logistic_loss(data, u, result.b, lower, every_row=regularisation.unpenalised)
    require(
        bound >= lower or lower <= 0,
        f"The multipliers prove only {bound.str(10, radius=False)}, below the reported lower bound.",
    )
    gap = float((1 - bound.max(0) / objective).upper())
    return f"The objective and its lower bound are both right, and the gap is {gap:.1e}.", {"gap": gap}


def _claimed_bounds(result: Result, log10_objective: float, gap: float) -> tuple[arb, arb]:
    tol = result._problem["tol"] if result._problem else 1.0
    require(
        result.status != Status.OPTIMAL or 0 <= gap <= tol,
        f"The gap, {gap:.1e}, is not within tol = {tol:g}.",
    )
    # Below the smallest double only a logarithm is reported, which is known to its last digit.
    from_logarithm = arb(10) ** arb(log10_objective, 4 * math.ulp(log10_objective) + 1e-15)
    if result.objective is None or result.lower_bound is None:
        require(result.objective is None and result.lower_bound is None, "One of the bounds is missing.")
        return from_logarithm.upper(), (from_logarithm * (1 - gap - 1e-15)).lower()
    agree = math.isclose(result.objective, float(from_logarithm), rel_tol=1e-12)
    agree = agree and abs(1 - result.lower_bound / result.objective - gap) <= 1e-14
    require(agree, "The objective, its logarithm, the lower bound and the gap do not agree.")
    return arb(result.objective), arb(result.lower_bound)
