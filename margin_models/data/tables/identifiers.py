"""The columns of a table that may say whose each row is, whether or not they are features."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
import pandas as pd

from ...linalg.arrays import Array
from . import cells
from .file_rows import Table

_SUBJECTS = (
    "patient|subject|subj|participant|person|individual|respondent|volunteer|donor|speaker|talker|writer|"
    "author|signer|student|pupil|employee|player|athlete|driver|customer|client|user|mouse|rat|proband"
)
# Alone, each of these may as well head a category or a count.
_UNITS = (
    "pat|pt|sub|cust|animal|household|family|child|member|account|case|sample|specimen|record|recording|"
    "session|encounter|admission|visit|device|machine|lesion|slide|study|medical record|hospital|nhs|serial"
)
_NUMBER = "(?:id|uid|identifier|no|nr|nbr|num|number|code|name|key|idx|index|ref|hash)"
_SUBJECT_NAME = re.compile(
    rf"(?:{_SUBJECTS})(?: ?{_NUMBER})*|.* (?:{_SUBJECTS}) ?id|(?:id|code) (?:of )?(?:{_SUBJECTS})|"
    r"(?:pat|pt|sub|cust|animal|household) ?id|pid|mrn|ssn|usubjid|medical record (?:no|number)"
)
_ID_NAME = re.compile(
    rf"(?:.* )?(?:id|uid|uuid|guid|identifier)(?: {_NUMBER})?|id .*|(?:{_UNITS})(?: ?{_NUMBER})+|"
    r"animal|specimen|recording|session|sid|eid|e ?mail|(?:full )?name"
)
_CATEGORY_NAME = re.compile(r".*\b(?:type|category|class|status|level|region|country|state|source)\b.*")
_SAMPLE = 1000


class Sign(IntEnum):
    """Why a column is taken for an id, the surest first."""

    GROUPS = 0
    SUBJECT_NAME = 1
    ID_NAME = 2
    CODES = 3
    NONE = 4  # Only its rows can tell.


# With fewer values than these, a column is taken for an ordinary category.
_FEWEST_VALUES = {Sign.GROUPS: 1, Sign.SUBJECT_NAME: 3}
FEWEST_IDS = 10
# Codes such as A40 … A49 are ids only if each has few rows, or there are many.
_MOST_ROWS_OF_A_CODE = 20
_MOST_CODES_OF_A_CATEGORY = 30
# A few repeats are slips of the pen, which move no score.
_FEWEST_REPEATS = 0.02


@dataclass(frozen=True, eq=False)
class Identifier:
    """Its values are numbers, or hashes of text, so that two files can be compared. A gap is NaN."""

    description: str
    option: str | None  # how `groups` would name it, if it can
    sign: Sign
    values: Array
    is_text: bool = False
    place: int | None = None  # among the table's columns
    name: str | None = None
    test_values: Array | None = None  # in a test file

    def at(self, rows: Array) -> "Identifier":
        return replace(self, values=self.values[rows])

    @property
    def repeats(self) -> bool:
        known = self.values[~np.isnan(self.values)]
        return len(known) - len(pd.unique(known)) >= max(_FEWEST_REPEATS * len(known), 2)


def words_of(name: str | None) -> str:
    """PatientID and patient_id both give "patient id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name or "").replace("#", " number ")
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def identifiers(table: Table, label: int, features: set[int], groups: int | None) -> tuple[Identifier, ...]:
    """A feature of numbers whose name says nothing is left out, since X has it."""
    in_X = features - {column for column, kind in table.cells.dtypes.items() if kind.kind not in "biuf"}
    in_X -= {column for column, name in (table.names or {}).items() if _sign_of_name(name) is not Sign.NONE}
    found = [
        _identifier(table, column, column == groups)
        for column in table.columns
        if column != label and column not in in_X
    ]
    return tuple(filter(None, [*found, *_in_index(table)]))


def _in_index(table: Table) -> Iterator[Identifier]:
    if (index := table.index_table) is None:
        return
    for column, name in (index.names or {}).items():
        if found := _identifier(index, column, is_groups=False):
            yield replace(found, description=f"the index '{name}'", option=name, place=None)


