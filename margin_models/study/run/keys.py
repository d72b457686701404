"""What identifies a task in the store: in this release, and in each earlier one."""

from collections.abc import Mapping
from dataclasses import MISSING, Field, dataclass, fields, is_dataclass
from typing import Any

from ..tasks import Task

# These change how an answer is reached, and not the answer. Every other field is part of the key.
_NOT_IN_KEY = {
    "Settings": ("start", "one_of_many", "only_predicts"),
    "Code": ("file", "given", "run_id"),
    "Formula": ("objective_place",),
}


def _keyed_fields(value: Any) -> list[Field[Any]]:
    left_out = _NOT_IN_KEY.get(type(value).__name__, ())
    return [item for item in fields(value) if item.name not in left_out]


def key_of(value: Any) -> object:
    """A task, or any part of one, as JSON in which each field has its name."""
    if is_dataclass(value):
        named = {item.name: key_of(getattr(value, item.name)) for item in _keyed_fields(value)}
        return {type(value).__name__: named}
    if isinstance(value, Mapping):  # JSON's own mappings would confuse the labels 1 and "1".
        return [[name, key_of(entry)] for name, entry in value.items()]
    if isinstance(value, tuple | list):
        return [key_of(entry) for entry in value]
    return value


@dataclass(frozen=True)
class Release:
    """Its key was text, as in `Fold(folds=5, seed=0, …)`.

    A field that was added later needs a default that means what this release did.
    """

    version: str
    fields: Mapping[str, str]  # of each class, in their order
    keyed_the_dense_limit: bool


_FIELDS_OF_0_1 = {
    "Task": "data scale model solver settings grid values warm_start repeats reference fold keep_model",
    "ModelSpec": "formulation loss kernel intercept class_weight code",
    "Settings": "tol time_limit max_iter condition polish options memory_mb trace",
    "Reference": "model grid value follows",
    "Fold": "folds seed number metric",
    "Code": "text function",
    "Linear": "",
    "RBF": "gamma",
    "Polynomial": "gamma degree coef0",
    "Precomputed": "",
}
_FIELDS_OF_0_2 = _FIELDS_OF_0_1 | {
    "Task": _FIELDS_OF_0_1["Task"] + " solver_code outer keep_scores",
    "ModelSpec": _FIELDS_OF_0_1["ModelSpec"] + " l1_ratio params multiclass",
    "Code": _FIELDS_OF_0_1["Code"] + " imported",
}
EARLIER_RELEASES = (
    Release("0.2.0", _FIELDS_OF_0_2, keyed_the_dense_limit=True),
    Release("0.1.0", _FIELDS_OF_0_1, keyed_the_dense_limit=False),
)


def earlier_key(task: Task, release: Release, dense_limit: str) -> str | None:
    """None if that release could not have had this task."""
    key = _as_text(task, release)
    if key is not None and release.keyed_the_dense_limit:
        return key + dense_limit
    return key


def _as_text(value: Any, release: Release) -> str | None:
    if not is_dataclass(value):
        return repr(value)  # a Python literal
    kind = type(value).__name__
    if kind not in release.fields:
        return None
    names = release.fields[kind].split()
    added = [item for item in _keyed_fields(value) if item.name not in names]
    if any(getattr(value, item.name) != _default(item) for item in added):
        return None
    texts = {name: _as_text(getattr(value, name), release) for name in names}
    if None in texts.values():
        return None
    arguments = ", ".join(f"{name}={text}" for name, text in texts.items())
    return f"{kind}({arguments})"


def _default(item: Field[Any]) -> object:
    return item.default if item.default_factory is MISSING else item.default_factory()
