"""What the readers return: a file's rows, which know where they came from."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ...errors import InputError, canonical, suggestion
from ...linalg.arrays import Array, Matrix
from ...problem.labels import label_key
from ..layout import Reading


@dataclass(frozen=True, eq=False)
class FileRows:
    source: str
    lines: Array  # each row's number in its file, from 1
    unit: str = field(default="line", kw_only=True)
    notes: tuple[str, ...] = field(default=(), kw_only=True)
    weights: Array | None = field(default=None, kw_only=True)  # where the format itself has them
    reading: Reading = field(default=Reading(), kw_only=True)

    def read_with(self, **facts: Any) -> Self:
        return replace(self, reading=self.reading.model_copy(update=facts))

    def error(self, message: str, row: Any = None, column: str | None = None) -> InputError:
        line = None if row is None else f"{self.unit} {self.lines[row]}"
        place = ", ".join(part for part in (self.source, line, column) if part)
        return InputError(f"{place}: {message}")


@dataclass(frozen=True, eq=False)
class SparseRows(FileRows):
    """Column j of X is the file's index j."""

    X: Matrix
    labels: Array


@dataclass(frozen=True, eq=False)
class ArrayRows(FileRows):
    """From Python."""

    X: Matrix
    labels: Array


@dataclass(frozen=True, eq=False)
class Table(FileRows):
    """`cells` has the file's column positions, from 0, for its column labels."""

    cells: pd.DataFrame
    names: dict[int, str] | None
    spelling: Callable[[int], list[str]] | None = None  # a column as the file has it, where 007 is not 7
    looks_transposed: bool = field(default=False, kw_only=True)
    # What the file itself says of a column: "label", "weights" or "ignore".
    roles: dict[int, str] = field(default_factory=dict, kw_only=True)
    # The categories that the file declares for a column. Each is a value, even if it looks like a gap.
    levels: dict[int, tuple[str, ...]] = field(default_factory=dict, kw_only=True)
    index: pd.DataFrame | None = field(default=None, kw_only=True)  # a data frame's, with a column a level
    units: dict[int, str] = field(default_factory=dict, kw_only=True)  # that a workbook's cell formats show

    @classmethod
    def of_frame(cls, source: str, frame: pd.DataFrame, named: bool = True) -> "Table":
        names = dict(enumerate(map(str, frame.columns))) if named else None
        cells = frame.set_axis(range(frame.shape[1]), axis=1).reset_index(drop=True)
        index = None
        if not isinstance(frame.index, pd.RangeIndex):
            levels = ["index" if name is None else name for name in frame.index.names]
            index = frame.index.set_names(range(len(levels))).to_frame(index=False).set_axis(levels, axis=1)
        return cls(source, np.arange(1, len(frame) + 1), cells, names, unit="row", index=index)

    @property
    def index_table(self) -> "Table | None":
        return (
            None if self.index is None else replace(Table.of_frame(self.source, self.index), lines=self.lines)
        )

    @property
    def decimal(self) -> str:
        return self.reading.decimal or "."

    @property
    def columns(self) -> list[int]:
        return list(self.cells.columns)

    @cached_property
    def unique_names(self) -> dict[int, str]:
        """The header's names, with .1, .2 … after the repeats."""
        taken: dict[str, int] = {}
        unique = {}
        for column, name in (self.names or {}).items():
            base = name or f"column {column + 1}"
            name = base
            while name in taken:
                taken[base] += 1
                name = f"{base}.{taken[base]}"
            taken[name] = 0
            unique[column] = name
        return unique

    def take(self, rows: Array) -> Self:
        if rows.all():
            return self
        index = None if self.index is None else self.index[rows].reset_index(drop=True)
        return replace(self, lines=self.lines[rows], cells=self.cells[rows], index=index)

    def named(self, name: object) -> list[int]:
        """The columns with exactly this name, or else with another spelling of it."""
        names = self.names or {}
        exact = [column for column, own in names.items() if own == str(name)]
        return exact or [column for column, own in names.items() if label_key(own) == label_key(name)]

    def with_role(self, role: str) -> list[int]:
        return [column for column in self.columns if self.roles.get(column) == role]

    def written(self, column: int) -> list[str]:
        if self.spelling:
            return self.spelling(column)
        return ["" if pd.isna(cell) else str(cell) for cell in self.cells[column]]

    def describe(self, column: int) -> str:
        name = (self.names or {}).get(column)
        kind = "row" if self.reading.transposed else "column"
        return f"{kind} {column + 1}" + (f" ('{name}')" if name else "")

    def option_for(self, column: int) -> str:
        """How an option would name this column."""
        name = (self.names or {}).get(column, "")
        return name if name.isidentifier() and len(self.find(name, "")) == 1 else str(column + 1)

    def find(self, wanted: object, option: str, among: list[int] | None = None) -> list[int]:
        """The columns that an option names. `first` and `last` are those of `among`."""
        names = self.names or {}
        is_column_number = (
            isinstance(wanted, int) and not isinstance(wanted, bool) and wanted - 1 in self.columns
        )
        if not is_column_number and (matches := self.named(wanted)):
            return matches
        among = among or self.columns
        ends = {"first": among[0], "last": among[-1]}
        if canonical(wanted) in ends:
            return [ends[canonical(wanted)]]
        if str(wanted).isdecimal() and int(str(wanted)) - 1 in self.columns:
            return [int(str(wanted)) - 1]
        numbers = f"a number from {self.columns[0] + 1} to {self.columns[-1] + 1}"
        choices = f"{suggestion(wanted, names.values())} Or use" if names else "There is no header, so use"
        raise self.error(
            f"{option} names '{wanted}', which is no column. {choices} first, last or {numbers}."
        )
