"""The commonest metrics, in NumPy. Each equals scikit-learn's scorer of that name, and tests hold it to that.

An interval or a threshold asks for a metric a thousand times, and a scorer takes a millisecond to begin.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...linalg.arrays import Array
from .predictions import Predictions


def accuracy(predictions: Predictions) -> float:
    is_right = predictions.predicted == predictions.y
    if predictions.weights is None:
        return np.count_nonzero(is_right) / len(is_right)
    return float(np.average(is_right, weights=predictions.weights))


def balanced_accuracy(predictions: Predictions) -> float:
    counts = predictions.confusion
    totals = counts.sum(axis=1)
    return float(np.mean(counts.diagonal()[totals > 0] / totals[totals > 0]))


def sensitivity(predictions: Predictions) -> float:
    missed, found = predictions.confusion[1].tolist()
    return found / (found + missed)


def specificity(predictions: Predictions) -> float:
    cleared, accused = predictions.confusion[0].tolist()
    return cleared / (cleared + accused)


def precision(predictions: Predictions) -> float:
    accused, found = predictions.confusion[:, 1].tolist()
    return found / (found + accused) if found else 0.0


def f1(predictions: Predictions) -> float:
    (_, accused), (missed, found) = predictions.confusion.tolist()
    return 2 * found / (2 * found + accused + missed) if found else 0.0


def matthews_correlation(predictions: Predictions) -> float:
    shares = predictions.confusion / predictions.confusion.sum()
    true = shares.sum(axis=1)
    predicted = shares.sum(axis=0)
    if np.count_nonzero(true) < 2 or np.count_nonzero(predicted) < 2:
        return 0.0
    return float(
        (shares.trace() - true @ predicted) / np.sqrt((1 - true @ true) * (1 - predicted @ predicted))
    )


def positive_likelihood_ratio(predictions: Predictions) -> float:
    """scikit-learn's scorer takes no weights, and gives a model without false positives the useless 1."""
    if specificity(predictions) == 1:
        raise ValueError("there is no false positive to divide by")
    return sensitivity(predictions) / (1 - specificity(predictions))


def negative_likelihood_ratio(predictions: Predictions) -> float:
    if specificity(predictions) == 0:
        raise ValueError("there is no true negative to divide by")
    return (1 - sensitivity(predictions)) / specificity(predictions)


def roc_auc(predictions: Predictions) -> float:
    """The chance that a positive row scores above a negative one. A tie counts as a half."""

    def area(positives: Array, negatives: Array) -> float:
        beaten = np.cumsum(negatives) - negatives / 2
        return float(positives @ beaten / (positives.sum() * negatives.sum()))

    return _against_the_rest(area, predictions, scores_for_roc(predictions))


def scores_for_roc(predictions: Predictions) -> Array:
    """Of many classes, the probabilities rank the rows if there are any."""
    logarithms = predictions.log_probabilities
    return logarithms if predictions.scores.ndim > 1 and logarithms is not None else predictions.scores


def average_precision(predictions: Predictions) -> float:
    def area(positives: Array, negatives: Array) -> float:
        found = np.cumsum(positives[::-1])[::-1]
        accused = np.cumsum(negatives[::-1])[::-1]
        hit = positives > 0
        return float(positives[hit] @ (found[hit] / (found + accused)[hit]) / positives.sum())

    return _against_the_rest(area, predictions, predictions.scores)


def _against_the_rest(area: Callable[[Array, Array], float], predictions: Predictions, scores: Any) -> float:
    """For the positive class, or the mean over many. `area` gets each side's weight, by rising score."""
    weights = 1.0 if predictions.weights is None else predictions.weights
    areas = []
    for place, column in [(1, scores)] if scores.ndim == 1 else enumerate(scores.T):
        _, ranks = np.unique(column, return_inverse=True)
        positives = np.bincount(ranks, weights * (predictions.y == place))
        negatives = np.bincount(ranks, weights * (predictions.y != place))
        areas.append(area(positives, negatives))
    return sum(areas) / len(areas)


def log_loss(predictions: Predictions) -> float:
    """From the logarithms, since probabilities round to 0 and 1 where λ is small."""
    assert predictions.log_probabilities is not None
    true_classes = np.arange(len(predictions.y)), predictions.y
    ruled_out = predictions.ruled_out
    if ruled_out is not None and np.average(ruled_out[true_classes], weights=predictions.weights) > 0:
        raise ValueError("it is infinite, since a fit with no minimiser is certain of a wrong class")
    return -float(np.average(predictions.log_probabilities[true_classes], weights=predictions.weights))


def squared_errors(predictions: Predictions) -> Array:
    """Of each row's probabilities, summed over the classes."""
    assert predictions.probabilities is not None
    return ((predictions.probabilities - np.eye(len(predictions.labels))[predictions.y]) ** 2).sum(axis=1)


def brier_score(predictions: Predictions) -> float:
    """Summed over the classes, and for two of them halved."""
    errors = squared_errors(predictions)
    return float(np.average(errors, weights=predictions.weights)) / (2 if len(predictions.labels) == 2 else 1)
