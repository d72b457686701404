"""How well scores f(x) classify rows with labels y = ±1."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...numerics.arrays import Array


def accuracy(y: Array, scores: Array) -> float:
    return float(np.mean((scores > 0) == (y > 0)))


def _balanced_accuracy(y: Array, scores: Array) -> float:
    return float(np.mean([accuracy(y[y == side], scores[y == side]) for side in np.unique(y)]))


def _roc_auc(y: Array, scores: Array) -> float | None:
    from sklearn.metrics import roc_auc_score

    return float(roc_auc_score(y, scores)) if y.min() < y.max() else None


def _log_loss(y: Array, scores: Array) -> float:
    """From the scores, since probabilities round to 0 and 1 where λ is small."""
    return float(np.logaddexp(0, -y * scores).mean())


@dataclass(frozen=True)
class Metric:
    title: str
    measure: Callable[[Array, Array], float | None]
    sign: int = 1  # −1 where less is better


METRICS = {
    "accuracy": Metric("accuracy", accuracy),
    "balanced_accuracy": Metric("balanced accuracy", _balanced_accuracy),
    "roc_auc": Metric("ROC AUC", _roc_auc),
    "log_loss": Metric("log loss", _log_loss, sign=-1),
}
