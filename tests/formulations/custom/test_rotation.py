"""With a kernel, a formulation is taken only if a rotation of w leaves it the same."""

import cvxpy as cp
import numpy as np
import pytest
from samples import overlapping

import margin_models as mm

X, y = overlapping(24, 3)
KINDS = np.arange(24) % 3


def with_terms(terms, as_a_formula):
    """The hinge, with the penalty and the constraints that `terms(w, X)` gives."""

    def formula(w, X, margins):
        penalty, *constraints = terms(w, X)
        return cp.Problem(cp.Minimize(penalty + cp.sum(cp.pos(1 - margins))), constraints)

    def function(X, y):
        w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
        return mm.Formulation(formula(w, X, cp.multiply(y, X @ w + b)), w, b)

    return formula if as_a_formula else function


@pytest.mark.parametrize("as_a_formula", [True, False])
@pytest.mark.parametrize(
    "terms",
    [
        lambda w, X: [cp.norm(w)],
        lambda w, X: [cp.norm(w) ** 2],
        lambda w, X: [cp.sum(w**2) / 2],
        lambda w, X: [cp.sum_squares(w) + cp.abs(X.mean(axis=0) @ w)],
        lambda w, X: [cp.sum_squares(w) + cp.norm1(X @ w)],
        lambda w, X: [cp.quad_form(w, np.cov(X.T) + np.eye(w.size))],
        lambda w, X: [0, cp.SOC(cp.Constant(2), w)],
    ],
)
def test_a_kernel_machine_does_not_depend_on_the_order_of_the_rows(terms, as_a_formula):
    function = with_terms(terms, as_a_formula)
    forwards, backwards = (
        mm.solve(mm.custom(function, X[::step], y[::step], kernel="rbf")) for step in (1, -1)
    )
    assert (forwards.status, forwards.objective) == ("optimal", pytest.approx(backwards.objective, rel=1e-5))


@pytest.mark.parametrize("as_a_formula", [True, False])
@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        (lambda w, X: [cp.norm1(w)], r"`norm1\(w\)`"),
        (lambda w, X: [cp.norm(w, 3)], r"`norm\(w, 3\)`"),
        (lambda w, X: [cp.sum_squares(w - 1)], "sum_squares"),
        (lambda w, X: [cp.square(w[0])], r"w\[…\]"),
        (lambda w, X: [0, w >= -1], "changes"),
        (lambda w, X: [0, cp.sum(w) == 1], "changes"),
        # No probe of values would see these two.
        (lambda w, X: [cp.sum_squares(w) + cp.pos(cp.norm_inf(w) - 1e3)], "norm_inf"),
        (lambda w, X: [cp.sum_squares(w) + 1e-14 * cp.norm1(w)], "norm1"),
        (lambda w, X: [cp.sum_squares(cp.multiply(X.std(axis=0), w))], "changes"),
        (lambda w, X: [np.abs(X).max() * cp.sum_squares(w)], "changes"),
    ],
)
def test_a_formulation_that_a_rotation_changes_is_refused(terms, cause, as_a_formula):
    with pytest.raises(mm.InputError, match=f"no kernel machine.*{cause}.*order of the rows"):
        mm.custom(with_terms(terms, as_a_formula), X, y, kernel="rbf")


def test_a_sign_that_w_is_declared_with_is_refused():
    def function(X, y):
        w = cp.Variable(X.shape[1], name="w", nonneg=True)
        return cp.Problem(cp.Minimize(cp.sum_squares(w) + cp.sum_squares(X @ w - y)))

    with pytest.raises(mm.InputError, match="limits that w is declared with"):
        mm.custom(function, X, y, kernel="rbf")


@pytest.mark.parametrize("way", ["ovo", "joint"])
@pytest.mark.parametrize(
    "formula",
    ["norm1(w) + sum(pos(1 - margins))", lambda w, margins: cp.norm1(w) + cp.sum(cp.pos(1 - margins))],
)
def test_many_classes_are_no_way_round(formula, way):
    with pytest.raises(mm.InputError, match=r"norm1\(w\)"):
        mm.custom(formula, X, KINDS, kernel="rbf", multiclass=way)


@pytest.mark.parametrize(
    "model",
    [
        lambda: mm.custom("sum_squares(w) + sum(pos(1 - margins))", X, y, kernel="rbf"),
        lambda: mm.logistic(X, KINDS, kernel="rbf"),
    ],
)
def test_an_added_constraint_must_leave_a_kernel_machine(model):
    model().subject_to(lambda v: [cp.sum_squares(v["w"]) <= 1, v["b"] <= 1])
    with pytest.raises(mm.InputError, match="order of the rows"):
        model().subject_to(lambda v: v["w"] >= 0)
