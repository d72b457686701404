"""Whether rows look scaled or raw. Numbers need not say which they are, so this serves only to warn."""

from dataclasses import dataclass

import numpy as np

from ..linalg.arrays import Array, Matrix, dense
from ..utils.json_formats import Floats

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
    rows, raw, scaled = _sample(X, training, centre, factor)
    could_be_raw, could_be_scaled = _readings(rows, raw, scaled)
    return _have_values(rows, could_be_scaled, could_be_raw) or _have_moments(rows, scaled, raw)


def seem_raw(X: Matrix, training: Profile, centre: Array, factor: Array) -> bool:
    rows, raw, scaled = _sample(X, training, centre, factor)
    could_be_raw, could_be_scaled = _readings(rows, raw, scaled)
    return _have_values(rows, could_be_raw, could_be_scaled) or _have_moments(rows, raw, scaled)


def _sample(X: Matrix, training: Profile, centre: Array, factor: Array) -> tuple[Array, Profile, Profile]:
    """Some rows of the columns that vary, and what those columns were like before and after scaling."""
    varying = np.flatnonzero(factor[: len(training.low)])
    stride = X.shape[0] // _MOST_ROWS + 1
    raw = training.of_columns(varying)
    return dense(X[::stride][:, varying]), raw, raw.scaled(centre[varying], factor[varying])


def _readings(rows: Array, raw: Profile, scaled: Profile) -> tuple[Array, Array]:
    """Which cells could be raw values, and which could be scaled ones."""
    # A column that scaling stretches may go half of the way to its scaled width, on a logarithmic scale.
    reach = np.maximum(np.sqrt(raw.width * scaled.width) - raw.width, _OVERSHOOT * raw.width)
    has_a_new_sign = ((rows < 0) & (raw.low >= 0)) | ((rows > 0) & (raw.high <= 0))
    could_be_raw = (raw.low - reach <= rows) & (rows <= raw.high + reach) & ~has_a_new_sign
    # A scaled column spans 0, however it was centred, so no value is further from 0 than its width.
    could_be_scaled = np.abs(rows) <= (1 + _OVERSHOOT) * scaled.width
    return could_be_raw, could_be_scaled


def _have_values(rows: Array, of_one_kind: Array, of_the_other: Array) -> bool:
    """Whether a fifth of the cells could only be of the one kind, and hardly any only of the other."""
    # Zeros say nothing, since sparse data keeps them through scaling.
    telling = rows != 0
    in_favour = np.count_nonzero(telling & of_one_kind & ~of_the_other)
    against = np.count_nonzero(telling & of_the_other & ~of_one_kind)
    are_many = in_favour >= 2 and 5 * in_favour >= np.count_nonzero(telling)
    return bool(are_many and in_favour >= 10 * against)


def _have_moments(rows: Array, one: Profile, other: Profile) -> bool:
    """For values that lie within both ranges: whether most columns are like those of the one profile."""
    if len(rows) < _ROWS_FOR_MOMENTS or not rows.size:
        return False
    has_the_mean = np.abs(rows.mean(axis=0) - one.mean) <= 0.3 * one.sd
    has_the_spread = np.abs(rows.std(axis=0) - one.sd) <= 0.3 * one.sd
    # One class may have a mean of 0 and a spread of 1 by nature. Then either scaling changes the spread
    # only a little, or the class leaves the scaled range.
    is_much_changed = np.maximum(one.sd, other.sd) > 2.5 * np.minimum(one.sd, other.sd)
    slack = 0.02 * one.width
    outside = (rows < one.low - slack) | (rows > one.high + slack)
    return bool(outside.mean() < 0.01 and np.mean(has_the_mean & has_the_spread & is_much_changed) > 0.5)
