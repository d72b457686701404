"""The files in `problems/`, and the JSON Schema by which an editor checks them."""

import json
import runpy
import shutil

import jsonschema
import numpy as np
import pytest
from ruamel.yaml import YAML
from samples import ROOT, overlapping
from scipy.optimize import Bounds, minimize

import margin_models as mm
from margin_models.study.config.template import SCHEMA_FILE, json_schema

PROBLEMS = ROOT / "problems"
each_example = pytest.mark.parametrize("file", sorted(PROBLEMS.glob("*.yaml")), ids=lambda file: file.stem)
AXES = {"C", "lambda", "log10_lambda", "gamma", "seed", "label_noise"}
CEILINGS = {"folds": 2, "rows": 60, "n_estimators": 2}


def content_of(file):
    return YAML(typ="safe", pure=True).load(file)


def cut_down(value, key=None):
    """The same keys, models and solvers, with one value on each axis and two data sets at most."""
    if key in AXES and isinstance(value, list):
        return value[:1]
    if key in AXES and isinstance(value, dict):
        return [value["from"]]
    if key in ("params", "options"):
        return {
            name: cut_down(each[0] if isinstance(each, list) else each, name) for name, each in value.items()
        }
    if isinstance(value, dict):
        return {name: cut_down(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return [cut_down(each) for each in (value[-2:] if key == "data" else value)]
    return min(value, CEILINGS[key]) if key in CEILINGS else value


def require_success(run):
    assert (run.status, "optimal" in run.out) == (0, True), run.err
    assert max(map(len, run.out.splitlines())) <= 80


@each_example
def test_every_shipped_file_is_valid_and_runs_when_cut_down(cli, write, tmp_path, file):
    assert "is valid" in cli("check", file).out
    for code in PROBLEMS.glob("*.py"):
        shutil.copy(code, tmp_path)
    smaller = write(file.name, json.dumps(cut_down(content_of(file)) | {"max_iter": 200}))
    require_success(cli("run", smaller, "--allow-code", "--out", tmp_path / "out"))


@pytest.mark.slow
@pytest.mark.figures("svg")
@each_example
def test_every_shipped_file_runs_and_reports(cli, tmp_path, file):
    run = cli("run", file, "--allow-code", "--out", tmp_path)
    require_success(run)
    assert list((tmp_path / "figures").glob("*.svg"))
    assert "could not be drawn" not in run.err


def test_the_twin_svm_agrees_with_its_dual():
    X, y = overlapping(n=30, d=2)
    twin = runpy.run_path(PROBLEMS / "twin.py")["TwinSVM"]().fit(X, y)
    rows = np.c_[X, np.ones(len(y))]

    def distances(label):
        own, others = rows[y == label], rows[y != label]
        plane_of = -np.linalg.solve(own.T @ own + np.eye(3), others.T)
        Q = -others @ plane_of
        start = np.zeros(len(Q))
        dual = minimize(lambda a: a @ Q @ a / 2 - a.sum(), start, bounds=Bounds(0, 1), tol=1e-14)
        plane = plane_of @ dual.x
        return np.abs(rows @ plane) / np.linalg.norm(plane[:-1])

    first, second = map(distances, twin.classes_)
    assert twin.decision_function(X) == pytest.approx(first - second, abs=1e-2)
    assert (twin.predict(X) == twin.classes_[np.argmin([first, second], axis=0)]).all()


def test_the_ramp_svm_starts_from_the_svm_and_lowers_its_own_objective():
    X, y = overlapping(n=60, d=2)
    ramp_svm = runpy.run_path(PROBLEMS / "ramp.py")["RampSVM"]
    first, last = (ramp_svm(max_rounds=rounds).fit(X, y) for rounds in (1, 20))

    def objective(fit):
        margins = np.where(y == fit.classes_[1], 1, -1) * fit.decision_function(X)
        return fit.w_ @ fit.w_ / 2 + np.clip(1 - margins, 0, 1).sum()

    assert first.w_ == pytest.approx(mm.solve(mm.soft_margin(X, y, C=1)).w, abs=1e-2)
    assert objective(last) < objective(first) - 1


def test_the_json_schema_is_the_current_one():
    """docs/architecture.md says how to write it again."""
    assert json.loads(SCHEMA_FILE.read_text(encoding="utf-8")) == json.loads(json_schema())


@pytest.mark.parametrize("file", sorted(PROBLEMS.rglob("*.yaml")), ids=lambda file: file.stem)
def test_an_editor_accepts_the_shipped_files(file):
    validator = jsonschema.Draft202012Validator(json.loads(SCHEMA_FILE.read_text(encoding="utf-8")))
    content = content_of(file)
    assert [error.message for error in validator.iter_errors(content)] == []
    assert not validator.is_valid(content | {"lamda": 1})
