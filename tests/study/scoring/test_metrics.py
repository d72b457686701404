"""Metrics, ours and the user's; pooled predictions; intervals, baselines and thresholds."""

import numpy as np
import pandas as pd
import pytest
from samples import overlapping
from sklearn import metrics
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneOut, RepeatedStratifiedKFold, cross_val_predict, cross_val_score

import margin_models as mm
from margin_models.study.scoring.metrics import METRICS, _by_scorer, _scorer_names
from margin_models.study.scoring.predictions import Predictions

X, y = overlapping(n=90)
DATA = {"X": X, "y": y}
LOGISTIC = {"formulation": "logistic", "C": 1}
PEER = LogisticRegression(solver="newton-cholesky", tol=1e-10)


def folds(count):
    return RepeatedStratifiedKFold(n_splits=count, n_repeats=1, random_state=0)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", sorted(set(METRICS) & set(_scorer_names())))
def test_our_measures_equal_scikit_learns_scorers(name, weighted):
    random = np.random.default_rng(0)
    truth = random.integers(2, size=50)
    scores = (truth - 0.5 + random.normal(size=50)).round(1)  # with ties
    logarithms = -np.logaddexp(0, np.c_[scores, -scores])
    said = Predictions(np.arange(2), truth, (scores > 0).astype(int), scores, logarithms)
    times = random.integers(1, 4, size=50) if weighted else np.ones(50, int)
    ours = Predictions(**vars(said) | {"weights": times if weighted else None})
    assert METRICS[name](ours) == pytest.approx(_by_scorer(name, said.at(np.arange(50).repeat(times))))


@pytest.mark.parametrize("name", ["average_precision", "balanced_accuracy", "matthews_corrcoef"])
def test_so_they_do_with_three_classes(name):
    scores = np.random.default_rng(0).normal(size=(60, 3)).round(1)
    said = Predictions(np.arange(3), np.arange(60) % 3, scores.argmax(axis=1), scores)
    assert METRICS[name](said) == pytest.approx(_by_scorer(name, said))


def test_a_function_gets_what_it_names():
    group = np.arange(90) % 2

    def disparity(predicted, z):
        return -abs(np.mean(predicted[z == 0] == 1) - np.mean(predicted[z == 1] == 1))

    def features(result):
        return -np.count_nonzero(result.w)

    def consistent(X, scores, result):
        return np.allclose(X @ result.w + result.b, scores)

    data = DATA | {"test": 0.4, "columns": {"z": group}, "scale": "standard"}
    keys = {"formulation": "logistic", "l1_ratio": 1, "C": [0.1, 10], "select": {"metric": features}}
    study = mm.run({"data": data, **keys, "metrics": [disparity, features, consistent]})
    sparse, dense = study.rows
    assert (sparse.selected, dense.test_features, dense.test_consistent) == (True, -4, 1)
    said = study.predictions
    assert sparse.test_disparity == pytest.approx(disparity(said["predicted"], group[said["row"]]))


def test_a_metric_that_raises_costs_only_its_own_score():
    def broken(y):
        raise KeyError("mine")

    study = mm.run({"data": DATA, "evaluate": {"folds": 2, "metrics": [broken, "f1"]}})
    assert [record.mean is None for record in study.comparison] == [True, False]
    assert "KeyError: 'mine'" in " ".join(study.warnings)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"metrics": "rocauc"}, "Did you mean 'roc_auc'"),
        ({"metrics": [lambda y, sex: 0]}, "the argument 'sex'"),
        ({"select": {"threshold": 0.3}}, "should be an aim"),
        ({"select": {"threshold": "roc_auc"}}, "same at every threshold"),
        ({"select": {"threshold": {"sensitivity": 90}}}, "less than or equal to 1"),
        ({"select": {"threshold": "accuracy"}, "data": {"builtin": "iris"}}, "for two classes"),
    ],
)
def test_a_bad_metric_is_refused(keys, message):
    with pytest.raises(mm.InputError, match=message):
        mm.run({"data": DATA} | keys)


def test_predictions_hold_every_held_out_score(tmp_path):
    names = np.where(y > 0, "=1", "01")
    study = mm.run({"data": DATA | {"y": names}, **LOGISTIC, "evaluate": {"folds": 3}}, out=tmp_path)
    said = study.predictions.sort_values("row")
    assert list(said) == ["data", "name", "fold", "row", "label", "predicted", "score"]
    assert list(said["label"]) == list(names)
    splits = list(folds(3).split(X, y))
    assert [sorted(said["row"][said["fold"] == fold]) for fold in range(3)] == [list(t) for _, t in splits]
    expected = cross_val_predict(PEER, X, y, cv=splits, method="decision_function")
    assert list(said["score"]) == pytest.approx(expected, abs=1e-2)
    pd.testing.assert_frame_equal(mm.load_study(tmp_path).predictions, study.predictions)


