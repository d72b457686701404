"""Solvers that are not ours: functions, generators, and those that cvxpy finds."""

import itertools
import runpy
import time
import warnings

import numpy as np
import pytest
import threadpoolctl
from literature import FORMULATIONS
from samples import ROOT, overlapping, separable
from scipy import sparse

import margin_models as mm

pegasos = runpy.run_path(str(ROOT / "problems/pegasos.py"))["pegasos"]
X, y = overlapping()
MODEL = mm.soft_margin(X, y, C=0.2)
BEST = mm.solve(MODEL, tol=1e-10)


def test_pegasos_is_measured_by_its_true_distance_from_the_optimum():
    result = mm.solve(MODEL, pegasos, max_iter=300, trace=True, options={"batch": 8})
    own = result.w @ result.w + 0.4 * np.maximum(1 - y * result.decision_function(X), 0).sum()
    assert (result.status, result.solver, result.iterations, len(result.trace)) == (
        "limit",
        "pegasos",
        300,
        300,
    )
    assert result.objective == pytest.approx(own, rel=1e-12)
    assert result.gap == pytest.approx(1 - BEST.objective / own, rel=1e-5)


def test_a_generator_is_stopped_once_it_is_within_tol():
    def halving(X):
        for t in itertools.count():
            yield BEST.w + 2.0**-t, BEST.b

    result = mm.solve(MODEL, halving, trace=True)
    assert (result.status, result.iterations) == ("optimal", len(result.trace))
    assert result.trace[-1].gap <= 1e-6 < result.trace[-2].gap


def test_it_gets_what_it_names_and_cannot_spoil_the_check():
    seen = {}

    def vandal(X, y, C, lam, weights, K, model):
        seen.update(C=C, lam=lam, signs=set(y), K=np.allclose(K, X @ X.T), weights=weights.sum())
        for array in (X, y, weights, model.data.X):
            array[:] = 0
        return np.zeros(4), 0.0

    result = mm.solve(MODEL, vandal)
    assert seen == {"C": 0.2, "lam": 0.4, "signs": {-1, 1}, "K": True, "weights": 60}
    assert (result.status, result.lower_bound) == ("inaccurate", pytest.approx(BEST.objective))


def test_its_own_b_is_judged():
    assert mm.solve(MODEL, lambda: (BEST.w, BEST.b + 0.5)).status == "inaccurate"


@pytest.mark.parametrize(
    "model",
    [mm.kernel_dual(X, y, C=1, kernel="rbf"), mm.logistic(X + 1e6, y, l1_ratio=1),
     mm.hard_margin(*separable()),
     mm.custom(FORMULATIONS["signs"], X, y), mm.custom(FORMULATIONS["huber"], X, y, kernel="rbf")],
    ids=repr,
)  # fmt: skip
def test_any_model_takes_a_function(model):
    def borrowing(model, factor):
        result = mm.solve(model, tol=1e-8)
        weights = result.coefficients if result.w is None else result.w
        return weights * np.r_[factor, np.ones(len(weights) - 1)] + (factor - 1) / 100, result.b

    assert [mm.solve(model, borrowing, options={"factor": f}).status for f in (1, 1.2)] == [
        "optimal",
        "inaccurate",
    ]


@pytest.mark.parametrize(
    ("solver", "cause"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: exit(1), "SystemExit"),
        (lambda: (np.full(4, np.nan), 0), "NaN"),
        (lambda: (np.ones(5), 0), r"shapes (5,)"),
        (lambda: np.ones(4), "a pair (w, b)"),
        (lambda: iter([]), "no answer"),
    ],
)
def test_a_faulty_solver_fails_with_the_cause(solver, cause):
    result = mm.solve(MODEL, solver)
    assert (result.status, cause in result.message) == ("failed", True)


def test_a_solver_that_hangs_is_stopped_and_keeps_its_best_answer():
    def hanging(X):
        yield np.ones(X.shape[1]), 0.0
        time.sleep(600)

    result = mm.solve(MODEL, hanging, time_limit=0.5)
    assert (result.status, "time limit" in result.message, result.w.tolist()) == ("limit", True, [1] * 4)


