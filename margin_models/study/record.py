"""The record of a finished study, and the file that keeps it."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from ..data import Dataset
from ..errors import InputError
from ..migrations import Stored, upgrade_study
from ..results.result import Result
from ..utils.files import PathLike, existing_file, fingerprint
from ..utils.json_formats import Format
from ..utils.ledger import LEDGER_FILE, read_ledger
from ..utils.locations import recall_location
from ..utils.staged_writes import locked
from .curves import Curves, curves_of
from .outcome import Outcome
from .record_types import (
    About,
    BaselineRecord,
    ComparisonRecord,
    HoldoutRecord,
    Record,
    SignificanceTest,
    StabilityRecord,
)
from .rows import Row, fields_of
from .scoring.predictions import Predictions

RESULTS = Format("results", 2, "Move it away; a new run writes it again from the finished solves.", indent=1)
PREDICTION_FIELDS = ("data", "name", "fold", "row", "label", "predicted", "score")
RESULTS_FILE = "results.json"
PREDICTIONS_FILE = "predictions.csv"
LIKE_A_FORMULA = r"[\t\r]|\s*[-=+@]"  # A spreadsheet would run text that begins so.
_RECORDS = {
    "comparison": ComparisonRecord,
    "holdout": HoldoutRecord,
    "baselines": BaselineRecord,
    "stability": StabilityRecord,
}
_LISTS = ("rows", "warnings", "tests", *_RECORDS)  # All else in results.json is the `about`.


@dataclass(frozen=True, eq=False, repr=False)
class StudyRecord:
    """All that a run found, as values. The public `Study` describes the fields, and adds their views."""

    rows: list[Row]
    warnings: list[str]
    about: About
    selected: dict[str, Result] = field(default_factory=dict)
    _datasets: dict[str, Dataset] = field(default_factory=dict)
    _outcomes: list[Outcome] = field(default_factory=list)
    best: dict[str, dict[str, Result]] = field(default_factory=dict)
    comparison: list[ComparisonRecord] = field(default_factory=list)
    tests: list[SignificanceTest] = field(default_factory=list)
    _held_out: dict[str, dict[str, Predictions]] = field(default_factory=dict)  # by data set and model
    _recall: Callable[[], list[Result | None]] | None = None
    holdout: list[HoldoutRecord] = field(default_factory=list)
    baselines: list[BaselineRecord] = field(default_factory=list)
    stability: list[StabilityRecord] = field(default_factory=list)
    predictions: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=list(PREDICTION_FIELDS)))
    _tested: dict[str, dict[str, Predictions]] = field(default_factory=dict)  # of the test rows

    @cached_property
    def results(self) -> list[Result | None]:
        """One for each row. None for a row that did not run, or a loaded study.

        A run keeps them while they take under a tenth of `memory_mb`. The others are solved on first use.
        """
        return self._recall() if self._recall else [None] * len(self.rows)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The numbers of each declared figure, by its name."""
        return {name: curves.table for name, curves in self._curves.items()}

    @cached_property
    def _curves(self) -> dict[str, Curves]:
        figures = map(Record, self.about["figures"])
        return {figure.name: curves_of(figure, self.rows, self.about["select"]) for figure in figures}

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows, columns=fields_of(self.rows))


def encoded_study(study: StudyRecord, predictions: bytes | None) -> bytes:
    """results.json. It vouches for the predictions.csv that is written with it."""
    compared = {name: getattr(study, name) for name in (*_RECORDS, "tests")}
    about = study.about | {"prediction_types": None}
    if predictions is not None:
        about["prediction_types"] = study.predictions.dtypes.astype(str).to_dict()
        about["predictions_sha256"] = hashlib.sha256(predictions).hexdigest()
    return RESULTS.encoded({**about, **compared, "warnings": study.warnings, "rows": study.rows})


def read_study(path: PathLike) -> StudyRecord:
    """What a results.json holds."""
    with RESULTS.read(path) as content:
        study: Stored = {name: content.pop(name) for name in _LISTS if name in content}
        study["about"] = content
        upgrade_study(study)
        return StudyRecord(**study | typed_lists(study))


def typed_lists(study: Stored) -> Stored:
    """Its rows and records, each as its own class."""
    return {name: list(map(kind, study[name])) for name, kind in {"rows": Row, **_RECORDS}.items()}


def open_study(path: PathLike) -> StudyRecord:
    """What a results.json holds, or the one in a folder, with the predictions that are beside it."""
    file = Path(path).expanduser()
    if file.is_dir():
        file /= RESULTS_FILE
    with locked(file.parent):
        study = read_study(file)
        predictions = file.with_name(PREDICTIONS_FILE)
        # results.json may have been sent on alone.
        if (types := study.about.get("prediction_types")) and predictions.is_file():
            _check_predictions(existing_file(predictions), study)
            study = replace(study, predictions=_read_predictions(predictions, types))
    for data_file in study.about["files"]:
        if data_file["location"]:
            data_file["found_at"] = recall_location(data_file["location"]) or data_file["path"]
    return study


def _check_predictions(file: Path, study: StudyRecord) -> None:
    """Against the hash in the results, or else the one in the ledger."""
    sha256 = study.about.get("predictions_sha256") or (read_ledger(file.parent) or {}).get(PREDICTIONS_FILE)
    if sha256 is None:
        study.warnings.append(f"{PREDICTIONS_FILE} cannot be checked without the folder's {LEDGER_FILE}.")
    elif fingerprint(file) != sha256:
        raise InputError(
            f"{file}: this is not as it was written. It was cut short or edited, or is another study's. "
            "Restore it, or move it away to read the rest."
        )


def _read_predictions(file: Path, types: dict[str, str]) -> pd.DataFrame:
    """With the types that its columns had, since CSV cannot tell the label "1" from the label 1."""
    try:
        frame = pd.read_csv(file, dtype=types, keep_default_na=False, na_values="")
    except ValueError as error:
        raise InputError(f"{file}: this is not as it was written ({error}). Move it away.") from None
    return frame.replace(rf"^'(?={LIKE_A_FORMULA})", "", regex=True)
