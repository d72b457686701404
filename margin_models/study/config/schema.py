"""The keys of a problem file. docs/problem-files.md explains them."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_validator,
    with_config,
)
from typing_extensions import TypedDict

from ...data.options import Scalar
from ...errors import canonical, look_up
from ...formulations import FACTORIES
from ...formulations.custom.formula import FormulaError
from ...formulations.factories import build, losses_of
from ...formulations.factory_inputs import PENALTY_ADVICE
from ...formulations.penalty_options import CATEGORICAL
from ...problem.kernels import KERNELS, Kernel, kernel_kind
from ...problem.labels import as_number
from ...problem.penalties import checked_l1_ratio
from ...solvers import AUTO, BACKENDS, backend_of
from ...solving.auto_grid import AUTO as AUTO_GRID
from ...utils.data_frames import in_pandas
from ...utils.validation import (
    Count,
    Number,
    OrOne,
    Positive,
    Section,
    Several,
    Text,
    explain,
    key_error,
    listed,
    one_of,
)
from .analysis_keys import EvaluateKeys, FigureEntry, SelectKeys
from .axes import OR_A_RANGE, DataAxes, Options, Params, Range, combinations
from .source import Source
from .user_entries import EstimatorEntry, MetricName, TransformerEntry, users_code, users_formula

# Each key of the λ grid, and the name that `regularisation_of` has for it.
GRID_KEYS = {"lam": "lambda", "C": "C", "log10_lam": "log10_lambda"}
PENALTY_KEYS = ("penalty_factor", "penalty_groups")
_NO_AXIS = "This key is no axis: to compare several, give each an entry of `models`."


def _formulation(name: Any) -> Any:
    if callable(name) and getattr(name, "__module__", None) == build.__module__:
        name = name.__name__
    built_in = {known: known for known in FACTORIES}
    return users_code(name, "formulation") or users_formula(name) or look_up("formulation", name, built_in)


def _solver(name: Any) -> Any:
    return users_code(name, "solver") or backend_of(str(name)).name


@with_config(extra="forbid")
class FormulaMapping(TypedDict, total=False):
    """A formula with constraints, or with variables beside w and b."""

    minimize: str | float
    maximize: str | float
    subject_to: str | list[str]
    variables: dict[str, int | str | list[int | str]]


FormulationName = Annotated[
    Any,
    PlainValidator(_formulation, json_schema_input_type=str | FormulaMapping),
    Field(examples=[*FACTORIES, "sum_squares(w) / 2 + C * sum(pos(1 - margins))"]),
]
SolverName = Annotated[
    Any, PlainValidator(_solver, json_schema_input_type=str), Field(examples=[AUTO, *BACKENDS])
]


def _gamma(gamma: Any) -> Any:
    if canonical(gamma) not in ("scale", "auto") and not (as_number(str(gamma)) or 0) > 0:
        raise ValueError(f"should be a positive number, scale or auto, but it is {gamma!r}.")
    return as_number(gamma) or canonical(gamma)


def _expanded(grid: Any, info: ValidationInfo) -> Any:
    if isinstance(grid, dict):
        return Range.model_validate(grid).values(are_logarithms=info.field_name == "log10_lam")
    return listed(grid)


Grid = Annotated[list[Number], Field(min_length=1), BeforeValidator(_expanded), OR_A_RANGE]
Gamma = Annotated[float | Literal["scale", "auto"], BeforeValidator(_gamma)]


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and canonical(value) == AUTO_GRID


def _auto_or_values(grid: Any, validate_values: ValidatorFunctionWrapHandler) -> Any:
    values = listed(grid)
    if not any(map(_is_auto, values)):
        return validate_values(grid)
    if len(values) > 1:
        raise ValueError("auto is a whole grid, so it stands alone. For both, use two entries of `models`.")
    return AUTO_GRID


GridOrAuto = Annotated[
    list[Number],
    Field(min_length=1),
    BeforeValidator(_expanded),
    OrOne(Range.model_json_schema(), {"const": AUTO_GRID}),
    WrapValidator(_auto_or_values),
]


def _is_a_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or getattr(in_pandas(value), "ndim", 0) > 0


def _python_scalar(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _penalty_factor(written: Any) -> dict[Any, float] | list[float]:
    """Only its form. Its features are looked up when the data has been read."""
    written = in_pandas(written)
    if isinstance(written, pd.Series) and not isinstance(written.index, pd.RangeIndex):
        written = written.to_dict()
    if isinstance(written, Mapping):
        return {_feature(key): _factor(key, value) for key, value in written.items()}
    if not _is_a_list(written):
        raise ValueError(f"should give features their factors, as in {{age: 0}}, but it is {written!r:.60}.")
    if any(isinstance(value, Mapping) or _is_a_list(value) for value in written):
        raise ValueError(f"should be one mapping, as in {{age: 0, sex: 0}}, or a list of numbers. {_NO_AXIS}")
    return [_factor(position, value) for position, value in enumerate(written)]


def _factor(key: Any, value: Any) -> float:
    if value is None:  # YAML reads {age:0} as one key with no value.
        raise key_error(key, "this has no factor. Write it as in {age: 0}, with a space after the colon.")
    factor = as_number(str(value))
    if factor is None:
        raise key_error(key, f"a factor should be a number, as in {{age: 0}}, but it is {value!r:.60}.")
    if factor < 0:
        raise key_error(
            key, f"a factor cannot be negative, but it is {value}. 0 leaves a feature unpenalised."
        )
    return float(factor)


def _penalty_groups(written: Any) -> list[Any] | str:
    if isinstance(written, str):
        return CATEGORICAL if canonical(written) == CATEGORICAL else [written]
    if not _is_a_list(written):
        raise ValueError(f"should be lists of features, as in [[a, b], [c, d]], or {CATEGORICAL}.")
    return [
        list(map(_feature, in_pandas(group))) if _is_a_list(group) else _feature(group) for group in written
    ]


def _feature(key: Any) -> Any:
    key = _python_scalar(key)
    if not isinstance(key, str | int | float):
        advice = f" {_NO_AXIS}" if _is_a_list(key) else ""
        raise ValueError(f"a feature should be a name or a position, but one is {key!r:.60}.{advice}")
    return key


PenaltyFactor = Annotated[
    Any,
    PlainValidator(
        _penalty_factor, json_schema_input_type=dict[str, NonNegativeFloat] | list[NonNegativeFloat]
    ),
]
PenaltyGroups = Annotated[
    Any,
    PlainValidator(_penalty_groups, json_schema_input_type=str | list[list[str | float] | str | float]),
    Field(examples=[CATEGORICAL]),
]


class KernelEntry(Section):
    shorthand = "name"

    name: Annotated[str, BeforeValidator(lambda name: kernel_kind(name).name), Field(examples=list(KERNELS))]
    gamma: Annotated[list[Gamma], Field(min_length=1), BeforeValidator(_expanded), OR_A_RANGE] | None = None
    degree: Several[Count] | None = None
    coef0: Several[Number] | None = None

    @property
    def axes(self) -> dict[str, list[Any]]:
        return {key: values for key, values in self if key != "name" and values is not None}

    @model_validator(mode="after")
    def _only_its_parameters(self) -> Self:
        known = [field.name for field in fields(KERNELS[self.name])]  # type: ignore[arg-type]
        if strays := [key for key in self.axes if key not in known]:
            raise key_error(strays[0], f"the {self.name} kernel has no {strays[0]}.")
        return self

    def kernels(self) -> list[Kernel]:
        return [KERNELS[self.name](**parameters) for parameters in combinations(self.axes)]


class SolverEntry(Section):
    shorthand = "name"

    name: SolverName
    """A backend, any installed cvxpy solver, or file.py:function."""
    options: Options = Field(default_factory=dict)
    """The solver's own options, passed through untouched. Each is an axis."""


