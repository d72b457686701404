"""Python's collector counts objects and not bytes, so a cycle may keep a solve's matrices for many solves."""

import tracemalloc

import cvxpy as cp
import pytest
from samples import overlapping

import margin_models as mm
from margin_models.utils.memory import collector_paused

X, y = overlapping(n=800, d=100)
ROBUST = "lam * sum_squares(w) + sum(pos(1 - margins + 0.05 * norm(w)))"


def primal(X, y):
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    return cp.Problem(cp.Minimize(cp.sum_squares(w) + cp.sum(cp.pos(1 - cp.multiply(y, X @ w + b)))))


def dual(X, y):
    alpha = cp.Variable(len(y), name="alpha")
    gain = cp.sum(alpha) - cp.sum_squares(X.T @ cp.multiply(alpha, y)) / 2
    return cp.Problem(cp.Maximize(gain), [alpha >= 0, alpha <= 1, y @ alpha == 0])


JOBS = {
    "built in": lambda: mm.solve(mm.soft_margin(X, y)),
    "plain problem": lambda: mm.solve(primal(X, y)),
    "primal": lambda: mm.solve(mm.custom(primal, X, y)),
    "dual": lambda: mm.solve(mm.custom(dual, X, y)),
    "formula": lambda: mm.solve(mm.custom(ROBUST, X, y)),
    "native formula": lambda: mm.solve(mm.custom("sum_squares(w) + sum(pos(1 - margins))", X, y)),
    "under a limit": lambda: mm.solve(mm.custom(ROBUST, X, y), time_limit=1000),
    "path": lambda: list(mm.solve_path(mm.custom(ROBUST, X, y), [1, 2]))[-1],
}


@pytest.mark.parametrize("job", JOBS)
def test_a_solve_leaves_no_matrix_for_the_collector(job):
    assert JOBS[job]().certified  # This also loads and compiles what it needs.
    with collector_paused():
        tracemalloc.start()
        try:
            JOBS[job]()
            held, _ = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert held < X.nbytes / 2
