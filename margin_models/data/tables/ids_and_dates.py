"""Columns that can be read as features, but are probably not meant as such: ids and dates."""

import re
from collections.abc import Sequence

from ..layout import Feature
from .file_rows import Table
from .identifiers import words_of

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
_SAMPLE_CATEGORIES = 200


def is_date(text: str) -> bool:
    return _DATE.fullmatch(text) is not None


def are_dates(categories: Sequence[str]) -> bool:
    sample = categories[:_SAMPLE_CATEGORIES]
    return 2 * sum(map(is_date, sample)) > len(sample)


def is_id(categories: Sequence[str] | None, rows: int) -> bool:
    return categories is not None and rows >= 10 and len(categories) > 0.8 * rows


def suspicion(table: Table, column: int, feature: Feature, is_first: bool) -> str | None:
    """A note, if any is due."""
    if feature.categories and are_dates(feature.categories):
        return (
            f"{table.describe(column)} holds dates, and each of the {len(feature.categories):,} became a "
            f"feature, which says nothing of a new date: `ignore: [{table.option_for(column)}]` leaves it out"
        )
    if is_id(feature.categories, len(table.lines)) or (is_first and _numbers_the_rows(table, column)):
        return f"{table.describe(column)} may be an id: `ignore: [{table.option_for(column)}]` leaves it out"
    return None


def _numbers_the_rows(table: Table, column: int) -> bool:
    name = (table.names or {}).get(column)
    cells = table.cells[column]
    n = len(cells)
    if words_of(name) in ("id", "index", "unnamed 0") or name == "":
        return True
    if cells.dtype.kind != "i" or n < 10 or cells.nunique() <= 0.9 * n:
        return False
    is_serial = n >= 30 and (cells.min() > 1000 or cells.is_monotonic_increasing)
    return bool(is_serial or (cells.diff() == 1).sum() == n - 1)
