"""The files in `problems/`, and the JSON Schema by which an editor checks them."""

import json
import shutil

import jsonschema
import pytest
from ruamel.yaml import YAML
from samples import ROOT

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


def test_the_json_schema_is_the_current_one():
    """docs/architecture.md says how to write it again."""
    assert json.loads(SCHEMA_FILE.read_text(encoding="utf-8")) == json.loads(json_schema())


@pytest.mark.parametrize("file", sorted(PROBLEMS.rglob("*.yaml")), ids=lambda file: file.stem)
def test_an_editor_accepts_the_shipped_files(file):
    validator = jsonschema.Draft202012Validator(json.loads(SCHEMA_FILE.read_text(encoding="utf-8")))
    content = content_of(file)
    assert [error.message for error in validator.iter_errors(content)] == []
    assert not validator.is_valid(content | {"lamda": 1})
