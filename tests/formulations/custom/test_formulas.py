"""A formula, as text or as a function, does what a built-in model does."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
from samples import INSTALLED, overlapping
from scipy import sparse
from sklearn.model_selection import GridSearchCV

import margin_models as mm

X, y = overlapping(40, 3)
KINDS = np.arange(40) % 4
SPREAD = X + np.eye(4, 3)[KINDS]
SVM = "sum_squares(w) + lam * sum(pos(1 - margins))"
WEIGHTED = "sum_squares(w) + lam * weights @ pos(1 - margins)"
LOGISTIC = "sum(logistic(-margins)) + sum_squares(w) / (2 * C)"


def svm(w, margins, lam):
    return cp.sum_squares(w) + lam * cp.sum(cp.pos(1 - margins))


def with_slack(lam, n, y, scores, w):
    slack = cp.Variable(n, nonneg=True)
    objective = cp.Maximize(-cp.sum_squares(w) - lam * cp.sum(slack))
    return cp.Problem(objective, [cp.multiply(y, scores) >= 1 - slack])


def pinball(w, margins, C, tau):
    return cp.sum_squares(w) / 2 + C * cp.sum(cp.maximum(1 - margins, tau * (margins - 1)))


def multinomial(w, scores, y, n, C):
    losses = cp.log_sum_exp(scores, axis=1) - scores[np.arange(n), y]
    return cp.sum_squares(w) / 2 + C * cp.sum(losses)


def assert_same(mine, ours, rows=X):
    assert (mine.status, ours.status) == ("optimal", "optimal"), mine.message
    assert mine.decision_function(rows) == pytest.approx(ours.decision_function(rows), abs=5e-3)


@pytest.mark.parametrize("formula", [SVM, svm, with_slack], ids=["text", "function", "problem"])
@pytest.mark.parametrize(
    "settings",
    [{}, {"intercept": False}, {"kernel": mm.RBF(0.5)}, {"kernel": "polynomial", "intercept": False}],
    ids=str,
)
def test_the_svm_as_a_formula_is_the_built_in_svm(formula, settings):
    mine = mm.solve(mm.custom(formula, X, y, C=2, **settings))
    ours = mm.solve(mm.kernel_dual(X, y, C=2, **settings))
    assert_same(mine, ours)
    assert abs(mine.objective) == pytest.approx(ours.objective, rel=1e-5)


@pytest.mark.parametrize("solver", ["clarabel", "ecos", "osqp", "scs", "highs", "piqp"])
@pytest.mark.parametrize(
    "formula",
    [pinball, "sum_squares(w) / 2 + C * sum(maximum(1 - y * scores, tau * (y * scores - 1)))"],
    ids=["margins", "scores"],
)
def test_every_solver_takes_a_formula_and_cvxpys_wrong_bounds_do_not_bite(formula, solver):
    if solver not in INSTALLED:
        pytest.skip(f"{solver} is not installed")
    model = mm.custom(formula, X, y, C=1, params={"tau": 0.3})
    assert_same(mm.solve(model, solver), mm.solve(model))


def test_a_formula_takes_sparse_rows_a_path_and_a_file(tmp_path):
    path = mm.solve_path(mm.custom(SVM, sparse.csr_array(X), y), C=[0.5, 5])
    for mine, ours in zip(path, mm.solve_path(mm.soft_margin(X, y), C=[0.5, 5]), strict=True):
        mine.save(tmp_path / "m")
        assert_same(mm.load_result(tmp_path / "m"), ours)


@pytest.mark.parametrize("way", ["ovo", "ovr"])
def test_a_formula_takes_many_classes_in_parts(way):
    mine = mm.solve(mm.custom(SVM, SPREAD, KINDS, C=1, multiclass=way))
    assert mine.objective == pytest.approx(
        mm.solve(mm.soft_margin(SPREAD, KINDS, C=1, multiclass=way)).objective
    )


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
def test_the_joint_svm_is_weston_and_watkinss(solver):
    w, b = cp.Variable((4, 3)), cp.Variable(4)
    leads = [
        (w[k] - w[j]) @ x + b[k] - b[j]
        for x, k in zip(SPREAD, KINDS, strict=True)
        for j in {0, 1, 2, 3} - {k}
    ]
    optimum = cp.Problem(cp.Minimize(svm(w, cp.hstack(leads), 2))).solve("CLARABEL")
    result = mm.solve(mm.custom(SVM, SPREAD, KINDS, C=1, multiclass="joint"), solver)
    assert (result.status, result.objective) == ("optimal", pytest.approx(optimum, rel=1e-5))
    assert result.w == pytest.approx(w.value, abs=5e-3)


def test_the_greatest_of_a_rows_joint_hinges_is_crammer_and_singers():
    formula = "sum_squares(w) + lam * sum(max(pos(1 - margins), axis=1))"
    mine = mm.solve(mm.custom(formula, SPREAD, KINDS, C=1, multiclass="joint"))
    ours = mm.solve(mm.soft_margin(SPREAD, KINDS, C=1, multiclass="joint"))
    assert (mine.status, mine.objective) == ("optimal", pytest.approx(ours.objective, rel=1e-5))


@pytest.mark.parametrize("settings", [{}, {"intercept": False}, {"kernel": mm.RBF(0.5)}], ids=str)
def test_a_joint_formula_gives_the_multinomials_probabilities(settings):
    mine = mm.solve(
        mm.custom(multinomial, SPREAD, KINDS, C=1, multiclass="joint", probabilities=True, **settings)
    )
    ours = mm.solve(mm.logistic(SPREAD, KINDS, C=1, **settings))
    assert mine.status == "optimal"
    assert mine.predict_proba(SPREAD) == pytest.approx(ours.predict_proba(SPREAD), abs=1e-3)


@pytest.mark.parametrize(("rows", "labels"), [(X, y), (SPREAD, KINDS)], ids=["two", "ovr"])
def test_a_formula_has_probabilities_only_if_its_user_says_so(rows, labels):
    mine = mm.solve(mm.custom(LOGISTIC, rows, labels, C=2, multiclass="ovr", probabilities=True))
    ours = mm.solve(mm.logistic(rows, labels, C=2, multiclass="ovr"))
    assert mine.predict_proba(rows) == pytest.approx(ours.predict_proba(rows), abs=1e-3)
    with pytest.raises(mm.InputError, match="probabilit"):
        mm.solve(mm.custom(LOGISTIC, rows, labels, C=2, multiclass="ovr")).predict_proba(rows)


@pytest.mark.parametrize(
    "weights", [{"class_weight": "balanced"}, {"sample_weight": np.arange(40) % 4}], ids=["class", "row"]
)
def test_weights_count_or_the_formula_is_refused(weights):
    assert_same(mm.solve(mm.custom(WEIGHTED, X, y, **weights)), mm.solve(mm.soft_margin(X, y, **weights)))
    for formula in (SVM, svm):
        with pytest.raises(mm.InputError, match="'weights', so it would ignore"):
            mm.custom(formula, X, y, **weights)


def test_a_formula_gets_its_columns_and_returns_its_variables():
    fair = {
        "minimize": "sum_squares(w) + sum(slack)",
        "subject_to": ["margins >= 1 - slack", "slack >= 0", "abs(scores @ Z) / n <= limit"],
        "variables": {"slack": "n"},
    }
    Z = X[:, :2] - X[:, :2].mean(axis=0)
    result = mm.solve(mm.custom(fair, X, y, params={"limit": 0.01}, columns={"Z": Z}))
    scores = result.decision_function(X)
    assert (result.status, result.lam) == ("optimal", None)
    assert np.abs(scores @ Z).max() / 40 == pytest.approx(0.01, rel=1e-3)
    assert result.variables["slack"] == pytest.approx(np.maximum(1 - y * scores, 0), abs=1e-4)


def test_a_function_whose_margins_come_from_a_column_is_no_formula():
    def with_own_margins(X, y, margins):
        w = cp.Variable(3, name="w")
        return cp.Problem(cp.Minimize(cp.sum_squares(w) + cp.sum(cp.pos(margins - cp.multiply(y, X @ w)))))

    mine = mm.solve(mm.custom(with_own_margins, X, y, columns={"margins": np.ones(40)}))
    assert_same(mine, mm.solve(mm.soft_margin(X, y, intercept=False)))


def test_a_default_keeps_a_name_of_one_letter_its_users():
    def shifted(w, margins, d=1.0):
        return cp.sum_squares(w) + cp.sum(cp.pos(d - margins))

    assert_same(mm.solve(mm.custom(shifted, X, y)), mm.solve(mm.soft_margin(X, y)))


@pytest.mark.parametrize(
    ("formula", "settings", "message"),
    [
        (lambda margins: cp.pos(1 - margins), {}, "returns 40 values"),
        (lambda margins: None, {}, "not NoneType"),
        (lambda margins, b: cp.square(b), {}, "does not depend on w"),
        (lambda margins: svm(cp.Variable(3, name="w"), margins, 1), {}, "a variable w of its own"),
        (lambda w, margin: svm(w, margin, 1), {}, "an argument `margins` or `scores`"),
        (lambda w, margins, tau: svm(w, margins, tau), {}, "missing a required argument: 'tau'"),
        (lambda margins: cp.sum(1 / margins), {}, r"`1 / margins`.*inv_pos"),
        ("sum_squares(w - 1)", {}, "learns nothing"),
        ("sum(pos(1 - margin))", {}, "Did you mean 'margins'"),
        ("sum(pos(1 - margins))", {"C": 1}, "no λ"),
        (SVM, {"params": {"q": 2}}, "does not use 'q'"),
        (SVM, {"probabilities": "no"}, "True or False"),
        (3, {}, "a formula in text, or a function"),
    ],
)
def test_a_faulty_formula_is_refused_with_the_cause(formula, settings, message):
    with pytest.raises(mm.InputError, match=message):
        mm.custom(formula, X, y, **settings)


def test_a_function_of_X_and_y_is_not_joint():
    with pytest.raises(mm.InputError, match="Write it as a formula"):
        mm.custom(lambda X, y: None, SPREAD, KINDS, multiclass="joint")


def test_a_notebook_typesets_text_and_no_function():
    assert r"\sum" in mm.custom(SVM, SPREAD, KINDS)._repr_latex_()
    assert mm.custom(svm, X, y)._repr_latex_() is None


def test_a_formula_is_an_estimator_that_a_search_tunes_and_a_pickle_keeps():
    estimator = mm.CustomClassifier("sum_squares(w) / 2 + C * sum(pos(1 - margins) ** q)", params={"q": 1})
    search = GridSearchCV(estimator, {"params__q": [1, 2]}, cv=2).fit(X, y)
    best = pickle.loads(pickle.dumps(search.best_estimator_))
    loss = {1: "hinge", 2: "squared_hinge"}[best.params["q"]]
    assert_same(best.result_, mm.solve(mm.soft_margin(X, y, loss=loss)))
    assert not hasattr(best, "predict_proba")


@pytest.mark.parametrize("formula", [SVM, svm])
@pytest.mark.parametrize("given", [{"params": {"w": 2.0}}, {"columns": {"w": KINDS}}])
def test_no_value_takes_the_place_of_a_formulas_w(formula, given):
    with pytest.raises(mm.InputError, match="`w` is the classifier's own"):
        mm.custom(formula, X, y, **given)
