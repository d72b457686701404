"""Figures that compare solvers."""

import numpy as np

from ...results.result import CERTIFIED
from ...study.record import StudyRecord
from ...study.rows import grouped, own_seconds
from ...utils.plotting import Plot, add_legend, panels, plain, space_log_ticks
from ..row_labels import labels_of
from ..solver_comparison import contests
from .palette import other_looks

_LEAST_GAP = 1e-16
_NOT_CERTIFIED = "#b3261e"  # no model's colour


def solvers(study: StudyRecord) -> Plot | None:
    labels = labels_of(study)
    solved = [row for row in study.rows if row.seconds is not None and not row.estimator]
    by_solver = grouped(solved, labels.method)
    if len(by_solver) < 2:
        return None
    figure, (time, gap) = panels(2, height=0.9 + 0.36 * len(by_solver))
    handles = {}
    for level, rows in enumerate(by_solver.values()):
        heights = level + (np.linspace(-0.22, 0.22, len(rows)) if len(rows) > 1 else np.zeros(1))
        errors = np.array([row.excess if row.gap is None else row.gap for row in rows], dtype=float)
        errors = np.maximum(errors, _LEAST_GAP)
        seconds = np.array([own_seconds(row) for row in rows])
        certified = np.array([row.status in CERTIFIED for row in rows])
        for name, chosen, mark, colour in (
            ("certified", certified, "o", "0.3"),
            ("not certified", ~certified, "x", _NOT_CERTIFIED),
        ):
            if chosen.any():
                (handles[name],) = time.plot(seconds[chosen], heights[chosen], mark, color=colour, alpha=0.75)
                gap.plot(errors[chosen], heights[chosen], mark, color=colour, alpha=0.75)
    for tol in {row.tol for row in solved}:
        handles["tol"] = gap.axvline(tol, color="0.4", linestyle="--", linewidth=0.9)
    for axes, title, names in (
        (time, "seconds", [plain(name, width=24) for name in by_solver]),
        (gap, "relative gap", [""] * len(by_solver)),
    ):
        axes.set(xscale="log", xlabel=title, ylim=(len(by_solver) - 0.5, -0.5))
        space_log_ticks(axes.xaxis)
        axes.set_yticks(range(len(by_solver)), names)
        axes.tick_params(axis="y", length=0)
    add_legend(figure, handles)
    caption = (
        "Time, without our checks, and gap of every fit, by solver. "
        "A fit with no lower bound shows its excess."
    )
    return Plot(figure, caption)


def profile(study: StudyRecord) -> Plot | None:
    labels = labels_of(study)
    problems = contests(study.rows, labels)
    if "data" not in labels.varying or not any(time for times in problems for time in times.values()):
        return None
    ratios: dict[str, list[float]] = {name: [] for times in problems for name in times}
    for times in problems:
        finished = {name: time for name, time in times.items() if time}
        for name, time in finished.items():
            ratios[name].append(time / min(finished.values()))
    figure, (axes,) = panels(1)
    end = 1.5 * max(ratio for of_solver in ratios.values() for ratio in of_solver)
    handles = {}
    styles = other_looks(study, map(labels.method, study.rows))
    for name, of_solver in ratios.items():
        # The curve rises by one problem at each ratio, and then runs level to the end.
        shares = np.r_[0 : len(of_solver) + 1, len(of_solver)] / len(problems)
        (handles[name],) = axes.step(
            [1, *sorted(of_solver), end], shares, where="post", markevery=[-1], clip_on=False, **styles[name]
        )
    axes.set(
        xscale="log",
        xlim=(1, end),
        ylim=(0, 1.02),
        xlabel="time, as a multiple of the fastest",
        ylabel="share of problems certified",
    )
    space_log_ticks(axes.xaxis)
    add_legend(figure, handles)
    caption = (
        f"Performance profile over {len(problems)} problems, by time without our checks. "
        "One that a solver cannot take counts as unsolved."
    )
    return Plot(figure, caption)
