"""Spreadsheets."""

import re
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import pandas as pd

from ...errors import InputError, suggestion
from ..layout import Reading
from ..options import DataOptions
from ..tables.rows import Table
from .damage import reading
from .delimited import read_delimited
from .text import Text


def read_workbook(file: Path, options: DataOptions) -> Table:
    """A sheet has titles, headers and empty rows just as delimited text has, so it is read as that."""
    trained = options.trained.reading if options.trained else Reading()
    with reading(file, "xlsx", "xlsx"), pd.ExcelFile(file, engine="openpyxl") as book:
        sheets = book.sheet_names
        named = options.sheet
        if named is None and trained.sheet in sheets:
            named = trained.sheet
        sheet = sheets[0] if named is None else named
        if sheet not in sheets:
            raise InputError(f"{file}: there is no sheet '{sheet}'. {suggestion(sheet, sheets)}")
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
    if len(sheets) == 1 or named is not None:
        return table
    note = f"read sheet '{sheet}', the first of {len(sheets)} (`sheet` picks another)"
    return replace(table, notes=(*table.notes, note))


def _has_comma_between_digits(cell: object) -> bool:
    return bool(re.search(r"\d,\d", str(cell)))


def old_workbook(file: Path, options: DataOptions) -> Table:
    raise InputError(f"{file}: {file.suffix} files are not read. Save the sheet as .xlsx or .csv.")
