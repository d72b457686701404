"""From `penalty_factor` and `penalty_groups`, as users write them, to positions among the features."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ..data import Dataset
from ..errors import InputError, finite_number, listing, suggestion
from ..linalg.arrays import Array
from ..problem.penalties import ElasticNet, Ridge, penalty_of
from ..problem.penalty_sum import PenaltySum
from ..utils.data_frames import in_pandas

CATEGORICAL = "categorical"
# A factor for each feature, in order; or a mapping or Series from names or positions to factors.
PenaltyFactor = Iterable[float] | Mapping[Any, float] | None
# Lists of names or positions, or "categorical".
PenaltyGroups = Iterable[Iterable[Any]] | str | None
Groups = tuple[tuple[int, ...], ...]

_GROUPS_EXAMPLE = f"a list of lists of features, such as [[0, 1], [2, 3]], or '{CATEGORICAL}'"


@dataclass(frozen=True)
class Columns:
    """The ways in which a user can refer to the columns of X."""

    count: int
    labels: tuple[Any, ...] = ()  # one for each column, or none. A data frame's need not be text.
    text_columns: Groups | None = None  # the levels of each; None where X does not say
    levels_by_name: Mapping[str, tuple[int, ...]] = field(default_factory=dict)

    @classmethod
    def of(cls, X: Any, count: int) -> "Columns":
        """Of an array, a data frame or a Dataset that has `count` features."""
        if not isinstance(X, Dataset):
            return cls(count, tuple(X.columns) if isinstance(X, pd.DataFrame) else ())
        text_columns = tuple(tuple(range(span.start, span.stop)) for span in X._layout.encoded_columns)
        names = [feature.name for feature in X._layout.features if feature.categories]
        levels_by_name = {name: levels for name, levels in zip(names, text_columns, strict=True) if name}
        return cls(count, X.feature_names or (), text_columns, levels_by_name)

    def describe(self, position: int) -> str:
        if self.labels and isinstance(self.labels[position], str):
            return f"'{self.labels[position]}'"
        return f"feature {position}"

    def positions(self, key: Any, option: str, prefer_label: bool = False) -> tuple[int, ...]:
        """Those that a name or a position stands for. A text column has one for each of its levels."""
        if type(key) is int and 0 <= key < self.count and key not in self._positions_by_label:
            return (key,)  # Groups may list many thousands, and the checks below cost more than their solve.
        if isinstance(key, bool | np.bool_):
            raise InputError(f"{option} takes the names or positions of features, not the truth value {key}.")
        if isinstance(key, Integral):
            return (self._numbered(int(key), option, prefer_label),)
        if isinstance(key, str) and key in self.levels_by_name:
            return self.levels_by_name[key]
        if (position := self._labelled(key, option)) is not None:
            return (position,)
        if not isinstance(key, str):
            raise InputError(f"{option} takes the names or positions of features, and {key!r} is neither.")
        names = [label for label in (*self.levels_by_name, *self.labels) if isinstance(label, str)]
        if not names:
            raise InputError(
                f"{option} names the feature '{key}', but the columns of X have no names. "
                "Give its position, counted from 0, or use data with named columns."
            )
        raise InputError(f"{option} names the unknown feature '{key}'. {suggestion(key, names)}")

    @cached_property
    def _positions_by_label(self) -> dict[Any, list[int]]:
        positions = defaultdict(list)
        for position, label in enumerate(self.labels):
            positions[label].append(position)
        return positions

    def _labelled(self, key: Any, option: str) -> int | None:
        try:
            positions = self._positions_by_label.get(key, [])
        except TypeError:  # What cannot be hashed is no label.
            return None
        if len(positions) > 1:
            raise InputError(f"{option} names {key!r}, but several columns have that name. Rename them.")
        return positions[0] if positions else None

    def _numbered(self, number: int, option: str, prefer_label: bool) -> int:
        """A data frame's labels may be whole numbers too. We do not guess where the two readings differ."""
        labelled = self._labelled(number, option)
        is_position = 0 <= number < self.count
        if labelled is None and not is_position:
            raise InputError(
                f"{option} has the position {number}, which is out of range: "
                f"the {self.count:,} features count from 0 to {self.count - 1}."
            )
        if labelled is None:
            return number
        if is_position and labelled != number and not prefer_label:
            raise InputError(
                f"in {option}, {number} may be a position, or the label of the column at position "
                f"{labelled}. Make the labels text, with X.rename(columns=str), or give X.to_numpy()."
            )
        return labelled


def penalty_from(
    l1_ratio: float, penalty_factor: PenaltyFactor, penalty_groups: PenaltyGroups, columns: Columns
) -> PenaltySum:
    """The penalty in its simplest form, so that equal penalties look alike."""
    factors, groups = by_position(penalty_factor, penalty_groups, columns)
    if l1_ratio == 0:  # A sum of squares is the same however it is grouped.
        groups = ()
    if not groups and np.all(factors == 1):
        return PenaltySum(penalty_of(l1_ratio))
    factors.setflags(write=False)
    return PenaltySum(penalty_of(l1_ratio), factors, groups)


