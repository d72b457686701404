"""Σ Cᵢ loss(mᵢ), where Cᵢ is C times the row's weight."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..linalg.arrays import EPS, Array
from ..linalg.root_finding import increasing_root
from .losses import Loss


@dataclass(frozen=True, eq=False)
class Risk:
    loss: Loss
    C: float
    weights: Array

    @cached_property
    def C_per_row(self) -> Array:
        with np.errstate(over="ignore"):
            return self.C * self.weights

    @cached_property
    def upper_bound(self) -> Array:
        """Of each row's α."""
        return self.C_per_row * self.loss.domain[1]

    @cached_property
    def diagonal_shift(self) -> Array:
        """What a quadratic dual adds to the kernel matrix."""
        return self.loss.dual_curvature / self.C_per_row

    def C_for(self, values: Array) -> Array:
        """`C_per_row`, in a shape that multiplies each row of these values."""
        return self.C_per_row if values.ndim == 1 else self.C_per_row[:, None]

    def take(self, rows: Array) -> "Risk":
        return replace(self, weights=self.weights[rows])

    def values(self, margins: Array) -> Array:
        return self.C_per_row * self.loss.value(margins)

    def conjugates(self, alpha: Array) -> Array:
        return self.C_per_row * self.loss.conjugate(alpha / self.C_for(alpha))

    def multipliers(self, margins: Array) -> tuple[Array, Array]:
        """Minus the first derivatives, which are the α of these margins; and the second derivatives."""
        slope, curvature = self.loss.derivatives(margins)
        C = self.C_for(margins)
        return C * -slope, C * curvature

    def best_intercepts(self, scores: Array, y: Array, start: float) -> tuple[float, float]:
        """The interval of b over which the risk of the margins y(scores + b) is least."""
        if interval := self.loss.best_intercepts(scores, y, self.weights):
            return interval

        def slope(b: float) -> tuple[float, float]:
            alpha, curvature = self.multipliers(y * (scores + b))
            return -float(alpha @ y), float(curvature.sum())

        b = increasing_root(slope, start, step=1.0, resolution=EPS)
        return b, b
