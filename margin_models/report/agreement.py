"""What differs between a study and the same study solved again."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ..errors import counted
from ..results.result import CERTIFIED, Status
from ..study.record import StudyRecord
from ..study.row_fields import Trait, fields_with
from ..study.rows import Row
from .row_labels import Labels

# Another machine may round the scaled data differently, and so poses a problem that differs by about this.
_ROUNDING = 1e-9
# Two answers within `tol` of one optimum may give scores that differ in a late digit.
_SAME_SCORE = 1e-3
_SETTINGS = fields_with(Trait.IDENTITY)
_CHANCE = fields_with(Trait.INCIDENTAL)
_OBJECTIVES = ("objective", "log10_objective")
# Zero is an ordinary value of these, so their error is not in proportion to their size.
_ABSOLUTE = ("log10_objective", "threshold", "angle", "distance")
# Each list of records in a study, and the fields that name one.
_RECORDS = {
    "comparison": ("data", "name", "metric"),
    "holdout": ("data", "name", "metric"),
    "baselines": ("data", "on", "metric"),
    "stability": ("data", "name", "feature"),
    "tests": ("metric", "condition"),
}


def other_versions(then: dict[str, str], now: dict[str, str]) -> list[str]:
    return [
        f"{package} was {version}, and is now {now.get(package, 'not installed')}."
        for package, version in then.items()
        if now.get(package) != version
    ]


def _other_data(then: StudyRecord, now: StudyRecord) -> list[str]:
    """The rows as they were read, so a file that was only saved in another way is the same data."""
    hashes = {data["name"]: data["sha256"] for data in now.about["data"]}
    changed = (data for data in then.about["data"] if hashes.get(data["name"]) != data["sha256"])
    sources = dict.fromkeys(data["source"] for data in changed)
    return [f"The data {source} is not what was solved then." for source in sources]


class Agreement:
    def __init__(self, then: StudyRecord, now: StudyRecord) -> None:
        self.then = then
        self.now = now
        self.rows_now = list(map(Row, _as_saved(now.rows)))
        self.cut_short = [row for row in (*then.rows, *now.rows) if _ran_out_of_time(row)]
        # Releases differ in the fields and records that they keep.
        self.may_lack = then.about["versions"].get("margin-models") != now.about["versions"].get(
            "margin-models"
        )

    def notes(self) -> list[str]:
        if not self.cut_short:
            return []
        return ["Where a time limit stops a solve is chance, so what rests on such a solve is not compared."]

    def differences(self) -> list[str]:
        """A sentence for each data set, row, record and table that differs."""
        found = _other_data(self.then, self.now)
        if len(self.then.rows) != len(self.rows_now):
            return [
                *found,
                f"The study had {len(self.then.rows):,} rows, and has now {len(self.rows_now):,}.",
            ]
        found += self._rows()
        for kind, names in _RECORDS.items():
            found += self._records(kind, names)
        return [*found, *self._tables(), *self._predictions()]

    def _is_chance(self, data: str | None = None, model: str | None = None) -> bool:
        """Whether a time limit stopped a solve of this model on this data. None stands for any."""
        return any(data in (None, row.data) and model in (None, row.model) for row in self.cut_short)

    def _rows(self) -> Iterator[str]:
        labels = Labels(self.then.rows)
        for number, (then, now) in enumerate(zip(self.then.rows, self.rows_now, strict=True), 1):
            if difference := self._of_row(then, now):
                yield f"Row {number} ({labels.problem(then)}; {labels.solver(then)}): {difference}."

    def _of_row(self, then: Row, now: Row) -> str | None:
        """The first and gravest."""
        if changed := self._changed(then, now, _SETTINGS, _ROUNDING):
            return changed
        if _lies_above(then, now) or _lies_above(now, then):
            return f"the proven bounds do not meet. They were {_bounds(then)}, and are now {_bounds(now)}"
        if then.status != now.status and _contradicts(then, now):
            return (
                f"the status was {then.status}, and is now {now.status} ({(now.message or '').rstrip('.')})"
            )
        if _ran_out_of_time(then) or _ran_out_of_time(now):
            return None
        fields = [field for field in then if field not in (*_CHANCE, *_SETTINGS, *_OBJECTIVES)]
        if self._is_chance(then.data):
            fields.remove("selected")
        if self._is_chance(then.data, then.model):
            of_the_best = ("outer_",) if then.best == now.best else ("outer_", "best", "threshold", "test_")
            fields = [field for field in fields if not field.startswith(of_the_best)]
        tolerance = max(_SAME_SCORE, then.tol or 0)
        return self._changed(then, now, _OBJECTIVES, tolerance) or self._changed(then, now, fields)

    def _records(self, kind: str, names: Sequence[str]) -> Iterator[str]:
        then, now = (
            {tuple(map(record.get, names)): record for record in _as_saved(getattr(study, kind))}
            for study in (self.then, self.now)
        )
        for key, record in (then if self.may_lack else now | then).items():
            data = record.get("data")
            if kind != "baselines" and self._is_chance(data, record.get("name")):
                continue
            if key in then and key in now:
                fields = [field for field in record if field != "rank" or not self._is_chance(data)]
                difference = self._changed(record, now[key], fields)
            else:
                difference = "it is gone" if key in then else "it is new"
            if difference:
                yield f"In `{kind}` ({', '.join(filter(None, key))}): {difference}."

    def _tables(self) -> Iterator[str]:
        for figure in self.then.about["figures"]:
            name = figure["name"]
            if self._is_chance() or figure["x"] in _CHANCE or figure["y"] in _CHANCE:
                continue
            then, now = (
                {"line": _as_saved(study.tables[name].to_dict("records")) if name in study.tables else None}
                for study in (self.then, self.now)
            )
            if difference := self._changed(then, now, ["line"]):
                yield f"In the table {name}: {difference}."

    def _predictions(self) -> Iterator[str]:
        """The figures of the held-out rows are drawn from these."""
        now = dict(iter(self.now.predictions.groupby(["data", "name"])))
        for (data, name), then in self.then.predictions.groupby(["data", "name"]):
            later = now.get((data, name))
            if later is None or len(later) != len(then) or self._is_chance(data, name):
                continue  # Its scores have said so.
            if count := int((then.predicted.to_numpy() != later.predicted.to_numpy()).sum()):
                yield f"In `predictions` ({data}, {name}): another label for {counted(count, 'row')}."

    def _changed(
        self,
        then: Mapping[str, Any],
        now: Mapping[str, Any],
        fields: Iterable[str],
        tolerance: float = _SAME_SCORE,
    ) -> str | None:
        for field in fields:
            if difference := self._of_values(field, then[field], now.get(field), tolerance):
                return difference
        return None

    def _of_values(self, name: str, then: Any, now: Any, tolerance: float) -> str | None:
        if isinstance(then, list) and isinstance(now, list):
            if len(then) != len(now):
                return f"{name} had {len(then):,} entries, and has now {len(now):,}"
            then, now = dict(enumerate(then, 1)), dict(enumerate(now, 1))
        if isinstance(then, dict) and isinstance(now, dict):
            keys = then if self.may_lack else then | now
            inner = (self._of_values(f"{name} {key}", then.get(key), now.get(key), tolerance) for key in keys)
            return next(filter(None, inner), None)
        if isinstance(then, float) and isinstance(now, float):
            floor = tolerance if name.rpartition(" ")[2] in _ABSOLUTE else _ROUNDING
            are_counts = then.is_integer() and now.is_integer() and abs(then) < 1 / _ROUNDING
            if math.isclose(then, now, rel_tol=0 if are_counts else tolerance, abs_tol=floor):
                return None
            return f"{name} was {then:.6g}, and is now {now:.6g}"
        if then == now or (then is None and self.may_lack):
            return None
        return f"{name} was {_shown(then)}, and is now {_shown(now)}"


def _as_saved(records: Sequence[Mapping[Any, Any]]) -> list[dict[str, Any]]:
    """As results.json would hold them, in which every key is text. What is not finite is None."""
    return json.loads(json.dumps(records), parse_constant=lambda _: None)


def _shown(value: object) -> str:
    return "absent" if value is None else f"{value!s:.80}"


def _ran_out_of_time(row: Row) -> bool:
    if row.time_limit is None:
        return False
    ran_out_of_iterations = row.max_iter is not None and (row.iterations or 0) >= row.max_iter
    return (row.status == Status.LIMIT and not ran_out_of_iterations) or (row.seconds or 0) >= row.time_limit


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
