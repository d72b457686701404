"""Judging an answer that was made elsewhere."""

from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np

from ..certificate.assessment import Candidate
from ..errors import InputError, finite_number
from ..formulations import BuiltIn, Model, SingleModel
from ..formulations.binary_reduction import BinaryReduction
from ..formulations.parametrisation import AsLinearCoefficients
from ..linalg.arrays import Array, dense
from ..problem.features import Features
from ..problem.regularisation import Regularisation
from ..results.result import Result, Status
from ..results.solver_status import SolverStatus
from ..solvers import Claim, Settings
from ..solvers.backend import Backend, Solver
from ..solvers.monitor import Monitor
from ..utils import clock
from .any_problem import certify_problem
from .combined_result import combined, for_a_part, sharpened
from .estimator_answer import Answer, answer_of
from .solve import checked_model, results_along


def certify(
    model: Model | cp.Problem, fitted: Any = None, *, w: Any = None, b: Any = None, alpha: Any = None,
    coefficients: Any = None, tol: float = 1e-6, abs_tol: float = 0.0,
) -> Result:  # fmt: skip
    """Judge an answer that was made elsewhere, exactly as it is given.

    Give one of `fitted`, `w`, `coefficients` and `alpha`. With many classes, the last three have a row for
    each class or part. With a cvxpy problem give none: its answer is the values that its variables hold.

    Parameters
    ----------
    model : Model or cvxpy.Problem
        The problem that the answer is meant to solve.
    fitted : estimator, optional
        A fitted SVC, LinearSVC, SGDClassifier or LogisticRegression, or one of our estimators.
    w : array_like, optional
        One weight for each feature.
    b : float or array_like, optional
        The intercept. Without it, the answer is given its best one. A formulation of your own needs it,
        unless it leaves b free or sets it after the solve.
    alpha : array_like, optional
        One multiplier for each row. They stand for the coefficients αy.
    coefficients : array_like, optional
        One for each row, with f(x) = Σ coefficientsᵢ k(xᵢ, x) + b.
    tol : float, default 1e-6
        The relative gap up to which the answer is `optimal`. For a cvxpy problem, also the most by which it
        may break a constraint.
    abs_tol : float, default 0
        As for `solve`.

    Returns
    -------
    Result
        Its `gap` bounds the answer's distance from the optimum. If the answer is not `optimal`, its
        `message` names the likely causes.

    Examples
    --------
    >>> import margin_models as mm
    >>> model = mm.soft_margin([[0.0], [4.0]], [-1, 1], C=1)
    >>> verdict = mm.certify(model, w=[1.0], b=-2.0)  # The best w is 0.5.
    >>> print(verdict.status, round(verdict.gap, 3))
    inaccurate 0.75
    """
    settings = Settings(tol, abs_tol=abs_tol)
    given = {"fitted": fitted, "w": w, "alpha": alpha, "coefficients": coefficients}
    names = [name for name, value in given.items() if value is not None]
    if isinstance(model, cp.Problem):
        if names or b is not None:
            raise InputError("with a cvxpy problem, certify takes no answer: set each variable's `value`.")
        return certify_problem(model, settings)
    model = checked_model(model)
    if len(names) != 1 or (fitted is not None and b is not None):
        raise InputError("certify takes one of: a fitted model; w and b; coefficients and b; alpha and b.")
    answer = answer_of(fitted, model) if fitted is not None else Answer(names[0], given[names[0]], b)
    if isinstance(model, BinaryReduction):
        result = _judged_in_parts(model, answer, settings)
    else:
        assert isinstance(model, SingleModel)
        result = _judged(model, answer, settings)
    if result.status == Status.OPTIMAL:
        return result
    return replace(result, message=f"{result.message} {answer.likely_causes}".strip())


def _judged_in_parts(model: BinaryReduction, answer: Answer, settings: Settings) -> Result:
    count = len(model.sides)
    start = clock.now()
    intercepts = [None] * count if answer.b is None else np.ravel(answer.b)
    if not hasattr(answer.values, "__len__") or not len(answer.values) == len(intercepts) == count:
        raise InputError(
            f"{answer.kind} and b must have a row and an entry for each of the model's {count} parts."
        )
    answers = []
    for number, (values, intercept) in enumerate(zip(answer.values, intercepts, strict=True)):
        if answer.kind != "w" and np.size(values) == model.data.n_given:
            values = np.asarray(values)[model.given_rows(number)]
        answers.append(replace(answer, values=values, b=intercept))

    def judged(number: int, aim: float) -> Result:
        return replace(
            _judged(model.part(number), answers[number], for_a_part(settings, model), aim), _classifier=None
        )

    parts = [judged(number, settings.tol) for number in range(count)]
    parts = sharpened(parts, settings, lambda number, _, aim: judged(number, aim))
    return combined(model, parts, settings, clock.now() - start)


