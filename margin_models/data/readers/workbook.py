"""Spreadsheets."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from ...errors import InputError
from ..layout import Reading
from ..options import DataOptions
from ..tables.amounts import unit_of_format
from ..tables.file_rows import Table
from .delimited import read_delimited
from .library_errors import reading
from .sheets import choose_sheet
from .text import Text

_ROWS_FOR_FORMATS = 200


def read_workbook(file: Path, options: DataOptions) -> Table:
    """A sheet has titles, headers and empty rows just as delimited text has, so it is read as that."""
    trained = options.trained.reading if options.trained else Reading()
    with reading(file, "xlsx", "xlsx"), pd.ExcelFile(file, engine="openpyxl") as book:
        sheets = book.sheet_names
        sheet = choose_sheet(file, book, options.sheet, trained.sheet)
        frame = pd.read_excel(book, sheet, header=None, dtype=object, na_filter=False)
    has_comma = "," in (options.decimal, trained.decimal) or frame.map(_has_comma_between_digits).any(
        axis=None
    )

    def spelled(cell: object) -> str:
        """A number cell has no decimal mark, whichever the text cells use. As 1234e-3, it needs none."""
        if has_comma and isinstance(cell, float) and not cell.is_integer():
            number = Decimal(repr(cell))
            exponent = int(number.as_tuple().exponent)
            return f"{number.scaleb(-exponent):f}e{exponent}"
        return " ".join(str(cell).split())

    text = frame.map(spelled).to_csv(header=False, index=False)
    table = read_delimited(str(file), Text(text.encode()), options, is_sheet=True).read_with(sheet=sheet)
    # A model that was trained on a workbook without its formats cannot tell whether these are the same.
    if trained.sheet is None or trained.cell_formats:
        table = replace(table, units=_units_shown(file, sheet, table)).read_with(cell_formats=True)
    if len(sheets) == 1 or sheet in (options.sheet, trained.sheet):
        return table
    note = f"read sheet '{sheet}', the table among {len(sheets)} sheets (`sheet` picks another)"
    return replace(table, notes=(*table.notes, note))


def _units_shown(file: Path, sheet: str, table: Table) -> dict[int, str]:
    """Of each column in which at least half of the numbers have a unit in their format."""
    transposed = table.reading.transposed
    last_row = None if transposed else int(table.lines[:_ROWS_FOR_FORMATS].max(initial=1))
    unit_of = cache(unit_of_format)
    counts: dict[int, Counter[str | None]] = defaultdict(Counter)
    with pd.ExcelFile(file, engine="openpyxl") as book:
        page = book.book[sheet]
        page.reset_dimensions()  # Some programs write wrong ones.
        rows = [row for row in page.iter_rows(max_row=last_row) if any(map(_is_filled, row))]
        # Transposed, the table's columns are the last rows, below any titles.
        for number, row in enumerate(rows, start=table.columns[-1] + 1 - len(rows)):
            for place, cell in enumerate(row):
                if cell.data_type == "n" and cell.value is not None:
                    counts[number if transposed else place][unit_of(cell.number_format)] += 1
    return {
        column: unit
        for column, units in counts.items()
        for unit, count in units.items()
        if unit and 2 * count >= units.total()
    }


def _is_filled(cell: Any) -> bool:
    return cell.value is not None and bool(str(cell.value).strip())


def _has_comma_between_digits(cell: object) -> bool:
    return bool(re.search(r"\d,\d", str(cell)))


def old_workbook(file: Path, options: DataOptions) -> Table:
    raise InputError(f"{file}: {file.suffix} files are not read. Save the sheet as .xlsx or .csv.")
