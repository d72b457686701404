"""Probabilities never contradict the scores, and a model says at which one its prediction changes."""

import numpy as np
import pytest
from samples import as_csv, overlapping

import margin_models as mm
from margin_models.study.scoring.platt import fit_platt

X, y = overlapping()
SVM = mm.solve(mm.soft_margin(X, y, C=1))


@pytest.mark.parametrize("scores", [-y + X[:, 0], np.full(len(y), 0.1)], ids=["reversed", "constant"])
def test_scores_without_signal_give_every_row_the_classs_share(scores):
    result = SVM._with_classifier(platt=fit_platt(scores, (y > 0).astype(int), None))
    with pytest.warns(UserWarning, match="no signal"):
        assert result.predict_proba(X)[:, 1] == pytest.approx(np.full(len(y), 1 / 3), abs=2e-3)
    assert result.threshold_probability is None


def test_a_study_of_noise_never_reverses_them():
    slopes = []
    for seed in range(4):
        noise = np.random.default_rng(seed).normal(size=(40, 100))
        problem = {"data": {"X": noise, "y": np.arange(40) % 2}, "C": 1, "select": {"folds": 3}}
        (result,) = mm.run(problem).selected.values()
        slopes.append(result._fitted.platt[0, 0])
    assert min(slopes) == 0


def test_only_the_class_without_signal_is_flat():
    iris = mm.load(builtin="iris")
    result = mm.solve(mm.soft_margin(iris, C=1))
    scores = result.decision_function(iris.X) * [1, -1, 1]
    platt = fit_platt(scores, np.unique(iris.y, return_inverse=True)[1], None)
    assert np.sign(platt[0]).tolist() == [1, 0, 1]
    with pytest.warns(UserWarning, match=f"no signal for {result.labels.tolist()[1]!r},"):
        assert result._with_classifier(platt=platt).predict_proba(iris.X).sum(axis=1) == pytest.approx(1)


def test_a_stored_negative_slope_is_not_used(cli, write, tmp_path):
    SVM._with_classifier(platt=np.array([[-2.0], [0.3]])).save(tmp_path / "m")
    with pytest.warns(UserWarning, match="select it again"):
        assert np.ptp(mm.load_result(tmp_path / "m").predict_proba(X)[:, 1]) == 0
    assert "no signal" in cli("predict", tmp_path / "m", write("a.csv", as_csv(X, y)), "--probabilities").err


@pytest.mark.parametrize("threshold", [0, 0.8])
@pytest.mark.parametrize("formulation", ["soft_margin", "logistic"])
def test_the_prediction_changes_at_the_stated_probability(formulation, threshold, cli, write, tmp_path):
    rare = np.arange(200) % 10 == 0
    rows = np.random.default_rng(0).normal(size=(200, 2)) + rare[:, None]
    keys = {"formulation": formulation, "class_weight": "balanced", "C": 1, "select": {"folds": 3}}
    (result,) = mm.run({"data": {"X": rows, "y": rare.astype(int)}, **keys}).selected.values()
    result = result._with_classifier(threshold=threshold)
    level = result.threshold_probability
    assert result.predict(rows).tolist() == (result.predict_proba(rows)[:, 1] > level).tolist()
    sentence = f"a probability above {level:.4g}"
    assert sentence in repr(result.summary())
    result.save(tmp_path / "m")
    file = write("a.csv", as_csv(rows, rare.astype(int)))
    assert sentence in cli("predict", tmp_path / "m", file, "--probabilities").err


def test_a_model_without_probabilities_states_none():
    assert SVM.threshold_probability is None
    assert mm.solve(mm.logistic(X, y)).threshold_probability == 0.5
