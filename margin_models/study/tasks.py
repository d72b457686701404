"""The units of work. They are plain data, so that they can travel to another machine and key a store."""

import inspect
import sys
import types
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from ..backends import Settings
from ..errors import InputError
from ..formulations import FACTORIES, Model, custom
from ..formulations.factories import build, losses_of
from ..numerics.arrays import Array, Matrix
from ..problem.kernels import Kernel, Linear
from ..problem.losses import LOSSES
from ..problem.regularisation import HARD, Regularisation, regularisation_of


@dataclass(frozen=True)
class Code:
    """A user's formulation. It carries its text, since a worker may not share our disk."""

    text: str
    function: str
    file: Path = field(repr=False)


@cache
def _run(code: Code) -> Callable[..., Any]:
    module = sys.modules[f"_formulation_{code.file.stem}"] = types.ModuleType(
        f"_formulation_{code.file.stem}"
    )
    module.__file__ = str(code.file)
    sys.path.insert(0, str(code.file.parent))
    try:
        exec(compile(code.text, code.file, "exec"), vars(module))
    finally:
        sys.path.remove(str(code.file.parent))
    return getattr(module, code.function)


def takes(formulation: str, argument: str) -> bool:
    """A user's formulation takes λ alone."""
    if argument == "loss":
        return bool(losses_of(formulation))
    return argument in (FACTORIES[formulation].arguments if formulation in FACTORIES else ("lam",))


@dataclass(frozen=True)
class ModelSpec:
    """Everything that defines a model but its data and λ."""

    formulation: str
    loss: str | None = None
    kernel: Kernel = field(default_factory=Linear)
    intercept: bool = True
    class_weight: Any = None
    code: Code | None = None
    l1_ratio: float = 0.0

    @property
    def has_lambda(self) -> bool:
        return takes(self.formulation, "lam") and self.loss != "hard"

    @property
    def loss_name(self) -> str | None:
        return None if self.code else self.loss or FACTORIES[self.formulation].default_loss

    @property
    def gives_probabilities(self) -> bool:
        return self.loss_name is not None and LOSSES[self.loss_name].is_likelihood

    def regularisation(self, grid: str, value: float | None) -> Regularisation:
        if value is None:
            return HARD
        return regularisation_of(
            self.code is None and FACTORIES[self.formulation].weighs_penalty, **{grid: value}
        )

    def build(self, X: Matrix, y: Array) -> Model:
        rows: Any = {} if self.intercept else {"intercept": False}
        rows |= {} if self.class_weight is None else {"class_weight": self.class_weight}
        if self.code is None:
            return build(self.formulation, X, y, rows, self.loss, self.kernel, self.l1_ratio)
        function = _run(self.code)
        parameters = inspect.signature(function).parameters.values()
        if sum(parameter.kind is parameter.POSITIONAL_OR_KEYWORD for parameter in parameters) > 2:
            return custom(function, X, y, **rows)
        if not isinstance(model := function(X, y, **rows), Model):
            raise InputError(f"{self.formulation} must take (X, y, lam), or take (X, y) and return a model.")
        return model


@dataclass(frozen=True)
class Reference:
    """The model that `compare_to` names. With several values on its grid, it follows each row's C."""

    model: ModelSpec
    grid: str
    value: float | None
    follows: bool


@dataclass(frozen=True)
class Fold:
    folds: int
    seed: int
    number: int  # counts on through the repeats
    metric: str


@dataclass(frozen=True)
class Task:
    """One path: a model and a solver along some values of λ. All that its rows depend on is in its repr."""

    data: str  # the hash of the data's content
    scale: str | None
    model: ModelSpec
    solver: str
    settings: Settings
    grid: str  # what the values are: lam, C or log10_lam
    values: tuple[float | None, ...]
    warm_start: bool = True
    repeats: int | None = None
    reference: Reference | None = None
    fold: Fold | None = None
    keep_model: bool = False


# What one solve leaves, as JSON: "row", and where they apply "w", "trace", "model", "remark",
# and "primal_at_least" or "dual_at_most".
Outcome = dict[str, Any]
