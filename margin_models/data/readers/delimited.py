"""Delimited text. Its first lines tell its form, and pandas reads the cells.

A long file that proves regular is left to pandas alone. Any other is first checked record by record.
"""

import io
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...errors import InputError
from ...linalg.arrays import Array
from ...utils.library_warnings import recorded_warnings
from ..layout import Layout, Reading
from ..options import DataOptions
from ..tables.file_rows import Table
from .decimal_marks import Marks, doubt_about, find_marks
from .delimiters import find_delimiter
from .headers import is_number
from .outline import Outline, outline_of
from .records import Delimited, TextRecord
from .single_quotes import with_double_quotes
from .text import Text
from .transposed import is_transposed, row_like_labels, turned

# Before 3.1, pandas gets the last bit of a number right only on request.
_PANDAS_VERSION = tuple(map(int, pd.__version__.split(".")[:2]))
EXACT_NUMBERS = {"float_precision": "round_trip"} if _PANDAS_VERSION < (3, 1) else {}

_MarksOf = Callable[[list[str]], Marks]


class _Body(NamedTuple):
    outline: Outline
    cells: pd.DataFrame
    marks: Marks
    lines: Array


def read_delimited(source: str, text: Text, options: DataOptions, is_sheet: bool = False) -> Table:
    delimiter = "," if is_sheet else options.delimiter or find_delimiter(text.head, options.trained)
    text = with_double_quotes(text, delimiter)
    file = Delimited(source, delimiter, unit="row" if is_sheet else "line")
    transposed = is_transposed(file, text.head, options)
    if transposed:
        text = turned(file, _all_records(file, text), options)
        file = Delimited(source, delimiter, unit="column")
    saved_delimiter = None if is_sheet else delimiter
    marks_of = partial(find_marks, delimiter=saved_delimiter, options=options)
    body = _regular_body(file, text, options, marks_of) or _checked_body(file, text, options, marks_of)
    outline, cells, marks, lines = body
    if marks.doubtful:
        row = np.argmax((cells.astype(str).map(str.strip) == marks.doubtful).any(axis=1))
        raise file.error(lines[row], doubt_about(marks.doubtful))

    _refuse_rows_that_may_be_unticked(file, text, outline.width, options.trained)

    names = None if outline.headings is None else dict(enumerate(outline.headings[: outline.width]))
    cells, row_names = _without_padding(cells, names, options.trained)
    notes = list(outline.notes)
    if row_names is not None and not transposed:
        notes.append(f"column {row_names + 1} has no name and numbers the rows, so it is left out")
    if names:
        names = {column: names[column] for column in cells.columns}
    if marks.assumed:
        notes.append(
            f"as in training, the decimal mark is '{marks.decimal}', so {marks.assumed} is in thousands"
        )
    if outline.orange:
        cells = cells.astype({column: "category" for column in outline.orange.discrete if column in cells})

    def spelling(column: int) -> list[str]:
        records = {record.line: record for record in _all_records(file, text)}
        return [file.cells(records[line])[column] for line in lines.tolist()]

    labels_across = None if transposed else _labels_across(file, text, outline)
    if labels_across and not any(map(is_number, labels_across)):
        notes.append(
            f"the row '{labels_across[0]}' looks like labels. If columns are samples, set `transposed: true`"
        )
    reading = Reading(
        delimiter=saved_delimiter,
        decimal=marks.decimal,
        grouped=marks.grouped,
        header=options.header,
        unnamed_label=outline.unnamed_label,
        transposed=transposed,
    )
    return Table(
        source,
        lines,
        cells,
        names,
        spelling=spelling,
        looks_transposed=labels_across is not None,
        reading=reading,
        unit=file.unit,
        notes=tuple(notes),
        roles=outline.orange.roles if outline.orange else {},
    )


def _refuse_rows_that_may_be_unticked(
    file: Delimited, text: Text, width: int, trained: Layout | None
) -> None:
    """Empty rows are passed over. But where every column is of ticks, such a row may be one to predict."""
    features = trained.features if trained else ()
    if width != len(features) or not all(feature.has_ticks for feature in features):
        return
    for number, line in enumerate(text.whole().splitlines(), start=1):
        if line.count(file.delimiter) >= width - 1 and not line.strip(f'{file.delimiter} "'):
            raise file.error(
                number,
                "this row is empty, so it may have no ticks or be no row at all. "
                "Add a column that names each row, or delete this one.",
            )


def _labels_across(file: Delimited, text: Text, outline: Outline) -> list[str] | None:
    """They would be among the first rows, or in the last."""
    rows = outline.first_rows.rows
    last = [cell.strip(' "') for cell in text.last_line.split(file.delimiter)]
    return row_like_labels(rows if last in rows else [*rows, last])


def _all_records(file: Delimited, text: Text) -> list[TextRecord]:
    return file.records(text.whole().split("\n"))


