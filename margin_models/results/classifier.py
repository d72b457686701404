"""A fitted decision function, as plain data."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit

from ..data.layout import Layout
from ..data.scaling import Scaling
from ..errors import InputError, listing
from ..numerics.arrays import Array, Matrix, as_matrix, column_names, require_finite, widened
from ..numerics.threads import own_threads
from ..plumbing.documents import Floats
from ..problem.gram import kernel_product
from .stored import Labels, Points, StoredKernel


def from_version_1(fields: dict[str, Any]) -> dict[str, Any]:
    return {"support_points" if name == "anchors" else name: value for name, value in fields.items()}


@dataclass(frozen=True, eq=False)
class Classifier:
    """f(x) = weights·x + b, or with `support_points`, f(x) = Σ weightsᵢ k(anchorsᵢ, x) + b."""

    weights: Floats
    b: float
    kernel: StoredKernel
    support_points: Points | None
    labels: Labels  # [negative, positive]
    n_features: int
    feature_names: tuple[str, ...] | None
    gives_probabilities: bool
    scaling: Scaling | None = None
    layout: Layout | None = None  # how its training file was read

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(from_version_1(state))

    def widened(self, width: int) -> "Classifier":
        """The same classifier, for rows with further features that were zero throughout training."""
        more = (0, width - self.n_features)
        scaling = self.scaling and Scaling(
            np.pad(self.scaling.centre, more), np.pad(self.scaling.factor, more)
        )
        wider = replace(self, n_features=width, feature_names=None, scaling=scaling)
        if self.support_points is None:
            return replace(wider, weights=np.pad(self.weights, more))
        return replace(wider, support_points=widened(self.support_points, width))

    def decision_function(self, X: Any) -> Array:
        rows = self._rows(X)
        if self.support_points is None:
            return rows @ self.weights + self.b
        if len(self.weights) == 0 or rows.shape[0] == 0:
            return np.full(rows.shape[0], self.b)
        operator = self.kernel.operator(rows, self.support_points)
        with own_threads():
            return kernel_product(operator, operator.left, operator.right, self.weights) + self.b

    def predict(self, X: Any) -> Array:
        return self.labels[(self.decision_function(X) > 0).astype(int)]

    def predict_proba(self, X: Any) -> Array:
        if not self.gives_probabilities:
            raise InputError("only logistic regression gives probabilities. An SVM gives scores.")
        scores = self.decision_function(X)
        return np.c_[expit(-scores), expit(scores)]

    def _rows(self, X: Any) -> Matrix:
        if self.feature_names and (names := column_names(X)):
            if missing := sorted(set(self.feature_names) - set(names)):
                raise InputError(f"X lacks columns that the model was trained on: {listing(missing)}.")
            X = X[list(self.feature_names)]
        rows = as_matrix(X)
        if rows.shape[1] != self.n_features:
            raise InputError(
                f"X has {rows.shape[1]} features, but the model was trained on {self.n_features}."
            )
        require_finite(rows)
        return self.scaling.apply(rows) if self.scaling else rows
