"""Newton's method for any penalty but ½‖w‖², damped as Levenberg and Marquardt's is."""

from dataclasses import dataclass

from ...linalg.arrays import EPS
from ...linalg.root_finding import increasing_root
from ...problem.features import LinearFeatures, Poll
from ...problem.proximal_step import RiskModel
from .newton import Descent, LineSearch, Point, SmoothRisk, Subproblem

_FIRST_DAMPING = 1e-6
# The share of the foreseen decrease that a line search asks for.
_SUFFICIENT = 0.1


@dataclass(eq=False)
class ProximalDescent(Descent):
    damping: float = _FIRST_DAMPING  # as a share of the greatest curvature

    def _step(self, poll: Poll, fallback_curvature: float) -> float:
        problem = self.problem
        u = self.point.u
        assert isinstance(problem.features, LinearFeatures)
        negative_gradient, imbalance = problem.negative_gradient(self.alpha)
        curvature = problem.labelling.curvature(self.curvature)
        damping = self.damping * (curvature.greatest or fallback_curvature)
        model = RiskModel(
            problem.features, problem.intercept, negative_gradient, imbalance, curvature, damping
        )
        step = model.proximal_step(problem.penalty, u, accuracy=self.accuracy, poll=poll)
        if len(free := problem.penalty.free):
            step.w[free] -= problem.labelling.shared(step.w[free])
        return self._search(problem.point(step.w, step.b), step.descent)

    def _search(self, change: Point, descent: float) -> float:
        """Along the step, the kinks lie below their chord, which stands in for them."""
        if not descent > 0:
            return 0.0
        line = LineSearch(self, change)
        of_the_penalty = self.problem.penalty.smooth_along(self.point.u, change.u)

        def slope(step: float) -> tuple[float, float]:
            """Raised by a share of the first, so that where it is negative the objective has fallen."""
            growth, curvature = line.go_to(step)
            more_growth, more_curvature = of_the_penalty(step)
            return growth + more_growth - (1 - _SUFFICIENT) * descent, curvature + more_curvature

        # The whole step, which alone makes zeros, is taken if the slope is negative on average.
        if not slope(0.5)[0] + slope(1.0)[0] <= 0:
            known = 0.0, -(1 - _SUFFICIENT) * descent
            increasing_root(slope, 0.5, step=1.0, resolution=EPS, known=known, enough=_SUFFICIENT * descent)
        if line.step == 1:
            self.damping = max(self.damping / 10, EPS / 100)
        else:
            self.damping = min(self.damping / max(line.step, 0.01), 1.0)
        return line.settle() * descent


def descent_on(problem: Subproblem, risk: SmoothRisk, point: Point, after: Descent | None = None) -> Descent:
    """The method that suits the penalty. `after` is the descent that led here."""
    if problem.penalty.is_ridge:
        return Descent(problem, risk, point)
    damping = after.damping if isinstance(after, ProximalDescent) else _FIRST_DAMPING
    return ProximalDescent(problem, risk, point, damping)