class ModelEntry(Section):
    """A list is an axis, and the rows are the product of the axes."""

    advice: ClassVar = {"penalty": PENALTY_ADVICE} | dict.fromkeys(
        FormulaMapping.__annotations__,
        "It belongs inside `formulation`, as in formulation: {minimize: …, subject_to: …}.",
    )

    name: Text | None = None
    """What tables and compare_to call these rows."""
    data: Several[DataAxes] | None = None
    formulation: Several[FormulationName] = ["soft_margin"]
    """A built-in formulation, a formula, or file.py:function."""
    estimator: Several[EstimatorEntry] | None = None
    """A classifier of scikit-learn's, or file.py:name, in place of a formulation."""
    steps: Annotated[list[TransformerEntry], BeforeValidator(listed), OrOne()] | None = None
    """Transformers that are fitted inside each fold, as in [{name: PCA, n_components: [5, 10]}]."""
    loss: Several[Annotated[str, *one_of("loss", losses_of("representer"))]] | None = None
    l1_ratio: Several[Annotated[Number, AfterValidator(checked_l1_ratio)]] | None = None
    """The L1 share of the penalty: 0 for L2, 1 for L1, and between them for the elastic net."""
    penalty_factor: PenaltyFactor | None = None
    """What each feature's penalty is multiplied by, as in {age: 0}. 0 leaves a feature unpenalised."""
    penalty_groups: PenaltyGroups | None = None
    """Lists of features that the L1 part keeps or drops together; or categorical, for each text column."""
    params: Params = Field(default_factory=dict)
    """Arguments of your own formulations, and parameters of estimators. Each is an axis."""
    simpler: dict[str, Annotated[str, *one_of("direction", ["larger", "smaller", "neither"])]] = Field(
        default_factory=dict
    )
    """For `select`, the values of each axis that regularise more, as in {lambda: larger, depth: smaller}."""
    probabilities: bool = False
    """Says that the scores of your own formulation are log odds, as under the logistic loss."""
    kernel: Several[KernelEntry] | None = None
    lam: Grid | None = Field(default=None, alias="lambda")
    C: GridOrAuto | None = None
    """Values, a range, or auto for a grid that is fitted to the data."""
    log10_lam: Grid | None = Field(default=None, alias="log10_lambda")
    multiclass: (
        Several[Annotated[str, *one_of("way to take many classes", ["ovo", "ovr", "joint"])]] | None
    ) = None
    """For more than two classes. The default is joint for logistic, and otherwise ovo."""
    intercept: bool = True
    class_weight: Literal["balanced"] | dict[Scalar, Annotated[Number, Field(ge=0)]] | None = None
    solver: Several[SolverEntry] = [SolverEntry(name=AUTO)]
    options: Options = Field(default_factory=dict)
    """Options of the solver's own, for every solver here."""
    tol: Several[Annotated[Positive, Field(lt=1)]] = [1e-6]
    """The relative gap up to which an answer is optimal."""
    abs_tol: Annotated[Number, Field(ge=0)] = 0.0
    """An answer is also optimal if its bounds are this close. An optimum of 0 needs it."""
    time_limit: Positive | None = None
    """Seconds for each solve."""
    max_iter: Count | None = None
    condition: Several[bool] = [True]
    """false hands a cvxpy solver the problem exactly as written."""
    polish: bool = False
    memory_mb: Positive = 1000.0
    """The most that is kept of a kernel matrix."""
    trace: bool = False
    """Record objective and gap against time."""
    warm_start: bool = True
    """false solves each value of the grid from nothing."""
    repeats: Annotated[Count, Field(le=1000)] | None = None
    """Report the median time of this many runs, after a warm-up."""

    @field_validator(*GRID_KEYS, mode="before")
    @classmethod
    def _not_empty(cls, grid: Any) -> Any:
        return [] if grid is None else grid

    @field_validator("lam", "log10_lam", mode="before")
    @classmethod
    def _not_auto(cls, grid: Any) -> Any:
        if any(map(_is_auto, listed(grid))):
            raise ValueError("a grid that is fitted to the data is written `C: auto`.")
        return grid

    @field_validator("class_weight", mode="before")
    @classmethod
    def _word_or_weights(cls, value: Any) -> Any:
        if canonical(value) == "balanced":
            return "balanced"
        weights = [as_number(weight) for weight in value.values()] if isinstance(value, dict) else [None]
        if value is not None and not all(weight is not None and weight >= 0 for weight in weights):
            raise ValueError("should be balanced, or each label's weight, as in {spam: 5}.")
        return value

    @model_validator(mode="after")
    def _one_grid(self) -> Self:
        given = [key for name, key in GRID_KEYS.items() if name in self.model_fields_set]
        if len(given) > 1:
            raise key_error(
                given[1], f"both {given[0]} and {given[1]} are given, and each fixes the other. Keep one."
            )
        return self


class ProblemFile(ModelEntry):
    """A study for `margin-models run`."""

    title: Text | None = None
    models: Several[ModelEntry] | None = None
    """Entries that override the top level, for comparisons that are no full product."""
    select: SelectKeys | None = None
    """Choose one row for each data set, by cross-validation."""
    evaluate: EvaluateKeys | None = None
    """Score each model, with its selection, by an outer cross-validation."""
    compare_to: Text | None = None
    """A formulation, or the name of an entry under models."""
    metrics: Several[MetricName] | None = None
    """Each adds the row field test_NAME. One of your own is file.py:function."""
    figures: Several[FigureEntry] | None = None
    """Curves of one row field against another, each with its table."""


def validate(source: Source) -> ProblemFile:
    try:
        return ProblemFile.model_validate(source.content)
    except ValidationError as error:
        first = error.errors()[0]
        place, message = explain(first)
        if isinstance(cause := first.get("ctx", {}).get("error"), FormulaError):
            place += cause.place
        raise source.error(place, message) from None
