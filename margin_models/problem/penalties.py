"""The penalties. A new one is a subclass of `Penalty`; `PenaltySum` gives it factors and groups."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from ..errors import InputError, finite_number
from ..linalg.arrays import Array


class Penalty(ABC):
    """A convex function φ of a weight's size t ≥ 0, which is 0 at 0 and has no kink elsewhere.

    It is the sum of kink × t, whose proximal map makes exact zeros, and a smooth part.
    """

    @property
    def kink(self) -> float:
        """φ′(0). The conjugate is 0 up to there."""
        return 0.0

    @abstractmethod
    def value(self, t: Array) -> Array: ...

    @abstractmethod
    def conjugate(self, v: Array) -> Array:
        """The greatest vt − φ(t), for v ≥ 0."""

    @abstractmethod
    def smooth_derivatives(self, t: Array) -> tuple[Array, Array]:
        """The first and second derivatives of φ(t) − kink × t."""

    @abstractmethod
    def expression(self, t: cp.Expression, weights: Array | float) -> cp.Expression:
        """2 Σ weight × φ(|t|) in cvxpy. Weights that go inside the norms keep cvxpy's variables near 1."""

    def latex(self, t: str) -> str:
        """2 φ(t), as a factor of a product."""
        return rf"2 \operatorname{{{type(self).__name__}}}({t})"


def _weighted(t: cp.Expression, weights: Array | float) -> cp.Expression:
    return t if np.all(weights == 1) else cp.multiply(weights, t)


@dataclass(frozen=True)
class Ridge(Penalty):
    """t²/2, which is its own conjugate."""

    def value(self, t: Array) -> Array:
        return t**2 / 2

    def conjugate(self, v: Array) -> Array:
        return v**2 / 2

    def smooth_derivatives(self, t: Array) -> tuple[Array, Array]:
        return t, np.ones_like(t)

    def expression(self, t: cp.Expression, weights: Array | float) -> cp.Expression:
        return cp.sum_squares(_weighted(t, np.sqrt(weights)))

    def latex(self, t: str) -> str:
        return f"{t}^2"


@dataclass(frozen=True)
class ElasticNet(Penalty):
    """(1 − r) t²/2 + rt, whose conjugate is (v − r)₊² / 2(1 − r). At r = 1 it is 0 for v ≤ 1."""

    l1_ratio: float

    @property
    def kink(self) -> float:
        return self.l1_ratio

    def value(self, t: Array) -> Array:
        return (1 - self.l1_ratio) / 2 * t**2 + self.l1_ratio * t

    def conjugate(self, v: Array) -> Array:
        excess = np.maximum(v - self.l1_ratio, 0)
        if self.l1_ratio == 1:
            return np.where(excess > 0, np.inf, 0)
        return excess**2 / (2 * (1 - self.l1_ratio))

    def smooth_derivatives(self, t: Array) -> tuple[Array, Array]:
        return (1 - self.l1_ratio) * t, np.full_like(t, 1 - self.l1_ratio)

    def expression(self, t: cp.Expression, weights: Array | float) -> cp.Expression:
        lasso = 2 * self.l1_ratio * cp.norm1(_weighted(t, weights))
        if self.l1_ratio == 1:
            return lasso
        return (1 - self.l1_ratio) * Ridge().expression(t, weights) + lasso

    def latex(self, t: str) -> str:
        lasso = f"{2 * self.l1_ratio:g} {t}"
        return lasso if self.l1_ratio == 1 else f"({1 - self.l1_ratio:g} {t}^2 + {lasso})"


def checked_l1_ratio(value: object) -> float:
    ratio = finite_number("l1_ratio", value)
    if not 0 <= ratio <= 1:
        raise InputError(
            f"l1_ratio must lie from 0 (the L2 penalty) to 1 (the L1 penalty), not at {ratio:g}."
        )
    return ratio


def penalty_of(l1_ratio: float) -> Penalty:
    return ElasticNet(l1_ratio) if l1_ratio else Ridge()
