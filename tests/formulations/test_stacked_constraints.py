"""Constraints that a loop wrote reach cvxpy as one, and keep their meaning and their multipliers."""

import cvxpy as cp
import numpy as np
import pytest
from samples import overlapping

import margin_models as mm
from margin_models.formulations.stacked_constraints import StackedConstraints

X, y = overlapping(20, 3)
ROWS = range(len(y))
SPELLINGS = {
    "margins": (lambda i, w, b, t: [y[i] * (X[i] @ w + b) >= 1 - t[i]], 1),
    "w first, from the end": (lambda i, w, b, t: [(w @ X[i] - b) * y[i] + t[-1 - i] >= 1], 1),
    "two in turn": (lambda i, w, b, t: [X[i] @ w + b - y[i] <= t[i], y[i] - X[i] @ w - b <= t[i]], 2),
    "equalities": (lambda i, w, b, t: [X[i] @ w + b + t[i] == y[i]], 1),
    "by class": (lambda i, w, b, t: [X[i] @ w + b >= 1 - t[i] if y[i] > 0 else X[i] @ w <= t[i] - 1], 20),
    "no bound on some": (lambda i, w, b, t: [t[i] <= (np.inf if i % 2 else -1 - i)], 1),
    "repeated entries": (lambda i, w, b, t: [X[i] @ w + t[i // 2] - 2 * t[i // 3] + t[0] >= i], 1),
    "a shared side": (lambda i, w, b, t: [b >= y[i] * (X[i] @ w) + t[i] + 1], 1),
    "not affine": (lambda i, w, b, t: [y[i] * (X[i] @ w + b) >= 1 - t[i] + 0.1 * cp.norm(w)], 20),
}


def looped(constraints_of):
    w, b, t = cp.Variable(3), cp.Variable(), cp.Variable(len(y))
    objective = cp.sum_squares(w) + cp.square(b) + cp.sum_squares(t)
    return cp.Problem(cp.Minimize(objective), [each for i in ROWS for each in constraints_of(i, w, b, t)])


def assert_solved_as_by_cvxpy(problem):
    optimum = problem.solve("CLARABEL")
    multipliers = [constraint.dual_value for constraint in problem.constraints]
    result = mm.solve(problem, tol=1e-9)
    assert (result.status, result.objective) == ("optimal", pytest.approx(optimum, rel=1e-7))
    ours = [constraint.dual_value for constraint in problem.constraints]
    assert np.array(ours) == pytest.approx(np.array(multipliers), abs=1e-3)


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_loop_of_constraints_has_the_optimum_and_multipliers_that_cvxpy_gives(name):
    constraints_of, count = SPELLINGS[name]
    problem = looped(constraints_of)
    assert len(StackedConstraints(problem).problem.constraints) == count
    assert_solved_as_by_cvxpy(problem)


def test_a_stack_follows_its_parameters():
    level, levels = cp.Parameter(), cp.Parameter(len(y))
    problem = looped(lambda i, w, b, t: [levels[i] * (X[i] @ w + b) >= level - t[i]])
    for level.value, levels.value in ((1, y), (2, y * np.arange(len(y)))):
        assert_solved_as_by_cvxpy(problem)


def test_constraints_that_are_all_the_same_are_left_apart():
    one = cp.Constant(1.0)
    problem = looped(lambda i, w, b, t: [b >= one])
    assert StackedConstraints(problem).problem is problem


def test_the_looped_svm_is_the_built_in_one():
    def svm(X, y):
        w, b, slack = cp.Variable(3, name="w"), cp.Variable(name="b"), cp.Variable(len(y), nonneg=True)
        constraints = [y[i] * (X[i] @ w + b) >= 1 - slack[i] for i in ROWS]
        return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(slack)), constraints)

    result, built_in = mm.solve(mm.custom(svm, X, y)), mm.solve(mm.soft_margin(X, y, C=1))
    assert (result.status, result.w) == ("optimal", pytest.approx(built_in.w, abs=1e-4))
