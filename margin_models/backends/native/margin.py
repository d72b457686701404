"""The hard margin and the hinge losses, by rounds of the augmented Lagrangian method."""

import math

import numpy as np

from ...certificate import Candidate, Referee
from ...losses import MarginLoss
from ...numerics.arrays import stored
from ...spaces import LinearSpace
from .lagrangian import State, estimated_gap, finish, rounds
from .newton import Problem

# A gap that shows the active set to be the right one.
EXACT = 1e-11
# Up to this many entries, rounds beyond the certified one cost next to nothing.
_CHEAP_ENTRIES = 2e5
# The first parabola's steepness × the rows' squared spread stays below these, with and without a cap on α.
_FIRST_STEEPNESS_CAPPED, _FIRST_STEEPNESS = 1e6, 1e3


def is_exact(referee: Referee) -> bool:
    return referee.satisfied and (
        referee.best is None or referee.best.gap is None or referee.best.gap <= EXACT
    )


def cold_start(problem: Problem, loss: MarginLoss) -> State:
    """A parabola as wide as the margin, unless C is so large that Newton's method would crawl from there."""
    space = problem.space
    unit = 1 / (space.spread() * loss.weights.mean())
    sigma = (
        min(loss.strength.C / 2, _FIRST_STEEPNESS_CAPPED * unit) if loss.capped else _FIRST_STEEPNESS * unit
    )
    return State(problem.point(np.zeros(space.size), 0.0), np.zeros(space.n), sigma)


def warm_start(problem: Problem, loss: MarginLoss, earlier: Candidate, earlier_C: float) -> State:
    """From the answer at another C. Multipliers at their cap follow it."""
    assert earlier.alpha is not None
    alpha, point = earlier.alpha, problem.point(earlier.u, earlier.b)
    if math.isfinite(earlier_C) and (loss.softened or np.any(alpha >= (1 - 1e-9) * earlier_C * loss.weights)):
        alpha = alpha * (loss.strength.C / earlier_C)
    alpha = np.minimum(alpha, loss.cap)
    return State.resuming(point, alpha, loss) if alpha.any() else cold_start(problem, loss)


def solve_by_rounds(problem: Problem, loss: MarginLoss, start: State, referee: Referee) -> None:
    space = problem.space
    entries = stored(space.X).size if isinstance(space, LinearSpace) else space.n**2
    spare_rounds = 8 if entries <= _CHEAP_ENTRIES else 0
    hard = not (loss.capped or loss.softened)
    state = start
    with referee.offering_at_last(lambda: state.candidate):
        for count, state in enumerate(rounds(problem, loss, start, referee), start=1):
            if referee.out_of_budget:
                continue
            gap = estimated_gap(problem, loss, state)
            separates = state.point.margins.min() > 0
            if state.settled or gap <= referee.tol:
                referee.offer(finish(problem, loss, state, referee).candidate)
            if referee.tracing or (not referee.satisfied and (gap <= referee.tol or (hard and separates))):
                referee.offer(state.candidate)
            if hard and not separates and count % 4 == 3:
                referee.look_for_witness(state.alpha)
            spare_rounds -= referee.satisfied
            if is_exact(referee) or spare_rounds < 0:
                return
        referee.look_for_witness(state.alpha)
