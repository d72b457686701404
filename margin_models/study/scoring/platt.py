"""Probabilities for a classifier that gives only scores."""

import numpy as np

from ...formulations.factories import logistic
from ...numerics.arrays import Array
from ...solving.solve import solve


def fit_platt(scores: Array, y: Array, weights: Array | None) -> Array:
    """The slopes and the intercepts, from held-out scores. With many classes, each is against the rest."""
    weights = np.ones(len(y)) if weights is None else weights
    if scores.ndim == 2:
        return np.hstack([fit_platt(column, y == k, weights) for k, column in enumerate(scores.T)])
    # Platt's targets stop short of 0 and 1, so a minimiser exists even if the scores separate.
    positives = weights[y == 1].sum()
    negatives = weights[y == 0].sum()
    target = np.where(y == 1, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    # So each row appears twice, once with each label.
    X = np.r_[scores, scores][:, None]
    labels = np.repeat([1, 0], len(y))
    shares = np.r_[weights * target, weights * (1 - target)]
    model = logistic(X, labels, lam=0.0, sample_weight=shares)
    fitted = solve(model, tol=1e-10)._fitted
    return np.array([fitted.weights, [fitted.b]])
