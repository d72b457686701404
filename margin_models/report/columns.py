"""The columns of a table for people. The terminal, LaTeX and the page all show these."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from ..results.result import CERTIFIED, Status
from ..study.rows import Row
from ..study.scoring.metrics import metric_named
from ..study.study import Study
from .labels import Labels

_SHORT_CLAIMS = {
    "optimal_inaccurate": "opt_inacc",
    "infeasible_inaccurate": "inf_inacc",
    "unbounded_inaccurate": "unb_inacc",
    "user_limit": "limit",
    "iteration_limit": "limit",
    "solver_error": "error",
    "not run": "",
}


def number(value: float | None, digits: int, log10: float | None = None) -> str:
    """`log10` stands in for a value beyond the range of a double."""
    if value is not None:
        whole = 1 <= value < 1e5 and value >= 10**digits  # 5000 reads better than 5e3.
        return (
            f"{value:.0f}" if whole and digits > 1 else re.sub(r"e\+?(-?)0*", r"e\1", f"{value:.{digits}g}")
        )
    if log10 is None:
        return ""
    exponent = math.floor(log10)
    return f"{10 ** (log10 - exponent):.{min(digits, 4)}g}e{exponent}"


def error(value: float | None) -> str:
    return f"{value:.0e}".replace("e-0", "e-") if value is not None and 0 < value < 0.1 else number(value, 1)


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds >= 0.9995:
        return f"{seconds:.{1 if seconds < 100 else 0}f}s"
    return f"{1e3 * seconds:.{1 if seconds < 0.00995 else 0}f}ms"


def _percent(fraction: float | None) -> str:
    return "" if fraction is None else "100%" if fraction == 1 else f"{min(fraction, 0.999):.1%}"


def _score(row: Row) -> str:
    return "" if row.cv_score is None else f"{row.cv_score:.4f} ± {row.cv_se:.4f}"


def _time(row: Row) -> str:
    timing = row.timing or ""
    return duration(row.seconds) + "p" * ("parallel" in timing) + "*" * ("stored" in timing)


@dataclass(frozen=True)
class Column:
    heading: str
    cell: Callable[[Row], str]
    numeric: bool = True


def metric_title(study: Study) -> str:
    return metric_named(study.about["select"]["metric"]).title if study.about["select"] else "score"


def columns_for(rows: list[Row], labels: Labels, metric: str) -> list[Column]:
    """Those that have something to show."""

    has_l1 = any(row.l1_ratio for row in rows)

    def excess(row: Row) -> str:
        return "" if row.status in CERTIFIED else error(row.excess)

    def claim(row: Row) -> str:
        return _SHORT_CLAIMS.get(row.solver_status, row.solver_status or "")

    columns = [
        Column("solver", labels.solver, numeric=False),
        Column("γ", lambda row: number(row.gamma, 4) * labels.gamma_is_an_axis),
        Column("λ", lambda row: number(row["lambda"], 3, row.log10_lambda)),
        Column("C", lambda row: number(row.C, 3, row.log10_C)),
        Column("status", lambda row: row.status or "", numeric=False),
        Column("claim", claim, numeric=False),
        Column("objective", lambda row: number(row.objective, 7, row.log10_objective)),
        Column("gap", lambda row: error(row.gap)),
        Column("excess", excess),
        Column("margin", lambda row: number(row.margin, 3)),
        Column("SVs", lambda row: "" if row.n_support is None else str(row.n_support)),
        Column("non-zero", lambda row: str(row.n_nonzero) * (has_l1 and row.n_nonzero is not None)),
        Column("train acc", lambda row: _percent(row.train_accuracy)),
        Column("time", _time),
        Column("test acc", lambda row: _percent(row.test_accuracy)),
        Column(f"CV {metric}", _score),
        Column(
            "chosen", lambda row: "yes" if row.selected else "best" * bool(row.get("best")), numeric=False
        ),
        Column("angle", lambda row: "" if row.angle is None else f"{number(row.angle, 3)}°"),
        Column("distance", lambda row: number(row.distance, 4)),
        Column("m ratio", lambda row: number(row.margin_ratio, 6)),
    ]
    return [column for column in columns if any(map(column.cell, rows))]


def legend(rows: list[Row]) -> list[str]:
    """What the marks and the less evident columns mean."""
    timings = {mark for row in rows for mark in (row.timing or "").split(", ")}
    explanations = {
        "excess: the objective over the best lower bound that any row found, less 1.": any(
            row.excess is not None and row.status not in CERTIFIED for row in rows
        ),
        "m ratio: the distance to the nearest row, over the reference's.": any(
            row.margin_ratio for row in rows
        ),
        "best: its model's own best setting.": any(row.get("best") and not row.selected for row in rows),
        "raw: without conditioning.": any(not row.condition for row in rows),
        "p: timed while other solves ran in parallel.": "parallel" in timings,
        "*: stored by an earlier run, and timed then.": "stored" in timings,
    }
    return [text for text, applies in explanations.items() if applies]


def tone(row: Row) -> str:
    others = {None: "muted", Status.UNSUPPORTED: "muted", Status.FAILED: "bad"}
    return "good" if row.status in CERTIFIED else others.get(row.status, "doubtful")
