"""The rows of delimited text, before their cells mean anything."""

import csv
import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from ...errors import InputError

SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 200_000


@dataclass(frozen=True, slots=True)
class TextRecord:
    line: int  # from 1
    text: str
    length: int  # its cells
    filled: int  # its cells up to the last that is not empty


@dataclass(frozen=True)
class Delimited:
    """A file, with what is needed to split its lines and to point at one."""

    source: str
    delimiter: str
    unit: str

    def cells(self, record: TextRecord) -> list[str]:
        return cells_of(record.text, self.delimiter)

    def error(self, line: int, message: str) -> InputError:
        return InputError(f"{self.source}, {self.unit} {line}: {message}")

    def records(self, lines: list[str]) -> list[TextRecord]:
        """Those that are neither blank nor comments. A quoted cell may span lines."""
        lines = tidied(lines, self.delimiter)
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
        records = []
        start = 0
        try:
            for cells in reader:
                filled = len(cells)
                while filled and not cells[filled - 1].strip():
                    filled -= 1
                if filled:
                    records.append(
                        TextRecord(start + 1, "\n".join(lines[start : reader.line_num]), len(cells), filled)
                    )
                start = reader.line_num
        except csv.Error as reason:
            raise InputError(
                f"{self.source}: not a table ({reason}). Is a quotation mark left open?"
            ) from None
        if not records:
            raise InputError(f"{self.source}: the file is empty.")
        length = commonest(record.length for record in records)
        return [record for record in records if record.length == length or not record.text.startswith("#")]


def cells_of(text: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])]


def tidied(lines: list[str], delimiter: str) -> list[str]:
    return [line.replace("\t", " ").strip() for line in lines] if delimiter == " " else lines


def sample_size(lengths: Iterable[int]) -> int:
    totals = itertools.accumulate(itertools.islice(lengths, SAMPLE_LINES))
    return max(sum(total < _SAMPLE_CHARACTERS for total in totals), 8)


def commonest(lengths: Iterable[int]) -> int:
    """Of two that are equally common, the greater."""
    counts = Counter(lengths)
    return max(counts, key=lambda length: (counts[length], length))
