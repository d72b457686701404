"""The commonest metrics, in NumPy. Each equals scikit-learn's scorer of that name, and tests hold it to that.

An interval or a threshold asks for a metric a thousand times, and a scorer takes a millisecond to begin.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...linalg.arrays import Array
from .predictions import Predictions


def accuracy(said: Predictions) -> float:
    is_right = said.predicted == said.y
    if said.weights is None:
        return np.count_nonzero(is_right) / len(is_right)
    return float(np.average(is_right, weights=said.weights))


def balanced_accuracy(said: Predictions) -> float:
    counts = said.confusion
    totals = counts.sum(axis=1)
    return float(np.mean(counts.diagonal()[totals > 0] / totals[totals > 0]))


def sensitivity(said: Predictions) -> float:
    missed, found = said.confusion[1].tolist()
    return found / (found + missed)


def specificity(said: Predictions) -> float:
    cleared, accused = said.confusion[0].tolist()
    return cleared / (cleared + accused)


def precision(said: Predictions) -> float:
    accused, found = said.confusion[:, 1].tolist()
    return found / (found + accused) if found else 0.0


def f1(said: Predictions) -> float:
    (_, accused), (missed, found) = said.confusion.tolist()
    return 2 * found / (2 * found + accused + missed) if found else 0.0


def matthews_correlation(said: Predictions) -> float:
    shares = said.confusion / said.confusion.sum()
    true = shares.sum(axis=1)
    predicted = shares.sum(axis=0)
    if np.count_nonzero(true) < 2 or np.count_nonzero(predicted) < 2:
        return 0.0
    return float(
        (shares.trace() - true @ predicted) / np.sqrt((1 - true @ true) * (1 - predicted @ predicted))
    )


def positive_likelihood_ratio(said: Predictions) -> float:
    """scikit-learn's scorer takes no weights, and gives a model without false positives the useless 1."""
    if specificity(said) == 1:
        raise ValueError("there is no false positive to divide by")
    return sensitivity(said) / (1 - specificity(said))


def negative_likelihood_ratio(said: Predictions) -> float:
    if specificity(said) == 0:
        raise ValueError("there is no true negative to divide by")
    return (1 - sensitivity(said)) / specificity(said)


def roc_auc(said: Predictions) -> float:
    """The chance that a positive row scores above a negative one. A tie counts as a half."""

    def area(positives: Array, negatives: Array) -> float:
        beaten = np.cumsum(negatives) - negatives / 2
        return float(positives @ beaten / (positives.sum() * negatives.sum()))

    by_probability = said.scores.ndim > 1 and said.log_probabilities is not None
    return _against_the_rest(area, said, said.log_probabilities if by_probability else said.scores)


def average_precision(said: Predictions) -> float:
    def area(positives: Array, negatives: Array) -> float:
        found = np.cumsum(positives[::-1])[::-1]
        accused = np.cumsum(negatives[::-1])[::-1]
        hit = positives > 0
        return float(positives[hit] @ (found[hit] / (found + accused)[hit]) / positives.sum())

    return _against_the_rest(area, said, said.scores)


def _against_the_rest(area: Callable[[Array, Array], float], said: Predictions, scores: Any) -> float:
    """For the positive class, or the mean over many. `area` gets each side's weight, by rising score."""
    weights = 1.0 if said.weights is None else said.weights
    areas = []
    for place, column in [(1, scores)] if scores.ndim == 1 else enumerate(scores.T):
        _, ranks = np.unique(column, return_inverse=True)
        positives = np.bincount(ranks, weights * (said.y == place))
        negatives = np.bincount(ranks, weights * (said.y != place))
        areas.append(area(positives, negatives))
    return sum(areas) / len(areas)


def log_loss(said: Predictions) -> float:
    """From the logarithms, since probabilities round to 0 and 1 where λ is small."""
    assert said.log_probabilities is not None
    return -float(np.average(said.log_probabilities[np.arange(len(said.y)), said.y], weights=said.weights))


def brier_score(said: Predictions) -> float:
    """Summed over the classes, and for two of them halved."""
    assert said.probabilities is not None
    errors = ((said.probabilities - np.eye(len(said.labels))[said.y]) ** 2).sum(axis=1)
    return float(np.average(errors, weights=said.weights)) / (2 if len(said.labels) == 2 else 1)
