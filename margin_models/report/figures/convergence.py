"""How fast each solver nears the optimum."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ...errors import listing
from ...linalg.arrays import Array
from ...study.record import StudyRecord
from ...study.rows import Row, grouped
from ...utils.plotting import FAINT, Plot, add_legend, cut_short, panels, plain, space_log_ticks
from ..row_labels import labels_of
from ..seeds import repeats, typical_rows
from .palette import Look, other_looks

_LEAST = 1e-13
_MOST_PROBLEMS = 12
_POINTS_OF_A_BAND = 120


def convergence(study: StudyRecord) -> Plot | None:
    labels = labels_of(study)
    outcomes = {id(row): outcome for row, outcome in zip(study.rows, study._outcomes, strict=True)}
    problems = _problems(study, lambda row: outcomes[id(row)].trace is not None)
    if not problems:
        return None
    shown = dict(list(problems.items())[:_MOST_PROBLEMS])
    figure, grid = panels(2 * len(shown), height=2.7)
    styles = other_looks(study, map(labels.method, study.rows))
    handles: dict[str, Line2D] = {}
    missing = []
    has_bands = False
    for (title, rows), by_time, by_steps in zip(shown.items(), grid[::2], grid[1::2], strict=True):
        bounds: dict[str, list[float]] = {}  # Each seed of the data has an optimum of its own.
        for row in rows:
            if (optimum := outcomes[id(row)].optimum) is not None:
                bounds.setdefault(row.data, []).append(optimum)
        for name, of_solver in grouped(rows, labels.method).items():
            runs = [
                _run(outcomes[id(row)].trace or [], bounds[row.data])
                for row in of_solver
                if row.data in bounds
            ]
            runs = [run for run in runs if run.size]
            if not runs:
                missing.append(f"{name} on {title}")
                continue
            handles[name] = _draw(by_time, [run[:, [0, 2]] for run in runs], styles[name])
            _draw(by_steps, [run[:, [1, 2]] for run in runs], styles[name])
            has_bands |= len(runs) > 1
        for axes, unit in ((by_time, "seconds"), (by_steps, "iterations")):
            tol = axes.axhline(rows[0].tol, **FAINT)
            axes.set(title=plain(title), xlabel=unit, xscale="log", yscale="log")
            space_log_ticks(axes.xaxis)
            space_log_ticks(axes.yaxis)
        by_time.set_ylabel("relative sub-optimality")
    add_legend(figure, handles | {"tol": tol})
    caption = (
        "Distance from the proven optimum, against each solver's own time, which leaves out the checks, "
        "and against its iterations. "
        "A solver that cannot report its iterates was run again at growing limits."
    )
    if has_bands:
        caption += " Of several seeds, the line is the median and the band lies between the quartiles."
    if missing:
        caption += f" With no curve, for want of an objective or a bound: {listing(missing)}."
    return Plot(figure, caption + cut_short(len(shown), len(problems)))


def _problems(study: StudyRecord, has_trace: Callable[[Row], bool]) -> dict[str, list[Row]]:
    """By title, the rows of each problem with every seed of its data."""
    typical = typical_rows(study)
    labels = labels_of(study, typical)
    problems: dict[str, list[Row]] = {}
    for first, rows in zip(typical, repeats(study), strict=True):
        if traced := list(filter(has_trace, rows)):
            problems.setdefault(labels.problem(first), []).extend(traced)
    return problems


def _run(trace: list[Any], bounds: list[float]) -> Array:
    """A row for each point that has an objective: its seconds, iterations and distance."""
    return np.array(
        [
            (seconds, max(steps, 1), _distance(objective, bounds))
            for seconds, objective, _, steps in trace
            if objective is not None
        ]
    )


def _distance(objective: float, bounds: list[float]) -> float:
    """Relative, to the nearest of the bounds, and large enough for a logarithmic axis."""
    nearest = min(abs(objective - bound) / (abs(bound) or 1) for bound in bounds)
    return max(nearest, _LEAST)


def _draw(axes: Axes, runs: list[Array], style: Look) -> Line2D:
    """Each run has two columns: its progress, and its distance."""
    x, y = runs[0].T
    if len(runs) > 1:
        first = max(run[0, 0] for run in runs)
        last = max(run[-1, 0] for run in runs)
        x = np.geomspace(first, last, _POINTS_OF_A_BAND).clip(first, last)
        # A run stays at its latest iterate until it has another.
        reached = [run[np.searchsorted(run[:, 0], x, side="right") - 1, 1] for run in runs]
        low, y, high = np.quantile(reached, [0.25, 0.5, 0.75], axis=0)
        axes.fill_between(x, low, high, color=style["color"], alpha=0.16, linewidth=0)
    (line,) = axes.plot(x, y, **style, markevery=[-1] if len(x) > 20 else None)
    return line
