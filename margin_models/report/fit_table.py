"""The columns of a table for people. The terminal, LaTeX and the page all show these."""

from collections.abc import Callable
from dataclasses import dataclass

from ..results.result import CERTIFIED, Status
from ..study.record import StudyRecord
from ..study.row_fields import FIELDS
from ..study.rows import Row, fields_of, own_seconds
from ..study.scoring.metrics import title_of
from .row_labels import Labels
from .wording import number

_SHORT_CLAIMS = {
    "optimal_inaccurate": "opt_inacc",
    "infeasible_inaccurate": "inf_inacc",
    "unbounded_inaccurate": "unb_inacc",
    "user_limit": "limit",
    "iteration_limit": "limit",
    "solver_error": "error",
    "not run": "",
}
_TIMING_MARKS = {"parallel": "p", "stored": "*"}


def error(value: float | None) -> str:
    if value is not None and 0 < value < 0.1:
        return f"{value:.0e}".replace("e-0", "e-")
    return number(value, digits=1)


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    # The thresholds are where rounding carries into the next digit.
    if seconds < 0.00995:
        return f"{1e3 * seconds:.1f}ms"
    if seconds < 0.9995:
        return f"{1e3 * seconds:.0f}ms"
    return f"{seconds:.1f}s" if seconds < 100 else f"{seconds:.0f}s"


def _percent(fraction: float | None) -> str:
    if fraction is None:
        return ""
    if fraction == 1:
        return "100%"
    return f"{min(fraction, 0.999):.1%}"  # One wrong row must not round away.


def _score(row: Row) -> str:
    return "" if row.cv_score is None else f"{row.cv_score:.4f} ± {row.cv_se:.4f}"


def _compares_solvers(rows: list[Row]) -> bool:
    timed = [row for row in rows if row.seconds is not None and not row.estimator]
    return len(set(map(Labels(rows).solver, timed))) > 1


def _time(row: Row, with_checks: bool) -> str:
    marks = [mark for word, mark in _TIMING_MARKS.items() if word in (row.timing or "")]
    seconds = row.seconds if with_checks else own_seconds(row)
    return duration(seconds) + "".join(marks)


def _choice(row: Row) -> str:
    if row.selected:
        return "yes"
    return "best" if row.get("best") else ""


@dataclass(frozen=True)
class Column:
    heading: str
    cell: Callable[[Row], str]
    numeric: bool = True

    def is_constant(self, rows: list[Row]) -> bool:
        return len(set(map(self.cell, rows))) == 1


def metric_title(study: StudyRecord) -> str:
    return title_of(study.about["select"]["metric"]) if study.about["select"] else "score"


def _added_metrics(rows: list[Row]) -> list[str]:
    """The fields that `metrics` adds."""
    return [field for field in fields_of(rows) if field.startswith("test_") and field not in FIELDS]


def _test_metric(field: str) -> Column:
    heading = f"test {title_of(field.removeprefix('test_'))}"
    return Column(heading, lambda row: "" if row[field] is None else f"{row[field]:.4g}")


def columns_for(rows: list[Row], labels: Labels, metric: str) -> list[Column]:
    """Those that have something to show."""
    has_l1 = any(row.l1_ratio for row in rows)
    with_checks = not _compares_solvers(rows)

    def excess(row: Row) -> str:
        return "" if row.status in CERTIFIED else error(row.excess)

    def non_zero(row: Row) -> str:
        return str(row.n_nonzero) if has_l1 and row.n_nonzero is not None else ""

    def claim(row: Row) -> str:
        return _SHORT_CLAIMS.get(row.solver_status, row.solver_status or "")

    columns = [
        Column("solver", labels.solver, numeric=False),
        Column("γ", lambda row: number(row.gamma, digits=4) if labels.gamma_is_an_axis else ""),
        Column("λ", lambda row: number(row["lambda"], digits=3, log10=row.log10_lambda)),
        Column("C", lambda row: number(row.C, digits=3, log10=row.log10_C)),
        Column("status", lambda row: row.status or "", numeric=False),
        Column("claim", claim, numeric=False),
        Column("objective", lambda row: number(row.objective, digits=7, log10=row.log10_objective)),
        Column("gap", lambda row: error(row.gap)),
        Column("excess", excess),
        Column("margin", lambda row: number(row.margin, digits=3)),
        Column("SVs", lambda row: "" if row.n_support is None else str(row.n_support)),
        Column("non-zero", non_zero),
        Column("train acc", lambda row: _percent(row.train_accuracy)),
        Column("time", lambda row: _time(row, with_checks)),
        Column("test acc", lambda row: _percent(row.test_accuracy)),
        *map(_test_metric, _added_metrics(rows)),
        Column(f"CV {metric}", _score),
        Column("chosen", _choice, numeric=False),
        Column("angle", lambda row: "" if row.angle is None else f"{number(row.angle, digits=3)}°"),
        Column("distance", lambda row: number(row.distance, digits=4)),
        Column("m ratio", lambda row: number(row.margin_ratio, digits=6)),
    ]
    return [column for column in columns if any(map(column.cell, rows))]


def legend(rows: list[Row]) -> list[str]:
    """What the marks and the less evident columns mean."""
    timings = {mark for row in rows for mark in (row.timing or "").split(", ")}
    notes = []
    if any(row.excess is not None and row.status not in CERTIFIED for row in rows):
        notes.append("excess: the objective over the best lower bound that any fit found, less 1.")
    if any(row.margin_ratio for row in rows):
        notes.append("m ratio: the distance to the nearest row, over the reference's.")
    if any(row.get("best") and not row.selected for row in rows):
        notes.append("best: its model's own best setting.")
    if any(row.condition is False for row in rows):
        notes.append("raw: without conditioning.")
    if _compares_solvers(rows):
        notes.append("time: each solver's own, without our checks.")
    if "parallel" in timings:
        notes.append("p: timed while other solves ran in parallel.")
    if "stored" in timings:
        notes.append("*: stored by an earlier run, and timed then.")
    return notes


def tone(row: Row) -> str:
    others = {None: "muted", Status.UNSUPPORTED: "muted", Status.FAILED: "bad"}
    return "good" if row.status in CERTIFIED else others.get(row.status, "doubtful")
