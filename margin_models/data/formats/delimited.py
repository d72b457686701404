"""Delimited text. This finds its delimiter and decimal mark and checks its rows; pandas reads the cells."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...errors import InputError
from ...plumbing.warnings import overheard
from ..options import DataOptions
from ..tables.rows import Table
from .headers import FirstRows, is_number
from .orange import declared

# In order of preference. A semicolon or tab comes before the comma, which may be a decimal mark.
_DELIMITERS = ";\t,| "
# Before 3.1, pandas gets the last bit of a number right only on request.
_PANDAS_VERSION = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT_NUMBERS = {"float_precision": "round_trip"} if _PANDAS_VERSION < (3, 1) else {}
_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 200_000


@dataclass(frozen=True, slots=True)
class _Record:
    line: int  # from 1
    text: str
    length: int  # its cells
    filled: int  # its cells up to the last that is not empty


def _split(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _cells(text: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(_split([text], delimiter), [])]


def _tidied(lines: list[str], delimiter: str) -> list[str]:
    return [line.replace("\t", " ").strip() for line in lines] if delimiter == " " else lines


def _sample_size(lengths: Iterable[int]) -> int:
    totals = itertools.accumulate(itertools.islice(lengths, _SAMPLE_LINES))
    return max(sum(total < _SAMPLE_CHARACTERS for total in totals), 8)


def read_delimited(source: str, text: str, options: DataOptions, unit: str = "line") -> Table:
    def error(record: _Record, message: str) -> InputError:
        return InputError(f"{source}, {unit} {record.line}: {message}")

    lines = text.split("\n")
    try:
        delimiter = options.delimiter or _delimiter(lines)
        records = list(_records(_tidied(lines, delimiter), delimiter))
    except csv.Error as reason:
        raise InputError(f"{source}: not a table ({reason}). Is a quotation mark left open?") from None
    if not records:
        raise InputError(f"{source}: the file is empty.")
    length = _commonest_length(records)
    records = [record for record in records if record.length == length or not record.text.startswith("#")]
    size = _sample_size(len(record.text) for record in records)
    sample = [_cells(record.text, delimiter)[: max(length, record.filled)] for record in records[:size]]
    first_rows = FirstRows(sample, length)
    orange = declared(sample)
    header_at: int | None
    if orange:
        header_at = 0
        start = orange.rows
    else:
        header_at, start = first_rows.divide(options.header)
    header = None if header_at is None else records[header_at]
    body = records[start:]
    if not body:
        raise InputError(f"{source}: the file has no rows of data.")

    headed_body = body if header is None else [header, *body]
    width = max((record.filled for record in headed_body if record.length == length), default=length)
    headings = None
    if header_at is not None:
        headings = orange.names if orange else sample[header_at]
    if header and headings and header.length == width - 1 and _has_row_names(body, delimiter):
        headings = ["", *headings]
    elif header is not None and not header.filled <= width <= header.length:
        message = f"the header has {header.filled} names, but the rows have {width} cells. Name every column."
        raise error(header, message)
    for record in body:
        if record.length < width or record.filled > width:
            raise error(record, _wrong_width(record, width, delimiter))

    content = "\n".join(record.text for record in body)
    decimal = options.decimal or _decimal_mark(content, delimiter)
    if len(decimal) > 1:
        raise error(
            next(record for record in body if decimal in record.text),
            f"'{decimal}' may have a decimal comma or a comma between thousands. "
            "Say which mark is the decimal one, with `decimal: ','` or `decimal: '.'`.",
        )
    try:
        with overheard():  # pandas warns of mixed columns, which `cells` deals with.
            cells = pd.read_csv(
                io.BytesIO(content.encode()),
                sep=delimiter,
                header=None,
                names=range(max(record.length for record in body)),
                usecols=range(width),
                dtype={column: object for column in range(width) if column not in first_rows.numeric},
                decimal=decimal,
                skipinitialspace=True,
                na_filter=False,
                **_EXACT_NUMBERS,
            )
    except pd.errors.ParserError:
        raise error(body[-1], "this row never ends. Is a quotation mark left open?") from None
    names = None if headings is None else dict(enumerate(headings[:width]))
    cells, notes = _without_padding(cells, names)
    if names:
        names = {column: names[column] for column in cells.columns}
    line_numbers = np.array([record.line for record in body])

    def spelling(column: int) -> list[str]:
        return [_cells(record.text, delimiter)[column] for record in body]

    if orange:
        cells = cells.astype({column: "category" for column in orange.discrete if column in cells})
    return Table(
        source,
        line_numbers,
        cells,
        names,
        decimal,
        grouped=options.decimal is not None,
        spelling=spelling,
        unit=unit,
        notes=notes,
        roles=orange.roles if orange else {},
    )


def _commonest_length(records: list[_Record]) -> int:
    """Of two that are equally common, the greater."""
    counts = Counter(record.length for record in records)
    return max(counts, key=lambda length: (counts[length], length))


def _wrong_width(record: _Record, width: int, delimiter: str) -> str:
    count = record.length if record.length < width else record.filled
    if "\n" in record.text:
        cause = "Is a quotation mark left open?"
    elif count < width:
        cause = "Is it cut short?"
    else:
        cause = f"Is there a stray {delimiter!r} in a cell?"
    return f"this row has {count} cells, but the others have {width}. {cause}"


def _has_row_names(body: list[_Record], delimiter: str) -> bool:
    """R writes them as distinct text or in quotes, and by default they count from 1."""
    first = [_cells(record.text, delimiter)[0] for record in body]
    is_text = all(record.text.lstrip().startswith('"') for record in body) or not any(map(is_number, first))
    if is_text and len(set(first)) == len(first):
        return True
    return first == [str(k + 1) for k in range(len(first))]


def _delimiter(lines: list[str]) -> str:
    """Of those that split most lines, the one that lays bare the most numbers."""
    filled = list(itertools.islice(filter(str.strip, lines), _SAMPLE_LINES))
    sample = filled[: _sample_size(map(len, filled))]

    def merit(delimiter: str) -> tuple[bool, int]:
        try:
            rows = [_cells(line, delimiter) for line in _tidied(sample[len(sample) // 2 :], delimiter)]
        except csv.Error:  # One cell holds a whole long line.
            return False, -1
        splits = 2 * sum(len(row) > 1 for row in rows) > len(rows)
        return splits, sum(map(is_number, itertools.chain(*rows)))

    return max(_DELIMITERS, key=merit)


def _records(lines: list[str], delimiter: str) -> Iterator[_Record]:
    """The records that are not blank. A quoted cell may span lines."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = 0
    for cells in reader:
        filled = len(cells)
        while filled and not cells[filled - 1].strip():
            filled -= 1
        if filled:
            yield _Record(start + 1, "\n".join(lines[start : reader.line_num]), len(cells), filled)
        start = reader.line_num


