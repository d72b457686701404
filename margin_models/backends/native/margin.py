"""The hard margin and losses with kinks, by rounds of the augmented Lagrangian method."""

import math

import numpy as np

from ...certificate.assessment import Candidate
from ...numerics.arrays import stored
from ...problem.features import LinearFeatures
from ...problem.risk import Risk
from ..monitor import Monitor, offering_at_last
from .finishing import finish
from .lagrangian import State, estimated_gap, rounds
from .newton import Subproblem

# A gap that shows the active set to be the right one.
EXACT = 1e-11
# An estimated gap is not a certified one, so it gets more room.
_LOOKS_EXACT = 1e-8
# Up to this many entries, rounds beyond the certified one cost next to nothing.
_CHEAP_ENTRIES = 2e5
# The first parabola's steepness × the rows' squared spread stays below these. The first is for the
# ridge penalty with an upper bound on α.
_FIRST_STEEPNESS_BOUNDED = 1e6
_FIRST_STEEPNESS = 1e3


def is_exact(monitor: Monitor) -> bool:
    best = monitor.best
    return monitor.done and (best is None or best.gap is None or best.within_but_for_rounding(EXACT))


def _looks_exact(risk: Risk, state: State) -> bool:
    return abs(estimated_gap(risk, state.alpha, state.point.margins)) <= _LOOKS_EXACT


def cold_start(problem: Subproblem, risk: Risk) -> State:
    """A parabola as wide as the margin, unless C is so large that Newton's method would crawl from there."""
    features = problem.features
    unit = 1 / (features.spread() * risk.weights.mean())
    bounded = math.isfinite(risk.loss.domain[1])
    steepness = _FIRST_STEEPNESS_BOUNDED if bounded and problem.penalty.is_ridge else _FIRST_STEEPNESS
    sigma = min(risk.C / 2 if bounded else math.inf, steepness * unit)
    return State(problem.point(np.zeros(features.size), 0.0), np.zeros(features.n), sigma)


def warm_start(problem: Subproblem, risk: Risk, earlier: Candidate, earlier_C: float) -> State:
    """From the answer at another C. Multipliers at their upper bound follow it."""
    assert earlier.alpha is not None
    alpha = earlier.alpha
    point = problem.point(earlier.u, earlier.b)
    if math.isfinite(earlier_C) and (
        risk.loss.dual_curvature or np.any(alpha >= (1 - 1e-9) * earlier_C * risk.weights)
    ):
        alpha = alpha * (risk.C / earlier_C)
    alpha = np.minimum(alpha, risk.upper_bound)
    return State.resuming(point, alpha, risk) if alpha.any() else cold_start(problem, risk)


def solve_by_rounds(problem: Subproblem, risk: Risk, start: State, monitor: Monitor) -> None:
    features = problem.features
    entries = stored(features.X).size if isinstance(features, LinearFeatures) else features.n**2
    spare_rounds = 8 if entries <= _CHEAP_ENTRIES and problem.penalty.is_ridge else 0
    hard = risk.loss.is_constraint
    state = start
    with offering_at_last(monitor, lambda: state.candidate):
        for count, state in enumerate(rounds(problem, risk, start, monitor), start=1):
            if monitor.budget.spent:
                continue
            gap = estimated_gap(risk, state.alpha, state.point.margins)
            separates = state.point.margins.min() > 0
            if state.settled or gap <= monitor.tol:
                last = finish(problem, risk, state, monitor)
                # Once there is a certificate, only an answer that looks exact is worth another.
                if not monitor.done or _looks_exact(risk, last):
                    monitor.offer(last.candidate)
            # An offer that fails to separate sets off the search for a witness.
            worth_offering = gap <= monitor.tol or (hard and (separates or count % 4 == 3))
            if monitor.tracing or (worth_offering and not monitor.done):
                monitor.offer(state.candidate)
            spare_rounds -= monitor.done
            if is_exact(monitor) or spare_rounds < 0:
                return
