"""The Result of many classes, from those of its parts."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import listing
from ..formulations.parts import InParts
from ..results.classifier import Classifier
from ..results.result import Result, Status
from .verdict import problem_record

_WEAKEST_FIRST = (
    Status.FAILED, Status.LIMIT, Status.UNCERTIFIED, Status.INACCURATE,
    Status.NOT_SEPARABLE, Status.NO_MINIMIZER, Status.OPTIMAL,
)  # fmt: skip


def combined(model: InParts, parts: Sequence[Result], tol: float, seconds: float) -> Result:
    """The parts come without their classifiers, and are given rows of the whole one, which they share."""
    ranks = [_WEAKEST_FIRST.index(Status(part.status)) for part in parts]
    weakest, classifier = parts[int(np.argmin(ranks))], _classifier(model, parts)
    labels, message = model.data.labels.tolist(), weakest.message
    if weakest.status != Status.OPTIMAL:
        negative, positive = model.sides[int(np.argmin(ranks))]
        pair = f"{labels[positive]!r} against {'the rest' if negative is None else repr(labels[negative])}"
        message = (
            f"{ranks.count(min(ranks))} of the {len(parts)} parts are {weakest.status}. For {pair}: {message}"
        )
    # The parts ran side by side, so their times are cut to the clock's.
    times = {name: _sum(parts, name) or 0.0 for name in ("build_seconds", "solve_seconds", "check_seconds")}
    times = {name: own * min(seconds / (sum(times.values()) or 1), 1) for name, own in times.items()}
    supports = [
        model.given_rows(number)[part.support]
        for number, part in enumerate(parts)
        if part.support is not None
    ]
    whole = Result(
        status=weakest.status,
        solver_status=weakest.solver_status,
        message=message,
        algorithm=f"{model.multiclass}: {listing(dict.fromkeys(part.algorithm for part in parts), most=3)}",
        **{
            name: getattr(weakest, name)
            for name in ("formulation", "loss", "solver", "lam", "C", "log10_lam", "l1_ratio", "params")
        },
        **_bounds(parts),
        w=classifier.weights if classifier and model.linear else None,
        b=classifier.b if classifier else None,
        support=np.unique(np.concatenate(supports)) if len(supports) == len(parts) else None,
        iterations=sum(part.iterations for part in parts),
        **times,  # type: ignore[arg-type]
        _problem=problem_record(model, tol),
        _classifier=classifier,
    )
    return replace(whole, parts=tuple(parts))._sharing()


def _sum(parts: Sequence[Result], name: str) -> float | None:
    values = [getattr(part, name) for part in parts]
    return None if None in values else math.fsum(values)


def _bounds(parts: Sequence[Result]) -> dict[str, Any]:
    bounds = {name: _sum(parts, name) for name in ("objective", "lower_bound", "upper_bound")}
    objective, lower, upper = bounds.values()
    logarithms, gaps = (
        np.array([getattr(part, name) for part in parts], float) for name in ("log10_objective", "gap")
    )
    shares = 10 ** (logarithms - logarithms.max())
    if objective and lower is not None and upper is not None:
        gap = (upper - lower) / abs(objective)
    else:  # The objectives may be too small for doubles.
        gap = float(shares @ gaps / shares.sum())
    log10_objective = float(logarithms.max() + np.log10(shares.sum()))
    return bounds | {
        name: None if math.isnan(value) else value
        for name, value in (("gap", gap), ("log10_objective", log10_objective))
    }


def _classifier(model: InParts, parts: Sequence[Result]) -> Classifier | None:
    data, points = model.data, None
    if any(part.b is None for part in parts):
        return None
    if model.linear:
        weights = np.array([part.w for part in parts])
    else:
        used = [
            (model.given_rows(number), np.asarray(part.coefficients)) for number, part in enumerate(parts)
        ]
        numbers = np.unique(np.concatenate([rows[c != 0] for rows, c in used]))
        weights = np.array([np.bincount(rows, c, data.n_given)[numbers] for rows, c in used])
        points = model.support_points[np.searchsorted(data.kept, numbers)]
    gives_probabilities = bool(model.loss and model.loss.is_likelihood) and model.multiclass == "ovr"
    return Classifier(
        weights, np.array([part.b for part in parts]), model.kernel, points, data.labels.copy(),
        data.X.shape[1],
        data.feature_names, gives_probabilities, multiclass=model.multiclass,
    )  # fmt: skip
