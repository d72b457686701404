"""A results folder can be solved again, and `reproduce` names what differs."""

import hashlib
import json
import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest
from samples import as_csv, overlapping
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import margin_models as mm
from margin_models.study.record import RESULTS

X, y = overlapping(n=48)
MINE = """
import cvxpy as cp
from constants import WEIGHT

def heavy(X, y, C):
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.sum(cp.pos(1 - cp.multiply(y, X @ w + b)))
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + WEIGHT * C * loss))

def hits(y, predicted):
    return (y == predicted).sum()
"""
PLAIN = "data: {path: rows.csv, test: 0.25, seed: 3}\nC: [0.1, 1]\nmax_iter: 500\ntime_limit: 60\n"


@pytest.fixture
def project(tmp_path):
    def run(problem):
        home = tmp_path / "project"
        (home / "code").mkdir(parents=True)
        (home / "rows.csv").write_text(as_csv(X, y))
        (home / "code/mine.py").write_text(MINE)
        (home / "code/constants.py").write_text("WEIGHT = 2\n")
        (home / "p.yaml").write_text(problem)
        mm.run(home / "p.yaml", out=home / "out", allow_code=True)
        return home

    return run


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def change_results(folder, change):
    with RESULTS.read(folder / "results.json") as content:
        change(content)
    RESULTS.write(folder / "results.json", content)


def test_results_hold_every_setting_and_the_files_hash(project):
    home = project(PLAIN)
    about = json.loads((home / "out/results.json").read_text())
    assert about["files"][0]["sha256"] == hashlib.sha256((home / "rows.csv").read_bytes()).hexdigest()
    assert about["data"][0]["options"]["seed"] == 3
    assert [about["rows"][0][key] for key in ("max_iter", "time_limit", "warm_start")] == [500, 60, True]
    assert (home / "out/reproduce/problem.yaml").read_text() == PLAIN


def test_an_untouched_folder_agrees_and_stays_as_it_is(project, cli):
    home = project(PLAIN)
    before = contents(home)
    run = cli("reproduce", home / "out")
    assert (run.status, "It agrees" in run.out) == (0, True)
    assert contents(home) == before


def test_the_folder_needs_neither_the_problem_file_nor_the_code(project, cli):
    home = project(PLAIN + "formulation: code/mine.py:heavy\nmetrics: code/mine.py:hits\n")
    shutil.rmtree(home / "code")
    (home / "p.yaml").unlink()
    refused = cli("reproduce", home / "out")
    assert (refused.status, "--allow-code" in refused.err) == (2, True)
    assert cli("reproduce", home / "out", "--allow-code").status == 0

    (home / "out/reproduce/constants.py").write_text("WEIGHT = 3\n")
    run = cli("reproduce", home / "out", "--allow-code")
    assert run.status == 1
    assert "constants.py has been changed" in run.out
    assert run.out.count("the proven bounds do not meet") == 2


def test_the_store_is_not_replayed(project):
    home = project(PLAIN)
    change_results(home / "out", lambda about: about["rows"][1].update(lower_bound=1e3, upper_bound=1e3))
    (difference,) = mm.reproduce(home / "out").differences
    assert difference.startswith("Row 2 ")
    assert "[1000, 1000]" in difference


def test_a_score_that_differs_is_named(project):
    home = project(PLAIN)
    change_results(home / "out", lambda about: about["rows"][0].update(test_accuracy=0.01))
    assert "test_accuracy was 0.01" in mm.reproduce(home / "out").differences[0]


def test_other_data_is_named(project, cli):
    home = project(PLAIN)
    (home / "rows.csv").write_text(as_csv(X + np.eye(*X.shape), y))
    run = cli("reproduce", home / "out")
    assert run.status == 1
    assert "rows.csv has changed" in run.out
    assert "The data rows is not what was solved" in run.out
    (home / "rows.csv").write_text("nothing\n")
    assert not mm.reproduce(home / "out")


def test_other_versions_and_line_ends_are_named_and_still_agree(project):
    home = project(PLAIN)
    (home / "rows.csv").write_bytes(as_csv(X, y).replace("\n", "\r\n").encode())
    change_results(home / "out", lambda about: about["versions"].update(cvxpy="0.1"))
    found = mm.reproduce(home / "out")
    assert found.agrees
    assert ["cvxpy was 0.1" in found.notes[0], "rows.csv has changed" in found.notes[1]] == [True, True]


def test_the_data_is_found_wherever_the_folder_moves(project, tmp_path):
    home = project(PLAIN)
    assert mm.reproduce(shutil.copytree(home / "out", tmp_path / "deep/alone"))
    together = home.rename(tmp_path / "renamed")
    assert mm.reproduce(together / "out")
    with pytest.raises(mm.InputError, match=r"rows\.csv is not at .* --data"):
        mm.reproduce(tmp_path / "deep/alone")
    assert mm.reproduce(tmp_path / "deep/alone", data=together)


def test_a_dictionary_becomes_a_problem_file(tmp_path, cli):
    problem = {"data": {"generate": "moons", "seed": range(2), "test": 0.3}, "C": np.array([1.0, 10.0])}
    mm.run(problem | {"class_weight": {1: 2}, "select": {"folds": 2}}, out=tmp_path)
    assert cli("reproduce", tmp_path).status == 0


def test_objects_from_python_are_kept_and_count_as_code(tmp_path):
    def misses(y, predicted):
        return -(y != predicted).sum()

    problem = {"data": {"generate": "moons", "test": 0.3}, "estimator": DecisionTreeClassifier()}
    mm.run(problem | {"metrics": [misses]}, out=tmp_path)
    assert "def misses" in (tmp_path / "reproduce/functions.txt").read_text()
    with pytest.raises(mm.InputError, match="--allow-code"):
        mm.reproduce(tmp_path)
    assert mm.reproduce(tmp_path, allow_code=True)