def _decimal_mark(content: str, delimiter: str) -> str:
    """'.' or ','; or the cell that leaves it open, such as 1,234."""
    # Where commas are the delimiter, only a cell in quotes can hold one.
    telltale = '"' if delimiter == "," else ","
    if telltale not in content:
        return "."
    edge = f"\n {re.escape(delimiter)}"
    quote = '"' if delimiter == "," else '"?'
    cell = rf"(?<![^{edge}]){quote}([-+−]?[\d.]*(?:,\d+)+(?:\.\d*)?(?:[eE][-+]?\d+)?){quote}(?![^{edge}])"
    doubtful = None
    for match in re.finditer(cell, content):
        if re.search(r",.*[,.]", match[1]):
            return "."
        if delimiter == ";" or not re.fullmatch(r"[-+−]?[1-9]\d{0,2},\d{3}", match[1]):
            return ","
        doubtful = doubtful or match[1]
    return doubtful or "."


def _without_padding(
    cells: pd.DataFrame, names: dict[int, str] | None
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Drop the columns that are wholly empty, and the nameless one in which pandas and R put row names."""
    nameless = [column for column in cells.columns if not (names and names[column])]
    text = [column for column, dtype in cells.dtypes[nameless].items() if dtype.kind == "O"]
    empty = [column for column in text if not cells[column].astype(str).str.strip().astype(bool).any()]
    cells = cells.drop(columns=empty)
    first = cells.columns[0]
    if names and not names[first] and cells[first].is_unique and cells[first].dtype.kind != "f":
        note = f"column {first + 1} has no name and numbers the rows, so it is left out"
        return cells.drop(columns=first), (note,)
    return cells, ()
