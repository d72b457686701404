"""The table of fits, with a line for each of a study's rows."""

from collections.abc import Callable
from dataclasses import replace

from ..results.result import CERTIFIED, Status
from ..study.record import StudyRecord
from ..study.row_fields import FIELDS
from ..study.rows import Row, fields_of, own_seconds
from ..study.scoring.metrics import title_of
from .row_labels import Labels
from .table import Cell, Heading, Line, TextTable, Tone
from .wording import duration, number, relative_error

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

_Column = tuple[Heading, Callable[[Row], str]]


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
    return "best" if row.best else ""


def metric_title(study: StudyRecord) -> str:
    return title_of(study.about["select"]["metric"]) if study.about["select"] else "score"


def _added_metrics(rows: list[Row]) -> list[str]:
    """The fields that `metrics` adds."""
    return [field for field in fields_of(rows) if field.startswith("test_") and field not in FIELDS]


def _test_metric(field: str) -> _Column:
    heading = Heading(f"test {title_of(field.removeprefix('test_'))}", key=field)
    return heading, lambda row: "" if row[field] is None else f"{row[field]:.4g}"


def _columns(rows: list[Row], labels: Labels, metric: str) -> list[_Column]:
    has_l1 = any(row.l1_ratio for row in rows)
    with_checks = not _compares_solvers(rows)

    def excess(row: Row) -> str:
        return "" if row.status in CERTIFIED else relative_error(row.excess)

    def non_zero(row: Row) -> str:
        return str(row.n_nonzero) if has_l1 and row.n_nonzero is not None else ""

    def claim(row: Row) -> str:
        return _SHORT_CLAIMS.get(row.solver_status, row.solver_status or "")

    def gamma(row: Row) -> str:
        return number(row.gamma, digits=4) if labels.gamma_is_an_axis else ""

    def objective(row: Row) -> str:
        return number(row.objective, digits=7, log10=row.log10_objective)

    def angle(row: Row) -> str:
        return "" if row.angle is None else f"{number(row.angle, digits=3)}°"

    return [
        (Heading("solver", key="solver", numeric=False), labels.solver),
        (Heading("γ", key="gamma"), gamma),
        (Heading("λ", key="lambda"), lambda row: number(row["lambda"], digits=3, log10=row.log10_lambda)),
        (Heading("C", key="C"), lambda row: number(row.C, digits=3, log10=row.log10_C)),
        (Heading("status", key="status", numeric=False), lambda row: row.status or ""),
        (Heading("claim", key="solver_status", numeric=False), claim),
        (Heading("objective", key="objective"), objective),
        (Heading("gap", key="gap"), lambda row: relative_error(row.gap)),
        (Heading("excess", key="excess"), excess),
        (Heading("margin", key="margin"), lambda row: number(row.margin, digits=3)),
        (Heading("SVs", key="n_support"), lambda row: "" if row.n_support is None else str(row.n_support)),
        (Heading("non-zero", key="n_nonzero"), non_zero),
        (Heading("train acc", key="train_accuracy"), lambda row: _percent(row.train_accuracy)),
        (Heading("time", key="seconds"), lambda row: _time(row, with_checks)),
        (Heading("test acc", key="test_accuracy"), lambda row: _percent(row.test_accuracy)),
        *map(_test_metric, _added_metrics(rows)),
        (Heading(f"CV {metric}", key="cv_score"), _score),
        (Heading("chosen", key="selected", numeric=False), _choice),
        (Heading("angle", key="angle"), angle),
        (Heading("distance", key="distance"), lambda row: number(row.distance, digits=4)),
        (Heading("m ratio", key="margin_ratio"), lambda row: number(row.margin_ratio, digits=6)),
    ]


def fit_table(rows: list[Row], labels: Labels, metric: str) -> TextTable:
    """The fits, in those columns that have something to show. A column's key is its row field."""
    columns = [(heading, text) for heading, text in _columns(rows, labels, metric) if any(map(text, rows))]
    lines = [
        Line(
            name="",
            cells=[Cell(text(row), marked=bool(row.selected)) for _, text in columns],
            section=labels.section(row),
            tone=_tone(row),
            tooltip=f"{row.algorithm or row.solver}. {row.message}",
        )
        for row in rows
    ]
    headings = [heading for heading, _ in columns]
    return TextTable("", "", headings, lines, _legend(rows), mark="the selected fit", flush_right=True)


def compact_fit_table(rows: list[Row], metric: str) -> TextTable:
    """The fits for a paper: words that all share stand once, below, and only a mark shows the selected."""
    unranked = [Row(row | {"best": None}) for row in rows]
    table = fit_table(unranked, Labels(rows), metric).without({"selected"})
    shared = {heading: text for heading, text in table.constants().items() if not heading.numeric}
    if not 0 < len(shared) < len(table.headings):
        return table
    table = table.without({heading.key for heading in shared})
    return replace(table, notes=[in_every_fit(shared), *table.notes])


def in_every_fit(constants: dict[Heading, str]) -> str:
    """The note that takes the place of these columns."""
    return f"In every fit: {', '.join(f'{heading.text} {text}' for heading, text in constants.items())}."


def _legend(rows: list[Row]) -> list[str]:
    """What the marks and the less evident columns mean."""
    timings = {mark for row in rows for mark in (row.timing or "").split(", ")}
    notes = []
    if any(row.excess is not None and row.status not in CERTIFIED for row in rows):
        notes.append("excess: the objective over the best lower bound that any fit found, less 1.")
    if any(row.margin_ratio for row in rows):
        notes.append("m ratio: the distance to the nearest row, over the reference's.")
    if any(row.best and not row.selected for row in rows):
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


def _tone(row: Row) -> Tone:
    if row.status in CERTIFIED:
        return "good"
    if row.status in (None, Status.UNSUPPORTED):
        return "muted"
    return "bad" if row.status == Status.FAILED else "doubtful"
