"""The estimators beside SVC, LinearSVC and LogisticRegression, parameter by parameter."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import ROOT
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC, LinearSVC

import margin_models as mm
from margin_models.linalg.arrays import dense

pytestmark = pytest.mark.filterwarnings(
    "ignore::FutureWarning", "ignore:Inconsistent values", "ignore:l1_ratio parameter"
)

RANDOM = np.random.default_rng(0)
X, THREE = (values[25:130] for values in load_iris(return_X_y=True))
X = X - X.mean(axis=0) + RANDOM.normal(0, 0.5, X.shape)
TWO = THREE == 2
WEIGHTS = RANDOM.uniform(0.5, 2, len(X)) * (1 + THREE)
FRAME = pd.DataFrame(X, columns=list("abcd"))
two_and_three = pytest.mark.parametrize("y", [TWO, THREE], ids=["two", "three"])
PAIRS = [
    (mm.SVMClassifier, SVC(kernel="linear", tol=1e-10)),
    (mm.LogisticClassifier, LogisticRegression(tol=1e-10, max_iter=10_000)),
]


@two_and_three
@pytest.mark.parametrize("rows", [FRAME, sparse.csr_matrix(X)], ids=["frame", "sparse"])
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 2.0, 1: 0.5, 2: 1.5, 3: 9.0}])
@pytest.mark.parametrize(("kind", "peer"), PAIRS)
def test_the_same_parameters_give_every_fitted_attribute(kind, peer, class_weight, rows, y):
    theirs = clone(peer).set_params(class_weight=class_weight).fit(rows, y, WEIGHTS)
    ours = kind(**theirs.get_params()).fit(rows, y, WEIGHTS)
    names = {name for name in dir(theirs) if name.endswith("_") and name[0] != "_" and hasattr(theirs, name)}
    assert {"coef_", "n_iter_"} <= names
    for name in names - {"probA_", "probB_"}:
        found, expected = dense(getattr(ours, name)), dense(getattr(theirs, name))
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype), name
        if expected.dtype.kind == "f":
            assert found == pytest.approx(expected, abs=2e-3), name
        elif name != "n_iter_":
            assert found.tolist() == expected.tolist(), name


@two_and_three
@pytest.mark.parametrize(
    "options",
    [
        {"penalty": "l1", "C": 0.3},
        {"penalty": "l2", "C": 0.3},
        {"penalty": "elasticnet", "l1_ratio": 0.4, "C": 0.3},
        {"l1_ratio": 0.4, "n_jobs": 2},
    ],
)
def test_a_penalty_means_what_it_does_in_logistic_regression(options, y):
    options = options | {"solver": "saga", "tol": 1e-10, "max_iter": 10_000, "random_state": 0}
    ours, theirs = mm.LogisticClassifier(**options).fit(X, y), LogisticRegression(**options).fit(X, y)
    assert ours.result_.status == "optimal"
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X), abs=1e-4)


@pytest.mark.parametrize("options", [{"penalty": "l2"}, {"penalty": "l1"}, {"penalty": None, "C": 0.1}])
def test_a_stated_penalty_overrules_the_rest_with_a_warning(options):
    options = options | {"l1_ratio": 0.5, "solver": "saga", "tol": 1e-10, "max_iter": 10_000}
    with pytest.warns(UserWarning, match="l1_ratio"):
        ours = mm.LogisticClassifier(**options).fit(X, TWO)
    with pytest.warns(UserWarning, match="l1_ratio"):
        theirs = LogisticRegression(random_state=0, **options).fit(X, TWO)
    assert ours.coef_ == pytest.approx(theirs.coef_, abs=1e-3)


def test_the_svms_balance_counts_rows_without_weight_as_svcs_does():
    weights = WEIGHTS * (np.arange(len(X)) % 30 > 8)
    ours = mm.SVMClassifier(class_weight="balanced").fit(X, THREE, weights)
    theirs = SVC(kernel="linear", class_weight="balanced", tol=1e-10).fit(X, THREE, weights)
    assert ours.coef_ == pytest.approx(theirs.coef_, abs=2e-3)


def test_the_l1_svm_is_linear_svcs():
    options = {"penalty": "l1", "loss": "squared_hinge", "dual": False, "fit_intercept": False, "tol": 1e-9}
    theirs = LinearSVC(max_iter=10**5, random_state=0, **options).fit(X, THREE)
    ours = mm.SVMClassifier(multiclass="ovr", **options).fit(X, THREE)
    assert ours.coef_ == pytest.approx(theirs.coef_, abs=1e-3)


def test_an_svm_without_a_penalty_has_the_least_hinge_loss():
    least = mm.solve(mm.custom("sum(pos(1 - margins))", X, TWO)).objective
    scores = mm.SVMClassifier(penalty=None).fit(X, TWO).decision_function(X)
    assert np.maximum(1 - np.where(TWO, scores, -scores), 0).sum() == pytest.approx(least, rel=1e-5)


def test_liblinear_gives_its_own_answer_and_says_that_it_penalises_the_intercept():
    options = {"penalty": "l1", "solver": "liblinear", "tol": 1e-8, "random_state": 0}
    with pytest.warns(ConvergenceWarning, match="penalises b"):
        ours = mm.LogisticClassifier(**options).fit(X, TWO)
    assert ours.coef_ == pytest.approx(LogisticRegression(**options).fit(X, TWO).coef_, abs=1e-2)


@pytest.mark.parametrize(
    ("estimator", "advice"),
    [
        (mm.SVMClassifier(probability=True), "CalibratedClassifierCV"),
        (mm.SVMClassifier(penalty=None, kernel="rbf"), "C=np.inf"),
        (mm.SVMClassifier(penalty="l1", kernel="rbf"), "linear kernel"),
        (mm.SVMClassifier(class_weight={7: 2}), "not a label"),
        (mm.SVMClassifier(class_weight="even"), "'balanced'"),
        (mm.LogisticClassifier(penalty="none"), "penalty=None"),
        (mm.LogisticClassifier(penalty="l3"), "penalty"),
        (mm.LogisticClassifier(penalty="elasticnet", l1_ratio=None), "l1_ratio=0.5"),
        (mm.LogisticClassifier(solver="liblinear", intercept_scaling=10), "solver='auto'"),
    ],
)
def test_what_has_no_meaning_here_is_refused_with_the_line_to_write(estimator, advice):
    with pytest.raises(mm.InputError, match=advice):
        estimator.fit(X, TWO)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize(
    ("file", "solves"),
    [("0.1.0/svm_estimator", 1), ("0.2.0/SVMClassifier", 3), ("0.3.0/LogisticClassifier", 1)],
)
def test_an_earlier_releases_estimator_has_todays_attributes(file, solves):
    old = pickle.loads((ROOT / f"tests/fixtures/release-{file}.pickle").read_bytes())
    assert old.n_iter_.shape == (solves,)
    assert old.n_iter_.sum() == old.result_.iterations
    assert old.class_weight_.tolist() == [1] * len(old.classes_)
    assert clone(old).set_params(kernel="linear", l1_ratio=0.5).fit(X, TWO).result_.l1_ratio == 0.5


def test_a_stated_penalty_outlasts_a_pickle():
    assert pickle.loads(pickle.dumps(mm.LogisticClassifier(penalty="l2"))).penalty == "l2"


EACH_KIND = [
    mm.SVMClassifier(kernel="rbf"),
    mm.LogisticClassifier(),
    mm.CustomClassifier("sum_squares(w) + sum(pos(1 - margins))"),
]


@pytest.mark.filterwarnings("error::UserWarning", "ignore:X has feature names")
@pytest.mark.parametrize("estimator", EACH_KIND)
def test_the_result_prepares_raw_rows_and_the_estimator_takes_them_as_given(estimator, tmp_path):
    raw = 100 * FRAME + 1000
    raw.assign(label=TWO.astype(int)).to_csv(tmp_path / "rows.csv", index=False)
    data = mm.load(tmp_path / "rows.csv", scale="standard")
    fitted = clone(estimator).fit(data.X[::2], data.y[::2])
    fitted.result_.save(tmp_path / "saved.model")
    saved = mm.load_result(tmp_path / "saved.model")
    assert saved.decision_function(raw) == pytest.approx(fitted.decision_function(data.X))
    unaware = clone(estimator).fit(data.X[::2].tolist(), data.y[::2])
    for rows in (raw, raw.to_numpy()):
        assert fitted.decision_function(rows) == pytest.approx(unaware.decision_function(raw.to_numpy()))
        assert fitted.predict(rows).tolist() == unaware.predict(raw.to_numpy()).tolist()


@pytest.mark.parametrize("estimator", EACH_KIND)
def test_the_result_of_a_fit_to_a_frame_matches_columns_by_name(estimator):
    fitted = clone(estimator).fit(FRAME, TWO)
    assert fitted.result_.decision_function(FRAME[list("dcba")]) == pytest.approx(
        fitted.decision_function(FRAME)
    )


@pytest.mark.parametrize(("table", "series"), [(pl.DataFrame, pl.Series), (pa.table, pa.array)])
@pytest.mark.parametrize("estimator", [*EACH_KIND, mm.LogisticClassifier(penalty_factor={"c": 0})])
def test_another_librarys_frame_is_taken_as_that_of_pandas(estimator, table, series):
    y = np.where(TWO, "yes", "no")
    rows, labels = table(FRAME.to_dict("list")), series(y.tolist())
    fitted, expected = clone(estimator).fit(rows, labels), clone(estimator).fit(FRAME, y)
    assert fitted.feature_names_in_.tolist() == list("abcd")
    assert fitted.decision_function(rows) == pytest.approx(expected.decision_function(FRAME))
    assert fitted.score(rows, labels, series(WEIGHTS)) == expected.score(FRAME, y, WEIGHTS)
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(rows.select(list("dcba")))


def test_a_formulas_columns_may_be_any_frame_whose_index_agrees():
    costly = mm.CustomClassifier("sum_squares(w) + cost @ pos(1 - margins)")
    expected = clone(costly).fit(X, TWO, cost=WEIGHTS).coef_
    backwards = FRAME.index[::-1]
    costs = pd.DataFrame({"cost": WEIGHTS}, backwards)
    for columns in (pl.DataFrame({"cost": WEIGHTS}), pa.table({"cost": WEIGHTS}), costs):
        assert costly.fit(FRAME.set_axis(backwards), TWO, columns=columns).coef_ == pytest.approx(expected)
    with pytest.raises(mm.InputError, match="X and cost hold the same labels in another order"):
        costly.fit(FRAME, TWO, columns=costs)


@pytest.mark.parametrize("estimator", EACH_KIND)
def test_misaligned_indexes_and_dates_as_labels_are_refused(estimator):
    fitted = clone(estimator).fit(FRAME, TWO)
    for method in (fitted.fit, fitted.score):
        with pytest.raises(mm.InputError, match="X and y hold the same labels in another order"):
            method(FRAME, pd.Series(TWO)[::-1])
        with pytest.raises(mm.InputError, match="X and sample_weight"):
            method(FRAME, TWO, pd.Series(WEIGHTS)[::-1])
        with pytest.raises(mm.InputError, match="dates"):
            method(FRAME, pd.Series(pd.to_datetime(TWO.astype(int), unit="D")))
