"""Whatever release 0.3.0 could pickle opens, and today's pickles name no module that may move."""

import json
import pickle
import pickletools
from copy import deepcopy

import numpy as np
import pytest
from samples import ROOT
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import margin_models as mm
from margin_models.migrations import upgrade_study

RELEASE = ROOT / "tests/fixtures/release-0.3.0"
STORED = RELEASE / "objects"
EXPECTED = json.loads((STORED / "expected.json").read_text())
X = np.array(json.loads((RELEASE / "expected.json").read_text())["X"])
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def unpickled(name):
    """Twice, since what was upgraded must be fit to store again."""
    return pickle.loads(pickle.dumps(pickle.loads((STORED / f"{name}.pickle").read_bytes())))


def test_pickled_models_are_solved_as_they_were(monkeypatch):
    monkeypatch.syspath_prepend(RELEASE)
    for model, (status, objective) in zip(unpickled("models"), EXPECTED["models"], strict=True):
        result = mm.solve(model)
        assert (result.status, result.objective) == (status, objective and pytest.approx(objective, rel=2e-6))


def test_a_pickled_exact_path_is_read_off():
    assert unpickled("exact_path").at(C=0.7).objective == pytest.approx(EXPECTED["exact_path"])


def test_pickled_data_is_trained_on():
    assert mm.solve(mm.logistic(unpickled("dataset"))).objective == pytest.approx(EXPECTED["dataset"])
    assert mm.run({"data": unpickled("noisy_dataset"), "C": 1}).rows[0].status == "optimal"


@pytest.mark.filterwarnings("ignore:These rows seem to be scaled")
@pytest.mark.parametrize(("name", "rows"), [("svm_absent", X[:2]), ("after_steps", np.eye(5)[:2])])
def test_a_classifier_outside_the_saved_form_scores_as_it_did(name, rows):
    assert unpickled(name).decision_function(rows) == pytest.approx(np.array(EXPECTED[name]), rel=1e-12)


def test_public_functions_classes_and_small_records_open():
    assert all(thing is getattr(mm, thing.__name__) for thing in unpickled("functions"))
    assert unpickled("kernels") == [mm.Linear(), mm.RBF(0.5), mm.Polynomial(2), mm.Precomputed()]
    assert unpickled("check").verdict == "holds"
    assert unpickled("reproduction").agrees
    assert unpickled("problem")["models"][0]["estimator"].kernel == mm.RBF(0.5)


def test_a_pickled_study_has_its_results_tables_and_figures():
    study = unpickled("study_with_tables")
    del vars(study)["results"]
    assert [result.objective for result in study.results] == [row.objective for row in study.rows]
    assert len(study.tables["fit"]) == 2
    assert "fit" in study.figures
    assert unpickled("loaded_study").methods == mm.load_study(RELEASE / "results").methods


@pytest.mark.parametrize("name", ["percent.model", "percent_arrays.model", "percent.pickle"])
def test_a_model_without_a_record_of_units_reads_percentages_as_it_did(name, cli, tmp_path):
    model = unpickled("percent") if name.endswith(".pickle") else mm.load_result(STORED / name)
    model.save(tmp_path / "again.model")
    run = cli("predict", tmp_path / "again.model", STORED / "percent.csv", "--scores")
    assert [float(word) for word in run.out.split()[1::2]] == pytest.approx(EXPECTED["percent"])


def test_a_new_model_that_was_trained_on_plain_numbers_refuses_percentages(cli, tmp_path):
    mm.solve(mm.soft_margin([[1.0, 0], [50, 1]], ["no", "yes"])).save(tmp_path / "plain.model")
    assert "could be 5 or 0.05" in cli("predict", tmp_path / "plain.model", STORED / "percent.csv").err


def our_names_in(pickled):
    names = set()
    for _, argument, _ in pickletools.genops(pickled):
        if isinstance(argument, bytes) and argument.startswith((b"\x80\x04", b"\x80\x05")):
            names |= our_names_in(argument)
        elif isinstance(argument, str) and argument.startswith("margin_models."):
            names.add(argument)
    return names


def test_results_and_estimators_are_pickled_without_the_names_of_their_modules():
    y = np.arange(len(X)) % 3
    models = [
        {"name": "steps", "formulation": "soft_margin", "C": 1, "steps": [StandardScaler()]},
        {"name": "tree", "estimator": DecisionTreeClassifier(max_depth=2)},
    ]
    results = mm.run({"data": {"X": X, "y": y, "scale": "standard"}, "models": models}).results
    with_an_absent_class = mm.SVMClassifier(kernel=mm.RBF(0.5)).fit(X, y, sample_weight=1.0 * (y > 0))
    for thing in (*results, with_an_absent_class):
        pickled = pickle.dumps(thing)
        assert our_names_in(pickled) == {"margin_models.migrations"}
        assert pickle.loads(pickled).decision_function(X).tolist() == thing.decision_function(X).tolist()
    part = pickle.loads(pickle.dumps(results[0])).parts[0]
    assert part.decision_function(X).tolist() == results[0].parts[0].decision_function(X).tolist()


def test_a_study_that_has_only_its_kernels_labels_gets_their_parameters():
    kernels = ["linear", {"name": "rbf", "gamma": [0.5, 2]}, {"name": "polynomial", "degree": 2, "coef0": 1}]
    study = mm.run({"data": {"generate": "moons"}, "formulation": "kernel_dual", "kernel": kernels})
    stored = deepcopy({"about": study.about, "rows": list(map(dict, study.rows))})
    del stored["about"]["grids"]["kernel_dual"]["kernel_params"]
    for row in stored["rows"]:
        del row["kernel_name"], row["kernel_params"]
    upgrade_study(stored)
    assert [row["kernel_name"] for row in stored["rows"]] == ["linear", "rbf", "rbf", "polynomial"]
    assert stored["rows"][-1]["kernel_params"] == {"degree": 2, "coef0": 1}
    assert stored["rows"] == study.rows
    assert stored["about"] == study.about


def test_a_row_that_names_a_fallback_only_in_its_algorithm_gets_its_package():
    study = mm.run({"data": {"generate": "moons"}})
    row = dict(study.rows[0], algorithm="native Newton, then Clarabel interior point")
    del row["auto_packages"]
    upgrade_study({"about": study.about, "rows": [row]})
    assert row["auto_packages"] == ["clarabel"]
