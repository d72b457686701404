"""Figures along C or λ."""

import itertools
from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ...results.result import TRUSTED
from ...study.outcome import Outcome
from ...study.record import StudyRecord
from ...study.rows import K, Row, grouped
from ...utils.plotting import MOST_PANELS, Plot, add_legend, cut_short, panels, plain, space_log_ticks
from ..row_labels import labels_of
from ..seeds import most_seeds, of_the_first_seed, typical_rows
from .palette import Looks, other_looks, row_looks
from .path_axis import axis_name, label_axis, position, seeds_caption, with_short_names

_NAMED_FEATURES = 5


def _paths(rows: list[Row], key: Callable[[Row], K], field: str, least: int = 3) -> dict[K, list[Row]]:
    groups = grouped((row for row in rows if row.log10_lambda is not None and row[field] is not None), key)
    distinct = {name: {row.log10_lambda: row for row in reversed(group)} for name, group in groups.items()}
    return {name: [path[at] for at in sorted(path)] for name, path in distinct.items() if len(path) >= least}


def _along(
    axes: Axes, study: StudyRecord, paths: dict[str, list[Row]], field: str, styles: Looks
) -> dict[str, Line2D]:
    handles = {}
    for name, path in paths.items():
        x, y = np.array([(position(study, row), row[field]) for row in path]).T
        y = np.maximum(y, 1e-16)  # The axis may be logarithmic.
        doubtful = np.array([row.status not in TRUSTED for row in path])
        (handles[name],) = axes.plot(x, y, markevery=list(~doubtful), **styles[name])
        if doubtful.any():
            axes.plot(x[doubtful], y[doubtful], "x", color=styles[name]["color"], markersize=6)
            (handles["not certified"],) = axes.plot([], [], "x", color="0.3", markersize=6)
    label_axis(axes, study, [row for path in paths.values() for row in path])
    return handles


def _by_data(
    study: StudyRecord, rows: list[Row], name_of: Callable[[Row], str], fields: dict[str, str], caption: str
) -> Plot | None:
    """One row of panels for each data set, with one panel for each field."""
    first = next(iter(fields))
    name_of = with_short_names(rows, name_of)
    rows_by_data = grouped(rows, lambda row: row.data)
    paths_by_data = {data: _paths(on_data, name_of, first) for data, on_data in rows_by_data.items()}
    paths_by_data = {data: paths for data, paths in paths_by_data.items() if paths}
    if not paths_by_data:
        return None
    count = min(len(paths_by_data), MOST_PANELS // len(fields))
    figure, grid = panels(count * len(fields))
    styles = row_looks(
        study, (path[0] for paths in paths_by_data.values() for path in paths.values()), name_of
    )
    handles: dict[str, Line2D] = {}
    for axes, (data, field) in zip(grid, itertools.product(paths_by_data, fields), strict=False):
        handles |= _along(axes, study, paths_by_data[data], field, styles)
        values = [row[field] for path in paths_by_data[data].values() for row in path]
        axes.set(title=plain(data), ylabel=fields[field])
        if max(values) > 30 * min(values):
            axes.set_yscale("log")
            space_log_ticks(axes.yaxis)
    add_legend(figure, dict(sorted(handles.items(), key=lambda item: item[0] == "not certified")))
    return Plot(figure, caption + seeds_caption(study) + cut_short(count, len(paths_by_data)))


def margins(study: StudyRecord) -> Plot | None:
    rows = [row for row in typical_rows(study) if row.status in TRUSTED]
    return _by_data(
        study,
        rows,
        labels_of(study, rows).path,
        {"margin": "margin, 1/‖w‖"},
        f"The margin along {axis_name(study)}.",
    )


def distances(study: StudyRecord) -> Plot | None:
    rows = typical_rows(study)
    labels = labels_of(study, rows)
    several_models = len({labels.path(row) for row in rows if row.log10_lambda is not None}) > 1

    def name_of(row: Row) -> str:
        if "solver" not in labels.varying:
            return labels.path(row)
        return f"{labels.path(row)}; {labels.solver(row)}" if several_models else labels.solver(row)

    fields = {"distance": "distance between the (w, b)/‖w‖", "angle": "angle, in degrees"}
    return _by_data(
        study,
        rows,
        name_of,
        fields,
        f"Distance and angle to {study.about['compare_to']} along {axis_name(study)}.",
    )


def _weights(outcome: Outcome) -> dict[int, float]:
    """By feature. Of wide data only the leading weights are kept."""
    if outcome.w is not None:
        return dict(enumerate(outcome.w))
    features, weights = outcome.leading or ([], [])
    return dict(zip(features, weights, strict=True))


def coefficients(study: StudyRecord) -> Plot | None:
    labels = labels_of(study)
    w = {id(row): _weights(outcome) for row, outcome in zip(study.rows, study._outcomes, strict=True)}
    rows = [row for row in of_the_first_seed(study) if w[id(row)] and row.status in TRUSTED]
    name_of = with_short_names(rows, labels.model)
    paths = _paths(rows, lambda row: (row.data, name_of(row)), "train_accuracy")
    if not paths:
        return None
    figure, grid = panels(min(len(paths), MOST_PANELS))
    styles = other_looks(study, map(str, range(_NAMED_FEATURES))).values()
    for axes, ((data, model), path) in zip(grid, paths.items(), strict=False):
        x = [position(study, row) for row in path]
        features = sorted({j for row in path for j in w[id(row)]})
        # A weight that was not kept is known to be 0 if all the non-zero ones were kept.
        others = [0 if (row.n_nonzero or 0) <= len(w[id(row)]) else np.nan for row in path]
        values = np.array(
            [[w[id(row)].get(j, other) for j in features] for row, other in zip(path, others, strict=True)]
        )
        sizes = np.sqrt(np.nansum(values**2, axis=1))
        grows_without_end = (
            sizes.max() > 1000 * sizes.min() > 0 and path[0].loss == "logistic" and not path[0].l1_ratio
        )
        if grows_without_end:
            values = values / sizes[:, None]
        known = study._datasets[data].feature_names
        names = [known[j] if known else f"feature {j + 1}" for j in features]
        leading = np.argsort(-np.nanmax(np.abs(values), axis=0))[:_NAMED_FEATURES]
        axes.plot(x, values, color="0.78", linewidth=0.8)
        lines = [
            axes.plot(x, values[:, j], color=look["color"])[0]
            for j, look in zip(leading, styles, strict=False)
        ]
        texts = [plain(names[j], width=22) for j in leading]
        axes.legend(lines, texts, loc="upper center", bbox_to_anchor=(0.5, -0.24), ncols=2, fontsize=7)
        axes.set(title=plain(f"{data}: {model}"), ylabel="w / ‖w‖" if grows_without_end else "w")
        label_axis(axes, study, path)
    figure.set_figheight(1.2 * figure.get_figheight())
    caption = f"The coefficients along {axis_name(study)}, with the largest named."
    if any(len(w[id(row)]) < study._datasets[row.data].X.shape[1] for row in rows):
        caption += " Of wide data, only the largest are drawn."
    if most_seeds(study) > 1:
        caption += " They are those of the first seed."
    return Plot(figure, caption + cut_short(len(grid), len(paths)))
