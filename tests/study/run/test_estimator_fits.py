"""scikit-learn's classifiers and transformers, on the same folds as our models."""

import pickle

import numpy as np
import pytest
from samples import overlapping
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import margin_models as mm

X, y = overlapping(n=60, d=6)
DATA = {"X": X, "y": y, "scale": "standard"}


def folds(count):
    return RepeatedStratifiedKFold(n_splits=count, n_repeats=1, random_state=0)


@pytest.mark.parametrize("labels", [y, np.array(["b", "a", "c"])[np.arange(60) % 3]], ids=["two", "three"])
@pytest.mark.parametrize(
    ("keys", "parts", "grid"),
    [
        (
            {"estimator": "RandomForestClassifier", "params": {"max_depth": [1, 3], "n_estimators": 4}},
            [RandomForestClassifier(4, random_state=0)],
            {"randomforestclassifier__max_depth": [1, 3]},
        ),
        (
            {"estimator": KNeighborsClassifier(), "steps": [{"name": "SelectKBest", "k": [1, 4]}]},
            [SelectKBest(), KNeighborsClassifier()],
            {"selectkbest__k": [1, 4]},
        ),
        (
            {"C": 1, "steps": [{"name": "PCA", "n_components": [1, 3]}]},
            [PCA(), SVC(kernel="linear", tol=1e-9)],
            {"pca__n_components": [1, 3]},
        ),
    ],
    ids=["forest", "an object after a step", "ours after a step"],
)
def test_scores_are_scikit_learns_fold_for_fold(keys, parts, grid, labels):
    study = mm.run({"data": DATA | {"y": labels}, **keys, "select": {"folds": 2}, "evaluate": {"folds": 3}})
    search = GridSearchCV(make_pipeline(StandardScaler(), *parts), grid, cv=folds(2))
    assert study.comparison[0].scores == pytest.approx(cross_val_score(search, X, labels, cv=folds(3)))
    search.fit(X, labels)
    assert [row.cv_score for row in study.rows] == pytest.approx(search.cv_results_["mean_test_score"])
    assert list(study.selected["data"].predict(X)) == list(search.predict(X))


@pytest.mark.parametrize("positive", [1, -1])
def test_scores_and_probabilities_follow_our_positive_label(positive):
    metrics = ["roc_auc", "neg_log_loss", "recall"]
    keys = {"estimator": "LogisticRegression", "evaluate": {"folds": 3, "metrics": metrics}}
    study = mm.run({"data": DATA | {"positive": positive}, **keys})
    peer = make_pipeline(StandardScaler(), LogisticRegression())
    splits = list(folds(3).split(X, y))
    for record in study.comparison:
        expected = cross_val_score(peer, X, y == positive, cv=splits, scoring=record.metric)
        assert record.scores == pytest.approx(expected, abs=1e-4)


def test_an_estimator_is_uncertified_and_stands_in_the_same_tests():
    models = [{"name": "SVM"}, {"name": "tree", "estimator": "sklearn.tree.DecisionTreeClassifier"}]
    study = mm.run({"data": DATA, "models": models, "evaluate": {}})
    assert [row.status for row in study.rows] == ["optimal", "uncertified"]
    assert study.tests[0]["pairs"][0]["names"] == ["SVM", "tree"]


def test_a_model_that_is_no_json_is_not_saved_and_the_run_says_so(tmp_path):
    keys = {"data": DATA, "estimator": "GaussianNB", "select": {"folds": 2}}
    for _ in ("solved", "resumed"):
        study = mm.run(keys, out=tmp_path)
        assert list(tmp_path.glob("*.model")) == []
        assert "GaussianNB is not saved" in study.warnings[-1]
        model = pickle.loads(pickle.dumps(study.selected["data"]))
        assert np.mean(model.predict(X) == y) == study.rows[0].train_accuracy
    with pytest.raises(mm.InputError, match="cannot be saved as JSON"):
        model.save(tmp_path / "model")


def test_an_estimator_of_ones_own_is_code(write, cli):
    write("mine.py", "from sklearn.dummy import DummyClassifier\nclass Guess(DummyClassifier): pass\n")
    file = write("p.yaml", "data: {builtin: iris}\nestimator: mine.py:Guess\n")
    assert "--allow-code" in cli("run", file).err
    assert "needs --allow-code" in cli("check", file).out
    study = pickle.loads(pickle.dumps(mm.run(file, allow_code=True)))
    assert study.rows[0].train_accuracy == pytest.approx(1 / 3)
    assert type(study.results[0].estimator).__name__ == "Guess"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"estimator": "RandomForrestClassifier"}, "Did you mean 'RandomForestClassifier'"),
        ({"estimator": "os.system"}, "no classifier 'os.system'"),
        ({"estimator": "RandomForestRegressor"}, "no classifier"),
        ({"models": [{"name": "t", "estimator": "SVC"}], "compare_to": "t"}, "has no hyperplane"),
        ({"steps": ["SVC"]}, "no transformer 'SVC'"),
        ({"estimator": "SVC", "params": {"gama": 1}}, "no parameter 'gama'"),
        ({"estimator": "SVC", "params": {"C": [1, -1]}}, "'C' parameter of SVC"),
        ({"estimator": "SVC", "C": 1}, "an estimator has no `C`"),
        ({"steps": [{"name": "PCA", "components": 2}]}, "no parameter 'components'"),
        ({"estimator": "LinearSVC", "select": {"metric": "log_loss"}}, "needs probabilities"),
        ({"estimator": "KNeighborsClassifier", "data": DATA | {"weights": np.arange(60.0)}}, "`weights`"),
    ],
)
def test_a_wrong_name_or_parameter_is_refused_before_any_fit(keys, message):
    with pytest.raises(mm.InputError, match=message):
        mm.run({"data": DATA} | keys, allow_code=False)


def test_a_list_stands_for_a_tuple_and_nan_leaves_the_rows_json():
    steps = [
        {"name": "SimpleImputer", "missing_values": np.nan},
        {"name": "MinMaxScaler", "feature_range": [[0, 2]]},
    ]
    study = mm.run({"data": DATA, "steps": steps})
    assert study.results[0].steps[1].feature_range == (0, 2)
    assert study.rows[0].params == {
        "SimpleImputer.missing_values": "NaN",
        "MinMaxScaler.feature_range": [0, 2],
    }


def test_a_fit_that_fails_costs_one_row():
    study = mm.run({"data": DATA, "steps": [{"name": "PCA", "n_components": [2, 99]}], "select": {}})
    assert [(row.status, row.selected) for row in study.rows] == [("optimal", True), ("failed", False)]


def test_the_probability_at_an_estimators_threshold_is_its_own():
    models = [
        {"name": "forest", "estimator": RandomForestClassifier(10)},
        {"name": "boosted", "estimator": "GradientBoostingClassifier", "params": {"n_estimators": 5}},
    ]
    study = mm.run(
        {"data": DATA, "models": models, "select": {"folds": 3, "threshold": {"sensitivity": 0.8}}}
    )
    (best,) = study.best.values()
    forest = best["forest"]
    is_above = forest.predict_proba(X)[:, 1] > forest.threshold_probability
    np.testing.assert_array_equal(forest.predict(X) == 1, is_above)
    assert forest.threshold_probability == forest.threshold != 0.5
    assert best["boosted"].threshold_probability is None
