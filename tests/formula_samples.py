"""Values for a formula's names, and a use of every atom."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

from margin_models.formulations.custom.formula import Formula, FormulaError

_random = np.random.default_rng(0)
X = _random.normal(size=(12, 4))
y = np.array([1.0, -1.0, -1.0] * 4)
z = _random.normal(size=12)
W, B = np.array([0.5, -1.0, 2.0, 0.25]), 0.3
SCORES = X @ W + B


def values(**others):
    """The variables hold the point (W, B)."""
    w, b = cp.Variable(4, name="w", value=W), cp.Variable(name="b", value=B)
    scores = X @ w + b
    return {
        "w": w,
        "b": b,
        "scores": scores,
        "margins": cp.multiply(y, scores),
        "X": X,
        "S": sparse.csr_array(X * (X > 0)),
        "y": y,
        "z": z,
        "n": 12,
        "d": 4,
        "C": cp.Parameter(nonneg=True, name="C"),
        "group": np.array(["a", "b b"] * 6, dtype=object),
        **others,
    }


def refusal(written, **others):
    with pytest.raises(FormulaError) as error:
        Formula.parse(written).problem(values(**others))
    return error.value


# v is a positive vector of 4, A and P are positive definite, and P is data. Python reads these texts as well.
ATOM_USES = [
    *(
        f"{name}(v)"
        for name in ["entr", "exp", "inv_pos", "log", "log1p", "logistic", "sqrt", "square", "xexp"]
    ),
    *(
        f"{name}(v - 1)"
        for name in [
            "abs",
            "pos",
            "neg",
            "cummax",
            "cumsum",
            "norm1",
            "norm2",
            "norm_inf",
            "ptp",
            "tv",
            "huber",
        ]
    ),
    *(
        f"{name}(v)"
        for name in ["harmonic_mean", "inv_prod", "geo_mean", "log_sum_exp", "max", "min", "mean", "sum"]
    ),
    *(
        f"{name}(A)"
        for name in ["lambda_max", "lambda_min", "log_det", "normNuc", "sigma_max", "tr_inv", "trace"]
    ),
    *(
        f"{name}(A, axis=1)"
        for name in ["sum", "mean", "max", "min", "log_sum_exp", "sum_squares", "std", "cumsum"]
    ),
    *(f"norm(A, {p})" for p in ("1", "2", "'fro'", "'nuc'", "'inf'")),
    *("norm(v)", "norm(v, 1)", "norm(v, p=3)", "norm(A, 2, axis=0, keepdims=True)", "pnorm(v, 1.5)"),
    *("mixed_norm(A, 2, 1)", "mixed_norm(A, 'inf', q=1)", "sum_squares(v)", "std(v, ddof=1)", "var(v)"),
    *("bmat([[A, A], [A, 2 * A]])", "hstack([v, 1])", "vstack([v, -v])", "kron(P, A)"),
    *("cvar(v, 0.5)", "sum_largest(v, 2)", "sum_smallest(v, k=3)", "dotsort(v, [1, 2])", "huber(v, M=0.7)"),
    *("diag(v)", "diag(A)", "diag(v, 1)", "diff(v)", "diff(v, 2)", "upper_tri(A)", "transpose(A)"),
    *("geo_mean(v, [1, 2, 1, 4])", "kl_div(v, 2)", "rel_entr(v, 2)", "scalene(v - 1, 2, 3)", "power(v, 1.5)"),
    *(
        "lambda_sum_largest(A, 1)",
        "lambda_sum_smallest(A, 1)",
        "matrix_frac(v[:2], A)",
        "vdot(v, [1, 2, 3, 4])",
    ),
    *("maximum(v, 1, 2 - v)", "minimum(v, 1)", "multiply(v, [1, 2, 3, 4])", "matmul(A, [1, 2])"),
    *("outer(v, [1, 2])", "quad_form(v[:2], P)", "quad_over_lin(v, 3)"),
    *("reshape(v, (2, 2), order='C')", "vec(A, order='F')", "sum(A, axis=None)"),
]
