"""The option `columns`: what a user's formulation gets of each row, besides its features and label."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...errors import InputError
from ...linalg.arrays import Array
from ...problem.training_set import as_column
from ..layout import Feature, Layout
from ..options import DataOptions
from . import cells
from .feature_matrix import holds_text, near_twins
from .file_rows import FileRows, Table
from .matching import columns_named


class ExtraColumn(NamedTuple):
    """It has an entry for each of the file's rows. One that is missing means nothing."""

    values: Array
    missing: Array
    description: str

    def at(self, rows: Array) -> Array:
        """With None for what is missing."""
        values = self.values[rows]
        missing = self.missing[rows]
        if missing.any():
            values = values.astype(object)
            values[missing] = None
        return values

    def notes(self, rows: Array) -> list[str]:
        entries = self.values[rows].flat if self.values.dtype.kind in "OU" else ()
        return near_twins(self.description, sorted({entry for entry in entries if isinstance(entry, str)}))


def places_in(table: Table, options: DataOptions) -> dict[str, list[int]]:
    """The table's columns for each argument that names any."""
    return {
        name: [_place_of(table, each, name) for each in named]
        for name, wanted in options.columns.items()
        if (named := _columns_named_by(wanted, table))
    }


def _columns_named_by(wanted: Any, table: Table) -> list[Any]:
    """A list with an entry for each row holds the values themselves, unless all are names of columns."""
    if np.isscalar(wanted):
        return [wanted]
    if not isinstance(wanted, list | tuple) or not all(isinstance(each, str | int) for each in wanted):
        return []
    are_names = set(wanted) <= set(table.unique_names.values())
    are_distinct = len(set(wanted)) == len(wanted)
    return list(wanted) if are_distinct and (are_names or len(wanted) != len(table.lines)) else []


def _place_of(table: Table, wanted: Any, name: str) -> int:
    place, *namesakes = table.find(wanted, f"columns.{name}")
    if namesakes:
        raise table.error(f"columns.{name} names '{wanted!s}', but several columns do. Give its number.")
    return place


def described(table: Table, options: DataOptions) -> tuple[tuple[str, Feature], ...]:
    """What a layout keeps, to know these columns in another file."""
    return tuple(
        (name, Feature(place=table.columns.index(column), name=table.unique_names.get(column)))
        for name, columns in places_in(table, options).items()
        for column in columns
    )


def read_columns(rows: FileRows, options: DataOptions) -> dict[str, ExtraColumn]:
    places = places_in(rows, options) if isinstance(rows, Table) else {}
    columns = {}
    for name, wanted in options.columns.items():
        if isinstance(rows, Table) and name in places:
            parts = [_read(rows, place, options, from_python=options.X is not None) for place in places[name]]
            columns[name] = _as_wanted(parts, wanted)
        elif np.isscalar(wanted):
            raise rows.error(f"`columns.{name}` names a column, and this data has no named columns.")
        else:
            try:
                columns[name] = _as_given(as_column(wanted, name, len(rows.lines)), f"column '{name}'")
            except InputError as error:
                raise rows.error(str(error)) from None
    return columns


def read_test_columns(rows: FileRows, layout: Layout, options: DataOptions) -> dict[str, ExtraColumn]:
    """Those that a test file has. No prediction needs them, so it may lack any."""
    if not isinstance(rows, Table):
        return {}
    columns = {}
    for name, wanted in options.columns.items():
        places = [_place_in(rows, feature, layout) for key, feature in layout.passed if key == name]
        parts = [_read(rows, place, options, from_python=False) for place in places if place is not None]
        if parts and len(parts) == len(places):
            columns[name] = _as_wanted(parts, wanted)
    return columns


def _place_in(table: Table, feature: Feature, layout: Layout) -> int | None:
    if table.names and feature.name is not None:
        return columns_named(table, [feature.name])[0]
    return table.columns[feature.place] if len(table.columns) == layout.columns else None


def _as_wanted(parts: list[ExtraColumn], wanted: Any) -> ExtraColumn:
    """A list of columns makes a matrix, even if it has only one."""
    if np.isscalar(wanted):
        return parts[0]
    are_numbers = all(part.values.dtype.kind in "biuf" for part in parts)
    values = np.stack([part.values if are_numbers else part.values.astype(object) for part in parts], axis=1)
    missing = np.any([part.missing for part in parts], axis=0)
    return ExtraColumn(values, missing, " or ".join(part.description for part in parts))


def rows_with_gaps(rows: FileRows, columns: dict[str, ExtraColumn], used: Array, may_drop: bool) -> Array:
    """For each of the file's rows, whether it is `used` and lacks an entry."""
    gaps = np.zeros(len(rows.lines), dtype=bool)
    for name, column in columns.items():
        gaps[used] |= column.missing[used]
        if gaps.any() and not may_drop:
            raise rows.error(
                f"the entry for `{name}` is missing, and `columns` are never filled in. "
                "Set `missing: drop` to leave out such rows.",
                np.argmax(gaps),
                column.description,
            )
    return gaps


def _as_given(values: Array, description: str) -> ExtraColumn:
    return ExtraColumn(values, pd.isna(values).reshape(len(values), -1).any(axis=1), description)


def _read(table: Table, column: int, options: DataOptions, from_python: bool) -> ExtraColumn:
    series = table.cells[column]
    description = table.describe(column)
    if from_python:
        # With a gap in them, pandas would make fractions of whole numbers.
        filled = series.fillna(series.dtype.type(0)) if cells.is_numeric(series) else series
        return ExtraColumn(np.array(filled), series.isna().to_numpy(), description)
    listed = options.categorical if isinstance(options.categorical, list) else []
    is_listed = any(column in table.find(wanted, "categorical") for wanted in listed)
    if is_listed or holds_text(table, column):
        meant = cells.MISSING_WORDS if is_listed and options.missing == "error" else ()
        return _as_given(cells.categories(table, column, meant), description)
    numbers, is_text, _ = cells.numbers(table, column)
    faulty = is_text | np.isinf(numbers)
    if faulty.any():
        row = int(np.argmax(faulty))
        raise table.error(
            f"'{series.iloc[row]}' is not a finite number. Correct it, or set "
            f"`categorical: [{table.option_for(column)}]` to pass the column as text.",
            row,
            description,
        )
    if cells.is_numeric(series) and not series.hasnans:
        return _as_given(np.array(series), description)
    missing = np.isnan(numbers)
    numbers = np.where(missing, 0, numbers)
    is_whole = np.all((np.abs(numbers) < 2**53) & (numbers == np.rint(numbers)))
    return ExtraColumn(numbers.astype(int) if is_whole else numbers, missing, description)
