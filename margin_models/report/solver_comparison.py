"""Solvers that were given the same problems: which was the fastest, and how often each was certified."""

import math
from collections import Counter
from statistics import geometric_mean, median

from ..errors import counted
from ..results.result import CERTIFIED, Status
from ..study.averages import median_over_seeds
from ..study.record import StudyRecord
from ..study.rows import Row, grouped, own_seconds, problem_of
from .row_labels import Labels, labels_of
from .table import Cell, Heading, Line, TextTable
from .wording import duration, joined, number, relative_error

Times = dict[str, float | None]  # on one problem, by solver


def contests(rows: list[Row], labels: Labels) -> list[Times]:
    """For each problem that several solvers tried: each one's own time, or None if it was not certified."""
    ran = (row for row in rows if row.status != Status.UNSUPPORTED)
    entries = [
        {name: _time_to_a_certificate(runs) for name, runs in grouped(group, labels.method).items()}
        for group in grouped(ran, lambda row: (problem_of(row), row.formulation)).values()
    ]
    return [times for times in entries if len(times) > 1]


def _time_to_a_certificate(runs: list[Row]) -> float | None:
    """The median over a solver's seeds, of which one that was not certified took for ever."""
    times = ((row.status in CERTIFIED and own_seconds(row)) or math.inf for row in runs)
    seconds = median_over_seeds(times).value
    return None if seconds == math.inf else seconds


def finishers(problems: list[Times]) -> list[dict[str, float]]:
    return [{name: time for name, time in times.items() if time} for times in problems]


def _wins(finished: list[dict[str, float]]) -> Counter[str]:
    return Counter(min(times, key=times.__getitem__) for times in finished if times)


def fastest(rows: list[Row], labels: Labels) -> list[str]:
    wins = _wins(finishers(contests(rows, labels)))
    if not wins:
        return []
    ((best, count),) = wins.most_common(1)
    where = f", on {count:,} of {counted(wins.total(), 'problem')}" if wins.total() > 1 else ""
    return [f"Fastest among the certified: {best}{where}."]


def solver_table(study: StudyRecord) -> TextTable | None:
    labels = labels_of(study)
    problems = contests(study.rows, labels)
    if not problems:
        return None
    finished = finishers(problems)
    best = next((name for name, _ in _wins(finished).most_common(1)), None)
    ran = (row for row in study.rows if not row.estimator and row.status != Status.UNSUPPORTED)
    lines = []
    for name, rows in grouped(ran, labels.method).items():
        others = Counter(row.status for row in rows if row.status not in CERTIFIED)
        seconds = [time for time in map(own_seconds, rows) if time is not None]
        ratios = [times[name] / times[best] for times in finished if best and {name, best} <= times.keys()]
        cells = [
            Cell(f"{len(rows) - others.total():,} of {len(rows):,}"),
            Cell(joined(f"{count:,} {status}" for status, count in others.items())),
            Cell(relative_error(max((row.gap for row in rows if row.gap is not None), default=None))),
            Cell(duration(median(seconds) if seconds else None)),
            Cell(_multiple(geometric_mean(ratios)) if ratios else ""),
        ]
        lines.append(Line(name, cells))
    notes = ["Times leave out our checks."]
    if best:
        notes.append(f"relative: the time over that of {best} where both are certified, as a geometric mean.")
    if any(mark in (row.timing or "") for row in study.rows for mark in ("parallel", "stored")):
        notes.append("Some times come from parallel or stored runs.")
    headings = list(map(Heading, ["certified", "others", "worst gap", "median time", "relative"]))
    return TextTable("Solvers", "solver", headings, lines, notes, flush_right=True).without_empty_columns()


def _multiple(ratio: float) -> str:
    return f"{number(ratio, digits=2) if ratio < 100 else round(ratio)}×"
