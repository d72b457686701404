"""A classifier whose scores may covary only so much with a protected attribute."""

import cvxpy as cp


def fair_logistic(X, y, C, z, limit):
    """Zafar, Valera, Gomez Rodriguez and Gummadi (2017): |cov(z, score)| ≤ limit, and z is no feature."""
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    losses = cp.logistic(-cp.multiply(y, X @ w + b))
    covariance = (z - z.mean()) @ X @ w / len(y)
    objective = cp.sum_squares(w) / 2 + C * cp.sum(losses)
    return cp.Problem(cp.Minimize(objective), [covariance <= limit, covariance >= -limit])