def test_files_of_solvers_and_formulations_work_under_a_time_limit_and_need_allow_code(cli, write):
    write("helper.py", "import cvxpy as cp\ndef penalty(w): return cp.norm1(w)")
    write(
        "mine.py",
        f"""import cvxpy as cp, helper
{(ROOT / "problems/pegasos.py").read_text(encoding="utf-8")}
def lasso(X, y):
    w = cp.Variable(X.shape[1], name="w")
    return cp.Problem(cp.Minimize(helper.penalty(w) + cp.sum_squares(X @ w - y)))
""",
    )
    models = "[{solver: 'mine.py:pegasos', max_iter: 20}, "
    models += "{formulation: 'mine.py:lasso', solver: [auto, clarabel]}]"
    file = write("p.yaml", f"data: {{generate: moons}}\ntime_limit: 30\nC: [1, 2]\nmodels: {models}")
    assert "--allow-code" in cli("run", file).err
    rows = [(row.solver, row.status, row.C) for row in mm.run(file, allow_code=True).rows]
    assert rows == [
        ("pegasos", "limit", 1),
        ("pegasos", "limit", 2),
        ("auto", "optimal", None),
        ("clarabel", "optimal", None),
    ]


def test_any_installed_cvxpy_solver_is_taken_by_name():
    pytest.importorskip("cvxopt")
    lasso = mm.soft_margin(X, y, l1_ratio=1)
    for model, solver in (
        (MODEL, "cvxopt"),
        (mm.custom(FORMULATIONS["robust"], X, y), "CVXOPT"),
        (lasso, "scipy"),
    ):
        assert mm.solve(model, solver).status == "optimal"
    for solver, reason in (("scipy", "quadratic objective"), ("xpress", "not installed")):
        with pytest.raises(mm.UnsupportedError, match=reason):
            mm.solve(MODEL, solver)


@pytest.mark.parametrize("solver", ["cvxopt", "clarabel", "scs", "osqp", "piqp", "highs"])
@pytest.mark.parametrize("model", [MODEL, mm.custom("sum_squares(w) + sum(abs(1 - margins))", X, y)])
def test_a_solver_that_reaches_max_iter_is_at_its_limit(model, solver):
    result = mm.solve(model, solver, max_iter=2)
    assert result.status == "limit"


@pytest.mark.parametrize(
    "limit", [{"max_iter": 3}, {"options": {"max_iters": 3}}, {"options": {"maxiters": 3}}]
)
def test_cvxopt_hands_over_its_last_point_at_a_limit(limit):
    result = mm.solve(MODEL, "cvxopt", **limit)
    assert (result.status, result.iterations) == ("limit", 3)
    assert result.lower_bound < mm.solve(MODEL).objective < result.upper_bound


def test_other_solvers_get_all_the_threads():
    def threads():
        return max(
            pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"
        )

    with threadpoolctl.threadpool_limits(2):
        assert mm.solve(MODEL, lambda: (np.zeros(4), threads())).b == threads()


def test_scaling_sparse_data_centres_it_for_a_solver_that_would_notice(write):
    file = write(
        "rows", "".join(f"{label} 1:{a} 2:{b}\n" for (a, b, *_), label in zip(np.abs(X), y, strict=True))
    )
    data = [{"path": file, "scale": "standard", "dense": dense} for dense in (False, True)]
    rows = mm.run(
        {"data": data, "formulation": "logistic", "solver": ["liblinear", "subgradient"], "max_iter": 50}
    ).rows
    assert sparse.issparse(mm.load(file).X)
    assert [row.objective for row in rows[:2]] == pytest.approx([row.objective for row in rows[2:]], rel=1e-9)


def test_a_claim_is_reported_as_the_solver_made_it():
    filters = list(warnings.filters)
    singular = mm.solve(mm.logistic(np.c_[X, X], y, lam=1e-40), "sklearn", condition=False)
    assert "then L-BFGS" in singular.algorithm
    timed = mm.solve(mm.soft_margin(*overlapping(400)), "osqp", options={"time_limit": 1e-6})
    assert (timed.status, "time limit" in timed.message) == ("limit", True)
    assert warnings.filters == filters


@pytest.mark.parametrize("solver", ["clarabel", "osqp", "libsvm"])
def test_a_solver_that_cannot_report_its_iterates_is_traced_at_growing_budgets(solver):
    result = mm.solve(MODEL, solver, trace=True)
    assert len(result.trace) > 4
    assert result.trace[0].gap > 1e-3 > result.trace[-1].gap == result.gap
