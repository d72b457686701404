"""The points of a declared figure, and what its fields are called."""

from typing import Any

import pandas as pd

from ..study.curves import Curves
from ..study.rows import as_pairs, grouped
from ..study.scoring.metrics import title_of
from .csv_text import records_of
from .table import Cell, Heading, Line, TextTable
from .wording import written

Point = dict[str, Any]
BANDS = {"mean": "one standard deviation to either side", "median": "the quartiles"}
_TITLES = {
    "lambda": "λ",
    "gamma": "γ",
    "log10_lambda": "log10 λ",
    "n_train": "training rows",
    "n_features": "features",
    "n_nonzero": "non-zero weights",
    "n_support": "support vectors",
    "cv_score": "CV score",
    "test_noise": "test noise",
    "name": "model",
}


def field_title(field: str) -> str:
    if field in _TITLES:
        return _TITLES[field]
    rows, _, metric = field.partition("_")
    if rows in ("test", "outer") and metric:
        return f"{rows} {title_of(metric)}"
    return field.rpartition(".")[2].replace("_", " ")


def curve_name(by: str, value: object) -> str:
    if value is None:
        return f"no {field_title(by)}"
    return value if isinstance(value, str) else f"{field_title(by)} = {written(value)}"


def panel_name(place: Point) -> str:
    """A data set's or a model's name speaks for itself."""
    return ", ".join(
        str(value)
        if axis in ("source", "model")
        else as_pairs({field_title(axis): value}).replace("=", " = ", 1)
        for axis, value in place.items()
        if value is not None
    )


def declared_table(curves: Curves) -> TextTable | None:
    """A column for each curve, a line for each place along it, and a section for each panel."""
    spec = curves.figure
    points = records_of(curves.table)
    if not points:
        return None
    across = curves.along or spec.x
    names = list(dict.fromkeys(curve_name(spec.by, point[spec.by]) for point in points))
    fields = [spec.x, spec.y] if curves.along else [spec.y]
    lines = []
    for panel, in_panel in grouped(
        points, lambda point: panel_name({a: point[a] for a in curves.panels})
    ).items():
        for place, of_line in grouped(in_panel, lambda point: point[across]).items():
            by_name = {curve_name(spec.by, point[spec.by]): point for point in of_line}
            cells = [_cell(curves, by_name.get(name), field) for name in names for field in fields]
            section = panel or ("every panel" if curves.panels else "")
            lines.append(Line("any" if place is None else written(place), cells, section))
    if curves.along:
        headings = [Heading(field_title(field), above=name) for name in names for field in fields]
    else:
        headings = list(map(Heading, names))
    notes = []
    if (seeds := curves.table["seeds"].max()) > 1:
        spread = "± standard deviation" if spec.average == "mean" else "and the quartiles"
        notes.append(f"The {spec.average} {spread} over {seeds} seeds.")
    title = f"{spec.title or spec.name}: {field_title(spec.y)}"
    return TextTable(title, field_title(across), headings, lines, notes)


def _cell(curves: Curves, point: Point | None, field: str) -> Cell:
    if point is None or point[field] is None:
        return Cell()
    text = written(point[field], digits=3)
    if field != curves.figure.y or point["low"] is None:
        return Cell(text)
    if curves.figure.average == "mean":
        return Cell(text, f"± {written(point['high'] - point[field], digits=2)}")
    return Cell(text, f"({written(point['low'], digits=3)}, {written(point['high'], digits=3)})")


def frame_table(frame: pd.DataFrame) -> TextTable:
    """A frame's lines as they are, without its empty columns."""

    def cell(value: object) -> Cell:
        return Cell() if value is None else Cell(written(value))

    frame = frame.dropna(axis="columns", how="all") if len(frame) else frame
    headings = [Heading(name, numeric=pd.api.types.is_numeric_dtype(frame[name])) for name in frame]
    lines = [Line("", list(map(cell, record.values()))) for record in records_of(frame)]
    return TextTable("", "", headings, lines, flush_right=True)
