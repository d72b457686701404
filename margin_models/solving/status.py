"""From what the monitor holds at the end of a solve to a Result."""

import math
from dataclasses import replace
from typing import Any, TypedDict

import numpy as np

from ..certificate.assessment import Assessment, Diagnosis
from ..formulations import BuiltIn, Model, SingleModel
from ..formulations.custom.constrained import Constrained
from ..formulations.penalty_options import is_from_l1_ratio
from ..formulations.plain_problem import PlainProblem, Solvable
from ..linalg.arrays import Array, dense
from ..problem.regularisation import NO_LAMBDA, Regularisation
from ..results.classifier import Classifier
from ..results.result import PLAIN_PROBLEM, ProblemRecord, Result, Status, TracePoint
from ..results.solver_status import SolverStatus
from ..results.standard_errors import covariance
from ..solvers import Claim
from ..solvers.monitor import Budget, Limit, Monitor

_ANSWERS = {
    SolverStatus.GIVEN: "The answer was given",
    SolverStatus.FINISHED: "The solver finished",
    SolverStatus.NOT_RUN: "No solver ran",
}
# Bounds that are further apart than this are not put down to an optimum near 0.
_SMALL_WIDTH = 1e-4
WITHIN_ABS_TOL = "The bounds are within abs_tol of each other."
_UNPROVEN = "Clarabel finds so, but that could not be proven: if it is wrong, scale {scalable}."
_UNDECIDED = "Whether this classifier satisfies the model's constraints could not be decided."
_DIAGNOSES: dict[Diagnosis | None, str] = {
    Diagnosis.INFEASIBLE: "The {subject} is infeasible: nothing satisfies its constraints.",
    Diagnosis.UNBOUNDED: "The {subject} is unbounded: its objective improves without limit.",
    Diagnosis.SEEMS_INFEASIBLE: f"No feasible point was found, and there may be none. {_UNPROVEN}",
    Diagnosis.SEEMS_UNBOUNDED: f"No optimum was found. The objective may improve without limit. {_UNPROVEN}",
}


class ReportedBounds(TypedDict):
    """A Result's fields of these names."""

    objective: float | None
    log10_objective: float | None
    lower_bound: float | None
    upper_bound: float | None
    gap: float | None


def result_of(
    model: SingleModel,
    regularisation: Regularisation,
    solver: str,
    monitor: Monitor,
    claim: Claim,
    only_predicts: bool = False,
) -> Result:
    """`only_predicts` leaves out the multipliers and the support."""
    best = monitor.best
    certifier = monitor.certifier
    status, message = _verdict(model, regularisation, monitor, claim)
    answer: dict[str, Any] = {}
    if certifier.direction is not None:
        answer = _classifier_fields(model, certifier.direction)
    elif certifier.separation.witness is not None:
        answer = {"witness": model.data.spread(certifier.separation.witness)}
    elif best is not None:
        answer = _classifier_fields(model, best) | _solution_fields(model, best)
        if not (isinstance(model, BuiltIn) and model.factory.any_separator):
            answer |= reported_bounds(model, best, regularisation)
            answer |= {} if only_predicts else _multiplier_fields(model, best)
    if status is Status.OPTIMAL and regularisation.unpenalised and not (model.is_conic or model.multiclass):
        data = model.data
        spread = covariance(
            data.X, data.weights, answer["w"], answer["b"], data.intercept, data.class_weights
        )
        answer["_classifier"] = replace(answer["_classifier"], covariance=spread)
    of_b = best.note if best else ""
    sentences = (message, model.remarks, of_b, _moved(best), claim.note, model.defect.note, model.data.note)
    return Result(
        status=status.value,
        message=" ".join(filter(None, sentences)),
        solver=solver,
        _problem=problem_record(model, monitor.tol, certifier.abs_tol),
        **_work(model, regularisation, monitor, claim),
        **_posed(model, regularisation),
        **answer,
    )


def plain_result(model: PlainProblem, solver: str, monitor: Monitor, claim: Claim) -> Result:
    best = monitor.best
    status, message = _general_verdict(model, NO_LAMBDA, monitor, claim)
    answer: dict[str, Any] = {}
    if best is not None and monitor.certifier.diagnosis not in _DIAGNOSES:
        answer = _solution_fields(model, best) | reported_bounds(model, best, NO_LAMBDA)
    return Result(
        status=status.value,
        message=f"{message} {claim.note}".strip(),
        solver=solver,
        formulation=PLAIN_PROBLEM,
        loss=None,
        **_work(model, NO_LAMBDA, monitor, claim),
        **answer,
    )


