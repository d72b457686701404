"""ARFF as Weka reads it, and KEEL's dialect.

Each line is put in the strict form that liac-arff takes. Plain rows go to pandas, which is much faster.
"""

import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from ...utils.library_warnings import recorded_warnings
from ..tables.file_rows import Table
from .delimited import EXACT_NUMBERS
from .library_errors import reading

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
    declarations = list(map(_declaration, lines[:start]))
    rows, weight_texts = zip(*map(_row, lines[start:]), strict=True) if lines[start:] else ((), ())
    filled = np.flatnonzero([bool(line) for line in lines[start:]])
    with reading(source, "ARFF"):
        names, kinds = zip(*arff.loads("\n".join(declarations))["attributes"], strict=True)
        frame = _plain_rows("\n".join(rows), kinds)
        if frame is None or len(frame) != len(filled):
            frame = pd.DataFrame(
                arff.loads("\n".join([*declarations, *rows]))["data"], columns=range(len(names))
            )
        weights = np.array(list(map(float, weight_texts)))[filled]
    # A bare ? among the levels declares nothing, and comes as None.
    levels = {
        column: tuple(level for level in kind if level is not None)
        for column, kind in enumerate(kinds)
        if isinstance(kind, list)
    }
    frame = frame.astype(dict.fromkeys(levels, "category")).set_axis(names, axis=1)
    table = replace(Table.of_frame(source, frame), lines=filled + start + 1, unit="line", levels=levels)
    roles = {column: "label" for column, name in enumerate(names) if name in outputs}
    if np.all(weights == 1):
        return replace(table, roles=roles)
    return replace(table, roles=roles, weights=weights, notes=("its instance weights are the rows' weights",))


def _plain_rows(rows: str, kinds: tuple[str | list[str], ...]) -> pd.DataFrame | None:
    """None for sparse rows, escapes or mixed quotation marks. Also for a fault, which liac-arff names."""
    quotes = [mark for mark in "'\"" if mark in rows]
    if len(quotes) > 1 or "{" in rows or "\\" in rows:
        return None
    if any(isinstance(kind, list) and "?" in kind for kind in kinds):  # pandas takes '?' for a bare ?.
        return None
    textual = [column for column, kind in enumerate(kinds) if kind != "NUMERIC"]
    try:
        with recorded_warnings():  # pandas warns of mixed columns.
            frame = pd.read_csv(
                io.BytesIO(rows.encode()),
                header=None,
                dtype=dict.fromkeys(textual, object),
                quotechar=quotes[0] if quotes else '"',
                skipinitialspace=True,
                keep_default_na=False,
                na_values=["?"],
                **EXACT_NUMBERS,
            )
    except ValueError:
        return None
    if frame.shape[1] != len(kinds) or not all(map(_is_as_declared, (frame[at] for at in frame), kinds)):
        return None
    # Some releases of pandas cut a long row short, if that comes first in a chunk.
    quoted = sum("".join(frame[column].dropna()).count(",") for column in textual) if quotes else 0
    if rows.count(",") - quoted != len(frame) * (len(kinds) - 1):
        return None
    return frame.astype({column: float for column in frame if column not in textual})


def _is_as_declared(cells: pd.Series, kind: str | list[str]) -> bool:
    """pandas fills a short row with empty cells, which are text."""
    if kind == "NUMERIC":
        return cells.dtype.kind in "if"
    values = set(cells.dropna())
    return "" not in values and (isinstance(kind, str) or values <= set(kind))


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
