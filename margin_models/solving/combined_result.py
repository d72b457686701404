"""The Result of many classes, from those of its parts."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import listing
from ..formulations.binary_reduction import BinaryReduction
from ..linalg.arrays import Array
from ..results.asymptote import Asymptote, as_rows
from ..results.classifier import Classifier
from ..results.result import Result, Status
from ..solvers import Settings
from ..utils import clock
from .status import WITHIN_ABS_TOL, ReportedBounds, abs_tol_advice, finite_or_none, problem_record

_WEAKEST_FIRST = (
    Status.FAILED, Status.LIMIT, Status.UNCERTIFIED, Status.INACCURATE,
    Status.NOT_SEPARABLE, Status.NO_MINIMIZER, Status.OPTIMAL,
)  # fmt: skip
_TIMES = ("build_seconds", "solve_seconds", "check_seconds")
# Each round knows the sum better than the last, and so how small a gap the parts need.
_MOST_ROUNDS = 3
# Rounding leaves no part a gap much below this.
_FINEST_AIM = 1e-13


def for_a_part(settings: Settings, model: BinaryReduction) -> Settings:
    """The parts' bounds are summed, so they share `abs_tol`."""
    return replace(settings, abs_tol=settings.abs_tol / len(model.sides))


def sharpened(
    parts: Sequence[Result], settings: Settings, solve_again: Callable[[int, Result, float], Result | None]
) -> list[Result]:
    """The parts, with smaller gaps where their objectives cancel and leave the whole a gap above `tol`.

    `solve_again` gets a part's number, its result so far, and the gap to aim for.
    """
    parts = list(parts)
    aim = tol = settings.tol
    for _ in range(_MOST_ROUNDS):
        if not _falls_short(parts, settings) or aim <= _FINEST_AIM:
            break
        whole = _bounds(parts)
        size = math.fsum(abs(part.objective or 0) for part in parts)
        if not size or whole["lower_bound"] is None or whole["upper_bound"] is None:
            break
        least_sum = max(whole["lower_bound"], -whole["upper_bound"], 0)
        # While the sum may be 0, nothing says how small a gap will do.
        needed = tol * least_sum / size / 2 if least_sum else aim / 1000
        aim = max(min(needed, aim / 10), _FINEST_AIM)
        for number, part in enumerate(parts):
            if (part.gap or 0) > aim and (again := solve_again(number, part, aim)) is not None:
                parts[number] = better_of(part, again)
    return parts


def better_of(first: Result, second: Result) -> Result:
    """Of two solves of one part, the one that got further, charged with the work of both."""

    def shortfall(result: Result) -> tuple[bool, bool, float]:
        gap = math.inf if result.gap is None else result.gap
        return not result.certified, result.b is None, gap

    work = {name: getattr(first, name) + getattr(second, name) for name in (*_TIMES, "iterations")}
    return replace(min(second, first, key=shortfall), **work, _classifier=None)


def _falls_short(parts: Sequence[Result], settings: Settings) -> bool:
    """Whether each part is within the tolerances and their sum is not. A mere separator has no gap."""
    if any(part.status != Status.OPTIMAL or (part.gap is None and part.objective is None) for part in parts):
        return False
    bounds = _bounds(parts)
    is_within_tol = bounds["gap"] is not None and bounds["gap"] <= settings.tol
    return not (is_within_tol or _is_within_abs_tol(bounds, settings))


def _is_within_abs_tol(bounds: ReportedBounds, settings: Settings) -> bool:
    return settings.abs_tol > 0 and _width(bounds) <= settings.abs_tol


def _width(bounds: ReportedBounds) -> float:
    lower, upper = bounds["lower_bound"], bounds["upper_bound"]
    if lower is not None and upper is not None:
        return upper - lower
    # Bounds that are too small for doubles are not reported.
    return 0.0 if bounds["objective"] is None and bounds["gap"] is not None else math.inf


def combined(model: BinaryReduction, parts: Sequence[Result], settings: Settings, seconds: float) -> Result:
    """The parts come without their classifiers, and are given rows of the whole one, which they share."""
    started = clock.now() - seconds
    ranks = [_WEAKEST_FIRST.index(part.status) for part in parts]
    weakest_number = int(np.argmin(ranks))
    weakest = parts[weakest_number]
    classifier = _classifier(model, parts)
    labels = model.data.labels.tolist()
    message = weakest.message
    if weakest.status != Status.OPTIMAL:
        negative, positive = model.sides[weakest_number]
        pair = f"{labels[positive]!r} against {'the rest' if negative is None else repr(labels[negative])}"
        as_weak = ranks.count(min(ranks))
        message = f"{as_weak:,} of the {len(parts):,} parts are {weakest.status}. For {pair}: {message}"
    status = weakest.status
    bounds = _bounds(parts)
    if _falls_short(parts, settings):
        status = Status.INACCURATE.value
        message = f"{_shortfall(bounds, settings.tol)} {message}".strip()
    elif status == Status.INACCURATE and _is_within_abs_tol(bounds, settings):
        status = Status.OPTIMAL.value  # One part took more than its share, and another less.
        message = WITHIN_ABS_TOL
    whole = Result(
        status=status,
        solver_status=weakest.solver_status,
        message=message,
        algorithm=f"{model.multiclass}: {listing(dict.fromkeys(part.algorithm for part in parts), most=3)}",
        **{
            name: getattr(weakest, name)
            for name in ("formulation", "loss", "solver", "lam", "C", "log10_lam", "l1_ratio", "params")
        },
        **bounds,
        w=np.array([part.w for part in parts]) if classifier and model.linear else None,
        b=np.array([part.b for part in parts]) if classifier else None,
        support=_support(model, parts),
        iterations=sum(part.iterations for part in parts),
        **_times(parts, clock.now() - started),
        _problem=problem_record(model, settings.tol, settings.abs_tol),
        _auto_packages=tuple(package for part in parts for package in part._auto_packages),
        _classifier=classifier,
        parts=tuple(parts),
    )
    return whole._sharing() if classifier else whole


