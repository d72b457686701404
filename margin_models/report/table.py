"""A table for people, before it is set as text, HTML or LaTeX."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import pandas as pd

from ..study.rows import grouped

_GAP = 2  # characters between columns

Tone = Literal["good", "doubtful", "bad", "muted"]


class Cell(NamedTuple):
    text: str = ""
    spread: str = ""  # what follows the number, such as its interval
    marked: bool = False

    def __str__(self) -> str:
        return f"{self.text} {self.spread}".strip()

    @property
    def starred(self) -> str:
        return f"{self} *" if self.marked else str(self)


class Heading(NamedTuple):
    text: str
    above: str = ""  # what it shares with its neighbours, such as their metric
    numeric: bool = True  # False where its cells are names, which stay text even if they look like numbers
    key: str = ""  # by which a view may single out its column, whatever the text says


class Line(NamedTuple):
    name: str
    cells: list[Cell]
    section: str = ""
    tone: Tone | None = None
    tooltip: str = ""


@dataclass(frozen=True)
class TextTable:
    title: str
    corner: str  # the heading of the lines' names
    headings: list[Heading]
    lines: list[Line]
    notes: list[str] = field(default_factory=list)
    mark: str = "the best"  # what a marked cell is
    flush_right: bool = False  # Cells that begin alike, as scores do, line up on the left.

    @property
    def sections(self) -> dict[str, list[Line]]:
        return grouped(self.lines, lambda line: line.section)

    @property
    def spans(self) -> dict[str, int]:
        """How many columns stand under each upper heading. It is empty where there are none."""
        groups = grouped(self.headings, lambda heading: heading.above)
        return {above: len(headings) for above, headings in groups.items() if above}

    @property
    def width(self) -> int:
        """In characters."""
        return self._width_of_names + sum(map(self._width, range(len(self.headings))))

    @property
    def _width_of_names(self) -> int:
        return max(map(len, [self.corner, *self.sections, *(f" {line.name}" for line in self.lines)]))

    def notes_with(self, sign: str) -> list[str]:
        """`sign` is how marked cells are shown."""
        has_marks = any(cell.marked for line in self.lines for cell in line.cells)
        return [*self.notes, f"{sign} marks {self.mark}."] if has_marks else self.notes

    def in_blocks(self, room: int) -> list["TextTable"]:
        """Cut between its columns, so that each block fits in this many characters if it can."""
        widths = {column: self._width(column) for column in range(len(self.headings))}
        return list(map(self._of_columns, self.blocks_of(widths, room - self._width_of_names)))

    def blocks_of(self, widths: Mapping[int, float], room: float) -> list[list[int]]:
        """Deal out the columns that have these widths. Those under one heading stay together if they fit."""
        blocks: list[list[int]] = [[]]
        for together in grouped(widths, lambda column: self.headings[column].above or column).values():
            fits = sum(widths[column] for column in together) <= room
            for columns in [together] if fits else [[column] for column in together]:
                if blocks[-1] and sum(widths[column] for column in blocks[-1] + columns) > room:
                    blocks.append([])
                blocks[-1] += columns
        return blocks

    def without_empty_columns(self) -> "TextTable":
        columns = range(len(self.headings))
        return self._of_columns([at for at in columns if any(line.cells[at].text for line in self.lines)])

    def without(self, keys: Collection[str]) -> "TextTable":
        return self._of_columns([at for at, heading in enumerate(self.headings) if heading.key not in keys])

    def texts(self, heading: Heading) -> list[str]:
        column = self.headings.index(heading)
        return [str(line.cells[column]) for line in self.lines]

    def constants(self) -> dict[Heading, str]:
        """The columns that are the same in every line, with their text."""
        distinct = {heading: set(self.texts(heading)) for heading in self.headings}
        return {heading: texts.pop() for heading, texts in distinct.items() if len(texts) == 1}

    def _width(self, column: int) -> int:
        heading = self.headings[column]
        texts = [heading.text, heading.above, *(line.cells[column].starred for line in self.lines)]
        return _GAP + max(map(len, texts))

    def _of_columns(self, columns: list[int]) -> "TextTable":
        lines = [line._replace(cells=[line.cells[column] for column in columns]) for line in self.lines]
        return replace(self, headings=[self.headings[column] for column in columns], lines=lines)

    def to_frame(self) -> pd.DataFrame:
        index = [(line.section, line.name) if line.section else line.name for line in self.lines]
        columns = [(above, text) if above else text for text, above, *_ in self.headings]
        texts = [[cell.starred for cell in line.cells] for line in self.lines]
        return pd.DataFrame(texts, index=pd.Index(index), columns=pd.Index(columns))
