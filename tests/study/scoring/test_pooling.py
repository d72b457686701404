"""Folds are put on one scale before they are pooled. The truth is known, since the rows are simulated."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import margin_models as mm

FAINT = {"formulation": "logistic", "C": 1e-4}  # Its scores vary less than its intercept does between folds.
NARROW = {"formulation": "kernel_dual", "kernel": {"name": "rbf", "gamma": 100}, "C": 1}


def estimator(name):
    return {"models": [{"name": "theirs", "estimator": f"sklearn.{name}"}]}


def simulated(rows=36, seed=0, shift=1.0, features=3, classes=2, period=3):
    place = np.arange(rows) % period
    y = place if classes > 2 else (place == 0).astype(int)
    return {"X": np.random.default_rng(seed).normal(size=(rows, features)) + shift * y[:, None], "y": y}


def area(data, model, folds="loo", metric="roc_auc"):
    (row,) = mm.run({"data": data, "select": {"folds": folds, "metric": metric}} | model).rows
    return row.cv_score


@pytest.mark.parametrize(
    ("model", "classes"),
    [
        (FAINT, 2),
        (FAINT | {"warm_start": False}, 2),
        ({"C": 1e-3}, 2),
        ({"formulation": "kernel_dual", "kernel": {"name": "rbf", "gamma": 0.1}, "C": 1e-2}, 2),
        ({"formulation": "kernel_dual", "kernel": "rbf", "C": 1e-2}, 2),
        (estimator("linear_model.RidgeClassifier"), 2),
        (FAINT, 3),
        ({"C": 1e-3}, 3),
    ],
    ids=str,
)
def test_leaving_one_out_gives_about_the_area_of_five_folds(model, classes):
    data = simulated(classes=classes)
    assert area(data, model) == pytest.approx(area(data, model, folds=5), abs=0.08)


@pytest.mark.parametrize(
    "model",
    [FAINT | {"l1_ratio": 1}, NARROW, NARROW | {"intercept": False}, estimator("dummy.DummyClassifier")],
    ids=str,
)
def test_a_model_that_scores_all_new_rows_alike_has_an_area_of_a_half(model):
    assert area(simulated(rows=18, features=10), model) == 0.5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "features"),
    [(FAINT, 3), ({"C": 10}, 100), (estimator("tree.DecisionTreeClassifier"), 3)],
    ids=str,
)
def test_noise_has_an_area_of_about_a_half(model, features):
    areas = [area(simulated(24, seed, shift=0, features=features), model) for seed in range(12)]
    assert np.mean(areas) == pytest.approx(0.5, abs=0.12)


def test_the_label_left_out_splits_no_tie():
    data = simulated(features=1)
    data["X"] = 1.0 * (data["X"] > 0.5)
    assert area(data, FAINT) == pytest.approx(roc_auc_score(data["y"], data["X"][:, 0]))


def test_a_users_metric_and_the_curves_get_the_same_scores_with_groups():
    def own_area(y, scores):
        return roc_auc_score(y, scores)

    data = simulated() | {"groups": np.arange(36) % 12}
    study = mm.run({"data": data, "evaluate": {"folds": "loo", "metrics": ["roc_auc", own_area]}} | FAINT)
    (said,) = study._held_out["data"].values()
    drawn = [roc_auc_score(said.y, values) for values in (said.scores, said.probabilities[:, 1])]
    assert min(drawn) > 0.85
    assert [record.mean for record in study.comparison] == pytest.approx([drawn[0]] * 2)


def test_one_wild_row_does_not_set_a_folds_scale():
    data = simulated(rows=90)
    data["X"][0] = 1e4
    study = mm.run({"data": data, "formulation": "logistic", "C": 1, "select": {"metric": "roc_auc"}})
    (said,) = study._held_out["data"].values()
    assert roc_auc_score(said.y, said.scores) == pytest.approx(study.rows[0].cv_score, abs=0.04)


@pytest.mark.parametrize("seed", range(3))
def test_a_threshold_suits_the_refitted_model_and_each_outer_fold(seed):
    data, new = simulated(93, seed, period=4), simulated(4000, 99, period=4)
    select = {"metric": "roc_auc", "threshold": "balanced_accuracy"}
    study = mm.run({"data": data, "select": select, "evaluate": {"metrics": ["balanced_accuracy"]}} | FAINT)
    (model,) = study.selected.values()
    assert balanced_accuracy_score(new["y"], model.predict(new["X"])) > 0.74  # The best possible is 0.81.
    assert study.comparison[0].mean > 0.68
    for fold, said in study.predictions.groupby("fold"):
        threshold = study.comparison[0].choices[fold]["threshold"]
        assert said["predicted"].tolist() == (said["score"] > threshold).tolist()


@pytest.mark.parametrize("model", [FAINT, estimator("naive_bayes.GaussianNB")], ids=str)
def test_training_and_test_accuracy_have_the_same_threshold(model):
    data = simulated(80)
    split = data | {"test": 0.25, "scale": "standard"}
    study = mm.run({"data": split, "select": {"threshold": {"sensitivity": 1}}} | model)
    (row,) = study.rows
    is_right = study.selected["data"].predict(data["X"]) == data["y"]
    is_test = np.isin(np.arange(80), study.predictions["row"])
    assert row.train_accuracy == pytest.approx(is_right[~is_test].mean())
    assert row.test_accuracy == pytest.approx(is_right[is_test].mean())


def test_platts_probabilities_are_near_the_true_ones_when_one_row_is_left_out():
    data, new = simulated(120, period=2), simulated(1000, 99, period=2)
    (model,) = mm.run({"data": data, "C": 1e-4, "select": {"folds": "loo"}}).selected.values()
    truth = expit(new["X"].sum(axis=1) - 1.5)
    assert np.abs(model.predict_proba(new["X"])[:, 1] - truth).mean() < 0.08


def test_the_starting_file_for_an_imbalanced_table_finds_both_classes(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = simulated(62, period=5)
    pd.DataFrame(data["X"], columns=list("abc")).assign(label=data["y"]).to_csv("t.csv", index=False)
    assert cli("init", "t.csv").status == 0
    (model,) = mm.run("problem.yaml").selected.values()
    assert 0.1 < model.predict(data["X"]).mean() < 0.5


def test_a_model_with_no_weights_is_not_selected_for_a_threshold():
    for seed in range(6):
        problem = {"data": simulated(40, seed, shift=0, period=5), "formulation": ["soft_margin", "logistic"]}
        study = mm.run(problem | {"C": 1, "select": {"metric": "accuracy", "threshold": "balanced_accuracy"}})
        assert study.selected["data"].w.any()
    assert not study.best["data"]["soft_margin"].w.any()
