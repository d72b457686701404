"""Logistic regression with no minimiser: the limit of the classifiers whose objective falls to the infimum.

The rows fall into two sets. One direction separates all of the first, whose loss vanishes along it. The
second lies on that direction's hyperplane, and has a minimiser of its own (Ji and Telgarsky, 2019). In the
multinomial it is a row's margins, one for each rival class, that are so divided.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, cast

import numpy as np

from ..certificate.fenchel import RecedingDirection
from ..formulations import BuiltIn, SingleModel
from ..formulations.joint import MultinomialModel
from ..linalg.arrays import Array, column_range
from ..problem.features import Features
from ..problem.labelling import Labelling
from ..problem.losses import Softmax
from ..problem.problem import Problem
from ..problem.regularisation import Regularisation
from ..results.asymptote import CERTAIN, Asymptote, as_rows, products
from ..results.result import Result, Status
from ..results.solver_status import SolverStatus
from ..results.standard_errors import covariance
from ..solvers import Claim, Settings, choose
from ..solvers.backend import Solver
from ..solvers.monitor import Monitor, OutOfBudget
from .status import result_of
from .zero_weights import zero_weights_of

Logistic = BuiltIn | MultinomialModel
Run = Callable[[Solver, Regularisation, Monitor], Claim]

# An entry of a direction that moves the scores by less than this share of the most that any does is noise.
_NOISE = 1e-9


@dataclass(frozen=True, eq=False, repr=False)
class _AmongTheRivalsLeft(MultinomialModel):
    """It has no cvxpy text of its own, so it is for the native solver alone."""

    counted: Array = field(kw_only=True)

    def core(self, features: Features, regularisation: Regularisation) -> Problem:
        return replace(
            super().core(features, regularisation), loss=Softmax(len(self.data.labels), self.counted)
        )


def without(model: Any, separated: Array) -> Logistic:
    """The model of the margins that are not separated."""
    data = model.data
    if model.multiclass:
        shared = {name: getattr(model, name) for name in ("loss", "penalty", "multiclass")}
        return _AmongTheRivalsLeft(model.name, data, model.regularisation, counted=~separated, **shared)
    rows = np.flatnonzero(~separated)
    rest = replace(data, X=data.X[rows], y=data.y[rows], weights=data.weights[rows], kept=data.kept[rows])
    return model.on(rest, model.defect, model.regularisation)


class _Division(NamedTuple):
    direction: RecedingDirection
    fit: Result | None  # to what the direction leaves; None if that is nothing
    claim: Claim


def result_in_the_limit(
    model: SingleModel, regularisation: Regularisation, solver: str, monitor: Monitor, claim: Claim,
    settings: Settings, run: Run,
) -> tuple[Result, Claim]:  # fmt: skip
    """The result once a direction has been found, and the claim that ended the work.

    No solver can converge on the model itself, so whichever was asked for, ours fit the rest.
    """
    model = cast(Logistic, model)
    certifier = model.certifier(model.linear_features, regularisation)
    direction, fit, last = _divided(model, regularisation, monitor, settings, run)
    if fit is not None:
        claim = replace(claim, algorithm=f"{claim.algorithm}, then {last.algorithm}", limit=last.limit)
        claim = replace(claim, auto_packages=claim.auto_packages + last.auto_packages)
    if fit is not None and fit.w is None:  # The direction alone would be no classifier of the rest.
        monitor.certifier.direction = None
        claim = replace(claim, fault=None if claim.limit else fit.message, note="There is no minimiser.")
        return result_of(model, regularisation, solver, monitor, claim), claim
    if not cast(RecedingDirection, monitor.certifier.direction).separated.all():
        with suppress(OutOfBudget), monitor.budget.checking():
            direction = certifier.widest(direction, monitor.poll) or direction
    monitor.certifier.direction = direction
    result = result_of(model, regularisation, solver, monitor, claim)
    labelling = certifier.problem.labelling
    asymptote = _asymptote(model, certifier.unpenalised, labelling, direction, fit)
    status, sentence = _verdict(model, labelling, direction.separated, asymptote, fit)
    w, b = asymptote.far_point(bool(model.multiclass))
    result = replace(result, status=status, finite_fit=fit, _asymptote=asymptote)
    if status == Status.NO_MINIMIZER:
        result = replace(result, message=f"{result.message} {sentence}")
    else:
        result = replace(result, message=f"There is no minimiser. {sentence}", w=w, b=b)
    spread = fit._fitted.covariance if fit else None
    return result._with_classifier(weights=w, b=b, asymptote=asymptote, covariance=spread), claim


def _divided(
    model: Logistic, regularisation: Regularisation, whole: Monitor, settings: Settings, run: Run
) -> _Division:
    """Take away what a direction separates, until the rest has a minimiser or nothing is left."""
    direction = cast(RecedingDirection, whole.certifier.direction)
    limits = Settings(whole.tol, settings.time_limit, settings.max_iter, memory_mb=settings.memory_mb)
    name = "native" if model.multiclass else "auto"
    certifier = model.certifier(model.linear_features, regularisation)
    while not direction.separated.all():
        rest = without(model, direction.separated)
        features = rest.linear_features
        monitor = Monitor(rest.certifier(features, regularisation), whole.tol, whole.budget)
        claim = run(choose(rest, name, limits).prepare(rest, features, limits), regularisation, monitor)
        if monitor.certifier.direction is None:
            with suppress(OutOfBudget), monitor.budget.checking():
                zero_weights_of(rest, features).put_in_place(regularisation, monitor)
            return _Division(direction, result_of(rest, regularisation, name, monitor, claim), claim)
        direction = certifier.joined(direction, cast(RecedingDirection, monitor.certifier.direction))
    return _Division(direction, None, Claim(SolverStatus.NOT_RUN, "not run"))


def separated_by(asymptote: Asymptote, model: SingleModel, labelling: Labelling) -> Array:
    """The training margins that are infinite in the classifier's own predictions."""
    leads = asymptote.leads(model.data.X, joint=bool(model.multiclass))
    return labelling.margins(leads if model.multiclass else leads[:, 0]) > 0


