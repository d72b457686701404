import numpy as np
import pandas as pd
import pytest
from literature import FORMULATIONS
from samples import linear_objective, overlapping, separable
from sklearn.linear_model import LogisticRegression, SGDClassifier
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


FRAME = pd.DataFrame(X, columns=list("abcd"))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"fitted": SVC().fit(X, y > 0)}, "classes"),
        ({"fitted": SVC().fit(X[:, :2], y)}, "2 features"),
        ({"fitted": SVC().fit(FRAME[list("dcba")], y)}, "features d, c, b, a"),
        ({"fitted": SVC().fit(X + 1, y)}, "other data"),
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
