"""`solve`, `solve_path` and what they refuse."""

import dataclasses
import pickle
import subprocess
import sys

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from samples import CVXPY_SOLVERS, INSTALLED, overlapping, separable

import margin_models as mm
from margin_models.solvers import BACKENDS
from margin_models.solvers.native.native_solver import NativeSolver

X, y = overlapping()
SOLVERS = [name for name in ["native", *CVXPY_SOLVERS] if name in INSTALLED]


def spoiled(value):
    copy = X.copy()
    copy[3, 1] = value
    return copy


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: mm.soft_margin(spoiled(np.nan), y), r"X\[3, 1\] is NaN"),
        (lambda: mm.soft_margin(spoiled(np.inf), y), "infinity"),
        (lambda: mm.soft_margin(X, np.ones(60)), "one class"),
        (lambda: mm.soft_margin(X, X[:, 0]), "a measurement"),
        (lambda: mm.soft_margin(X, y[1:]), "differ in length"),
        (lambda: mm.soft_margin(X, y, lam=-1), "negative"),
        (lambda: mm.soft_margin(X, y, lam=1, C=1), "not both"),
        (lambda: mm.soft_margin(X, y, sample_weight=-np.ones(60)), "negative weight"),
        (lambda: mm.kernel_dual(-X @ X.T, y, C=1, kernel=mm.Precomputed()), "indefinite.*eigenvalue"),
        (lambda: mm.kernel_dual(X, y, C=1, kernel=lambda A, B: np.tanh(A @ B.T)), "indefinite"),
        (lambda: mm.solve(mm.soft_margin(X, y), "ecoss"), "Did you mean 'ecos'"),
        (lambda: mm.solve_path(mm.soft_margin(X, y), []), "empty"),
        (lambda: mm.solve_path(mm.hard_margin(X, y), [1]), "no λ"),
        (lambda: mm.solve(mm.soft_margin(X, y)).predict(X[:, :2]), "2 features"),
        (lambda: mm.solve(mm.soft_margin(X, y)).predict_proba(X), "only logistic"),
    ],
)
def test_bad_input_gets_an_error_that_names_the_cause(attempt, cause):
    with pytest.raises(mm.InputError, match=cause):
        attempt()


def test_a_backend_that_cannot_take_a_model_names_those_that_can(monkeypatch):
    with pytest.raises(mm.UnsupportedError, match=r"exponential cones.*native, clarabel"):
        mm.solve(mm.logistic(X, y), "osqp")
    monkeypatch.setitem(vars(BACKENDS["scs"]), "module", "no_such_module")
    with pytest.raises(mm.UnsupportedError, match="not installed"):
        mm.solve(mm.logistic(X, y), "scs")


def test_frames_and_a_column_of_words_are_taken_and_columns_are_matched_by_name():
    frame, words = pd.DataFrame(X, columns=list("abcd")), np.where(y > 0, "yes", "no")
    result = mm.solve(mm.soft_margin(frame, words[:, None]))
    expected = mm.solve(mm.soft_margin(X, y)).predict(X)
    assert result.predict(frame[list("dcba")]).tolist() == np.where(expected > 0, "yes", "no").tolist()


def test_a_result_is_immutable_and_pickles():
    result = pickle.loads(pickle.dumps(mm.solve(mm.soft_margin(X, y), "clarabel")))
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.status = "optimal"
    with pytest.raises(ValueError, match="read-only"):
        result.w[0] = 1


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_path_keeps_its_order_and_equals_single_solves(solver):
    grid = [1, 1e-3, 100, 0.1]
    path = mm.solve_path(mm.kernel_dual(X, y, kernel=mm.RBF(0.3)), grid, solver=solver)
    singles = [mm.solve(mm.kernel_dual(X, y, lam, kernel=mm.RBF(0.3))).objective for lam in grid]
    assert [(result.lam, result.status) for result in path] == [(lam, "optimal") for lam in grid]
    assert [result.objective for result in path] == pytest.approx(singles, rel=2e-6)


def test_a_path_reuses_its_compiled_problem(monkeypatch):
    problems, compile_ = [], cp.Problem.get_problem_data
    monkeypatch.setattr(
        cp.Problem, "get_problem_data", lambda p, *a, **k: problems.append(p) or compile_(p, *a, **k)
    )
    mm.solve_path(mm.soft_margin(X, y), [0.5, 1, 2, 4], solver="clarabel")
    assert len(problems) >= 4
    assert len(set(map(id, problems))) == 1


@pytest.mark.parametrize("solver", SOLVERS)
def test_an_iteration_limit_is_a_status(solver):
    result = mm.solve(mm.soft_margin(X, y), solver, max_iter=1)
    assert result.status == "limit"
    assert result.gap is None or result.gap > 1e-6


@pytest.mark.slow
def test_a_time_limit_stops_a_solver_without_one_from_a_script_without_a_main_guard(write):
    solver = "ecos" if "ecos" in INSTALLED else "clarabel"
    script = f"""
import margin_models as mm
data = mm.load(generate={{"name": "overlapping", "rows": 20000, "features": 100}})
model = mm.soft_margin(data.X, data.y)
print(mm.solve(model, "{solver}", time_limit=0.2).status, mm.solve(model, time_limit=1e-4).status)
"""
    printed = subprocess.run(
        [sys.executable, write("script.py", script)], capture_output=True, text=True, check=True
    )
    assert printed.stdout.split() == ["limit", "limit"]


def test_options_reach_the_solver_and_polish_runs_only_on_request():
    loose = {"eps_abs": 1e-2, "eps_rel": 1e-2, "polishing": False}
    plain, polished = (
        mm.solve(mm.soft_margin(X, y), "osqp", options=loose, polish=on) for on in (False, True)
    )
    assert (plain.status, plain.solver_status, "polish" in plain.algorithm) == (
        "inaccurate",
        "optimal",
        False,
    )
    assert (polished.status, "polish" in polished.algorithm) == ("optimal", True)


def test_conditioning_can_be_switched_off():
    model = mm.hard_margin(separable()[0] * 1e7, separable()[1])
    assert [mm.solve(model, "osqp", condition=on).status == "optimal" for on in (False, True)] == [
        False,
        True,
    ]


def test_auto_says_when_it_falls_back(monkeypatch):
    monkeypatch.setattr(NativeSolver, "_run", lambda *_: None)
    result = mm.solve(mm.soft_margin(X, y))
    assert (result.status, "Clarabel" in result.algorithm, "fell short" in result.message) == (
        "optimal",
        True,
        True,
    )
    assert mm.solve(mm.soft_margin(X, y), "native").status == "failed"


def test_liblinear_says_that_it_penalises_b_and_is_exact_without_one():
    assert "penalised" in mm.solve(mm.logistic(X + 5, y), "liblinear").algorithm
    assert mm.solve(mm.logistic(X, y, intercept=False), "liblinear").status == "optimal"


@pytest.mark.parametrize("solver", ["subgradient", "coordinate", "native"])
def test_a_trace_follows_the_gap_down(solver):
    result = mm.solve(mm.soft_margin(X, y), solver, trace=True, max_iter=2000)
    seconds, _, gaps = zip(*result.trace, strict=True)
    assert list(seconds) == sorted(seconds)
    assert gaps[-1] == result.gap < gaps[0] / 10
    assert result.status == ("optimal" if result.gap <= 1e-6 else "limit")
