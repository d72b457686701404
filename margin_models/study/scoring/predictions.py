"""What a model said of rows that it had not seen."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ...data import Dataset
from ...linalg.arrays import Array, Matrix
from ...problem.training_set import columns_at
from ...results.pipeline import EstimatorClassifier
from ...results.result import Result

LEAST_PROBABILITY = np.finfo(float).eps  # as in scikit-learn's log loss


@dataclass(frozen=True, eq=False)
class Predictions:
    """`y` and `predicted` are places among `labels`. Of two, 1 is the positive."""

    labels: Array
    y: Array
    predicted: Array
    scores: Array
    log_probabilities: Array | None = None
    weights: Array | None = None
    groups: Array | None = None
    columns: Mapping[str, Array] = field(default_factory=dict)
    # Predictions that are pooled from several fits lack these two.
    X: Matrix | None = None
    result: Result | None = None

    @classmethod
    def of_training_rows(cls, data: Dataset, **answers: Any) -> "Predictions":
        truth: dict[str, Any] = {"weights": data.weights, "groups": data.groups, "columns": data.columns}
        return cls(labels_of(data), data._places(data.y), **truth | answers)

    @classmethod
    def of_test_rows(cls, data: Dataset, **answers: Any) -> "Predictions":
        truth: dict[str, Any] = {
            "weights": data._test_weights,
            "groups": data._test_groups,
            "columns": data.columns_test,
        }
        return cls(labels_of(data), data._test_places, **truth | answers)

    @classmethod
    def by(cls, result: Result, data: Dataset, scores: Array | None = None) -> "Predictions":
        """Of the test rows. `scores` spares computing them again."""
        classifier = result._fitted
        X = data.X_test
        if scores is None:
            scores = classifier.decision_function(X)
        log_probabilities = None
        if isinstance(classifier, EstimatorClassifier):
            predicted = data._places(classifier.predict(X))
            if classifier.gives_probabilities:
                log_probabilities = np.log(np.maximum(classifier.predict_proba(X), LEAST_PROBABILITY))
        else:
            predicted = classifier.classes_of(scores)
            if classifier.gives_probabilities:
                log_probabilities = classifier.log_probabilities(scores)
        return cls.of_test_rows(
            data, predicted=predicted, scores=scores, log_probabilities=log_probabilities, X=X, result=result
        )

    @property
    def probabilities(self) -> Array | None:
        return None if self.log_probabilities is None else np.exp(self.log_probabilities)

    @property
    def ruled_out(self) -> Array | None:
        """By row and class, whether one fit with no minimiser gives a probability of exactly 0."""
        if self.result is None or self.X is None or isinstance(self.result._fitted, EstimatorClassifier):
            return None
        return self.result._fitted.rules_out(self.X)

    @property
    def confusion(self) -> Array:
        """The weight of the rows of each true class (a row) that went to each class (a column)."""
        count = len(self.labels)
        return np.bincount(self.y * count + self.predicted, self.weights, count**2).reshape(count, count)

    @property
    def has_every_class(self) -> bool:
        return bool(np.bincount(self.y, self.weights, len(self.labels)).all())

    def at(self, rows: Array) -> "Predictions":
        by_row = ("y", "predicted", "scores", "log_probabilities", "weights", "groups", "X")
        taken = {name: values[rows] for name in by_row if (values := getattr(self, name)) is not None}
        return replace(self, columns=columns_at(self.columns, rows), **taken)

    def guessed(self, shares: Array) -> "Predictions":
        """Those of a model that knows only each class's share of the training rows."""
        count = len(self.y)
        log_shares = np.tile(np.log(np.maximum(shares, LEAST_PROBABILITY)), (count, 1))
        return replace(
            self,
            predicted=np.full(count, shares.argmax()),
            scores=log_shares[:, 1] - log_shares[:, 0] if len(shares) == 2 else log_shares,
            log_probabilities=log_shares,
            X=None,
            result=None,
        )


def as_table(predictions: Predictions, data: str, name: str, fold: Array | None, row: Array) -> pd.DataFrame:
    """With many classes, `score` is that of the predicted one, and each class has a column of its own."""
    table = {"data": data, "name": name, "fold": fold, "row": row}
    table |= {
        "label": predictions.labels[predictions.y],
        "predicted": predictions.labels[predictions.predicted],
    }
    if predictions.scores.ndim == 1:
        return pd.DataFrame(table | {"score": predictions.scores})
    table["score"] = predictions.scores[np.arange(len(row)), predictions.predicted]
    by_class = zip(predictions.labels.tolist(), predictions.scores.T, strict=True)
    return pd.DataFrame(table | {f"score_{label}": scores for label, scores in by_class})


def labels_of(data: Dataset) -> Array:
    return np.array(data._labels, dtype=data.y.dtype)