def is_from_l1_ratio(penalty: PenaltySum) -> bool:
    """Whether `l1_ratio` says all there is to say of its term. A subclass may be any other function."""
    return type(penalty.term) in (Ridge, ElasticNet)


def by_position(
    penalty_factor: PenaltyFactor, penalty_groups: PenaltyGroups, columns: Columns
) -> tuple[Array, Groups]:
    """A factor for each feature, and the groups of more than one feature, in sorted order."""
    factors = _factors(in_pandas(penalty_factor), columns)
    groups = _groups(penalty_groups, columns)
    for first, *others in groups:
        for other in others:
            if factors[other] != factors[first]:
                raise InputError(
                    f"the features of a group must have the same penalty_factor, but "
                    f"{columns.describe(first)} has {factors[first]:g} and "
                    f"{columns.describe(other)} has {factors[other]:g}."
                )
    return factors, groups


def _factors(given: Any, columns: Columns) -> Array:
    if given is None:
        return np.ones(columns.count)
    if isinstance(given, Mapping) or _has_an_index_of_its_own(given):
        return _factors_by_key(given, columns)
    if not _is_collection(given) or isinstance(given, set | frozenset) or getattr(given, "ndim", 1) != 1:
        raise InputError(
            "penalty_factor must be a list with a number for each feature, "
            f"or a mapping such as {{'age': 0}}, not {given!r:.60}."
        )
    values = list(given)
    if len(values) != columns.count:
        advice = " A text column has a feature for each of its levels." if columns.text_columns else ""
        raise InputError(
            f"penalty_factor has the wrong length: {len(values):,} entries, "
            f"for {columns.count:,} features.{advice}"
        )
    if isinstance(given, pd.Series):
        return _factors_by_key(given, columns)
    return np.array([_factor(value, columns.describe(position)) for position, value in enumerate(values)])


def _has_an_index_of_its_own(given: Any) -> bool:
    """A Series that was made from a list must be as complete as that list."""
    return isinstance(given, pd.Series) and not given.index.equals(pd.RangeIndex(len(given)))


def _factors_by_key(given: Any, columns: Columns) -> Array:
    chosen: dict[int, float] = {}
    for key, value in given.items():
        for position in columns.positions(key, "penalty_factor", prefer_label=isinstance(given, pd.Series)):
            feature = columns.describe(position)
            factor = _factor(value, feature)
            if chosen.setdefault(position, factor) != factor:
                raise InputError(
                    f"penalty_factor gives {feature} two factors, {chosen[position]:g} and {factor:g}."
                )
    factors = np.ones(columns.count)
    factors[list(chosen)] = list(chosen.values())
    return factors


def _factor(value: Any, feature: str) -> float:
    if isinstance(value, np.generic):
        value = value.item()
    factor = finite_number(f"the penalty_factor of {feature}", value)
    if factor < 0:
        raise InputError(
            f"the penalty_factor of {feature} is negative, {factor:g}. 0 leaves a feature unpenalised."
        )
    return factor


def _groups(given: Any, columns: Columns) -> Groups:
    if given is None:
        return ()
    if isinstance(given, str) and given == CATEGORICAL:
        groups = list(_text_columns(columns))
    elif _is_collection(given):
        groups = [_members(group, columns) for group in given]
    else:
        raise InputError(f"penalty_groups must be {_GROUPS_EXAMPLE}, not {given!r:.60}.")
    memberships = np.bincount([position for group in groups for position in group], minlength=1)
    if repeated := [columns.describe(int(position)) for position in np.flatnonzero(memberships > 1)]:
        raise InputError(
            f"penalty_groups must not overlap, but they hold {listing(repeated)} more than once."
        )
    return tuple(sorted(tuple(sorted(group)) for group in groups if len(group) > 1))


def _members(group: Any, columns: Columns) -> tuple[int, ...]:
    if isinstance(group, str) and group in columns.levels_by_name:
        return columns.levels_by_name[group]
    if not _is_collection(group):
        raise InputError(
            f"penalty_groups must be {_GROUPS_EXAMPLE}, but one of its entries is {group!r:.60}."
        )
    keys = in_pandas(group)
    members = tuple(position for key in keys for position in columns.positions(key, "penalty_groups"))
    if not members:
        raise InputError("penalty_groups has an empty group.")
    return members


def _text_columns(columns: Columns) -> Groups:
    if columns.text_columns is None:
        raise InputError(
            f"penalty_groups='{CATEGORICAL}' ties the levels of each text column, and an array or a data "
            "frame of numbers has none. Give a Dataset from `load`, or list the groups."
        )
    if not columns.text_columns:  # No error, since a study may ask the same of several data sets.
        warnings.warn(
            f"penalty_groups='{CATEGORICAL}' has nothing to tie: this data has no text column. "
            "For a column of numeric codes, set the data option `categorical`.",
            stacklevel=2,
        )
    return columns.text_columns


def _is_collection(value: Any) -> bool:
    if isinstance(value, str | bytes | Mapping):
        return False
    return isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0
