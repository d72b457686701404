"""The rows as CSV and as LaTeX."""

import csv
import io
import json
import re
from collections.abc import Sequence

from ..errors import printable
from ..study.rows import Record, Row, as_pairs, grouped
from .columns import columns_for, legend
from .comparison import Grid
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


def as_csv(rows: Sequence[Record], fields: Sequence[str]) -> str:
    def cell(value: object) -> object:
        """A spreadsheet would run text that begins like a formula."""
        value = json.dumps(value) if isinstance(value, list) else value
        value = as_pairs(value) if isinstance(value, dict) else value
        return f"'{value}" if isinstance(value, str) and re.match(r"[\t\r]|\s*[-=+@]", value) else value

    text = io.StringIO()
    csv.writer(text).writerows([fields, *([cell(row[name]) for name in fields] for row in rows)])
    return text.getvalue()


def _escaped(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(str.maketrans(_LATEX)))


def _typeset(cell: str) -> str:
    def power(match: re.Match[str]) -> str:
        factor = "" if match[1] == "1" else rf"{match[1]}{{\cdot}}"
        return f"${factor}10^{{{match[2]}}}$"

    text = re.sub(r"(-?[\d.]+)e(-?\d+)", power, _escaped(cell))
    return re.sub(r"(?<=\d)(?=m?s)", r"\\,", re.sub("^-", "$-$", text))


def as_latex(rows: list[Row], metric: str) -> str:
    """To fit a page, words that all rows share stand once, below, and the selected row is bold."""
    labels = Labels(rows)
    columns = [column for column in columns_for(rows, labels, metric) if column.heading != "chosen"]
    shared = [column for column in columns if not column.numeric and len(set(map(column.cell, rows))) == 1]
    shared = shared if len(shared) < len(columns) else []
    columns = [column for column in columns if column not in shared]
    lines = [
        r"% Needs \usepackage{booktabs}. Names outside the Latin script need XeLaTeX or LuaLaTeX.",
        *(f"% {text}" for text in legend(rows)),
        r"\begingroup\footnotesize\setlength{\tabcolsep}{2.5pt}%",
        rf"\begin{{tabular}}{{{''.join('r' if column.numeric else 'l' for column in columns)}}}",
        r"\toprule",
        " & ".join(_escaped(column.heading) for column in columns) + r" \\",
    ]
    across = rf"\multicolumn{{{len(columns)}}}{{l}}"
    for section, members in grouped(rows, labels.section).items():
        lines += [r"\midrule", rf"{across}{{\emph{{{_escaped(section)}}}}} \\"]
        for row in members:
            cells = ((_typeset if column.numeric else _escaped)(column.cell(row)) for column in columns)
            lines.append(" & ".join(r"\bfseries " * bool(row.selected) + cell for cell in cells) + r" \\")
    common = ", ".join(f"{column.heading} {column.cell(rows[0])}" for column in shared)
    lines += [r"\bottomrule", *[rf"{across}{{In every row: {_escaped(common)}.}} \\"] * bool(shared)]
    return "\n".join([*lines, r"\end{tabular}", r"\endgroup", ""])


def grids_as_latex(grids: list[Grid]) -> str:
    """The best cells are bold."""
    lines = [r"% Needs \usepackage{booktabs}."]
    for title, cells, _ in grids:
        head, *body = (
            " & ".join(
                rf"{{\boldmath\bfseries {_escaped(text)}}}" if best else _escaped(text) for text, best in row
            )
            + r" \\"
            for row in cells
        )
        lines += [rf"\begin{{tabular}}{{l{'r' * (len(cells[0]) - 1)}}}", r"\toprule"]
        lines += [
            rf"\multicolumn{{{len(cells[0])}}}{{l}}{{\emph{{{_escaped(title)}}}}} \\",
            head,
            r"\midrule",
            *body,
        ]
        lines += [r"\bottomrule", r"\end{tabular}", ""]
    return "\n".join(lines)
