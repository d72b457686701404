"""Finding a training file's categories and labels in new rows that spell them in another way."""

import re
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from unicodedata import normalize

import numpy as np
import pandas as pd

from ...errors import listing
from ...linalg.arrays import Array
from ...problem.labels import as_number
from .amounts import as_amount
from .cells import tidied
from .file_rows import Table
from .ids_and_dates import is_date

_MIDNIGHT = re.compile(r"(?<=\d)[ t]00:00:00$")


def unquoted(text: str) -> str:
    """A data frame, or a model that was trained on one, may have kept a file's single quotes."""
    return text[1:-1] if len(text) > 2 and text[0] == text[-1] == "'" else text


def spelling_key(text: str, decimal: str = ".") -> Decimal | str:
    """What the spellings of one value share: they differ in case, spaces, Unicode form, quotes, or as 1.0."""
    text = unquoted(tidied(normalize("NFKC", text))).casefold()
    number = text.replace(decimal, ".")
    has_its_own_mark = decimal == "." or "." not in text
    if has_its_own_mark and as_number(number) is not None:
        return Decimal(number)
    return _MIDNIGHT.sub("", text)  # A workbook's or a data frame's date comes with a time.


def category_codes(
    table: Table, column: int, values: Array, categories: Sequence[str], trained_decimal: str
) -> Array:
    """Each value's place among the training file's categories, or −1 if it is missing or none of them."""
    codes, distinct = pd.factorize(values)
    places = {tidied(name): place for place, name in enumerate(categories)}
    if others := [value for value in distinct if value not in places]:
        spellings = defaultdict(list)
        for place, name in enumerate(categories):
            spellings[spelling_key(name, trained_decimal)].append(place)
        kinds = {_kind(name, trained_decimal) for name in categories}
        for value in others:
            # Some test files end each line with a full stop.
            keys = (spelling_key(text, table.decimal) for text in (value, value.removesuffix(".")))
            alike = next((spellings[key] for key in keys if key in spellings), [])
            kind = _kind(value, table.decimal)
            if len(alike) > 1:
                twins = listing(repr(categories[place]) for place in alike)
                fault = f"'{value}' could be any of {twins}, which training kept apart. Spell it as one."
            elif not alike and kind not in kinds and None not in {kind, *kinds}:
                shown = listing(categories, most=3)
                fault = f"'{value}' is {kind}, unlike the values in training ({shown}). Convert the column."
            else:
                places[value] = alike[0] if alike else -1
                continue
            raise table.error(fault, np.argmax(values == value), table.describe(column))
    return np.array([*map(places.get, distinct), -1])[codes]


def _kind(text: str, decimal: str) -> str | None:
    """None for words, which may stand beside values of any kind."""
    if is_date(text):
        return "a date"
    if (amount := as_amount(text)) and amount.unit:
        return f"in {amount.unit}"
    return "a plain number" if isinstance(spelling_key(text, decimal), Decimal) else None