def test_data_in_memory_stays_out_of_the_folder(tmp_path):
    problem = {"data": {"X": X, "y": y}, "C": 1}
    mm.run(problem, out=tmp_path)
    assert repr(X[0, 0].item()) not in (tmp_path / "reproduce/problem.yaml").read_text()
    with pytest.raises(mm.InputError, match="given in memory"):
        mm.reproduce(tmp_path)
    assert mm.reproduce(tmp_path, problem)
    assert not mm.reproduce(tmp_path, problem | {"C": 2})


def test_a_folder_without_a_problem_file_can_be_given_one(project, cli):
    home = project(PLAIN)
    change_results(home / "out", lambda about: about.pop("copies"))
    assert "--problem" in cli("reproduce", home / "out").err
    assert cli("reproduce", home / "out", "--problem", home / "p.yaml").status == 0
    assert "no results.json" in cli("reproduce", home).err


def test_a_file_runs_its_code_only_with_consent(project):
    home = project(PLAIN + "metrics: code/mine.py:hits\n")
    (home / "code/constants.py").write_text("raise SystemExit")
    for call in (
        lambda: mm.run(home / "p.yaml"),
        lambda: mm.reproduce(home / "out"),
        lambda: mm.reproduce(home / "out", home / "p.yaml"),
        lambda: mm.run({"data": home / "rows.csv", "solver": f"{home}/code/mine.py:hits"}, allow_code=False),
    ):
        with pytest.raises(mm.InputError, match="allow_code=True"):
            call()
    about = mm.load_study(home / "out").about
    assert about["copies"]["sources"] == ["reproduce/mine.py", "reproduce/constants.py"]


COMPARED = """
data: {path: rows.csv, test: 0.25}
models: [{name: svm, C: [0.1, 1], solver: native, max_iter: 1}, {name: lasso, l1_ratio: 1, C: 1}]
select: {folds: 2}
evaluate: {folds: 2}
compare_to: lasso
figures: [{name: along, x: C, y: test_accuracy, by: name}]
"""


def test_every_kind_of_number_is_compared_whatever_the_status(project):
    folder = project(COMPARED) / "out"
    assert mm.reproduce(folder)

    def change(about):
        assert about["rows"][0]["status"] == "limit"
        about["rows"][0]["cv_se"] += 0.01
        about["rows"][1]["angle"] += 1
        about["rows"][2]["test_accuracy"] = None
        about["comparison"][0]["scores"][1] += 0.01
        about["holdout"][0]["low"] -= 0.01
        about["baselines"][0]["score"] += 0.01
        about["stability"].pop()
        about["tests"][0]["pairs"][0]["p_holm"] /= 2

    change_results(folder, change)
    expected = [
        "cv_se",
        "angle",
        "test_accuracy",
        "scores 2",
        "low",
        "baselines",
        "is new",
        "p_holm",
        "along",
    ]
    for word, difference in zip(expected, mm.reproduce(folder).differences, strict=True):
        assert word in difference


def test_what_a_time_limit_cut_short_is_not_compared(project):
    folder = project(PLAIN) / "out"
    change_results(folder, lambda about: about["rows"][0].update(status="limit", test_accuracy=0.01))
    found = mm.reproduce(folder)
    assert (found.agrees, "time limit" in found.notes[0]) == (True, True)


REMARKS = [f"private remark {number}" for number in range(48)]


def by_global(y):
    return len(y) / len(REMARKS)


def by_default(y, rows=X):
    return len(y) / len(rows)


def by_closure(frame):
    return lambda y: len(y) / len(frame)


class Remembering:
    def __init__(self):
        self.notes = {"all": REMARKS}

    def __call__(self, y):
        return len(y)


@pytest.mark.parametrize(
    "metric",
    [
        by_global,
        lambda y: by_global(y),
        by_default,
        by_closure(pd.DataFrame({"remark": REMARKS[:2]})),
        partial(by_default, rows=REMARKS),
        Remembering(),
    ],
)
def test_a_function_that_carries_data_is_not_pickled(metric, tmp_path):
    problem = {"data": {"generate": "moons", "test": 0.3}, "metrics": [metric]}
    mm.run(problem, out=tmp_path)
    assert not any(b"private remark" in content for content in contents(tmp_path).values())
    assert not (tmp_path / "reproduce/problem.pickle").exists()
    with pytest.raises(mm.InputError, match="may be data"):
        mm.reproduce(tmp_path, allow_code=True)
    assert mm.reproduce(tmp_path, problem)


def test_a_small_constant_is_pickled_and_what_an_estimator_has_learnt_is_not(tmp_path):
    fitted = make_pipeline(StandardScaler(), KNeighborsClassifier()).fit(X, y)
    problem = {"data": {"generate": "moons", "test": 0.3}, "estimator": fitted}
    mm.run(problem | {"metrics": [by_closure(np.eye(2))]}, out=tmp_path)
    assert fitted[1]._fit_X[0].tobytes() not in (tmp_path / "reproduce/problem.pickle").read_bytes()
    assert mm.reproduce(tmp_path, allow_code=True)


def test_the_command_names_the_source_files_that_it_copies(project, cli):
    home = project(PLAIN + "metrics: code/mine.py:hits\n")
    said = cli("run", home / "p.yaml", "--out", home / "out", "--allow-code").err
    assert ("reproduce/mine.py" in said, "reproduce/constants.py" in said) == (True, True)
