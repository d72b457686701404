"""Telling an id from the rows that share its values, where its name says nothing."""

import numpy as np
import pandas as pd

from ..linalg.arrays import Array
from .tables.identifiers import FEWEST_IDS, Identifier

# With more rows for each value than this, a column that settles the label is a good category.
_MOST_ROWS = 50
_LOG_CHANCE = np.log(1e-9)
# Rows of one subject differ by this part of the variance between subjects, at most.
_LIKENESS = 0.2
_SAMPLE_ROWS = 5000


def marks_subjects(column: Identifier, rows: Array, classes: Array, measurements: Array) -> bool:
    """Whether, among these distinct rows, those with one value are alike in a way that no trend explains."""
    rows = rows[~np.isnan(column.values[rows])]
    codes, distinct = pd.factorize(column.values[rows], sort=True)
    if len(distinct) < FEWEST_IDS or len(rows) < 1.5 * len(distinct):
        return False
    if len(rows) <= _MOST_ROWS * len(distinct) and _settles_the_label(codes, classes[rows], column.is_text):
        return True
    sample = codes < max(FEWEST_IDS, _SAMPLE_ROWS * len(distinct) // len(rows))
    return _settles_the_measurements(codes[sample][:_SAMPLE_ROWS], measurements[rows[sample][:_SAMPLE_ROWS]])


def _settles_the_label(codes: Array, classes: Array, is_text: bool) -> bool:
    of_value = np.zeros(codes.max() + 1, int)
    of_value[codes] = classes
    if np.any(of_value[codes] != classes):
        return False
    shares = np.bincount(classes) / len(classes)
    if np.sum((np.bincount(codes) - 1) * np.log(shares[of_value])) > _LOG_CHANCE:
        return False
    # A measurement may settle the label too, but by a few thresholds.
    changes_by_chance = (1 - shares @ shares) * len(of_value)
    changes = int(np.count_nonzero(np.diff(of_value)))
    return is_text or changes > max(0.5 * float(changes_by_chance), len(shares) + 2)


def _settles_the_measurements(codes: Array, measurements: Array) -> bool:
    """Neighbouring ages have much the same rows, and neighbouring ids do not."""
    repeats = np.bincount(codes)[codes] > 1
    by_value = pd.DataFrame(measurements[repeats]).groupby(codes[repeats])
    if by_value.ngroups < FEWEST_IDS:
        return False
    within = by_value.var().mean()
    between_neighbours = (by_value.mean().diff() ** 2).median()
    # What never varies within a value, as a town's height, may just be looked up from it.
    varies = within > 0
    alike = varies & (within < _LIKENESS * between_neighbours)
    return bool(alike.sum() >= max(2, varies.sum() / 2))
