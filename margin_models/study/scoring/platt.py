"""Probabilities for a classifier that gives only scores."""

import numpy as np
from scipy.special import logit

from ...formulations.factories import logistic
from ...linalg.arrays import Array
from ...solving.solve import solve


def fit_platt(scores: Array, y: Array, weights: Array | None) -> Array:
    """The slopes and the intercepts, from held-out scores. With many classes, each is against the rest.

    No slope is negative. Where the scores carry no signal it is 0, and the probability is the class's share.
    The classifier's `probability_caveat` then says so.
    """
    weights = np.ones(len(y)) if weights is None else weights
    if scores.ndim == 2:
        return np.hstack([fit_platt(column, y == k, weights) for k, column in enumerate(scores.T)])
    # Platt's targets stop short of 0 and 1, so a minimiser exists even if the scores separate.
    positives = weights[y == 1].sum()
    negatives = weights[y == 0].sum()
    target = np.where(y == 1, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    share = np.average(target, weights=weights)
    # The likelihood is concave, so its gradient at slope 0 has the sign of the best slope.
    centred = scores - np.average(scores, weights=weights)
    if np.ptp(scores[weights > 0]) == 0 or (weights * (target - share)) @ centred <= 0:
        return np.array([[0.0], [logit(share)]])
    # Each row appears twice, once with each label, in the proportion of its target.
    X = np.r_[scores, scores][:, None]
    labels = np.repeat([1, 0], len(y))
    shares = np.r_[weights * target, weights * (1 - target)]
    model = logistic(X, labels, lam=0.0, sample_weight=shares)
    fitted = solve(model, tol=1e-10)._fitted
    return np.array([np.maximum(fitted.weights, 0), [fitted.b]])
