"""What the cells of one column mean: numbers, categories or labels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...linalg.arrays import Array
from ...problem.labels import as_number, label_key
from .amounts import as_amount
from .file_rows import Table

# What a spreadsheet shows where it has no value, in English and some other languages. SPSS writes the first.
_ERROR_VALUES = {
    "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#SPILL!", "#CALC!", "#FIELD!", "#ERROR!",
    "#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#NUL!", "#VALEUR!", "#NOM?", "#NOMBRE!", "#N/D", "#N/B",
    "#¡NULO!", "#¡DIV/0!", "#¡VALOR!", "#¡REF!", "#¡NUM!", "#VALOR!", "#VALORE!", "#WAARDE!",
    *(f"Err:{code}" for code in range(501, 541)),
}  # fmt: skip
MISSING_TEXT = frozenset({"", "?", *_ERROR_VALUES})
_MISSING_LABEL = frozenset(map(str.casefold, MISSING_TEXT))
MISSING_NUMBER = _MISSING_LABEL | {"na", "n/a", "#n/a", "nan", "null", "none", "-", "."}
# In text, only these spellings are gaps: "Na" is sodium, and "none" an answer.
MISSING_WORDS = frozenset({"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "<NA>"})
GAPS = MISSING_TEXT | MISSING_WORDS
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\ufeff\u2060"))
_TRUTH_VALUES = {"true": 1.0, "false": 0.0}


def distinct_cells(table: Table, column: int) -> tuple[Array, list[str]]:
    """A code for each row, and the trimmed text of each code. Numbers are spelled with the table's mark."""
    codes, values = pd.factorize(table.cells[column])

    def text(value: Any) -> str:
        if isinstance(value, float | np.floating):
            return str(value).removesuffix(".0").replace(".", table.decimal)
        return str(value).strip()

    return codes, [*map(text, values), ""]  # pandas gives a missing cell the code −1


def is_numeric(cells: pd.Series) -> bool:
    return cells.dtype.kind in "biuf"


class Numbers(NamedTuple):
    values: Array  # NaN where a cell is no number
    is_text: Array  # which of those hold text, not a gap
    units: tuple[str, ...] = ()  # of amounts, the commonest first; "" for a number that has none


def numbers(table: Table, column: int) -> Numbers:
    """A cell whose currency is not that of most counts as text."""
    cells = table.cells[column]
    if is_numeric(cells) or isinstance(cells.dtype, pd.CategoricalDtype):
        return _plain_numbers(table, column)
    codes, texts = distinct_cells(table, column)
    values = _parsed(table, texts)
    amounts = {at: amount for at in np.flatnonzero(np.isnan(values)) if (amount := as_amount(texts[at]))}
    if not amounts:
        return Numbers(values[codes], _is_text(values, texts)[codes])
    # Money has no three decimals with the wrong mark, so there that mark groups thousands.
    is_money = any(amount.is_money for amount in amounts.values())
    places = list(amounts)
    values[places] = _parsed(table, [amount.number for amount in amounts.values()], grouped=is_money)
    units = np.full(len(texts), "", dtype=object)
    units[places] = [amount.unit for amount in amounts.values()]
    units[np.isnan(values) | ((values == 0) & (units == ""))] = None  # A bare zero suits every unit.
    present = tuple(pd.Series(units[codes]).value_counts().index)
    if present:
        values[pd.notna(units) & (units != present[0])] = np.nan
    return Numbers(values[codes], _is_text(values, texts)[codes], present)


def _plain_numbers(table: Table, column: int) -> Numbers:
    """For labels and declared categories, where "5%" is a name."""
    cells = table.cells[column]
    if is_numeric(cells):
        return Numbers(cells.to_numpy(float, na_value=np.nan), np.zeros(len(cells), dtype=bool))
    codes, texts = distinct_cells(table, column)
    values = _parsed(table, texts)
    return Numbers(values[codes], _is_text(values, texts)[codes])


def _is_text(values: Array, texts: list[str]) -> Array:
    return np.isnan(values) & np.array([text.casefold() not in MISSING_NUMBER for text in texts])


