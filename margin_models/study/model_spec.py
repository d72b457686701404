"""A model as a study holds it: all that defines it but its data and λ."""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from ..errors import InputError
from ..formulations import FACTORIES, Model
from ..formulations.custom.arguments import Arguments
from ..formulations.custom.custom_model import custom
from ..formulations.custom.formula import Formula
from ..formulations.factories import build, losses_of
from ..formulations.penalty_options import Groups
from ..linalg.arrays import Array, Matrix
from ..problem.kernels import Kernel, Linear, Precomputed
from ..problem.losses import LOSSES
from ..problem.regularisation import NO_LAMBDA, Regularisation, regularisation_of
from ..problem.training_set import RESERVED_NAMES, RowOptions
from .code import Code
from .components import Component


def takes(formulation: str, argument: str) -> bool:
    if argument == "loss":
        return bool(losses_of(formulation))
    if formulation in FACTORIES:
        return argument in FACTORIES[formulation].arguments
    return argument in ("lam", "kernel", "params")


def _loaded(own: Code | Formula) -> Callable[..., Any] | Formula:
    return own.load() if isinstance(own, Code) else own


def written_arguments(own: Code | Formula, filled: Collection[str]) -> Arguments | None:
    """Those of a user's formulation. None where they cannot be told without running a file."""
    if isinstance(own, Code) and own.given is None:
        signature = own.signature
        return None if signature is None else Arguments(signature, frozenset(filled))
    return Arguments.of(_loaded(own), filled)


