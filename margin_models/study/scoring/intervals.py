"""95% intervals for scores on test rows: in closed form where a metric has one, or else by the bootstrap.

A few rows may show no error where errors are common. So no interval rests on the observed spread alone.
"""

from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from scipy import special

from ...linalg.arrays import Array
from .bootstrap import resamples_with_a_prior
from .measures import scores_for_roc, squared_errors
from .metrics import Metric, Undefined
from .predictions import Predictions

RESAMPLES = 1000
_TAIL = 0.025
# The share of one wholly wrong row, or group, that a variance allows for beyond those that were seen.
_UNSEEN = 0.25


class Method(StrEnum):
    WILSON = "wilson"
    CLOPPER_PEARSON = "clopper-pearson"
    BOOTSTRAP = "bootstrap"


class Interval(NamedTuple):
    low: float
    high: float
    method: Method


def interval(metric: Metric, predictions: Predictions) -> Interval:
    """Raises `Undefined`, with the cause, where these rows give none."""
    if predictions.weights is not None and not predictions.weights.all():
        predictions = predictions.at(np.flatnonzero(predictions.weights))
    if predictions.groups is not None and len(np.unique(predictions.groups)) == 1:
        raise Undefined("they are all of one group")
    closed_form = None if metric.code else _CLOSED_FORMS.get(metric.name)
    low, high, method = closed_form(predictions) if closed_form else _by_bootstrap(metric, predictions)
    score = metric(predictions)
    return Interval(min(float(low), score), max(float(high), score), method)


class _Share(NamedTuple):
    """A score from 0 to 1, with what is known of its error."""

    value: float
    influence: Array  # of each row: the score's error is about their sum
    fewest: float  # the trials that it is worth if each row, or group, is wholly right or wholly wrong
    most: float = np.inf

    def trials(self, predictions: Predictions) -> float:
        """The size of a binomial sample that is as precise: Korn and Graubard's effective sample size."""
        variance = np.sum(_by_group(self.influence, predictions) ** 2) + _UNSEEN / self.fewest**2
        spread = self.value * (1 - self.value) + _UNSEEN / self.fewest
        return min(float(spread / variance), self.most)


def _weights(predictions: Predictions) -> Array:
    return np.ones(len(predictions.y)) if predictions.weights is None else predictions.weights


def _by_group(values: Array, predictions: Predictions) -> Array:
    if predictions.groups is None:
        return values
    return np.bincount(np.unique(predictions.groups, return_inverse=True)[1], values)


def _mean(values: Array, predictions: Predictions, among: Array | bool = True) -> _Share:
    """Unequal weights are worth fewer rows, by Kish's formula, and their unit does not matter."""
    weights = _weights(predictions) * among
    if not weights.any():
        raise Undefined("it is a share of no rows")
    shares = weights / weights.sum()
    mean = float(np.clip(shares @ values, 0, 1))
    return _Share(mean, shares * (values - mean), fewest=1 / np.sum(_by_group(shares, predictions) ** 2))


def _proportion(predictions: Predictions, among: Array | bool = True) -> _Share:
    """Of these rows, the share that is predicted rightly. No grouping is worth more than its rows."""
    is_right = predictions.predicted == predictions.y
    rows = _mean(is_right, replace(predictions, groups=None), among).fewest
    return _mean(is_right, predictions, among)._replace(most=rows)


def _averaged(shares: list[_Share]) -> _Share:
    count = len(shares)
    influence = np.mean([share.influence for share in shares], axis=0)
    value = sum(share.value for share in shares) / count
    return _Share(value, influence, fewest=min(share.fewest for share in shares))


def _wilson(share: _Share, predictions: Predictions) -> Interval:
    pull = special.ndtri(_TAIL) ** 2 / share.trials(predictions)
    centre = share.value + pull / 2
    reach = np.sqrt(pull * share.value * (1 - share.value) + pull**2 / 4)
    return Interval(
        max((centre - reach) / (1 + pull), 0), min((centre + reach) / (1 + pull), 1), Method.WILSON
    )


def _clopper_pearson(share: _Share, predictions: Predictions) -> Interval:
    """Wider than Wilson's, whose coverage dips just below a perfect score."""
    trials = share.trials(predictions)
    right = trials * share.value
    wrong = trials * (1 - share.value)
    low = special.betaincinv(right, wrong + 1, _TAIL) if right > 0 else 0.0
    high = special.betaincinv(right + 1, wrong, 1 - _TAIL) if wrong > 0 else 1.0
    return Interval(low, high, Method.CLOPPER_PEARSON)


def _mapped(ends: Interval, monotone: Callable[[float], float]) -> Interval:
    low, high = sorted([monotone(ends.low), monotone(ends.high)])
    return Interval(low, high, ends.method)


def _accuracy(predictions: Predictions) -> Interval:
    return _wilson(_proportion(predictions), predictions)


def _sensitivity(predictions: Predictions) -> Interval:
    return _wilson(_proportion(predictions, predictions.y == 1), predictions)


def _specificity(predictions: Predictions) -> Interval:
    return _wilson(_proportion(predictions, predictions.y == 0), predictions)


def _precision(predictions: Predictions) -> Interval:
    return _wilson(_proportion(predictions, predictions.predicted == 1), predictions)


def _overlap(predictions: Predictions) -> _Share:
    return _proportion(predictions, (predictions.y == 1) | (predictions.predicted == 1))