def _checked_body(file: Delimited, text: Text, options: DataOptions, marks_of: _MarksOf) -> _Body:
    outline = outline_of(file, _all_records(file, text), options)
    rows = Text("\n".join(record.text for record in outline.body).encode())
    longest = max(record.length for record in outline.body)
    try:
        cells, marks = _parsed(
            file, rows, outline, marks_of, names=range(longest), usecols=range(outline.width)
        )
    except pd.errors.ParserError:
        raise file.error(
            outline.body[-1].line, "this row never ends. Is a quotation mark left open?"
        ) from None
    return _Body(outline, cells, marks, np.array([record.line for record in outline.body]))


def _regular_body(file: Delimited, text: Text, options: DataOptions, marks_of: _MarksOf) -> _Body | None:
    """None unless every line below the header is one whole row."""
    if not text.is_long:
        return None
    try:
        outline = outline_of(file, file.records(text.head), options)
        skipped = outline.body[0].line - 1
        if any(record.length != outline.width for record in outline.body):
            return None
        cells, marks = _parsed(file, text, outline, marks_of, names=range(outline.width), skiprows=skipped)
    except (InputError, pd.errors.ParserError):
        return None
    if len(cells) != text.count("\n") + 1 - skipped:
        return None
    texts = {column: _distinct_texts(cells[column]) for column in cells if cells[column].dtype.kind == "O"}
    # pandas fills a short row with empty cells.
    if any(not cell.strip() for cell in texts.get(outline.width - 1, ())):
        return None
    # Some of its releases cut a long row short, if that comes first in a chunk.
    delimiters = text.count(file.delimiter) - sum(line.count(file.delimiter) for line in text.head[:skipped])
    quoted = delimiters - len(cells) * (outline.width - 1)
    if quoted and quoted != sum("".join(map(str, cells[column])).count(file.delimiter) for column in texts):
        return None
    if _may_repeat_its_header(outline, texts):
        return None
    return _Body(outline, cells, marks, np.arange(len(cells)) + skipped + 1)


def _may_repeat_its_header(outline: Outline, texts: dict[int, list[str]]) -> bool:
    words = {name for name in outline.headings or () if name and not is_number(name)}
    if not words or len(texts) < len(words):
        return False
    return not words.isdisjoint(cell.strip() for cells in texts.values() for cell in cells)


def _distinct_texts(cells: pd.Series) -> list[str]:
    """Where pandas has read a column in chunks, some of them may have come out as numbers."""
    return [cell for cell in cells.unique().tolist() if isinstance(cell, str)]


def _parsed(
    file: Delimited, text: Text, outline: Outline, marks_of: _MarksOf, **part: Any
) -> tuple[pd.DataFrame, Marks]:
    """The first rows suggest a decimal mark. Any later cell that belies it comes out as text."""

    def read(decimal: str) -> pd.DataFrame:
        with recorded_warnings():  # pandas warns of mixed columns, which `cells` deals with.
            return pd.read_csv(
                text.file or io.BytesIO(text.content),
                compression=None,
                sep=file.delimiter,
                header=None,
                dtype={
                    column: object
                    for column in range(outline.width)
                    if column not in outline.first_rows.numeric
                },
                decimal=decimal,
                skipinitialspace=True,
                na_filter=False,
                **EXACT_NUMBERS,
                **part,
            )

    sampled = [cell for row in outline.sample for cell in row]
    likely = marks_of(sampled)
    cells = read(likely.decimal)
    # A number with nothing but the likely mark has no more to tell.
    plain = f"0123456789-+ {likely.decimal}"
    textual = (column for column, dtype in cells.dtypes.items() if dtype.kind == "O")
    unread = [
        cell.strip() for column in textual for cell in _distinct_texts(cells[column]) if cell.strip(plain)
    ]
    marks = marks_of(sampled + unread) if unread else likely
    return (cells if marks.decimal == likely.decimal else read(marks.decimal)), marks


def _without_padding(
    cells: pd.DataFrame, names: dict[int, str] | None, trained: Layout | None
) -> tuple[pd.DataFrame, int | None]:
    """Drop the columns that are wholly empty, and the nameless one in which pandas and R put row names.

    The second result is the place of that one.
    """
    nameless = [column for column in cells.columns if not (names and names[column])]
    text = [column for column, dtype in cells.dtypes[nameless].items() if dtype.kind == "O"]
    empty = [column for column in text if not any(str(cell).strip() for cell in cells[column])]
    if names is None and trained and trained.columns:
        # New rows go by position, and a column of the model's may happen to be empty in them.
        empty = [] if cells.shape[1] in (trained.columns, trained.columns - 1) else empty
    if empty:
        cells = cells.drop(columns=empty)
    first = cells.columns[0]
    if names and not names[first] and cells[first].dtype.kind != "f" and cells[first].is_unique:
        return cells.drop(columns=first), first
    return cells, None
