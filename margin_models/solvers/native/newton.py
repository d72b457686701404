"""Newton's method with an exact line search, for any convex risk with a continuous derivative.

It is the finite Newton method of Keerthi and DeCoste (2005), which needs no second derivative at a kink.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from ...certificate.assessment import Candidate
from ...linalg.arrays import EPS, Array
from ...linalg.newton_systems import System
from ...linalg.root_finding import increasing_root
from ...problem.features import Features, Poll
from ...problem.labelling import Labelling
from ...problem.penalty_sum import PenaltySum
from ...problem.problem import Problem, negative_gradient_of

_MOST_STEPS = 200
# A line search ends when the slope has shrunk by this factor.
_FLAT = 0.05
# The range of the accuracy that a truncated step is asked for.
_ROUGHEST = 0.1
_FINEST = 1e-3

Residual = tuple[Array, Any]  # minus a gradient, in w and in b


class SmoothRisk(Protocol):
    def multipliers(self, margins: Array) -> tuple[Array, Array]:
        """Minus the first derivative, and the second."""


@dataclass(frozen=True, eq=False)
class Point:
    """A classifier with its margins, or a change of all three."""

    u: Array
    b: Any
    margins: Array

    def moved(self, step: float, change: "Point") -> "Point":
        return Point(self.u + step * change.u, self.b + step * change.b, self.margins + step * change.margins)


@dataclass(frozen=True, eq=False)
class Subproblem:
    """Some or all of the rows. The multipliers of the others are held fixed, and enter as sums."""

    features: Features
    labelling: Labelling
    intercept: bool
    penalty: PenaltySum = field(default_factory=PenaltySum)
    fixed_negative_gradient: Residual = (0.0, 0.0)  # type: ignore[assignment]

    @classmethod
    def of(cls, problem: Problem) -> "Subproblem":
        return cls(problem.features, problem.labelling, problem.data.intercept, problem.penalty)

    @property
    def y(self) -> Array:
        return self.labelling.y

    def point(self, u: Array, b: Any) -> Point:
        return Point(u, b, self.labelling.margins(self.features.scores_of(u) + b))

    def negative_gradient(self, alpha: Array) -> Residual:
        """Σ α y x, and Σ α y."""
        on_u, on_b = negative_gradient_of(alpha, self.features, self.labelling, self.intercept)
        return on_u + self.fixed_negative_gradient[0], on_b + self.fixed_negative_gradient[1]

    def residual(self, point: Point, alpha: Array) -> Residual:
        """Minus the gradient of the risk and of the penalty's smooth part."""
        on_u, on_b = self.negative_gradient(alpha)
        gradient = point.u if self.penalty.is_ridge else self.penalty.smooth_derivatives(point.u)[0]
        return on_u - gradient, on_b


@dataclass(eq=False)
class Descent:
    """Where Newton's method stands. It is updated in place, so that an interruption loses nothing."""

    problem: Subproblem
    risk: SmoothRisk
    point: Point

    def __post_init__(self) -> None:
        self.alpha, self.curvature = self.risk.multipliers(self.point.margins)
        self.accuracy = _ROUGHEST

    @property
    def candidate(self) -> Candidate:
        return Candidate(self.point.u, self.point.b)

    def steps(self, floor: float, iterate: Callable[[], object], poll: Poll) -> Iterator[float]:
        """Each step's relative decrease, until it is below `floor` or is only rounding.

        `iterate` is called before each step, and `poll` during it. Either may raise to interrupt.
        """
        previous = math.inf
        for _ in range(_MOST_STEPS):
            iterate()
            decrease = self.relative(self.step(poll))
            yield decrease
            if decrease <= floor or previous / 2 < decrease < 1e-14:
                return
            previous = decrease

    def step(self, poll: Poll, fallback_curvature: float = 1.0) -> float:
        """One step, with a line search. Returns twice the decrease that it foresaw, roughly."""
        decrease = self._step(poll, fallback_curvature)
        # Truncated steps get finer as the end nears, which keeps convergence fast (Dembo and Steihaug, 1983).
        self.accuracy = min(self.relative(decrease) ** 0.25 + _FINEST, _ROUGHEST)
        return decrease

    def relative(self, decrease: float) -> float:
        """Σ α stands in for the size of the objective."""
        return decrease / max(float(self.alpha.sum()), 1e-300)

    def _step(self, poll: Poll, fallback_curvature: float) -> float:
        residual = self.problem.residual(self.point, self.alpha)
        system = self.newton_system(poll, fallback_curvature)
        return self.search(self.problem.point(*system(*residual)), residual)

    def newton_system(self, poll: Poll, fallback_curvature: float = 1.0) -> System:
        problem = self.problem
        values = self.curvature
        if not values.max() > 0:  # The risk is linear here, and b needs some curvature to get a finite step.
            values = np.zeros_like(values)
            values.put(np.argmin(np.abs(self.point.margins - 1)), fallback_curvature)
        curvature = problem.labelling.curvature(values)
        return curvature.newton_system(problem.features, problem.intercept, self.accuracy, poll)

    def follow(self, drift: Candidate) -> None:
        """A path bends slowly, so going straight on saves Newton steps and needs no factorisation."""
        self.search(self.problem.point(drift.u, drift.b), self.problem.residual(self.point, self.alpha))

    def search(self, change: Point, residual: Residual) -> float:
        """Move along `change` to near the lowest point."""
        features = self.problem.features
        labelling = self.problem.labelling
        scores = labelling.scores(change.margins) - (change.b - labelling.shared(change.b))
        length = max(features.inner(change.u, change.u, scores), 0.0)
        descent = features.inner(residual[0], change.u, scores) + float(np.vdot(residual[1], change.b))
        if not descent > 0:
            return 0.0
        line = LineSearch(self, change)

        def slope(step: float) -> tuple[float, float]:
            growth, curvature = line.go_to(step)
            return step * length + growth - descent, length + curvature

        # Steps that move no margin by more than its rounding cannot be told apart.
        resolution = EPS / min(max(float(np.abs(change.margins).max()), 1e-13), 1.0)
        increasing_root(
            slope, 1.0, step=1.0, resolution=resolution, known=(0.0, -descent), enough=_FLAT * descent
        )
        return line.settle() * descent


class LineSearch:
    """The risk along a change of a descent's point."""

    def __init__(self, descent: Descent, change: Point) -> None:
        self.descent = descent
        self.change = change
        self.first_alpha = descent.alpha
        self.step = 0.0

    def go_to(self, step: float) -> tuple[float, float]:
        """How much the risk's slope has grown by there, and its second derivative."""
        descent = self.descent
        change = self.change.margins
        self.step = step
        descent.alpha, descent.curvature = descent.risk.multipliers(descent.point.margins + step * change)
        # Differences from the start keep this exact when the descent is tiny beside the terms.
        growth = np.vdot(self.first_alpha - descent.alpha, change)
        bend = descent.problem.labelling.curvature(descent.curvature).bend(change)
        return float(growth), float(np.vdot(bend, change))

    def settle(self) -> float:
        """Stay at the last step tried. Returns the share of the foreseen decrease that may be counted on."""
        self.descent.point = self.descent.point.moved(self.step, self.change)
        return max(self.step, 0.1)  # A kink may cut the step short while much is still left to gain.
