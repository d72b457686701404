"""Telling rows that were scaled already from the raw rows that a model expects."""

from dataclasses import dataclass

import numpy as np

from ..numerics.arrays import Array, Matrix, dense
from ..plumbing.documents import Floats

# The rows and the columns to judge by.
_MOST_ROWS = 300
MOST_COLUMNS = 1000
# New rows overshoot the training range, by up to this share of it.
_OVERSHOOT = 0.25
# The moments of fewer rows than this are mostly chance.
_ROWS_FOR_MOMENTS = 30


@dataclass(frozen=True, eq=False)
class Profile:
    """What each of the first columns was like in training."""

    low: Floats
    high: Floats
    mean: Floats
    sd: Floats

    def of_columns(self, columns: Array) -> "Profile":
        return Profile(self.low[columns], self.high[columns], self.mean[columns], self.sd[columns])

    def scaled(self, centre: Array, factor: Array) -> "Profile":
        low, high, mean = (np.array([self.low, self.high, self.mean]) - centre) * factor
        return Profile(low, high, mean, self.sd * factor)

    @property
    def width(self) -> Array:
        return self.high - self.low


def seem_scaled(X: Matrix, training: Profile, centre: Array, factor: Array) -> bool:
    """It takes evidence that raw rows would not give, even a single row or those of one class."""
    varying = np.flatnonzero(factor[: len(training.low)])
    stride = X.shape[0] // _MOST_ROWS + 1
    rows = dense(X[::stride][:, varying])
    if not rows.size:
        return False
    raw = training.of_columns(varying)
    scaled = raw.scaled(centre[varying], factor[varying])
    return _have_scaled_values(rows, raw, scaled) or _have_scaled_moments(rows, raw, scaled)


def _have_scaled_values(rows: Array, raw: Profile, scaled: Profile) -> bool:
    """Whether a fifth of the cells could only be scaled values, and hardly any could only be raw ones."""
    # A column that scaling stretches may go half of the way to its scaled width, on a logarithmic scale.
    reach = np.maximum(np.sqrt(raw.width * scaled.width) - raw.width, _OVERSHOOT * raw.width)
    has_a_new_sign = ((rows < 0) & (raw.low >= 0)) | ((rows > 0) & (raw.high <= 0))
    could_be_raw = (raw.low - reach <= rows) & (rows <= raw.high + reach) & ~has_a_new_sign
    # A scaled column spans 0, however it was centred, so no value is further from 0 than its width.
    could_be_scaled = np.abs(rows) <= (1 + _OVERSHOOT) * scaled.width
    # Zeros say nothing, since sparse data keeps them through scaling.
    telling = rows != 0
    only_scaled = np.count_nonzero(telling & could_be_scaled & ~could_be_raw)
    only_raw = np.count_nonzero(telling & could_be_raw & ~could_be_scaled)
    are_many = only_scaled >= 2 and 5 * only_scaled >= np.count_nonzero(telling)
    return bool(are_many and only_scaled >= 10 * only_raw)


def _have_scaled_moments(rows: Array, raw: Profile, scaled: Profile) -> bool:
    """For scaled values that lie within the raw range: whether most columns are like the scaled ones."""
    if len(rows) < _ROWS_FOR_MOMENTS:
        return False
    has_the_mean = np.abs(rows.mean(axis=0) - scaled.mean) <= 0.3 * scaled.sd
    has_the_spread = np.abs(rows.std(axis=0) - scaled.sd) <= 0.3 * scaled.sd
    # One class may have a mean of 0 and a spread of 1 by nature. Then either scaling changes the spread
    # only a little, or the class leaves the scaled range.
    is_much_changed = np.maximum(raw.sd, scaled.sd) > 2.5 * np.minimum(raw.sd, scaled.sd)
    slack = 0.02 * scaled.width
    outside = (rows < scaled.low - slack) | (rows > scaled.high + slack)
    return bool(outside.mean() < 0.01 and np.mean(has_the_mean & has_the_spread & is_much_changed) > 0.5)
