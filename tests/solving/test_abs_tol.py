"""An optimum of 0 meets no relative tolerance, and `abs_tol` is the way to prove it."""

import re

import cvxpy as cp
import numpy as np
import pytest

import margin_models as mm

HINGE = "sum(pos(1 - margins))"
SEPARABLE = {"builtin": "iris", "classes": [0, 1]}


def suggested(result):
    assert not result.certified
    return float(re.search(r"abs_tol=([-+e\d.]*\d)", result.message)[1])


def exact_fit():
    A = np.random.default_rng(0).normal(size=(8, 3))
    return cp.Problem(cp.Minimize(cp.norm(A @ cp.Variable(3) - A @ [1, 2, 3])))


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
@pytest.mark.parametrize("make", [exact_fit, lambda: mm.custom(HINGE, mm.load(**SEPARABLE))])
def test_the_abs_tol_that_the_message_suggests_proves_an_optimum_of_zero(make, solver):
    abs_tol = suggested(mm.solve(make(), solver))
    result = mm.solve(make(), solver, abs_tol=abs_tol)
    assert result.status == "optimal"
    assert result.lower_bound <= 0 <= result.upper_bound <= result.lower_bound + abs_tol


def test_abs_tol_is_not_suggested_for_an_answer_that_is_far_off():
    problem = exact_fit()
    problem.variables()[0].value = np.zeros(3)
    result = mm.certify(problem)
    assert result.status == "inaccurate"
    assert "abs_tol" not in result.message


def test_paths_estimators_and_problem_files_take_abs_tol():
    data = mm.load(**SEPARABLE)
    path = mm.solve_path(mm.custom(f"C * {HINGE}", data), C=[1, 2], abs_tol=1e-6)
    estimator = mm.CustomClassifier(HINGE, abs_tol=1e-6).fit(data.X, data.y)
    rows = mm.run({"data": SEPARABLE, "formulation": HINGE, "abs_tol": 1e-6}).rows
    assert [each.status for each in (*path, estimator.result_)] == ["optimal"] * 3
    assert [row["status"] for row in rows] == ["optimal"]


@pytest.mark.parametrize("classes", [[1, 2], [0, 1, 2]])
def test_a_built_in_answer_is_optimal_exactly_when_its_bounds_are_within_abs_tol(classes):
    model = mm.soft_margin(mm.load(builtin="iris", classes=classes), C=1)
    best = mm.solve(model)
    answer = {"w": 1.01 * best.w, "b": best.b}
    rough = mm.certify(model, **answer)
    width = rough.upper_bound - rough.lower_bound
    assert mm.certify(model, **answer, abs_tol=0.9 * width).status == "inaccurate"
    accepted = mm.certify(model, **answer, abs_tol=1.1 * width)
    assert accepted.status == "optimal"
    assert mm.verify(model, accepted).verdict == "holds"


@pytest.mark.parametrize("abs_tol", [-1, np.nan, np.inf, "small"])
def test_abs_tol_must_be_a_number_that_is_not_negative(abs_tol):
    with pytest.raises(mm.InputError, match="abs_tol"):
        mm.solve(exact_fit(), abs_tol=abs_tol)