def _work(model: Solvable, regularisation: Regularisation, monitor: Monitor, claim: Claim) -> dict[str, Any]:
    """The fields that say what the solver did."""
    budget = monitor.budget
    trace = ((point.seconds, reported_bounds(model, point.best, regularisation)) for point in monitor.trace)
    return {
        "solver_status": claim.status.value,
        "algorithm": claim.algorithm,
        "iterations": budget.iterations,
        "build_seconds": budget.build_seconds,
        "solve_seconds": budget.solve_seconds,
        "check_seconds": budget.check_seconds,
        "trace": tuple(TracePoint(seconds, bounds["objective"], bounds["gap"]) for seconds, bounds in trace),
        "_auto_packages": claim.auto_packages,
    }


def not_begun(
    model: SingleModel,
    regularisation: Regularisation,
    solver: str,
    budget: Budget,
    when: str = "before its turn came",
) -> Result:
    return Result(
        status=Status.LIMIT.value,
        solver_status=SolverStatus.NOT_RUN.value,
        message=f"Stopped at {_in_words(Limit.TIME, budget)}, {when}.",
        solver=solver,
        algorithm="not run",
        **_posed(model, regularisation),
    )


def _posed(model: SingleModel, regularisation: Regularisation) -> dict[str, Any]:
    """The fields that say which problem a result is for."""
    fields = {
        "formulation": model.name,
        "loss": model.loss.name if model.loss else None,
        "l1_ratio": model.l1_ratio,
        "params": model.given_params,
    }
    if regularisation.absent:
        return fields
    return fields | {
        "lam": regularisation.representable_lam,
        "C": finite_or_none(regularisation.C),
        "log10_lam": finite_or_none(regularisation.log10_lam),
    }


def problem_record(model: Model, tol: float, abs_tol: float) -> ProblemRecord:
    data = model.data
    return {
        "kernel": model.kernel,
        "built_in": not model.is_conic and is_from_l1_ratio(model.penalty),
        "multiclass": model.multiclass,
        "intercept": data.intercept,
        "weights": None if data.is_unweighted else data.spread(data.weights),
        "tol": tol,
        "abs_tol": abs_tol,
        "penalty_factor": model.penalty.factors,
        "penalty_groups": model.penalty.groups,
    }


def _verdict(
    model: SingleModel, regularisation: Regularisation, monitor: Monitor, claim: Claim
) -> tuple[Status, str]:
    separation = monitor.certifier.separation
    if monitor.certifier.direction is not None:
        remedy = "Any λ > 0 gives one."
        if len(model.penalty.free):
            remedy = "With λ > 0, a penalty_factor above 0 for the features in that direction gives one."
        return Status.NO_MINIMIZER, (
            "The loss falls for ever along the direction (w, b), which has no row on its wrong side, "
            f"so there is no minimiser. {remedy}"
        )
    if separation.witness is not None:
        meeting = (
            "the two classes' convex hulls meet" if model.data.intercept else "rows y·x that average to zero"
        )
        return Status.NOT_SEPARABLE, f"No separator exists: the witness shows {meeting}. Use a soft margin."
    if monitor.done and not claim.fault and isinstance(model, BuiltIn) and model.factory.any_separator:
        return Status.OPTIMAL, "The separator was checked on every row."
    return _general_verdict(model, regularisation, monitor, claim)


