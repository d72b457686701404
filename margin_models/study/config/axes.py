"""Axes: one value, a list, or a range. The data's options are among them."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Self, TypeVar

import numpy as np
from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from ...data import DataOptions
from ...data.generators import GENERATORS, Recipe
from ...data.options import FeatureNoise, LabelNoise, TrainSize
from ...errors import canonical
from ...utils import limits
from ...utils.validation import Count, Number, OrOne, Positive, Section, Seed, key_error, listed, one_of

T = TypeVar("T")


class Range(Section):
    """Values that are evenly spaced: in the logarithm, unless `spacing` is linear."""

    start: Number = Field(alias="from")
    to: Number
    points: Count
    spacing: Annotated[str, *one_of("spacing", ["log", "linear"])] = "log"

    def values(self, are_logarithms: bool = False) -> list[float]:
        if self.points > limits.STUDY_ROWS:
            raise key_error(
                "points", f"this is past the limit of {limits.STUDY_ROWS:,} rows in a study. Use fewer."
            )
        is_linear = are_logarithms or self.spacing == "linear"
        if not is_linear and min(self.start, self.to) <= 0:
            raise ValueError(
                "a range is spaced in the logarithm, so both its ends must be positive. "
                "For equal steps, add `spacing: linear`."
            )
        space = np.linspace if is_linear else np.geomspace
        return [float(f"{value:.13g}") for value in space(self.start, self.to, self.points)]


def _is_a_range(value: Any) -> bool:
    return isinstance(value, dict) and bool({"from", "points"} & set(map(canonical, value)))


def _has_whole_ends(written: dict[str, Any]) -> bool:
    return all(isinstance(value, int) for key, value in written.items() if canonical(key) in ("from", "to"))


def _values(written: Any) -> list[Any]:
    """A range between whole numbers gives whole numbers as such, since 10.0 is no depth of a tree."""
    if not _is_a_range(written):
        return listed(written)
    values = Range.model_validate(written).values()
    if _has_whole_ends(written):
        return [int(value) if value.is_integer() else value for value in values]
    return values


def _counts(written: Any) -> list[Any]:
    """A range of counts is rounded."""
    if not _is_a_range(written):
        return listed(written)
    return [round(value) if value > 1 else value for value in _values(written)]


def _seeds(written: Any) -> list[Any]:
    """`{from: 0, to: 9}` is ten seeds."""
    if not _is_a_range(written):
        return listed(written)
    first = written.get("from")
    last = written.get("to")
    if set(written) != {"from", "to"} or not _has_whole_ends(written):
        raise ValueError("a range of seeds has two whole numbers and no points, as in {from: 0, to: 9}.")
    return Range.model_validate(written | {"points": abs(last - first) + 1, "spacing": "linear"}).values()


def _plain_value(value: Any) -> Any:
    """What JSON can hold, since a row and the store's key must."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return list(map(_plain_value, value))
    if isinstance(value, dict):
        return {_plain_value(key): _plain_value(entry) for key, entry in value.items()}
    if value is not None and not isinstance(value, str | int | float):
        raise ValueError(
            f"should be a number, text, or a list of those, but it is {value!r:.60}. "
            "Give an object to your function or estimator itself."
        )
    return value


OR_A_RANGE = OrOne(Range.model_json_schema())
_OR_FROM_TO = OrOne({"type": "object", "required": ["from", "to"]})
Axis = Annotated[list[T], Field(min_length=1), BeforeValidator(_values), OR_A_RANGE]
CountAxis = Annotated[list[T], Field(min_length=1), BeforeValidator(_counts), OR_A_RANGE]
SeedAxis = Annotated[list[Seed], Field(min_length=1), BeforeValidator(_seeds), _OR_FROM_TO]
Params = dict[str, Axis[Annotated[Any, PlainValidator(_plain_value, json_schema_input_type=Any)]]]
Options = dict[str, Axis[str | bool | int | float]]


def combinations(axes: Mapping[str, list[Any]]) -> Iterator[dict[str, Any]]:
    for values in itertools.product(*axes.values()):
        yield dict(zip(axes, values, strict=True))


def size_of(axes: Mapping[str, list[Any]]) -> int:
    return math.prod(map(len, axes.values()))


class RecipeAxes(Section):
    """Seeded synthetic data. Each parameter is an axis."""

    shorthand = "name"

    name: Annotated[str, *one_of("generator", GENERATORS)]
    rows: CountAxis[Annotated[Count, Field(ge=2)]] | None = None
    features: CountAxis[Annotated[Count, Field(ge=2)]] | None = None
    seed: SeedAxis | None = None
    margin: Axis[Positive] | None = None
    """For separable: the widest margin."""
    noise: Axis[FeatureNoise] | None = None
    """For the others: the standard deviation."""

    @property
    def axes(self) -> dict[str, list[Any]]:
        return {key: list(dict.fromkeys(values)) for key, values in self if key != "name" and values}

    @model_validator(mode="after")
    def _largest_is_usable(self) -> Self:
        Recipe(name=self.name, **{key: max(values) for key, values in self.axes.items()})
        return self


DATA_AXES = ("train_size", "label_noise", "feature_noise", "test_noise", "seed")
GENERATE = "generate."


class DataAxes(DataOptions):
    """The data options, of which some may be lists here."""

    generate: RecipeAxes | None = None  # type: ignore[assignment]
    seed: SeedAxis = Field(default=[0])  # type: ignore[assignment]
    """Seeds the choice of held-out rows, the sample, the noise, and scikit-learn's estimators."""
    train_size: CountAxis[TrainSize] | None = None  # type: ignore[assignment]
    """Keep a stratified sample of the training rows: this many, or up to 1 this share."""
    label_noise: Axis[LabelNoise] = Field(default=[0.0])  # type: ignore[assignment]
    """The share of training labels that are changed."""
    feature_noise: Axis[FeatureNoise] = Field(default=[0.0])  # type: ignore[assignment]
    """Gaussian noise on training rows, in standard deviations of each feature."""
    test_noise: Axis[FeatureNoise] = Field(default=[0.0])  # type: ignore[assignment]
    """The same, on held-out rows."""

    @property
    def axes(self) -> dict[str, list[Any]]:
        """A generator's parameters go by names such as `generate.rows`."""
        of_recipe = self.generate.axes if self.generate else {}
        axes = {GENERATE + key: values for key, values in of_recipe.items()}
        return axes | {key: list(dict.fromkeys(getattr(self, key) or [None])) for key in DATA_AXES}

    def at(self, point: dict[str, Any]) -> DataOptions:
        """With one value from each of `axes`."""
        values = dict(self) | {key: point[key] for key in DATA_AXES}
        if self.generate:
            parameters = {key: point[GENERATE + key] for key in self.generate.axes}
            values["generate"] = Recipe(name=self.generate.name, **parameters)
        return DataOptions.model_construct(self.model_fields_set, **values)
