"""How a formulation's own variables stand for a classifier.

Its *entries* are those of its w, column by column, and then those of its b. The classifier is u and b,
where u is the weights, or a kernel's coefficients.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import linalg

from ..linalg.arrays import EPS, Array, Matrix, dense, stored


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

    def scores(self, X: Matrix, u: Array) -> Array:
        """Those of the training rows X, without b."""
        return X @ u

    def with_true_scores(self, u: Array, b: Any) -> Array | None:
        """The entries at which the formulation has the classifier's scores, where its own do not quite."""
        return None

    def norm_doubt(self, u: Array) -> float:
        """The largest share by which the formulation's ‖w‖² may differ from the classifier's."""
        return 0.0

    def stray(self, u: Array) -> float:
        """The share of u that no value of the formulation's variables stands for."""
        return 0.0

    def excludes(self, u: Array) -> bool:
        """Whether that share is more than rounding can explain."""
        return False

    def is_one_to_one(self) -> bool:
        """Whether only one value of the formulation's w stands for a given u."""
        return True


@dataclass(frozen=True, eq=False)
class AsLinearCoefficients(AsWeights):
    """w = Xᵀc. Many c give one w, so an answer brings its own c, and one from elsewhere gets the shortest."""

    X: Matrix

    def weights(self, w: Array) -> Array:
        return self.X.T @ w

    def variable(self, u: Array) -> Array:
        return linalg.lstsq(dense(self.X.T), u)[0]

    def stray(self, u: Array) -> float:
        return float(np.abs(self.weights(self.variable(u)) - u).max() / (np.abs(u).max() or 1))

    def excludes(self, u: Array) -> bool:
        c = self.variable(u)
        sizes = np.linalg.norm(stored(self.X)) * np.linalg.norm(c) + np.linalg.norm(u)
        return bool(np.linalg.norm(self.weights(c) - u) > 64 * sum(self.X.shape) * EPS * sizes)

    def is_one_to_one(self) -> bool:
        rows, features = self.X.shape
        return rows <= features and np.linalg.matrix_rank(dense(self.X)) == rows


@dataclass(frozen=True, eq=False)
class AsKernelCoefficients(AsWeights):
    """The formulation may have FFᵀ in place of K, with a diagonal added that is as small as its rounding."""

    K: Array
    F: Array

    def norm(self, u: Array) -> float:
        return math.sqrt(max(np.vdot(u, self.K @ u), 0))

    def scores(self, X: Matrix, u: Array) -> Array:
        return self.K @ u

    def norm_doubt(self, u: Array) -> float:
        true = self.norm(u) ** 2
        factored = float(np.square(self.F.T @ u).sum())
        rounding = 2 * EPS * np.vdot(np.abs(u), np.abs(self.K) @ np.abs(u))
        return float((abs(factored - true) + rounding) / (factored or 1))


class OnTheFactor(AsKernelCoefficients):
    """The formulation's rows are those of F, so its w is Fᵀc."""

    def weights(self, w: Array) -> Array:
        return linalg.solve_triangular(self.F, w, trans="T", lower=True, check_finite=False)

    def variable(self, u: Array) -> Array:
        return self.F.T @ u

    def with_true_scores(self, u: Array, b: Any) -> Array:
        w = linalg.solve_triangular(self.F, self.K @ u, lower=True, check_finite=False)
        return np.r_[w.ravel(), b]
