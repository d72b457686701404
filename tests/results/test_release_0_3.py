"""What users stored with release 0.3.0 opens, whole."""

import json
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
from samples import ROOT

import margin_models as mm

STORED = ROOT / "tests/fixtures/release-0.3.0"
EXPECTED = json.loads((STORED / "expected.json").read_text())
X = np.array(EXPECTED["X"])
FILES = sorted(
    file.name for pattern in ("*.model", "*.pickle") for file in STORED.glob(pattern) if file.stem != "study"
)
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.fixture(autouse=True)
def beside_its_code(monkeypatch):
    """A pickled CustomClassifier names the module of its function."""
    monkeypatch.syspath_prepend(STORED)


def opened(file):
    if file.endswith(".model"):
        return mm.load_result(STORED / file)
    return pickle.loads((STORED / file).read_bytes())


def assert_answers_as_it_did(thing, name, rows):
    expected = EXPECTED["answers"][name]
    result = getattr(thing, "result_", thing)
    assert (result.status, result.objective) == (expected["status"], expected["objective"])
    assert thing.decision_function(rows) == pytest.approx(np.array(expected["scores"]), rel=1e-12)
    assert thing.predict(rows).tolist() == expected["labels"]
    if "probabilities" in expected:
        assert thing.predict_proba(rows) == pytest.approx(np.array(expected["probabilities"]), rel=1e-12)


@pytest.mark.parametrize("file", FILES)
def test_a_model_or_a_pickle_gives_the_answers_that_it_gave(file):
    for thing in (opened(file), pickle.loads(pickle.dumps(opened(file)))):
        assert_answers_as_it_did(thing, file.partition(".")[0], X[:3])


@pytest.mark.parametrize("file", ["custom.model", "custom.pickle"])
def test_a_formulation_keeps_its_variables_multipliers_and_params(file):
    result = opened(file)
    assert result.variables["w"] == pytest.approx(result.w)
    assert result.duals[0] > 0
    assert result.params == {"bound": 0.3}


@pytest.mark.parametrize("name", ["best-1-svm.model", "best-2-ridge.model"])
def test_a_selected_model_still_prepares_raw_rows(name):
    rows = pd.read_csv(STORED / "table.csv").drop(columns="state")[2:5]
    assert_answers_as_it_did(opened(f"results/{name}"), name, rows)


def test_a_stored_estimator_is_fitted_again():
    estimator = opened("CustomClassifier.pickle")
    objective = estimator.result_.objective
    assert estimator.fit(X, EXPECTED["y"]).result_.objective == pytest.approx(objective)


def test_a_results_folder_and_a_pickled_study_open():
    from_folder, unpickled = mm.load_study(STORED / "results"), opened("study.pickle")
    assert [row.name for row in from_folder.rows] == ["svm", "svm", "ridge", "tree"]
    assert [row.test_accuracy for row in from_folder.rows] == [row.test_accuracy for row in unpickled.rows]
    assert from_folder.comparison == unpickled.comparison
    assert len(from_folder.predictions) == len(unpickled.predictions) > 0
    assert "svm" in from_folder._repr_html_()


def test_a_study_runs_again_into_its_folder(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    before = mm.load_study(tmp_path / "results")
    after = mm.run(tmp_path / "problem.yaml", out=tmp_path / "results", allow_code=True)
    assert [row.status for row in after.rows] == [row.status for row in before.rows]