def _sign_of_name(name: str | None) -> Sign:
    words = words_of(name)
    if _CATEGORY_NAME.fullmatch(words):
        return Sign.NONE
    if _SUBJECT_NAME.fullmatch(words):
        return Sign.SUBJECT_NAME
    return Sign.ID_NAME if _ID_NAME.fullmatch(words) else Sign.NONE


def _identifier(table: Table, column: int, is_groups: bool) -> Identifier | None:
    series = table.cells[column]
    name = (table.names or {}).get(column)
    sign = Sign.GROUPS if is_groups else _sign_of_name(name)
    sample = series.head(_SAMPLE).dropna()
    if series.dtype.kind in "bmM" and not is_groups:
        return None
    if series.dtype == object and not all(map(pd.api.types.is_scalar, sample)):
        return None
    numbers = pd.to_numeric(sample.astype(object), errors="coerce").astype(float)
    is_text = bool(2 * numbers.isna().sum() > len(sample))
    # An id such as 3.1 needs its name to tell it from a measurement.
    if sign > Sign.SUBJECT_NAME and (numbers % 1 > 0).any() and not is_text:
        return None
    values = values_of(table, column)
    count = len(pd.unique(values[~np.isnan(values)]))
    texts = list(sample.astype(str).str.strip().unique()) if is_text else []
    if words_of(name) == "subject" and sign is Sign.SUBJECT_NAME and texts and all(map(_is_a_word, texts)):
        sign = Sign.ID_NAME  # It may be history or physics.
    if count < _FEWEST_VALUES.get(sign, FEWEST_IDS):
        return None
    has_few_rows = len(values) <= _MOST_ROWS_OF_A_CODE * count
    if sign is Sign.NONE and (has_few_rows or count > _MOST_CODES_OF_A_CATEGORY) and _are_serial_codes(texts):
        sign = Sign.CODES
    place = table.columns.index(column)
    option = table.option_for(column)
    return Identifier(table.describe(column), option, sign, values, is_text, place, name)


def _is_a_word(text: str) -> bool:
    return len(text) > 2 and not re.search(r"\d", text)


def values_of(table: Table, column: int) -> Array:
    """7, 7.0 and 007 are one value, since a reader may have made one of another."""
    series = table.cells[column]
    if cells.is_numeric(series) and not (series.abs() >= 2**53).any():
        return series.to_numpy(float, na_value=np.nan)
    codes, distinct = pd.factorize(series)
    texts = pd.Series(np.asarray(distinct, dtype=object)).astype(str).str.strip().str.casefold()
    hashes = (pd.util.hash_array(texts.to_numpy(object), categorize=False) >> np.uint64(11)).astype(float)
    numerals = texts.str.fullmatch(r"-?\d{1,15}(?:\.\d*)?").to_numpy(bool)
    hashes[numerals] = texts[numerals].astype(float)
    hashes[texts.isin(cells.MISSING_NUMBER).to_numpy()] = np.nan
    return np.append(hashes, np.nan)[codes]


def in_test_file(identifier: Identifier, table: Table, columns: int | None, rows: Array) -> Identifier:
    """With its values in these rows, if the file has it. The training file had so many `columns`."""
    if identifier.name and table.names:
        tables = filter(None, (table, table.index_table))
        found = [(part, column) for part in tables for column in part.named(identifier.name)]
    elif identifier.place is not None and len(table.columns) == columns:
        found = [(table, table.columns[identifier.place])]
    else:
        found = []
    return replace(identifier, test_values=values_of(*found[0])[rows]) if found else identifier


def _are_serial_codes(texts: Sequence[str]) -> bool:
    """Such as P001 and P002, or hashes. Ranges such as 10-19, and dates, are none."""
    hashes = r"(?=[\d-]*[a-f])[\da-f-]{8,}"
    shapes = Counter(re.sub(rf"{hashes}|\d+", "0", text.lower()) for text in texts)
    if not shapes:
        return False
    ((shape, count),) = shapes.most_common(1)
    return count >= 0.9 * len(texts) and bool(re.fullmatch(r"0|(?:[^\W\d]+[-_ #]?)+0(?:[-_/]0)?", shape))
