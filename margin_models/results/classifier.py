"""A fitted decision function, as plain data."""

import itertools
import warnings
from dataclasses import dataclass, replace
from types import MethodType
from typing import Any

import numpy as np
from scipy.special import log_expit, log_softmax

from ..data.imputation import filled
from ..data.layout import Layout
from ..data.scaling import Scaling
from ..data.tables.features import dense_matrix
from ..data.tables.matching import columns_by_name
from ..data.tables.rows import Table
from ..errors import InputError, finite_number, listing
from ..numerics.arrays import Array, Matrix, as_matrix, column_names, require_finite, widened
from ..numerics.threads import own_threads
from ..plumbing.documents import Floats
from ..problem.gram import kernel_product
from ..problem.kernels import Function
from .stored import Intercepts, Labels, Points, StoredKernel


def from_version_1(fields: dict[str, Any]) -> dict[str, Any]:
    return {"support_points" if name == "anchors" else name: value for name, value in fields.items()}


class _AlsoOnTheClass:
    """A method that, when it is called on the class, finds the fields' defaults there."""

    def __init__(self, method: Any) -> None:
        self.method = method

    def __get__(self, instance: object, owner: type) -> Any:
        return MethodType(self.method, instance or owner)


@dataclass(frozen=True, eq=False)
class Classifier:
    """f(x) = weights·x + b, or with `support_points`, f(x) = Σ weightsᵢ k(pointᵢ, x) + b.

    With many classes, `weights` and `b` have a row for each class, or for each pair with "ovo".
    """

    weights: Floats
    b: Intercepts
    kernel: StoredKernel
    support_points: Points | None
    labels: Labels  # for two classes, [negative, positive]
    n_features: int
    feature_names: tuple[str, ...] | None
    gives_probabilities: bool
    scaling: Scaling | None = None
    layout: Layout | None = None  # how its training file was read
    multiclass: str | None = None
    fill: Floats | None = None  # for each column's missing cells
    platt: Floats | None = None  # the slopes and the intercepts that take scores to log-odds
    covariance: Floats | None = None  # of (w, b), for unpenalised logistic regression
    threshold: float = 0.0  # for two classes, the score above which the positive label is predicted

    def __post_init__(self) -> None:
        vars(self)["threshold"] = finite_number("the threshold", self.threshold)
        if self.threshold and self.multiclass:
            raise InputError(f"a threshold is for two classes, and this model has {len(self.labels)}.")

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(from_version_1(state))

    def widened(self, width: int) -> "Classifier":
        """The same classifier, for rows with further features that were zero throughout training."""
        more = (0, width - self.n_features)
        scaling = None
        if self.scaling is not None:
            scaling = Scaling(np.pad(self.scaling.centre, more), np.pad(self.scaling.factor, more))
        wider = replace(self, n_features=width, feature_names=None, scaling=scaling)
        if self.fill is not None:
            wider = replace(wider, fill=np.pad(self.fill, more))
        if self.support_points is None:
            return replace(wider, weights=np.pad(self.weights, [(0, 0)] * (self.weights.ndim - 1) + [more]))
        return replace(wider, support_points=widened(self.support_points, width))

    def part(self, number: int) -> "Classifier":
        """One of those of two classes. It shares this one's arrays."""
        labels = self.labels.tolist()
        if self.multiclass == "ovo":
            pairs = itertools.combinations(range(len(labels)), 2)
            places = next(itertools.islice(pairs, number, None))
            pair = self.labels[list(places)]
        else:
            pair = np.array([f"not {labels[number]}", labels[number]], dtype=object)
        return replace(
            self,
            weights=self.weights[number],
            b=float(self.b[number]),
            labels=pair,
            layout=None,
            multiclass=None,
            platt=None,
        )

    def scores(self, X: Any) -> Array:
        """f(x), with a column for each row of `weights`."""
        rows = self._rows(X)
        weights = self.weights.T
        if self.support_points is None:
            return rows @ weights + self.b
        if len(weights) == 0 or rows.shape[0] == 0:
            return np.zeros((rows.shape[0], *weights.shape[1:])) + self.b
        operator = self.kernel.operator(rows, self.support_points)
        with own_threads():
            return kernel_product(operator, operator.left, operator.right, weights) + self.b

    def decision_function(self, X: Any) -> Array:
        scores = self.scores(X)
        if self.multiclass != "ovo":
            return scores
        # Each class has its votes, and less than half a vote more by its summed scores, as in scikit-learn.
        sides = np.eye(len(self.labels))
        first, second = (sides[places] for places in np.triu_indices(len(self.labels), 1))
        summed = scores @ (second - first)
        return (scores > 0) @ second + (scores <= 0) @ first + summed / (3 * (np.abs(summed) + 1))

    @_AlsoOnTheClass
    def classes_of(self, decisions: Array) -> Array:
        """The place of each row's label."""
        return (decisions > self.threshold).astype(int) if decisions.ndim == 1 else decisions.argmax(axis=1)

    def log_probabilities(self, decisions: Array) -> Array:
        if self.platt is not None:
            decisions = decisions * self.platt[0] + self.platt[1]
        elif not self.gives_probabilities:
            cause = "pairs of classes give votes" if self.multiclass == "ovo" else "an SVM gives scores"
            raise InputError(
                f"only logistic regression gives probabilities, and not one against one: {cause}. "
                "A model that a study selects gets them by Platt's scaling."
            )
        if decisions.ndim == 1:
            return np.c_[log_expit(-decisions), log_expit(decisions)]
        joint = self.multiclass == "joint" and self.platt is None
        return log_softmax(decisions if joint else log_expit(decisions), axis=1)

    def predict(self, X: Any) -> Array:
        return self.labels[self.classes_of(self.decision_function(X))]

    def predict_proba(self, X: Any) -> Array:
        return np.exp(self.log_probabilities(self.decision_function(X)))

    def _rows(self, X: Any) -> Matrix:
        if isinstance(self.kernel, Function) and (objects := self.kernel.objects_in(X)) is not None:
            return objects
        if self.feature_names and (names := column_names(X)):
            missing = sorted(set(self.feature_names) - set(names))
            if missing and not (self.layout and self.layout.encoded_columns):
                raise InputError(f"X lacks columns that the model was trained on: {listing(missing)}.")
            X = self._encoded(X) if missing else X[list(self.feature_names)]
        rows = as_matrix(X)
        if rows.shape[1] != self.n_features:
            raise InputError(
                f"X has {rows.shape[1]} features, but the model was trained on {self.n_features}."
            )
        rows = filled(rows, self.fill)
        require_finite(rows)
        if self.scaling is None:
            return rows
        if self.scaling.seems_applied(rows):
            message = (
                "These rows seem to be scaled already. This model does its own scaling: give it raw rows."
            )
            warnings.warn(message, stacklevel=5)
        return self.scaling.apply(rows)

    def _encoded(self, frame: Any) -> Matrix:
        """A data frame that has the training table's own text columns."""
        assert self.layout is not None
        table = Table.of_frame("X", frame)
        columns = columns_by_name(table, self.layout)
        X, notes = dense_matrix(table, columns, self.layout.features, refuse_gaps=self.fill is None)
        for note in notes:
            warnings.warn(note, stacklevel=6)
        return X
