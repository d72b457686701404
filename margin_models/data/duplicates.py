"""Equal rows, and whether there are more of them than chance gives."""

import math

import numpy as np
import pandas as pd
from scipy import sparse, special

from ..linalg.arrays import Array, Matrix, blocks, dense

_CELLS_IN_CACHE = 2**16
_MOST_COLUMNS = 64
_SAMPLE_ROWS = 2000
_SIGNIFICANCE = 1e-3
# The share of distinct rows that may recur beyond chance. Public tables of measurements have up to 6%.
_ALLOWED_OF_MEASUREMENTS = 0.08
# Columns with few values depend on each other in ways that our model of chance leaves out.
_ALLOWED_OF_COUNTS = 0.3
_ALLOWED_IN_TEST_ROWS = 0.1
# A copy has its original's label. Where more of the equal rows than this disagree, they met by chance.
_MOST_DISAGREEING = 0.15
_FEWEST_COPIES = 5
# Rows that fill this share of all combinations are a design with replicates. Any new row is among them too.
_FULL_GRID = 0.75


def _hashed(values: Array, columns: Array) -> Array:
    """Zero stays zero, so that dense and sparse rows agree. The mixing is that of SplitMix64."""
    bits = np.where(np.isnan(values), np.nan, values).astype(float, copy=False).view(np.uint64)
    bits = bits + (columns.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return (bits ^ (bits >> np.uint64(31))) * (values != 0)


def _band_hashes(X: Matrix, bands: int) -> Array:
    """For each row, a hash of each of so many runs of adjacent columns."""
    n, d = X.shape
    if sparse.issparse(X):
        X = sparse.csr_array(X)
        band = X.indices.astype(np.int64) * bands // d
        return sparse.csr_array((_hashed(X.data, X.indices), band, X.indptr), shape=(n, bands)).toarray()
    starts = np.arange(bands) * d // bands
    parts = blocks(n, max(_CELLS_IN_CACHE // d, 1))
    return np.concatenate([np.add.reduceat(_hashed(X[rows], np.arange(d)), starts, axis=1) for rows in parts])


def row_hashes(X: Matrix) -> Array:
    return _band_hashes(X, 1).ravel()


def duplicate_groups(X: Matrix) -> Array:
    """A number for each row, which equal rows share."""
    return pd.factorize(row_hashes(X))[0]


def first_of_each(codes: Array) -> Array:
    return np.flatnonzero(~pd.Series(codes).duplicated().to_numpy())


def _is_beyond_chance(count: int, trials: int, chance: float, allowed: float) -> bool:
    return bool(count and special.bdtrc(count - 1, trials, chance + (1 - chance) * allowed) < _SIGNIFICANCE)


def _recurring(codes: Array) -> tuple[int, int]:
    """How many values stand more than once, and how many there are."""
    sizes = np.bincount(pd.factorize(codes)[0])
    return int(np.sum(sizes > 1)), len(sizes)


def count_copies(X: Matrix, classes: Array, equal: Array) -> int:
    """The rows that repeat an earlier one, or 0 if chance explains them. `equal` is `duplicate_groups(X)`.

    In honest data a few common rows recur often, and most not at all. Copying makes rare rows recur too. So
    we count the distinct rows that recur, and compare with a table whose columns are shuffled one by one.
    Each class is judged alone as well, since oversampling copies only one.
    """
    originals = first_of_each(equal)
    copies = len(equal) - len(originals)
    if copies < _FEWEST_COPIES:
        return 0
    disagreeing = len(pd.unique(equal[classes != classes[originals][equal]]))
    if disagreeing > _MOST_DISAGREEING * _recurring(equal)[0]:
        return 0
    members = [np.flatnonzero(classes == place) for place in np.unique(classes)]
    counts = [_recurring(equal[rows]) for rows in members]
    counts.append(tuple(np.sum(counts, axis=0)))
    if not any(_is_beyond_chance(*count, 0, _ALLOWED_OF_MEASUREMENTS) for count in counts):
        return 0

    variables = _variables(X[originals])
    levels = [len(pd.unique(values)) for values in variables]
    if math.prod(levels) <= int(len(originals) / _FULL_GRID):
        return 0
    # A class of few originals would make even a measurement look like a column of few values.
    is_measured = [count > 0.5 * len(originals) for count in levels]
    allowed = _ALLOWED_OF_MEASUREMENTS if sum(is_measured) >= 2 else _ALLOWED_OF_COUNTS
    random = np.random.default_rng(0)
    by_chance = []
    for rows in members:
        shuffled = np.zeros(len(rows), np.uint64)
        for values, measured in zip(variables, is_measured, strict=True):
            pooled = measured and sum(is_measured) >= 2
            shuffled += values[random.choice(equal if pooled else equal[rows], len(rows), replace=False)]
        by_chance.append(_recurring(shuffled))
    by_chance.append(tuple(np.sum(by_chance, axis=0)))
    for count, (recurring, distinct) in zip(counts, by_chance, strict=True):
        if _is_beyond_chance(*count, recurring / distinct, allowed):
            return copies
    return 0


def _variables(X: Matrix) -> list[Array]:
    """Hashes of what may vary freely in these distinct rows.

    The levels of a one-hot column are one variable, and a column that follows from another is none.
    """
    sample = np.random.default_rng(0).permutation(X.shape[0])[:_SAMPLE_ROWS]
    if X.shape[1] <= _MOST_COLUMNS:
        X = X[:, _in_different_orders(dense(X[sample]))]
    variables: list[Array] = []
    for column in _band_hashes(X, min(X.shape[1], _MOST_COLUMNS)).T:
        if variables and not np.any((column != 0) & (variables[-1] != 0)):
            variables[-1] = variables[-1] + column
        else:
            variables.append(column)
    free: list[Array] = []
    for values in sorted(variables, key=lambda values: -len(pd.unique(values[sample]))):
        if not any(_follows(values[sample], other[sample]) for other in free):
            free.append(values)
    return free


def _in_different_orders(X: Array) -> list[int]:
    """One column of each set that sorts the rows alike, as a dose and its logarithm do."""
    ranks = pd.DataFrame(X).rank(method="dense")
    return np.flatnonzero(~ranks.T.duplicated().to_numpy()).tolist()


def _follows(values: Array, other: Array) -> bool:
    """Anything follows from a column whose values all differ, so that is no evidence."""
    levels = len(pd.unique(other))
    return levels <= 0.75 * len(other) and len(pd.unique(values + other)) == levels


def count_shared(X: Matrix, classes: Array, X_test: Matrix, test_classes: Array) -> int:
    """The test rows that are also training rows, or 0 if chance explains them."""
    rows, test_rows = row_hashes(X), row_hashes(X_test)
    labelled, test_labelled = rows + classes.astype(np.uint64), test_rows + test_classes.astype(np.uint64)
    if np.array_equal(np.sort(labelled), np.sort(test_labelled)):
        return len(test_rows)
    shared = _count_among(test_labelled, labelled)
    if not shared or shared < (1 - _MOST_DISAGREEING) * _count_among(test_rows, rows):
        return 0
    sides = (
        (X, classes, rows, labelled, test_labelled),
        (X_test, test_classes, test_rows, test_labelled, labelled),
    )
    for matrix, places, hashes, known, new in sides:
        # Good and Turing: a new row is a known one as often as a known row is among the other known ones.
        chance = pd.Series(hashes).duplicated(keep=False).mean()
        if count_copies(matrix, places, pd.factorize(hashes)[0]):
            chance = 0
        if _is_beyond_chance(_count_among(new, known), len(new), chance, _ALLOWED_IN_TEST_ROWS):
            return shared
    return 0


def _count_among(values: Array, others: Array) -> int:
    return int(pd.Series(values).isin(others).sum())
