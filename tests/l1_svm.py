"""The L1-penalised SVM, as a formulation of one's own with a certificate."""

import cvxpy as cp
import numpy as np
from scipy import sparse

import margin_models as mm


def l1_svm(X, y, lam):
    """minimise ‖w‖₁ + λ Σ ξ  subject to  y(w·x + b) ≥ 1 − ξ, ξ ≥ 0."""
    signed = sparse.diags_array(y) @ X
    w, b, slack = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y))
    margins = signed @ w + y * b >= 1 - slack
    problem = cp.Problem(cp.Minimize(cp.norm1(w) + lam * cp.sum(slack)), [margins, slack >= 0])

    def primal(w, b, lam):
        return np.abs(w).sum() + lam * np.maximum(1 - signed @ w - y * b, 0).sum()

    def lower_bound(lam):
        """The dual: maximise Σ α  subject to  0 ≤ α ≤ λ, Σ αy = 0, ‖Σ α y x‖∞ ≤ 1."""
        alpha = np.clip(margins.dual_value, 0, lam)
        totals = np.bincount(y > 0, alpha) + 1e-300
        alpha *= (totals.min() / totals)[(y > 0).astype(int)]
        return alpha.sum() / max(np.abs(signed.T @ alpha).max(), 1)

    return mm.Formulation(problem, w, b, primal=primal, lower_bound=lower_bound)
