"""The baseline: the best that can be done without looking at the features."""

import numpy as np

from ...linalg.arrays import Array
from .metrics import Metric
from .predictions import Predictions

# A baseline's `guess`. Where that is None, it guessed the commonest class.
BEST_CONSTANT = "best constant"


def best_constant(metric: Metric, training: Predictions) -> Array:
    """The probabilities for every row: the classes' shares, unless naming one class scores more."""
    totals = np.bincount(training.y, training.weights, len(training.labels))
    shares = totals / totals.sum()
    if metric.ignores_threshold:
        return shares

    def merit(guess: Array) -> float:
        score = metric.or_none(training.guessed(guess))
        return -np.inf if score is None else round(metric.sign * score, 12)

    return max([shares, *np.eye(len(shares))], key=merit)
