"""Rows and frames as CSV, and as tables for a paper."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from ..study.record import LIKE_A_FORMULA
from ..study.rows import Row, as_pairs
from .fit_table import columns_for, legend
from .row_labels import Labels
from .table import Cell, Heading, Line, TextTable
from .wording import written


def as_csv(rows: Iterable[Mapping[str, Any]], fields: Sequence[str]) -> str:
    def cell(value: object) -> object:
        if isinstance(value, list):
            value = json.dumps(value)
        elif isinstance(value, dict):
            value = as_pairs(value)
        if isinstance(value, str) and re.match(LIKE_A_FORMULA, value):
            return f"'{value}"
        return value

    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(fields)
    writer.writerows([cell(row[name]) for name in fields] for row in rows)
    return text.getvalue()


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def frame_as_csv(frame: pd.DataFrame) -> str:
    return as_csv(_records(frame), list(frame))


def fits_table(rows: list[Row], metric: str) -> TextTable:
    """To save room, words that all rows share stand once, below, and the selected row is marked."""
    labels = Labels(rows)
    columns = [column for column in columns_for(rows, labels, metric) if column.heading != "chosen"]
    shared = [column for column in columns if not column.numeric and column.is_constant(rows)]
    notes = legend([Row(row | {"best": None}) for row in rows])  # No column shows which are best.
    if 0 < len(shared) < len(columns):
        columns = [column for column in columns if column not in shared]
        common = ", ".join(f"{column.heading} {column.cell(rows[0])}" for column in shared)
        notes.insert(0, f"In every fit: {common}.")
    headings = [Heading(column.heading, numeric=column.numeric) for column in columns]
    lines = [
        Line(
            "", [Cell(column.cell(row), marked=bool(row.selected)) for column in columns], labels.section(row)
        )
        for row in rows
    ]
    return TextTable("", "", headings, lines, notes, mark="the selected fit", flush_right=True)


def frame_table(frame: pd.DataFrame) -> TextTable:
    def cell(value: object) -> Cell:
        return Cell() if value is None else Cell(written(value))

    frame = frame.dropna(axis="columns", how="all") if len(frame) else frame
    headings = [Heading(name, numeric=pd.api.types.is_numeric_dtype(frame[name])) for name in frame]
    lines = [Line("", list(map(cell, record.values()))) for record in _records(frame)]
    return TextTable("", "", headings, lines, flush_right=True)
