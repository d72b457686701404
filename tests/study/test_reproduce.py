"""A results folder can be solved again, and `reproduce` names what differs."""

import hashlib
import json
import shutil

import numpy as np
import pytest
from samples import as_csv, overlapping
from sklearn.tree import DecisionTreeClassifier

import margin_models as mm
from margin_models.study.study import RESULTS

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
        mm.run(home / "p.yaml", out=home / "out")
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
