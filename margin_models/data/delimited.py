"""Delimited text. This finds its delimiter, title, header and decimal mark, and pandas reads the rest."""

import csv
import io
import itertools
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import InputError
from .cells import MISSING_NUMBER
from .options import DataOptions
from .rows import Table

# In order of preference. A semicolon or tab comes before the comma, which may be a decimal mark.
_DELIMITERS = ";\t,| "
_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d+)*[.]?|[.,]\d+)([eE][-+]?\d+)?|[-+]?inf", re.IGNORECASE)
# Before 3.1, pandas gets the last bit of a number right only on request.
_EXACT_NUMBERS = (
    {"float_precision": "round_trip"} if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1) else {}
)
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


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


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
    length = max(Counter(record.length for record in records).items(), key=lambda item: item[::-1])[0]
    records = [record for record in records if record.length == length or not record.text.startswith("#")]
    size = _sample_size(len(record.text) for record in records)
    sample = [_cells(record.text, delimiter) for record in records[:size]]
    numeric = _numeric_columns(sample, length)
    start, has_header = _start_of_data(sample, length, numeric, options.header)
    header, body = records[start - 1] if has_header else None, records[start:]
    if not body:
        raise InputError(f"{source}: the file has no rows of data.")

    width = max(record.filled for record in records[start - has_header :] if record.length == length)
    if (header is not None and not width <= header.length) or (header is not None and header.filled > width):
        raise error(
            header,
            f"the header has {header.filled} names, but the rows have {width} cells. "
            "Name every column, or set `header: false` to pass over this line.",
        )
    for record in body:
        if record.length < width or record.filled > width:
            count = record.length if record.length < width else record.filled
            cause = "Is it cut short?" if count < width else f"Is there a stray {delimiter!r} in a cell?"
            cause = "Is a quotation mark left open?" if "\n" in record.text else cause
            raise error(record, f"this row has {count} cells, but the others have {width}. {cause}")

    content = "\n".join(record.text for record in body)
    decimal = options.decimal or _decimal_mark(content, delimiter)
    if len(decimal) > 1:
        raise error(
            next(record for record in body if decimal in record.text),
            f"'{decimal}' may have a decimal comma or a comma between thousands. "
            "Say which mark is the decimal one, with `decimal: ','` or `decimal: '.'`.",
        )
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # `cells` deals with mixed columns.
            cells = pd.read_csv(
                io.BytesIO(content.encode()),
                sep=delimiter,
                header=None,
                names=range(max(record.length for record in body)),
                usecols=range(width),
                dtype={column: object for column in range(width) if column not in numeric},
                decimal=decimal,
                skipinitialspace=True,
                na_filter=False,
                **_EXACT_NUMBERS,
            )
    except pd.errors.ParserError:
        raise error(body[-1], "this row never ends. Is a quotation mark left open?") from None
    names = dict(enumerate(sample[start - 1][:width])) if has_header else None
    cells, notes = _without_padding(cells, names)
    names = names and {column: names[column] for column in cells.columns}
    numbers = np.array([record.line for record in body])
    return Table(source, numbers, cells, names, decimal, options.decimal is not None, unit=unit, notes=notes)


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
        return splits, sum(map(_is_number, itertools.chain(*rows)))

    return max(_DELIMITERS, key=merit)


def _records(lines: list[str], delimiter: str) -> Iterator[_Record]:
    """The records that are not blank. A quoted cell may span lines."""
    reader, start = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0
    for cells in reader:
        filled = len(cells)
        while filled and not cells[filled - 1].strip():
            filled -= 1
        if filled:
            yield _Record(start + 1, "\n".join(lines[start : reader.line_num]), len(cells), filled)
        start = reader.line_num


