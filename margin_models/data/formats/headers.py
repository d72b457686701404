"""Telling a table's titles and header from its data.

A doubtful row counts as data: it then draws an error, where as a title it would be lost in silence.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from ..tables.cells import MISSING_NUMBER

_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d+)*[.]?|[.,]\d+)([eE][-+]?\d+)?|[-+]?inf", re.IGNORECASE)
_MOST_LEADING_ROWS = 50


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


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

    def divide(self, has_header: bool | None) -> tuple[int | None, int]:
        """The header's position, if there is one, and where the data starts."""
        count = len(self.rows)
        first = next((at for at in range(count) if not self._is_title(at)), count)
        if has_header is False or first == count:
            return None, first
        leading = (at for at in range(first, count) if not (self._is_names(at, first) or self._is_title(at)))
        start = next(leading, count if count < _MOST_LEADING_ROWS else first)
        if start == first > 0:
            # The line above may be a header that does not match the rows, as where R's row names have no
            # heading.
            names = sum(map(bool, self.rows[first - 1]))
            if names == self.length - 1 > 1 or (has_header and names > 1 and self._is_plainly_data(first)):
                return first - 1, first
        start = max(start, first + bool(has_header))
        if start > first:  # A title above the header, or a row of units below it, has fewer distinct cells.
            return max(range(start - 1, first - 1, -1), key=lambda at: len(set(self.rows[at]) - {""})), start
        return None, first

    def _is_plainly_data(self, at: int) -> bool:
        """A header may be all numbers, but its name for the labels is not one of them."""
        row, later = self.rows[at], [other for other in self.rows[at + 1 :] if len(other) == self.length]
        words = [column for column, cell in enumerate(row) if not is_number(cell)]
        return all(any(other[column] == row[column] for other in later) for column in words)

    def _is_title(self, at: int) -> bool:
        row = self.rows[at]
        cells = list(filter(None, row))
        wordy = not is_number(cells[0]) and 2 * sum(map(is_number, cells)) <= len(cells)
        starts_a_row = 0 not in self.numeric and sum(other[0] == row[0] != "" for other in self.rows) > 1
        return wordy and not starts_a_row and (len(row) != self.length or len(cells) == 1 < self.length)

    def _is_names(self, at: int, first: int) -> bool:
        row, later = self.rows[at], [other for other in self.rows[at + 1 :] if len(other) == self.length]
        present = {
            column for column, cell in enumerate(row[: self.length]) if cell.casefold() not in MISSING_NUMBER
        }
        words = {column for column in present if not is_number(row[column])}

        def recurs(column: int) -> bool:
            return any(other[column] == row[column] for other in later)

        if not self.numeric:
            return at == first and not any(map(recurs, present))
        if 2 * len(words & self.numeric) > len(present & self.numeric):
            return len(words & self.numeric) > 1 or not any(map(recurs, present - self.numeric))
        # A data frame without names is saved with the header 0, 1, 2 …
        counted = list(filter(is_number, row))
        if at != first or len(row) != self.length or counted != list(map(str, range(len(counted)))):
            return False
        return len(counted) > 4 or (len(counted) + len(words) > 2 and len(counted) > 1 and not recurs(-1))
