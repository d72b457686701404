"""The options under `data:`. `load` and the command line take the same ones."""

import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from ..errors import InputError, canonical
from ..problem.labels import as_number
from ..problem.training_set import check_column_name
from ..utils.data_frames import in_pandas, is_frame_or_series, require_same_order
from ..utils.validation import Number, OrOne, Section, Seed, Text, explain, key_error, listed, one_of
from .generators import Recipe
from .layout import Layout

BUILTINS = ("iris", "wine", "breast_cancer", "digits")
IMPUTATIONS = ("median", "mean")
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


class Grouping(StrEnum):
    """What `groups` may say in place of a column."""

    DUPLICATES = "duplicates"
    NONE = "none"


class Leak(StrEnum):
    SUBJECTS = "subjects"
    OVERLAP = "overlap"
    COPIES = "copies"
    COUNTER = "counter"


class LeakError(InputError):
    """It has the value of `groups`, or the column for `ignore`, where one of them is the remedy."""

    def __init__(self, message: str, groups: str | None = None, ignore: str | None = None) -> None:
        super().__init__(message)
        self.groups = groups
        self.ignore = ignore


def _scalar(value: Any) -> Any:
    value = value.item() if hasattr(value, "item") else value
    if not isinstance(value, str | int | float):
        raise ValueError(f"should be one name or number, but it is {value!r:.60}.")
    return value


Scalar = Annotated[str | bool | int | float, BeforeValidator(_scalar)]
Scalars = Annotated[list[Scalar], BeforeValidator(listed), OrOne()]


def _column_or_values(value: Any) -> Any:
    values = in_pandas(value)
    if isinstance(values, pd.DataFrame):
        raise ValueError("should name a column, or be its values, but it is a data frame. Give one column.")
    return value if np.ndim(values) == 1 else _scalar(value)


PerRow = Annotated[Any, PlainValidator(_column_or_values, json_schema_input_type=str | int)]


def _column_or_entries(value: Any) -> Any:
    """An entry may be a vector, as the values of `groups` and `weights` may not."""
    has_entries = isinstance(value, list | tuple) or is_frame_or_series(value) or np.ndim(value) > 0
    return value if has_entries else _scalar(value)


Passed = Annotated[
    Any, PlainValidator(_column_or_entries, json_schema_input_type=str | int | list[str | int])
]


def _rows_or_share(size: float) -> float:
    if size <= 0 or (size > 1 and size % 1):
        raise ValueError(f"should be a whole number of rows, or a share such as 0.5, but it is {size:g}.")
    return int(size) if size > 1 else size


def _share_of_labels(share: float) -> float:
    if not 0 <= share <= 1:
        raise ValueError(f"should be a share from 0 to 1, such as 0.1 for 10%, but it is {share:g}.")
    return share


TrainSize = Annotated[Number, AfterValidator(_rows_or_share)]
LabelNoise = Annotated[Number, AfterValidator(_share_of_labels)]
FeatureNoise = Annotated[Number, Field(ge=0)]


