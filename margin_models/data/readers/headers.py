"""Telling a table's titles and header from its data.

A doubtful row counts as data: it then draws an error, where as a title it would be lost in silence.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from ..layout import Layout
from ..tables.amounts import as_amount
from ..tables.cells import MISSING_NUMBER
from ..tables.detection_limits import is_bare_limit

_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d+)*[.]?|[.,]\d+)([eE][-+]?\d+)?|[-+]?inf", re.IGNORECASE)
_DASHES = re.compile(r"[-‐-―−_=/ ]*")
_NO_UNIT = re.compile(r"n/?a|none|text|class|label|category|categorical|nominal", re.IGNORECASE)
_UNIT = re.compile(
    r"[(\[]\D.*[)\]]|in .+|[kcmµμn]?(?:[mgslLVAWNJK]|Pa|Hz|mol)[23²³]?(?:/\w+)?|°[CF]?|%|h|min|ppm"
)
_MOST_LEADING_ROWS = 50


def is_number(cell: str) -> bool:
    """Or what stands in the place of one, and so shows a row to be data."""
    return _NUMBER.fullmatch(cell) is not None or as_amount(cell) is not None or is_bare_limit(cell)


def _merit_as_header(row: list[str]) -> tuple[int, int]:
    """A title above the header, or a row of units below it, has fewer distinct cells, or else more units."""
    names = {cell for cell in row if not _DASHES.fullmatch(cell)}
    return len(names), -sum(_UNIT.fullmatch(name) is not None for name in names)


def _names_in(trained: Layout) -> set[str]:
    return {feature.name for feature in trained.features if feature.name}


def _categories_in(trained: Layout) -> set[str]:
    return {category for feature in trained.features for category in feature.categories or ()}


@dataclass(frozen=True)
class FirstRows:
    """The first rows of a file, none of them blank. Most of the file's rows have `length` cells."""

    rows: list[list[str]]
    length: int

    @cached_property
    def numeric(self) -> set[int]:
        """The columns that are mostly numbers, judged on the later rows, which are past any title."""
        full = [row for row in self.rows if len(row) == self.length]
        numeric = set()
        for column, cells in enumerate(zip(*full[len(full) // 2 :], strict=True)):
            present = [cell for cell in cells if cell.casefold() not in MISSING_NUMBER]
            if present and 2 * sum(map(is_number, present)) >= len(present):
                numeric.add(column)
        return numeric

    @cached_property
    def _first(self) -> int:
        """The position of the first row that is no title."""
        return next((at for at, row in enumerate(self.rows) if not self.is_title(row)), len(self.rows))

    def divide_for(self, trained: Layout, has_header: bool | None) -> tuple[int | None, int]:
        """As `divide`, for a model's new rows. With few ticks and no label, one may look like a title."""
        header, start = self.divide(self._has_header_for(trained) if has_header is None else has_header)
        are_ticks = [feature.has_ticks for feature in trained.features]
        if not any(are_ticks):
            return header, start
        names = _names_in(trained)
        named = next((at for at, row in enumerate(self.rows) if names and names <= set(row)), None)
        below = 0 if named is None else named + 1
        if named is not None and all(are_ticks):
            return named, below
        values = _categories_in(trained) - {""}
        first = next((at for at in range(below, start) if values.intersection(self.rows[at])), start)
        if named is not None:
            return named, max(first, below)
        is_above = header is not None and header < first
        return (header if is_above else None), first

    def _has_header_for(self, trained: Layout) -> bool | None:
        """Whether a model's new rows have a header; None if the model cannot tell."""
        if self._first == len(self.rows):
            return None
        row = self.rows[self._first]
        names = _names_in(trained)
        if names and names <= set(row):
            return True
        categories = _categories_in(trained)
        if not self.numeric and 2 * sum(cell in categories for cell in row) >= len(row):
            return False
        # What was stated for the training file holds, unless this row plainly shows the opposite.
        if trained.reading.header:
            return True if any(map(is_number, names)) else None
        has_words = any(not is_number(row[column]) for column in self.numeric if column < len(row))
        return None if has_words else trained.reading.header

    def divide(self, has_header: bool | None) -> tuple[int | None, int]:
        """The header's position, if there is one, and where the data starts."""
        count = len(self.rows)
        first = self._first
        if has_header is False or first == count:
            return None, first
        leading = (
            at
            for at in range(first, count)
            if not (self._is_names(at, first) or self.is_title(self.rows[at]))
        )
        start = next(leading, count if count < _MOST_LEADING_ROWS else first)
        if start == first and first > 0 and self._follows_a_misfit_header(first, has_header):
            return first - 1, first
        if has_header:
            start = max(start, first + 1)
        if start == first:
            return None, first
        header = max(reversed(range(first, start)), key=lambda at: _merit_as_header(self.rows[at]))
        return header, start

    def _follows_a_misfit_header(self, at: int, has_header: bool | None) -> bool:
        """A header may not match the rows, as where R's row names have no heading."""
        names = sum(map(bool, self.rows[at - 1]))
        if names <= 1:
            return False
        return names == self.length - 1 or (bool(has_header) and self._is_plainly_data(at))

    def _full_rows_after(self, at: int) -> list[list[str]]:
        return [row for row in self.rows[at + 1 :] if len(row) == self.length]

    def _is_plainly_data(self, at: int) -> bool:
        """A header may be all numbers, but its name for the labels is not one of them."""
        row = self.rows[at]
        later = self._full_rows_after(at)
        words = [column for column, cell in enumerate(row) if not is_number(cell)]
        return all(any(other[column] == row[column] for other in later) for column in words)

    def is_title(self, row: list[str]) -> bool:
        cells = list(filter(None, row))
        wordy = not is_number(cells[0]) and 2 * sum(map(is_number, cells)) <= len(cells)
        start = row.index(cells[0])
        rows_starting_alike = sum(other[start : start + 1] == cells[:1] for other in self.rows)
        starts_a_row = start not in self.numeric and rows_starting_alike > 1
        stands_alone = len(cells) == 1 and self.length > 1
        return wordy and not starts_a_row and (len(row) != self.length or stands_alone)

    def may_be_only_a_name(self, row: list[str], trained: Layout) -> bool:
        """Whether what looks like a title could be a new row, with its name and no tick or value."""
        filled = [column for column, cell in enumerate(row) if cell]
        if len(row) != self.length or len(filled) != 1 or filled[0] in self.numeric:
            return False
        return (self.length, filled[0]) != (trained.columns, trained.label_place)

    def _could_be_units(self, row: list[str]) -> bool:
        """Where a column of numbers has a unit, a 1 in another says that it has none."""
        over_numbers = [cell for column, cell in enumerate(row) if column in self.numeric]
        over_text = [cell for column, cell in enumerate(row) if column not in self.numeric]
        if not all(_DASHES.fullmatch(cell) or _NO_UNIT.fullmatch(cell) for cell in over_text):
            return False
        others = [cell for cell in over_numbers if not _UNIT.fullmatch(cell)]
        has_unit = len(others) < len(over_numbers)
        return all(_DASHES.fullmatch(cell) or (has_unit and cell == "1") for cell in others)

    def _is_names(self, at: int, first: int) -> bool:
        row = self.rows[at]
        later = self._full_rows_after(at)
        present = {
            column for column, cell in enumerate(row[: self.length]) if cell.casefold() not in MISSING_NUMBER
        }
        words = {column for column in present if not is_number(row[column])}

        def recurs(column: int) -> bool:
            return any(other[column] == row[column] for other in later)

        if at > first and self._could_be_units(row):
            # It is data if each column of text has such cells too, as with the labels + and -.
            textual = set(range(min(len(row), self.length))) - self.numeric
            if not (textual and all(map(recurs, textual))):
                return True
        if not self.numeric:
            return at == first and not any(map(recurs, present))
        if 2 * len(words & self.numeric) > len(present & self.numeric):
            return len(words & self.numeric) > 1 or not any(map(recurs, present - self.numeric))
        # A data frame without names is saved with the header 0, 1, 2 …
        counted = list(filter(is_number, row))
        if at != first or len(row) != self.length or counted != list(map(str, range(len(counted)))):
            return False
        if len(counted) > 4:
            return True
        return len(counted) > 1 and len(counted) + len(words) > 2 and not recurs(column=-1)