def _judged(model: SingleModel, answer: Answer, settings: Settings, aim: float | None = None) -> Result:
    if model.dual is not None and (answer.kind != "alpha" or answer.b is not None):
        raise InputError(f"{model.name} is a dual, whose objective says nothing of w or b. Give alpha alone.")
    if answer.b is None and model.data.intercept and not _finds_its_b(model):
        raise InputError(f"give b too: the best one is not known for {model.name}.")
    count = len(model.data.labels) if model.multiclass else 1
    if answer.b is None:
        b = np.zeros(count)
    else:
        b = np.array([finite_number("b", entry) for entry in np.ravel(answer.b).tolist()])
    if len(b) != count or (model.multiclass and np.shape(answer.values)[:1] != (count,)):
        raise InputError(f"b must have {count} entries, and {answer.kind} as many rows.")
    if b.any() and not model.data.intercept:
        raise InputError(f"b is not 0, but the model has no intercept. {answer.note}".strip())
    if model.multiclass:
        if model.loss is not None:  # What all of b share changes nothing, and our formulations have it at 0.
            b = b - b.mean()
        u = np.array([_weights(model, replace(answer, values=row)) for row in answer.values]).T
        candidate = Candidate(u, model.centred_intercept(u, b))
    else:
        u = _weights(model, answer)
        candidate = Candidate(u, model.centred_intercept(u, float(b[0])))
    if model.dual is not None:
        candidate = replace(candidate, entries=np.r_[np.ravel(answer.values)[model.data.kept], 0])
    elif answer.kind == "coefficients" and _solves_for_linear_coefficients(model):
        # Other coefficients give the same w, and the formulation may tell them apart.
        candidate = replace(candidate, entries=np.r_[np.ravel(answer.values)[model.data.kept], candidate.b])
    given = _Given(answer, candidate)
    return next(results_along(model, [model.regularisation], given, settings, aim=aim)).result


def _solves_for_linear_coefficients(model: SingleModel) -> bool:
    return model.is_conic and isinstance(model.parametrisation, AsLinearCoefficients)


def _finds_its_b(model: SingleModel) -> bool:
    if not model.is_conic:
        return isinstance(model, BuiltIn)
    return model.with_the_same_text().reduction.at(model.regularisation.lam).finds_b_afterwards


def _weights(model: SingleModel, answer: Answer) -> Array:
    data = model.data
    kind = answer.kind
    length = data.X.shape[1] if kind == "w" else data.n_given
    each = "feature" if kind == "w" else "row"
    try:
        values = np.array(dense(answer.values), dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{kind} must hold numbers.") from None
    if not values.size == max(values.shape, default=1) == length:
        raise InputError(
            f"{kind} must have one entry for each {each}, {length} in all, but its shape is {values.shape}."
        )
    values = values.ravel()
    if not np.all(np.abs(values) < 1e150):
        raise InputError(f"{kind} contains NaN or infinity.")
    if kind == "w":
        if not model.linear:
            raise InputError(
                f"with the kernel {model.kernel} there is no w: give coefficients. {answer.note}".strip()
            )
        return values
    if kind == "alpha" and (not model.penalty.is_ridge or not (isinstance(model, BuiltIn) or model.dual)):
        raise InputError(
            "alpha gives w = Σ α y x only in a dual, or with our L2 penalty and no penalty_factor. "
            "Give w or coefficients."
        )
    if kind == "alpha" and values.min() < -1e-3 * values.max():
        raise InputError(
            "alpha has negative entries. If they are the products αy, give them as coefficients."
        )
    if np.delete(values, data.kept).any():
        raise InputError(f"{kind} is not zero on a row of weight 0, which the model leaves out.")
    coefficients = values[data.kept] * (data.y if kind == "alpha" else 1)
    return data.X.T @ coefficients if model.linear else coefficients


@dataclass
class _Given(Backend):
    answer: Answer
    candidate: Candidate

    gives_multipliers = False

    def __post_init__(self) -> None:
        self.name = self.answer.source
        self.keeps_its_b = self.answer.b is not None

    def objection(self, model: SingleModel) -> str | None:
        return None

    def prepare(self, model: SingleModel, features: Features, settings: Settings) -> Solver:
        def offer(_: Regularisation, monitor: Monitor) -> Claim:
            monitor.offer(self.candidate)
            return Claim(SolverStatus.GIVEN, self.name, note=self.answer.note)

        return offer
