"""What each argument of a user's function gets.

The first two get X and y. The others go by name: `lam`, `C`, `K`, `weights` and `intercept` are ours to fill,
unless `params` does, and the rest come from `params` and `columns`.
"""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from inspect import Parameter
from typing import Any, Self

from ..errors import InputError, listing, suggestion
from ..numerics.arrays import Array, Matrix
from ..problem.regularisation import NO_LAMBDA, Regularisation, regularisation_of
from ..problem.training import RESERVED_NAMES, TrainingSet
from .design import lambda_parameter

_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


@dataclass(frozen=True)
class Arguments:
    """A function's arguments, given the names that `params` and `columns` fill."""

    signature: inspect.Signature
    filled: frozenset[str] = frozenset()

    @classmethod
    def of(cls, function: Callable[..., Any], filled: Collection[str] = ()) -> Self:
        signature = inspect.signature(function)
        if "C" in getattr(function, "keywords", ()) and "lam" in signature.parameters:
            # Beside a λ that can vary, a C that functools.partial has fixed is a constant of its own.
            filled = [*filled, "C"]
        return cls(signature, frozenset(filled))

    @property
    def first(self) -> str | None:
        return next(iter(self.signature.parameters), None)

    @property
    def named(self) -> dict[str, Parameter]:
        """Those after X and y, without *args and **kwargs."""
        arguments = self.signature.parameters.values()
        for_rows = [argument.name for argument in arguments if argument.kind in _POSITIONAL][:2]
        return {
            argument.name: argument
            for argument in arguments
            if argument.name not in for_rows and argument.kind not in _VARIADIC
        }

    @property
    def takes_any_keyword(self) -> bool:
        return any(argument.kind is Parameter.VAR_KEYWORD for argument in self.signature.parameters.values())

    def is_ours_to_fill(self, name: str) -> bool:
        return name in self.named and name not in self.filled

    @property
    def takes_the_kernel_matrix(self) -> bool:
        """A default such as K=5 shows that the name means something else."""
        return self.is_ours_to_fill("K") and not _has_a_value(self.named["K"])

    @property
    def for_lambda(self) -> list[Parameter]:
        """Those that follow λ. Without any, the model has none."""
        by_name = [self.named[name] for name in ("lam", "C") if self.is_ours_to_fill(name)]
        third = self._third
        if third is None or third.name in (*self.filled, *RESERVED_NAMES) or "lam" in self.named:
            return by_name
        if not by_name:
            return [third]
        # Beside C it is λ only in f(X, y, strength, C=1), which could not be called otherwise.
        is_needed = third.kind in _POSITIONAL and third.default is Parameter.empty
        return [third, *by_name] if is_needed and by_name[0].default is not Parameter.empty else by_name

    @property
    def _third(self) -> Parameter | None:
        """The one that a third positional value would reach, which may be *args."""
        positional = [argument for argument in self.named.values() if argument.kind in _POSITIONAL]
        arguments = self.signature.parameters.values()
        starred = [argument for argument in arguments if argument.kind is Parameter.VAR_POSITIONAL]
        return next(iter(positional + starred), None)

    @property
    def default(self) -> Regularisation:
        """The λ when none is given: the function's own, or else 1.

        Defaults that no one λ stands for, such as lam=0, are left to the function, and the model has no λ.
        """
        arguments = self.for_lambda
        if not arguments:
            return NO_LAMBDA
        defaults = {each.name: each.default for each in arguments if each.default is not Parameter.empty}
        if defaults.keys() - {"lam", "C"}:
            return NO_LAMBDA
        stated = {name: value for name, value in defaults.items() if value is not None}
        try:
            meant = [regularisation_of(weighs_penalty=False, **{name: stated[name]}) for name in stated]
        except InputError:
            return NO_LAMBDA
        if len({regularisation.lam for regularisation in meant}) > 1:
            return NO_LAMBDA
        return meant[0] if meant else regularisation_of(weighs_penalty=False)

    def check(self, function_name: str, params: Collection[str], columns: Collection[str]) -> None:
        """Refuse a value that has no argument to go to, or an argument that has two values."""
        for name in columns:
            if name in params:
                raise InputError(f"'{name}' is in both `params` and `columns`. Give it in one.")
        for name in (*params, *columns):
            if name not in self.named and not self.takes_any_keyword:
                advice = suggestion(name, list(self.named)) if self.named else "It takes only X and y."
                raise InputError(f"{function_name} has no argument '{name}'. {advice}")

    def bind(
        self,
        function_name: str,
        X: Matrix,
        data: TrainingSet,
        params: Mapping[str, Any],
        *,
        with_lambda: bool,
        kernel_matrix: Callable[[], Array],
    ) -> inspect.BoundArguments:
        """The values for one call. Those of the rows are copies, so that the function may change them."""
        self.check(function_name, params, data.columns)
        values = self._settings(function_name, data) | dict(params)
        values |= {name: column.copy() for name, column in data.columns.items()}
        if self.takes_the_kernel_matrix:
            values["K"] = kernel_matrix()
        positional = [X.copy(), data.y.copy()]
        for argument in self.for_lambda if with_lambda else ():
            parameter = lambda_parameter("C" if argument.name == "C" else "lam")
            if argument.kind is Parameter.VAR_POSITIONAL:
                positional.append(parameter)
            else:
                values[argument.name] = parameter
        for name, argument in self.named.items():
            if argument.kind is Parameter.POSITIONAL_ONLY:
                value = values.pop(name, argument.default)
                if value is Parameter.empty:
                    raise self._unbound(function_name, f"missing a required argument: '{name}'")
                positional.append(value)
        try:
            return self.signature.bind(*positional, **values)
        except TypeError as error:
            raise self._unbound(function_name, str(error)) from None

    def _settings(self, function_name: str, data: TrainingSet) -> dict[str, Any]:
        settings = {"weights": data.weights.copy(), "intercept": data.intercept}
        matters = {"weights": (data.weights != 1).any(), "intercept": not data.intercept}
        for name in settings:
            if matters[name] and name not in self.named:
                raise InputError(
                    f"{function_name} has no argument '{name}', so it would ignore that setting."
                )
        return {name: value for name, value in settings.items() if self.is_ours_to_fill(name)}

    def _unbound(self, function_name: str, cause: str) -> InputError:
        return InputError(
            f"{function_name}({listing(self.signature.parameters)}): {cause}. "
            "Give its own arguments in `params`, or in `columns` if they have an entry for each row."
        )


def _has_a_value(argument: Parameter) -> bool:
    return argument.default is not Parameter.empty and argument.default is not None
