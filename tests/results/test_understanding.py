"""What a chosen model tells of itself, and the rows that it takes."""

import warnings

import numpy as np
import pandas as pd
import pytest
from samples import ROOT, overlapping
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.svm import SVC

import margin_models as mm
from margin_models.results.classifier import votes_of_pairs


def selected(data, **keys):
    (model,) = mm.run({"data": data, "select": {"folds": 3}, **keys}).selected.values()
    return model


def test_a_two_by_two_table_gives_the_textbook_odds_ratio_in_the_files_units():
    counts = np.array([30, 10, 15, 25])
    frame = pd.DataFrame({"dose": np.repeat([5, 5, 6, 6], counts), "ill": np.repeat([0, 1, 0, 1], counts)})
    summary = selected({"X": frame, "scale": "standard"}, formulation="logistic", **{"lambda": 0}).summary()
    assert summary.loc["dose", ["odds_ratio", "se"]].tolist() == pytest.approx(
        [5, np.sqrt(np.sum(1 / counts))], rel=1e-4
    )
    assert summary.w["intercept"] == pytest.approx(np.log(10 / 30) - 5 * np.log(5), rel=1e-4)
    assert summary.p["dose"] == pytest.approx(0.00102, rel=0.01)


def test_a_penalised_model_says_why_it_has_no_standard_errors():
    summary = mm.solve(mm.logistic(*overlapping())).summary()
    assert list(summary) == ["w", "odds_ratio"]
    assert "biases" in summary.attrs["note"]


class OnTheWholeScale(ClassifierMixin, BaseEstimator):
    """An SVC whose scores on all of `data` have the mean and the spread of one that was fitted to it all."""

    def __init__(self, data):
        self.data = data

    def fit(self, X, y):
        svm = SVC(kernel="linear", C=0.5, tol=1e-9, decision_function_shape="ovo")
        whole = svm.fit(self.data.X, self.data.y).decision_function(self.data.X)
        own = svm.fit(X, y).decision_function(self.data.X)
        self.slope_ = whole.std(axis=0) / own.std(axis=0)
        self.shift_ = whole.mean(axis=0) - self.slope_ * own.mean(axis=0)
        self.svm_, self.classes_ = svm, svm.classes_
        return self

    def decision_function(self, X):
        scores = self.slope_ * self.svm_.decision_function(X) + self.shift_
        return scores if scores.ndim == 1 else votes_of_pairs(-scores, len(self.classes_))

    def predict(self, X):
        return self.svm_.predict(X)


@pytest.mark.parametrize("source", [{"generate": "overlapping"}, {"builtin": "iris"}])
def test_a_selected_svm_has_platts_probabilities(source, tmp_path):
    data = mm.load(**source)
    selected(data, C=0.5).save(tmp_path / "m")
    folds = RepeatedStratifiedKFold(n_splits=3, n_repeats=1, random_state=0)
    peer = CalibratedClassifierCV(OnTheWholeScale(data), cv=folds, ensemble=False)
    expected = peer.fit(data.X, data.y).predict_proba(data.X)
    assert mm.load_result(tmp_path / "m").predict_proba(data.X) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("scale", ["standard", "minmax"])
def test_rows_that_are_scaled_already_draw_a_warning(scale):
    model = selected({"builtin": "breast_cancer", "scale": scale})
    with pytest.warns(UserWarning, match="scaled already"):
        model.predict(mm.load(builtin="breast_cancer", scale=scale).X)
    with warnings.catch_warnings(action="error"):
        model.predict(mm.load(builtin="breast_cancer").X)


def test_a_one_hot_model_takes_the_raw_data_frame():
    options = {"path": ROOT / "tests/fixtures/plums.csv", "categorical": "onehot"}
    model, frame = selected(options), pd.read_csv(options["path"])
    assert model.decision_function(frame) == pytest.approx(model.decision_function(mm.load(**options).X))


def test_predict_carries_an_id_and_fills_gaps_as_training_did(cli, write, tmp_path):
    train = write("train.csv", "x,label\n1,a\n2,a\n,a\n3,a\n20,b\n21,b\n")
    cli("solve", train, "--missing", "median", "--save", tmp_path / "m")
    assert (
        cli("predict", tmp_path / "m", write("new.csv", "key,x\n007,\n010,22\n"), "--id", "key").out
        == "007\ta\n010\tb\n"
    )
    assert cli("verify", tmp_path / "m", train).status == 0


def test_plots_and_mathematics():
    data = mm.load(generate="moons")
    assert len(mm.solve(mm.soft_margin(data)).plot().patches) == 2
    kernel = mm.kernel_dual(data, C=1, kernel="rbf")
    assert mm.solve(kernel).plot(data).get_xlabel() == "feature 1"
    assert r"\le \lambda / 2" in kernel._repr_latex_()
    assert mm.logistic(data).subject_to(lambda v: [v["w"] >= 0])._repr_latex_() is None
