"""The penalties. Each depends on the sizes of w's entries alone, and grows with them."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from ..errors import InputError, finite_number
from ..numerics.arrays import Array


class Penalty(ABC):
    l1_ratio: float = 0.0  # the conjugate is zero where no entry of v is larger

    @abstractmethod
    def value(self, w: Array) -> Array:
        """The penalty's terms, one for each entry."""

    @abstractmethod
    def conjugate(self, v: Array) -> Array:
        """The terms of the greatest v·w − penalty(w)."""

    @abstractmethod
    def expression(self, w: cp.Expression, weight: float = 1.0) -> cp.Expression:
        """Twice the penalty, times `weight`.

        That goes inside the norms, to keep cvxpy's own variables near 1.
        """


@dataclass(frozen=True)
class Ridge(Penalty):
    """½‖w‖², which is its own conjugate."""

    def value(self, w: Array) -> Array:
        return w**2 / 2

    def conjugate(self, v: Array) -> Array:
        return v**2 / 2

    def expression(self, w: cp.Expression, weight: float = 1.0) -> cp.Expression:
        return cp.sum_squares(w if weight == 1 else math.sqrt(weight) * w)


@dataclass(frozen=True)
class ElasticNet(Penalty):
    """(1 − r)/2 ‖w‖² + r ‖w‖₁, whose conjugate is (|v| − r)₊² / 2(1 − r). At r = 1 it is 0 for |v| ≤ 1."""

    l1_ratio: float

    def value(self, w: Array) -> Array:
        return (1 - self.l1_ratio) / 2 * w**2 + self.l1_ratio * np.abs(w)

    def conjugate(self, v: Array) -> Array:
        excess = np.maximum(np.abs(v) - self.l1_ratio, 0)
        return excess**2 / (2 * (1 - self.l1_ratio)) if self.l1_ratio < 1 else np.where(excess > 0, np.inf, 0)

    def expression(self, w: cp.Expression, weight: float = 1.0) -> cp.Expression:
        lasso = 2 * self.l1_ratio * cp.norm1(w if weight == 1 else weight * w)
        return lasso if self.l1_ratio == 1 else (1 - self.l1_ratio) * Ridge().expression(w, weight) + lasso


def checked_l1_ratio(value: object) -> float:
    ratio = finite_number("l1_ratio", value)
    if not 0 <= ratio <= 1:
        raise InputError(
            f"l1_ratio must lie from 0 (the L2 penalty) to 1 (the L1 penalty), not at {ratio:g}."
        )
    return ratio