def _general_verdict(
    model: Solvable, regularisation: Regularisation, monitor: Monitor, claim: Claim
) -> tuple[Status, str]:
    best = monitor.best
    separation = monitor.certifier.separation
    has_a_classifier = isinstance(model, SingleModel)
    built_in = model if isinstance(model, SingleModel) and not model.is_conic else None
    if claim.fault:
        return Status.FAILED, claim.fault
    if best is not None and monitor.done:
        return Status.OPTIMAL, "" if best.within(monitor.tol) else WITHIN_ABS_TOL
    gap = best.gap if best else None
    if claim.limit:
        limit = _in_words(claim.limit, monitor.budget)
        if best is None:
            return Status.LIMIT, f"Stopped at {limit}, before it had an answer."
        reached = "" if gap is None else f" with a gap of {gap:.1e}"
        return Status.LIMIT, f"Stopped at {limit}{reached}."
    scalable = "the features" if has_a_classifier else "the variables"
    advice = "Try solver 'auto'." if built_in else f"Try another solver, or scale {scalable}."
    subject = "formulation" if has_a_classifier else "problem"
    said = _ANSWERS.get(claim.status, f"The solver says {claim.status}")
    if cause := _DIAGNOSES.get(monitor.certifier.diagnosis):
        cause = cause.format(subject=subject, scalable=scalable)
        if best is not None and best.breach and claim.status is SolverStatus.GIVEN:
            return Status.INACCURATE, f"{best.breach} {cause}"
        return Status.FAILED, f"{cause} {said}."
    if best is not None and best.breach:
        preamble = "" if claim.status is SolverStatus.GIVEN else f"{said}. "
        return Status.INACCURATE, preamble + best.breach
    if has_a_classifier and best is not None and monitor.feasible is None and claim.status in _ANSWERS:
        is_hard = built_in is not None and built_in.regularisation.absent
        if best.is_infeasible or (is_hard and best.margins is not None and best.margins.min() <= 0):
            return Status.INACCURATE, "This classifier does not satisfy the model's constraints."
        cause = monitor.certifier.obstacle or "No objective could be proven for it, and no breach either."
        return Status.UNCERTIFIED, f"{_UNDECIDED} {cause}"
    if built_in and built_in.regularisation.absent and monitor.feasible is None:
        if best is None and (not claim.status.says_infeasible or (separation.separable and built_in.linear)):
            exists = ", but a separator exists" if separation.separable else ""
            return Status.FAILED, f"{said}{exists}. {advice}"
        known = (
            "A separator exists, but none" if separation.separable else "Neither a witness nor a separator"
        )
        cause = "the margin may be too thin for double precision"
        return Status.INACCURATE, f"{known} was found: {cause}. Try a soft margin."
    if best is None:
        exists = f" The {subject} has one." if monitor.certifier.diagnosis is Diagnosis.SOLVABLE else ""
        advice = monitor.certifier.obstacle or advice
        return Status.FAILED, f"The solver gave no answer ({claim.status}).{exists} {advice}"
    if obstacle := monitor.certifier.obstacle or best.obstacle:
        return Status.UNCERTIFIED, f"No bound on the optimum can be proven. {obstacle}"
    if (
        gap is None
        and isinstance(model, SingleModel)
        and model.loss
        and monitor.feasible
        and regularisation.unpenalised
    ):
        return Status.UNCERTIFIED, (
            "At λ = 0, neither a minimiser nor a receding direction could be proven: columns may be nearly "
            "dependent, or the classes nearly separable. Scale X, or use λ > 0."
        )
    if gap is None:
        message = "No bound on the optimum could be proven, so the distance from it is not known."
        if best.is_nonnegative and 0 < best.upper < _SMALL_WIDTH:
            message += f" The optimum may be 0, and is no less. {abs_tol_advice(best.upper)}"
        elif not built_in:
            message += (
                " Constraints that leave no room inside, or variables that nothing pins down, can prevent it."
            )
        return Status.UNCERTIFIED, message
    if gap < 0:
        return Status.UNCERTIFIED, "The lower bound lies above the primal value, so one of them is wrong."
    cause = " Most of it is the allowance for rounding." if best.within_but_for_rounding(gap / 2) else ""
    assert best.lower is not None
    width = best.upper - best.lower
    is_an_end = claim.status is SolverStatus.OPTIMAL
    if not built_in and best.lower <= 0 <= best.upper and (width < _SMALL_WIDTH or (is_an_end and cause)):
        cause = f" The optimum may be 0, where no relative gap can close. {abs_tol_advice(width)}"
    elif best.undercuts:
        cause = " Its objective is better than the optimum, since it breaks a constraint a little."
    elif cause and not built_in and width < _SMALL_WIDTH:
        cause += f" {abs_tol_advice(width)}"
    return Status.INACCURATE, f"{said}, but the gap is {gap:.1e}, above tol = {monitor.tol:g}.{cause}"


def abs_tol_advice(width: float) -> str:
    """With a round value that leaves some room, since a solve that aims for it stops sooner."""
    enough = 10.0 ** math.ceil(math.log10(2 * width))
    return f"The bounds are {width:.1e} apart: if that will do, give abs_tol={enough:g}."


def _in_words(limit: Limit, budget: Budget) -> str:
    match limit:
        case Limit.TIME:
            return f"the time limit of {budget.share_of or budget.time_limit:g} s"
        case Limit.ITERATIONS:
            return f"the limit of {budget.max_iter} iterations"
        case Limit.DEFAULT_ITERATIONS:
            return f"its default of {budget.iterations:,} iterations (see max_iter)"
        case Limit.SOLVERS_TIME:
            return "its time limit"
        case Limit.SOLVERS_ITERATIONS:
            return "its iteration limit"


