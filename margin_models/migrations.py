"""All that knows what earlier releases stored. It is upgraded once, as it is read.

Each upgrade goes by what the data lacks, so it serves a file and a pickle alike, and leaves today's data as
it is. A pickle may hold any class, so this module finds classes by name and imports none.
"""

import dataclasses
import pickle
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import partial
from importlib import abc
from importlib.machinery import ModuleSpec, PathFinder
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, NamedTuple, SupportsIndex, TypeVar

Stored = dict[str, Any]  # by name, the fields that a file or a pickle holds
T = TypeVar("T")

_PACKAGE = "margin_models"


def _find(place: str) -> Any:
    """What a place such as "results.result:Result" holds."""
    return resolve_name(f"{_PACKAGE}.{place}")


# Models


def upgraded_model(saved: Stored) -> Stored:
    """A Result's saved form. Format version 1 did not record the problem."""
    parts = [_upgraded_result(part) for part in saved["result"].get("parts", ())]
    return {
        "classifier": saved["classifier"] and upgraded_classifier(saved["classifier"]),
        "problem": _upgraded_problem(saved.get("problem")),
        "result": saved["result"] | {"parts": parts},
    }


def _upgraded_result(fields: Stored) -> Stored:
    return fields | {"_problem": _upgraded_problem(fields.get("_problem"))}


def _upgraded_problem(problem: Stored | None) -> Stored | None:
    """Format versions 1 and 2 had only even penalties, and 3 and 4 had no `abs_tol` either."""
    return problem and {"penalty_factor": None, "penalty_groups": (), "abs_tol": 0.0} | problem


def upgraded_classifier(stored: Stored) -> Stored:
    fields = dict(stored)
    if "anchors" in fields:  # Format version 1
        fields["support_points"] = fields.pop("anchors")
    covariance = fields.get("covariance")
    if isinstance(covariance, list) or hasattr(covariance, "shape"):  # Versions 2 and 3 kept only the matrix.
        fields["covariance"] = {"matrix": covariance}
    # Before version 5, a model that was trained from Python kept no layout, whatever units its file had.
    fields.setdefault("knows_units", fields.get("layout") is not None)
    return fields


# Studies

# Release 0.1.0 had no variants and no counts, and 0.3.0 did not say what became of labels and columns.
_ABOUT_DATA: Stored = {
    "condition": "", "options": {}, "select_pools": False,
    "classes": [], "test_rows": 0, "groups": None, "has_test_groups": False, "has_test_weights": False,
    "dropped_rows": 0, "imputed_beforehand": None,
    "label_column": None, "merged_labels": [], "other_labels": [], "encoded": [], "passed": {},
}  # fmt: skip
_ABOUT_GRID: Stored = {
    "own_components": [],
    "repeats": None,
    "polish": False,
    "abs_tol": 0.0,
    "simpler": {},
    "probabilities": False,
}
# C means the same in every model, so it suits results that do not name their axis.
_ABOUT: Stored = {
    "files": [], "models": [], "grids": {}, "evaluate": None, "metrics": [], "figures": [], "axis": "C",
}  # fmt: skip
# The fields that came later, by list. None stands for a method that was not named.
_RECORDS: dict[str, Stored] = {
    "comparison": {"pooled": False},
    "holdout": {"interval": None},
    "baselines": {"guess": None},
    "stability": {},
    "tests": {"condition": ""},
}


def upgrade_study(study: Stored) -> None:
    """In place. `study` has a study's `about`, its `rows` and its lists of records."""
    about = study["about"]
    _fill(about, _ABOUT)
    for data in about["data"]:
        _upgrade_about_data(data)
    for file in about["files"]:
        file.setdefault("location", "")  # Format version 1 held the path itself, as `found_at`.
    if about["select"]:
        _fill(about["select"], {"threshold": None})
    rows_by_model: dict[str, list[Stored]] = {}
    for row in study["rows"]:
        _upgrade_row(row)
        rows_by_model.setdefault(row["model"], []).append(row)
    for model, rows in rows_by_model.items():
        _upgrade_about_grid(about["grids"].setdefault(model, {}), rows, about["axis"])
    if "holdout" not in study:
        study["holdout"] = _holdout_of_rows(study["rows"], about)
    for name, later_fields in _RECORDS.items():
        for record in study.setdefault(name, []):
            _fill(record, later_fields)


def _fill(fields: Stored, defaults: Stored) -> None:
    fields.update({name: deepcopy(value) for name, value in defaults.items() if name not in fields})


def _upgrade_about_data(data: Stored) -> None:
    _fill(data, _ABOUT_DATA | {"source": data["name"]})
    if data["options"]:
        _fill(data["options"], {"allow": []})