@dataclass(frozen=True)
class ModelSpec:
    formulation: str
    loss: str | None = None
    kernel: Kernel = field(default_factory=Linear)
    intercept: bool = True
    class_weight: Any = None
    code: Code | Formula | None = None  # a user's own formulation, which `formulation` then labels
    l1_ratio: float = 0.0
    params: tuple[tuple[str, Any], ...] = ()
    multiclass: str | None = None  # None for two classes
    penalty_factor: tuple[tuple[int, float], ...] = ()  # a position and its factor, where that is not 1
    penalty_groups: Groups = ()
    estimator: Component | None = None  # It takes the formulation's place, and `formulation` is its name.
    transformers: tuple[Component, ...] = ()  # what the problem file calls `steps`
    probabilities: bool = False  # The user says that the scores of `code` are log odds.

    @property
    def is_built_in(self) -> bool:
        return self.code is None and self.estimator is None

    @property
    def formula(self) -> Formula | None:
        """The user's formulation, if it is text."""
        return self.code if isinstance(self.code, Formula) else None

    @property
    def components(self) -> list[Component]:
        return [*self.transformers, *([self.estimator] if self.estimator else [])]

    @property
    def takes_kernel_matrix(self) -> bool:
        """Whether the columns of its X stand for rows. An estimator is loaded to tell."""
        if self.components:
            return self.components[0].is_pairwise
        return isinstance(self.kernel, Precomputed)

    @property
    def ignores_shifts(self) -> bool:
        """Whether adding a constant to a feature is known to change nothing but its intercept."""
        return self.is_built_in and not self.transformers and self.intercept and self.kernel.ignores_shifts

    def seeded(self, seed: int) -> "ModelSpec":
        estimator = self.estimator and replace(self.estimator, seed=seed)
        transformers = tuple(replace(transformer, seed=seed) for transformer in self.transformers)
        return replace(self, estimator=estimator, transformers=transformers)

    @property
    def unpenalised_features(self) -> list[int]:
        return [position for position, factor in self.penalty_factor if factor == 0]

    def on_features(self, kept: Iterable[int]) -> "ModelSpec":
        """The same model, for rows that have only the features at these positions."""
        moved = {old: new for new, old in enumerate(kept)}
        factors = tuple((moved[old], factor) for old, factor in self.penalty_factor if old in moved)
        groups = [tuple(moved[old] for old in group if old in moved) for group in self.penalty_groups]
        return replace(self, penalty_factor=factors, penalty_groups=tuple(group for group in groups if group))

    def written_arguments(self, columns: Collection[str]) -> Arguments | None:
        """None for a built-in model, or where they cannot be told without running the user's code."""
        return None if self.code is None else written_arguments(self.code, [*dict(self.params), *columns])

    def arguments(self, columns: Collection[str] = ()) -> Arguments:
        """Those of the user's formulation, which this loads."""
        assert self.code is not None
        return Arguments.of(_loaded(self.code), [*dict(self.params), *columns])

    def is_formula(self, columns: Collection[str]) -> bool:
        """Whether it is known to be text, or a function of `margins` or `scores`."""
        arguments = self.written_arguments(columns)
        return arguments is not None and arguments.is_formula

    def multiclass_ways(self, columns: Collection[str]) -> tuple[str, ...]:
        """The default is first. A function that has not been loaded may turn out to be a formula."""
        if self.code is None:
            return FACTORIES[self.formulation].multiclass
        arguments = self.written_arguments(columns)
        return ("ovo", "ovr", "joint") if arguments is None or arguments.is_formula else ("ovo", "ovr")

    def may_take_column(self, name: str) -> bool:
        if self.code is None or name in dict(self.params):
            return False
        arguments = self.written_arguments(())
        return arguments is None or name in arguments.named

    @property
    def has_lambda(self) -> bool:
        return self.has_lambda_beside(())

    def has_lambda_beside(self, columns: Collection[str]) -> bool:
        """A third argument is for λ only if none of the data's `columns` has its name."""
        if self.estimator:
            return False
        arguments = self.written_arguments(columns)
        if arguments and arguments.is_formula:
            return bool(arguments.for_lambda)
        # With only X and y, or with a factory's keywords, it may return a model that has one.
        if arguments and arguments.named and not arguments.takes_any_keyword:
            third = next(iter(arguments.named))
            return bool(arguments.for_lambda) or third not in (*arguments.filled, *RESERVED_NAMES)
        return takes(self.formulation, "lam") and self.loss != "hard"

    def default_lambda(self, columns: Collection[str]) -> float | None:
        """For a study without a grid. None leaves it to the function, when that has been loaded."""
        if self.code is None:
            return 1.0
        arguments = self.written_arguments(columns)
        if arguments is None:
            return None
        if not arguments.for_lambda:
            return 1.0
        return None if arguments.default.absent else arguments.default.lam

    @property
    def loss_name(self) -> str | None:
        if not self.is_built_in:
            return None
        return self.loss or FACTORIES[self.formulation].default_loss

    @property
    def gives_probabilities(self) -> bool:
        if self.multiclass == "ovo":
            return False
        return self.probabilities if self.loss_name is None else LOSSES[self.loss_name].is_likelihood

    @property
    def weighs_penalty(self) -> bool:
        """Whether λ multiplies the penalty, and not the loss."""
        return self.is_built_in and FACTORIES[self.formulation].weighs_penalty

    def regularisation(self, grid: str, value: float | None) -> Regularisation:
        if value is None:
            return NO_LAMBDA
        return regularisation_of(self.weighs_penalty, **{grid: value})

    def build(
        self,
        X: Matrix,
        y: Array,
        weights: Array | None = None,
        columns: Mapping[str, Array] | None = None,
        lam: float | None = 1.0,
    ) -> Model:
        """A user's formulation gets the `columns` that it names, and `lam` if it has a λ. None is its own."""
        rows: RowOptions = {}
        if not self.intercept:
            rows["intercept"] = False
        if self.class_weight is not None:
            rows["class_weight"] = self.class_weight
        if self.multiclass is not None:
            rows["multiclass"] = self.multiclass
        if weights is not None:
            rows["sample_weight"] = weights
        if self.code is None:
            return build(
                self.formulation, X, y, rows, self.loss, self.kernel, self.l1_ratio,
                penalty_factor=dict(self.penalty_factor) or None, penalty_groups=self.penalty_groups or None,
            )  # fmt: skip
        own = _loaded(self.code)
        params = dict(self.params)
        named = self.arguments().is_ours_to_fill
        columns = {name: values for name, values in (columns or {}).items() if named(name)}
        arguments = self.arguments(columns)
        may_be_a_factory = not (arguments.is_formula or arguments.for_lambda)
        if may_be_a_factory and callable(own) and (model := _from_factory(own, X, y, rows, columns, params)):
            if self.probabilities and not model.scores_are_log_odds:
                raise InputError(f"{self.formulation} returns a model that gives no probabilities.")
            return model
        return custom(
            own, X, y, lam if arguments.for_lambda else None,
            params=params, columns=columns, kernel=self.kernel, probabilities=self.probabilities, **rows,
        )  # fmt: skip


def _from_factory(
    function: Callable[..., Any],
    X: Matrix,
    y: Array,
    rows: Mapping[str, Any],
    columns: Mapping[str, Array],
    params: Mapping[str, Any],
) -> Model | None:
    """What a function returns if it is a factory, which takes the keywords that ours do. Otherwise None."""
    signature = inspect.signature(function).parameters
    given = {key: value for key, value in rows.items() if key != "multiclass" or key in signature}
    takes_any_keyword = any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.values())
    if takes_any_keyword or given.keys() <= signature.keys():
        given |= {name: values.copy() for name, values in columns.items()}
        # A formulation may choke on labels that are not ±1. Any true fault recurs when it is read as one.
        with suppress(Exception):
            returned = function(X.copy(), y.copy(), **given, **params)
            if isinstance(returned, Model):
                return returned
    return None
