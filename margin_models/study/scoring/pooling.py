"""Putting the scores of several fits on one scale.

Each fold has its own intercept and its own length of w. A fold that holds out a positive row has a lower
intercept, so raw scores that are pooled can rank the rows backwards. Ranks among the fold's training scores
err the other way: where those are separated, the rank counts the negative rows, and gives the label away.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from ...linalg.arrays import Array
from ...problem.kernels import Kernel, Linear
from ..outcome import Outcome

_ROUNDING = 1e-13  # Scores that differ by less, relatively, are one constant.
_DECIMALS = 6  # of a standard score. A solver's error depends on the label left out, and must split no tie.
_FENCE = 3  # Tukey's, for values that are far out


class ScoreScale(NamedTuple):
    """The mean and the standard deviation of a fit's scores. With many classes, those of each column."""

    centre: Array
    spread: Array

    @classmethod
    def of(cls, training: Array, classes: Array, held_out: Array | None = None) -> "ScoreScale":
        """`classes` are those of the training rows. With `held_out`, all folds are measured on equal rows."""
        scores = training if held_out is None else np.concatenate([training, held_out])
        if not np.isfinite(scores).all():  # An estimator may give infinite scores, which have no mean.
            return cls(np.zeros(scores.shape[1:]), np.ones(scores.shape[1:]))
        scores = scores.clip(*_fences(training, classes))
        centre = scores.sum(axis=0) / len(scores)
        spread = np.sqrt(np.square(scores - centre).sum(axis=0) / len(scores))
        return cls(centre, spread * (spread > _ROUNDING * np.abs(centre)))

    @classmethod
    def common_to(cls, fits: Sequence[Outcome]) -> "ScoreScale | None":
        """None if their scores are an estimator's probabilities or classes."""
        if any(fit.scale is None for fit in fits):
            return None
        return cls(*np.array([fit.scale for fit in fits]).mean(axis=0))

    def as_json(self) -> list[object]:
        return [self.centre.tolist(), self.spread.tolist()]

    def standardised(self, scores: Array) -> Array:
        return (scores - self.centre) / np.where(self.spread > 0, self.spread, np.inf)

    def restored(self, standard: Array) -> Array:
        return self.centre + self.spread * standard

    def cut_at(self, standard: float) -> float:
        """The threshold with this standard score. Constant scores still fall on one side of it."""
        return float(self.centre + (self.spread or 1.0) * standard)

    def standard_cut(self, threshold: float) -> float:
        return float((threshold - self.centre) / (self.spread or 1.0))


def _fences(training: Array, classes: Array) -> tuple[Array, Array]:
    """One wild row must not set the scale. Each class has its quartiles, lest a rare one count as wild."""
    by_class = [np.sort(training[classes == place], axis=0) for place in np.flatnonzero(np.bincount(classes))]
    low = reduce(np.minimum, [scores[len(scores) // 4] for scores in by_class])
    high = reduce(np.maximum, [scores[-1 - len(scores) // 4] for scores in by_class])
    reach = np.where(high - low > _ROUNDING * np.abs(high), _FENCE * (high - low), np.inf)
    return low - reach, high + reach


def less_own_terms(training: Array, kernel: Kernel, coefficients: Array) -> Array:
    """A training row's score has a term cᵢ k(xᵢ, xᵢ) that no new row's has. This takes off their mean.

    Under a narrow radial kernel, k(x, x) = 1 and they are the whole score. With an intercept, they sum to 0.
    """
    if isinstance(kernel, Linear) or not kernel.ignores_shifts:
        return training
    return training - coefficients.sum(axis=-1) / len(training)


def on_one_scale(scores: Array, own: ScoreScale, target: ScoreScale) -> Array:
    """`own` has, for each row, the scale of the fit that scored it."""
    standard = own.standardised(scores)
    raw = ScoreScale(np.zeros(()), own.spread.mean(axis=0)).standardised(scores).round(_DECIMALS)
    columns = zip(np.atleast_2d(standard.T), np.atleast_2d(raw.T), strict=True)
    tied = np.column_stack([_mean_among_equals(*pair) for pair in columns])
    return target.restored(tied.reshape(scores.shape).round(_DECIMALS))


def at_equal_shares(log_probabilities: Array, shares: Array) -> Array:
    """By Bayes's rule, as if all fits expected each class equally often. `shares` has each row's fit's."""
    log_shares = np.log(shares)
    shifts = np.log(shares.mean(axis=0)) - log_shares
    shifts = np.column_stack([_mean_among_equals(shift, log_probabilities) for shift in shifts.T])
    # Where each fit gives only its shares, what is left of the differences is rounding.
    return log_softmax((log_probabilities + shifts).round(2 * _DECIMALS), axis=1)


def _mean_among_equals(values: Array, keys: Array) -> Array:
    """Rows that tied still tie. Otherwise the fold, and so the label left out, would decide between them."""
    _, kinds = np.unique(keys, axis=0 if keys.ndim > 1 else None, return_inverse=True)
    return (np.bincount(kinds, values) / np.bincount(kinds))[kinds]
