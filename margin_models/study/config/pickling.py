"""Functions and estimators from Python, pickled for a results folder only if they carry no data."""

import gc
import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from numbers import Number
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
from scipy import sparse

from ...data import Dataset
from ...utils.data_frames import is_frame_or_series
from ...utils.user_modules import users_modules

_MOST_VALUES = 20  # in a constant, such as a matrix of costs
_CHARACTERS_IN_A_VALUE = 10
_TABLES = (pd.Index, Dataset)


def pickled_whole(problem: dict[str, Any]) -> bytes:
    """A function of the user's own module would otherwise be pickled as its name alone."""
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [
        module
        for name, module in users_modules().items()
        if name == module.__name__ and name not in registered
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(problem)
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def carried_data(thing: Any) -> str | None:
    """The name of what may be data in its pickle: a table, or anything larger than a small constant."""
    search = _Search()
    is_data = search.count(thing) > _MOST_VALUES
    return (search.culprit or type(thing).__name__) if is_data else None


class _Search:
    def __init__(self) -> None:
        self.whole = {*users_modules(), *cloudpickle.list_registry_pickle_by_value(), "__main__"}
        self.seen: dict[int, Any] = {}  # Each is held, lest another get its id.
        self.culprit: str | None = None

    def count(self, value: Any) -> float:
        """Its values. Code and objects count as one, unless some member of theirs has too many."""
        if isinstance(value, str | bytes | bytearray):
            return 1 + len(value) // _CHARACTERS_IN_A_VALUE
        if value is None or isinstance(value, Number | np.bool_) or id(value) in self.seen:
            return 1
        if isinstance(value, _TABLES) or sparse.issparse(value) or is_frame_or_series(value):
            return math.inf
        if isinstance(value, np.ndarray):
            return value.size if value.size > _MOST_VALUES else self.count(value.tolist())
        self.seen[id(value)] = value
        if isinstance(value, dict):
            return sum(max(self.count(key), self.count(entry)) for key, entry in value.items())
        if isinstance(value, list | tuple | set | frozenset):
            return len(value) if len(value) > _MOST_VALUES else sum(map(self.count, value))
        for name, member in self._members(value):
            if self.count(member) > _MOST_VALUES:
                self.culprit = self.culprit or name
                return math.inf
        return 1

    def _members(self, value: Any) -> Iterator[tuple[str | None, Any]]:
        if not isinstance(value, FunctionType | ModuleType | type):
            yield from _state_of(value)
        elif not self._goes_by_name(value):
            yield from ((name, member) for name, member in vars(value).items() if _is_content(name, member))
            if isinstance(value, type):
                yield None, value.__bases__
            if isinstance(value, FunctionType):
                yield from _variables_of(value)

    def _goes_by_name(self, value: Any) -> bool:
        is_module = isinstance(value, ModuleType)
        module = value.__name__ if is_module else value.__module__
        is_local = not is_module and "<" in value.__qualname__
        return module in sys.modules and module not in self.whole and not is_local


def _is_content(name: str, member: Any) -> bool:
    """Python's own entries, such as a docstring or the builtins, are not. Special methods are."""
    return isinstance(member, FunctionType) or not (name.startswith("__") or name == "_abc_impl")


def _variables_of(function: FunctionType) -> Iterator[tuple[str | None, Any]]:
    code = function.__code__
    yield from ((name, function.__globals__.get(name)) for name in _names_in(code))
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It has no value yet.
            yield name, cell.cell_contents
    arguments = code.co_varnames[: code.co_argcount]
    yield from zip(reversed(arguments), reversed(function.__defaults__ or ()), strict=False)
    yield from (function.__kwdefaults__ or {}).items()


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _state_of(thing: Any) -> Iterator[tuple[str | None, Any]]:
    try:
        recipe = thing.__reduce_ex__(4)
    except Exception:  # cloudpickle has its own way with some, such as a property.
        recipe = (None, gc.get_referents(thing))
    if isinstance(recipe, str):  # It goes by this name.
        return
    padded: list[Any] = [*recipe, None, None, None]
    maker, arguments, state, items, pairs = padded[:5]
    named = state.items() if isinstance(state, Mapping) else [(None, state)]
    yield from ((str(name) if name else None, member) for name, member in named)
    yield from ((None, part) for part in (maker, *arguments, list(items or ()), list(pairs or ())))