def _jaccard(predictions: Predictions) -> Interval:
    return _wilson(_overlap(predictions), predictions)


def _f1(predictions: Predictions) -> Interval:
    return _mapped(
        _clopper_pearson(_overlap(predictions), predictions), lambda jaccard: 2 * jaccard / (1 + jaccard)
    )


def _balanced_accuracy(predictions: Predictions) -> Interval:
    recalls = [_proportion(predictions, predictions.y == place) for place in np.unique(predictions.y)]
    return _clopper_pearson(_averaged(recalls), predictions)


class _Ranking(NamedTuple):
    """One class against the rest. `positives` and `negatives` are their weights at each rank."""

    is_positive: Array
    ranks: Array
    positives: Array
    negatives: Array


def _rankings(predictions: Predictions, scores: Array) -> list[_Ranking]:
    rankings = []
    for place, column in [(1, scores)] if scores.ndim == 1 else enumerate(scores.T):
        is_positive = predictions.y == place
        _, ranks = np.unique(column, return_inverse=True)
        sides = (np.bincount(ranks, _weights(predictions) * side) for side in (is_positive, ~is_positive))
        rankings.append(_Ranking(is_positive, ranks, *sides))
    return rankings


def _roc_auc(predictions: Predictions) -> Interval:
    """With DeLong's variance, from the share of the other side that each row is ranked rightly against."""
    scores = scores_for_roc(predictions)
    areas = []
    for is_positive, ranks, positives, negatives in _rankings(predictions, scores):
        below = (np.cumsum(negatives) - negatives / 2) / negatives.sum()
        above = 1 - (np.cumsum(positives) - positives / 2) / positives.sum()
        one = _mean(below[ranks], predictions, is_positive)
        other = _mean(above[ranks], predictions, ~is_positive)
        areas.append(_Share(one.value, one.influence + other.influence, min(one.fewest, other.fewest)))
    return _clopper_pearson(_averaged(areas), predictions)


def _average_precision(predictions: Predictions) -> Interval:
    """A row has its own precision, if it is positive, and changes that of each positive below it."""
    areas = []
    for is_positive, ranks, positives, negatives in _rankings(predictions, predictions.scores):
        called = np.cumsum((positives + negatives)[::-1])[::-1]
        precision = np.cumsum(positives[::-1])[::-1] / called
        own = _mean(precision[ranks], predictions, is_positive)
        leverage = positives / positives.sum() / called
        on_others = is_positive * np.cumsum(leverage)[ranks] - np.cumsum(leverage * precision)[ranks]
        areas.append(own._replace(influence=own.influence + _weights(predictions) * on_others))
    mean = _averaged(areas)
    # The influences understate the error of a few positives, so it is never taken for less than binomial.
    return _clopper_pearson(mean._replace(most=len(areas) * mean.fewest), predictions)


def _log_loss(predictions: Predictions) -> Interval:
    """It has no upper end, so it is taken as a share of what a row loses whose label is the least likely."""
    assert predictions.log_probabilities is not None
    losses = -predictions.log_probabilities
    own = losses[np.arange(len(predictions.y)), predictions.y]
    unit = float(np.average(own + losses.max(axis=1), weights=predictions.weights))
    return _mapped(_clopper_pearson(_mean(own / unit, predictions), predictions), lambda share: unit * share)


def _neg_log_loss(predictions: Predictions) -> Interval:
    return _mapped(_log_loss(predictions), np.negative)


def _neg_brier_score(predictions: Predictions) -> Interval:
    errors = squared_errors(predictions) / 2
    unit = 1 if len(predictions.labels) == 2 else 2
    return _mapped(_clopper_pearson(_mean(errors, predictions), predictions), lambda share: -unit * share)


_CLOSED_FORMS: dict[str, Callable[[Predictions], Interval]] = {
    **dict.fromkeys(
        ("accuracy", "f1_micro", "precision_micro", "recall_micro", "recall_weighted"), _accuracy
    ),
    "sensitivity": _sensitivity,
    "recall": _sensitivity,
    "specificity": _specificity,
    "precision": _precision,
    "jaccard": _jaccard,
    "f1": _f1,
    "balanced_accuracy": _balanced_accuracy,
    "roc_auc": _roc_auc,
    "average_precision": _average_precision,
    "log_loss": _log_loss,
    "neg_log_loss": _neg_log_loss,
    "neg_brier_score": _neg_brier_score,
}


def _by_bootstrap(metric: Metric, predictions: Predictions) -> Interval:
    """Half of the resamples may draw further errors, and half further successes. Both must be covered."""
    if metric.may_predict_again:
        raise Undefined("it takes both `X` and `result`. For an interval, take `scores` or `predicted`")
    if not metric.needs_one_fit:
        predictions = replace(predictions, X=None)  # Nothing else costs as much to resample.
    ends = []
    for of_errors in (True, False):
        drawn = resamples_with_a_prior(predictions, RESAMPLES // 2, metric.sees_only_labels, of_errors)
        values = np.array([metric.or_none(rows) for rows in drawn], dtype=float)
        # An undefined value, such as a ratio with nothing to divide by, might lie beyond either end.
        if np.isnan(values).mean() > _TAIL:
            raise Undefined("they are too few for it to be defined on their resamples")
        ends += np.nanquantile(values, [_TAIL, 1 - _TAIL]).tolist()
    if min(ends) == max(ends):
        raise Undefined("it is the same on all their resamples")
    return Interval(min(ends), max(ends), Method.BOOTSTRAP)
