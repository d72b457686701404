"""What users stored with release 0.1.0 opens."""

import json
import pickle
import pickletools

import pytest
from samples import ROOT, overlapping
from sklearn.base import clone

STORED = ROOT / "tests/fixtures/release-0.1.0"
EXPECTED = json.loads((STORED / "expected.json").read_text())
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def unpickled(name):
    return pickle.loads((STORED / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("name", EXPECTED)
@pytest.mark.parametrize("again", [False, True], ids=["as stored", "pickled again"])
def test_a_pickle_gives_the_answers_that_it_gave(name, again):
    thing, expected = unpickled(name), EXPECTED[name]
    thing = pickle.loads(pickle.dumps(thing)) if again else thing
    result = getattr(thing, "result_", thing)
    assert (result.status, result.objective) == (expected["status"], expected["objective"])
    if "rows" in expected:
        assert thing.decision_function(expected["rows"]) == pytest.approx(expected["scores"], rel=1e-12)
        assert thing.predict(expected["rows"]).tolist() == expected["labels"]


def test_an_old_estimator_is_cloned_and_fitted_and_an_old_selected_model_is_saved(cli, tmp_path):
    assert clone(unpickled("logistic_estimator")).fit(*overlapping()).result_.lam == 0.5
    unpickled("selected").save(tmp_path / "m")
    assert cli("verify", tmp_path / "m", ROOT / "tests/fixtures/plums.csv").status == 0


def test_a_pickled_study_and_checks_open():
    study = unpickled("study")
    assert (len(study.to_frame()), "2 fits" in repr(study), list(study.selected)) == (2, True, ["plums"])
    assert unpickled("checks")[0].verdict == "holds"


def test_a_new_pickle_names_only_the_versioned_form():
    names = {str(argument) for _, argument, _ in pickletools.genops(pickle.dumps(unpickled("selected")))}
    assert {name for name in names if "margin_models" in name} == {"margin_models.migrations"}
