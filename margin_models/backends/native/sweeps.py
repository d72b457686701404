"""Dual coordinate descent for sparse data that is large both ways, where no Newton system is cheap.

The constraint Σ αy = 0 is met by the method of multipliers, whose multiplier is b.
"""

import math

import numpy as np

from ...certificate import Referee
from ...losses import MarginLoss
from ...numerics.arrays import Array, largest
from ...numerics.compiled import compiled
from ...spaces import LinearSpace
from .lagrangian import State, estimated_gap
from .newton import Problem

_MOST_ROUNDS = 400
# Rounds in which the gap does not halve, before Newton's method is the better bet.
_PATIENCE = 60
# In a round, this many sweeps' worth of work goes to the rows in play, and as much to the stubborn ones.
_SWEEPS = 30


def solve_by_sweeps(problem: Problem, loss: MarginLoss, start: State, referee: Referee) -> State:
    """Offer the last state, and return it in case that was not good enough."""
    space, y = problem.space, problem.y
    assert isinstance(space, LinearSpace)
    X, alpha, b = space.X, start.alpha.copy(), start.point.b
    stiffness = problem.intercept * float(np.median(space.diagonal) or space.diagonal.mean() or 1) / 10
    curvature = np.maximum(space.diagonal + loss.softness + stiffness, 1e-100)
    random, state, best_gap, stalls = np.random.default_rng(0), start, math.inf, 0
    with referee.offering_at_last(lambda: state.candidate):
        for count in range(_MOST_ROUNDS):
            w = space.combine(alpha * y)
            state = State.resuming(problem.point(w.copy(), b), alpha.copy(), loss)
            gap = estimated_gap(problem, loss, state)
            if gap <= referee.tol or referee.tracing:
                referee.offer(state.candidate)
            best_gap, stalls = (gap, 0) if gap < best_gap / 2 else (best_gap, stalls + 1)
            if count == 4 and state.point.margins.min() <= 0:
                referee.look_for_witness(alpha)
            if referee.satisfied or stalls > _PATIENCE:
                break
            referee.start_iteration()
            urge = 1 - state.point.margins - loss.softness * alpha
            urge = np.where(alpha <= 0, urge, np.where(alpha >= loss.cap, -urge, np.abs(urge)))
            in_play = np.flatnonzero(urge > -min(urge.max(), 0.1))
            # Near twins with opposite labels climb to their cap by tiny steps, so they get many more.
            stubborn = largest(urge, min(int(np.sum(urge > urge.max() / 4)), len(in_play) // 8) + 1)
            for rows in (stubborn, in_play) if count > 2 else (in_play,):
                sweeps = min(2 + 4 * count, _SWEEPS) * len(in_play) // max(len(rows), 1)
                terms = (y, loss.softness, loss.cap, curvature, stiffness)
                b = _sweep(X.indptr, X.indices, X.data, rows, sweeps, *terms, alpha, w, b, random)
    return state


@compiled
def _sweep(
    starts: Array, columns: Array, values: Array, rows: Array, sweeps: int,
    y: Array, softness: Array, cap: Array, curvature: Array, stiffness: float,
    alpha: Array, w: Array, b: float, random: np.random.Generator,
) -> float:  # fmt: skip
    """Maximise over each α in turn, in place, keeping w = Σ α y x. Returns the new b."""
    imbalance = (alpha * y).sum()
    for _ in range(sweeps):
        for k in range(len(rows)):
            other = k + int(random.random() * (len(rows) - k))  # A fixed order converges far more slowly.
            rows[k], rows[other] = rows[other], rows[k]
            i, score = rows[k], b + stiffness * imbalance
            for p in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
                score += values[p] * w[np.uint64(columns[p])]
            target = alpha[i] + (1 - y[i] * score - softness[i] * alpha[i]) / curvature[i]
            target = min(max(target, 0.0), cap[i])
            if target != alpha[i]:
                step, alpha[i] = y[i] * (target - alpha[i]), target
                imbalance += step
                for p in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
                    w[np.uint64(columns[p])] += step * values[p]
        b += stiffness * imbalance
    return b
