"""Tables as CSV and as LaTeX."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from ..errors import printable
from ..study.overview.grid import Cell, Grid
from ..study.overview.statements import statements
from ..study.overview.wording import number
from ..study.rows import Row, as_pairs, grouped
from ..study.study import LIKE_A_FORMULA
from .columns import columns_for, legend
from .labels import Labels

_CHARACTERS_ACROSS = 84  # in small type, on the page of LaTeX's article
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
    "†": r"$^\dagger$",
    "×": r"$\times$",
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
    packages = "booktabs,amsmath" if any(row.formula for row in rows) else "booktabs"
    alignment = "".join("r" if column.numeric else "l" for column in columns)
    lines = [
        rf"% Needs \usepackage{{{packages}}}. Names outside the Latin script need XeLaTeX or LuaLaTeX.",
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
        lines.append(rf"{across}{{In every fit: {_escaped(common)}.}} \\")
    lines.append(r"\end{tabular}")
    for title, formula in statements(rows):
        lines.append(rf"\par\smallskip\noindent\emph{{{_escaped(title)}}}\quad ${formula.latex()}$")
    return "\n".join([*lines, r"\endgroup", ""])


def _grid_cell(cell: Cell) -> str:
    text = re.sub(r"(?<![\w}])-(?=\d)", "$-$", _escaped(str(cell)))
    return rf"{{\boldmath\bfseries {text}}}" if cell.marked else text


def _upper_headings(grid: Grid) -> list[str]:
    cells = [""]
    rules = []
    first = 2
    for above, count in grid.spans.items():
        cells.append(rf"\multicolumn{{{count}}}{{l}}{{{_escaped(above)}}}")
        rules.append(rf"\cmidrule(lr){{{first}-{first + count - 1}}}")
        first += count
    return [_line(cells), " ".join(rules)] if rules else []


def _tabular(grid: Grid) -> list[str]:
    width = 1 + len(grid.headings)
    lines = [
        rf"\begin{{tabular}}{{{'l' * width}}}",
        r"\toprule",
        *_upper_headings(grid),
        _line(map(_escaped, [grid.corner, *(heading.text for heading in grid.headings)])),
    ]
    for section, members in grid.sections.items():
        lines.append(r"\midrule")
        if section:
            lines.append(rf"\multicolumn{{{width}}}{{l}}{{\emph{{{_escaped(section)}}}}} \\")
        lines += [_line([_escaped(line.name), *map(_grid_cell, line.cells)]) for line in members]
    return [*lines, r"\bottomrule", r"\end{tabular}"]


def grids_as_latex(grids: list[Grid]) -> str:
    """Each has its title above and its notes below. One that is too wide for a page is set in blocks."""
    lines = [r"% Needs \usepackage{booktabs}.", r"\begingroup\footnotesize\setlength{\tabcolsep}{4pt}%"]
    for grid in grids:
        lines.append(rf"\noindent\emph{{{_escaped(grid.title)}}}\par\smallskip")
        for block in grid.in_blocks(_CHARACTERS_ACROSS):
            lines += [r"\noindent", *_tabular(block), r"\par\smallskip"]
        lines.append(rf"\noindent {_escaped(' '.join(grid.notes_with('Bold')))}\par\bigskip")
    return "\n".join([*lines, r"\endgroup", ""])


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
