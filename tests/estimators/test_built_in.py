import pickle
import threading
import warnings

import numpy as np
import pytest
from samples import overlapping
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import margin_models as mm


@parametrize_with_checks(
    [mm.SVMClassifier(), mm.LogisticClassifier(), mm.SVMClassifier(kernel="rbf", gamma=0.5)]
)
def test_scikit_learns_own_checks_pass(estimator, check):
    check(estimator)


def test_a_search_over_a_pipeline_of_one_against_the_rest_equals_svcs():
    def scores(svm):
        pipeline = make_pipeline(StandardScaler(), OneVsRestClassifier(svm))
        search = GridSearchCV(pipeline, {"onevsrestclassifier__estimator__C": [0.3, 10]}, cv=3)
        return search.fit(*load_iris(return_X_y=True)).cv_results_["mean_test_score"]

    assert scores(mm.SVMClassifier(kernel="rbf")) == pytest.approx(scores(SVC(tol=1e-8)))


def test_a_precomputed_kernel_is_split_both_ways():
    X, y = overlapping()
    expected = cross_val_score(mm.SVMClassifier(), X, y)
    assert cross_val_score(mm.SVMClassifier(kernel="precomputed"), X @ X.T, y) == pytest.approx(expected)


def test_the_certificate_is_exposed_and_an_uncertified_fit_warns():
    X, y = overlapping()
    assert mm.LogisticClassifier(lam=2).fit(X, np.where(y > 0, "10", "9")).result_.status == "optimal"
    with pytest.warns(ConvergenceWarning, match="not certified"):
        mm.SVMClassifier(max_iter=1).fit(X, y)


FLOWERS, KINDS = load_iris(return_X_y=True)
FLOWERS = FLOWERS + np.random.default_rng(0).normal(0, 0.05, FLOWERS.shape)


@pytest.mark.parametrize("y", [KINDS == 1, np.array(["10", "9", "8"])[KINDS]], ids=["two", "three"])
@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "linear"},
        {"kernel": "rbf", "gamma": "auto", "max_iter": -1, "decision_function_shape": "ovo"},
    ],
)
def test_it_has_svcs_attributes_in_svcs_layout(y, options):
    ours, theirs = mm.SVMClassifier(**options).fit(FLOWERS, y), SVC(tol=1e-10, **options).fit(FLOWERS, y)
    for name in ("support_", "support_vectors_", "n_support_", "dual_coef_", "intercept_", "coef_"):
        assert getattr(ours, name, 0) == pytest.approx(getattr(theirs, name, 0), abs=5e-3), name
    assert ours.decision_function(FLOWERS) == pytest.approx(theirs.decision_function(FLOWERS), abs=5e-3)
    assert ours.predict(FLOWERS).tolist() == theirs.predict(FLOWERS).tolist()


@pytest.mark.parametrize(("C", "rows"), [(2, slice(None)), (np.inf, slice(50, None))])
def test_it_has_logistic_regressions_attributes(C, rows):
    X, y = FLOWERS[rows, :2], KINDS[rows]
    ours, theirs = (
        mm.LogisticClassifier(C, tol=1e-10),
        LogisticRegression(C=C, solver="newton-cholesky", tol=1e-12),
    )
    for name in ("coef_", "intercept_"):
        assert getattr(ours.fit(X, y), name) == pytest.approx(getattr(theirs.fit(X, y), name), abs=1e-4)
    assert ours.predict_log_proba(X) == pytest.approx(theirs.predict_log_proba(X), abs=1e-4)


def test_an_infinite_c_is_the_hard_margin():
    assert mm.SVMClassifier(np.inf).fit(FLOWERS[:100], KINDS[:100]).result_.loss == "hard"


@pytest.mark.parametrize(
    "estimator", [mm.SVMClassifier(0.1, l1_ratio=1), mm.LogisticClassifier(0.1, l1_ratio=1)]
)
def test_it_works_inside_scikit_learns_wrappers(estimator):
    assert RFE(estimator, n_features_to_select=1).fit(FLOWERS, KINDS).support_[2]
    assert SelectFromModel(estimator).fit(FLOWERS, KINDS).get_support().sum() < 4
    assert CalibratedClassifierCV(estimator, cv=3).fit(FLOWERS, KINDS).score(FLOWERS, KINDS) > 0.85


