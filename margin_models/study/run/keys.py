"""What identifies a task in the store."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from ..code import Code
from ..tasks import Task

# These change how an answer is reached, and not the answer. Every other field is part of the key.
_NOT_IN_KEY = {
    "Settings": ("start", "one_of_many", "only_predicts"),
    "Code": ("file", "given", "run_id"),
    "Formula": ("objective_place",),
}


def key_of(value: Any) -> object:
    """A task, or any part of one, as JSON in which each field has its name."""
    if is_dataclass(value):
        kind = type(value).__name__
        names = [item.name for item in fields(value) if item.name not in _NOT_IN_KEY.get(kind, ())]
        return {kind: {name: key_of(getattr(value, name)) for name in names}}
    if isinstance(value, Mapping):  # JSON's own mappings would confuse the labels 1 and "1".
        return [[name, key_of(entry)] for name, entry in value.items()]
    if isinstance(value, tuple | list):
        return [key_of(entry) for entry in value]
    return value


def users_code_in(task: Task) -> list[Code]:
    """All that it runs. No key can tell whether this would give the same answer again."""
    parts: list[object] = [task.solver_code, *task.test_metrics]
    models = [task.model, task.reference.model] if task.reference else [task.model]
    for model in models:
        parts += [model.code, *(component.code for component in model.components)]
    for fold in filter(None, (task.fold, task.outer)):
        parts += fold.code
    return [part for part in parts if isinstance(part, Code)]
