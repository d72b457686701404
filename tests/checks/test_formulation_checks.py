"""`check_formulation` blames a formulation only for its own faults."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from samples import overlapping

import margin_models as mm
from margin_models.checks import user_formulation

X, y = overlapping(30)


def hinge(X, y, cost=1):
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    losses = cp.pos(1 - cp.multiply(y, X @ w + b))
    return cp.Problem(cp.Minimize(cp.sum_squares(w) + cp.sum(cp.multiply(cost, losses))))


def with_slack(X, y):
    w, b, slack = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b"), cp.Variable(len(y), nonneg=True)
    objective = cp.sum_squares(w) + cp.sum(slack)
    return cp.Problem(cp.Minimize(objective), [cp.multiply(y, X @ w + b) >= 1 - slack])


@pytest.mark.filterwarnings("ignore:invalid value")
def test_cvxpy_is_blamed_just_where_it_has_its_bug():
    has_bug = hinge(X, y).solve("HIGHS") > 1.01 * hinge(X, y).solve("CLARABEL")
    agreement = mm.check_formulation(hinge, X, y)[2]
    assert (agreement.verdict, "bug in cvxpy" in agreement.explanation) == ("holds", has_bug)
    result = mm.solve(mm.custom(hinge, X, y), "highs")
    assert (result.status != "optimal", "bug in cvxpy" in result.message) == (has_bug, has_bug)
    assert "cvxpy" not in mm.check_formulation(with_slack, X, y)[2].explanation


@pytest.mark.parametrize(("function", "solver"), [(hinge, "scs"), (with_slack, "highs")])
def test_solvers_that_truly_disagree_still_fail(function, solver, monkeypatch):
    def solve(model, name, **settings):
        result = mm.solve(model, name, **settings)
        return replace(result, objective=2 * result.objective) if name == solver else result

    monkeypatch.setattr(user_formulation, "solve", solve)
    assert mm.check_formulation(function, X, y)[2].verdict == "fails"


def test_it_takes_columns():
    def costly(X, y, cost):
        return hinge(X, y, cost)

    checks = mm.check_formulation(costly, X, y, columns={"cost": np.arange(1.0, 31)})
    assert [checks[0].verdict, checks[2].verdict] == ["holds", "holds"]


def test_it_names_the_term_that_is_not_dcp():
    def product(X, y):
        w = cp.Variable(X.shape[1], name="w")
        return cp.Problem(cp.Minimize(w @ w + cp.sum(cp.abs(X @ w - y))))

    rule = mm.check_formulation(product)[0]
    assert (rule.verdict, "`w @ w`" in rule.explanation) == ("fails", True)


def with_bounds(primal, lower_bound):
    def function(X, y):
        problem = with_slack(X, y)
        w, b = problem.var_dict["w"], problem.var_dict["b"]
        return mm.Formulation(problem, w, b, primal=primal, lower_bound=lambda lam: lower_bound(problem))

    return function


def true_primal(w, b, lam):
    return w @ w + np.maximum(1 - y * (X @ w + b), 0).sum()


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
def test_bounds_of_ones_own_decide_no_status(solver):
    model = mm.custom(with_bounds(lambda w, b, lam: 1.0, lambda problem: 1.0), X, y)
    result = mm.solve(model, solver)
    assert (result.status, result.objective) == ("optimal", pytest.approx(hinge(X, y).solve("CLARABEL")))
    assert mm.solve(model, solver, max_iter=2).status == "limit"


@pytest.mark.parametrize(
    ("lower_bound", "verdict"),
    [(lambda problem: 0.0, "holds"), (lambda problem: 0.999 * problem.objective.value, "fails")],
    ids=["always right", "right only at the optimum"],
)
def test_a_lower_bound_is_tested_where_solvers_stop_early(lower_bound, verdict):
    checks = mm.check_formulation(with_bounds(true_primal, lower_bound), X, y)
    assert [check.verdict for check in checks[3:]] == ["holds", verdict]


@pytest.mark.parametrize(
    ("formula", "verdicts"),
    [
        ("sum_squares(w) + C * sum(pos(1 - margins))", ["holds", "holds", "holds"]),
        (lambda w, margins, C: cp.norm1(w) + C * cp.sum(cp.logistic(-margins)), ["holds", "holds", "holds"]),
        ({"minimize": "sum_squares(w) / C + sum(pos(1 - margins))"}, ["holds", "fails", "holds"]),
        ("sum(sqrt(pos(1 - margins)))", ["fails", "does not apply"]),
        (lambda margins: cp.sum(cp.sqrt(cp.pos(1 - margins))), ["fails", "does not apply"]),
    ],
)
def test_it_takes_a_formula(formula, verdicts):
    assert [check.verdict for check in mm.check_formulation(formula, X, y)[:3]] == verdicts