def _support(model: BinaryReduction, parts: Sequence[Result]) -> Array | None:
    if any(part.support is None for part in parts):
        return None
    supports = [model.given_rows(number)[part.support] for number, part in enumerate(parts)]
    return np.unique(np.concatenate(supports))


def _times(parts: Sequence[Result], seconds: float) -> dict[str, Any]:
    """They add up to the clock's `seconds`: parts may run side by side, and what is no part's is building."""
    times = {name: _sum(parts, name) or 0.0 for name in _TIMES}
    summed = sum(times.values())
    if summed > seconds:
        return {name: spent * seconds / summed for name, spent in times.items()}
    return times | {"build_seconds": times["build_seconds"] + seconds - summed}


def _sum(parts: Sequence[Result], name: str) -> float | None:
    values = [getattr(part, name) for part in parts]
    return None if None in values else math.fsum(values)


def _shortfall(bounds: ReportedBounds, tol: float) -> str:
    if bounds["gap"] is None or (bounds["lower_bound"] or 0) < 0 < (bounds["upper_bound"] or 0):
        cause = (
            "Each part is optimal, but the sum of their objectives may be 0, where no relative gap closes."
        )
        return f"{cause} {abs_tol_advice(_width(bounds))}" if 0 < _width(bounds) < math.inf else cause
    return (
        f"Each part is optimal, but their objectives cancel, and the sum's gap is {bounds['gap']:.1e}, "
        f"above tol = {tol:g}."
    )


def _bounds(parts: Sequence[Result]) -> ReportedBounds:
    objective, lower, upper = (_sum(parts, name) for name in ("objective", "lower_bound", "upper_bound"))
    gap = log10_objective = math.nan
    if all(part.log10_objective is not None for part in parts):
        # All are positive, and may be too small for doubles.
        logarithms = np.array([part.log10_objective for part in parts], float)
        shares = 10 ** (logarithms - logarithms.max())
        gap = float(shares @ np.array([part.gap for part in parts], float) / shares.sum())
        log10_objective = float(logarithms.max() + np.log10(shares.sum()))
    elif objective is not None and objective > 0:
        log10_objective = math.log10(objective)
    if objective and lower is not None and upper is not None:
        gap = (upper - lower) / abs(objective)
    elif lower == upper == 0 and math.isnan(gap):
        gap = 0.0
    return ReportedBounds(
        objective=objective,
        log10_objective=finite_or_none(log10_objective),
        lower_bound=lower,
        upper_bound=upper,
        gap=finite_or_none(gap),
    )


def _classifier(model: BinaryReduction, parts: Sequence[Result]) -> Classifier | None:
    data = model.data
    points = None
    if any(part.b is None for part in parts):
        return None
    b = np.array([part.b for part in parts])
    asymptote = None
    if any(part._asymptote for part in parts):
        lines = [part._asymptote or Asymptote.at_rest(as_rows(part.w, part.b)) for part in parts]
        asymptote = Asymptote.stacked(lines)
        weights, b = asymptote.far_point(many_classes=True)
    elif model.linear:
        weights = np.array([part.w for part in parts])
    else:
        used = [
            (model.given_rows(number), np.asarray(part.coefficients)) for number, part in enumerate(parts)
        ]
        numbers = np.unique(np.concatenate([rows[c != 0] for rows, c in used]))
        weights = np.array([np.bincount(rows, c, data.n_given)[numbers] for rows, c in used])
        points = model.support_points[np.searchsorted(data.kept, numbers)]
    gives_probabilities = model.scores_are_log_odds and model.multiclass == "ovr"
    return Classifier(
        weights=weights,
        b=b,
        kernel=model.kernel,
        support_points=points,
        labels=data.labels.copy(),
        n_features=data.X.shape[1],
        feature_names=data.feature_names,
        layout=data.origin and data.origin.layout,
        loaded=data.origin and data.origin.preparation,
        gives_probabilities=gives_probabilities,
        multiclass=model.multiclass,
        asymptote=asymptote,
    )