def test_a_perfect_classifier_is_perfect_when_each_subject_has_one_label():
    subjects = np.arange(36) // 3
    labels = (subjects % 3 == 0).astype(int)
    data = {"X": np.c_[4.0 * labels, subjects / 12], "y": labels, "groups": subjects}
    evaluate = {"folds": "loo", "metrics": ["f1", "matthews_corrcoef", "roc_auc", "balanced_accuracy"]}
    study = mm.run(
        {"data": data, "C": [1, 10], "select": {"folds": "loo", "metric": "f1"}, "evaluate": evaluate}
    )
    assert [(record.mean, record.pooled) for record in study.comparison] == [(pytest.approx(1), True)] * 4
    assert study.rows[0].cv_score == 1
    assert "pooled" not in " ".join(study.warnings)


def test_a_scorer_that_takes_no_weights_costs_the_others_nothing():
    evaluate = {"folds": 2, "metrics": ["positive_likelihood_ratio", "accuracy"]}
    data = {"X": X[:, :2], "y": y, "weights": 1 + np.arange(90) % 4}
    study = mm.run({"data": data, "class_weight": "balanced", "evaluate": evaluate})
    assert [record.mean > 0.5 for record in study.comparison] == [True, True]
    assert study.warnings == []


def test_brier_selects_among_three_classes_with_one_row_left_out():
    features, labels = (part[::6] for part in load_iris(return_X_y=True))
    select = {"folds": "loo", "metric": "neg_brier_score"}
    (row,) = mm.run({"data": {"X": features, "y": labels}, **LOGISTIC, "select": select}).rows
    probabilities = cross_val_predict(PEER, features, labels, cv=LeaveOneOut(), method="predict_proba")
    assert row.selected
    assert row.cv_score == pytest.approx(-metrics.brier_score_loss(labels, probabilities), abs=1e-3)


def test_a_class_of_one_row_is_not_told_to_use_fewer_folds():
    with pytest.raises(mm.InputError, match="has 1 row, too few for 2 folds: no cross-validation can"):
        mm.run({"data": DATA | {"y": np.arange(90) == 0}, "select": {"folds": 2}})


def test_each_model_is_told_of_the_edge_of_its_grid():
    keys = {"formulation": ["soft_margin", "logistic"], "C": [1e-3, 1e-1], "select": {"folds": 3}}
    warnings = mm.run({"data": DATA, **keys}).warnings
    assert ["at the largest C" in warning for warning in warnings] == [True, True]


def test_an_interval_allows_for_groups():
    def width(**groups):
        copies = {"X": X.repeat(9, axis=0), "y": y.repeat(9), "test": 0.5}
        (record,) = mm.run({"data": copies | groups}).holdout
        return record.high - record.low

    assert width(groups=np.arange(90).repeat(9)) > 2 * width(groups="none")


def test_the_baseline_is_the_better_of_the_two_constants():
    names = ["accuracy", "f1", "roc_auc"]
    study = mm.run({"data": DATA, "evaluate": {"folds": 3, "metrics": names}})
    constants = [DummyClassifier(strategy="constant", constant=label) for label in np.unique(y)]
    expected = [
        max(cross_val_score(constant, X, y, cv=folds(3), scoring=name).mean() for constant in constants)
        for name in names
    ]
    assert [record.score for record in study.baselines] == pytest.approx(expected)


def test_stability_is_the_share_of_outer_folds_that_keep_a_feature():
    features = np.c_[X[:, 0], np.random.default_rng(1).normal(size=(90, 8))]
    keys = {"formulation": "logistic", "l1_ratio": 1, "C": 0.2, "evaluate": {"folds": 4}}
    study = mm.run({"data": {"X": features, "y": y}, **keys})
    fits = (
        mm.solve(mm.logistic(features[rows], y[rows], C=0.2, l1_ratio=1)) for rows, _ in folds(4).split(X, y)
    )
    shares = np.mean([fit.w != 0 for fit in fits], axis=0)
    assert {record.feature: record.share for record in study.stability} == {
        str(feature): share for feature, share in enumerate(shares) if share
    }
    assert 0 < min(record.share for record in study.stability) < 1


@pytest.mark.parametrize(("rate", "label"), [("sensitivity", 1), ("specificity", -1)])
def test_the_threshold_reaches_its_target_on_held_out_scores_and_is_saved(rate, label, tmp_path):
    study = mm.run({"data": DATA, **LOGISTIC, "select": {"threshold": {rate: 0.9}}}, out=tmp_path)
    model = mm.load_result(tmp_path / "selected.model")
    assert model.threshold == study.selected["data"].threshold == study.rows[0].threshold
    scores = cross_val_predict(PEER, X, y, cv=list(folds(5).split(X, y)), method="decision_function")
    assert np.mean(label * (scores[y == label] - model.threshold) > 0) == pytest.approx(0.9)
    assert list(model.predict(X) == 1) == list(model.decision_function(X) > model.threshold)


def test_an_outer_fold_has_no_part_in_its_threshold():
    keys = {**LOGISTIC, "select": {"folds": 3, "threshold": "f1"}}
    study = mm.run({"data": DATA, **keys, "evaluate": {"folds": 2, "metrics": "f1"}})
    (record,) = study.comparison
    for (train, test), score in zip(folds(2).split(X, y), record.scores, strict=True):
        model = mm.run({"data": {"X": X[train], "y": y[train]}, **keys}).selected["data"]
        assert model.threshold != 0
        assert score == pytest.approx(metrics.f1_score(y[test], model.predict(X[test])))
