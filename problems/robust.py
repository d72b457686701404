"""A formulation and a metric of one's own, for a small paper."""

import cvxpy as cp
import numpy as np


def robust_svm(X, y, C, radius):
    """Bertsimas, Dunn, Pawlowski and Zhuo (2019): each feature of a row may be wrong by up to `radius`."""
    w = cp.Variable(X.shape[1], name="w")
    b = cp.Variable(name="b")
    worst_margins = cp.multiply(y, X @ w + b) - radius * cp.norm1(w)
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum(cp.pos(1 - worst_margins))))


def worst_recall(y, predicted):
    """The share that is found of the class that is found least."""
    return min(np.mean(predicted[y == label] == label) for label in np.unique(y))
