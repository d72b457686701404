"""Judging an answer that was made elsewhere."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..backends import Claim, Settings
from ..backends.base import Backend, Solver
from ..backends.monitor import Monitor
from ..certificate.assessment import Candidate
from ..errors import InputError, finite_number
from ..formulations import Model
from ..numerics.arrays import Array, dense
from ..problem.features import Features
from ..problem.regularisation import Regularisation
from ..results.result import Result
from .fitted import Answer, answer_of
from .solve import checked_model, results_along


def certify(
    model: Model, fitted: Any = None, *, w: Any = None, b: float | None = None, alpha: Any = None,
    coefficients: Any = None, tol: float = 1e-6,
) -> Result:  # fmt: skip
    """A Result for someone else's answer, judged as it is given. Its gap is its true distance from the
    optimum.

    Give one of: a fitted SVC, LinearSVC, SGDClassifier or LogisticRegression; w; `coefficients`, one for each
    row, with f(x) = Σ coefficientsᵢ k(xᵢ, x) + b; or `alpha`, which stands for the coefficients αy. Without
    b, an answer gets the best one.
    """
    model = checked_model(model)
    given = {"fitted": fitted, "w": w, "alpha": alpha, "coefficients": coefficients}
    names = [name for name, value in given.items() if value is not None]
    if len(names) != 1 or (fitted is not None and b is not None):
        raise InputError("certify takes one of: a fitted model; w and b; coefficients and b; alpha and b.")
    b = None if b is None else finite_number("b", np.asarray(b).item() if np.size(b) == 1 else b)
    answer = answer_of(fitted, model) if fitted is not None else Answer(names[0], given[names[0]], b)
    if answer.b and not model.data.intercept:
        raise InputError(f"b is {answer.b:g}, but the model has no intercept. {answer.note}".strip())
    u = _weights(model, answer)
    if answer.b is None and model.data.intercept and model.loss is None:
        raise InputError(f"give b too: the best one is not known for {model.name}.")
    backend = _Given(answer, Candidate(u, model.centred_intercept(u, answer.b or 0.0)))
    return next(results_along(model, [model.regularisation], backend, Settings(tol))).result


def _weights(model: Model, answer: Answer) -> Array:
    data, kind = model.data, answer.kind
    length, each = (data.X.shape[1], "feature") if kind == "w" else (data.n_given, "row")
    try:
        values = np.array(dense(answer.values), dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{kind} must hold numbers.") from None
    if not values.size == max(values.shape, default=1) == length:
        raise InputError(
            f"{kind} must have one entry for each {each}, {length} in all, but its shape is {values.shape}."
        )
    if not np.all(np.abs(values := values.ravel()) < 1e150):
        raise InputError(f"{kind} contains NaN or infinity.")
    if kind == "w":
        if not model.linear:
            raise InputError(
                f"with the kernel {model.kernel} there is no w: give coefficients or alpha. {answer.note}".strip()
            )
        return values
    if kind == "alpha" and (model.l1_ratio or model.loss is None):
        raise InputError(
            "alpha gives w = Σ α y x only in a built-in model with the L2 penalty. Give w or coefficients."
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
        self.name, self.keeps_its_b = (
            self.answer.source,
            self.answer.b is not None or not self.candidate.u.size,
        )

    def objection(self, model: Model) -> str | None:
        return None

    def prepare(self, model: Model, features: Features, settings: Settings) -> Solver:
        def offer(_: Regularisation, monitor: Monitor) -> Claim:
            monitor.offer(self.candidate)
            return Claim("given", self.name, note=self.answer.note)

        return offer
