"""How fast each solver nears the optimum."""

from typing import Any

from ...errors import listing
from ...plumbing.canvas import Plot, add_legend, cut_short, looks, panels, plain
from ...study.rows import grouped
from ...study.study import Study
from ..labels import Labels

_LEAST = 1e-13
_MOST_PROBLEMS = 12


def convergence(study: Study, labels: Labels) -> Plot | None:
    outcomes = {id(row): outcome for row, outcome in zip(study.rows, study._outcomes, strict=True)}
    problems = grouped((row for row in study.rows if "trace" in outcomes[id(row)]), labels.problem)
    if not problems:
        return None
    shown = dict(list(problems.items())[:_MOST_PROBLEMS])
    figure, grid = panels(2 * len(shown), height=2.7)
    styles = looks(map(labels.solver, study.rows))
    handles: dict[str, Any] = {}
    missing = []
    for (title, rows), by_time, by_steps in zip(shown.items(), grid[::2], grid[1::2], strict=True):
        optima = (outcomes[id(row)].get("optimum") for row in rows)
        bounds = [optimum for optimum in optima if optimum is not None]
        for row in rows:
            name = labels.solver(row)
            trace = [point for point in outcomes[id(row)]["trace"] if point[1] is not None]
            if not (trace and bounds):
                missing.append(f"{name} on {title}")
                continue
            seconds, objectives, _, steps = zip(*trace, strict=True)
            distances = [_distance(objective, bounds) for objective in objectives]
            style: dict[str, Any] = styles[name] | {"markevery": [-1] if len(trace) > 20 else None}
            (handles[name],) = by_time.plot(seconds, distances, **style)
            by_steps.plot([max(count, 1) for count in steps], distances, **style)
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
    if missing:
        caption += f" With no curve, for want of an objective or a bound: {listing(missing)}."
    return Plot(figure, caption + cut_short(len(shown), len(problems)))


def _distance(objective: float, bounds: list[float]) -> float:
    """Relative, to the nearest of the bounds, and large enough for a logarithmic axis."""
    nearest = min(abs(objective - bound) / (abs(bound) or 1) for bound in bounds)
    return max(nearest, _LEAST)
