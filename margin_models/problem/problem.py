"""minimise  penalty(w) + Σ Cᵢ loss(yᵢ(w·xᵢ + b)),  where Cᵢ is C times the row's weight.

Its dual is to maximise −Σ Cᵢ loss*(−αᵢ/Cᵢ) − penalty*(Σ αᵢ yᵢ xᵢ), with Σ αᵢ yᵢ = 0.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..numerics.arrays import EPS, Array
from ..numerics.roots import increasing_root
from .features import Features, LinearFeatures, Poll
from .losses import Loss
from .penalty_sum import PenaltySum
from .proximal import proximal_step
from .regularisation import Regularisation
from .training import TrainingSet


@dataclass(frozen=True, eq=False)
class Risk:
    """Σ Cᵢ loss(mᵢ)"""

    loss: Loss
    C: float
    weights: Array

    @cached_property
    def C_per_row(self) -> Array:
        with np.errstate(over="ignore"):
            return self.C * self.weights

    @cached_property
    def upper_bound(self) -> Array:
        """Of each α."""
        return self.C_per_row * self.loss.domain[1]

    @cached_property
    def diagonal_shift(self) -> Array:
        """What a quadratic dual adds to the kernel matrix."""
        return self.loss.dual_curvature / self.C_per_row

    def take(self, rows: Array) -> "Risk":
        return replace(self, weights=self.weights[rows])

    def values(self, margins: Array) -> Array:
        return self.C_per_row * self.loss.value(margins)

    def conjugates(self, alpha: Array) -> Array:
        return self.C_per_row * self.loss.conjugate(alpha / self.C_per_row)

    def multipliers(self, margins: Array) -> tuple[Array, Array]:
        """Minus the first derivatives, which are the α of these margins; and the second derivatives."""
        slope, curvature = self.loss.derivatives(margins)
        return self.C_per_row * -slope, self.C_per_row * curvature

    def best_intercepts(self, scores: Array, y: Array, start: float) -> tuple[float, float]:
        """The interval of b over which the risk of the margins y(scores + b) is least."""

        def slope(b: float) -> tuple[float, float]:
            alpha, curvature = self.multipliers(y * (scores + b))
            return -float(alpha @ y), float(curvature.sum())

        interval = self.loss.best_intercepts(scores, y, self.weights)
        return interval or (b := increasing_root(slope, start, step=1.0, resolution=EPS), b)


@dataclass(frozen=True, eq=False)
class Problem:
    features: Features
    loss: Loss
    penalty: PenaltySum
    data: TrainingSet
    regularisation: Regularisation

    @cached_property
    def risk(self) -> Risk:
        return Risk(*self.loss.scaled(self.regularisation), self.data.weights)

    def newton_step(self, u: Array, alpha: Array, curvature: Array, poll: Poll) -> tuple[Array, float]:
        """The change of (u, b) that minimises the penalty plus the risk's quadratic model."""
        features, y, intercept = self.features, self.data.y, self.data.intercept
        combined, imbalance = features.combine(alpha * y), float(alpha @ y) * intercept
        if r := self.penalty.term.kink:
            assert isinstance(features, LinearFeatures)
            damping = EPS * float(curvature.mean())
            return proximal_step(
                features, r, u, (combined, imbalance), curvature, intercept, damping, 1e-6, poll
            )
        rows = np.flatnonzero(curvature > 1e-200)
        return features.newton_system(rows, curvature[rows], intercept, poll)(combined - u, imbalance)
