"""Features that only number the rows."""

import math
import re

import numpy as np

from ..linalg.arrays import Array
from .tables.identifiers import words_of

_COUNTER_NAME = re.compile(r"unnamed 0|(?:.* )?(?:id|idx|index|row|record|counter|serial|no|nr|number)")
# One row for each year or dose is a design, and the column is what was studied.
_QUANTITY_NAME = re.compile(
    r"(?:.* )?(?:year|yr|age|dose|dosage|conc|concentration|temp|temperature|pressure|depth|height|weight|"
    r"length|distance|speed|voltage|wavelength|frequency|angle|price|income)s?(?: .*)?"
)
_LOG_CHANCE = math.log(1e-6)


def is_named_as_counter(name: str) -> bool:
    return _COUNTER_NAME.fullmatch(words_of(name)) is not None


def counts_rows(values: Array, name: str | None = None) -> bool:
    """Whether they all differ, on a grid so full that measurements would have met. Order is of no account."""
    values = values[~np.isnan(values)]
    gaps = np.diff(np.sort(values))
    if _QUANTITY_NAME.fullmatch(words_of(name)) or not len(gaps) or gaps.min() == 0:
        return False
    steps = gaps / gaps.min()
    if np.abs(steps - np.rint(steps)).max() > 1e-3:
        return False
    places = np.rint(steps).sum() + 1
    return bool(np.log1p(-np.arange(len(values)) / places).sum() < _LOG_CHANCE)
