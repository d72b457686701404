"""A user's formulation among scikit-learn's tools."""

import pickle

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import sklearn
from samples import overlapping
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, NuSVC
from sklearn.utils.estimator_checks import estimator_checks_generator

import margin_models as mm

rng = np.random.default_rng(0)
X = rng.normal(size=(40, 3))
y = np.where(X @ [1, -1, 1] + rng.normal(size=40) > 0, "yes", "no")
COST = rng.uniform(0.2, 3, size=40)


def svm(X, y, weights, intercept, C=2, cost=1.0):
    w = cp.Variable(X.shape[1], name="w")
    b = cp.Variable() if intercept else cp.Constant(0)
    slack = cp.Variable(len(y), nonneg=True)
    objective = cp.sum_squares(w) / 2 + C * ((cost * weights) @ slack)
    return mm.Formulation(cp.Problem(cp.Minimize(objective), [cp.multiply(y, X @ w + b) >= 1 - slack]), w, b)


def nu_svm(X, y, nu):
    w, b, rho = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b"), cp.Variable(nonneg=True)
    slack = cp.Variable(len(y), nonneg=True)
    objective = cp.sum_squares(w) / 2 - nu * rho + cp.mean(slack)
    return cp.Problem(cp.Minimize(objective), [cp.multiply(y, X @ w + b) >= rho - slack])


# Two checks compare the scores of two solves to 1e-7, which the default gap of 1e-6 does not promise.
@pytest.mark.parametrize(
    ("estimator", "check"),
    list(estimator_checks_generator(mm.CustomClassifier(svm, tol=1e-8))),
    # scikit-learn's own ids hold the function's address, which differs between workers.
    ids=lambda thing: getattr(getattr(thing, "func", thing), "__name__", "svm"),
)
def test_scikit_learns_own_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "settings",
    [
        {"C": 0.3},
        {"lam": 0.6},
        {"C": 1, "kernel": "rbf", "gamma": 0.2},
        {"C": 1, "kernel": "poly", "degree": 2, "coef0": 1.0},
        {"C": 1, "class_weight": {"yes": 3}},
        {"C": 1, "fit_intercept": False},
    ],
)
def test_each_parameter_means_what_it_does_for_the_built_in_svm(settings):
    ours = mm.SVMClassifier(**settings).fit(X, y, COST)
    fitted = clone(mm.CustomClassifier(svm, **settings)).fit(X, y, COST)
    fitted = pickle.loads(pickle.dumps(fitted))
    assert fitted.decision_function(X) == pytest.approx(ours.decision_function(X), abs=5e-3)
    assert fitted.result_.C == ours.result_.C


def test_the_default_C_is_the_functions():
    fitted = mm.CustomClassifier(svm, solver="clarabel").fit(X, y)
    assert (fitted.result_.C, fitted.result_.solver) == (2, "clarabel")
    assert fitted.coef_ == pytest.approx(SVC(C=2, kernel="linear", tol=1e-8).fit(X, y).coef_, abs=2e-3)


def test_many_classes_are_laid_out_as_in_svc():
    rows, labels = load_iris(return_X_y=True)
    fitted = mm.CustomClassifier(svm).fit(rows, labels)
    peer = SVC(C=2, kernel="linear", tol=1e-8).fit(rows, labels)
    assert fitted.coef_ == pytest.approx(peer.coef_, abs=1e-2)
    assert fitted.predict(rows).tolist() == peer.predict(rows).tolist()
    against_the_rest = mm.CustomClassifier(svm, multiclass="ovr").fit(rows, labels)
    expected = mm.SVMClassifier(C=2, multiclass="ovr").fit(rows, labels).coef_
    assert against_the_rest.coef_ == pytest.approx(expected, abs=1e-2)


