"""A user's formulation, solver, metric or estimator, as a study carries it."""

import ast
import hashlib
import importlib
import inspect
import sys
import types
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cache, partial
from importlib.machinery import PathFinder
from inspect import Parameter
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from ..plumbing.worker import is_users_file

T = TypeVar("T")


@dataclass(frozen=True)
class Code:
    """It carries its text, since a worker may not share our disk."""

    text: str
    function: str
    file: Path = field(repr=False)
    imported: tuple[tuple[str, str], ...] = ()  # the user's own modules that it imports, each with its digest
    # A function that came from Python, and not from a file.
    given: Callable[..., Any] | None = field(default=None, repr=False, compare=False)
    # A process executes equal code only once. A fresh run differs in this, so its module is executed again.
    run_id: str = field(default="", repr=False)

    @classmethod
    def in_file(cls, file: Path, text: str, function: str) -> "Code":
        imported = users_modules(text, [str(file.parent), *sys.path], {})
        return cls(text, function, file, _digests(imported))

    @classmethod
    def of(cls, function: Callable[..., Any]) -> "Code":
        """A function of a module pickles as its name, so its compiled code and its file count too."""
        inner = function.func if isinstance(function, partial) else function
        module = getattr(inner, "__module__", "__main__")
        # runpy calls its module <run_path>, which no statement can import.
        importable = module != "__main__" and all(part.isidentifier() for part in str(module).split("."))
        imported = users_modules(f"import {module}", sys.path, {}) if importable else {}
        digest = hashlib.sha256(cloudpickle.dumps((function, getattr(inner, "__code__", None)))).hexdigest()
        name = getattr(inner, "__name__", type(inner).__name__ if hasattr(inner, "fit") else "custom")
        return cls(digest, name, Path(), _digests(imported), given=function)

    def load(self) -> Callable[..., Any]:
        return _executed(self) if self.given is None else self.given

    @property
    def signature(self) -> inspect.Signature | None:
        """Found without running anything, so None for a function that is decorated or made by a call."""
        if self.given is not None:
            return inspect.signature(self.given)
        for node in reversed(ast.parse(self.text).body):
            if isinstance(node, ast.FunctionDef) and node.name == self.function:
                return None if node.decorator_list else _signature_of(node.args)
        return None

    @property
    def arguments(self) -> list[str] | None:
        """Their names; None where those cannot be told, or any name will do."""
        if (signature := self.signature) is None:
            return None
        kinds = {argument.kind for argument in signature.parameters.values()}
        if kinds & {Parameter.VAR_KEYWORD, Parameter.VAR_POSITIONAL}:
            return None
        return list(signature.parameters)


def _signature_of(written: ast.arguments) -> inspect.Signature:
    """A default that is no literal stays a node of the syntax tree."""

    def argument(node: ast.arg, kind: Any, default: ast.expr | None = None) -> Parameter:
        value: object = Parameter.empty if default is None else default
        if default is not None:
            with suppress(ValueError, TypeError):
                value = ast.literal_eval(default)
        return Parameter(node.arg, kind, default=value)

    positional: list[tuple[ast.arg, Any]] = [
        (node, Parameter.POSITIONAL_ONLY) for node in written.posonlyargs
    ]
    positional += [(node, Parameter.POSITIONAL_OR_KEYWORD) for node in written.args]
    defaults = [None] * (len(positional) - len(written.defaults)) + written.defaults
    arguments = [
        argument(node, kind, default) for (node, kind), default in zip(positional, defaults, strict=True)
    ]
    if written.vararg:
        arguments.append(argument(written.vararg, Parameter.VAR_POSITIONAL))
    for node, default in zip(written.kwonlyargs, written.kw_defaults, strict=True):
        arguments.append(argument(node, Parameter.KEYWORD_ONLY, default))
    if written.kwarg:
        arguments.append(argument(written.kwarg, Parameter.VAR_KEYWORD))
    return inspect.Signature(arguments)


def renewed(value: T, run_id: str) -> T:
    """The same task, or part of one, for which no process reuses a module that it executed in another run."""
    if isinstance(value, Code):
        return replace(value, run_id=run_id)
    if isinstance(value, tuple | list):
        return type(value)(renewed(item, run_id) for item in value)
    if is_dataclass(value) and not isinstance(value, type):
        parts = {item.name: renewed(getattr(value, item.name), run_id) for item in fields(value)}
        return replace(value, **parts)
    return value


def _digests(modules: dict[str, list[Path]]) -> tuple[tuple[str, str], ...]:
    contents = {name: b"\0".join(map(Path.read_bytes, files)) for name, files in modules.items()}
    return tuple((name, hashlib.sha256(contents[name]).hexdigest()) for name in sorted(contents))


def users_modules(text: str, path: list[str], found: dict[str, list[Path]]) -> dict[str, list[Path]]:
    """Add to `found` the files of the modules that this text imports, at any depth, unless installed."""
    nodes = list(ast.walk(ast.parse(text)))
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [
        node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module and not node.level
    ]
    for name in {name.partition(".")[0] for name in names} - {"margin_models"}:
        if name in found or (spec := PathFinder.find_spec(name, path)) is None:
            continue
        folders = [Path(folder) for folder in spec.submodule_search_locations or () if is_users_file(folder)]
        files = sorted(file for folder in folders for file in folder.rglob("*.py"))
        if not files and spec.origin and is_users_file(spec.origin):
            files = [Path(spec.origin)]
        if not files:
            continue
        found[name] = files
        for file in files:
            with suppress(SyntaxError, ValueError):  # Importing it will say so.
                users_modules(file.read_bytes().decode(), path, found)
    return found


@cache
def _executed(code: Code) -> Callable[..., Any]:
    """The module is not left in sys.modules, so its functions pickle whole for a worker that lacks it."""
    name = f"_formulation_{code.file.stem}"
    folder = str(code.file.parent)
    for loaded in [loaded for loaded in sys.modules if loaded.partition(".")[0] in dict(code.imported)]:
        # A bytecode file passes for current after an edit within the same second.
        with suppress(OSError):
            Path(getattr(sys.modules.pop(loaded), "__cached__", None) or "").unlink()
    importlib.invalidate_caches()
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = str(code.file)
    sys.path.insert(0, folder)
    try:
        exec(compile(code.text, code.file, "exec"), vars(module))
    finally:
        del sys.modules[name]
        sys.path.remove(folder)
        if code.imported and folder not in sys.path:  # A worker must find them too.
            sys.path.append(folder)
    return getattr(module, code.function)
