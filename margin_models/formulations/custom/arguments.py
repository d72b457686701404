"""What each argument of a user's function gets.

A formula gets all by name. Any other function gets X and y first. The names that we know are ours to fill,
unless `params` does, and the rest come from `params` and `columns`.
"""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from inspect import Parameter
from typing import Any, Self

from ...errors import InputError, listing, suggestion
from ...linalg.arrays import Array
from ...problem.regularisation import NO_LAMBDA, Regularisation, regularisation_of
from ...problem.training_set import RESERVED_NAMES, TrainingSet
from ..design import lambda_parameter
from ..scorer import Scorer
from .formula import Formula

_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
# What a formula may name, besides the names that any function may.
_OF_A_FORMULA: dict[str, Callable[[Scorer], Any]] = {
    "w": lambda scorer: scorer.w,
    "b": lambda scorer: scorer.b,
    "scores": lambda scorer: scorer.scores,
    "margins": lambda scorer: scorer.margins,
    "X": lambda scorer: scorer.X.copy(),
    "y": lambda scorer: scorer.y.copy(),
    "n": lambda scorer: scorer.X.shape[0],
    "d": lambda scorer: scorer.X.shape[1],
}
FORMULA_NAMES = tuple(dict.fromkeys([*_OF_A_FORMULA, *RESERVED_NAMES]))


@dataclass(frozen=True)
class Arguments:
    """A function's arguments, given the names that `params` and `columns` fill."""

    signature: inspect.Signature
    filled: frozenset[str] = frozenset()
    in_text: bool = False

    @classmethod
    def of(cls, function: Callable[..., Any] | Formula, filled: Collection[str] = ()) -> Self:
        if isinstance(function, Formula):
            names = [Parameter(name, Parameter.KEYWORD_ONLY) for name in function.names]
            return cls(inspect.Signature(names), frozenset(filled), in_text=True)
        signature = inspect.signature(function)
        if "C" in getattr(function, "keywords", ()) and "lam" in signature.parameters:
            # Beside a λ that can vary, a C that functools.partial has fixed is a constant of its own.
            filled = [*filled, "C"]
        return cls(signature, frozenset(filled))

    @property
    def is_formula(self) -> bool:
        unfilled = self.signature.parameters.keys() - self.filled
        return self.in_text or bool(unfilled & {"margins", "scores"})

    @property
    def first(self) -> str | None:
        return next(iter(self.signature.parameters), None)

    @property
    def named(self) -> dict[str, Parameter]:
        """Those that go by name, without *args and **kwargs."""
        arguments = self.signature.parameters.values()
        positional = [argument.name for argument in arguments if argument.kind in _POSITIONAL]
        for_rows = [] if self.is_formula else positional[:2]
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

    def asks_for(self, name: str) -> bool:
        """A default such as K=5 shows that a name of one letter means something else."""
        return self.is_ours_to_fill(name) and not (name in ("K", "n", "d") and _has_a_value(self.named[name]))

    @property
    def for_lambda(self) -> list[Parameter]:
        """Those that follow λ. Without any, the model has none."""
        by_name = [self.named[name] for name in ("lam", "C") if self.is_ours_to_fill(name)]
        third = None if self.is_formula else self._third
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
                raise InputError(f"{self._lacks(function_name, name)}. {advice}")

    def bind(
        self,
        function_name: str,
        scorer: Scorer,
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
        if self.asks_for("K"):
            values["K"] = kernel_matrix()
        positional = []
        if self.is_formula:
            values |= {name: made(scorer) for name, made in _OF_A_FORMULA.items() if self.asks_for(name)}
        else:
            positional = [scorer.X.copy(), scorer.y.copy()]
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
        # A formula's b is ours, so it cannot ignore that there is none.
        matters = {"weights": (data.weights != 1).any(), "intercept": not (data.intercept or self.is_formula)}
        for name in settings:
            if matters[name] and name not in self.named:
                advice = " Multiply each row's loss by it." if name == "weights" else ""
                raise InputError(
                    f"{self._lacks(function_name, name)}, so it would ignore that setting.{advice}"
                )
        return {name: value for name, value in settings.items() if self.is_ours_to_fill(name)}

    def _lacks(self, function_name: str, name: str) -> str:
        return (
            f"the formula does not use '{name}'"
            if self.in_text
            else f"{function_name} has no argument '{name}'"
        )

    def _unbound(self, function_name: str, cause: str) -> InputError:
        return InputError(
            f"{function_name}({listing(self.signature.parameters)}): {cause}. "
            "Give its own arguments in `params`, or in `columns` if they have an entry for each row."
        )


def _has_a_value(argument: Parameter) -> bool:
    return argument.default is not Parameter.empty and argument.default is not None
