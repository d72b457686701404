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
    return [cp.sum_squares(w) / 2 - 0.5 * rho + cp.sum(cp.pos(rho - m)) / len(X)]


def distance_weighted(m, w, X, lam):
    slack = cp.Variable(len(X), nonneg=True)
    return cp.sum(cp.inv_pos(m + slack)) + lam * cp.sum(slack), cp.norm(w) <= 1


def least_squares(m, w, X, lam):
    errors = cp.Variable(len(X))
    return cp.sum_squares(w) + lam * cp.sum_squares(errors), m == 1 - errors


def lp_boost(m, w, X, lam):
    rho = cp.Variable()
    return cp.Maximize(rho - cp.sum(cp.pos(rho - m)) / (0.5 * len(X))), cp.norm1(w) <= 1


def support_matrix(m, w, X, lam):
    side = int(np.sqrt(w.size))
    return [
        cp.normNuc(cp.reshape(w[: side**2], (side, side), order="C"))
        + cp.sum_squares(w) / 10
        + lam * hinge(m)
    ]


def covariance(X):
    sensitive = X[:, 0] > np.median(X[:, 0])
    return (sensitive - sensitive.mean()) @ X / len(X)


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
    "box robust": lambda m, w, X, lam: [lam * hinge(m - 0.05 * X.std(axis=0) @ cp.abs(w))],
    "worst rows": lambda m, w, X, lam: [cp.sum_squares(w) + lam * cp.sum_largest(cp.pos(1 - m), len(X) // 2)],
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
    "nu": nu_svm,
    "distance weighted": distance_weighted,
    "least squares": least_squares,
    "lp boost": lp_boost,
    "support matrix": support_matrix,
}
FORMULATIONS = {name: written(objective) for name, objective in OBJECTIVES.items()}
