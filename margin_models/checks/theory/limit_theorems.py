"""Claims 5 to 7: where the soft margin and logistic regression go as λ runs to its limit."""

import itertools
import math

import cvxpy as cp
import numpy as np
from scipy import linalg

from ...formulations.factories import logistic, soft_margin
from ...linalg.arrays import dense, squared_norms
from ...results.check import DoesNotApply, Finding, claim
from ...results.result import Status
from ...solving.solve import solve_path
from ...utils.limits import dense_excess
from .evidence import Evidence, radius, sharp

_DEPTHS = (-2.0, -10.0, -100.0, -1e3, -1e4, -1e5, -1e6)


def exact_from(evidence: Evidence) -> float:
    """2 max α / weight, for the optimal α that makes this least.

    The optimal α are those on the margin's rows that give the same Σ α y [x, 1] as any one of them.
    """
    assert evidence.hard.alpha is not None
    alpha = evidence.hard.alpha
    rows = np.flatnonzero((evidence.margins(evidence.hard) <= 1 + 1e-7) | (alpha > 1e-9 * alpha.max()))
    if excess := dense_excess("The rows on the margin", len(rows), evidence.X.shape[1], copies=4):
        raise DoesNotApply(excess)
    points = dense(evidence.X[rows])
    weights = evidence.weights[rows]
    signed = evidence.y[rows, None] * np.c_[points - points[0], np.ones(len(rows))]
    basis = linalg.orth(signed / np.maximum(np.abs(signed).max(axis=0), 1e-300), rcond=1e-12)
    level = float((alpha[rows] / weights).max())
    if basis.shape[1] == len(rows):
        return 2 * level
    other = cp.Variable(len(rows), nonneg=True)
    height = cp.Variable()
    same_hyperplane = basis.T @ other == basis.T @ alpha[rows] / level
    cp.Problem(cp.Minimize(height), [same_hyperplane, other <= height * weights]).solve("HIGHS")
    return 2 * level * float(height.value)


@claim(
    "The soft margin becomes the hard margin as λ grows: the hinge exactly, the squared hinge in the limit"
)
def soft_becomes_hard(evidence: Evidence) -> Finding:
    hard = evidence.hard
    threshold = exact_from(evidence)
    assert hard.w is not None and hard.lower_bound is not None  # noqa: PT018

    def at(factor: float, loss: str) -> tuple[float, float, bool]:
        """The distance from the hard margin's w, what the gaps explain of it, and if it is cheaper."""
        soft = sharp(evidence.model(soft_margin, lam=factor * threshold, loss=loss))
        cheaper = soft.objective < hard.lower_bound  # type: ignore[operator]
        size = float(linalg.norm(hard.w))
        return float(linalg.norm(soft.w - hard.w)) / size, (radius(soft) + radius(hard)) / size, cheaper  # type: ignore[operator]

    above, allowed, _ = at(1.0001, "hinge")
    below, _, differs = at(0.9, "hinge")
    squared = [at(factor, "squared_hinge") for factor in (1, 10, 100)]
    distances = [distance for distance, _, _ in squared]
    approaches = all(cheaper for _, _, cheaper in squared) and distances == sorted(distances, reverse=True)
    return (
        above <= allowed and differs and approaches,
        f"The hinge equals it from λ = {threshold:.8g}: just above that, w differs by {above:.0e}, "
        f"and at 0.9 times it by {below:.0e}. At 1, 10 and 100 times it, "
        f"the squared hinge is {', '.join(f'{d:.0e}' for d in distances)} away.",
        {"threshold": threshold, "hinge_above": above, "hinge_below": below, "squared_hinge": distances},
    )


@claim("Logistic regression has no minimiser on separable data at λ = 0, and exactly one for λ > 0")
def logistic_minimiser(evidence: Evidence) -> Finding:
    cold = sharp(evidence.model(logistic, lam=1.0))
    warm = solve_path(evidence.model(logistic), [1e4, 1.0])[1]
    if warm.status != Status.OPTIMAL:
        raise DoesNotApply(f"It cannot be decided: logistic is {warm.status}. {warm.message}")
    apart = float(linalg.norm(cold.w - warm.w))  # type: ignore[operator]
    unique = apart <= radius(cold) + radius(warm)
    penalised = f"At λ = 1, two different starts end {apart:.0e} apart."
    unpenalised = sharp(evidence.model(logistic, lam=0))
    if unpenalised.status != Status.NO_MINIMIZER:
        if unique and not evidence.separable:
            raise DoesNotApply(
                f"The classes overlap, so a minimiser exists at λ = 0 too. {penalised}", apart=apart
            )
        return False, f"At λ = 0 the status is {unpenalised.status}. {penalised}", {"apart": apart}
    assert unpenalised.w is not None
    margins = evidence.y * (evidence.X @ unpenalised.w + unpenalised.b)
    rounding = 1e-9 * (abs(evidence.X) @ np.abs(unpenalised.w) + abs(unpenalised.b or 0))
    off = int(np.sum(margins > rounding))
    return (
        bool(np.all(margins >= -rounding)) and off > 0 and unique,
        f"At λ = 0 the loss falls for ever along a hyperplane that has {off} rows on their own side, "
        f"{int(np.sum(np.abs(margins) <= rounding))} on it and {int(np.sum(margins < -rounding))} on the "
        f"wrong side. {penalised}",
        {"w": unpenalised.w.tolist(), "b": unpenalised.b, "rows_off_it": off, "apart": apart},
    )


@claim("(w, b)/‖w‖ of logistic regression tends to the maximum-margin hyperplane as λ → 0")
def logistic_tends_to_svm(evidence: Evidence) -> Finding:
    target = evidence.hyperplane(evidence.hard)
    path = solve_path(evidence.model(logistic), log10_lam=_DEPTHS, solver="native")
    if doubtful := [result for result in path if result.status != Status.OPTIMAL]:
        raise DoesNotApply(
            f"It cannot be decided: at log10 λ = {doubtful[0].log10_lam:g}, {doubtful[0].message}"
        )
    distances = [evidence.hyperplane(result).distance(target) for result in path]
    # The distance falls like 1/ln(1/λ), tenfold at each of the last depths, until the target's own error.
    floor = radius(evidence.hard) / target.norm * (1 + math.sqrt(squared_norms(evidence.X).max()))
    falls = all(later <= max(earlier / 3, floor) for earlier, later in itertools.pairwise(distances[-3:]))
    shown = ", ".join(f"{distances[index]:.3g} at 1e{_DEPTHS[index]:.0f}" for index in (0, 1, 3, -1))
    return falls, f"The distance, by λ: {shown}.", {"log10_lambda": list(_DEPTHS), "distance": distances}
