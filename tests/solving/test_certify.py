import re

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from literature import FORMULATIONS
from samples import linear_objective, overlapping, separable
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.svm import SVC, LinearSVC

import margin_models as mm

X, y = overlapping()


def test_an_answer_is_judged_as_given_and_its_gap_is_its_true_distance():
    model = mm.soft_margin(X, y)
    best = mm.solve(model, tol=1e-10)
    for given in ({"w": best.w}, {"alpha": best.alpha}, {"coefficients": best.coefficients}):
        assert mm.certify(model, **given, b=best.b).status == mm.certify(model, **given).status == "optimal"
    off = mm.certify(model, w=best.w, b=best.b + 0.3)
    assert (off.status, off.b, off.lower_bound) == (
        "inaccurate",
        best.b + 0.3,
        pytest.approx(best.objective, rel=1e-9),
    )
    assert off.objective == pytest.approx(linear_objective("hinge", 1, X, y, best.w, best.b + 0.3), rel=1e-12)
    assert mm.certify(model, w=best.w, b=best.b + 0.3, tol=0.5).status == "optimal"
    assert mm.verify(model, off).verdict == "holds"


def test_an_answer_that_breaks_the_constraints_is_inaccurate():
    for model in (mm.hard_margin(*separable(d=4)), mm.custom(FORMULATIONS["signs"], X, y)):
        result = mm.certify(model, w=[-1, 1, 1, 1], b=50)
        assert (result.status, "does not satisfy" in result.message) == ("inaccurate", True)


def test_a_breach_that_only_further_variables_show_is_proven():
    budget = {
        "minimize": "sum_squares(w)",
        "subject_to": ["margins >= 1 - slack", "slack >= 0", "sum(slack) <= n"],
        "variables": {"slack": "n"},
    }
    result = mm.certify(mm.custom(budget, X, y), w=[-1, 1, 1, 1], b=50)
    assert (result.status, "does not satisfy" in result.message) == ("inaccurate", True)


def test_a_feasible_answer_that_clarabel_cannot_complete_is_not_accused(monkeypatch):
    monkeypatch.setattr("margin_models.certificate.classifier_proof.completed", lambda *arguments: None)
    model = mm.custom({"minimize": "sum(pos(1 - margins))", "subject_to": "norm(w) <= 1"}, X, y)
    inside, outside = (mm.certify(model, w=[size, 0, 0, 0], b=0) for size in (0.999, 1.001))
    assert (inside.status, "could not be decided" in inside.message) == ("uncertified", True)
    assert (outside.status, "does not satisfy" in outside.message) == ("inaccurate", True)


def in_a_ball_of_coefficients(K, y):
    c, b = cp.Variable(len(y), name="c"), cp.Variable()
    objective = cp.quad_form(c, K) + cp.sum(cp.pos(1 - cp.multiply(y, K @ c + b)))
    return mm.Formulation(cp.Problem(cp.Minimize(objective), [cp.norm1(c) <= 0.2]), c, b)


def test_linear_coefficients_are_judged_as_given_and_not_as_the_shortest_with_their_weights():
    model = mm.custom(in_a_ball_of_coefficients, X, y)
    result = mm.solve(model)
    c = result.variables["c"]
    inside, outside = (mm.certify(model, coefficients=size * c, b=result.b) for size in (1, 2))
    assert (result.status, inside.status) == ("optimal", "optimal")
    assert (outside.status, "does not satisfy" in outside.message) == ("inaccurate", True)


def test_weights_are_not_accused_for_a_breach_by_one_of_the_many_coefficients_that_give_them():
    model = mm.custom(in_a_ball_of_coefficients, X, y)
    result = mm.solve(model)
    verdict = mm.certify(model, w=result.w, b=result.b)
    assert (verdict.status, "could not be decided" in verdict.message) == ("uncertified", True)


def test_weights_that_only_one_set_of_coefficients_gives_are_accused_for_its_breach():
    wide, labels = np.eye(4, 6), np.array([1, -1, 1, -1])
    verdict = mm.certify(mm.custom(in_a_ball_of_coefficients, wide, labels), w=labels @ wide, b=0)
    assert (verdict.status, "does not satisfy" in verdict.message) == ("inaccurate", True)


def test_a_formulation_without_constraints_accuses_no_answer_of_breaking_them():
    result = mm.certify(mm.custom(FORMULATIONS["exponential"], X, y), w=[-1, 1, 1, 1], b=50)
    assert not result.certified
    assert "does not satisfy" not in result.message