def _upgrade_row(row: Stored) -> None:
    row["model"] = row.get("model") or row["name"] or row["formulation"]
    if row["kernel"] and not row.get("kernel_name"):
        name, params = _kernel_of_label(row["kernel"])
        params.pop("gamma", None)
        row.update(kernel_name=name, kernel_params=params or None)
    if row["solver"] == "auto" and "auto_packages" not in row:  # Only `algorithm` named them.
        account = (row["algorithm"] or "").lower()
        row["auto_packages"] = [
            name for name in ("clarabel", "ecos", "piqp", "scs") if name in account
        ] or None


def _upgrade_about_grid(grid: Stored, rows: list[Stored], axis: str) -> None:
    labels = list(dict.fromkeys(row["kernel"] for row in rows if row["kernel"]))
    _fill(grid, _ABOUT_GRID | {"given_in": axis, "kernels": labels})
    if "kernel_params" in grid:
        return
    grid["kernel_params"] = {}
    for name, params in map(_kernel_of_label, grid["kernels"]):
        of_kernel = grid["kernel_params"].setdefault(name, {})
        for key, value in params.items():
            of_kernel[key] = list(dict.fromkeys([*of_kernel.get(key, ()), value]))


def _kernel_of_label(label: str) -> tuple[str, Stored]:
    """Up to release 0.3.0, a label such as "rbf(gamma=0.1)" was all that a study kept of a kernel."""
    name, _, pairs = label.partition("(")
    params: Stored = dict(re.findall(r"(\w+)=([^,)]+)", pairs))
    for key, text in params.items():
        with suppress(ValueError):  # It is a word, such as "scale".
            params[key] = int(text) if key == "degree" else float(text)
    return name, params


def _holdout_of_rows(rows: list[Stored], about: Stored) -> list[Stored]:
    """Releases 0.1.0 and 0.2.0 kept a test score only in its row."""
    return [
        {"data": row["data"], "name": row["model"], "metric": about["select"]["metric"]}
        | {"score": row["test_score"], "low": None, "high": None}
        for row in rows
        if row["test_score"] is not None
    ]


# The state in old pickles


class _HeldOut(NamedTuple):
    """What release 0.2.0 had in place of `Predictions`."""

    scores: Any
    probabilities: Any

    def as_predictions(self, data: object) -> object:
        import numpy as np  # `--help` imports this module, and must not wait for NumPy.

        by_class = np.c_[-self.scores, self.scores] if self.scores.ndim == 1 else self.scores
        logarithms = None if self.probabilities is None else np.log(np.maximum(self.probabilities, 1e-300))
        return _find("study.scoring.predictions:Predictions").of_training_rows(
            data, scores=self.scores, predicted=by_class.argmax(axis=1), log_probabilities=logarithms
        )


def _upgraded_outcome(outcome: object) -> object:
    """Up to release 0.3.0 it was a dictionary."""
    if not isinstance(outcome, dict):
        return outcome
    kind = _find("study.outcome:Outcome")
    fields = outcome | {"size": outcome.get("bytes", 0)}
    return kind(
        **{field.name: fields[field.name] for field in dataclasses.fields(kind) if field.name in fields}
    )


def _upgraded_study_state(state: Stored) -> Stored:
    for name in ("_draw", "_curves", "tables"):  # The last two are made again on first use.
        state.pop(name, None)
    upgrade_study(state)
    outcomes = state.get("_outcomes", [])  # `_recall` holds the same list, so it is changed in place.
    outcomes[:] = map(_upgraded_outcome, outcomes)
    for name, models in state.get("_held_out", {}).items():
        for model, said in models.items():
            if isinstance(said, _HeldOut):
                models[model] = said.as_predictions(state["_datasets"][name])
    return state | _find("study.record:typed_lists")(state)


_STATE_UPGRADES: dict[str, Callable[[Stored], Stored]] = {
    "Classifier": upgraded_classifier,
    "Result": _upgraded_result,
    "Study": _upgraded_study_state,
}


def upgraded_when_unpickled(kind: type[T]) -> type[T]:
    """For a dataclass or a pydantic model. A field that a pickle lacks takes its default."""
    upgrade = _STATE_UPGRADES.get(kind.__name__, dict)

    def restore_dataclass(self: Any, state: Stored) -> None:
        factories = ((field.name, field.default_factory) for field in dataclasses.fields(self))
        defaults = {name: make() for name, make in factories if make is not dataclasses.MISSING}
        vars(self).update(defaults | upgrade(state))
        if hasattr(self, "__post_init__"):
            self.__post_init__()

    def restore_model(self: Any, state: Stored) -> None:
        defaults = {name: field.default for name, field in type(self).model_fields.items()}
        super(kind, self).__setstate__(state | {"__dict__": defaults | state["__dict__"]})

    setattr(kind, "__setstate__", restore_dataclass if dataclasses.is_dataclass(kind) else restore_model)  # noqa: B010
    return kind