class DataOptions(Section):
    shorthand = "path"

    path: Path | None = None
    """A data file."""
    builtin: Annotated[str, *one_of("built-in data set", BUILTINS)] | None = None
    """A data set that comes with scikit-learn."""
    generate: Recipe | None = None
    """Seeded synthetic data."""
    X: SkipJsonSchema[Any] = None
    """From Python: an array, a sparse matrix, a data frame or a Dataset."""
    y: SkipJsonSchema[Any] = None
    name: Text | None = None
    """What tables call this data."""
    test: Path | float | None = None
    """A test file, or the fraction of the rows to hold out."""
    seed: Seed = 0
    """Seeds the choice of held-out rows, the sample and the noise."""
    train_size: TrainSize | None = None
    """Keep a stratified sample of the training rows: this many, or up to 1 this share."""
    label_noise: LabelNoise = 0.0
    """The share of training labels that are changed."""
    feature_noise: FeatureNoise = 0.0
    """Gaussian noise on training rows, in standard deviations of each feature."""
    test_noise: FeatureNoise = 0.0
    """The same, on held-out rows."""
    scale: Annotated[str, *one_of("scaling", ["minmax", "standard", "none"])] | None = None
    """minmax (to [-1, 1]) or standard. It is fitted on training rows only."""
    label: Scalar | None = None
    """The label column: first, last (the default), a name, or a number from 1."""
    classes: Annotated[list[Scalars], BeforeValidator(listed)] | None = None
    """The labels to keep, or a list of labels for each class."""
    positive: Scalar | None = None
    """The label that counts as +1."""
    ignore: Scalars = Field(default_factory=list)
    """Columns to leave out, by name or number."""
    groups: PerRow | None = None
    """A column, such as the patient, whose rows stay together in a fold.

    duplicates keeps equal rows together, and none says that the rows are independent."""
    allow: Annotated[
        list[Annotated[str, *one_of("leak", [leak.value for leak in Leak])]], BeforeValidator(listed), OrOne()
    ] = Field(default_factory=list)
    """What looks like a leak into the held-out rows, but is meant."""
    weights: PerRow | None = None
    """A column of the rows' weights."""
    columns: dict[str, Passed] = Field(default_factory=dict)
    """As in {z: sex}: the column sex is no feature, and your own formulation gets it as z.

    A list of columns arrives as a matrix."""
    missing: Annotated[str, *one_of("way to treat missing cells", ["error", "drop", *IMPUTATIONS])] = "error"
    """drop leaves out the rows that have a missing cell. median and mean fill it in from training rows."""
    categorical: Literal["error", "onehot"] | list[Scalar] = "error"
    """onehot encodes every text column. A list of columns encodes those too, whatever they hold."""
    dense: bool = False
    """Hold the rows of a LIBSVM file as a dense matrix."""
    encoding: str = "utf-8"
    header: bool | None = None
    """Whether a table's first row names its columns, where that is not evident."""
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    sheet: Text | None = None
    """The sheet of a workbook, by name. The default is the one visible sheet that holds a table."""
    transposed: bool | None = None
    """Whether the table has a row for each feature, and a column for each sample."""

    _trained: Layout | None = None

    def for_model(self, layout: Layout) -> Self:
        """These options, for new rows. Where they say nothing, the way of the training file holds."""
        options = self.model_copy()
        options._trained = layout
        return options

    def with_rows_in_pandas(self) -> Self:
        """Only as the rows are read, since a study knows them by the identity of what it was given."""
        rows = {key: in_pandas(getattr(self, key)) for key in ("X", "y", "groups", "weights")}
        columns = {name: in_pandas(values) for name, values in self.columns.items()}
        require_same_order(rows, columns)
        changes = {key: value for key, value in rows.items() if value is not None}
        return self.model_copy(update=changes | ({"columns": columns} if columns else {}))

    @property
    def trained(self) -> Layout | None:
        return self._trained

    @model_validator(mode="before")
    @classmethod
    def _rows_alone(cls, given: Any) -> Any:
        is_rows = is_frame_or_series(given) or hasattr(given, "shape") or hasattr(given, "X_test")
        return {"X": given} if is_rows else given

    @field_validator("test", mode="before")
    @classmethod
    def _file_or_fraction(cls, test: Any) -> Any:
        if test is None or isinstance(test, os.PathLike):
            return test
        if is_frame_or_series(test):
            raise ValueError("should be a file, or a fraction such as 0.25. It does not take rows in memory.")
        fraction = as_number(_scalar(test))
        if fraction is None:
            return Path(test)
        if not 0 < fraction < 1:
            raise ValueError(f"should be a file, or a fraction between 0 and 1 such as 0.25, not {test}.")
        return fraction

    @field_validator("columns", mode="before")
    @classmethod
    def _arguments_with_columns(cls, columns: Any) -> Any:
        columns = in_pandas(columns)
        if not hasattr(columns, "items") or getattr(columns, "ndim", 2) != 2:
            raise ValueError(f"should give each argument its column, as in {{z: sex}}, not {columns!r:.60}.")
        for name in columns:
            check_column_name(name)
        return dict(columns.items())

    @field_validator("scale")
    @classmethod
    def _no_scaling(cls, scale: str | None) -> str | None:
        return None if scale == "none" else scale

    @field_validator("classes")
    @classmethod
    def _two_sides(cls, classes: list[list[Any]] | None) -> Any:
        if classes is not None and (len(classes) < 2 or not all(classes)):
            raise ValueError("should be two or more labels, as in [a, b], or groups, as in [[a, b], [c]].")
        return classes

    @field_validator("categorical", mode="before")
    @classmethod
    def _word_or_columns(cls, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return list(map(_scalar, value))
        word = canonical(value).replace("_", "")
        if word not in ("error", "onehot"):
            raise ValueError(f"should be onehot, or a list of columns, but it is {value!r:.60}.")
        return word

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)
        except LookupError:
            raise ValueError(f"unknown encoding '{encoding}'. Common ones are cp1252 and utf-16.") from None
        return encoding

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, delimiter: str | None) -> str | None:
        delimiter = _DELIMITER_NAMES.get(canonical(delimiter), delimiter)
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n' or not delimiter.isascii()):
            raise ValueError("should be one character such as ';', or the word tab or space.")
        return delimiter

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        given = [key for key in ("path", "builtin", "generate", "X") if getattr(self, key) is not None]
        if self.y is not None and self.X is None:
            raise key_error("y", "y goes with X. In a file, `label` names the column of labels.")
        if not given:
            raise ValueError("say where the data comes from, with path, builtin or generate.")
        if len(given) > 1:
            raise key_error(given[1], f"give one source of data, not both {given[0]} and {given[1]}.")
        return self


def data_options(given: dict[str, Any]) -> DataOptions:
    try:
        return DataOptions.model_validate({key: value for key, value in given.items() if value is not None})
    except ValidationError as error:
        place, message = explain(error.errors()[0])
        keys = ".".join(key for key in place if isinstance(key, str))
        raise InputError(f"{keys}: {message}" if keys else message) from None
