"""Any smooth loss by Newton's method, following the path in t = ln C down to any λ.

On separable data the logistic margins grow like t, so from the solution at t its tangent predicts the one at
2t. This is predictor-corrector continuation (Allgower and Georg, 1990).
"""

import math
from dataclasses import replace

import numpy as np

from ...certificate.assessment import Candidate
from ...problem.problem import Problem
from ...problem.regularisation import Regularisation
from ...problem.risk import Risk
from ..monitor import Monitor, offering_at_last
from .newton import Descent, Point, Subproblem
from .proximal_newton import descent_on

# Newton's method needs no help from a cold start while C × the rows' squared spread is below e to this.
_EASY = 20.0
# Nor from a warm one that is this near in ln C.
_NEAR = 5.0
_LEAST_STRIDE = 8.0
# On overlapping classes the penalty is far below rounding by this ln C, whatever the units.
_VANISHED = 140.0
# Relative decreases, at which a descent stops: on the way, at a point to be judged, and at the very last.
_ROUGH = 1e-6
_CLOSE = 1e-12
_EXACT = 1e-26
# A truncated step that gains this many times the tolerance may already have come within it.
_PROMISING = 100


def solve_smooth(
    whole: Problem,
    earlier: tuple[Candidate, Regularisation] | None,
    drift: Candidate | None,
    monitor: Monitor,
) -> None:
    """`earlier` is the solution at another λ, and `drift` is the change that led to it."""
    problem = Subproblem.of(whole)
    target = whole.regularisation.log_C

    def risk_at(t: float) -> Risk:
        if t == target:
            return whole.risk
        return replace(whole, regularisation=whole.regularisation.with_log_C(t)).risk

    point, t = _start(whole, problem, earlier)
    descent = descent_on(problem, risk_at(t), point)
    if drift is not None and problem.penalty.is_ridge and t == target <= _VANISHED:
        descent.follow(drift)
    with offering_at_last(monitor, lambda: descent.candidate):
        while t < target:
            _descend(descent, monitor, _ROUGH)
            least = float(descent.point.margins.min())
            if least <= 0:
                _descend(descent, monitor, _CLOSE)
                monitor.offer(descent.candidate)
                if t > _VANISHED or (monitor.done and target > _VANISHED):
                    return
            elif target == math.inf:  # With no penalty, a separator only grows.
                return
            stride = min(max(least, _LEAST_STRIDE), target - t)
            t = target if stride == target - t else t + stride
            guess = _predicted(descent, stride, monitor) if least > 0 else descent.point
            descent = descent_on(problem, risk_at(t), guess, descent)

        is_truncated = problem.labelling.curvature(descent.curvature).is_truncated
        floors = [1e-3 * monitor.tol, 1e-7 * monitor.tol, _EXACT]
        if problem.penalty.is_ridge and descent.point.margins.min() > 0:
            # Where λ is tiny the objective hardly depends on the direction, so a small gap does not pin it.
            floors = [_EXACT, _EXACT]
        for floor in floors:
            if _descend(descent, monitor, floor, offering_early=is_truncated):
                return
            if monitor.offer(descent.candidate):
                return
            afresh = problem.point(descent.point.u, descent.point.b)
            descent = descent_on(problem, whole.risk, afresh, descent)


def _start(
    whole: Problem, problem: Subproblem, earlier: tuple[Candidate, Regularisation] | None
) -> tuple[Point, float]:
    """A point, and the t to solve for first."""
    target = whole.regularisation.log_C
    if earlier is None or earlier[1].unpenalised:
        weights = whole.data.weights
        b = problem.labelling.prior(weights) * problem.intercept
        point = problem.point(np.zeros((problem.features.size, *np.shape(b))), b)
        return point, min(target, _EASY - math.log(problem.features.spread() * weights.mean()))
    classifier, regularisation = earlier
    point = problem.point(classifier.u, classifier.b)
    t = min(regularisation.log_C, target)
    if point.margins.min() <= 0:  # Such a path is followed no further, so its end may stand for any ln C.
        t = min(t, _VANISHED)
    return point, target if target <= t + _NEAR else t


def _descend(descent: Descent, monitor: Monitor, floor: float, offering_early: bool = False) -> bool:
    """Step until the relative decrease is below `floor`, or is only rounding. True if an early offer held."""
    for decrease in descent.steps(floor, monitor.iterate, monitor.poll):
        if monitor.tracing:
            monitor.offer(descent.candidate)
        # Its multipliers spare the certificate a Newton step, which is our next anyway.
        is_promising = offering_early and decrease <= _PROMISING * monitor.tol
        if is_promising and monitor.offer(replace(descent.candidate, alpha=descent.alpha)):
            return True
    return False


def _predicted(descent: Descent, stride: float, monitor: Monitor) -> Point:
    """Raising t multiplies every α by e^t, so the path's tangent solves H d = Σ α y [x, 1] = [w, 0]."""
    problem = descent.problem
    point = descent.point
    stretched = point.moved(stride / point.margins.min(), point)
    if not problem.penalty.is_ridge:
        return stretched
    tangent = descent.newton_system(monitor.poll)(point.u, 0 * point.b)
    along = point.moved(stride, problem.point(*tangent))
    # The tangent knows nothing of rows that are about to matter. Stretching the classifier is always safe.
    wanted = float(point.margins.min()) + stride
    guess = along if along.margins.min() >= wanted - 3 else stretched
    return problem.point(guess.u, guess.b)
