"""Formulations from the literature, as their authors would write them. None has a dual."""

import cvxpy as cp
import numpy as np

import margin_models as mm


def written(objective):
    """A formulation from a function of the margins m, w, X and λ that gives its objective and constraints."""

    def formulation(X, y, lam):
        w, b = cp.Variable(X.shape[1]), cp.Variable()
        goal, *constraints = objective(cp.multiply(y, X @ w + b), w, X, lam)
        return mm.Formulation(
            cp.Problem(goal if isinstance(goal, cp.Maximize) else cp.Minimize(goal), constraints), w, b
        )

    return formulation


def hinge(m):
    return cp.sum(cp.pos(1 - m))


def nu_svm(m, w, X, lam):
    rho = cp.Variable(nonneg=True)
    return [cp.sum_squares(w) / 2 - 0.5 * rho + cp.sum(cp.pos(rho - m)) / X.shape[0]]


def distance_weighted(m, w, X, lam):
    slack = cp.Variable(X.shape[0], nonneg=True)
    return cp.sum(cp.inv_pos(m + slack)) + lam * cp.sum(slack), cp.norm(w) <= 1


def least_squares(m, w, X, lam):
    errors = cp.Variable(X.shape[0])
    return cp.sum_squares(w) + lam * cp.sum_squares(errors), m == 1 - errors


def named_margins(m, w, X, lam):
    margins = cp.Variable(X.shape[0])
    return cp.sum_squares(w) + lam * hinge(margins), margins == m


def lp_boost(m, w, X, lam):
    rho = cp.Variable()
    return cp.Maximize(rho - cp.sum(cp.pos(rho - m)) / (0.5 * X.shape[0])), cp.norm1(w) <= 1


def support_matrix(m, w, X, lam):
    side = int(np.sqrt(w.size))
    return [
        cp.normNuc(cp.reshape(w[: side**2], (side, side), order="C"))
        + cp.sum_squares(w) / 10
        + lam * hinge(m)
    ]


def covariance(X):
    first = X @ np.eye(X.shape[1])[0]
    sensitive = first > np.median(first)
    return (sensitive - sensitive.mean()) @ X / X.shape[0]


def spreads(X):
    return np.sqrt((X * X).mean(axis=0) - X.mean(axis=0) ** 2)


def groups(w):
    return sum(cp.norm(w[start : start + 3]) for start in range(0, w.size, 3))


OBJECTIVES = {
    "l1": lambda m, w, X, lam: [cp.norm1(w) + lam * hinge(m)],
    "l2 norm": lambda m, w, X, lam: [cp.norm(w) + lam * hinge(m)],
    "l infinity": lambda m, w, X, lam: [cp.norm_inf(w) + lam * hinge(m)],
    "p norm": lambda m, w, X, lam: [cp.pnorm(w, 1.5) + lam * hinge(m)],
    "huber": lambda m, w, X, lam: [cp.sum_squares(w) + lam * cp.sum(cp.huber(cp.pos(1 - m), 0.5))],
    "pinball": lambda m, w, X, lam: [cp.sum_squares(w) + lam * cp.sum(cp.maximum(1 - m, 0.3 * (m - 1)))],
    "robust": lambda m, w, X, lam: [cp.sum_squares(w) + lam * hinge(m - 0.05 * cp.norm(w))],
    "box robust": lambda m, w, X, lam: [lam * hinge(m - 0.05 * spreads(X) @ cp.abs(w))],
    "worst rows": lambda m, w, X, lam: [
        cp.sum_squares(w) + lam * cp.sum_largest(cp.pos(1 - m), X.shape[0] // 2)
    ],
    "exponential": lambda m, w, X, lam: [cp.sum_squares(w) + lam * cp.sum(cp.exp(-m))],
    "log sum exp": lambda m, w, X, lam: [cp.norm1(w) / 10 + cp.sum_squares(w) + lam * cp.log_sum_exp(-m)],
    "group lasso": lambda m, w, X, lam: [groups(w) + lam * cp.sum(cp.logistic(-m))],
    "fused": lambda m, w, X, lam: [cp.norm1(w) + cp.norm1(cp.diff(w)) + lam * hinge(m)],
    "power hinge": lambda m, w, X, lam: [cp.sum_squares(w) + lam * cp.sum(cp.pos(1 - m) ** 1.5)],
    "fair": lambda m, w, X, lam: [
        cp.sum_squares(w) + lam * cp.sum(cp.logistic(-m)),
        cp.abs(covariance(X) @ w) <= 0.05,
    ],
    "exactly fair": lambda m, w, X, lam: [cp.sum_squares(w) + lam * hinge(m), covariance(X) @ w == 0],
    "signs": lambda m, w, X, lam: [cp.sum_squares(w) + lam * hinge(m), w >= 0],
    "simplex": lambda m, w, X, lam: [lam * hinge(m), w >= 0, cp.sum(w) == 1],
    "logistic": lambda m, w, X, lam: [cp.sum_squares(w) + lam * cp.sum(cp.logistic(-m))],
    "norm of losses": lambda m, w, X, lam: [cp.sum_squares(w) + lam * cp.norm(cp.pos(1 - m))],
    "power cone": lambda m, w, X, lam: [
        cp.sum_squares(w) + lam * cp.sum(cp.power(cp.pos(1 - m), 1.7, approx=False))
    ],
    "budget": lambda m, w, X, lam: [1e5 * cp.sum_squares(w), hinge(m) <= 0.64 * X.shape[0]],
    "scores": named_margins,
    "nu": nu_svm,
    "distance weighted": distance_weighted,
    "least squares": least_squares,
    "lp boost": lp_boost,
    "support matrix": support_matrix,
}
FORMULATIONS = {name: written(objective) for name, objective in OBJECTIVES.items()}
