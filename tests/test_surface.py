"""What has been released keeps working. Add to `surface.json` with each new name, and never take from it."""

import inspect
import json
import subprocess
import sys
from dataclasses import fields, is_dataclass

import pytest
import typer
from samples import ROOT

import margin_models as mm
from margin_models.cli import app
from margin_models.data import DataOptions
from margin_models.data.generators import GENERATORS, Recipe
from margin_models.problem.training_set import RowOptions
from margin_models.results.result import Status
from margin_models.solvers import BACKENDS
from margin_models.study.config import analysis_keys, axes, schema
from margin_models.study.config.template import SCHEMA_FILE, json_schema
from margin_models.study.row_fields import FIELDS
from margin_models.study.scoring.metrics import METRICS

RECORDED = json.loads((ROOT / "tests/fixtures/surface.json").read_text())


def members(thing):
    if inspect.isfunction(thing) or hasattr(thing, "get_params"):
        parameters = inspect.signature(thing).parameters.values()
        return [
            p.name if p.kind is not p.POSITIONAL_OR_KEYWORD else f"{place}:{p.name}"
            for place, p in enumerate(parameters)
            if p.kind is not p.VAR_KEYWORD
        ]
    if thing is mm.Model:
        return [name for name in ("problem", "variables", "subject_to") if hasattr(thing, name)]
    names = [field.name for field in fields(thing)] if is_dataclass(thing) else []
    own = [] if thing in (mm.RBF, mm.Linear, mm.Polynomial, mm.Precomputed) else list(vars(thing))
    return sorted({name for name in names + own if not name.startswith("_")})


def surface():
    commands = typer.main.get_command(app).commands
    sections = (
        schema.ProblemFile,
        schema.KernelEntry,
        schema.SolverEntry,
        analysis_keys.SelectKeys,
        analysis_keys.EvaluateKeys,
        analysis_keys.Threshold,
        analysis_keys.FigureEntry,
        axes.Range,
        DataOptions,
        Recipe,
    )
    return {
        "names": sorted(mm.__all__),
        **{f"mm.{name}": members(getattr(mm, name)) for name in mm.__all__},
        "factory keywords": list(RowOptions.__annotations__),
        **{
            f"command {name}": [flag for p in c.params for flag in p.opts + p.secondary_opts]
            for name, c in commands.items()
        },
        **{f"keys of {section.__name__}": section.key_names() for section in sections},
        "row": list(FIELDS),
        "values": [*Status, *BACKENDS, *METRICS, *GENERATORS],
    }


@pytest.mark.parametrize("part", RECORDED)
def test_nothing_recorded_has_gone(part):
    assert set(RECORDED[part]) <= set(surface()[part])


def test_nothing_is_public_by_accident():
    assert {part: set(names) for part, names in surface().items()} == {
        part: set(names) for part, names in RECORDED.items()
    }


def test_the_json_schema_is_the_current_one():
    """docs/architecture.md says how to write it again."""
    shipped, current = (json.loads(text) for text in (SCHEMA_FILE.read_text(encoding="utf-8"), json_schema()))
    assert shipped == current


@pytest.mark.parametrize("file", sorted((ROOT / "problems").rglob("*.yaml")), ids=lambda file: file.stem)
def test_an_editor_accepts_the_shipped_files(file):
    import jsonschema
    from ruamel.yaml import YAML

    validator = jsonschema.Draft202012Validator(json.loads(SCHEMA_FILE.read_text(encoding="utf-8")))
    content = YAML(typ="safe", pure=True).load(file)
    assert [error.message for error in validator.iter_errors(content)] == []
    assert not validator.is_valid(content | {"lamda": 1})


@pytest.mark.parametrize(
    ("code", "unloaded"),
    [
        ("import margin_models.cli", "numpy"),
        ("import margin_models as mm; mm.run('problems/solvers.yaml')", "numba"),
    ],
    ids=["help needs no NumPy", "small problems need no compiler"],
)
def test_slow_imports_wait_until_they_are_needed(code, unloaded):
    assert (
        subprocess.run(
            [sys.executable, "-c", f"{code}; import sys; sys.exit({unloaded!r} in sys.modules)"],
            cwd=ROOT,
            check=False,
        ).returncode
        == 0
    )
