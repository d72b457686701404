"""A user's formulation, solver, metric or estimator, as a study carries it."""

import ast
import hashlib
import inspect
import sys
import types
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from inspect import Parameter
from pathlib import Path
from typing import Any

import cloudpickle

from ..utils.user_modules import importing_afresh, search_last


@dataclass(frozen=True)
class Code:
    """It carries its text, since a worker may not share our disk."""

    text: str
    function: str
    file: Path = field(repr=False)
    # A function that came from Python, and not from a file.
    given: Callable[..., Any] | None = field(default=None, repr=False, compare=False)
    # A process executes equal code only once. Each run differs in this, so its module is executed again.
    run_id: str = field(default="", repr=False)

    @classmethod
    def of(cls, function: Callable[..., Any]) -> "Code":
        """A function of a module pickles as its name, so its compiled code counts too."""
        inner = function.func if isinstance(function, partial) else function
        digest = hashlib.sha256(cloudpickle.dumps((function, getattr(inner, "__code__", None)))).hexdigest()
        name = getattr(inner, "__name__", type(inner).__name__ if hasattr(inner, "fit") else "custom")
        return cls(digest, name, Path(), given=function)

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


@lru_cache(maxsize=128)
def _executed(code: Code) -> Callable[..., Any]:
    """The module is not left in sys.modules, so its functions pickle whole for a worker that lacks it."""
    name = f"_formulation_{code.file.stem}"
    folder = str(code.file.parent)
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = str(code.file)
    sys.path.insert(0, folder)
    try:
        with importing_afresh():
            exec(compile(code.text, code.file, "exec"), vars(module))
    finally:
        del sys.modules[name]
        sys.path.remove(folder)
        search_last(folder)
    return getattr(module, code.function)
