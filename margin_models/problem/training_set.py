"""The one door through which data enters a model: it is checked here, once."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypedDict

import numpy as np

from ..errors import InputError
from ..linalg.arrays import Array, Matrix, as_matrix, column_names, conversion_error, require_finite
from ..migrations import upgraded_when_unpickled
from ..utils.data_frames import in_pandas, require_same_order
from .kernels import Function, Kernel
from .labels import as_vector, encode, find_label

ClassWeight = Mapping[Any, float] | Literal["balanced"] | None
# The arguments of a user's function that we fill, so that no column may take their names.
RESERVED_NAMES = ("X", "y", "lam", "C", "K", "weights", "intercept")


class RowOptions(TypedDict, total=False):
    """The keyword arguments that every factory takes."""

    sample_weight: Any
    class_weight: ClassWeight
    intercept: bool
    positive: Any
    multiclass: str | None


@upgraded_when_unpickled
@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The rows of positive weight, with y = ±1 for two classes, and y = 0, 1, 2 … for more."""

    X: Matrix
    y: Array
    weights: Array
    intercept: bool
    kept: Array  # the caller's number of each row
    n_given: int
    labels: Array  # [negative, positive], as the caller wrote them
    feature_names: tuple[str, ...] | None
    uncertainty: Array  # for each column, the most that making doubles of it has changed an entry
    columns: Mapping[str, Array] = field(default_factory=dict)  # for a user's function: an entry for each row
    origin: Any = None  # the data package's `Origin`, which is only carried from here to the classifier
    # With a precomputed kernel, the column of each of the caller's rows. None if X has no other columns.
    kernel_columns: Array | None = None
    class_weights: Array | None = None  # of two classes, whose rows have no weights of their own

    @property
    def own_columns(self) -> Array:
        """With a precomputed kernel, the column of X that stands for each of these rows."""
        return self.kept if self.kernel_columns is None else self.kernel_columns[self.kept]

    @cached_property
    def is_unweighted(self) -> bool:
        """Whether each of the caller's rows has the weight 1."""
        return bool(np.count_nonzero(self.weights == 1) == self.n_given)

    @cached_property
    def note(self) -> str:
        if not self.uncertainty.any():
            return ""
        column = int(np.argmax(self.uncertainty))
        return (
            f"X[:, {column}] holds numbers that doubles round, by up to {self.uncertainty[column]:.2g}. "
            "The verdict allows for that. To lose nothing, subtract the column's least value first."
        )

    def spread(self, values: Array) -> Array:
        """One entry for each of the caller's rows: zero where the weight was zero."""
        if len(self.kept) == self.n_given:
            return values.astype(float, order="C")
        entries = np.zeros((self.n_given, *values.shape[1:]))
        entries[self.kept] = values
        return entries


def training_set(
    X: Any,
    y: Any,
    kernel: Kernel | None = None,
    *,
    sample_weight: Any = None,
    class_weight: ClassWeight = None,
    intercept: bool = True,
    positive: Any = None,
) -> TrainingSet:
    X, y, sample_weight = map(in_pandas, (X, y, sample_weight))
    require_same_order({"X": X, "y": y, "sample_weight": sample_weight})
    objects = kernel.objects_in(X) if isinstance(kernel, Function) else None
    matrix = as_matrix(X) if objects is None else objects
    n, d = matrix.shape
    if n == 0 or d == 0:
        raise InputError(f"X is empty: it has {n} rows and {d} features.")
    if objects is None:
        require_finite(matrix)
        uncertainty = conversion_error(X, matrix)
    else:
        uncertainty = np.zeros(d)
    codes, labels = encode(as_vector(y, "y", n), positive)
    places = np.maximum(codes, 0).astype(int)
    weights = np.ones(n) if sample_weight is None else as_weights(sample_weight, "sample_weight", n)
    _require_every_class(weights, places, labels)
    has_row_weights = not np.isin(weights, (0, 1)).all()
    factors = np.ones(len(labels))
    if class_weight is not None:
        factors = class_factors(class_weight, labels, np.bincount(places, weights))
        weights = weights * factors[places]
        _require_every_class(weights, places, labels)
    kept = np.flatnonzero(weights)
    if len(kept) < n:
        matrix = matrix[kept]
        codes = codes[kept]
        weights = weights[kept]
    return TrainingSet(
        X=matrix,
        y=codes,
        weights=weights,
        intercept=bool(intercept),
        kept=kept,
        n_given=n,
        labels=labels,
        feature_names=column_names(X),
        uncertainty=uncertainty,
        class_weights=None if has_row_weights or len(labels) > 2 else factors,
    )


def columns_at(columns: Mapping[str, Array], rows: Array) -> dict[str, Array]:
    return {name: values[rows] for name, values in columns.items()}


def check_column_name(name: object) -> None:
    if not isinstance(name, str):
        raise InputError(f"each key of `columns` is the name of an argument, and {name!r} is none.")
    if name in RESERVED_NAMES:
        raise InputError(
            f"'{name}' has a meaning of its own for a formulation. Give the column another name."
        )


def as_column(values: Any, name: str, count: int) -> Array:
    """A copy with one entry for each of `count` rows, by position, and of the type that it was given in."""
    try:
        column = np.array(values)
    except ValueError:  # Its entries are sequences of several lengths.
        column = np.fromiter(values, object)
    if column.ndim == 0:
        raise InputError(
            f"the column '{name}' must have an entry for each row, but it is {values!r:.60}. "
            "A single value belongs in `params`."
        )
    if len(column) != count:
        raise InputError(f"the column '{name}' has {len(column):,} entries, for {count:,} rows.")
    if column.dtype.kind == "U" and not isinstance(values, np.ndarray):
        entries = np.array(values, dtype=object)
        if not all(isinstance(entry, str) for entry in entries.flat):  # NumPy has made text of numbers.
            return entries
    return column


def as_weights(values: Any, name: str, count: int) -> Array:
    vector = as_vector(values, name, count)
    try:
        weights = vector.astype(float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold numbers.") from None
    if not np.isfinite(weights).all():
        raise InputError(f"{name} contains NaN or infinity.")
    if weights.min() < 0:
        raise InputError(f"{name} contains a negative weight, {weights.min():g}.")
    return weights


def class_factors(class_weight: ClassWeight, labels: Array, sizes: Array) -> Array:
    """`sizes` are what "balanced" evens out. A class of size 0 takes no part, and gets the factor 0."""
    if class_weight is None:
        return np.ones(len(labels))
    if isinstance(class_weight, str) and class_weight == "balanced":
        shares = np.count_nonzero(sizes) * sizes
        return np.divide(sizes.sum(), shares, out=np.zeros(len(labels)), where=sizes > 0)
    if not isinstance(class_weight, Mapping):
        raise InputError(f"class_weight must be 'balanced' or map labels to weights, not {class_weight!r}.")
    known = labels.tolist()
    given = {find_label(label, known, "class_weight"): factor for label, factor in class_weight.items()}
    return as_weights([given.get(label, 1.0) for label in known], "class_weight", len(known))


def _require_every_class(weights: Array, y: Array, labels: Array) -> None:
    for label, total in zip(labels.tolist(), np.bincount(y, weights), strict=True):
        if total == 0:
            left = "only one class" if len(labels) == 2 else "nothing to learn that class from"
            raise InputError(f"every row of class {label!r} has zero weight, which leaves {left}.")
