"""For two features: the boundary, its margins and its support vectors."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ...data import Dataset
from ...numerics.arrays import dense
from ...results.result import TRUSTED, Result, decode
from ...study.study import Study
from ..labels import Labels
from .canvas import MOST_PANELS, Plot, add_legend, cut_short, looks, panels, plain

_GRID_POINTS = 200


def boundaries(study: Study, labels: Labels) -> Plot | None:
    drawable = [
        (row, outcome)
        for row, outcome in zip(study.rows, study._outcomes, strict=True)
        if "model" in outcome and row.status in TRUSTED
        and study._datasets[row.data].X.shape[1] == 2
    ]  # fmt: skip
    drawable = [pair for pair in drawable if pair[0].selected] or drawable
    problems = list({labels.problem(row): (row, outcome) for row, outcome in drawable}.items())
    if not problems:
        return None
    count = min(len(problems), MOST_PANELS)
    figure, grid = panels(count, height=3.6 if count == 1 else 2.7, per_row=2 if count in (2, 4) else 3)
    handles: dict[str, Any] = {}
    for axes, place in zip(grid, np.linspace(0, len(problems) - 1, count).round().astype(int), strict=True):
        title, (row, outcome) = problems[place]
        handles |= _draw(axes, study._datasets[row.data], decode(outcome["model"]))
        axes.set_title(plain(title, 30 if count in (3, 5, 6) else 44), fontsize=7.5)
    add_legend(figure, handles)
    caption = "The boundaries and, for two classes, the dashed margins f = ±1."
    return Plot(figure, caption + cut_short(count, len(problems)))


def _draw(axes: Axes, data: Dataset, result: Result) -> dict[str, Any]:
    X = dense(data.X)
    border = 0.08 * np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1)
    x, y = np.meshgrid(*np.linspace(X.min(axis=0) - border, X.max(axis=0) + border, _GRID_POINTS).T)
    scores, labels = result.decision_function(np.c_[x.ravel(), y.ravel()]), result.labels.tolist()
    styles = list(looks(map(str, labels)).values())
    # Each class has its lead over the best of the others.
    scores = np.c_[-scores / 2, scores / 2] if scores.ndim == 1 else scores
    for place, style in enumerate(styles):
        lead = (scores[:, place] - np.delete(scores, place, axis=1).max(axis=1)).reshape(x.shape)
        lead = lead / (result.margin if result.formulation == "max_margin" and result.margin else 1)
        axes.contourf(x, y, lead, [0, np.inf], colors=[style["color"]], alpha=0.08)
        levels = slice(2 if len(labels) == 2 else 1)
        axes.contour(
            x,
            y,
            lead,
            [0, 1][levels],
            colors="0.2",
            linestyles=["-", "--"][levels],
            linewidths=[1.3, 0.7][levels],
        )
    handles = {
        f"class {label}": axes.scatter(
            X[data.y == label, 0], X[data.y == label, 1], s=9, linewidths=0, **style
        )
        for label, style in zip(labels, styles, strict=True)
    }
    if result.support is not None and result.loss != "logistic":
        across, up = X[result.support].T
        handles["support vector"] = axes.scatter(
            across, up, s=38, facecolors="none", edgecolors="0.25", linewidths=0.5
        )
    names = data.feature_names or ("feature 1", "feature 2")
    axes.set(xlabel=plain(names[0]), ylabel=plain(names[1]))
    axes.grid(False)
    return handles
