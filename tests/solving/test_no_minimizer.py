"""With no minimiser, the classifier is the limit of those whose objective falls to the infimum."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss, roc_auc_score

import margin_models as mm

random = np.random.default_rng(0)
COMMON = random.normal(size=(90, 2))
TWO = (COMMON @ [1.5, -1] + random.logistic(size=90) > 0).astype(int)
THREE = np.argmax(COMMON @ [[1, 0, -1], [0, 1, 0]] + random.gumbel(size=(90, 3)), axis=1)
WEIGHTS = random.choice([0, 0.5, 1, 3], 90)


def with_a_rare_feature(y):
    """Five rows of class 1 have it."""
    rare = np.zeros(len(y))
    rare[np.flatnonzero((y == 1) & (WEIGHTS > 0))[:5]] = 1
    return np.c_[COMMON, rare]


X = with_a_rare_feature(TWO)
IS_RARE = X[:, 2] == 1
PENALTIES = [
    {"lam": 0},
    {"lam": 2, "penalty_factor": [1, 1, 0]},
    {"lam": 2, "penalty_factor": [1, 20, 0], "l1_ratio": 1},
]


def solved(model, *solver, **limits):
    result = mm.solve(model, *solver, **limits)
    assert (result.status, mm.verify(model, result).verdict) == ("no_minimizer", "holds")
    return result


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("as_given", [np.asarray, sparse.csr_array])
def test_rows_that_the_direction_does_not_separate_get_their_own_fit(penalty, intercept, as_given):
    options = penalty | {"intercept": intercept}
    result = solved(mm.logistic(as_given(X), TWO, sample_weight=WEIGHTS, **options), tol=1e-10)
    rest = mm.solve(mm.logistic(X, TWO, sample_weight=WEIGHTS * ~IS_RARE, **options), tol=1e-10)
    scores = result.decision_function(as_given(X))
    assert scores[~IS_RARE] == pytest.approx(rest.decision_function(X[~IS_RARE]), abs=1e-4)
    assert result.finite_fit.objective == pytest.approx(rest.objective)
    assert np.array_equal(result.finite_fit.w[:2] == 0, rest.w[:2] == 0)
    assert result.predict_proba(X[IS_RARE])[:, 1].tolist() == [1] * 5
    assert [*result.w, result.b] == pytest.approx([0, 0, 1, 0])


@pytest.mark.parametrize("solver", ["native", "clarabel", "scs", "sklearn", "subgradient"])
def test_every_solver_gives_the_same_limit(solver):
    model = mm.logistic(X, TWO, lam=0)
    assert solved(model, solver).decision_function(X) == pytest.approx(solved(model).decision_function(X))


def test_a_new_row_goes_by_the_direction_however_little_of_it_there_is():
    result = solved(mm.logistic(X, TWO, lam=0))
    scores = result.decision_function([[-50, 50, 1e-9], [50, -50, -1e-9], [-50, 50, 0], [-50, 50, 2e-9]])
    assert np.sign(scores).tolist() == [1, -1, -1, 1]
    assert np.isfinite(scores).all()
    assert scores[3] > scores[0] > result.decision_function(X[~IS_RARE]).max()


def test_a_row_on_a_slanted_hyperplane_but_for_rounding_goes_by_the_finite_fit():
    counts = np.arange(90.0) % 7
    rows = np.c_[COMMON, counts, 3 * counts + 1 + IS_RARE]
    result = solved(mm.logistic(rows, TWO, lam=0))
    new = np.array([[0.3, 0.2, share, 3 * share + 1] for share in (0.1, 0.7, 1 / 3)])
    assert result.decision_function(new) == pytest.approx(result.finite_fit.decision_function(new))


def test_rows_that_separate_only_once_others_have_gone_are_separated_too():
    chain = np.zeros((90, 3))
    positives = np.flatnonzero(TWO == 1)[:3]
    chain[positives] = [[1, -9, 0], [0, 1, -9], [0, 0, 1]]
    rows = np.c_[COMMON, chain]
    result = solved(mm.logistic(rows, TWO, lam=0))
    assert np.flatnonzero(rows @ result.w + result.b > 1e-9).tolist() == positives.tolist()


def test_where_every_row_is_separated_the_scores_rank_as_the_direction_does():
    y = COMMON @ [1, 2] > 0.3
    result = solved(mm.logistic(COMMON, y, lam=0))
    new = np.random.default_rng(1).normal(size=(200, 2))
    assert result.finite_fit is None
    assert np.array_equal(result.decision_function(new).argsort(), (new @ result.w).argsort())
    assert np.isinf(result.summary()["w"]).all()


def test_without_an_intercept_the_rest_may_be_of_one_class():
    rows = [[1.0, 0], [-1, 0], [1, 0], [0, 1]]
    result = solved(mm.logistic(rows, [1, 1, 1, 0], lam=0, intercept=False))
    assert result.predict_proba(rows)[:, 1] == pytest.approx([2 / 3, 1 / 3, 2 / 3, 0], abs=1e-4)


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("multiclass", ["joint", "ovr", "ovo"])
def test_many_classes_have_the_limit_of_a_vanishing_penalty(multiclass, penalty):
    rows = with_a_rare_feature(THREE)
    result = solved(mm.logistic(rows, THREE, multiclass=multiclass, **penalty), tol=1e-10)
    faint = penalty | {"penalty_factor": [*penalty["penalty_factor"][:2], 1e-8]} if penalty["lam"] else {}
    near = mm.solve(mm.logistic(rows, THREE, multiclass=multiclass, **faint or {"lam": 1e-9}), tol=1e-9)
    assert np.array_equal(result.predict(rows), near.predict(rows))
    if multiclass != "ovo":
        assert result.predict_proba(rows) == pytest.approx(near.predict_proba(rows), abs=1e-3)


def test_the_classes_that_one_stands_apart_from_are_fitted_against_each_other():
    iris = mm.load(builtin="iris")
    result = solved(mm.logistic(iris, lam=0))
    pair = mm.solve(mm.logistic(iris.X[50:], iris.y[50:], lam=0))
    assert result.predict_proba(iris.X[50:])[:, 1:] == pytest.approx(
        pair.predict_proba(iris.X[50:]), abs=1e-4
    )
    weights = result.summary()["w"]
    assert np.isinf(weights[0]).all()
    assert (weights[2] - weights[1]).tolist() == pytest.approx([*pair.w, pair.b], rel=1e-3)


def test_a_fit_to_the_rest_that_is_cut_short_is_not_certified():
    result = mm.solve(mm.logistic(X, TWO, lam=0), max_iter=1)
    assert (result.status, result.finite_fit.status) == ("limit", "limit")
    assert X @ result.w + result.b == pytest.approx(result.decision_function(X))


def test_only_the_level_that_separates_has_an_infinite_weight():
    levels = np.where(IS_RARE, 2, np.arange(90) % 2)
    frame = pd.DataFrame(np.c_[COMMON, np.eye(3)[levels]], columns=[*"uvabc"])
    result = solved(mm.logistic(frame, TWO, lam=0), tol=1e-10)
    rest = mm.solve(mm.logistic(frame[~IS_RARE][[*"uvb"]], TWO[~IS_RARE], lam=0), tol=1e-10).summary()
    summary = result.summary()
    assert summary.loc[rest.index].to_numpy() == pytest.approx(rest.to_numpy(), abs=1e-4)
    assert summary.loc["c"].tolist() == pytest.approx([np.inf, np.inf, np.nan, np.nan], nan_ok=True)
    assert "<td>inf</td>" in result._repr_html_()
    assert [text.get_text() for text in result.plot().texts if text.get_text()][-1] == "+∞"


def test_scaling_does_not_make_the_intercept_infinite():
    study = mm.run({"data": {"X": X, "y": TWO, "scale": "standard"}, "formulation": "logistic", "lambda": 0})
    expected = solved(mm.logistic(X, TWO, lam=0)).summary()["w"]
    assert study.results[0].summary()["w"].tolist() == pytest.approx(expected.tolist(), abs=1e-3)


def test_a_weight_that_only_separated_rows_bear_on_is_not_given_a_value():
    either_way = np.zeros(90)
    either_way[np.flatnonzero(IS_RARE)[:2]] = 1, -1
    weights = solved(mm.logistic(np.c_[X, either_way], TWO, lam=0)).summary()["w"]
    assert np.isfinite(weights).tolist() == [True, True, False, False, True]


@pytest.mark.parametrize(("y", "multiclass"), [(TWO, None), (THREE, "joint"), (THREE, "ovr")])
def test_the_limit_survives_saving_and_pickling(y, multiclass, tmp_path):
    rows = with_a_rare_feature(y)
    model = mm.logistic(rows, y, lam=0, multiclass=multiclass)
    result = mm.solve(model)
    result.save(tmp_path / "limit.model")
    for back in (mm.load_result(tmp_path / "limit.model"), pickle.loads(pickle.dumps(result))):
        assert np.array_equal(back.decision_function(rows / 7), result.decision_function(rows / 7))
        assert back.summary().equals(result.summary())
        assert mm.verify(model, back).verdict == "holds"
    wider = result._fitted.widened(4).decision_function(np.c_[rows, np.ones(90)])
    assert wider == pytest.approx(result.decision_function(rows))


def test_a_stored_direction_shows_no_odds_ratios():
    stored = mm.load_result(Path(__file__).parents[1] / "fixtures/release-0.3.0/no_minimizer.model")
    assert stored.summary()["w"].tolist() == (np.inf * np.sign([*stored.w, stored.b])).tolist()


@pytest.mark.parametrize("y", [TWO, THREE])
def test_verify_refutes_a_wrong_finite_fit(y):
    rows = with_a_rare_feature(y)
    model = mm.logistic(rows, y, lam=0)
    result = mm.solve(model)
    of_other_weights = mm.solve(mm.logistic(rows, y, lam=0, sample_weight=WEIGHTS + 1))
    moved = replace(result._asymptote, finite=2 * result._asymptote.finite)
    for wrong in (
        of_other_weights,
        replace(result, finite_fit=None),
        result._with_classifier(asymptote=moved),
    ):
        assert mm.verify(model, wrong).verdict == "fails"


def test_the_estimators_coefficients_score_the_training_rows_as_it_does():
    with pytest.warns(ConvergenceWarning, match="no minimiser"):
        fitted = mm.LogisticClassifier(C=np.inf).fit(X, TWO)
    scores = fitted.decision_function(X)
    assert X @ fitted.coef_[0] + fitted.intercept_ == pytest.approx(scores)
    assert roc_auc_score(TWO, scores) > 0.8
    loss = log_loss(TWO, fitted.predict_proba(X), normalize=False)
    assert loss == pytest.approx(fitted.result_.finite_fit.objective)


@pytest.mark.parametrize("multiclass", ["joint", "ovr"])
def test_a_class_without_weight_leaves_the_limit_of_the_others(multiclass):
    with pytest.warns(ConvergenceWarning):
        fitted = mm.LogisticClassifier(C=np.inf, multiclass=multiclass).fit(
            np.r_[X, X[:1]], [*TWO, 2], sample_weight=[1] * 90 + [0]
        )
    rows = np.r_[X, X / 1000]
    assert fitted.predict_proba(rows)[:, :2] == pytest.approx(fitted.result_.predict_proba(rows), abs=1e-9)


def test_unpenalised_logistic_regression_fits_ionosphere_as_other_libraries_do(public):
    data = mm.load(public / "uci/ionosphere.data")
    result = solved(mm.logistic(data, lam=0))
    assert np.count_nonzero(result.predict(data.X) == data.y) == 329


def test_a_study_counts_the_weights_of_the_limit_and_not_of_the_direction():
    problem = {"data": {"X": X, "y": TWO}, "formulation": "logistic", "lambda": 0, "evaluate": {"folds": 3}}
    study = mm.run(problem)
    assert [(row.status, row.n_nonzero) for row in study.rows] == [("no_minimizer", 3)]
    assert study.comparison[0]["certified"]
    assert study.comparison[0]["mean"] > 0.65


MANY_CLASSES = [(TWO, {}), (THREE, {"multiclass": "joint"}), (THREE, {"multiclass": "ovr"})]


def on_test_rows(folder, y, last_row, last_label, options):
    """Of the unpenalised fit. The test rows are ten without the rare feature, and one more."""
    X_test = np.r_[np.c_[COMMON[:10] + 0.1, np.zeros(10)], [last_row]]
    y_test = np.r_[y[:10], last_label]
    np.savez(folder / "train.npz", X=with_a_rare_feature(y), y=y)
    np.savez(folder / "test.npz", X=X_test, y=y_test)
    data = {"path": folder / "train.npz", "test": folder / "test.npz"}
    study = mm.run({"data": data, "formulation": "logistic", "lambda": 0, "metrics": ["log_loss"], **options})
    assert study.rows[0].status == "no_minimizer"
    return study, log_loss(y_test, study.results[0].predict_proba(X_test))


@pytest.mark.parametrize(("y", "options"), MANY_CLASSES)
def test_an_infinite_log_loss_is_not_given_as_a_number(tmp_path, y, options):
    study, _ = on_test_rows(tmp_path, y, [0, 0, 1], 0, options)
    assert study.rows[0]["test_log_loss"] is None
    assert any("it is infinite" in warning for warning in study.warnings)


@pytest.mark.parametrize(("y", "options"), MANY_CLASSES)
def test_a_row_that_is_rightly_certain_leaves_the_log_loss_finite(tmp_path, y, options):
    study, expected = on_test_rows(tmp_path, y, [0, 0, 1], 1, options)
    assert study.rows[0]["test_log_loss"] == pytest.approx(expected)


def test_a_great_loss_that_the_finite_fit_decides_is_still_a_number(tmp_path):
    study, _ = on_test_rows(tmp_path, TWO, [1000, 0, 0], 0, {})
    assert 50 < study.rows[0]["test_log_loss"] < 500


def test_a_setting_whose_log_loss_is_infinite_is_not_selected():
    """One row in 2,000 is too few to outweigh the harm of the other λ, at any finite stand-in."""
    random = np.random.default_rng(1)
    common = random.normal(size=2000)
    y = (3 * common + random.logistic(size=2000) > 0).astype(int)
    rare = np.zeros(2000)
    rare[[*np.flatnonzero(y == 1)[:20], np.flatnonzero(y == 0)[0]]] = 1
    data = {"X": np.c_[common, rare], "y": y}
    study = mm.run(
        {"data": data, "formulation": "logistic", "lambda": [0, 1000], "select": {"metric": "log_loss"}}
    )
    assert [row["lambda"] for row in study.rows if row.selected] == [1000]