@pytest.mark.parametrize(
    ("params", "grid"),
    [
        (None, {"params__nu": [0.33, 0.57]}),
        ({"nu": 0.9}, {"params__nu": [0.33, 0.57]}),
        (None, {"params": [{"nu": 0.33}, {"nu": 0.57}]}),
    ],
)
def test_a_search_over_a_pipeline_equals_nusvcs(params, grid):
    """Where nu × rows / 2 is whole, b is not unique."""

    def scores(classifier, grid):
        grid = {
            f"{type(classifier).__name__.lower()}__{key}": values
            for key, values in (grid | {"gamma": [0.1, 1]}).items()
        }
        search = GridSearchCV(make_pipeline(StandardScaler(), classifier), grid, cv=2, error_score="raise")
        return search.fit(X, y).cv_results_["mean_test_score"]

    ours = scores(mm.CustomClassifier(nu_svm, params=params, kernel="rbf"), grid)
    assert ours == pytest.approx(scores(NuSVC(tol=1e-8), {"nu": [0.33, 0.57]}))


def test_setting_one_of_params_leaves_the_given_mapping_alone():
    given = {"nu": 0.3, "other": 1}
    classifier = mm.CustomClassifier(nu_svm, params=given).set_params(params__nu=0.5, gamma=2)
    assert (given["nu"], classifier.params) == (0.3, {"nu": 0.5, "other": 1})
    assert classifier.get_params()["params__nu"] == 0.5
    assert clone(classifier).set_params(**classifier.get_params()).get_params() == classifier.get_params()


def held_out(classifier, **given):
    return cross_val_predict(classifier, X, y, cv=2, method="decision_function", params=given)


@pytest.mark.parametrize(
    "given",
    [{"cost": COST}, {"cost": list(COST)}, {"columns": pd.DataFrame({"cost": COST}, index=-np.arange(40))}],
)
def test_columns_follow_the_rows_in_cross_validation(given):
    expected = held_out(mm.SVMClassifier(C=2), sample_weight=COST)
    assert held_out(mm.CustomClassifier(svm), **given) == pytest.approx(expected, abs=5e-3)


def test_columns_pass_through_a_pipeline_with_or_without_metadata_routing():
    expected = held_out(mm.SVMClassifier(C=2), sample_weight=COST)
    scores = held_out(make_pipeline(mm.CustomClassifier(svm)), customclassifier__cost=COST)
    assert scores == pytest.approx(expected, abs=5e-3)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(mm.CustomClassifier(svm).set_fit_request(columns=True))
        assert held_out(pipeline, columns=pd.DataFrame({"cost": COST})) == pytest.approx(expected, abs=5e-3)


def test_a_mapping_of_columns_serves_one_fit_and_is_refused_in_folds():
    fitted = mm.CustomClassifier(svm).fit(X, y, columns={"cost": COST})
    assert fitted.coef_ == pytest.approx(mm.SVMClassifier(C=2).fit(X, y, COST).coef_, abs=2e-3)
    with pytest.raises(mm.InputError, match=r"write fit\(X, y, cost=values\)"):
        held_out(mm.CustomClassifier(svm), columns={"cost": COST})


@pytest.mark.parametrize(
    ("settings", "given", "message"),
    [
        ({"C": 1}, {}, "no λ"),
        ({"fit_intercept": False}, {}, "no argument 'intercept'"),
        ({}, {"sample_weight": COST}, "no argument 'weights'"),
        ({}, {"z": COST}, "no argument 'z'"),
        ({}, {"z": COST, "columns": {"z": COST}}, "both"),
    ],
)
def test_what_the_function_would_ignore_is_refused(settings, given, message):
    with pytest.raises(mm.InputError, match=message):
        mm.CustomClassifier(nu_svm, params={"nu": 0.3}, **settings).fit(X, y, **given)


def test_a_formula_whose_scores_are_log_odds_has_our_probabilities():
    X, y = overlapping()
    mine = mm.CustomClassifier("sum_squares(w) / 2 + C * sum(logistic(-margins))", C=2, probabilities=True)
    ours = mm.LogisticClassifier(C=2)
    assert mine.fit(X, y).predict_proba(X) == pytest.approx(ours.fit(X, y).predict_proba(X), abs=1e-3)
