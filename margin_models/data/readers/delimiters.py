"""Which character separates a table's cells."""

import csv
import itertools
import re

from ..layout import Layout
from ..tables.cells import MISSING_NUMBER
from .headers import is_number
from .records import SAMPLE_LINES, cells_of, commonest, sample_size, tidied

# In order of preference. A semicolon or tab comes before the comma, which may be a decimal mark.
_DELIMITERS = ";\t,| "
# What is left in a cell where a line was split at the wrong character.
_HALF_QUOTED = re.compile(r'^[^"]*(?:[;\t,|]"|"[;\t,|])[^"]*$')
_NUMBER_AND_MORE = re.compile(r"^[-+\d.,]*\d[;,|]|[;,|][-+.]?\d[\d.]*(?:[;,|]|$)")
_TWO_NUMBERS = re.compile(r"^[-+\d.,]*\d[;\t]")


def find_delimiter(lines: list[str], trained: Layout | None) -> str:
    filled = list(itertools.islice(filter(str.strip, lines), SAMPLE_LINES))
    sample = filled[: sample_size(map(len, filled))]
    past_any_title = sample[len(sample) // 2 :]
    if trained and (usual := trained.reading.delimiter) and _suits(_rows(past_any_title, usual), trained):
        return usual
    return max(_DELIMITERS, key=lambda delimiter: _merit(past_any_title, delimiter))


def _rows(lines: list[str], delimiter: str) -> list[list[str]]:
    try:
        return [cells_of(line, delimiter) for line in tidied(lines, delimiter)]
    except csv.Error:  # One cell holds a whole long line.
        return []


def _merit(lines: list[str], delimiter: str) -> tuple[bool, bool, bool, int]:
    """The right one splits most lines, cleanly and evenly, and lays bare the most numbers."""
    rows = _rows(lines, delimiter)
    if not rows:
        return False, False, False, -1
    width = commonest(map(len, rows))
    splits = 2 * sum(len(row) > 1 for row in rows) > len(rows)
    edge = re.escape(delimiter)
    quoted_cell = re.compile(rf'(?<![^{edge}]) *"(?:[^"]|"")*" *(?![^{edge}])')
    unquoted = _rows([quoted_cell.sub("", line) for line in lines], delimiter)
    is_clean = 2 * sum(any(map(_is_debris, row)) for row in unquoted) <= len(rows)
    if delimiter == " " and 2 * sum(map(_has_prose_between_tabs, lines)) > len(lines):
        is_clean = False
    is_even = len(rows) < 5 or sum(len(row) == width for row in rows) >= 0.75 * len(rows)
    return splits, is_clean, is_even, sum(map(is_number, itertools.chain(*rows)))


def _is_debris(cell: str) -> bool:
    return bool(_HALF_QUOTED.match(cell) or (_NUMBER_AND_MORE.search(cell) and not is_number(cell)))


def _has_prose_between_tabs(line: str) -> bool:
    """Where spaces are the delimiter, a tab counts as one, and so leaves no debris."""
    cells = line.strip().split("\t")
    return len(cells) > 1 and any(sum(map(str.isalpha, cell.split())) > 1 for cell in cells)


def _suits(rows: list[list[str]], trained: Layout) -> bool:
    """Whether most of these rows have the cells that a model needs."""
    numeric_features = sum(feature.categories is None for feature in trained.features)

    def suits(row: list[str]) -> bool:
        numbers = sum(is_number(cell) or cell.casefold() in MISSING_NUMBER for cell in row)
        is_split = len(row) > 1 or numbers == 1
        has_enough = len(row) >= len(trained.features) and numbers >= numeric_features
        return is_split and has_enough and not any(map(_TWO_NUMBERS.match, row))

    return 2 * sum(map(suits, rows)) > len(rows)
