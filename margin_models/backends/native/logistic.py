"""Logistic regression by Newton's method, following the path in t = ln C down to any λ.

On separable data the margins grow like t, so from the solution at t its tangent predicts the one at 2t.
"""

import math
from dataclasses import replace

import numpy as np

from ...certificate import Candidate, Referee
from ...losses import Logistic
from ...numerics.arrays import Array
from ...strength import LN10, Strength, strength_of
from .newton import Descent, Point, Problem

_MOST_STEPS = 200
# Newton's method needs no help from a cold start while C × the rows' squared spread is below e to this.
_EASY = 20.0
# On overlapping classes the penalty is far below rounding by this ln C, whatever the units.
_VANISHED = 140.0


def _at(log_C: float) -> Strength:
    return strength_of(True, log10_lam=-(log_C + math.log(2)) / LN10)


def solve_logistic(
    problem: Problem,
    loss: Logistic,
    earlier: tuple[Candidate, float] | None,
    drift: Candidate | None,
    referee: Referee,
) -> None:
    """`earlier` is a solution and its ln C, and `drift` is the change that led to it."""
    space, target = problem.space, loss.log_C
    if earlier is None or not math.isfinite(earlier[1]):
        point = problem.point(np.zeros(space.size), _prior_log_odds(problem, loss.weights))
        t = min(target, _EASY - math.log(space.spread() * loss.weights.mean()))
    else:
        point, t = problem.point(earlier[0].u, earlier[0].b), min(earlier[1], target)
        if point.margins.min() <= 0:  # Such a path is followed no further, so its end may stand for any ln C.
            t = min(t, _VANISHED)
        t = target if target <= t + 5 else t
    descent = Descent(problem, loss if t == target else replace(loss, strength=_at(t)), point)
    if drift is not None and t == target <= _VANISHED:
        # A path bends slowly, so going straight on saves a Newton step and needs no factorisation.
        descent.search(problem.point(drift.u, drift.b), problem.residual(point, descent.alpha))
    with referee.offering_at_last(lambda: Candidate(descent.point.u, descent.point.b)):
        while t < target:
            _descend(descent, referee, precision=1e-3, floor=1e-12)
            least = float(descent.point.margins.min())
            if least <= 0:
                _descend(descent, referee, precision=0.0, floor=1e-12)
                referee.offer(Candidate(descent.point.u, descent.point.b))
                if t > _VANISHED or (referee.satisfied and target > _VANISHED):
                    return
            stride = min(max(least, 8.0), target - t)
            t = target if stride == target - t else t + stride
            guess = _predicted(descent, stride, referee) if least > 0 else descent.point
            descent = Descent(problem, loss if t == target else replace(loss, strength=_at(t)), guess)
        # Where λ is tiny the objective hardly depends on the direction, so a small gap does not pin it.
        deep = descent.point.margins.min() > 0
        for floor in (1e-26 if deep else 1e-3 * referee.tol, 1e-26):
            _descend(descent, referee, precision=0.0, floor=floor)
            referee.offer(Candidate(descent.point.u, descent.point.b))
            if referee.satisfied:
                return
            descent = Descent(problem, loss, problem.point(descent.point.u, descent.point.b))


def _prior_log_odds(problem: Problem, weights: Array) -> float:
    negative, positive = np.bincount(problem.y > 0, weights)
    return math.log(positive / negative) if problem.intercept else 0.0


def _descend(descent: Descent, referee: Referee, precision: float, floor: float) -> None:
    """Step until the decrease is `precision` or `floor` × Σ α, or is only rounding."""
    previous = math.inf
    for _ in range(_MOST_STEPS):
        decrease = descent.step(referee) / max(float(descent.alpha.sum()), 1e-300)
        if referee.tracing:
            referee.offer(Candidate(descent.point.u, descent.point.b))
        if decrease <= max(precision**2, floor) or previous / 2 < decrease < 1e-14:
            return
        previous = decrease


def _predicted(descent: Descent, stride: float, referee: Referee) -> Point:
    """Raising t multiplies every α by e^t, so the path's tangent solves H d = Σ α y [x, 1] = [w, 0]."""
    problem, point = descent.problem, descent.point
    rows = np.flatnonzero(descent.curvature > 1e-18 * descent.curvature.max())
    system = problem.space.newton_system(rows, descent.curvature[rows], problem.intercept, referee.poll)
    along = point.moved(stride, problem.point(*system(point.u, 0.0)))
    # The tangent knows nothing of rows that are about to matter. Stretching the classifier is always safe.
    wanted = float(point.margins.min()) + stride
    guess = along if along.margins.min() >= wanted - 3 else point.moved(stride / point.margins.min(), point)
    return problem.point(guess.u, guess.b)
