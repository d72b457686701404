"""Held-out rows, drawn again with replacement."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .predictions import Predictions


def resamples(predictions: Predictions, count: int, only_labels_matter: bool) -> Iterator[Predictions]:
    """Whole groups are drawn if there are any."""
    random = np.random.default_rng(0)
    if only_labels_matter and predictions.groups is None and predictions.weights is None:
        return _of_counts(predictions, count, random)
    return _of_rows(predictions, count, random)


def resamples_with_a_prior(
    predictions: Predictions, count: int, only_labels_matter: bool, of_errors: bool
) -> Iterator[Predictions]:
    """There is one more row, or group, to draw for each of the two rarest classes: an error, or a success.

    Plain resamples of rows that are all right are all right too. These can differ, as new rows would.
    """
    sizes = np.bincount(predictions.y)
    present = np.flatnonzero(sizes)
    for place in present[np.argsort(sizes[present], kind="stable")[:2]]:
        predictions = _with_one_more(predictions, place, (place + of_errors) % len(predictions.labels))
    return resamples(predictions, count, only_labels_matter)


def _with_one_more(predictions: Predictions, true: int, predicted: int) -> Predictions:
    """A copy of a class's rows in a typical group, with the answers of the row most like `predicted`."""
    count = len(predictions.y)
    units = (
        np.arange(count)
        if predictions.groups is None
        else np.unique(predictions.groups, return_inverse=True)[1]
    )
    members = np.flatnonzero(predictions.y == true)
    # Half of the class's weight is in heavier groups than the typical one.
    totals = np.bincount(
        units[members], None if predictions.weights is None else predictions.weights[members]
    )
    order = np.argsort(totals, kind="stable")
    typical = order[np.searchsorted(np.cumsum(totals[order]), totals.sum() / 2)]
    copied = members[units[members] == typical]
    leaning = (
        predictions.scores[:, predicted]
        if predictions.scores.ndim > 1
        else predictions.scores * (2 * predicted - 1)
    )
    truth = predictions.at(np.r_[np.arange(count), copied])
    answers = predictions.at(np.r_[np.arange(count), np.full(len(copied), leaning.argmax())])
    return replace(
        answers,
        y=truth.y,
        predicted=np.r_[predictions.predicted, np.full(len(copied), predicted)],
        weights=truth.weights,
        groups=None if predictions.groups is None else np.r_[units, np.full(len(copied), units.max() + 1)],
        columns=truth.columns,
        X=truth.X,
    )


def _of_rows(predictions: Predictions, count: int, random: np.random.Generator) -> Iterator[Predictions]:
    rows = np.arange(len(predictions.y))
    units = rows if predictions.groups is None else np.unique(predictions.groups, return_inverse=True)[1]
    unit_count = units.max() + 1
    for _ in range(count):
        times_drawn = np.bincount(random.integers(unit_count, size=unit_count), minlength=unit_count)
        yield predictions.at(rows.repeat(times_drawn[units]))


def _of_counts(predictions: Predictions, count: int, random: np.random.Generator) -> Iterator[Predictions]:
    """Rows in one cell of the confusion matrix are alike, so a draw need only say how many each cell gets."""
    cells = predictions.y * len(predictions.labels) + predictions.predicted
    _, first_rows, sizes = np.unique(cells, return_index=True, return_counts=True)
    one_of_each = predictions.at(first_rows)
    for _ in range(count):
        yield replace(one_of_each, weights=random.multinomial(len(cells), sizes / len(cells)))
