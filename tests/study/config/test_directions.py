"""Which way an axis regularises, and what `select` makes of that."""

import cvxpy as cp
import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import margin_models as mm

WINE = {"builtin": "wine", "classes": [0, 1], "scale": "standard"}
HINGE = "sum(pos(1 - margins))"
ONE_SE = {"folds": 2, "rule": "one_se", "metric": lambda y: 1.0}  # Every setting ties.


def chosen(**keys):
    (row,) = (row for row in mm.run({"data": WINE, "select": ONE_SE} | keys).rows if row.selected)
    return row


def lasso(X, y, lam):
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    return cp.Problem(cp.Minimize(cp.sum(cp.logistic(-cp.multiply(y, X @ w + b))) + lam * cp.norm1(w)))


def with_slack(X, y, lam):
    w, b, slack = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b"), cp.Variable(len(y), nonneg=True)
    margins = (y[:, None] * X) @ w + y * b
    return cp.Problem(cp.Minimize(cp.sum_squares(w) + lam * cp.sum(slack)), [margins >= 1 - slack])


def dual(X, y, C):
    alpha = cp.Variable(len(y), name="alpha")
    gain = cp.sum(alpha) - cp.sum_squares((y[:, None] * X).T @ alpha) / 2
    return cp.Problem(cp.Maximize(gain), [alpha >= 0, alpha <= C, y @ alpha == 0])


def fused(w, margins, lam):
    return cp.sum(cp.pos(1 - margins)) + lam * cp.norm1(np.diff(np.eye(w.size), axis=0) @ w)


def factory(X, y, **rows):
    return mm.logistic(X, y, **rows)


@pytest.mark.parametrize(
    ("formulation", "expected"),
    [
        (lasso, 4),
        (with_slack, 1),
        (dual, 1),
        (fused, 4),
        (factory, 4),
        (f"{HINGE} + lam * (norm1(w) + sum_squares(w) + square(b))", 4),
        (f"{HINGE} + sum_squares(w) / (2 * C)", 1),
        (f"sum_squares(w) + {HINGE} / lam", 4),
        ("sum_squares(w) + C * weights @ pos(1 - multiply(y, X @ w + b))", 1),
        ({"maximize": f"-{HINGE} - lam * norm1(w)"}, 4),
        ({"minimize": HINGE, "subject_to": "norm(w) <= C"}, 1),
        ({"minimize": HINGE, "subject_to": ["w <= C", "w >= -C"]}, 1),
        ({"minimize": "norm(w)", "subject_to": f"{HINGE} <= 10 * lam"}, 4),
        ({"minimize": f"{HINGE} + lam * sum(t)", "subject_to": "abs(w) <= t", "variables": {"t": "d"}}, 4),
    ],
)
def test_the_direction_of_lambda_is_read_from_the_terms(formulation, expected):
    assert chosen(formulation=formulation, **{"lambda": [2, 4, 1]})["lambda"] == expected


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"formulation": f"{HINGE} + a * norm1(w)", "params": {"a": [1, 4]}}, {"a": 4}),
        ({"formulation": f"a * {HINGE} + norm1(w)", "params": {"a": [4, 1]}}, {"a": 1}),
        ({"estimator": "SVC", "params": {"C": [10, 1]}}, {"C": 1}),
        ({"estimator": "RidgeClassifier", "params": {"alpha": [1, 10]}}, {"alpha": 10}),
        ({"estimator": "DecisionTreeClassifier", "params": {"max_depth": [None, 2]}}, {"max_depth": 2}),
        ({"estimator": make_pipeline(StandardScaler(), SVC()), "params": {"svc__C": [9, 1]}}, {"svc__C": 1}),
        ({"steps": {"name": "PCA", "n_components": [5, 2]}}, {"PCA.n_components": 2}),
    ],
)
@pytest.mark.parametrize("rule", ["one_se", "best"])
def test_parameters_have_their_directions(keys, expected, rule):
    assert chosen(**keys, select=ONE_SE | {"rule": rule}).params == expected


def test_the_lowest_degree_is_the_simplest():
    row = chosen(formulation="kernel_dual", C=1, kernel={"name": "polynomial", "degree": [3, 2]})
    assert "degree=2" in row.kernel


@pytest.mark.parametrize(
    ("keys", "axis"),
    [
        ({"formulation": f"lam * ({HINGE} + norm1(w)) + sum_squares(w)", "lambda": [1, 2]}, "lambda"),
        ({"formulation": "sum(pos(a - margins)) + norm1(w)", "params": {"a": [1, 2]}}, "a"),
        ({"formulation": f"{HINGE} + a * sum_squares(scores)", "params": {"a": [1, 2]}}, "a"),
        ({"estimator": "SVC", "params": {"coef0": [1, 2]}}, "coef0"),
    ],
)
def test_one_se_asks_for_a_direction_that_does_not_show(keys, axis):
    with pytest.raises(mm.InputError, match=f"`simpler: {{{axis}: larger}}`"):
        chosen(**keys)
    for way, expected in (("larger", 2), ("smaller", 1)):
        row = chosen(**keys, simpler={axis: way})
        assert (row.params or row)[axis] == expected


def test_entries_with_one_lambda_each_are_ordered_by_their_direction():
    assert chosen(formulation=lasso, models=[{"lambda": 1}, {"lambda": 4}])["lambda"] == 4


def test_a_direction_for_no_axis_is_refused():
    with pytest.raises(mm.InputError, match=r"has the axis 'alpah'.*alpha"):
        chosen(estimator="RidgeClassifier", params={"alpha": [1, 2]}, simpler={"alpah": "larger"})


def test_outer_folds_and_warnings_follow_the_users_lambda():
    problem = {"data": WINE, "formulation": lasso, "lambda": [1, 4], "select": ONE_SE}
    study = mm.run(problem | {"evaluate": {"folds": 2}})
    assert [choice["lambda"] for choice in study.comparison[0].choices] == [4, 4]
    assert any("every λ of the grid, so the largest is taken" in warning for warning in study.warnings)
    study = mm.run(problem | {"lambda": [1, 25], "select": {"folds": 2}})
    assert any("smallest λ. Widen the grid to smaller λ" in warning for warning in study.warnings)
