import numpy as np
import pytest
from samples import overlapping
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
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