@pytest.mark.parametrize("positive", [1, -1])
@pytest.mark.parametrize(
    ("fitted", "factory", "options"),
    [
        (SVC(C=2, tol=1e-9), mm.kernel_dual, {"kernel": "rbf"}),
        (SVC(C=2, kernel="linear", tol=1e-9), mm.soft_margin, {}),
        (
            LinearSVC(C=2, fit_intercept=False, tol=1e-9),
            mm.soft_margin,
            {"loss": "squared_hinge", "intercept": False},
        ),
        (LogisticRegression(C=2, tol=1e-9), mm.logistic, {}),
    ],
)
def test_a_fitted_model_of_the_same_problem_is_optimal(fitted, factory, options, positive):
    result = mm.certify(factory(X, y, C=2, positive=positive, **options), fitted.fit(X, y))
    assert (result.status, result.message) == ("optimal", "")
    assert result.predict(X).tolist() == fitted.predict(X).tolist()


@pytest.mark.parametrize(
    ("fitted", "difference"),
    [
        (SVC(C=9, gamma=0.3), "C = 9, not 1"),
        (SVC(gamma=2), "gamma = 2.0, not 0.3"),
        (SVC(kernel="poly"), "kernel = polynomial, not rbf"),
    ],
)
def test_it_says_when_the_fit_was_to_another_problem(fitted, difference):
    result = mm.certify(mm.kernel_dual(X, y, C=1, kernel=mm.RBF(0.3)), fitted.fit(X, y))
    assert (result.status, difference in result.message) == ("inaccurate", True)


def test_sgd_has_its_c_from_alpha():
    model, fitted = mm.soft_margin(X, y, C=1), SGDClassifier(alpha=1 / 60, random_state=0).fit(X, y)
    assert "another problem" not in mm.certify(model, fitted).message
    assert "loss = hinge, not logistic" in mm.certify(mm.logistic(X, y, C=1), fitted).message


THREE = np.array(["9", "10", "11"])[np.arange(60) // 20]
SOME_UNUSED = (np.arange(60) % 7 > 0) * 1.0


@pytest.mark.parametrize("weights", [None, SOME_UNUSED], ids=["plain", "weighted"])
@pytest.mark.parametrize("labels", [y, np.where(y > 0, "10", "9"), THREE], ids=["two", "text", "three"])
@pytest.mark.parametrize(
    ("estimator", "factory", "options"),
    [
        (mm.SVMClassifier(2, kernel="rbf"), mm.kernel_dual, {"kernel": "rbf"}),
        (mm.SVMClassifier(2, kernel="rbf", multiclass="ovr"), mm.kernel_dual, {"kernel": "rbf"}),
        (mm.SVMClassifier(2), mm.soft_margin, {}),
        (mm.SVMClassifier(2, multiclass="joint"), mm.soft_margin, {}),
        (mm.LogisticClassifier(2), mm.logistic, {}),
        (mm.LogisticClassifier(2, l1_ratio=1, multiclass="ovo"), mm.logistic, {"l1_ratio": 1}),
        (mm.LogisticClassifier(2, kernel="rbf"), mm.logistic, {"kernel": "rbf"}),
        (SVC(C=2, gamma=0.3, tol=1e-9, break_ties=True), mm.kernel_dual, {"kernel": mm.RBF(0.3)}),
        (SVC(C=2, kernel="linear", tol=1e-9), mm.soft_margin, {}),
        (LogisticRegression(C=2, tol=1e-9), mm.logistic, {}),
    ],
)
def test_an_estimator_is_read_in_any_order_of_classes(estimator, factory, options, labels, weights):
    estimator.fit(X, labels, sample_weight=weights)
    multiclass = getattr(estimator, "multiclass", None)
    model = factory(X, labels, C=2, sample_weight=weights, multiclass=multiclass, **options)
    result = mm.certify(model, estimator, tol=1e-5)
    assert (result.status, result.message) == ("optimal", "")
    assert result.objective == pytest.approx(mm.solve(model).objective, rel=1e-5)


def test_our_estimator_on_a_precomputed_kernel_or_a_function_is_read():
    K = X @ X.T
    fitted = mm.SVMClassifier(kernel="precomputed").fit(K, THREE)
    assert mm.certify(mm.kernel_dual(K, THREE, C=1, kernel="precomputed"), fitted).status == "optimal"
    function = FORMULATIONS["signs"]
    fitted = mm.CustomClassifier(function, C=1).fit(X, y)
    assert mm.certify(mm.custom(function, X, y, C=1), fitted).status == "optimal"
    assert "C = 1.0, not 3.0" in mm.certify(mm.custom(function, X, y, C=3), fitted).message


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("fitted", "right", "wrong", "difference"),
    [
        (LogisticRegression(penalty=None), mm.logistic(X, y, lam=0), mm.logistic(X, y, C=1), "C = inf"),
        (LogisticRegression(C=np.inf), mm.logistic(X, y, lam=0), mm.logistic(X, y, C=1), "C = inf"),
        (mm.LogisticClassifier(np.inf), mm.logistic(X, y, lam=0), mm.logistic(X, y, C=1), "C = inf"),
        (
            SGDClassifier(loss="log_loss", alpha=0, learning_rate="constant", eta0=0.01, random_state=0),
            mm.logistic(X, y, lam=0),
            mm.logistic(X, y, C=1),
            "C = inf",
        ),
        (
            SGDClassifier(loss="log_loss", penalty=None, alpha=1 / 60, random_state=0),
            mm.logistic(X, y, lam=0),
            mm.logistic(X, y, C=1),
            "C = inf",
        ),
        (
            LinearSVC(multi_class="crammer_singer", fit_intercept=False, tol=1e-9, max_iter=10**5),
            mm.soft_margin(X, y, C=2, intercept=False),
            mm.soft_margin(X, y, C=1, intercept=False),
            "C = 2.0, not 1.0",
        ),
        (
            mm.SVMClassifier(penalty_factor=[0, 1, 1, 1]),
            mm.soft_margin(X, y, C=1, penalty_factor=[0, 1, 1, 1]),
            mm.soft_margin(X, y, C=1),
            "penalty_factor = [0, 1, 1, 1], not 1",
        ),
    ],
)
def test_only_the_wrong_model_is_called_another_problem(fitted, right, wrong, difference):
    fitted.fit(X, y)
    assert "another problem" not in mm.certify(right, fitted).message
    assert difference in mm.certify(wrong, fitted).message


