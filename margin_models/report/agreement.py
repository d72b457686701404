"""What differs between a study and the same study solved again."""

import math
from typing import Any

from ..results.result import CERTIFIED, TRUSTED
from ..study.rows import Row
from ..study.study import Study
from .labels import Labels

# Another machine may round the scaled data differently, and so poses a problem that differs by about this.
_ROUNDING = 1e-9
# Two answers within `tol` of one optimum may give scores that differ in a late digit.
_SAME_SCORE = 1e-3
_SETTINGS = (
    "data", "name", "formulation", "formula", "loss", "l1_ratio", "params", "solver", "options", "log10_C",
)  # fmt: skip
_SCORES = ("train_accuracy", "cv_score", "threshold", "selected")


def other_versions(then: dict[str, str], now: dict[str, str]) -> list[str]:
    return [
        f"{package} was {version}, and is now {now.get(package, 'not installed')}."
        for package, version in then.items()
        if now.get(package) != version
    ]


def other_data(then: Study, now: Study) -> list[str]:
    """The rows as they were read, so a file that was only saved in another way is the same data."""
    hashes = {data["name"]: data["sha256"] for data in now.about["data"]}
    changed = (data for data in then.about["data"] if hashes.get(data["name"]) != data["sha256"])
    sources = dict.fromkeys(data.get("source", data["name"]) for data in changed)
    return [f"The data {source} is not what was solved then." for source in sources]


def other_rows(then: Study, now: Study) -> list[str]:
    if len(then.rows) != len(now.rows):
        return [f"The study had {len(then.rows):,} rows, and has now {len(now.rows):,}."]
    labels = Labels(then.rows)
    return [
        f"Row {number} ({labels.problem(earlier)}; {labels.solver(earlier)}): {difference}."
        for number, (earlier, later) in enumerate(zip(then.rows, now.rows, strict=True), 1)
        if (difference := _difference(earlier, later))
    ]


def _difference(then: Row, now: Row) -> str | None:
    """The first and gravest."""
    if changed := _changed(then, now, _SETTINGS, tolerance=_ROUNDING):
        return changed
    if _lies_above(then, now) or _lies_above(now, then):
        return f"the proven bounds do not meet. They were {_bounds(then)}, and are now {_bounds(now)}"
    if then.status != now.status and _contradicts(then, now):
        return f"the status was {then.status}, and is now {now.status} ({(now.message or '').rstrip('.')})"
    if not (then.status in TRUSTED and now.status in TRUSTED):  # Where a solve is cut short is chance.
        return None
    scores = [field for field in then if field.startswith(("test_", "outer_")) or field in _SCORES]
    return _changed(then, now, ["log10_objective", *scores], tolerance=max(_SAME_SCORE, then.tol or 0))


def _lies_above(row: Row, other: Row) -> bool:
    if row.lower_bound is None or other.upper_bound is None:
        return False
    return row.lower_bound - other.upper_bound > _ROUNDING * abs(row.lower_bound)


def _bounds(row: Row) -> str:
    lower = -math.inf if row.lower_bound is None else row.lower_bound
    upper = math.inf if row.upper_bound is None else row.upper_bound
    return f"[{lower:.10g}, {upper:.10g}]"


def _contradicts(then: Row, now: Row) -> bool:
    """Of two statuses that differ. A weaker or a stronger one is no contradiction, while the bounds meet."""
    has_lost_its_answer = then.train_accuracy is not None and now.train_accuracy is None
    has_lost_its_proof = then.status in CERTIFIED and (now.status in CERTIFIED or now.gap is None)
    return has_lost_its_answer or has_lost_its_proof


def _changed(then: Row, now: Row, fields: Any, tolerance: float) -> str | None:
    """What was absent then is passed over, since an earlier release had fewer fields."""
    for field in fields:
        earlier = then[field]
        later = now.get(field)
        if isinstance(earlier, float) and isinstance(later, float):
            if not math.isclose(earlier, later, rel_tol=tolerance, abs_tol=tolerance):
                return f"{field} was {earlier:.6g}, and is now {later:.6g}"
        elif earlier is not None and earlier != later:
            return f"{field} was {earlier}, and is now {'absent' if later is None else later}"
    return None
