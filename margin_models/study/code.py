"""A user's formulation or solver, as a study carries it."""

import ast
import hashlib
import importlib
import inspect
import sys
import types
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import cloudpickle

from ..plumbing.worker import is_users_file


@dataclass(frozen=True)
class Code:
    """It carries its text, since a worker may not share our disk. All that it depends on is in its repr."""

    text: str
    function: str
    file: Path = field(repr=False)
    imported: tuple[tuple[str, str], ...] = ()  # the user's own modules that it imports, each with its digest
    given: Callable[..., Any] | None = field(
        default=None, repr=False, compare=False
    )  # from Python, not a file

    @classmethod
    def in_file(cls, file: Path, text: str, function: str) -> "Code":
        return cls(
            text, function, file, tuple(sorted(_own_modules(text, [str(file.parent), *sys.path], {}).items()))
        )

    @classmethod
    def of(cls, function: Callable[..., Any]) -> "Code":
        """A function of a module pickles as its name, so its compiled code and its file count too."""
        inner = getattr(function, "func", function)
        module = getattr(inner, "__module__", "__main__")
        imported = _own_modules(f"import {module}", sys.path, {}) if module != "__main__" else {}
        digest = hashlib.sha256(cloudpickle.dumps((function, getattr(inner, "__code__", None)))).hexdigest()
        return cls(
            digest, getattr(inner, "__name__", "custom"), Path(), tuple(sorted(imported.items())), function
        )

    def load(self) -> Callable[..., Any]:
        return self.given or _executed(self)

    @property
    def arguments(self) -> list[str] | None:
        """Their names, found without running anything;

        None where that cannot be done, or any name will do.
        """
        if self.given is not None:
            own = inspect.signature(self.given).parameters.values()
            return (
                None
                if any(p.kind in (p.VAR_KEYWORD, p.VAR_POSITIONAL) for p in own)
                else [p.name for p in own]
            )
        for node in reversed(ast.parse(self.text).body):
            if isinstance(node, ast.FunctionDef) and node.name == self.function and not node.decorator_list:
                named = [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]
                return None if node.args.kwarg or node.args.vararg else [argument.arg for argument in named]
        return None


def _own_modules(text: str, path: list[str], found: dict[str, str]) -> dict[str, str]:
    """The modules and packages that this text imports, at any depth, but for installed ones."""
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
        if files := files or ([Path(spec.origin)] if spec.origin and is_users_file(spec.origin) else []):
            contents = [file.read_bytes() for file in files]
            found[name] = hashlib.sha256(b"\0".join(contents)).hexdigest()
            for content in contents:
                with suppress(SyntaxError, ValueError):  # Importing it will say so.
                    _own_modules(content.decode(), path, found)
    return found


@cache
def _executed(code: Code) -> Callable[..., Any]:
    """The module is not left in sys.modules, so its functions pickle whole for a worker that lacks it."""
    name, folder = f"_formulation_{code.file.stem}", str(code.file.parent)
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