def _verdict(
    model: Logistic, labelling: Labelling, separated: Array, asymptote: Asymptote, fit: Result | None
) -> tuple[str, str]:
    """The status is certified only if the whole of the classifier is."""
    if not np.array_equal(separated_by(asymptote, model, labelling), separated):
        return Status.INACCURATE.value, (
            "Rounding hides which rows the receding direction separates. Scale X, or penalise every weight."
        )
    if fit is None:
        return Status.NO_MINIMIZER.value, "The direction separates every row."
    count = np.count_nonzero(separated.reshape(len(separated), -1).any(axis=1))
    what = f"{count:,} of the {len(separated):,} rows" + (" from a rival class" if model.multiclass else "")
    if fit.status == Status.OPTIMAL:
        return (
            Status.NO_MINIMIZER.value,
            f"The direction separates {what}, and `finite_fit` decides the rest.",
        )
    return (
        fit.status,
        f"A direction separates {what}, but the fit to the rest is not certified. {fit.message}",
    )


def _asymptote(
    model: Logistic, free: Array, labelling: Labelling, found: RecedingDirection, fit: Result | None
) -> Asymptote:
    data = model.data
    separated = found.separated
    direction = as_rows(found.u.T, found.b)
    direction = direction - np.transpose(labelling.shared(direction.T))
    finite = np.zeros(direction.shape) if fit is None else as_rows(fit.w, fit.b)

    def margins(rows: Array) -> Array:
        scores = products(data.X, rows)
        return labelling.margins(scores if model.multiclass else scores[:, 0])

    along = margins(direction)
    at_the_start = margins(finite)
    floor = CERTAIN + np.abs(at_the_start[~separated]).max(initial=0)
    # With twice the least length, `Asymptote.scores` are those of the far point on every training row.
    is_clear = separated & (along > 0)
    stretch = np.max(2 * (floor + np.abs(at_the_start[is_clear])) / along[is_clear], initial=1e-300)
    slack = 2 * stretch * np.abs(along[~separated]).max(initial=0)
    growth = _growth(model, direction, free)
    undetermined = _undetermined(model, separated, free) & ~growth.any(axis=0)
    each = np.ones(len(direction))
    return Asymptote(
        finite, stretch * direction, slack * each, floor * each, growth, np.outer(each, undetermined)
    )


def _growth(model: Logistic, direction: Array, free: Array) -> Array:
    """The direction, without what changes no training margin.

    Otherwise one level of a text column, or one class, would seem to take all the others with it.
    """
    data = model.data
    X = data.X[:, free]
    rows = direction[:, [*free, -1]]
    reach = np.r_[np.abs(column_range(X)).max(axis=0), 1]
    rows = rows / np.abs(products(X, rows)).max()
    if model.multiclass:
        rows = rows - np.sort(rows, axis=0)[len(rows) // 2]
    for row in rows if len(free) < len(data.y) else ():
        spread = covariance(X, data.weights, row[:-1], row[-1], data.intercept)
        if spread is not None and spread.estimates is not None:
            row[:] = spread.estimates
    effects = np.abs(rows) * reach
    growth = np.zeros(direction.shape)
    growth[:, [*free, -1]] = np.where(effects > _NOISE * effects.max(), rows, 0.0)
    return growth


def _undetermined(model: Logistic, separated: Array, free: Array) -> Array:
    """The unpenalised entries of (w, b) whose columns vary only among the separated rows."""
    data = model.data
    rest = np.flatnonzero(~separated.reshape(len(separated), -1).all(axis=1))

    def varies(X: Any) -> Array:
        low, high = column_range(X)
        return low < high if data.intercept else (low != 0) | (high != 0)

    is_free = np.isin(np.arange(data.X.shape[1]), free)
    if len(rest) == 0:
        return np.r_[is_free & varies(data.X), data.intercept]
    return np.r_[is_free & varies(data.X) & ~varies(data.X[rest]), False]
