"""How a formulation's w stands for a classifier's weights."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import linalg

from ..numerics.arrays import Array, Matrix, dense


@dataclass(frozen=True, eq=False)
class AsWeights:
    classes: int = field(default=0, kw_only=True)  # in a joint model, where w has a row for each

    def classifier(self, entries: Array) -> tuple[Array, Any]:
        if not self.classes:
            return self.weights(entries[:-1]), float(entries[-1])
        return self.weights(entries[: -self.classes].reshape(-1, self.classes)), entries[-self.classes :]

    def entries(self, u: Array, b: Any) -> Array:
        return np.r_[self.variable(u).ravel(), b]

    def weights(self, w: Array) -> Array:
        return w

    def variable(self, u: Array) -> Array:
        return u

    def norm(self, u: Array) -> float:
        return float(np.linalg.norm(u))

    def doubt(self, u: Array) -> float:
        return 0.0


@dataclass(frozen=True, eq=False)
class AsLinearCoefficients(AsWeights):
    """w = Xᵀc. Many c give one w, so an answer brings its own c, and one from elsewhere gets the shortest."""

    X: Matrix

    def weights(self, w: Array) -> Array:
        return self.X.T @ w

    def variable(self, u: Array) -> Array:
        return linalg.lstsq(dense(self.X.T), u)[0]


@dataclass(frozen=True, eq=False)
class AsKernelCoefficients(AsWeights):
    """The formulation has FFᵀ in place of K, with a diagonal added that is as small as its rounding."""

    K: Array
    F: Array

    def norm(self, u: Array) -> float:
        return math.sqrt(max(np.vdot(u, self.K @ u), 0))

    def doubt(self, u: Array) -> float:
        scores = self.K @ u
        return float(np.abs(self.F @ (self.F.T @ u) - scores).max() / (np.abs(scores).max() or 1))


class OnTheFactor(AsKernelCoefficients):
    """The formulation's rows are those of F, so its w is Fᵀc."""

    def weights(self, w: Array) -> Array:
        return linalg.solve_triangular(self.F, w, trans="T", lower=True, check_finite=False)

    def variable(self, u: Array) -> Array:
        return self.F.T @ u
