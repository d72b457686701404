"""Newton's method for a penalty with an L1 part, damped as Levenberg and Marquardt's is."""

from dataclasses import dataclass

import numpy as np

from ...numerics.arrays import EPS, Array
from ...numerics.roots import increasing_root
from ...problem.features import LinearFeatures
from ...problem.proximal import proximal_step
from ..monitor import Monitor
from .newton import Descent, Point, SmoothRisk, Subproblem

_FIRST_DAMPING = 1e-6


@dataclass(eq=False)
class ProximalDescent(Descent):
    damping: float = _FIRST_DAMPING  # as a share of the greatest curvature

    def step(self, monitor: Monitor, fallback_curvature: float = 1.0) -> float:
        monitor.iterate()
        problem, u = self.problem, self.point.u
        assert isinstance(problem.features, LinearFeatures)
        residual = problem.residual(self.point, self.alpha)
        damping = self.damping * (float(self.curvature.max()) or fallback_curvature)
        step = proximal_step(
            problem.features, problem.l1_ratio, u, (residual[0] + u, residual[1]), self.curvature,
            problem.intercept, damping, 1e-3, monitor.poll,
        )  # fmt: skip
        return self.search(problem.point(*step), residual)

    def search(self, change: Point, residual: tuple[Array, float]) -> float:
        """Along the step, the L1 norm lies below its chord, which stands in for it."""
        start, alpha, r = self.point, self.alpha, self.problem.l1_ratio
        u, d = start.u, change.u
        growth = np.where(u * (u + d) > 0, np.sign(u) * d, np.abs(u + d) - np.abs(u))
        descent = float(((residual[0] + r * u) * d - r * growth).sum()) + residual[1] * change.b
        if not descent > 0:
            return 0.0
        length, squares, tried = (1 - r) * float(d @ d), change.margins**2, 1.0

        def slope(step: float) -> tuple[float, float]:
            nonlocal tried
            tried = step
            self.alpha, self.curvature = self.risk.multipliers(start.margins + step * change.margins)
            value = step * length - 0.9 * descent + float((alpha - self.alpha) @ change.margins)
            return value, length + float(self.curvature @ squares)

        # The slope is raised by a tenth of the first, so where this is negative the objective has surely
        # fallen. The whole step, which alone makes zeros, is taken if that holds on average.
        if not slope(0.5)[0] + slope(1.0)[0] <= 0:
            increasing_root(
                slope, 0.5, step=1.0, resolution=EPS, known=(0.0, -0.9 * descent), enough=0.1 * descent
            )
        self.damping = (
            max(self.damping / 10, EPS / 100) if tried == 1 else min(self.damping / max(tried, 0.01), 1.0)
        )
        self.point = start.moved(tried, change)
        return max(tried, 0.1) * descent


def descent_on(problem: Subproblem, risk: SmoothRisk, point: Point, after: Descent | None = None) -> Descent:
    """The method that suits the penalty. `after` is the descent that led here."""
    if not problem.l1_ratio:
        return Descent(problem, risk, point)
    return ProximalDescent(
        problem, risk, point, after.damping if isinstance(after, ProximalDescent) else _FIRST_DAMPING
    )
