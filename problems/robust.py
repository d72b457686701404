"""A formulation and a metric of one's own, for a small paper."""

import cvxpy as cp
import numpy as np


def robust_svm(X, y, radius, flip_cost):
    """Shafieezadeh-Abadeh, Kuhn and Mohajerin Esfahani (2019): the worst mean hinge near the data.

    An adversary may move rows, or change a label for `flip_cost`, and can spend `radius` on the average row.
    """
    w = cp.Variable(X.shape[1], name="w")
    b = cp.Variable(name="b")
    price = cp.Variable(name="price")
    margins = cp.multiply(y, X @ w + b)
    worst_losses = cp.maximum(0, 1 - margins, 1 + margins - flip_cost * price)
    return cp.Problem(cp.Minimize(radius * price + cp.mean(worst_losses)), [cp.norm(w) <= price])


def worst_recall(y, predicted):
    """The share that is found of the class that is found least."""
    return min(np.mean(predicted[y == label] == label) for label in np.unique(y))
