"""Figures along λ."""

import itertools
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ...plumbing.canvas import COLOURS, MOST_PANELS, Plot, add_legend, cut_short, looks, panels, plain
from ...results.result import TRUSTED
from ...study.rows import Row, grouped
from ...study.scoring.metrics import sign_of, title_of
from ...study.study import Study
from ...study.tasks import Outcome
from ..columns import number
from ..labels import Labels

# Past this many decades, the exponent of λ needs a logarithmic axis itself.
_DEEP = 40


def _paths(rows: list[Row], key: Any, field: str, least: int = 3) -> dict[Any, list[Row]]:
    groups = grouped((row for row in rows if row.log10_lambda is not None and row[field] is not None), key)
    distinct = {name: {row.log10_lambda: row for row in reversed(group)} for name, group in groups.items()}
    return {name: [path[at] for at in sorted(path)] for name, path in distinct.items() if len(path) >= least}


def _x(study: Study, row: Row) -> float:
    return row.log10_C if study.about["axis"] == "C" else row.log10_lambda


def _axis_name(study: Study) -> str:
    return "C" if study.about["axis"] == "C" else "λ"


def _lambda_axis(axes: Axes, study: Study, rows: list[Row]) -> None:
    """The data's x is log10 λ, or log10 C."""
    name = "C" if study.about["axis"] == "C" else r"\lambda"
    if max(abs(_x(study, row)) for row in rows) > _DEEP:
        axes.set_xscale("symlog", linthresh=1)
        axes.set_xlabel(rf"$\log_{{10}} {name}$")
        return
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, min_n_ticks=3))
    axes.xaxis.set_major_formatter(lambda x, _: f"$10^{{{x:.3g}}}$")
    axes.set_xlabel(name if name == "C" else f"${name}$")


def _along(
    axes: Axes, study: Study, paths: dict[str, list[Row]], field: str, styles: dict[str, Any]
) -> dict[str, Any]:
    handles = {}
    for name, path in paths.items():
        x, y = np.array([(_x(study, row), row[field]) for row in path]).T
        y = np.maximum(y, 1e-16)  # The axis may be logarithmic.
        doubtful = np.array([row.status not in TRUSTED for row in path])
        (handles[name],) = axes.plot(x, y, markevery=list(~doubtful), **styles[name])
        if doubtful.any():
            axes.plot(x[doubtful], y[doubtful], "x", color=styles[name]["color"], markersize=6)
            (handles["not certified"],) = axes.plot([], [], "x", color="0.3", markersize=6)
    _lambda_axis(axes, study, [row for path in paths.values() for row in path])
    return handles


