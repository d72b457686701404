"""A finished study, and the file that keeps it."""

from dataclasses import dataclass, field
from html import escape
from typing import Any

import pandas as pd

from ..data import Dataset
from ..plumbing.documents import Format
from ..plumbing.files import PathLike
from ..results.result import Result
from .rows import FIELDS, Row
from .tasks import Outcome

RESULTS = Format("results", 1, "Move it away; a new run writes it again from the finished solves.", indent=1)
_ALWAYS_SHOWN = ("formulation", "solver", "status", "solver_status", "objective", "gap", "seconds")
_NEVER_SHOWN = (
    "message",
    "algorithm",
    "gamma",
    "log10_C",
    "log10_objective",
    "lower_bound",
    "upper_bound",
    "iterations",
)


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """`rows` are in the plan's order. `selected` maps a data set's name to the model chosen for it."""

    rows: list[Row]
    warnings: list[str]
    about: dict[str, Any]  # title, data, select, compare_to, versions and hardware
    selected: dict[str, Result] = field(default_factory=dict)
    _datasets: dict[str, Dataset] = field(default_factory=dict)
    _outcomes: list[Outcome] = field(default_factory=list)

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows, columns=list(FIELDS))

    def __repr__(self) -> str:
        return (
            f"{self.about['title']}: {len(self.rows)} rows\n{self._brief().to_string(max_rows=60, na_rep='')}"
        )

    def _repr_html_(self) -> str:
        warnings = "".join(f"<p>Warning: {escape(warning)}</p>" for warning in self.warnings)
        return (
            f"<h4>{escape(self.about['title'])}</h4>{warnings}{self._brief().to_html(max_rows=60, na_rep='')}"
        )

    def _brief(self) -> pd.DataFrame:
        """The columns that tell the rows apart."""
        frame = self.to_frame().drop(
            columns=[*_NEVER_SHOWN, "build_seconds", "solve_seconds", "check_seconds"]
        )
        if frame["lambda"].count() == frame["log10_lambda"].count():
            frame = frame.drop(columns="log10_lambda")
        shown = [
            name for name in frame if name in _ALWAYS_SHOWN or frame[name].dropna().astype(str).nunique() > 1
        ]
        return frame[shown].fillna(float("nan"))


def save_study(study: Study, path: PathLike) -> None:
    RESULTS.write(path, {**study.about, "warnings": study.warnings, "rows": study.rows})


def load_study(path: PathLike) -> Study:
    """Read the results.json of an earlier run. Its selected models are files of their own."""
    with RESULTS.read(path) as content:
        return Study([Row(row) for row in content.pop("rows")], content.pop("warnings"), content)
