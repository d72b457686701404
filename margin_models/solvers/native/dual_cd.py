"""Dual coordinate descent for sparse data that is large both ways, where no Newton system is cheap.

The constraint Σ αy = 0 is met by the method of multipliers, whose multiplier is b.
The sweeps are those of LIBLINEAR (Hsieh, Chang, Lin, Keerthi and Sundararajan, 2008).
"""

import math

import numpy as np

from ...linalg.arrays import Array, largest
from ...linalg.compiled import compiled
from ...problem.features import LinearFeatures
from ...problem.risk import Risk
from ..monitor import Monitor, offering_at_last
from .newton import Subproblem
from .primal_dual import State, estimated_gap

_MOST_ROUNDS = 400
# Rounds in which the gap does not halve, before Newton's method is the better bet.
_PATIENCE = 60
# In a round, this many sweeps' worth of work goes to the rows in play, and as much to the stubborn ones.
_SWEEPS = 30


def solve_by_coordinate_descent(problem: Subproblem, risk: Risk, start: State, monitor: Monitor) -> State:
    """Offer the last state, and return it in case that was not good enough."""
    features = problem.features
    y = problem.y
    assert isinstance(features, LinearFeatures)
    X = features.X
    alpha = start.alpha.copy()
    b = start.point.b
    typical_square = float(np.median(features.diagonal) or features.diagonal.mean() or 1)
    stiffness = typical_square / 10 if problem.intercept else 0.0
    curvature = np.maximum(features.diagonal + risk.diagonal_shift + stiffness, 1e-100)
    random = np.random.default_rng(0)
    state = start
    best_gap = math.inf
    stalls = 0
    with offering_at_last(monitor, lambda: state.candidate):
        for count in range(_MOST_ROUNDS):
            w = features.combine(alpha * y)
            state = State.resuming(problem.point(w.copy(), b), alpha.copy(), risk)
            gap = estimated_gap(risk, state.alpha, state.point.margins)
            if gap <= monitor.tol or monitor.tracing or (count == 4 and risk.loss.is_constraint):
                monitor.offer(state.candidate)
            if gap < best_gap / 2:
                best_gap = gap
                stalls = 0
            else:
                stalls += 1
            if monitor.done or stalls > _PATIENCE:
                break
            monitor.iterate()
            slope = 1 - state.point.margins - risk.diagonal_shift * alpha
            violation = np.where(alpha >= risk.upper_bound, -slope, np.abs(slope))
            violation = np.where(alpha <= 0, slope, violation)
            in_play = np.flatnonzero(violation > -min(violation.max(), 0.1))
            # Near twins with opposite labels climb to their upper bound by tiny steps, so they get many more.
            far_off = int(np.sum(violation > violation.max() / 4))
            stubborn = largest(violation, min(far_off, len(in_play) // 8) + 1)
            for rows in (stubborn, in_play) if count > 2 else (in_play,):
                sweeps = min(2 + 4 * count, _SWEEPS) * len(in_play) // max(len(rows), 1)
                terms = (y, risk.diagonal_shift, risk.upper_bound, curvature, stiffness)
                b = _sweep(X.indptr, X.indices, X.data, rows, sweeps, *terms, alpha, w, b, random)
    return state


@compiled
def _sweep(
    starts: Array,
    columns: Array,
    values: Array,
    rows: Array,
    sweeps: int,
    y: Array,
    diagonal_shift: Array,
    upper_bound: Array,
    curvature: Array,
    stiffness: float,
    alpha: Array,
    w: Array,
    b: float,
    random: np.random.Generator,
) -> float:
    """Maximise over each α in turn, in place, keeping w = Σ α y x. Returns the new b."""
    imbalance = (alpha * y).sum()
    for _ in range(sweeps):
        for k in range(len(rows)):
            other = k + int(random.random() * (len(rows) - k))  # A fixed order converges far more slowly.
            rows[k], rows[other] = rows[other], rows[k]
            i = rows[k]
            score = b + stiffness * imbalance
            for p in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
                score += values[p] * w[np.uint64(columns[p])]
            target = alpha[i] + (1 - y[i] * score - diagonal_shift[i] * alpha[i]) / curvature[i]
            target = min(max(target, 0.0), upper_bound[i])
            if target != alpha[i]:
                step = y[i] * (target - alpha[i])
                alpha[i] = target
                imbalance += step
                for p in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
                    w[np.uint64(columns[p])] += step * values[p]
        b += stiffness * imbalance
    return b
