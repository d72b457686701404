"""Data and oracles that the tests share. The objectives here are written apart from the package's."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris

import margin_models as mm
from margin_models.solvers import BACKENDS

ROOT = Path(__file__).parent.parent
CVXPY_SOLVERS = ["clarabel", "ecos", "osqp", "scs", "highs", "piqp"]
INSTALLED = [name for name, backend in BACKENDS.items() if backend.installed]


def overlapping(n=60, d=4, seed=0):
    random = np.random.default_rng(seed)
    y = np.resize([1, -1, -1], n)
    return random.normal(size=(n, d)) + 0.5 * y[:, None], y


def separable(n=40, d=3, seed=0):
    data = mm.load(generate={"name": "separable", "rows": n, "features": d, "seed": seed})
    return data.X, data.y


def iris():
    X, y = load_iris(return_X_y=True)
    return X[:100], y[:100]


def expected_verdict(model):
    """Of `verify`, on an optimal result. It holds, but for the models that the verifier does not know."""
    parts = (model.loss, model.penalty.term)
    has_a_foreign_part = any(not type(part).__module__.startswith("margin_models.") for part in parts)
    has_rounded_data = model.data.uncertainty.any()
    if model.is_conic or has_a_foreign_part or has_rounded_data:
        return "does not apply"
    return "holds"


def solved(model, solver, **settings):
    """A result that is certified, and on which the exact verifier gives the verdict that it owes."""
    if solver not in ("auto", *INSTALLED):
        pytest.skip(f"{solver} is not installed")
    result = mm.solve(model, solver, **settings)
    assert result.status == "optimal", result.message
    if model.data.X.size <= 5000 and (model.linear or len(model.data.y) <= 100):
        assert (check := mm.verify(model, result)).verdict == expected_verdict(model), check
    return result


def pairs(cases, solvers, model_of):
    """Those in which the solver takes the model. `test_registry.py` asserts which they are."""
    return [
        (case, name) for case in cases for name in solvers if not BACKENDS[name].objection(model_of(case))
    ]


def linear_objective(loss, lam, X, y, w, b):
    margins = y * (X @ w + b)
    if loss == "logistic":
        return np.logaddexp(0, -margins).sum() + lam * w @ w
    return w @ w + lam * (np.maximum(1 - margins, 0) ** (2 if loss == "squared_hinge" else 1)).sum()


def as_csv(X, y, header=True):
    names = [",".join([*(f"x{j}" for j in range(X.shape[1])), "class"])] * header
    rows = [",".join([*map(repr, row.tolist()), str(label)]) for row, label in zip(X, y, strict=True)]
    return "\n".join([*names, *rows, ""])
