"""From what the referee holds at the end of a solve to a Result."""

import math
from typing import Any

import numpy as np

from .backends import Claim
from .certificate import Assessment, Referee
from .classifier import Classifier
from .formulations import Model
from .kernels import Linear
from .losses import Logistic
from .numerics.arrays import Array
from .result import Result, Status, TracePoint
from .strength import HARD, Strength


def result_of(
    model: Model, solver: str, referee: Referee, claim: Claim, receding: Assessment | None = None
) -> Result:
    """`receding` is a checked direction along which the objective falls for ever."""
    strength, best = referee.strength, referee.best
    status, message = _verdict(model, referee, claim)
    answer: dict[str, Any] = {}
    if receding is not None:
        status, answer = Status.NO_MINIMIZER, _classifier_fields(model, receding) | {"margin": None}
        message = (
            "The loss falls for ever along the direction (w, b), which has no row on its wrong side, "
            "so there is no minimiser. Any λ > 0 gives one."
        )
    elif referee.separation.witness is not None:
        answer = {"witness": model.data.spread(referee.separation.witness)}
    elif best is not None:
        answer = _classifier_fields(model, best)
        if not (model.structure and model.structure.any_separator):
            answer |= _bounds(best, strength) | _multiplier_fields(model, best)
    if strength is not HARD:
        answer |= {
            "lam": strength.representable_lam,
            "C": _finite(strength.C),
            "log10_lam": _finite(strength.log10_lam),
        }
    trace = ((seconds, _bounds(point, strength)) for seconds, point in referee.trace)
    return Result(
        status=status.value,
        solver_status=claim.status,
        message=" ".join(filter(None, (message, claim.note))),
        formulation=model.name,
        loss=model.loss_name,
        solver=solver,
        algorithm=claim.algorithm,
        iterations=referee.iterations,
        build_seconds=referee.build_seconds,
        solve_seconds=max(referee.elapsed - referee.build_seconds - referee.check_seconds, 0.0),
        check_seconds=referee.check_seconds,
        trace=tuple(TracePoint(seconds, bounds["objective"], bounds["gap"]) for seconds, bounds in trace),
        **answer,
    )


def _verdict(model: Model, referee: Referee, claim: Claim) -> tuple[Status, str]:
    best, structure = referee.best, model.structure
    if referee.separation.witness is not None:
        meeting = (
            "the two classes' convex hulls meet" if model.data.intercept else "rows y·x that average to zero"
        )
        return Status.NOT_SEPARABLE, f"No separator exists: the witness shows {meeting}. Use a soft margin."
    gap = best.gap if best else None
    if referee.satisfied:
        any_separator = structure is not None and structure.any_separator
        return Status.OPTIMAL, "The separator was checked on every row." if any_separator else ""
    if claim.limit:
        reached = "" if gap is None else f" with a gap of {gap:.1e}"
        return Status.LIMIT, f"Stopped at {claim.limit}{reached if best else ', before it had an answer'}."
    advice = "Try solver 'auto'." if structure else "Try another solver, or scale the features."
    if structure is not None and structure.hard and not referee.has_separator:
        if best is None and (
            "infeasible" not in claim.status or (referee.separation.separable and structure.linear)
        ):
            exists = ", but a separator exists" if referee.separation.separable else ""
            return Status.FAILED, f"The solver says {claim.status}{exists}. {advice}"
        known = (
            "A separator exists, but none"
            if referee.separation.separable
            else "Neither a witness nor a separator"
        )
        return (
            Status.INACCURATE,
            f"{known} was found: the margin may be too thin for double precision. Try a soft margin.",
        )
    if best is None:
        return Status.FAILED, f"The solver gave no answer ({claim.status}). {advice}"
    if gap is None:
        return Status.UNCERTIFIED, "No lower bound is known, so the distance from the optimum is not."
    if gap < 0:
        return (
            Status.UNCERTIFIED,
            "The formulation's lower bound lies above its primal value, so one of them is wrong.",
        )
    return (
        Status.INACCURATE,
        f"The solver says {claim.status}, but the gap is {gap:.1e}, above tol = {referee.tol:g}.",
    )


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _bounds(assessment: Assessment, strength: Strength) -> dict[str, float | None]:
    upper, lower, gap = assessment.upper, assessment.lower, assessment.gap
    if gap is not None and gap < 0:
        lower = gap = None
    unit, log10_unit = (strength.lam, strength.log10_lam) if assessment.per_lambda else (1.0, 0.0)
    representable = unit > 1e-307
    return {
        "objective": _finite(unit * upper) if representable else None,
        "log10_objective": _finite(log10_unit + math.log10(upper)) if upper > 0 else None,
        "lower_bound": _finite(unit * lower) if representable and lower is not None else None,
        "gap": None if gap is None else _finite(gap),
    }


def _classifier_fields(model: Model, best: Assessment) -> dict[str, Any]:
    data, linear = model.data, isinstance(model.kernel, Linear)
    used = np.flatnonzero(best.u)
    classifier = Classifier(
        weights=best.u.copy() if linear else best.u[used],
        b=best.b,
        kernel=model.kernel,
        anchors=None if linear else model.kernel.anchors(data.X, data.kept)[used],
        labels=data.labels.copy(),
        n_features=data.X.shape[1],
        feature_names=data.feature_names,
        gives_probabilities=model.loss_name == Logistic.name,
    )
    margin = 1 / best.norm if best.norm else None
    if model.structure is not None and model.structure.hard and best.margins is not None:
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
    if isinstance(model.kernel, Linear):
        fields["coefficients"] = data.spread(best.alpha * data.y)
    return fields


def _supporting(model: Model, best: Assessment) -> Array:
    """At the optimum either α or the room beyond the margin is zero in each row. The larger one is not."""
    assert best.alpha is not None and best.margins is not None and model.structure is not None  # noqa: PT018
    if model.structure.loss is Logistic or not best.alpha.any():
        return best.alpha > 0
    level = best.margins.min() if model.structure.hard and math.isfinite(best.upper) else 1.0
    shares = best.alpha / (1 if model.structure.hard else model.data.weights)
    return shares / shares.max() > np.maximum(best.margins / level - 1, 1e-12)