def _by_data(
    study: Study, rows: list[Row], name_of: Any, fields: dict[str, str], caption: str
) -> Plot | None:
    """One row of panels for each data set, with one panel for each field."""
    first = next(iter(fields))
    rows_by_data = grouped(rows, lambda row: row.data)
    paths_by_data = {data: _paths(on_data, name_of, first) for data, on_data in rows_by_data.items()}
    paths_by_data = {data: paths for data, paths in paths_by_data.items() if paths}
    if not paths_by_data:
        return None
    count = min(len(paths_by_data), MOST_PANELS // len(fields))
    figure, grid = panels(count * len(fields))
    styles = looks(name for paths in paths_by_data.values() for name in paths)
    handles: dict[str, Any] = {}
    for axes, (data, field) in zip(grid, itertools.product(paths_by_data, fields), strict=False):
        handles |= _along(axes, study, paths_by_data[data], field, styles)
        values = [row[field] for path in paths_by_data[data].values() for row in path]
        axes.set(
            title=plain(data),
            ylabel=fields[field],
            yscale="log" if max(values) > 30 * min(values) else "linear",
        )
    add_legend(figure, dict(sorted(handles.items(), key=lambda item: item[0] == "not certified")))
    return Plot(figure, caption + cut_short(count, len(paths_by_data)))


def margins(study: Study, labels: Labels) -> Plot | None:
    rows = [row for row in study.rows if row.status in TRUSTED]
    return _by_data(
        study, rows, labels.model, {"margin": "margin, 1/‖w‖"}, f"The margin along {_axis_name(study)}."
    )


def distances(study: Study, labels: Labels) -> Plot | None:
    several_models = len({labels.model(row) for row in study.rows if row.log10_lambda is not None}) > 1

    def name_of(row: Row) -> str:
        if "solver" not in labels.varying:
            return labels.model(row)
        return f"{labels.model(row)}; {labels.solver(row)}" if several_models else labels.solver(row)

    fields = {"distance": "distance between the (w, b)/‖w‖", "angle": "angle, in degrees"}
    return _by_data(
        study,
        study.rows,
        name_of,
        fields,
        f"Distance and angle to {study.about['compare_to']} along {_axis_name(study)}.",
    )


def _weights(outcome: Outcome) -> dict[int, float]:
    """By feature. Of wide data only the leading weights are kept."""
    if "w" in outcome:
        return dict(enumerate(outcome["w"]))
    features, weights = outcome.get("leading", ([], []))
    return dict(zip(features, weights, strict=True))


def coefficients(study: Study, labels: Labels) -> Plot | None:
    w = {id(row): _weights(outcome) for row, outcome in zip(study.rows, study._outcomes, strict=True)}
    rows = [row for row in study.rows if w[id(row)] and row.status in TRUSTED]
    paths = _paths(rows, lambda row: (row.data, labels.model(row)), "train_accuracy")
    if not paths:
        return None
    figure, grid = panels(min(len(paths), MOST_PANELS))
    for axes, ((data, model), path) in zip(grid, paths.items(), strict=False):
        x = [_x(study, row) for row in path]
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
        leading = np.argsort(-np.nanmax(np.abs(values), axis=0))[:5]
        axes.plot(x, values, color="0.78", linewidth=0.8)
        lines = [
            axes.plot(x, values[:, j], color=colour)[0] for j, colour in zip(leading, COLOURS, strict=False)
        ]
        texts = [plain(names[j], width=22) for j in leading]
        axes.legend(lines, texts, loc="upper center", bbox_to_anchor=(0.5, -0.24), ncols=2, fontsize=7)
        axes.set(title=plain(f"{data}: {model}"), ylabel="w / ‖w‖" if grows_without_end else "w")
        _lambda_axis(axes, study, path)
    figure.set_figheight(1.2 * figure.get_figheight())
    return Plot(
        figure,
        f"The coefficients along {_axis_name(study)}, with the five largest named. Of wide data, only the "
        "largest are drawn." + cut_short(len(grid), len(paths)),
    )


def selection(study: Study, labels: Labels) -> Plot | None:
    scored = (row for row in study.rows if row.cv_score is not None and row.log10_C is not None)
    families = grouped(scored, lambda row: (row.data, labels.model(row, gamma=False)))
    if not families:
        return None
    metric = study.about["select"]["metric"]
    figure, grid = panels(min(len(families), MOST_PANELS))
    chosen_first = sorted(families.items(), key=lambda item: not any(row.selected for row in item[1]))
    for axes, ((data, model), rows) in zip(grid, chosen_first, strict=False):
        points = {(row.gamma, row.log10_C): row for row in sorted(rows, key=lambda row: bool(row.selected))}
        gammas = {gamma for gamma, _ in points}
        cells = len(gammas) * len({log10_C for _, log10_C in points})
        # With `C: auto` each γ has a grid of its own, and most of a map would be blank.
        if len(gammas) > 1 and len(points) > cells / 2:
            _heat_map(axes, points, sign_of(metric))
        else:
            _curves(axes, study, sorted(points.values(), key=lambda row: row.log10_C), title_of(metric))
        axes.set_title(plain(f"{data}: {model}"))
    caption = (
        f"Cross-validated {title_of(metric)}. A curve has bars of one standard error; "
        "the selected model is outlined."
    )
    return Plot(figure, caption + cut_short(len(grid), len(families)))


def _curves(axes: Axes, study: Study, rows: list[Row], title: str) -> None:
    """One for each γ."""
    by_gamma = grouped(rows, lambda row: row.gamma)
    for gamma, colour in zip(sorted(by_gamma), itertools.cycle(COLOURS)):
        x = [_x(study, row) for row in by_gamma[gamma]]
        scores = [row.cv_score for row in by_gamma[gamma]]
        errors = [row.cv_se for row in by_gamma[gamma]]
        label = rf"$\gamma$ = {number(gamma, digits=3)}"
        axes.errorbar(x, scores, errors, color=colour, marker="o", capsize=2, elinewidth=0.8, label=label)
    if len(by_gamma) > 1:
        axes.legend(fontsize=7)
    for row in rows:
        if row.selected:
            axes.plot(
                _x(study, row),
                row.cv_score,
                "o",
                color=COLOURS[1],
                markersize=11,
                fillstyle="none",
                mew=1.6,
            )
    axes.set_ylabel(f"CV {title}")
    _lambda_axis(axes, study, rows)


def _heat_map(axes: Axes, points: dict[tuple[Any, float], Row], sign: int) -> None:
    from matplotlib.patches import Rectangle

    gammas = sorted({gamma for gamma, _ in points})
    regularisations = sorted({log10_C for _, log10_C in points})
    scores = np.full((len(gammas), len(regularisations)), np.nan)
    for (gamma, regularisation), row in points.items():
        scores[gammas.index(gamma), regularisations.index(regularisation)] = row.cv_score
    image = axes.pcolormesh(scores, cmap="Blues" if sign > 0 else "Blues_r")
    for (gamma, regularisation), row in points.items():
        x = regularisations.index(regularisation)
        y = gammas.index(gamma)
        if max(scores.shape) <= 8:
            colour = "white" if image.to_rgba(np.array(row.cv_score))[0] < 0.35 else "black"
            axes.text(
                x + 0.5, y + 0.5, f"{row.cv_score:.3f}", ha="center", va="center", fontsize=7, color=colour
            )
        if row.selected:
            axes.add_patch(
                Rectangle((x, y), 1, 1, fill=False, color=COLOURS[1], linewidth=2, clip_on=False, zorder=3)
            )
    if max(scores.shape) > 8:
        axes.figure.colorbar(image)
    C_texts = [
        number(None if abs(log10_C) > 4 else 10**log10_C, digits=3, log10=log10_C)
        for log10_C in regularisations
    ]
    gamma_texts = [number(gamma, digits=3) for gamma in gammas]
    for axis, texts in ((axes.xaxis, C_texts), (axes.yaxis, gamma_texts)):
        every = len(texts) // 9 + 1
        axis.set_ticks(np.arange(len(texts))[::every] + 0.5, texts[::every])
    axes.set(xlabel="C", ylabel=r"$\gamma$")
    axes.grid(False)
