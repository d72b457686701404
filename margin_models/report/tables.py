"""The rows as CSV and as LaTeX."""

import csv
import io
import re

from ..errors import printable
from ..study.rows import FIELDS, Row
from .columns import columns_for, legend
from .labels import Labels, grouped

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


def as_csv(rows: list[Row]) -> str:
    def cell(value: object) -> object:
        """A spreadsheet would run text that begins like a formula."""
        return f"'{value}" if isinstance(value, str) and re.match(r"[\t\r]|\s*[-=+@]", value) else value

    text = io.StringIO()
    csv.writer(text).writerows([FIELDS, *([cell(row[name]) for name in FIELDS] for row in rows)])
    return text.getvalue()


def _escaped(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(str.maketrans(_LATEX)))


def _typeset(cell: str) -> str:
    def power(match: re.Match[str]) -> str:
        factor = "" if match[1] == "1" else rf"{match[1]}{{\cdot}}"
        return f"${factor}10^{{{match[2]}}}$"

    text = re.sub(r"(-?[\d.]+)e(-?\d+)", power, _escaped(cell))
    return re.sub(r"(?<=\d)(?=m?s)", r"\\,", re.sub("^-", "$-$", text))


def as_latex(rows: list[Row]) -> str:
    labels = Labels(rows)
    columns = columns_for(rows, labels)
    lines = [
        r"% Needs \usepackage{booktabs}. Names outside the Latin script need XeLaTeX or LuaLaTeX.",
        *(f"% {text}" for text in legend(rows)),
        r"\begingroup\footnotesize\setlength{\tabcolsep}{3pt}%",
        rf"\begin{{tabular}}{{{''.join('r' if column.numeric else 'l' for column in columns)}}}",
        r"\toprule",
        " & ".join(_escaped(column.heading) for column in columns) + r" \\",
    ]
    for section, members in grouped(rows, labels.section).items():
        lines += [r"\midrule", rf"\multicolumn{{{len(columns)}}}{{l}}{{\emph{{{_escaped(section)}}}}} \\"]
        for row in members:
            cells = ((_typeset if column.numeric else _escaped)(column.cell(row)) for column in columns)
            lines.append(" & ".join(cells) + r" \\")
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\endgroup", ""])
