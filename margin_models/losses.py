"""The losses. Each one's value, conjugate and derivatives stand here once.

Everything is on the common scale ½‖w‖² + Σ cost(mᵢ), where a row's cost is C × its weight × its loss.
The dual is Σ gain(αᵢ) − ½‖Σ α y x‖², with 0 ≤ α ≤ cap.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from .numerics.arrays import EPS, Array
from .numerics.roots import increasing_root
from .strength import LN10, Strength


@dataclass(frozen=True, eq=False)
class Loss(ABC):
    strength: Strength
    weights: Array

    name: ClassVar[str]
    weighs_penalty: ClassVar[bool] = False

    @cached_property
    def price(self) -> Array:
        with np.errstate(over="ignore"):
            return self.strength.C * self.weights

    @property
    def cap(self) -> Array:
        return self.price

    def take(self, rows: Array) -> Self:
        return replace(self, weights=self.weights[rows])

    @abstractmethod
    def cost(self, margins: Array) -> float: ...

    @abstractmethod
    def gain(self, alpha: Array) -> float: ...

    @abstractmethod
    def pull(self, margins: Array) -> tuple[Array, Array]:
        """Minus the cost's first derivative, which is the multiplier α, and its second derivative."""

    def best_intercepts(self, scores: Array, y: Array, start: float) -> tuple[float, float]:
        """The interval of b over which the cost of the margins y(scores + b) is least."""

        def slope(b: float) -> tuple[float, float]:
            alpha, curvature = self.pull(y * (scores + b))
            return -float(alpha @ y), float(curvature.sum())

        b = increasing_root(slope, start, step=1.0, resolution=EPS)
        return b, b


class MarginLoss(Loss):
    """A loss that vanishes from margin 1 on. Its gain is α − ½ softness α²."""

    capped: ClassVar[bool] = False
    softened: ClassVar[bool] = False

    @staticmethod
    def of_slack(slack: Any) -> Any:
        """The loss of a row that falls short of margin 1 by `slack`: an array or a cvxpy expression."""
        return slack

    @cached_property
    def cap(self) -> Array:
        return self.price if self.capped else np.full(len(self.weights), np.inf)

    @cached_property
    def softness(self) -> Array:
        return 1 / (2 * self.price) if self.softened else np.zeros(len(self.weights))

    def cost(self, margins: Array) -> float:
        return float(self.price @ self.of_slack(np.maximum(1 - margins, 0)))

    def gain(self, alpha: Array) -> float:
        return float(alpha.sum() - (self.softness * alpha) @ alpha / 2)

    def pull(self, margins: Array) -> tuple[Array, Array]:
        return np.where(margins < 1, self.cap, 0), np.zeros(len(margins))


class Hard(MarginLoss):
    """No row may fall short."""

    name = "hard"

    def cost(self, margins: Array) -> float:
        return 0.0 if margins.min() >= 1 else math.inf

    def best_intercepts(self, scores: Array, y: Array, start: float) -> tuple[float, float]:
        b = -float(scores[y > 0].min() + scores[y < 0].max()) / 2
        return b, b


class Hinge(MarginLoss):
    """max(0, 1 − m)"""

    name = "hinge"
    capped = True

    def best_intercepts(self, scores: Array, y: Array, start: float) -> tuple[float, float]:
        # The slope in b starts at minus the positives' weight, and rises by a row's weight at its kink.
        kinks, positive = y - scores, y > 0
        if self.weights.min() == self.weights.max():
            count = np.count_nonzero(positive)
            split = np.partition(kinks, count)
            return float(split[:count].max()), float(split[count])
        order = np.argsort(kinks)
        slopes = np.cumsum(self.weights[order]) - self.weights[positive].sum()
        flat = min(64 * EPS * self.weights.sum(), self.weights.min() / 4)
        low, high = kinks[order[np.minimum(np.searchsorted(slopes, [-flat, flat]), len(y) - 1)]]
        return float(low), float(high)


class SquaredHinge(MarginLoss):
    """max(0, 1 − m)²"""

    name = "squared_hinge"
    softened = True

    @staticmethod
    def of_slack(slack: Any) -> Any:
        return slack**2

    def pull(self, margins: Array) -> tuple[Array, Array]:
        curvature = np.where(margins < 1, 2 * self.price, 0)
        return curvature * (1 - margins), curvature

    def best_intercepts(self, scores: Array, y: Array, start: float) -> tuple[float, float]:
        low, high = 1 - float(scores[y > 0].min()), -1 - float(scores[y < 0].max())
        return (low, high) if low <= high else super().best_intercepts(scores, y, start)


class Logistic(Loss):
    """log(1 + exp(−m)). C enters through its logarithm, so it may lie far beyond the largest double."""

    name = "logistic"
    weighs_penalty = True
    # Past this ln C, exp(−m) alone would underflow at margins where C exp(−m) still matters.
    _DEEP: ClassVar[float] = 200.0

    @property
    def log_C(self) -> float:
        return self.strength.log10_C * LN10

    def cost(self, margins: Array) -> float:
        tail = np.exp(-np.abs(margins))
        if self.log_C < self._DEEP:
            return float(self.price @ (np.log1p(tail) - np.minimum(margins, 0)))
        # log(1 + e) ≤ e, with equality to rounding wherever so large a C leaves the cost finite.
        with np.errstate(over="ignore"):
            return float(self.weights @ np.exp(self.log_C - margins))

    def pull(self, margins: Array) -> tuple[Array, Array]:
        if self.log_C < self._DEEP:
            odds = np.exp(np.minimum(margins, 700))
            error = 1 / (1 + odds)
            alpha = self.price * error
            return alpha, alpha * (odds * error)
        # The ceiling keeps a wild trial point finite; no minimiser comes near it.
        alpha = self.weights * np.exp(np.minimum(self.log_C - margins, self._DEEP))
        return alpha, alpha

    def gain(self, alpha: Array) -> float:
        """price × the entropy of p = α / price, written as α(−ln p − (1 − p) ln(1 − p) / p)."""
        positive = alpha > 0
        alpha = alpha[positive]
        log_p = np.minimum(np.log(alpha) - np.log(self.weights[positive]) - self.log_C, 0)
        p = np.clip(np.exp(log_p), 1e-300, 1 - EPS)
        return float(alpha @ (-log_p - (1 - p) * np.log1p(-p) / p))


MARGIN_LOSSES: dict[str, type[MarginLoss]] = {loss.name: loss for loss in (Hard, Hinge, SquaredHinge)}