def upgraded_estimator(state: Stored) -> Stored:
    """Up to release 0.3.0, `l1_ratio` alone set the penalty, and `n_iter_` was one number."""
    import numpy as np

    state = dict(state)
    if state.get("penalty") == "l2" and "verbose" not in state:
        state["penalty"] = "auto"
    if "result_" in state and "class_weight_" not in state and np.ndim(state["n_iter_"]) == 0:
        parts = getattr(state["result_"], "parts", ())
        iterations = [max(part.iterations, 1) for part in parts] or [state["n_iter_"]]
        state["n_iter_"] = np.array(iterations, np.int32)
        if state["class_weight"] != "balanced":  # The sizes of the classes were not kept.
            factors_of = _find("estimators.class_weights:factors_in_a_fold")
            state["class_weight_"] = factors_of(state["class_weight"], state["classes_"], None)
    return state


def _pipeline_result_of_fields(pickled_fields: bytes) -> object:
    """Release 0.3.0 pickled the fields of such a Result, and not its saved form."""
    return _find("results.pipeline:PipelineResult")(**_upgraded_result(pickle.loads(pickled_fields)))


# What today's pickles name. `unpickled` and `new_instance` must stay in this module.

_READERS = {
    "result": "results.result:result_of_pickle",
    "pipeline result": "results.pipeline:pipeline_result_of_pickle",
    "classifier": "results.classifier:classifier_of_pickle",
    "pipeline classifier": "results.pipeline:pipeline_classifier_of_pickle",
    "training columns": "results.pipeline:TrainingColumns",
}


def unpickled(kind: str, *saved_form: object) -> object:
    return _find(_READERS[kind])(*saved_form)


def new_instance(public_name: str) -> object:
    return object.__new__(getattr(sys.modules[_PACKAGE], public_name))


class PickledByPublicName:
    """The pickle of a public class names no module that may move. Any other subclass is pickled as usual."""

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        name = type(self).__name__
        if getattr(sys.modules[_PACKAGE], name, None) is not type(self):
            return super().__reduce_ex__(protocol)
        return new_instance, (name,), self.__getstate__()


# The names in old pickles

# Modules that are gone, and the module that took the place of each.
_MOVED_MODULES = {
    # Release 0.1.0
    "classifier": "results.classifier",
    "kernels": "problem.kernels",
    "result": "results.result",
    "scaling": "data.scaling",
    "study.checks": "results.check",
    # Releases 0.2.0 and 0.3.0
    "backends.base": "solvers.backend",
    "backends.native.homotopy": "solvers.native.homotopy",
    "checks.formulation": "checks.user_formulation",
    "formulations.text": "formulations.builtin",
    "formulations.user": "formulations.custom.custom_model",
    "problem.gram": "problem.kernel_matrix",
    "problem.training": "problem.training_set",
}
# Single classes and functions, and where each is now.
_MOVED_NAMES = {
    "data.dataset:load": "data.loading:load",
    "formulations.model:BuiltIn": "formulations.builtin_model:BuiltIn",
    "formulations.model:Factory": "formulations.builtin_model:Factory",
    "formulations.parts:InParts": "formulations.binary_reduction:BinaryReduction",
    "results.pipeline:AfterSteps": "results.pipeline:PipelineClassifier",
    "results.pipeline:Borrowed": "results.pipeline:EstimatorClassifier",
    "results.pipeline:_unpickled": "migrations:_pipeline_result_of_fields",
    "results.result:_unpickled": "results.result:result_of_pickle",
    "running:_figures": "migrations:_find",  # A Study's `_draw` is dropped, so anything will do.
    "study.file.plan:Step": "study.config.plan:PlannedTask",
    "study.study:HeldOut": "migrations:_HeldOut",
    "study.study:Study": "finished_study:Study",
}
_OLD_MODULES = {*_MOVED_MODULES, *(place.partition(":")[0] for place in _MOVED_NAMES)}
_OLD_PACKAGES = {"backends", "backends.native", "study.file"}


def _moved(module: str, name: str) -> object:
    if place := _MOVED_NAMES.get(f"{module}:{name}"):
        return _find(place)
    if module in _MOVED_MODULES and not name.startswith("__"):
        return _find(f"{_MOVED_MODULES[module]}:{name}")
    raise AttributeError(f"module '{_PACKAGE}.{module}' has no attribute {name!r}")


class _OldNames(abc.MetaPathFinder):
    """Gives each old module a `__getattr__` that finds what has left it. One that is gone has no more."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        package, _, module = name.partition(".")
        if package != _PACKAGE or not (module in _OLD_MODULES or module in _OLD_PACKAGES):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.loader is None:
            return ModuleSpec(name, _LoaderWithOldNames(None), is_package=module in _OLD_PACKAGES)
        spec.loader = _LoaderWithOldNames(spec.loader)
        return spec


class _LoaderWithOldNames(abc.Loader):
    def __init__(self, loader: abc.Loader | None) -> None:
        self.loader = loader  # of the module's own code, if it still has any

    def exec_module(self, module: ModuleType) -> None:
        if self.loader is not None:
            self.loader.exec_module(module)
        vars(module)["__getattr__"] = partial(_moved, module.__name__.partition(".")[2])


def keep_old_names_importable() -> None:
    sys.meta_path.insert(0, _OldNames())
