"""The cross-validated score of every setting."""

import math
from collections.abc import Callable

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from ...study.record import StudyRecord
from ...study.rows import Row, grouped
from ...study.scoring.metrics import sign_of, title_of
from ...utils.plotting import MOST_PANELS, Plot, add_legend, cut_short, ink_on, panels, plain, shades_of
from ..cases import select_metric
from ..row_labels import labels_of
from ..seeds import most_seeds, typical_rows
from ..wording import number
from .palette import Looks, model_looks, row_looks
from .path_axis import axis_name, label_axis, position, with_short_names

_MOST_NUMBERED = 8  # cells along a map's side, beyond which a colour bar takes the numbers' place
_MOST_TICKS = 6


def selection(study: StudyRecord) -> Plot | None:
    rows = [row for row in typical_rows(study) if row.cv_score is not None]
    labels = labels_of(study, rows)
    families = grouped(rows, lambda row: (row.data, labels.model(row, gamma=False)))
    maps = {key: family for key, family in families.items() if _fills_a_map(family)}
    others = [row for key, family in families.items() if key not in maps for row in family]
    curves = {
        data: on_data
        for data, on_data in grouped(others, lambda row: row.data).items()
        if any(row.log10_C is not None for row in on_data)
    }
    if not curves and not maps:
        return None

    def described(row: Row) -> str:
        return row.model if row.log10_C is None else labels.path(row)

    name_of = with_short_names(others, described)
    map_name = with_short_names(rows, lambda row: labels.model(row, gamma=False))
    styles = row_looks(study, others, name_of)
    metric = select_metric(study)
    figure, grid = panels(min(len(curves) + len(maps), MOST_PANELS))
    handles: dict[str, Artist] = {}
    for axes, (data, on_data) in zip(grid, curves.items(), strict=False):
        handles |= _curves(axes, study, on_data, name_of, styles)
        axes.set(title=plain(data), ylabel=plain(f"CV {title_of(metric)}"))
    chosen_first = sorted(maps.values(), key=lambda family: not any(row.selected for row in family))
    for axes, family in zip(grid[len(curves) :], chosen_first, strict=False):
        _heat_map(axes, study, family, sign_of(metric))
        axes.set_title(plain(f"{family[0].data}: {map_name(family[0])}"))
    if handles:
        add_legend(figure, handles)
    caption = _caption(study, title_of(metric), [row for on_data in curves.values() for row in on_data])
    return Plot(figure, caption + cut_short(len(grid), len(curves) + len(maps)))


def _caption(study: StudyRecord, metric: str, on_curves: list[Row]) -> str:
    caption = f"Cross-validated {metric} of each setting."
    if most_seeds(study) > 1:
        bars = ", with a bar of one standard deviation" if on_curves else ""
        caption += f" Each is the mean over the seeds{bars}. A setting that most seeds select is outlined."
    else:
        caption += " A bar is one standard error." if on_curves else ""
        caption += " The selected one is outlined."
    if any(row.log10_C is None for row in on_curves):
        caption += f" A level line is the best score of a model without {axis_name(study)}."
    return caption


def _fills_a_map(rows: list[Row]) -> bool:
    """With `C: auto` each γ has a grid of its own, and most of a map would be blank."""
    points = {(row.gamma, row.log10_C) for row in rows}
    gammas = {gamma for gamma, _ in points}
    values = {log10_C for _, log10_C in points}
    return len(gammas) > 1 and None not in gammas | values and len(points) > len(gammas) * len(values) / 2


def _curves(
    axes: Axes, study: StudyRecord, rows: list[Row], name_of: Callable[[Row], str], styles: Looks
) -> dict[str, Artist]:
    sign = sign_of(select_metric(study))
    handles: dict[str, Artist] = {}
    for name, of_curve in grouped(rows, name_of).items():
        if of_curve[0].log10_C is None:
            level = sign * max(sign * row.cv_score for row in of_curve)
            handles[name] = axes.axhline(level, color=styles[name]["color"], linestyle="--")
            continue
        # Several solvers give one setting the same score.
        by_position = {position(study, row): row for row in of_curve if row.log10_C is not None}
        x, scores, errors = np.array(
            [(at, row.cv_score, row.cv_se) for at, row in sorted(by_position.items())]
        ).T
        handles[name] = axes.errorbar(x, scores, errors, elinewidth=0.6, **styles[name]).lines[0]
    placed = [row for row in rows if row.log10_C is not None]
    for row in placed:
        if row.selected:
            axes.plot(position(study, row), row.cv_score, "ko", markersize=11, fillstyle="none", mew=1.4)
    label_axis(axes, study, placed)
    return handles


def _heat_map(axes: Axes, study: StudyRecord, rows: list[Row], sign: int) -> None:
    gammas = sorted({row.gamma for row in rows})
    positions = sorted({position(study, row) for row in rows})
    cells = {(gammas.index(row.gamma), positions.index(position(study, row))): row for row in rows}
    scores = np.full((len(gammas), len(positions)), np.nan)
    for cell, row in cells.items():
        scores[cell] = row.cv_score
    colour = model_looks(study)[rows[0].model]["color"]
    shades = shades_of(colour) if sign > 0 else shades_of(colour).reversed()
    image = axes.pcolormesh(scores, cmap=shades)
    if max(scores.shape) > _MOST_NUMBERED:
        axes.figure.colorbar(image)
    else:
        for (y, x), row in cells.items():
            ink = ink_on(image.to_rgba(np.array(row.cv_score)))
            axes.text(
                x + 0.5, y + 0.5, f"{row.cv_score:.3f}", ha="center", va="center", fontsize=7, color=ink
            )
    for row in rows:
        if row.selected:
            corner = positions.index(position(study, row)), gammas.index(row.gamma)
            axes.add_patch(Rectangle(corner, 1, 1, fill=False, linewidth=2, clip_on=False, zorder=3))
    across = [number(None if abs(at) > 4 else 10**at, digits=3, log10=at) for at in positions]
    upwards = [number(gamma, digits=3) for gamma in gammas]
    for axis, texts in ((axes.xaxis, across), (axes.yaxis, upwards)):
        every = math.ceil(len(texts) / _MOST_TICKS)
        axis.set_ticks(np.arange(len(texts))[::every] + 0.5, texts[::every], fontsize=8)
    axes.set(xlabel=axis_name(study), ylabel="γ")
    axes.grid(False)
