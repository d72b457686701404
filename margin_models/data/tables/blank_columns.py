"""Columns in which an empty cell is no gap: those of ticks, and those that hold nothing at all."""

import itertools
import re

import numpy as np
import pandas as pd

from ...errors import listing
from ..options import IMPUTATIONS, DataOptions
from . import cells
from .detection_limits import are_censored
from .file_rows import Table
from .spellings import spelling_key

# The marks that would otherwise be read as numbers, or as gaps among numbers.
_TICKS = {1, "true", "-", "."}
_REMARKS = re.compile(r"note|comment|remark|^unnamed|^$", re.IGNORECASE)


def empty_columns(table: Table, columns: list[int]) -> list[int]:
    def is_empty(column: int) -> bool:
        entries = table.cells[column]
        if cells.is_numeric(entries):
            return bool(pd.isna(entries.iloc[0]) and entries.isna().all())
        first = entries.iloc[0]
        could_be_gap = first.strip() in cells.GAPS if isinstance(first, str) else pd.isna(first) is True
        return could_be_gap and bool(pd.isna(cells.categories(table, column)).all())

    return list(filter(is_empty, columns)) if len(table.lines) else []


def without_empty_ends(table: Table, columns: list[int], options: DataOptions) -> list[int]:
    """Those among which the label is first or last.

    An empty column at an end may be that of the labels. So it stays, unless its heading is for remarks, or
    the next column is text that could not be a feature.
    """

    def from_first_candidate(ordered: list[int]) -> list[int]:
        empty = list(itertools.takewhile(lambda column: empty_columns(table, [column]), ordered))
        rest = ordered[len(empty) :]
        if not empty or len(rest) < 2:
            return ordered
        are_remarks = all(_REMARKS.search((table.names or {}).get(column, "")) for column in empty)
        is_no_feature = options.categorical == "error" and cells.numbers(table, rest[0]).is_text.any()
        return rest if are_remarks or is_no_feature else ordered

    return from_first_candidate(from_first_candidate(columns)[::-1])[::-1]


def unticked(table: Table, column: int, options: DataOptions, is_text: bool) -> str | None:
    """In a column that has one value, the cell that stands for its absence. None for any other column.

    Filled in, such a column would have that value in every row.
    """
    entries = table.cells[column]
    if cells.is_numeric(entries) and not (entries.hasnans and entries.min() == entries.max()):
        return None
    codes, texts = cells.distinct_cells(table, column)
    present = pd.Series(np.array(texts, dtype=object)[codes]).value_counts().index
    gap_words = cells.gap_words(table, column)
    gaps = [text for text in present if text in gap_words]
    if not gaps:
        return None
    values = [text for text in present if text not in gap_words]
    marks = {spelling_key(text, table.decimal) for text in values}
    would_be_filled = options.missing in IMPUTATIONS and options.categorical != "error"
    if len(marks) != 1 or not (is_text or would_be_filled or marks <= _TICKS) or are_censored(values):
        return None
    # Where a file declares several levels, it has its own way to say "no".
    if "" in gaps and len(table.levels.get(column, ())) < 2:
        return ""
    return gaps[0] if is_text and options.missing in IMPUTATIONS else None


def note_on_empty(table: Table, columns: list[int]) -> list[str]:
    if not columns:
        return []
    fact = "is empty, and is" if len(columns) == 1 else "are empty, and are"
    return [f"{listing(map(table.describe, columns))} {fact} left out"]
