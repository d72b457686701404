"""What users stored with release 0.2.0 opens, and only verdicts that it could get wrong are solved again."""

import json
import pickle
import shutil

import numpy as np
import pytest
from samples import ROOT

import margin_models as mm
from margin_models.study.run import store

STORED = ROOT / "tests/fixtures/release-0.2.0"
EXPECTED, STUDIES, VERSIONS = (
    json.loads((STORED / f"{name}.json").read_text()) for name in ("expected", "studies", "versions")
)
X = np.array(EXPECTED["X"])
FILES = sorted(file.name for pattern in ("*.model", "*.pickle") for file in STORED.glob(pattern))
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def opened(file):
    if file.endswith(".model"):
        return mm.load_result(STORED / file)
    return pickle.loads((STORED / file).read_bytes())


@pytest.mark.parametrize("file", FILES)
def test_a_model_or_a_pickle_gives_the_answers_that_it_gave(file):
    expected = EXPECTED["answers"][file.partition(".")[0]]
    for thing in (opened(file), pickle.loads(pickle.dumps(opened(file)))):
        result = getattr(thing, "result_", thing)
        assert (result.status, result.objective) == (expected["status"], expected["objective"])
        assert [part.objective for part in result.parts] == expected["parts"]
        assert (result.variables, result.duals, result.params) == (None, None, None)
        assert thing.decision_function(X[:2]) == pytest.approx(np.array(expected["scores"]), rel=1e-12)
        assert thing.predict(X[:2]).tolist() == expected["labels"]


def test_its_certificates_still_hold():
    models = {
        "hinge": mm.soft_margin(X, EXPECTED["y"], C=1),
        "pairs": mm.kernel_dual(X, EXPECTED["kinds"], C=1, kernel=mm.RBF(0.5)),
        "multinomial": mm.logistic(X, EXPECTED["kinds"], C=1),
    }
    assert {mm.verify(model, opened(f"{name}.model")).verdict for name, model in models.items()} == {"holds"}


@pytest.mark.parametrize("release", ["0.2.0", "0.3.0"])
@pytest.mark.parametrize(
    ("name", "solved_again"),
    [
        ("built in", 0),
        ("parts", 0),
        ("multinomial", 0),
        ("refits", 0),
        ("joint svm", 1),
        ("custom", 1),
        ("custom reference", 2),
        ("shortcut", 5),  # Its folds, and not its fit to all rows.
    ],
)
def test_a_study_resumes_but_for_the_kinds_that_were_wrong(
    name, solved_again, release, tmp_path, monkeypatch
):
    written, put = [], store.Store.put

    def counted(self, task, *rest):
        written.append(task)
        put(self, task, *rest)

    monkeypatch.setattr(store.Store, "put", counted)
    monkeypatch.setattr(store, "versions", lambda: VERSIONS | {"margin-models": release})
    monkeypatch.setattr("margin_models.report.figures.FIGURES", ())
    monkeypatch.chdir(STORED)
    shutil.copytree(STORED / "solves", tmp_path / "solves")
    for _ in range(2):  # The second run finds what the first solved.
        assert {row.status for row in mm.run(STUDIES[name], out=tmp_path).rows} == {"optimal"}
        assert len(written) == solved_again
