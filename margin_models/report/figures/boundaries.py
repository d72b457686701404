"""For two features: the boundary, its margins and its support vectors."""

from typing import Any

import numpy as np

from ...results.plots import draw_line
from ...results.result import TRUSTED
from ...study.record import StudyRecord
from ...study.run.kept_results import trained_model
from ...utils.plotting import MOST_PANELS, Plot, add_legend, cut_short, panels, plain
from ..row_labels import labels_of


def boundaries(study: StudyRecord) -> Plot | None:
    labels = labels_of(study)
    drawable = [
        (row, outcome)
        for row, outcome in zip(study.rows, study._outcomes, strict=True)
        if outcome.has_result and row.status in TRUSTED and not (row.estimator or row.steps)
        and study._datasets[row.data].X.shape[1] == 2
    ]  # fmt: skip
    drawable = [(row, outcome) for row, outcome in drawable if row.selected] or drawable
    problems = list({labels.problem(row): (row, outcome) for row, outcome in drawable}.items())
    if not problems:
        return None
    count = min(len(problems), MOST_PANELS)
    figure, grid = panels(count, height=3.6 if count == 1 else 2.7, per_row=2 if count in (2, 4) else 3)
    handles: dict[str, Any] = {}
    evenly_spread = np.linspace(0, len(problems) - 1, count).round().astype(int)
    for axes, place in zip(grid, evenly_spread, strict=True):
        title, (row, outcome) = problems[place]
        data = study._datasets[row.data]
        result = trained_model(outcome, data)
        handles |= result._draw_boundary(axes, data.X, data.y)
        if line := outcome.reference_line:
            handles[f"boundary of {study.about['compare_to']}"] = draw_line(axes, result._fitted, line)
        axes.set_title(plain(title, width=30 if count in (3, 5, 6) else 44), fontsize=7.5)
    add_legend(figure, handles)
    caption = "The boundaries and, for two classes, the dashed margins f = ±1."
    if any(row.loss == "logistic" for row, _ in drawable):
        caption += " If logistic regression has every row beyond those, they are drawn at the nearest row."
    return Plot(figure, caption + cut_short(count, len(problems)))