def _parsed(table: Table, texts: list[str], grouped: bool = False) -> Array:
    decimal = table.decimal
    other = "," if table.decimal == "." else "."
    lakhs = r"(?:,\d\d)*" if other == "," else ""  # India groups in twos above the first thousand.
    thousands = rf"[-+]?[1-9]\d{{0,2}}{lakhs}(?:[{other}\s'’]\d{{3}})+"
    in_groups = re.compile(rf"{thousands}([{decimal}]\d*)?")
    # 1.234 is a thousand only beside a number such as 1.234,5, or where the user has stated the mark.
    grouped = grouped or table.reading.grouped
    grouped = grouped or any((match := in_groups.fullmatch(text)) and match[1] for text in texts)

    def parse(text: str) -> float:
        text = text.replace("−", "-")
        if in_groups.fullmatch(text) and (grouped or other not in text):
            text = re.sub(rf"[{other}\s'’]", "", text)
        number = None if other in text else as_number(text.replace(decimal, "."))
        return _TRUTH_VALUES.get(text.casefold(), np.nan) if number is None else number

    return np.array(list(map(parse, texts)))


def tidied(text: str) -> str:
    """Spellings that look the same become the same."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def gap_words(table: Table, column: int) -> frozenset[str]:
    """The cells that are missing, if this column is read as text."""
    declared = isinstance(table.cells[column].dtype, pd.CategoricalDtype)
    return (MISSING_TEXT if declared else GAPS).difference(table.levels.get(column, ()))


def categories(table: Table, column: int, meant: Iterable[str] = ()) -> Array:
    """Each row's text, or None where it is missing.

    A word for a gap is text if it is `meant`, or declared.
    """
    codes, texts = distinct_cells(table, column)
    gaps = gap_words(table, column).difference(meant)
    values = np.array([None if text in gaps else text for text in map(tidied, texts)], dtype=object)
    if "" in table.levels.get(column, ()):
        values[-1] = None  # The file tells an empty text from a missing one.
    return values[codes]


def labels(table: Table, column: int, meant: Iterable[object] = (), apart: Iterable[object] = ()) -> Array:
    """Each row's label, or None. Of the spellings of one label, the commonest stands for all.

    Where two of the classes `apart` are such spellings, each cell keeps its own.
    """
    if table.cells[column].dtype.kind == "b":
        return table.cells[column].to_numpy(object, na_value=None)
    values, is_text, _ = _plain_numbers(table, column)
    if is_numeric(table.cells[column]):
        return numeric_labels(values)
    codes, texts = distinct_cells(table, column)
    codes = codes % len(texts)  # `bincount` cannot take the −1 of a missing cell.
    # "none" and "NA" are gaps beside numbers or two other labels, but may well be one of only two.
    others = {label_key(text) for text in texts if text.casefold() not in MISSING_NUMBER}
    stated = {str(label).casefold() for label in (*meant, *table.levels.get(column, ())) if label}
    has_words = is_text.any() or stated & MISSING_NUMBER & set(map(str.casefold, texts))
    if others and not has_words and not others & _TRUTH_VALUES.keys():
        return numeric_labels(values)
    gaps = {"na", "n/a", "#n/a", "nan", "null", *_MISSING_LABEL} if len(others) > 1 else _MISSING_LABEL
    gaps = gaps - stated
    spelling: dict[object, str] = {}
    for code in np.argsort(-np.bincount(codes, minlength=len(texts)), kind="stable"):
        spelling.setdefault(label_key(texts[code]), texts[code])
    for key, count in Counter(map(label_key, apart)).items():
        if count > 1:
            spelling.pop(key, None)
    chosen = [None if text.casefold() in gaps else spelling.get(label_key(text), text) for text in texts]
    return np.array(chosen, dtype=object)[codes]


def numeric_labels(values: Array) -> Array:
    codes, distinct = pd.factorize(np.where(np.isfinite(values), values, np.nan))
    spelled = [
        int(value) if value.is_integer() and abs(value) < 2**53 else value for value in distinct.tolist()
    ]
    return np.array([*spelled, None], dtype=object)[codes]
