"""What the store holds, and when a solve that ran a user's code is reused."""

import importlib
import sys

import numpy as np
import pytest
from samples import overlapping
from scipy import sparse

import margin_models as mm

MINE = """
import os
import numpy as np
import cvxpy as cp
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import FunctionTransformer
import edited_helper

def svm(w, margins, C):
    return cp.sum_squares(w) + edited_helper.LEVEL * C * cp.sum(cp.pos(1 - margins))

def level(y):
    from edited_helper import LEVEL
    return LEVEL

def variable(y):
    return float(os.environ["LEVEL"])

def ridge(alpha=1):
    return RidgeClassifier(alpha * edited_helper.LEVEL)

def stretch():
    return FunctionTransformer(lambda X: X * edited_helper.LEVEL)

def descent(X, y, C):
    return np.full(X.shape[1], C * edited_helper.LEVEL), 0.0
"""
MOONS = {"data": {"generate": {"name": "moons", "rows": 40}, "test": 0.25}, "C": [1, 2, 4]}
USES = {
    "formulation": {"formulation": "mine.py:svm"},
    "metric": {"formulation": "mine.py:svm", "metrics": "mine.py:level"},
    "metric of folds": {"select": {"folds": 2, "metric": "mine.py:level"}},
    "solver": {"solver": "mine.py:descent"},
    "estimator": {"estimator": "mine.py:ridge", "C": None, "params": {"alpha": [1, 2]}},
    "step": {"steps": ["mine.py:stretch"]},
    "reference": {"formulation": ["soft_margin", "mine.py:svm"], "compare_to": "svm"},
}


@pytest.fixture(autouse=True)
def project(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("mine.py", MINE)
    write("edited_helper.py", "LEVEL = 1")


@pytest.fixture
def interrupt(monkeypatch):
    def run(problem, **options):
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
            patch.setattr("margin_models.report.folder.write_report", lambda *_: 1 / 0)
            mm.run(problem, out="out", **options)

    return run


def numbers(study):
    fields = ("objective", "cv_score", "test_level", "test_accuracy", "angle")
    return [row.get(field) for row in study.rows for field in fields if row.get(field) is not None]


def stored(study):
    return sum("stored" in row.timing for row in study.rows)


@pytest.mark.parametrize("use", USES)
def test_an_unfinished_run_resumes_only_while_its_code_agrees(use, interrupt, write):
    problem = {key: value for key, value in (MOONS | USES[use]).items() if value is not None}
    interrupt(problem)
    resumed = mm.run(problem, out="out")
    assert {"failed", "unsupported"}.isdisjoint(row.status for row in resumed.rows)
    assert stored(resumed) >= len(resumed.rows) - 1
    assert numbers(resumed) == pytest.approx(numbers(mm.run(problem)), rel=1e-4)

    interrupt(problem)
    write("edited_helper.py", "LEVEL = 3")
    changed = mm.run(problem, out="out")
    assert stored(changed) == (3 if use == "metric of folds" else 0)
    assert numbers(changed) == pytest.approx(numbers(mm.run(problem)), rel=1e-4)


@pytest.mark.parametrize("jobs", [None, 1])
def test_a_finished_run_is_solved_again_with_todays_modules_and_environment(jobs, write, monkeypatch):
    problem = MOONS | {"formulation": "mine.py:svm", "metrics": ["mine.py:level", "mine.py:variable"]}
    objectives = []
    for level in (1, 1, 3):
        write("edited_helper.py", f"LEVEL = {level}")
        monkeypatch.setenv("LEVEL", str(level))
        study = mm.run(problem, out="out", jobs=jobs)
        assert (stored(study), study.rows[0].test_level, study.rows[0].test_variable) == (0, level, level)
        objectives.append(study.rows[0].objective)
    assert objectives[2] > 2 * objectives[0]


def test_each_unfinished_run_is_checked_apart(interrupt, monkeypatch):
    problem = MOONS | {"metrics": ["mine.py:variable"]}
    for C, level in (([1, 2], 1), ([3, 4], 2)):
        monkeypatch.setenv("LEVEL", str(level))
        interrupt(problem | {"C": C})
    rows = mm.run(problem | {"C": [4, 3, 2, 1]}, out="out").rows
    assert [row.test_variable for row in rows] == [2, 2, 2, 2]


def test_the_callers_own_import_of_a_helper_is_neither_used_nor_lost(write, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "edited_helper", raising=False)
    helper = importlib.import_module("edited_helper")
    write("edited_helper.py", "LEVEL = 3")
    assert mm.run(MOONS | {"metrics": "mine.py:level"}).rows[0].test_level == 3
    assert sys.modules["edited_helper"] is helper


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_kernel_model_is_stored_without_its_rows_and_comes_back_whole(form, classes, tmp_path):
    X, _ = overlapping(n=30)
    data = {"X": form(X), "y": np.arange(30) % classes}
    problem = {"data": data, "formulation": "kernel_dual", "kernel": "rbf", "C": 1, "select": {"folds": 2}}
    first = mm.run(problem, out="out")
    files = {file: file.stat().st_mtime_ns for file in tmp_path.glob("out/solves/*")}
    text = "".join(file.read_text() for file in files)
    assert '"support_points": [' in text
    assert not any(repr(cell) in text for cell in X.ravel().tolist())
    again = mm.run(problem, out="out")
    assert {file: file.stat().st_mtime_ns for file in tmp_path.glob("out/solves/*")} == files
    [before], [after] = first.selected.values(), again.selected.values()
    assert after.decision_function(X) == pytest.approx(before.decision_function(X), rel=1e-12)


def test_only_this_studys_solves_stay_and_a_damaged_one_is_solved_again(tmp_path):
    mm.run(MOONS, out="out")
    lookalike = tmp_path / f"out/solves/{32 * 'a'}.json"
    lookalike.write_text("mine")
    assert stored(mm.run(MOONS | {"C": 2}, out="out")) == 1
    (solve,) = set(tmp_path.glob("out/solves/*")) - {lookalike}
    solve.write_text(solve.read_text().replace("optimal", "limit"))
    (row,) = mm.run(MOONS | {"C": 2}, out="out").rows
    assert (row.status, row.timing, lookalike.read_text()) == ("optimal", "single", "mine")
