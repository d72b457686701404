"""The rows as CSV and as LaTeX."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from ..errors import printable
from ..study.rows import Row, as_pairs, grouped
from ..study.study import LIKE_A_FORMULA
from .columns import columns_for, legend, number
from .comparison import Cell, Grid
from .labels import Labels

_LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "`": r"\textasciigrave{}",
    "λ": r"$\lambda$",
    "γ": r"$\gamma$",
    "±": r"$\pm$",
    "°": r"$^\circ$",
}


def as_csv(rows: Iterable[Mapping[str, Any]], fields: Sequence[str]) -> str:
    def cell(value: object) -> object:
        if isinstance(value, list):
            value = json.dumps(value)
        elif isinstance(value, dict):
            value = as_pairs(value)
        if isinstance(value, str) and re.match(LIKE_A_FORMULA, value):
            return f"'{value}"
        return value

    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(fields)
    writer.writerows([cell(row[name]) for name in fields] for row in rows)
    return text.getvalue()


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def frame_as_csv(frame: pd.DataFrame) -> str:
    return as_csv(_records(frame), list(frame))


def _escaped(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(str.maketrans(_LATEX)))


def _typeset(cell: str) -> str:
    def power(match: re.Match[str]) -> str:
        factor = "" if match[1] == "1" else rf"{match[1]}{{\cdot}}"
        return f"${factor}10^{{{match[2]}}}$"

    text = re.sub(r"(-?[\d.]+)e(-?\d+)", power, _escaped(cell))
    text = re.sub("^-", "$-$", text)
    return re.sub(r"(?<=\d)(?=m?s)", r"\\,", text)  # a thin space before the unit of a time


def _line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def as_latex(rows: list[Row], metric: str) -> str:
    """To fit a page, words that all rows share stand once, below, and the selected row is bold."""
    labels = Labels(rows)
    columns = [column for column in columns_for(rows, labels, metric) if column.heading != "chosen"]
    shared = [column for column in columns if not column.numeric and column.is_constant(rows)]
    if len(shared) == len(columns):
        shared = []
    columns = [column for column in columns if column not in shared]
    alignment = "".join("r" if column.numeric else "l" for column in columns)
    lines = [
        r"% Needs \usepackage{booktabs}. Names outside the Latin script need XeLaTeX or LuaLaTeX.",
        *(f"% {text}" for text in legend(rows)),
        r"\begingroup\footnotesize\setlength{\tabcolsep}{2.5pt}%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        _line(_escaped(column.heading) for column in columns),
    ]
    across = rf"\multicolumn{{{len(columns)}}}{{l}}"
    for section, members in grouped(rows, labels.section).items():
        lines += [r"\midrule", rf"{across}{{\emph{{{_escaped(section)}}}}} \\"]
        for row in members:
            style = r"\bfseries " if row.selected else ""
            cells = [
                _typeset(column.cell(row)) if column.numeric else _escaped(column.cell(row))
                for column in columns
            ]
            lines.append(_line(style + cell for cell in cells))
    lines.append(r"\bottomrule")
    if shared:
        common = ", ".join(f"{column.heading} {column.cell(rows[0])}" for column in shared)
        lines.append(rf"{across}{{In every row: {_escaped(common)}.}} \\")
    return "\n".join([*lines, r"\end{tabular}", r"\endgroup", ""])


def _bold_if_best(cell: Cell) -> str:
    text = _escaped(cell.text)
    return rf"{{\boldmath\bfseries {text}}}" if cell.best else text


def grids_as_latex(grids: list[Grid]) -> str:
    lines = [r"% Needs \usepackage{booktabs}."]
    for grid in grids:
        head, *body = (_line(map(_bold_if_best, row)) for row in grid.cells)
        width = len(grid.cells[0])
        lines += [
            rf"\begin{{tabular}}{{l{'r' * (width - 1)}}}",
            r"\toprule",
            rf"\multicolumn{{{width}}}{{l}}{{\emph{{{_escaped(grid.title)}}}}} \\",
            head,
            r"\midrule",
            *body,
            r"\bottomrule",
            r"\end{tabular}",
            "",
        ]
    return "\n".join(lines)


def frame_as_latex(frame: pd.DataFrame) -> str:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return _typeset(number(value, digits=4))
        return "" if value is None else _escaped(str(value))

    frame = frame.dropna(axis="columns", how="all") if len(frame) else frame
    alignment = "".join("r" if pd.api.types.is_numeric_dtype(kind) else "l" for kind in frame.dtypes)
    lines = [
        r"% Needs \usepackage{booktabs}.",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        _line(map(_escaped, frame)),
        r"\midrule",
        *(_line(map(cell, record.values())) for record in _records(frame)),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join([*lines, ""])
