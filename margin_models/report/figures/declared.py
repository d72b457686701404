"""The figures that a problem file declares. `study/curves.py` finds their numbers."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ...linalg.arrays import Array
from ...study.curves import Curves, flattened
from ...study.record import StudyRecord
from ...study.rows import grouped
from ...utils.plotting import Plot, add_legend, cut_short, one_line, panels, plain, space_log_ticks
from ..csv_text import records_of
from ..figure_tables import BANDS, Point, curve_name, field_title, panel_name
from .palette import Look, Looks, curve_looks

_MOST_PANELS = 12
_LOG_RATIO = 30  # Positive values that span more than this get a logarithmic axis.


def declared(curves: Curves, study: StudyRecord) -> Plot | None:
    spec = curves.figure
    points = records_of(curves.table)
    if not points:
        return None
    by_panel = _by_panel(points, curves.panels)
    count = min(len(by_panel), _MOST_PANELS)
    figure, grid = panels(count, height=3.2 if count == 1 else 2.7, per_row=2 if count in (2, 4) else 3)
    for axes in grid[1:]:  # Were they shared after the drawing, all would get the first one's limits.
        axes.sharey(grid[0])
    styles = _looks(curves, study, points)
    names = _category_names(curves.table[spec.x])
    handles: dict[str, Line2D] = {}
    for axes, (title, in_panel) in zip(grid, by_panel.items(), strict=False):
        by_curve = grouped(in_panel, lambda point: curve_name(spec.by, point[spec.by]))
        for place, (name, of_curve) in enumerate(by_curve.items()):
            if names is None:
                handles[name] = _draw_curve(axes, curves, of_curve, styles[name])
            else:
                shift = 0.4 * ((place + 0.5) / len(by_curve) - 0.5)
                handles[name] = _draw_marks(axes, curves, of_curve, styles[name], names, shift)
        _label(axes, curves, names)
        axes.set_title(plain(title, width=30 if count > 2 else 44))
    for axis in (axis for axes in grid for axis in (axes.xaxis, axes.yaxis)):
        if axis.get_scale() == "log":
            space_log_ticks(axis)
    if spec.title:
        figure.suptitle(plain(spec.title, width=70), fontsize=10)
    add_legend(figure, handles)
    return Plot(figure, _caption(curves, study) + cut_short(count, len(by_panel)))


def _by_panel(points: list[Point], axes: list[str]) -> dict[str, list[Point]]:
    """A model that lacks an axis, as a forest lacks C, stands in each of that axis's panels."""
    places = [{axis: point[axis] for axis in axes if point[axis] is not None} for point in points]
    distinct = {panel_name(place): place for place in places}
    return {
        title: [point for point, its in zip(points, places, strict=True) if its.items() <= place.items()]
        for title, place in distinct.items()
        if not any(place.items() < other.items() for other in distinct.values())
    }


def _looks(curves: Curves, study: StudyRecord, points: list[Point]) -> Looks:
    """A curve that is one model's has that model's colour."""
    by = curves.figure.by
    owners: dict[str, set[str]] = {curve_name(by, point[by]): set() for point in points}
    for row in study.rows:
        values = (value for field, value in flattened(row).items() if field == by or field.endswith(f".{by}"))
        name = curve_name(by, next((value for value in values if value is not None), None))
        owners.get(name, set()).add(row.model)
    return curve_looks(study, owners)


def _category_names(x: pd.Series) -> list[str] | None:
    """None where x is a number."""
    values = x.dropna().tolist()
    if any(isinstance(value, str | bool) for value in values):
        return list(dict.fromkeys(map(_category, x.astype(object).where(x.notna(), None))))
    return None


def _category(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _numbers(points: list[Point], *fields: str) -> Array:
    return np.array([[point[field] for point in points] for field in fields], dtype=float)


def _draw_curve(axes: Axes, curves: Curves, points: list[Point], style: Look) -> Line2D:
    spec = curves.figure
    band = {"color": style["color"], "alpha": 0.16, "linewidth": 0}
    for level in (point for point in points if point[spec.x] is None):  # It does not depend on x.
        line = axes.axhline(level[spec.y], color=style["color"], linestyle="--")
        if level["low"] is not None:
            axes.axhspan(level["low"], level["high"], **band)
    points = [point for point in points if point[spec.x] is not None]
    if not points:
        return line
    if curves.along is None:
        points.sort(key=lambda point: point[spec.x])
    x, y, low, high = _numbers(points, spec.x, spec.y, "low", "high")
    (line,) = axes.plot(x, y, **style)
    if curves.along or len(points) == 1:  # A band needs a curve that runs from left to right.
        axes.vlines(x, low, high, color=style["color"], linewidth=0.8)
    else:
        axes.fill_between(x, low, high, **band)
    return line


def _draw_marks(
    axes: Axes, curves: Curves, points: list[Point], style: Look, names: list[str], shift: float
) -> Line2D:
    spec = curves.figure
    x = [names.index(_category(point[spec.x])) + shift for point in points]
    y, low, high = _numbers(points, spec.y, "low", "high")
    axes.vlines(x, low, high, color=style["color"], linewidth=0.8)
    (marks,) = axes.plot(x, y, linestyle="", color=style["color"], marker=style["marker"])
    return marks


def _scale(asked: str, values: pd.Series) -> str:
    if asked != "auto":
        return asked
    numbers = values.dropna()
    spans_decades = len(numbers) > 1 and numbers.max() > _LOG_RATIO * numbers.min() > 0
    return "log" if spans_decades else "linear"


def _label(axes: Axes, curves: Curves, names: list[str] | None) -> None:
    spec = curves.figure
    axes.set_xlabel(plain(field_title(spec.x)))
    axes.set_ylabel(plain(field_title(spec.y)))
    axes.set_yscale(_scale(spec.y_scale, curves.table[spec.y]))
    if names is not None:
        slant: dict[str, Any] = {
            "rotation": 90 if len(names) > 6 else 35,
            "ha": "center" if len(names) > 6 else "right",
        }
        is_crowded = len(names) * max(map(len, names)) > 22
        axes.set_xticks(
            range(len(names)), [one_line(name, width=24) for name in names], **slant if is_crowded else {}
        )
        axes.set_xlim(-0.5, len(names) - 0.5)
    elif _scale(spec.x_scale, curves.table[spec.x]) == "log":
        axes.set_xscale("log")
    else:
        is_whole = bool((curves.table[spec.x].dropna() % 1 == 0).all())
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=is_whole))


def _caption(curves: Curves, study: StudyRecord) -> str:
    spec = curves.figure
    caption = f"The {field_title(spec.y)} against {field_title(spec.x)}"
    if curves.along:
        caption += f", along {field_title(curves.along)}"
    caption += "."
    if study.about["select"]:
        caption += " Each model stands at its best setting."
    if (seeds := curves.table["seeds"].max()) > 1:
        caption += f" A point is the {spec.average} over {seeds} seeds, with {BANDS[spec.average]}."
    return caption
