"""What users stored with release 0.2.0 opens."""

import json
import pickle

import numpy as np
import pytest
from samples import ROOT

import margin_models as mm

STORED = ROOT / "tests/fixtures/release-0.2.0"
EXPECTED = json.loads((STORED / "expected.json").read_text())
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
