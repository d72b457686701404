"""Columns that can be read as features, but are probably not meant as such: ids and dates."""

import re
from collections import Counter
from collections.abc import Sequence

import pandas as pd

from ...numerics.arrays import Array
from ..layout import Feature
from .rows import Table

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_YEAR = r"(?:19|20)\d\d"
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?\s?(?:[ap]m)?\s?(?:z|utc|gmt|[-+]\d\d:?\d\d)?"
_DATE_FORMS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/]\d\d?[-/](?:\d\d){1,2}",
    r"\d\d?\.\s?\d\d?\.\s?(?:\d\d){1,2}",
    rf"{_YEAR}[-/](?:0\d|1[0-2])",
    rf"\d\d?/{_YEAR}",
    rf"(?:{_DAY}[-/. ]*)?{_MONTH}[-/, ]*(?:\d\d){{1,2}}",
    rf"{_MONTH} {_DAY},? \d{{4}}",
    r"\d{4}年\d\d?月(?:\d\d?日)?",
)
_DATE = re.compile(rf"(?:[a-z]{{3,9}},? )?(?:{'|'.join(_DATE_FORMS)})(?:,?[T ]{_TIME})?", re.IGNORECASE)
_SUBJECTS = (
    "patient|subject|participant|person|individual|respondent|donor|speaker|student|customer|client|user|"
    "household|animal|mouse|pid|mrn"
)
_SUBJECT_NAME = re.compile(rf"(?:{_SUBJECTS}) ?(?:id|no|nr|nbr|num|number|code|name|key)?")
_ID_NAME = re.compile(r"(?:.* )?(?:id|uid|uuid|identifier)|id .*")
_SAMPLE_CATEGORIES = 200
# With fewer values than these, a column is taken for an ordinary category.
_FEWEST_SUBJECTS = 4
_FEWEST_IDS = 10
# Codes such as A40 … A49 are ids only if each has few rows.
_MOST_ROWS_OF_A_CODE = 20


def is_date(text: str) -> bool:
    return _DATE.fullmatch(text) is not None


def are_dates(categories: Sequence[str]) -> bool:
    sample = categories[:_SAMPLE_CATEGORIES]
    return 2 * sum(map(is_date, sample)) > len(sample)


def is_id(categories: Sequence[str] | None, rows: int) -> bool:
    return categories is not None and rows >= 10 and len(categories) > 0.8 * rows


def suspicion(table: Table, column: int, feature: Feature, labels: Array, is_first: bool) -> str | None:
    """A note, if any is due."""
    if feature.categories and are_dates(feature.categories):
        return (
            f"{table.describe(column)} holds dates, and each of the {len(feature.categories):,} became a "
            f"feature, which says nothing of a new date: `ignore: [{table.option_for(column)}]` leaves it out"
        )
    if _is_repeated_id(table, column, feature, labels):
        return (
            f"{table.describe(column)} may be an id that repeats, such as a patient's. Scores are too good "
            f"if its rows are both trained and tested on: `groups: {table.option_for(column)}` keeps them "
            f"together, and `ignore: [{table.option_for(column)}]` only leaves it out"
        )
    if is_id(feature.categories, len(labels)) or (is_first and _numbers_the_rows(table, column)):
        return f"{table.describe(column)} may be an id: `ignore: [{table.option_for(column)}]` leaves it out"
    return None


def _words_of_name(table: Table, column: int) -> str:
    """PatientID and patient_id both give "patient id"."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", (table.names or {}).get(column, ""))
    return " ".join(re.findall(r"[^\W_]+", name.lower()))


def _numbers_the_rows(table: Table, column: int) -> bool:
    if _words_of_name(table, column) in ("id", "index", "unnamed 0") or (table.names or {}).get(column) == "":
        return True
    cells = table.cells[column]
    n = len(cells)
    if cells.dtype.kind != "i" or n < 10 or cells.nunique() <= 0.9 * n:
        return False
    is_serial = n >= 30 and (cells.min() > 1000 or cells.is_monotonic_increasing)
    return bool(is_serial or (cells.diff() == 1).sum() == n - 1)


def _is_repeated_id(table: Table, column: int, feature: Feature, labels: Array) -> bool:
    """By its name, by values that look like serial codes, or because each value has one label only."""
    name = _words_of_name(table, column)
    names_a_subject = bool(_SUBJECT_NAME.fullmatch(name))
    named_as_id = names_a_subject or bool(_ID_NAME.fullmatch(name))
    cells = table.cells[column]
    if not feature.categories and not (named_as_id and (pd.to_numeric(cells, "coerce") % 1 == 0).all()):
        return False
    count = cells.nunique()
    rows_of_each = len(cells) / count
    if count < (_FEWEST_SUBJECTS if names_a_subject else _FEWEST_IDS):
        return False
    if named_as_id:
        return rows_of_each > 1.1
    if is_id(feature.categories, len(cells)):
        return False
    if rows_of_each <= _MOST_ROWS_OF_A_CODE and _are_serial_codes(feature.categories or ()):
        return True
    return rows_of_each >= 2 and pd.Series(labels).groupby(cells.to_numpy()).nunique().max() == 1


def _are_serial_codes(categories: Sequence[str]) -> bool:
    """Such as P001 and P002, or hashes. Ranges such as 10-19 are none."""
    shapes = Counter(re.sub(r"[\da-f-]{8,}|\d+", "0", category) for category in categories)
    ((shape, count),) = shapes.most_common(1)
    return count >= 0.9 * len(categories) and re.fullmatch(r"(?:[^\W\d]+[-_ #]?)?0", shape) is not None
