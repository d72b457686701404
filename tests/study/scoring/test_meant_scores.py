"""A score is the one that its name promises, or it is asked about, or null with its cause."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.ensemble import BaggingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import margin_models as mm
from margin_models.study.config.template import write_starter


def table(rare, common, share=0.25):
    is_rare = np.arange(40) < 40 * share
    X = np.random.default_rng(0).normal(size=(40, 2)) + is_rare[:, None]
    return {"X": X, "y": np.where(is_rare, rare, common), "test": 0.3}


@pytest.mark.parametrize(
    "keys",
    [
        {"metrics": "jaccard"},
        {"select": {"metric": "average_precision"}},
        {"select": {"threshold": {"specificity": 0.9}}},
        {"evaluate": {"metrics": ["accuracy", "f1"]}},
    ],
)
def test_a_metric_of_the_commoner_class_asks_which_is_positive(keys):
    data = table("cancer", "healthy")
    with pytest.raises(mm.InputError, match='Add `positive: "cancer"`'):
        mm.run({"data": data} | keys)
    assert mm.run({"data": mm.load(**data, positive="healthy")} | keys).rows[0].status == "optimal"


@pytest.mark.parametrize(
    "data",
    [
        table(0, 1),
        table(-1, 1),
        table("No", "Yes"),
        table(False, True),
        table("b", "a"),
        table("a", "b", 0.5),
    ],
)
def test_labels_that_speak_or_a_default_that_is_not_commoner_need_no_question(data):
    assert mm.run({"data": data, "metrics": "recall"}).rows[0].test_recall is not None


def test_labels_that_say_the_opposite_of_their_order_are_asked_about():
    with pytest.raises(mm.InputError, match='Add `positive: "Yes"`'):
        mm.run({"data": table("no", "Yes"), "metrics": "recall"})


def test_the_file_of_init_runs_where_the_rare_class_sorts_first(tmp_path):
    data = table("cancer", "healthy")
    pd.DataFrame(data["X"], columns=["a", "b"]).assign(ill=data["y"]).to_csv(tmp_path / "t.csv", index=False)
    assert write_starter(tmp_path / "t.yaml", {"path": tmp_path / "t.csv"}).positive == "cancer"
    assert mm.run(tmp_path / "t.yaml").selected["t"].threshold


@pytest.mark.parametrize("classes", [3, 4])
@pytest.mark.parametrize(
    "wrapped",
    [
        lambda svc: svc,
        lambda svc: GridSearchCV(make_pipeline(StandardScaler(), svc), {"svc__C": [1, 2]}, cv=2),
        lambda svc: BaggingClassifier(svc, n_estimators=1),
        OneVsRestClassifier,
        lambda svc: mm.SVMClassifier(decision_function_shape=svc.decision_function_shape),
    ],
)
def test_scores_of_pairs_become_scores_of_classes(classes, wrapped):
    X, y = make_blobs(80, centers=classes, cluster_std=2, random_state=0)

    def scores(shape):
        estimator = wrapped(SVC(decision_function_shape=shape))
        return mm.run({"data": {"X": X, "y": y}, "estimator": estimator}).results[0].decision_function(X)

    assert scores("ovo") == pytest.approx(scores("ovr"))


def test_top_k_accuracy_of_two_classes_is_null():
    study = mm.run({"data": table(0, 1), "metrics": "top_k_accuracy"})
    assert study.rows[0].test_top_k_accuracy is None
    assert any("always among the best two" in warning for warning in study.warnings)


def test_a_metric_of_weights_is_null_for_a_model_that_has_none():
    def size(result):
        assert isinstance(result, mm.Result)
        return np.count_nonzero(result.w)

    models = [
        {"formulation": "logistic"},
        {"formulation": "kernel_dual", "kernel": "rbf"},
        {"estimator": "SVC"},
    ]
    study = mm.run({"data": table(0, 1), "models": models, "metrics": size})
    assert [row.test_size for row in study.rows] == [2, None, None]
    assert any("this model has no `w`" in warning for warning in study.warnings)
