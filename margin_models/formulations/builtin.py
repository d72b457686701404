"""The formulations, as cvxpy. A row's margin is m = y(w·x + b), and b is never penalised.

Written in coefficients, f = Kc + b and ‖w‖² = cᵀKc, the same texts are the kernel machines.
The first constraint of a primal is the one on the margins.
"""

import math

import cvxpy as cp

from ..problem.losses import Expression, Loss
from ..problem.penalty_sum import PenaltySum
from .design import DesignMatrix, Formulation


def _parameter(name: str) -> cp.Parameter:
    return cp.Parameter(nonneg=True, name=name)


def _losses(loss: Loss, margins: cp.Expression) -> Expression:
    """At a kink α does not follow from the margin, so a solver must give it: as a constraint's multiplier."""
    if loss.smooth or loss.has_quadratic_dual:
        return loss.expression(margins)
    m = cp.Variable(margins.shape, name="margin")
    losses, constraints = loss.expression(m)
    return losses, [margins >= m, *constraints]


def separability(X: DesignMatrix, loss: Loss, penalty: PenaltySum) -> Formulation:
    """find w, b  subject to  m ≥ 1."""
    w, b = X.classifier()
    return Formulation(cp.Problem(cp.Minimize(0), [X.margins(w, b) >= 1]), w, b)


def max_margin(X: DesignMatrix, loss: Loss, penalty: PenaltySum) -> Formulation:
    """maximise t  subject to  m ≥ t, ‖w‖ ≤ 1."""
    w, b = X.classifier()
    t = cp.Variable(name="t")
    constraints = [X.margins(w, b) >= t, cp.norm(math.sqrt(X.penalty_weight) * X.normal(w)) <= 1]
    return Formulation(cp.Problem(cp.Maximize(t), constraints), w, b)


def svm(X: DesignMatrix, loss: Loss, penalty: PenaltySum) -> Formulation:
    """minimise ‖w‖² + λ Σ loss(m). For the hard margin, the loss is the constraint m ≥ 1."""
    w, b = X.classifier()
    losses, constraints = _losses(loss, X.margins(w, b))
    objective = penalty.expression(X.normal(w), X.penalty_weight)
    if not loss.is_constraint:
        objective += _parameter("lam") * (X.weights @ losses)
    return Formulation(cp.Problem(cp.Minimize(objective), constraints), w, b)


def svm_dual(X: DesignMatrix, loss: Loss, penalty: PenaltySum) -> Formulation:
    """maximise 2 Σ α − (αy)ᵀK(αy)  subject to  Σ αy = 0, α ≥ 0, where K = FFᵀ.

    The hinge adds α ≤ λ/2, and the squared hinge subtracts Σ α²/λ.
    """
    alpha = cp.Variable(len(X.y), name="alpha")
    objective = 2 * cp.sum(alpha) - cp.sum_squares(X.signed.T @ alpha)
    constraints = [alpha >= 0]
    if X.intercept:
        constraints.append(X.y @ alpha == 0)
    if loss.domain[1] < math.inf:
        constraints.append(alpha <= _parameter("lam") * X.weights * loss.domain[1] / 2)
    if loss.dual_curvature:  # Dividing by a parameter is not DPP, so 1/λ is a parameter of its own.
        weighted = cp.multiply((2 * loss.dual_curvature / X.weights) ** 0.5, alpha)
        objective -= _parameter("inverse_lam") * cp.sum_squares(weighted)
    return Formulation(cp.Problem(cp.Maximize(objective), constraints))


def likelihood(X: DesignMatrix, loss: Loss, penalty: PenaltySum) -> Formulation:
    """minimise Σ log(1 + exp(−m)) + λ‖w‖²."""
    w, b = X.classifier()
    losses, constraints = loss.expression(X.margins(w, b))
    objective = X.weights @ losses + _parameter("lam") * penalty.expression(X.normal(w), X.penalty_weight)
    return Formulation(cp.Problem(cp.Minimize(objective), constraints), w, b)
