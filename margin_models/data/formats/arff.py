"""ARFF as Weka reads it, and KEEL's dialect. Each line is put in the strict form that liac-arff takes."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from ..tables.rows import Table
from .damage import reading

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*" """.strip()
_UP_TO_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*")
_VALUE = re.compile(rf"{_QUOTED}|[^\s,]+")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_WEIGHT = re.compile(r"(.*\S)[\s,]\s*\{\s*([^\s{},]+)\s*\}")
# An integer may hold fractions, which the library would cut off. KEEL adds a range.
_TYPES = {"integer": "numeric", "real": "numeric", "numeric": "numeric", "date": "string", "string": "string"}


def read_arff(source: str, text: str) -> Table:
    import arff

    lines = [_without_comment(line).strip() for line in text.split("\n")]
    start = next((at + 1 for at, line in enumerate(lines) if line.lower() == "@data"), len(lines))
    outputs = [
        name
        for line in lines[:start]
        if line.lower().startswith("@output")
        for name in _VALUE.findall(line)[1:]
    ]
    rows = {at: _row(line) for at, line in enumerate(lines[start:], start) if line}
    strict = [
        *map(_declaration, lines[:start]),
        *(rows[at][0] if at in rows else "" for at in range(start, len(lines))),
    ]
    with reading(source, "ARFF"):
        content = arff.loads("\n".join(strict))
        weights = np.array([float(weight) for _, weight in rows.values()])
    names, kinds = zip(*content["attributes"], strict=True)
    frame = pd.DataFrame(content["data"], columns=list(names))
    nominal = {name: "category" for name, kind in zip(names, kinds, strict=True) if isinstance(kind, list)}
    line_numbers = np.array(list(rows)) + 1
    table = replace(Table.of_frame(source, frame.astype(nominal)), lines=line_numbers, unit="line")
    roles = {column: "label" for column, name in enumerate(names) if name in outputs}
    if np.all(weights == 1):
        return replace(table, roles=roles)
    return replace(table, roles=roles, weights=weights, notes=("its instance weights are the rows' weights",))


def _without_comment(line: str) -> str:
    return _UP_TO_COMMENT.findall(line)[0] if "%" in line else line


def _declaration(line: str) -> str:
    if match := _ATTRIBUTE.fullmatch(line):
        kind = re.split(r"[\s\[]", match[2])[0].lower()
        return f"@attribute {match[1]} {_TYPES.get(kind, match[2])}"
    if line.lower().startswith("@relation"):
        return "@relation unread"
    return "" if line.lower().startswith(("@input", "@output")) else line


def _row(line: str) -> tuple[str, str]:
    """The line with commas between its values, and its weight."""
    weight = "1"
    # A weight is in braces at the end. A sparse row has a pair of braces besides.
    braces_of_the_row = 1 if line.startswith("{") else 0
    if line.endswith("}") and (match := _WEIGHT.fullmatch(line)) and line.count("{") > braces_of_the_row:
        line = match[1].rstrip(", \t")
        weight = match[2]
    if not line.startswith("{") and ("\t" in line or "," not in line):
        line = ",".join(_VALUE.findall(line))
    return line.replace("<null>", "?"), weight
