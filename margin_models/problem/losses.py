"""The losses. A new one is a subclass of `Loss`, which registers it under its `name`."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import cvxpy as cp
import numpy as np

from ..linalg.arrays import EPS, Array
from ..linalg.rounding import ROUNDOFF
from .regularisation import Regularisation

Expression = tuple[cp.Expression, list[cp.Constraint]]

LOSSES: dict[str, "Loss"] = {}


class Loss(ABC):
    """A convex function ℓ of the margin m that falls to 0 or towards it, and never rises."""

    name: ClassVar[str]
    domain: tuple[float, float] = (0.0, math.inf)  # of the conjugate, in α
    smooth: ClassVar[bool] = True  # ℓ′ is continuous
    is_constraint: ClassVar[bool] = False  # ℓ is 0 or ∞
    is_likelihood: ClassVar[bool] = False  # scores are log odds
    # q, where the conjugate is q α²/2 − α. The dual is then a quadratic program, with support vectors.
    dual_curvature: ClassVar[float | None] = None

    counted: Array | bool = True  # False for a margin that is taken to be infinite

    # The relative error of `value` or `conjugate`, times C.
    rounding: float = 16 * ROUNDOFF

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            LOSSES[cls.name] = cls()

    @property
    def has_quadratic_dual(self) -> bool:
        return self.dual_curvature is not None

    @abstractmethod
    def value(self, m: Array) -> Array: ...

    @abstractmethod
    def conjugate(self, alpha: Array) -> Array:
        """ℓ*(−α), the greatest −αm − ℓ(m), for α in `domain`."""

    @abstractmethod
    def derivatives(self, m: Array) -> tuple[Array, Array]:
        """ℓ′ and ℓ″. At a kink, those of either side."""

    @abstractmethod
    def expression(self, m: cp.Expression) -> Expression:
        """ℓ in cvxpy, with the constraints that it needs. The multipliers of a first one are 2α."""

    def latex(self, margin: str) -> str:
        name = self.name.replace("_", r"\_")
        return rf"\operatorname{{{name}}}({margin})"

    def scaled(self, regularisation: Regularisation) -> tuple["Loss", float]:
        """A loss and a factor whose product is C ℓ."""
        return self, regularisation.C

    def best_intercepts(self, scores: Array, y: Array, weights: Array) -> tuple[float, float] | None:
        """The interval of b that minimises Σ weight × ℓ(y(score + b)), where it has a closed form."""
        return None


class _QuadraticDual(Loss):
    dual_curvature: ClassVar[float] = 0.0

    def conjugate(self, alpha: Array) -> Array:
        return (self.dual_curvature * alpha / 2 - 1) * alpha

    def derivatives(self, m: Array) -> tuple[Array, Array]:
        return np.where(m < 1, -self.domain[1], 0), np.zeros(len(m))


class Hard(_QuadraticDual):
    """0 where m ≥ 1, and otherwise ∞."""

    name = "hard"
    smooth = False
    is_constraint = True

    def value(self, m: Array) -> Array:
        return np.where(m >= 1, 0, np.inf)

    def expression(self, m: cp.Expression) -> Expression:
        return cp.Constant(np.zeros(m.shape)), [m >= 1]

    def scaled(self, regularisation: Regularisation) -> tuple[Loss, float]:
        return self, 1.0

    def best_intercepts(self, scores: Array, y: Array, weights: Array) -> tuple[float, float]:
        b = -float(scores[y > 0].min() + scores[y < 0].max()) / 2
        return b, b


class Hinge(_QuadraticDual):
    """max(0, 1 − m), whose conjugate at −α is −α for 0 ≤ α ≤ 1."""

    name = "hinge"
    smooth = False
    domain = (0.0, 1.0)

    def value(self, m: Array) -> Array:
        return np.maximum(1 - m, 0)

    def expression(self, m: cp.Expression) -> Expression:
        # Through cp.pos, HiGHS and PIQP return w = 0 and call it optimal.
        slack = cp.Variable(m.shape, name="slack")
        return slack, [m >= 1 - slack, slack >= 0]

    def latex(self, margin: str) -> str:
        return rf"\max(0, 1 - {margin})"

    def best_intercepts(self, scores: Array, y: Array, weights: Array) -> tuple[float, float]:
        # The slope in b starts at minus the positives' weight, and rises by a row's weight at its kink.
        kinks = y - scores
        positive = y > 0
        if not np.count_nonzero(weights != weights[0]):
            count = np.count_nonzero(positive)
            kinks.partition(count)
            return float(kinks[:count].max()), float(kinks[count])
        order = np.argsort(kinks)
        slopes = np.cumsum(weights[order]) - weights[positive].sum()
        flat = min(64 * EPS * weights.sum(), weights.min() / 4)
        low, high = kinks[order[np.minimum(np.searchsorted(slopes, [-flat, flat]), len(y) - 1)]]
        return float(low), float(high)


class SquaredHinge(_QuadraticDual):
    """max(0, 1 − m)², whose conjugate at −α is α²/4 − α for α ≥ 0."""

    name = "squared_hinge"
    dual_curvature = 0.5

    def value(self, m: Array) -> Array:
        return np.maximum(1 - m, 0) ** 2

    def derivatives(self, m: Array) -> tuple[Array, Array]:
        return -2 * np.maximum(1 - m, 0), 2.0 * (m < 1)

    def expression(self, m: cp.Expression) -> Expression:
        slack, constraints = Hinge().expression(m)
        return slack**2, constraints

    def latex(self, margin: str) -> str:
        return Hinge().latex(margin) + "^2"

    def best_intercepts(self, scores: Array, y: Array, weights: Array) -> tuple[float, float] | None:
        low = 1 - float(scores[y > 0].min())
        high = -1 - float(scores[y < 0].max())
        return (low, high) if low <= high else None


class Logistic(Loss):
    """log(1 + exp(−m)), whose conjugate at −α is minus the entropy of α."""

    name = "logistic"
    is_likelihood = True
    domain = (0.0, 1.0)

    def value(self, m: Array) -> Array:
        return np.log1p(np.exp(-np.abs(m))) - np.minimum(m, 0)

    def conjugate(self, alpha: Array) -> Array:
        return alpha * np.log(np.maximum(alpha, 1e-300)) + (1 - alpha) * np.log1p(-np.minimum(alpha, 1 - EPS))

    def derivatives(self, m: Array) -> tuple[Array, Array]:
        odds = np.exp(np.minimum(m, 700))
        slope = -1 / (1 + odds)
        return slope, slope * (odds * slope)

    def expression(self, m: cp.Expression) -> Expression:
        return cp.logistic(-m), []

    def latex(self, margin: str) -> str:
        return rf"\log(1 + e^{{-{margin}}})"

    def scaled(self, regularisation: Regularisation) -> tuple[Loss, float]:
        deep = regularisation.log_C >= _LogisticTail.FROM
        return (_LogisticTail(regularisation.log_C), 1.0) if deep else super().scaled(regularisation)


@dataclass(frozen=True)
class _LogisticTail(Logistic):
    """exp(t − m), which lets C = eᵗ lie far beyond the largest double.

    It is above C log(1 + exp(−m)), and for α up to C e⁻⁴⁰ the two conjugates agree to rounding.
    """

    t: float
    # Past this ln C, exp(−m) alone would underflow at margins where C exp(−m) still matters.
    FROM = 200.0
    domain = (0.0, math.exp(FROM - 40))

    def value(self, m: Array) -> Array:
        return np.exp(self.t - m)

    def conjugate(self, alpha: Array) -> Array:
        return alpha * (np.log(np.maximum(alpha, 1e-300)) - 1 - self.t)

    def derivatives(self, m: Array) -> tuple[Array, Array]:
        # The ceiling keeps a wild trial point finite; no minimiser comes near it.
        curvature = np.exp(np.minimum(self.t - m, self.FROM))
        return -curvature, curvature


class Softmax(Logistic):
    """log(1 + Σₖ exp(−mₖ)), of a row of margins: the multinomial's loss. A row's α sum to at most 1."""

    def __init__(self, classes: int, counted: Array | bool = True) -> None:
        self.rounding = Loss.rounding + 40 * classes * ROUNDOFF
        self.counted = counted

    def value(self, m: Array) -> Array:
        m = m if self.counted is True else np.where(self.counted, m, np.inf)
        # The greatest of the odds is taken out of the sum, so that none overflows and a tiny loss is exact.
        deficit = np.maximum(-m.min(axis=1), 0)
        odds = np.exp(-m - deficit[:, None]).sum(axis=1)
        return deficit + np.log1p(np.expm1(-deficit) + odds)

    def conjugate(self, alpha: Array) -> Array:
        of_rivals = np.minimum(alpha.sum(axis=1), 1 - EPS)
        terms = alpha * np.log(np.maximum(alpha, 1e-300))
        return terms.sum(axis=1) + (1 - of_rivals) * np.log1p(-of_rivals)

    def derivatives(self, m: Array) -> tuple[Array, Array]:
        """The Hessian is diag p − ppᵀ, and so is given by the probabilities p, with the row's class first."""
        m = m if self.counted is True else np.where(self.counted, m, np.inf)
        scores = np.c_[np.zeros(len(m)), -m]
        odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -600))
        if self.counted is not True:
            odds[:, 1:] *= self.counted
        p = odds / odds.sum(axis=1, keepdims=True)
        return -p[:, 1:], p

    def expression(self, m: cp.Expression) -> Expression:
        raise NotImplementedError("The multinomial's text is written on the scores, which are sparser.")

    def scaled(self, regularisation: Regularisation) -> tuple[Loss, float]:
        return self, regularisation.C