@pytest.mark.parametrize(
    ("fitted", "model", "cause"),
    [
        (SVC(kernel="linear", class_weight="balanced"), mm.soft_margin(X, y, C=1), "class_weight = balanced"),
        (LogisticRegression(), mm.logistic(X, y, C=1, class_weight={1: 3}), r"by \[1, 1\], .* by \[1, 3\]"),
        (LogisticRegression(), mm.logistic(X, y, C=1, sample_weight=np.arange(60)), "sample_weight"),
        (mm.SVMClassifier(class_weight="balanced"), mm.soft_margin(X, y, C=1), "class_weight"),
        (LinearSVC(), mm.soft_margin(X, y, C=1, loss="squared_hinge"), "penalises the intercept"),
        (LogisticRegression(solver="liblinear"), mm.logistic(X, y, C=1), "penalises the intercept"),
        (RidgeClassifier(), mm.logistic(X, y, C=1), "an objective of its own"),
    ],
)
def test_the_cause_of_an_inaccurate_answer_is_named(fitted, model, cause):
    result = mm.certify(model, fitted.fit(X, y))
    assert result.status == "inaccurate"
    assert re.search(cause, result.message)


def test_weights_that_agree_are_not_blamed():
    model = mm.logistic(X, y, C=1, class_weight="balanced")
    loose = mm.certify(model, LogisticRegression(class_weight="balanced", tol=0.1).fit(X, y))
    assert (loose.status, "weight" in loose.message) == ("inaccurate", False)
    by_row = LogisticRegression(tol=1e-9).fit(X, y, sample_weight=np.where(y > 0, 1.5, 0.75))
    assert mm.certify(model, by_row).message == ""


FRAME = pd.DataFrame(X, columns=list("abcd"))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"fitted": SVC().fit(X, y > 0)}, "classes"),
        ({"fitted": SVC().fit(X[:, :2], y)}, "2 features"),
        ({"fitted": SVC().fit(FRAME[list("dcba")], y)}, "features d, c, b, a"),
        ({"fitted": SVC().fit(X + 1, y)}, "other data"),
        ({"fitted": mm.SVMClassifier(kernel="rbf").fit(X + 1, y)}, "other data"),
        ({"fitted": mm.SVMClassifier(kernel="rbf").fit(X[:30], y[:30])}, "other data"),
        ({"fitted": mm.SVMClassifier()}, "not a fitted"),
        ({"fitted": SVC()}, "not a fitted"),
        ({"w": np.ones(4)}, "no w"),
        ({"alpha": np.ones(7)}, "each row"),
        ({"alpha": y}, "negative"),
        ({}, "takes one of"),
    ],
)
def test_what_does_not_match_is_refused(given, cause):
    with pytest.raises(mm.InputError, match=cause):
        mm.certify(mm.kernel_dual(FRAME, y, C=1, kernel="rbf"), **given)
