"""The hard margin and losses with kinks, by rounds of the augmented Lagrangian method."""

import math

import numpy as np

from ...certificate.assessment import Candidate
from ...linalg.arrays import Array, stored
from ...problem.features import LinearFeatures
from ...problem.regularisation import Regularisation
from ...problem.risk import Risk
from ..monitor import Monitor, offering_at_last
from .augmented_lagrangian import State, estimated_gap, rounds
from .crossover import finish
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

Earlier = tuple[Candidate, Regularisation]  # an answer, and where it was one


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
    return State.resuming(problem.point(earlier[0].u, earlier[0].b), alpha, risk)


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