def _numeric_columns(sample: list[list[str]], length: int) -> set[int]:
    """Judged on the later rows, which are past any title."""
    rows = [row for row in sample if len(row) == length]
    numeric = set()
    for column, cells in enumerate(zip(*rows[len(rows) // 2 :], strict=True)):
        present = [cell for cell in cells if cell.casefold() not in MISSING_NUMBER]
        if present and 2 * sum(map(_is_number, present)) >= len(present):
            numeric.add(column)
    return numeric


def _start_of_data(
    sample: list[list[str]], length: int, numeric: set[int], header: bool | None
) -> tuple[int, bool]:
    """How many records come before the data, and whether the last of them is a header.

    A doubtful record counts as data: it then draws an error, where as a title it would be lost in silence.
    """
    used = max((sum(map(bool, row)) for row in sample if len(row) == length), default=length)

    def is_title(row: list[str]) -> bool:
        cells = list(filter(None, row))
        wordy = not _is_number(cells[0]) and 2 * sum(map(_is_number, cells)) <= len(cells)
        starts_a_row = 0 not in numeric and sum(other[0] == row[0] for other in sample) > 1
        return wordy and not starts_a_row and (len(row) != length or len(cells) == 1 < used)

    def is_names(index: int) -> bool:
        row, later = sample[index], [other for other in sample[index + 1 :] if len(other) == length]
        present = {column for column, cell in enumerate(row) if cell.casefold() not in MISSING_NUMBER}
        words = {column for column in present if not _is_number(row[column])}
        recurring = {
            c for c in present - numeric if c < length and any(other[c] == row[c] for other in later)
        }
        if not numeric:
            return index == start and not recurring
        if 2 * len(words & numeric) > len(present & numeric):
            return len(words & numeric) > 1 or not recurring
        # A data frame without names is saved with the header 0, 1, 2 …
        counted = [cell for cell in row if _is_number(cell)]
        counts = len(counted) > 1 and counted == list(map(str, range(len(counted))))
        unlike = any(other[-1] != row[-1] for other in later) and all(other[-1] != row[-1] for other in later)
        return (
            index == start and counts and (len(counted) > 4 or (unlike and bool(words or len(counted) > 2)))
        )

    start = next((index for index, row in enumerate(sample) if not is_title(row)), len(sample))
    end = next(
        (index for index in range(start, len(sample)) if not (is_names(index) or is_title(sample[index]))),
        len(sample) if len(sample) < 8 else start,
    )
    if header is not None:
        return max(end, start + 1) if header else start, header
    # As R writes it: the first cell of each row is its name, and has no heading.
    lacks_a_name = end == start > 0 and len(sample[start - 1]) == length - 1 > 1
    return end, end > start or lacks_a_name


def _decimal_mark(content: str, delimiter: str) -> str:
    """'.' or ','; or the cell that leaves it open, such as 1,234."""
    if ('"' if delimiter == "," else ",") not in content:
        return "."
    edge = '"' if delimiter == "," else f'"\\s{re.escape(delimiter)}'
    doubtful = None
    for match in re.finditer(rf"(?<![^{edge}])[-+−]?(\d[\d.]*)?,\d+([eE][-+]?\d+)?(?![^{edge}])", content):
        if delimiter == "," and not content.startswith('"', match.start() - 1):
            continue
        if delimiter == ";" or not re.fullmatch(r"[-+−]?[1-9]\d{0,2},\d{3}", match[0]):
            return ","
        doubtful = doubtful or match[0]
    return doubtful or "."


def _without_padding(
    cells: pd.DataFrame, names: dict[int, str] | None
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Drop the columns that are wholly empty, and the nameless one in which pandas and R put row names."""
    nameless = [column for column in cells.columns if not (names and names[column])]
    text = [column for column, dtype in cells.dtypes[nameless].items() if dtype.kind == "O"]
    cells = cells.drop(columns=[c for c in text if not cells[c].astype(str).str.strip().astype(bool).any()])
    first = cells.columns[0]
    if names and not names[first] and cells[first].is_unique and cells[first].dtype.kind != "f":
        return cells.drop(columns=first), (
            f"column {first + 1} has no name and numbers the rows, so it is left out",
        )
    return cells, ()
