"""What λ does not touch is worked out once for a path, and what it does touch is never kept."""

import cvxpy as cp
import numpy as np
import pytest
from samples import overlapping

import margin_models as mm
from margin_models.conic import central_path, lineality
from margin_models.formulations import known_form
from margin_models.linalg.least_norm import Equations

X, y = overlapping(40, 3)
GRID = [0.5, 1, 3, 4]
PINBALL = "sum(maximum(1 - margins, 0.3 * (margins - 1)))"
FORMULAS = {
    "cost": f"sum_squares(w) + lam * {PINBALL}",
    "ridge": f"lam * sum_squares(w) + {PINBALL}",
    "equalities": "lam * sum_squares(w) + sum_squares(1 - margins)",
    "matrix": "sum_squares(w) + sum(pos(1 - lam * margins))",
    "limit": {"minimize": PINBALL, "subject_to": "norm(w) <= 0.1 * lam"},
    "right side": {"minimize": f"sum_squares(w) + {PINBALL}", "subject_to": "sum(w) == lam"},
    "idle at one value": f"sum_squares(w) + abs(lam - 3) * norm1(w) + {PINBALL}",
    "b free at one value": "sum_squares(w - 1) + abs(lam - 3) * sum_squares(1 - margins)",
    "b free": "lam * sum_squares(w) + sum_squares(scores - mean(scores) - y)",
}


def calls_of(monkeypatch, owner, name):
    calls = []
    original = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: calls.append(arguments) or original(*arguments))
    return calls


def assert_agree(along, apart):
    assert (along.status, along.message) == ("optimal", apart.message)
    assert along.lower_bound <= apart.upper_bound
    assert apart.lower_bound <= along.upper_bound


@pytest.mark.parametrize("time_limit", [None, 600])
@pytest.mark.parametrize("name", FORMULAS)
def test_each_value_of_a_path_has_the_bounds_of_its_own_problem(name, time_limit):
    path = mm.solve_path(mm.custom(FORMULAS[name], X, y), GRID, time_limit=time_limit, abs_tol=1e-9)
    for lam, result in zip(GRID, path, strict=True):
        assert_agree(result, mm.solve(mm.custom(FORMULAS[name], X, y, lam), abs_tol=1e-9))


def test_a_curvature_off_the_diagonal_follows_lambda():
    def formula(w, margins, lam):
        coupled = cp.quad_form(w, np.eye(3) + 1)
        return lam * coupled + cp.sum_squares(w) + cp.sum(cp.pos(1 - margins))

    for lam, result in zip(GRID, mm.solve_path(mm.custom(formula, X, y), GRID), strict=True):
        assert_agree(result, mm.solve(mm.custom(formula, X, y, lam)))


@pytest.mark.parametrize("name", ["cost", "ridge", "equalities", "b free"])
def test_a_longer_path_factors_no_more_equations(name, monkeypatch):
    factored = calls_of(monkeypatch, Equations, "__init__")
    mm.solve(mm.custom(FORMULAS[name], X, y))
    for_one = len(factored)
    mm.solve_path(mm.custom(FORMULAS[name], X, y), GRID)
    assert len(factored) == 2 * for_one > 0


def test_a_longer_path_takes_no_more_searches_for_a_free_b_or_a_known_form(monkeypatch):
    searches = calls_of(monkeypatch, lineality, "_directions")
    readings = calls_of(monkeypatch, known_form, "_Terms")
    mm.solve_path(mm.custom(FORMULAS["cost"], X, y), GRID)
    assert (len(searches), len(readings)) == (2, 1)


def test_a_formula_that_is_a_known_form_at_one_value_is_solved_as_that_there():
    path = mm.solve_path(mm.custom("sum_squares(w) + sum(pos(lam - margins))", X, y), GRID)
    assert ["interior point" in result.algorithm for result in path] == [lam != 1 for lam in GRID]


def test_with_no_weights_a_b_of_0_that_is_plainly_worse_is_not_completed(monkeypatch):
    completions = calls_of(monkeypatch, central_path, "_best_with")
    labels = np.where(np.arange(len(y)) < 10, -1, 1)
    result = mm.solve(mm.custom("1000 * norm(w) + sum(logistic(-margins))", X, labels))
    assert (result.status, result.w.any(), result.b) == ("optimal", False, pytest.approx(np.log(3), abs=1e-6))
    assert len(completions) == 1
