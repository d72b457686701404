"""Any smooth loss by Newton's method, following the path in t = ln C down to any λ.

On separable data the logistic margins grow like t, so from the solution at t its tangent predicts the one at
2t. This is predictor-corrector continuation (Allgower and Georg, 1990).
"""

import math
from dataclasses import replace

import numpy as np

from ...certificate.assessment import Candidate
from ...numerics.arrays import Array
from ...problem.problem import Problem, Risk
from ...problem.regularisation import Regularisation
from ..monitor import Monitor, offering_at_last
from .newton import Descent, Point, Subproblem
from .proximal import descent_on

_MOST_STEPS = 200
# Newton's method needs no help from a cold start while C × the rows' squared spread is below e to this.
_EASY = 20.0
# On overlapping classes the penalty is far below rounding by this ln C, whatever the units.
_VANISHED = 140.0


def solve_smooth(
    whole: Problem,
    earlier: tuple[Candidate, Regularisation] | None,
    drift: Candidate | None,
    monitor: Monitor,
) -> None:
    """`earlier` is the solution at another λ, and `drift` is the change that led to it."""
    problem, weights, target = Subproblem.of(whole), whole.data.weights, whole.regularisation.log_C

    def risk_at(t: float) -> Risk:
        return (
            whole if t == target else replace(whole, regularisation=whole.regularisation.with_log_C(t))
        ).risk

    if earlier is None or earlier[1].unpenalised:
        point = problem.point(np.zeros(problem.features.size), _prior_log_odds(problem, weights))
        t = min(target, _EASY - math.log(problem.features.spread() * weights.mean()))
    else:
        point, t = problem.point(earlier[0].u, earlier[0].b), min(earlier[1].log_C, target)
        if point.margins.min() <= 0:  # Such a path is followed no further, so its end may stand for any ln C.
            t = min(t, _VANISHED)
        t = target if target <= t + 5 else t
    descent = descent_on(problem, risk_at(t), point)
    if drift is not None and not problem.l1_ratio and t == target <= _VANISHED:
        # A path bends slowly, so going straight on saves a Newton step and needs no factorisation.
        descent.search(problem.point(drift.u, drift.b), problem.residual(point, descent.alpha))
    with offering_at_last(monitor, lambda: Candidate(descent.point.u, descent.point.b)):
        while t < target:
            _descend(descent, monitor, precision=1e-3, floor=1e-12)
            least = float(descent.point.margins.min())
            if least <= 0:
                _descend(descent, monitor, precision=0.0, floor=1e-12)
                monitor.offer(Candidate(descent.point.u, descent.point.b))
                if t > _VANISHED or (monitor.done and target > _VANISHED):
                    return
            elif target == math.inf:  # With no penalty, a separator only grows.
                return
            stride = min(max(least, 8.0), target - t)
            t = target if stride == target - t else t + stride
            guess = _predicted(descent, stride, monitor) if least > 0 else descent.point
            descent = descent_on(problem, risk_at(t), guess, descent)
        # Where λ is tiny the objective hardly depends on the direction, so a small gap does not pin it.
        deep = descent.point.margins.min() > 0
        for floor in (
            [1e-26] * 2 if deep and not problem.l1_ratio else [1e-3 * monitor.tol, 1e-7 * monitor.tol, 1e-26]
        ):
            _descend(descent, monitor, precision=0.0, floor=floor)
            monitor.offer(Candidate(descent.point.u, descent.point.b))
            if monitor.done:
                return
            descent = descent_on(
                problem, whole.risk, problem.point(descent.point.u, descent.point.b), descent
            )


def _prior_log_odds(problem: Subproblem, weights: Array) -> float:
    negative, positive = np.bincount(problem.y > 0, weights)
    return math.log(positive / negative) if problem.intercept else 0.0


def _descend(descent: Descent, monitor: Monitor, precision: float, floor: float) -> None:
    """Step until the decrease is `precision` or `floor` × Σ α, or is only rounding."""
    previous = math.inf
    for _ in range(_MOST_STEPS):
        decrease = descent.step(monitor) / max(float(descent.alpha.sum()), 1e-300)
        if monitor.tracing:
            monitor.offer(Candidate(descent.point.u, descent.point.b))
        if decrease <= max(precision**2, floor) or previous / 2 < decrease < 1e-14:
            return
        previous = decrease


def _predicted(descent: Descent, stride: float, monitor: Monitor) -> Point:
    """Raising t multiplies every α by e^t, so the path's tangent solves H d = Σ α y [x, 1] = [w, 0]."""
    problem, point = descent.problem, descent.point
    stretched = point.moved(stride / point.margins.min(), point)
    if problem.l1_ratio:
        return stretched
    rows = np.flatnonzero(descent.curvature > 1e-18 * descent.curvature.max())
    system = problem.features.newton_system(rows, descent.curvature[rows], problem.intercept, monitor.poll)
    along = point.moved(stride, problem.point(*system(point.u, 0.0)))
    # The tangent knows nothing of rows that are about to matter. Stretching the classifier is always safe.
    wanted = float(point.margins.min()) + stride
    guess = along if along.margins.min() >= wanted - 3 else stretched
    return problem.point(guess.u, guess.b)
