"""How fast each solver nears the optimum."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ...errors import listing
from ...numerics.arrays import Array
from ...plumbing.canvas import Plot, add_legend, cut_short, looks, panels, plain
from ...study.rows import Row, as_pairs, grouped, is_a_seed
from ...study.study import Study
from ..labels import Labels

_LEAST = 1e-13
_MOST_PROBLEMS = 12
_POINTS_OF_A_BAND = 120


def convergence(study: Study, labels: Labels) -> Plot | None:
    outcomes = {id(row): outcome for row, outcome in zip(study.rows, study._outcomes, strict=True)}
    problems = grouped((row for row in study.rows if "trace" in outcomes[id(row)]), labels.problem)
    if not problems:
        return None

    def racer(row: Row) -> str:
        """Its solver, without the seed that tells its runs apart."""
        options = {key: value for key, value in (row.solver_options or {}).items() if not is_a_seed(key)}
        return labels.solver(Row(row | {"options": as_pairs(options)}))

    shown = dict(list(problems.items())[:_MOST_PROBLEMS])
    figure, grid = panels(2 * len(shown), height=2.7)
    styles = looks(map(racer, study.rows))
    handles: dict[str, Any] = {}
    missing = []
    has_bands = False
    for (title, rows), by_time, by_steps in zip(shown.items(), grid[::2], grid[1::2], strict=True):
        optima = (outcomes[id(row)].get("optimum") for row in rows)
        bounds = [optimum for optimum in optima if optimum is not None]
        for name, of_racer in grouped(rows, racer).items():
            runs = [_run(outcomes[id(row)]["trace"], bounds) for row in of_racer] if bounds else []
            runs = [run for run in runs if run.size]
            if not runs:
                missing.append(f"{name} on {title}")
                continue
            handles[name] = _draw(by_time, [run[:, [0, 2]] for run in runs], styles[name])
            _draw(by_steps, [run[:, [1, 2]] for run in runs], styles[name])
            has_bands |= len(runs) > 1
        for axes, unit in ((by_time, "seconds"), (by_steps, "iterations")):
            tol = axes.axhline(rows[0].tol, color="0.4", linestyle="--", linewidth=0.9)
            axes.set(title=plain(title), xlabel=unit, xscale="log", yscale="log")
        by_time.set_ylabel("relative sub-optimality")
    add_legend(figure, handles | {"tol": tol})
    caption = (
        "Distance from the proven optimum, against each solver's own time, which leaves out the checks, "
        "and against its iterations. "
        "A solver that cannot report its iterates was run again at growing limits."
    )
    if has_bands:
        caption += " One with several seeds shows their median, in a band between the quartiles."
    if missing:
        caption += f" With no curve, for want of an objective or a bound: {listing(missing)}."
    return Plot(figure, caption + cut_short(len(shown), len(problems)))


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


def _draw(axes: Axes, runs: list[Array], style: dict[str, Any]) -> Any:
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
