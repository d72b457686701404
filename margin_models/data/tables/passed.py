"""The option `columns`: what a user's formulation gets of each row, besides its features and label."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ...errors import InputError
from ...numerics.arrays import Array
from ...problem.training import as_column
from ..layout import Feature, Layout
from ..options import DataOptions
from . import cells
from .features import holds_text, near_twins
from .matching import columns_named
from .rows import FileRows, Table


class Column(NamedTuple):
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


def places_in(table: Table, options: DataOptions) -> dict[str, int]:
    """The table's column for each argument that names one."""
    places = {}
    for name, wanted in options.columns.items():
        if np.isscalar(wanted):
            places[name], *namesakes = table.find(wanted, f"columns.{name}")
            if namesakes:
                raise table.error(
                    f"columns.{name} names '{wanted!s}', but several columns do. Give its number."
                )
    return places


def described(table: Table, options: DataOptions) -> tuple[tuple[str, Feature], ...]:
    """What a layout keeps, to know these columns in another file."""
    return tuple(
        (name, Feature(place=table.columns.index(column), name=table.unique_names.get(column)))
        for name, column in places_in(table, options).items()
    )


def read_columns(rows: FileRows, options: DataOptions) -> dict[str, Column]:
    columns = {}
    for name, wanted in options.columns.items():
        if not np.isscalar(wanted):
            try:
                columns[name] = _as_given(as_column(wanted, name, len(rows.lines)), f"column '{name}'")
            except InputError as error:
                raise rows.error(str(error)) from None
        elif isinstance(rows, Table):
            column = places_in(rows, options)[name]
            columns[name] = _read(rows, column, options, from_python=options.X is not None)
        else:
            raise rows.error(f"`columns.{name}` names a column, and this data has no named columns.")
    return columns


def read_test_columns(rows: FileRows, layout: Layout, options: DataOptions) -> dict[str, Column]:
    """Those that a test file has. No prediction needs them, so it may lack any."""
    if not isinstance(rows, Table):
        return {}
    columns = {}
    for name, feature in layout.passed:
        if rows.names and feature.name is not None:
            (column,) = columns_named(rows, [feature.name])
        else:
            column = rows.columns[feature.place] if len(rows.columns) == layout.columns else None
        if column is not None:
            columns[name] = _read(rows, column, options, from_python=False)
    return columns


def rows_with_gaps(rows: FileRows, columns: dict[str, Column], used: Array, may_drop: bool) -> Array:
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


def _as_given(values: Array, description: str) -> Column:
    return Column(values, pd.isna(values).reshape(len(values), -1).any(axis=1), description)


def _read(table: Table, column: int, options: DataOptions, from_python: bool) -> Column:
    series = table.cells[column]
    description = table.describe(column)
    if from_python:
        # With a gap in them, pandas would make fractions of whole numbers.
        filled = series.fillna(series.dtype.type(0)) if cells.is_numeric(series) else series
        return Column(np.array(filled), series.isna().to_numpy(), description)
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
    return Column(numbers.astype(int) if is_whole else numbers, missing, description)
