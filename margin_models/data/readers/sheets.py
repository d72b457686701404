"""Which of a workbook's sheets holds the table."""

from pathlib import Path

import pandas as pd

from ...errors import InputError, listing, suggestion
from .headers import is_number
from .records import SAMPLE_LINES

_FEWEST_ROWS = 4

_Rows = list[list[str]]


def choose_sheet(file: Path, book: pd.ExcelFile, named: str | None, trained: str | None) -> str:
    """The one that is named, or the training file's, or else the only one in view that holds a table."""
    sheets = book.sheet_names
    if named is not None:
        if named not in sheets:
            raise InputError(f"{file}: there is no sheet '{named}'. {suggestion(named, sheets)}")
        return named
    if len(sheets) == 1:
        return sheets[0]
    rows = {sheet: _wide_rows(book, sheet) for sheet in sheets}
    filled = [sheet for sheet in sheets if rows[sheet]]
    filled = [sheet for sheet in filled if not _is_codebook(sheet, rows)] or filled
    if trained is not None and trained in filled:
        return trained
    shown = [sheet for sheet in sheets if book.book[sheet].sheet_state == "visible"] or sheets
    tables = [sheet for sheet in filled if _is_like_data(rows[sheet])] or filled or shown[:1]
    in_view = [sheet for sheet in tables if sheet in shown]
    if len(in_view) == 1:
        return in_view[0]
    choices = in_view or tables
    cause = "several sheets hold a table" if in_view else "only hidden sheets hold a table"
    names = listing(map(repr, choices), most=len(choices))
    raise InputError(f"{file}: {cause} ({names}). Say which to read, as in `sheet: {choices[0]!r}`.")


def _wide_rows(book: pd.ExcelFile, sheet: str) -> _Rows:
    """Of the first rows, those with two cells or more. A title or a line of notes has one."""
    frame = pd.read_excel(book, sheet, header=None, dtype=object, na_filter=False, nrows=SAMPLE_LINES)
    rows = ([str(cell).strip() for cell in row] for row in frame.to_numpy())
    return [row for row in rows if sum(map(bool, row)) > 1]


def _is_like_data(rows: _Rows) -> bool:
    """Data has a column of numbers, or one whose values recur. Notes in two columns have neither."""
    if len(rows) < _FEWEST_ROWS:
        return False
    columns = (list(filter(None, column)) for column in zip(*rows[1:], strict=True))
    return any(
        2 * sum(map(is_number, cells)) > len(rows) or len(set(cells)) < len(cells) for cells in columns
    )


def _is_codebook(sheet: str, rows: dict[str, _Rows]) -> bool:
    """It has a row for each column of another sheet, and little else."""
    own = rows[sheet]
    headers = [
        {cell for cell in other[0] if cell and not is_number(cell)}
        for name, other in rows.items()
        if other and name != sheet
    ]
    return any(
        2 * len(names.intersection(column)) > max(len(own), len(names), 2)
        for names in headers
        for column in zip(*own, strict=True)
    )