@pytest.mark.parametrize("kind", [mm.SVMClassifier, mm.LogisticClassifier])
@pytest.mark.parametrize("y", [KINDS == 2, KINDS], ids=["two", "three"])
def test_a_warm_start_saves_iterations(kind, y):
    warm, cold = kind(1.0, warm_start=True).fit(FLOWERS, y), kind(1.05).fit(FLOWERS, y)
    assert warm.set_params(C=1.05).fit(FLOWERS, y).n_iter_.sum() < cold.n_iter_.sum()
    assert warm.result_.objective == pytest.approx(cold.result_.objective, rel=2e-6)
    assert warm.fit(FLOWERS[::2, :3], y[::2]).result_.status == "optimal"


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_the_joint_svms_support_vectors_make_its_weights(loss, intercept):
    weights = np.arange(150) % 3
    fitted = mm.SVMClassifier(multiclass="joint", loss=loss, fit_intercept=intercept, tol=1e-8)
    fitted.fit(FLOWERS, KINDS, sample_weight=weights)
    assert fitted.dual_coef_ @ fitted.support_vectors_ == pytest.approx(fitted.coef_, abs=1e-3)
    assert fitted.n_support_.tolist() == np.bincount(KINDS[fitted.support_]).tolist()
    without_the_rest = weights * np.isin(np.arange(150), fitted.support_)
    assert 0 < len(fitted.support_) < 80
    coef = fitted.coef_
    assert fitted.fit(FLOWERS, KINDS, sample_weight=without_the_rest).coef_ == pytest.approx(coef, abs=1e-3)


ESTIMATORS = [
    mm.SVMClassifier(),
    mm.SVMClassifier(kernel="rbf", gamma=0.5),
    mm.SVMClassifier(multiclass="ovr"),
    mm.SVMClassifier(multiclass="joint"),
    mm.LogisticClassifier(),
    mm.LogisticClassifier(kernel="rbf", gamma=0.5, multiclass="ovr", class_weight="balanced"),
]


@pytest.mark.filterwarnings("ignore:Only the class")
@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("common", [1, 2, 3])
def test_bagging_takes_a_class_that_a_sample_may_miss(estimator, common):
    y = np.minimum(KINDS, common - 1) + 1
    y[0] = 0
    bag = BaggingClassifier(estimator, n_estimators=6, random_state=0).fit(FLOWERS, y)
    members = zip(bag.estimators_, bag.estimators_samples_, strict=True)
    missed_it = [member for member, sample in members if 0 not in sample]
    assert min(member.score(FLOWERS, y) for member in missed_it) > 0.9
    assert bag.predict_proba(FLOWERS).sum(axis=1) == pytest.approx(1)
    assert np.isfinite(bag.decision_function(FLOWERS)).all()


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("absent", [["10"], ["8", "9"]])
def test_a_class_without_weight_is_as_if_its_rows_were_left_out(estimator, absent):
    y = np.array(["10", "9", "8", "7"])[np.where(np.arange(150) % 50 < 10, 3, KINDS)]
    kept = ~np.isin(y, absent)
    weighted = clone(estimator).fit(FLOWERS, y, sample_weight=kept)
    removed = clone(estimator).fit(FLOWERS[kept], y[kept])
    predicted = weighted.predict(FLOWERS)
    assert predicted.tolist() == removed.predict(FLOWERS).tolist()
    assert (
        weighted.classes_[weighted.decision_function(FLOWERS).argmax(axis=1)].tolist() == predicted.tolist()
    )
    is_present = ~np.isin(weighted.classes_, absent)
    if hasattr(estimator, "predict_proba"):
        probabilities = weighted.predict_proba(FLOWERS)
        assert probabilities[:, is_present] == pytest.approx(removed.predict_proba(FLOWERS), abs=1e-6)
    else:
        assert weighted.n_support_[is_present].tolist() == removed.n_support_.tolist()
        assert weighted.support_.tolist() == np.flatnonzero(kept)[removed.support_].tolist()


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("y", [KINDS == 1, KINDS], ids=["two", "three"])
def test_the_only_class_with_weight_is_always_predicted(estimator, y):
    with pytest.warns(UserWarning, match="Only the class"):
        fitted = clone(estimator).fit(FLOWERS, y, sample_weight=KINDS == 1)
    assert pickle.loads(pickle.dumps(fitted)).predict(FLOWERS).tolist() == [1] * 150
    assert fitted.result_ is None


def test_a_change_to_the_intercept_is_refused():
    fitted = mm.SVMClassifier().fit(*overlapping())
    with pytest.raises(AttributeError):
        fitted.intercept_ = np.zeros(1)
    with pytest.raises(ValueError, match="read-only"):
        fitted.intercept_[0] = 0


def test_a_kernel_function_takes_strings():
    def shared_letters(first, second):
        return np.array([[sum(map(b.count, a)) for b in second] for a in first])

    words, kinds = ["aab", "aaa", "bbc", "bbb", "cca", "ccc"], [0, 0, 1, 1, 2, 2]
    assert mm.SVMClassifier(kernel=shared_letters).fit(words, kinds).predict(["aaaa", "cc"]).tolist() == [
        0,
        2,
    ]


def test_solves_in_threads_leave_the_warning_filters_alone():
    before = list(warnings.filters)
    threads = [
        threading.Thread(target=mm.solve, args=(mm.logistic(*overlapping()), name))
        for name in 3 * ("scs", "sklearn")
    ]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert warnings.filters == before
