"""The penalties. Each depends on the sizes of w's entries alone, and grows with them."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import cvxpy as cp

from ..numerics.arrays import Array


class Penalty(ABC):
    l1_ratio: float = 0.0
    dual_radius: float = math.inf  # the conjugate is finite where no entry of v is larger

    @abstractmethod
    def value(self, w: Array) -> Array:
        """The penalty's terms, one for each entry."""

    @abstractmethod
    def conjugate(self, v: Array) -> Array:
        """The terms of the greatest v·w − penalty(w)."""

    @abstractmethod
    def expression(self, w: cp.Expression, weight: float = 1.0) -> cp.Expression:
        """Twice the penalty, times `weight`. That goes inside the norms, to keep cvxpy's own variables near 1."""


@dataclass(frozen=True)
class Ridge(Penalty):
    """½‖w‖², which is its own conjugate."""

    def value(self, w: Array) -> Array:
        return w**2 / 2

    def conjugate(self, v: Array) -> Array:
        return v**2 / 2

    def expression(self, w: cp.Expression, weight: float = 1.0) -> cp.Expression:
        return cp.sum_squares(w if weight == 1 else math.sqrt(weight) * w)
