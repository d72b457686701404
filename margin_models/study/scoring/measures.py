"""The commonest metrics, in NumPy. Each equals scikit-learn's scorer of that name, and tests hold it to that.

An interval or a threshold asks for a metric a thousand times, and a scorer takes a millisecond to begin.
"""

import numpy as np

from ...numerics.arrays import Array
from .predictions import Predictions


def accuracy(said: Predictions) -> float:
    return float(np.average(said.predicted == said.y, weights=said.weights))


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
    """For many classes, the mean of each one's against the rest. Scores will do, so it takes an SVM too."""
    weights = np.ones(len(said.y)) if said.weights is None else said.weights
    if said.scores.ndim == 1:
        return _area(said.y == 1, said.scores, weights)
    scores = said.scores if said.log_probabilities is None else said.log_probabilities
    return float(np.mean([_area(said.y == place, column, weights) for place, column in enumerate(scores.T)]))


def _area(is_positive: Array, scores: Array, weights: Array) -> float:
    """The chance that a positive row scores above a negative one. A tie counts as a half."""
    _, ranks = np.unique(scores, return_inverse=True)
    positives = np.bincount(ranks, weights * is_positive)
    negatives = np.bincount(ranks, weights * ~is_positive)
    beaten = np.cumsum(negatives) - negatives / 2
    return float(positives @ beaten / (positives.sum() * negatives.sum()))


def log_loss(said: Predictions) -> float:
    """From the logarithms, since probabilities round to 0 and 1 where λ is small."""
    assert said.log_probabilities is not None
    return -float(np.average(said.log_probabilities[np.arange(len(said.y)), said.y], weights=said.weights))


def brier_score(said: Predictions) -> float:
    """Summed over the classes, and for two of them halved."""
    assert said.probabilities is not None
    errors = ((said.probabilities - np.eye(len(said.labels))[said.y]) ** 2).sum(axis=1)
    return float(np.average(errors, weights=said.weights)) / (2 if len(said.labels) == 2 else 1)
