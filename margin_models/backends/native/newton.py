"""Newton's method with an exact line search, for any convex risk with a continuous derivative.

It is the finite Newton method of Keerthi and DeCoste (2005), which needs no second derivative at a kink.
"""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ...numerics.arrays import EPS, Array
from ...numerics.newton_systems import System
from ...numerics.roots import increasing_root
from ...problem.features import Features
from ...problem.problem import Problem
from ..monitor import Monitor

# A line search ends when the slope has shrunk by this factor.
_FLAT = 0.05


class SmoothRisk(Protocol):
    def multipliers(self, margins: Array) -> tuple[Array, Array]:
        """Minus the first derivative, and the second."""


@dataclass(frozen=True, eq=False)
class Point:
    """A classifier with its margins, or a change of all three."""

    u: Array
    b: float
    margins: Array

    def moved(self, step: float, change: "Point") -> "Point":
        return Point(self.u + step * change.u, self.b + step * change.b, self.margins + step * change.margins)


@dataclass(frozen=True, eq=False)
class Subproblem:
    """Some or all of the rows. The multipliers of the others are held fixed, and enter as sums."""

    features: Features
    y: Array
    intercept: bool
    fixed_u: Array | float = 0.0  # their Σ α y x
    fixed_b: float = 0.0  # their Σ α y
    l1_ratio: float = 0.0

    @classmethod
    def of(cls, problem: Problem) -> "Subproblem":
        return cls(
            problem.features, problem.data.y, problem.data.intercept, l1_ratio=problem.penalty.term.kink
        )

    def point(self, u: Array, b: float) -> Point:
        return Point(u, b, self.y * (self.features.scores(u) + b))

    def residual(self, point: Point, alpha: Array) -> tuple[Array, float]:
        """Minus the gradient: Σ α y x − w, and Σ α y."""
        signed = alpha * self.y
        balance = float(signed.sum()) + self.fixed_b if self.intercept else 0.0
        return self.features.combine(signed) + self.fixed_u - point.u, balance


@dataclass(eq=False)
class Descent:
    """Where Newton's method stands. It is updated in place, so that an interruption loses nothing."""

    problem: Subproblem
    risk: SmoothRisk
    point: Point

    def __post_init__(self) -> None:
        self.alpha, self.curvature = self.risk.multipliers(self.point.margins)
        self.least_curvature: Array | float = 0.0  # what a step takes each row to have, at the least

    def step(self, monitor: Monitor, fallback_curvature: float = 1.0) -> float:
        """One step, with a line search. Returns twice the decrease that it foresaw, roughly."""
        monitor.iterate()
        residual = self.problem.residual(self.point, self.alpha)
        system = self.newton_system(monitor, fallback_curvature)
        return self.search(self.problem.point(*system(*residual)), residual)

    def newton_system(self, monitor: Monitor, fallback_curvature: float = 1.0) -> System:
        curvature = np.maximum(self.curvature, self.least_curvature)
        rows = np.flatnonzero(curvature > 1e-18 * curvature.max())
        curvature = curvature[rows]
        if len(rows) == 0:  # The risk is linear here, and b needs some curvature to get a finite step.
            rows, curvature = (
                np.argmin(np.abs(self.point.margins - 1), keepdims=True),
                np.array([fallback_curvature]),
            )
        return self.problem.features.newton_system(rows, curvature, self.problem.intercept, monitor.poll)

    def search(self, change: Point, residual: tuple[Array, float]) -> float:
        """Move along `change` to near the lowest point."""
        features, start, alpha = self.problem.features, self.point, self.alpha
        scores = self.problem.y * change.margins - change.b
        length = max(features.inner(change.u, change.u, scores), 0.0)
        descent = features.inner(residual[0], change.u, scores) + residual[1] * change.b
        if not descent > 0:
            return 0.0
        squares, tried = change.margins**2, 0.0

        def slope(step: float) -> tuple[float, float]:
            nonlocal tried
            tried = step
            self.alpha, self.curvature = self.risk.multipliers(start.margins + step * change.margins)
            # Differences from the start keep this exact when the descent is tiny beside the terms.
            value = step * length - descent + float((alpha - self.alpha) @ change.margins)
            return value, length + float(self.curvature @ squares)

        # Steps that move no margin by more than its rounding cannot be told apart.
        resolution = EPS / min(max(math.sqrt(squares.max()), 1e-13), 1.0)
        increasing_root(slope, 1.0, 1.0, resolution, known=(0.0, -descent), enough=_FLAT * descent)
        self.point = start.moved(tried, change)
        # A kink may cut the step short while much is still left to gain.
        return max(tried, 0.1) * descent
