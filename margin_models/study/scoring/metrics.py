"""How well a classifier's scores tell the classes 0, 1 … of held-out rows. Of two, 1 is the positive."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ...errors import InputError, canonical, suggestion
from ...numerics.arrays import Array
from ...plumbing.warnings import overheard
from ...results.classifier import Classifier

# Of the scores, the classes and the weights.
Measure = Callable[[Classifier, Array, Array, Array | None], float]


class Undefined(InputError):
    """These rows do not define the metric."""


def accuracy(classifier: Classifier, scores: Array, y: Array, weights: Array | None = None) -> float:
    return float(np.average(classifier.classes_of(scores) == y, weights=weights))


def _roc_auc(classifier: Classifier, scores: Array, y: Array, weights: Array | None) -> float:
    """For many classes, the mean of each one's against the rest. Scores will do, so it takes an SVM too."""
    from sklearn.metrics import roc_auc_score

    if scores.ndim == 2 and classifier.gives_probabilities:
        scores = classifier.log_probabilities(scores)
    truth = y if scores.ndim == 1 else y[:, None] == np.arange(scores.shape[1])
    return float(roc_auc_score(truth, scores, sample_weight=weights))


def _log_loss(classifier: Classifier, scores: Array, y: Array, weights: Array | None) -> float:
    """From the scores, since probabilities round to 0 and 1 where λ is small."""
    return -float(np.average(classifier.log_probabilities(scores)[np.arange(len(y)), y], weights=weights))


@dataclass(frozen=True)
class Metric:
    title: str
    measure: Measure
    sign: int = 1  # −1 where less is better
    needs_probabilities: bool = False
    two_classes_only: bool = False
    needs_every_class: bool = False

    @property
    def by_row(self) -> bool:
        """Whether it is a mean over rows, so that one row defines it."""
        return self.title in ("accuracy", "log loss", "neg log loss", "neg brier score")

    def __call__(
        self, classifier: Classifier, scores: Array, y: Array, weights: Array | None = None
    ) -> float:
        if self.needs_every_class and len(np.unique(y)) < len(classifier.labels):
            raise Undefined(f"{self.title} is not defined on held-out rows that lack a class")
        with overheard():
            try:
                value = self.measure(classifier, scores, y, weights)
            except (ValueError, ZeroDivisionError) as error:
                raise Undefined(
                    f"{self.title} is not defined on some held-out rows ({str(error)[:120]})"
                ) from None
        if not np.isfinite(value):
            raise Undefined(f"{self.title} is not defined on some held-out rows")
        return value


def _by_scikit_learn(name: str) -> Measure:
    def measure(classifier: Classifier, scores: Array, y: Array, weights: Array | None) -> float:
        from sklearn.metrics import get_scorer

        weighing = {} if weights is None else {"sample_weight": weights}
        return float(get_scorer(name)(_estimator_of_scores()(classifier), scores, y, **weighing))

    return measure


@cache
def _estimator_of_scores() -> Any:
    from sklearn.base import BaseEstimator, ClassifierMixin

    class OfScores(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
        """What a scorer needs, where X is the scores already."""

        def __init__(self, classifier: Classifier) -> None:
            self.classifier = classifier
            self.classes_ = np.arange(len(classifier.labels))

        def decision_function(self, scores: Array) -> Array:
            return scores

        def predict(self, scores: Array) -> Array:
            return self.classifier.classes_of(scores)

        def predict_proba(self, scores: Array) -> Array:
            return np.exp(self.classifier.log_probabilities(scores))

    return OfScores


METRICS = {
    "accuracy": Metric("accuracy", accuracy),
    "balanced_accuracy": Metric("balanced accuracy", _by_scikit_learn("balanced_accuracy")),
    "roc_auc": Metric("ROC AUC", _roc_auc, needs_every_class=True),
    "log_loss": Metric("log loss", _log_loss, sign=-1, needs_probabilities=True),
    "neg_log_loss": Metric("neg log loss", lambda *given: -_log_loss(*given), needs_probabilities=True),
}
# Scorers of regressions and of clusterings go by these words.
_NOT_FOR_CLASSES = (
    "error", "variance", "deviance", "r2", "rand", "mutual", "completeness", "homogeneity",
    "v_measure", "fowlkes", "samples",
)  # fmt: skip


@cache
def metric_named(name: str) -> Metric:
    if name in METRICS:
        return METRICS[name]
    from sklearn.metrics import get_scorer_names

    known = [scorer for scorer in get_scorer_names() if not any(word in scorer for word in _NOT_FOR_CLASSES)]
    if name not in known:
        raise InputError(f"unknown metric '{name}'. {suggestion(name, dict.fromkeys([*METRICS, *known]))}")
    is_a_ratio = "likelihood_ratio" in name
    ranks_rows = name.startswith(("roc_auc", "average_precision", "d2"))
    return Metric(
        name.replace("_", " "),
        _by_scikit_learn(name),
        needs_probabilities=any(word in name for word in ("log_loss", "brier", "roc_auc_ov")),
        two_classes_only=is_a_ratio or name in ("f1", "precision", "recall", "jaccard"),
        needs_every_class=is_a_ratio or ranks_rows or name == "recall",
    )


def checked_metric(name: object) -> str:
    metric_named(canonical(name))
    return canonical(name)
