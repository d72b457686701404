"""A checked problem file's settings, as JSON."""

from pathlib import Path
from typing import Any

import numpy as np

from ...data import DataOptions
from ...formulations.custom.formula import Formula
from ...utils.data_frames import in_pandas
from ...utils.validation import Section
from ..code import Code
from .user_entries import ComponentEntry

IN_MEMORY = "(given in memory)"
_PER_ROW_KEYS = ("X", "y", "groups", "weights")


def as_settings(value: Any) -> Any:
    if isinstance(value, DataOptions):
        return as_settings(without_rows(dict(value)))
    if isinstance(value, Section):
        return as_settings(dict(value))
    if isinstance(value, ComponentEntry):
        return as_settings({"name": value.name, "params": value.axes})
    if isinstance(value, dict):
        return {str(key): as_settings(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return list(map(as_settings, value))
    if isinstance(value, Formula):
        return value.written
    if isinstance(value, Code):
        return value.function
    return value.name if isinstance(value, Path) else value


def without_rows(options: dict[str, Any]) -> dict[str, Any]:
    """Data options, with a mark in place of any rows, which may be too private for a results folder."""

    def marked(value: Any) -> Any:
        return value if value is None or np.isscalar(value) else IN_MEMORY

    marks = {key: marked(value) for key, value in options.items() if key in _PER_ROW_KEYS}
    if "columns" in options:
        marks["columns"] = {name: marked(column) for name, column in in_pandas(options["columns"]).items()}
    return options | marks
