"""A classifier with its multipliers, which the methods for losses with kinks start from and hand on."""

import math
from dataclasses import dataclass

import numpy as np

from ...certificate.assessment import Candidate
from ...linalg.arrays import Array
from ...problem.risk import Risk
from ..monitor import Monitor
from .extrapolation import Earlier
from .newton import Point, Subproblem

# A gap that shows the active set to be the right one.
EXACT = 1e-11
# The first parabola's steepness × the rows' squared spread stays below these. The first is for the
# ridge penalty with an upper bound on α.
_FIRST_STEEPNESS_BOUNDED = 1e6
_FIRST_STEEPNESS = 1e3
# Balancing and rescaling leave a multiplier a hair below its bound, where it would pass for a free one.
_AT_THE_BOUND = 1 - 1e-4


@dataclass(frozen=True, eq=False)
class State:
    point: Point
    alpha: Array
    sigma: float
    settled: bool = False  # the last round left every multiplier on the same side of its bounds

    @property
    def candidate(self) -> Candidate:
        return Candidate(self.point.u, self.point.b, self.alpha)

    def free(self, upper_bound: Array) -> Array:
        """Which multipliers lie strictly between their bounds."""
        return (self.alpha > 0) & (self.alpha < upper_bound)

    @classmethod
    def resuming(cls, point: Point, alpha: Array, risk: Risk) -> "State":
        """Near a solution the parabola can start narrow: a thirtieth of the margin."""
        return cls(point, alpha, 30 * float((alpha / risk.weights).max()))


def estimated_gap(risk: Risk, alpha: Array, margins: Array) -> float:
    """The part of the gap that comes from α and the margins disagreeing; it costs no product with X."""
    shortfall = 1 - margins
    if risk.loss.is_constraint:
        return float(max(shortfall.max(), 0) + np.abs(shortfall) @ alpha / max(alpha.sum(), 1e-300))
    dual = -float(risk.conjugates(alpha).sum())
    primal = float(risk.values(margins).sum() + alpha @ margins)
    return primal / dual - 1 if dual > 0 else 1.0


def is_exact(monitor: Monitor) -> bool:
    best = monitor.best
    return monitor.done and (best is None or best.gap is None or best.within_but_for_rounding(EXACT))


def cold_start(problem: Subproblem, risk: Risk) -> State:
    """A wide parabola, and a wider one where C is so large that Newton's method would crawl from there."""
    features = problem.features
    unit = 1 / (features.spread() * risk.weights.mean())
    if not math.isfinite(risk.loss.domain[1]):
        sigma = _FIRST_STEEPNESS * unit
    elif problem.penalty.is_ridge:
        sigma = min(4 * risk.C, _FIRST_STEEPNESS_BOUNDED * unit)
    else:
        sigma = min(risk.C / 2, _FIRST_STEEPNESS * unit)
    return State(problem.point(np.zeros(features.size), 0.0), np.zeros(features.n), sigma)


def first_multipliers(risk: Risk, earlier: Earlier | None) -> Array:
    """From the answer at another C, if there is one. Multipliers at their upper bound follow C."""
    if earlier is None or (alpha := earlier[0].alpha) is None:
        return np.zeros(len(risk.weights))
    earlier_C = earlier[1].C
    if math.isfinite(earlier_C) and (
        risk.loss.dual_curvature or np.count_nonzero(alpha >= (1 - 1e-9) * earlier_C * risk.weights)
    ):
        alpha = alpha * (risk.C / earlier_C)
    return np.minimum(alpha, risk.upper_bound)


def first_state(problem: Subproblem, risk: Risk, earlier: Earlier | None) -> State:
    alpha = first_multipliers(risk, earlier)
    if earlier is None or not alpha.any():
        return cold_start(problem, risk)
    alpha = np.where(alpha >= _AT_THE_BOUND * risk.upper_bound, risk.upper_bound, alpha)
    return State.resuming(problem.point(earlier[0].u, earlier[0].b), alpha, risk)
