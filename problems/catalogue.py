"""Three classifiers from the literature. Each is certified from its cvxpy text alone."""

import cvxpy as cp


def nu_svm(X, y, nu):
    """Schölkopf, Smola, Williamson and Bartlett (2000): at most the share nu of rows fall short of ρ."""
    w, b, rho = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b"), cp.Variable(nonneg=True)
    slack = cp.Variable(len(y), nonneg=True)
    objective = cp.sum_squares(w) / 2 - nu * rho + cp.mean(slack)
    return cp.Problem(cp.Minimize(objective), [cp.multiply(y, X @ w + b) >= rho - slack])


def dwd(X, y, lam):
    """Distance-weighted discrimination, by Marron, Todd and Ahn (2007): every row counts, by 1/distance."""
    w, b, slack = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b"), cp.Variable(len(y), nonneg=True)
    distances = cp.multiply(y, X @ w + b) + slack
    return cp.Problem(cp.Minimize(cp.sum(cp.inv_pos(distances)) + lam * cp.sum(slack)), [cp.norm(w) <= 1])


def least_squares_svm(X, y, lam):
    """Suykens and Vandewalle (1999): the margin constraints become equalities."""
    w, b, errors = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b"), cp.Variable(len(y))
    objective = cp.sum_squares(w) + lam * cp.sum_squares(errors)
    return cp.Problem(cp.Minimize(objective), [cp.multiply(y, X @ w + b) == 1 - errors])
