"""From what the monitor holds at the end of a solve to a Result."""

import math
from typing import Any

import numpy as np

from ..backends import Claim
from ..backends.monitor import Monitor
from ..certificate.assessment import Assessment
from ..formulations import BuiltIn, Model
from ..numerics.arrays import Array
from ..problem.regularisation import Regularisation
from ..results.classifier import Classifier
from ..results.result import Result, Status, TracePoint


def result_of(
    model: Model, regularisation: Regularisation, solver: str, monitor: Monitor, claim: Claim
) -> Result:
    best, budget, certifier, data = monitor.best, monitor.budget, monitor.certifier, model.data
    status, message = _verdict(model, regularisation, monitor, claim)
    answer: dict[str, Any] = {}
    if certifier.direction is not None:
        answer = _classifier_fields(model, certifier.direction)
    elif certifier.separation.witness is not None:
        answer = {"witness": model.data.spread(certifier.separation.witness)}
    elif best is not None:
        answer = _classifier_fields(model, best)
        if not (isinstance(model, BuiltIn) and model.factory.any_separator):
            answer |= _bounds(best, regularisation) | _multiplier_fields(model, best)
    if not regularisation.is_hard:
        answer |= {
            "lam": regularisation.representable_lam,
            "C": _finite(regularisation.C),
            "log10_lam": _finite(regularisation.log10_lam),
        }
    trace = ((seconds, _bounds(point, regularisation)) for seconds, point in monitor.trace)
    return Result(
        status=status.value,
        solver_status=claim.status,
        message=" ".join(filter(None, (message, claim.note, model.defect.note, model.data.note))),
        formulation=model.name,
        loss=model.loss.name if model.loss else None,
        l1_ratio=model.l1_ratio,
        solver=solver,
        algorithm=claim.algorithm,
        iterations=budget.iterations,
        build_seconds=budget.build_seconds,
        solve_seconds=max(budget.elapsed - budget.build_seconds - budget.check_seconds, 0.0),
        check_seconds=budget.check_seconds,
        trace=tuple(TracePoint(seconds, bounds["objective"], bounds["gap"]) for seconds, bounds in trace),
        _problem={
            "kernel": model.kernel,
            "built_in": isinstance(model, BuiltIn),
            "intercept": data.intercept,
            "weights": None
            if np.array_equal(data.weights, np.ones(data.n_given))
            else data.spread(data.weights),
            "tol": monitor.tol,
        },
        **answer,
    )


def _verdict(
    model: Model, regularisation: Regularisation, monitor: Monitor, claim: Claim
) -> tuple[Status, str]:
    best, separation, built_in = monitor.best, monitor.certifier.separation, isinstance(model, BuiltIn)
    if monitor.certifier.direction is not None:
        return Status.NO_MINIMIZER, (
            "The loss falls for ever along the direction (w, b), which has no row on its wrong side, "
            "so there is no minimiser. Any λ > 0 gives one."
        )
    if separation.witness is not None:
        meeting = (
            "the two classes' convex hulls meet" if model.data.intercept else "rows y·x that average to zero"
        )
        return Status.NOT_SEPARABLE, f"No separator exists: the witness shows {meeting}. Use a soft margin."
    if monitor.done:
        any_separator = isinstance(model, BuiltIn) and model.factory.any_separator
        return Status.OPTIMAL, "The separator was checked on every row." * any_separator
    gap = best.gap if best else None
    if claim.limit:
        reached = "" if gap is None else f" with a gap of {gap:.1e}"
        return Status.LIMIT, f"Stopped at {claim.limit}{reached if best else ', before it had an answer'}."
    advice = "Try solver 'auto'." if built_in else "Try another solver, or scale the features."
    if built_in and model.regularisation.is_hard and monitor.feasible is None:
        if best is None and ("infeasible" not in claim.status or (separation.separable and model.linear)):
            exists = ", but a separator exists" if separation.separable else ""
            return Status.FAILED, f"The solver says {claim.status}{exists}. {advice}"
        known = (
            "A separator exists, but none" if separation.separable else "Neither a witness nor a separator"
        )
        cause = "the margin may be too thin for double precision"
        return Status.INACCURATE, f"{known} was found: {cause}. Try a soft margin."
    if best is None:
        return Status.FAILED, f"The solver gave no answer ({claim.status}). {advice}"
    if gap is None and model.loss and monitor.feasible and regularisation.unpenalised:
        return Status.UNCERTIFIED, (
            "At λ = 0, neither a minimiser nor a receding direction could be proven: columns may be nearly "
            "dependent, or the classes nearly separable. Scale X, or use λ > 0."
        )
    if gap is None:
        return Status.UNCERTIFIED, "No lower bound is known, so the distance from the optimum is not."
    if gap < 0:
        return Status.UNCERTIFIED, "The lower bound lies above the primal value, so one of them is wrong."
    rounding = " Most of it is the allowance for rounding." * best.within_but_for_rounding(gap / 2)
    said = f"The solver says {claim.status}, but the gap is {gap:.1e}, above tol = {monitor.tol:g}."
    return Status.INACCURATE, said + rounding


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _bounds(assessment: Assessment, regularisation: Regularisation) -> dict[str, float | None]:
    upper, lower, gap = assessment.upper, assessment.lower, assessment.gap
    if gap is not None and gap < 0:
        lower = gap = None
    unit, log10_unit = (regularisation.lam, regularisation.log10_lam) if assessment.per_lambda else (1.0, 0.0)
    representable = unit > 1e-307
    return {
        "objective": _finite(unit * upper) if representable else None,
        "log10_objective": _finite(log10_unit + math.log10(upper)) if upper > 0 else None,
        "lower_bound": _finite(unit * lower) if representable and lower is not None else None,
        "gap": None if gap is None else _finite(gap),
    }


def _classifier_fields(model: Model, best: Assessment) -> dict[str, Any]:
    data, linear = model.data, model.linear
    used = np.flatnonzero(best.u)
    classifier = Classifier(
        weights=best.u.copy() if linear else best.u[used],
        b=best.b,
        kernel=model.kernel,
        support_points=None if linear else model.support_points[used],
        labels=data.labels.copy(),
        n_features=data.X.shape[1],
        feature_names=data.feature_names,
        gives_probabilities=bool(model.loss and model.loss.is_likelihood),
    )
    margin = 1 / best.norm if best.norm else None
    if model.regularisation.is_hard and best.margins is not None:
        margin = float(best.margins.min()) / best.norm if math.isfinite(best.upper) else None
    return {
        "_classifier": classifier,
        "w": classifier.weights if linear else None,
        "coefficients": None if linear else data.spread(best.u),
        "b": best.b,
        "b_interval": best.b_interval,
        "margin": margin,
    }


def _multiplier_fields(model: Model, best: Assessment) -> dict[str, Any]:
    if best.alpha is None:
        return {}
    data = model.data
    fields = {"alpha": data.spread(best.alpha), "support": data.kept[_supporting(model, best)]}
    if model.linear:
        fields["coefficients"] = data.spread(best.alpha * data.y)
    return fields


def _supporting(model: Model, best: Assessment) -> Array:
    """At the optimum either α or the room beyond the margin is zero in each row. The larger one is not."""
    assert best.alpha is not None and best.margins is not None and model.loss is not None  # noqa: PT018
    if model.loss.dual_curvature is None or not best.alpha.any():
        return best.alpha > 0
    level = best.margins.min() if model.loss.is_constraint and math.isfinite(best.upper) else 1.0
    shares = best.alpha / (1 if model.loss.is_constraint else model.data.weights)
    return shares / shares.max() > np.maximum(best.margins / level - 1, 1e-12)