def finite_or_none(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _moved(best: Assessment | None) -> str:
    if best is None or not best.moved:
        return ""
    return f"The classifier was moved by {best.moved:.0e} of its size to satisfy the constraints."


def reported_bounds(
    model: Solvable, assessment: Assessment, regularisation: Regularisation
) -> ReportedBounds:
    """The optimum lies from `lower_bound` to `upper_bound`, and `objective` is one of them."""
    upper = assessment.upper
    lower = assessment.lower
    gap = assessment.gap
    if gap is not None and gap < 0:
        lower = gap = None
    unit = regularisation.lam if assessment.per_lambda else 1.0
    log10_unit = regularisation.log10_lam if assessment.per_lambda else 0.0

    def as_reported(value: float | None) -> float | None:
        if value is None or unit <= 1e-307:
            return None
        return finite_or_none(model.sign * unit * value)

    value = upper if assessment.value is None else assessment.value
    bound = as_reported(lower)
    proven = as_reported(upper) if bound is not None or not model.is_conic else None
    return {
        "objective": as_reported(value),
        "log10_objective": finite_or_none(log10_unit + math.log10(abs(value)))
        if model.sign * value > 0
        else None,
        "lower_bound": bound if model.sign > 0 else proven,
        "upper_bound": proven if model.sign > 0 else bound,
        "gap": None if gap is None else finite_or_none(gap),
    }


def _classifier_fields(model: SingleModel, best: Assessment) -> dict[str, Any]:
    data = model.data
    linear = model.linear
    used = np.nonzero(best.u if best.u.ndim == 1 else best.u.any(axis=1))[0]
    classifier = Classifier(
        weights=(best.u if linear else best.u[used]).T.copy(),
        b=best.b,
        kernel=model.kernel,
        support_points=None if linear else model.support_points[used],
        labels=data.labels.copy(),
        n_features=data.X.shape[1],
        feature_names=data.feature_names,
        layout=data.origin and data.origin.layout,
        loaded=data.origin and data.origin.preparation,
        gives_probabilities=model.scores_are_log_odds,
        multiclass=model.multiclass,
    )
    margin = 1 / best.norm if best.norm and not model.multiclass else None
    if isinstance(model, Constrained) and model.unit_norm:
        margin = 1 / math.sqrt(best.upper) if math.isfinite(best.upper) else None
    elif model.regularisation.absent and best.margins is not None:
        margin = float(best.margins.min()) / best.norm if math.isfinite(best.upper) else None
    return {
        "_classifier": classifier,
        "w": classifier.weights if linear else None,
        "coefficients": None if linear else data.spread(best.u).T,
        "b": best.b,
        "b_interval": best.b_interval,
        "margin": margin,
    }


def _solution_fields(model: Solvable, best: Assessment) -> dict[str, Any]:
    if best.solution is None or not model.is_conic:
        return {}
    values = best.solution.values
    variables = {
        name: dense(values[each.id]) for name, each in model.variables_to_report.items() if each.id in values
    }
    fields: dict[str, Any] = {"variables": variables, "duals": best.solution.duals}
    if isinstance(model, SingleModel) and model.dual is not None:
        fields["alpha"] = model.data.spread(np.ravel(variables["alpha"]))
        if model.linear:
            fields["coefficients"] = fields["alpha"] * model.data.spread(model.data.y)
    return fields


def _multiplier_fields(model: SingleModel, best: Assessment) -> dict[str, Any]:
    if best.alpha is None:
        return {}
    data = model.data
    if model.multiclass:
        return {"alpha": data.spread(best.alpha).T}
    fields = {"alpha": data.spread(best.alpha), "support": data.kept[_supporting(model, best)]}
    if model.linear:
        fields["coefficients"] = data.spread(best.alpha * data.y)
    return fields


def _supporting(model: SingleModel, best: Assessment) -> Array:
    """At the optimum either α or the room beyond the margin is zero in each row. The larger one is not."""
    assert best.alpha is not None and best.margins is not None and model.loss is not None  # noqa: PT018
    if not model.loss.has_quadratic_dual or not np.count_nonzero(best.alpha):
        return best.alpha > 0
    level = best.margins.min() if model.loss.is_constraint and math.isfinite(best.upper) else 1.0
    shares = best.alpha / (1 if model.loss.is_constraint else model.data.weights)
    return shares / shares.max() > np.maximum(best.margins / level - 1, 1e-12)
