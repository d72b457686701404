"""The formulations, as cvxpy. A row's margin is m = y(w·x + b), and b is never penalised.

Written in coefficients, f = Kc + b and ‖w‖² = cᵀKc, the same texts are the kernel machines.
"""

import cvxpy as cp

from ..losses import Loss, MarginLoss
from .program import Cone, Program, Rows, Text


def _parameter(name: str) -> cp.Parameter:
    return cp.Parameter(nonneg=True, name=name)


def _separability(rows: Rows, loss: type[Loss]) -> Program:
    """find w, b  subject to  m ≥ 1."""
    w, b = rows.classifier()
    return Program(cp.Problem(cp.Minimize(0), [rows.margins(w, b) >= 1]), w, b)


def _max_margin(rows: Rows, loss: type[Loss]) -> Program:
    """maximise t  subject to  m ≥ t, ‖w‖ ≤ 1."""
    (w, b), t = rows.classifier(), cp.Variable(name="t")
    margins = rows.margins(w, b) >= t
    return Program(cp.Problem(cp.Maximize(t), [margins, cp.norm(rows.normal(w)) <= 1]), w, b, margins=margins)


def _hard_margin(rows: Rows, loss: type[Loss]) -> Program:
    """minimise ‖w‖²  subject to  m ≥ 1."""
    w, b = rows.classifier()
    margins = rows.margins(w, b) >= 1
    return Program(cp.Problem(cp.Minimize(cp.sum_squares(rows.normal(w))), [margins]), w, b, margins=margins)


def _soft_margin(rows: Rows, loss: type[Loss]) -> Program:
    """minimise ‖w‖² + λ Σ ξ  (or λ Σ ξ²)  subject to  m ≥ 1 − ξ, ξ ≥ 0."""
    assert issubclass(loss, MarginLoss)
    (w, b), slack = rows.classifier(), cp.Variable(rows.n, name="slack")
    objective = cp.sum_squares(rows.normal(w)) + _parameter("lam") * (rows.weights @ loss.of_slack(slack))
    margins = rows.margins(w, b) >= 1 - slack
    return Program(cp.Problem(cp.Minimize(objective), [margins, slack >= 0]), w, b, margins=margins)


def _dual(rows: Rows, loss: type[Loss]) -> Program:
    """maximise 2 Σ α − (αy)ᵀK(αy)  subject to  Σ αy = 0, α ≥ 0, where K = FFᵀ.

    The hinge adds α ≤ λ/2, and the squared hinge subtracts Σ α²/λ.
    """
    assert issubclass(loss, MarginLoss)
    alpha = cp.Variable(rows.n, name="alpha")
    objective = 2 * cp.sum(alpha) - cp.sum_squares(rows.signed.T @ alpha)
    constraints = [alpha >= 0]
    if rows.intercept:
        constraints.append(rows.y @ alpha == 0)
    if loss.capped:
        constraints.append(alpha <= _parameter("lam") * rows.weights / 2)
    if loss.softened:  # Dividing by a parameter is not DPP, so 1/λ is a parameter of its own.
        objective -= _parameter("inverse_lam") * cp.sum_squares(cp.multiply(rows.weights**-0.5, alpha))
    return Program(cp.Problem(cp.Maximize(objective), constraints), alpha=alpha)


def _logistic(rows: Rows, loss: type[Loss]) -> Program:
    """minimise Σ log(1 + exp(−m)) + λ‖w‖²."""
    w, b = rows.classifier()
    objective = rows.weights @ cp.logistic(-rows.margins(w, b)) + _parameter("lam") * cp.sum_squares(
        rows.normal(w)
    )
    return Program(cp.Problem(cp.Minimize(objective)), w, b)


SEPARABILITY = Text(_separability, Cone.QUADRATIC)
MAX_MARGIN = Text(_max_margin, Cone.SECOND_ORDER)
HARD_MARGIN = Text(_hard_margin, Cone.QUADRATIC)
SOFT_MARGIN = Text(_soft_margin, Cone.QUADRATIC)
DUAL = Text(_dual, Cone.QUADRATIC)
LOGISTIC = Text(_logistic, Cone.EXPONENTIAL)
