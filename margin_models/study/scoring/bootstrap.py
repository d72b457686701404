"""Held-out rows, drawn again with replacement."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .predictions import Predictions


def resamples(said: Predictions, count: int, only_labels_matter: bool) -> Iterator[Predictions]:
    """Whole groups are drawn if there are any."""
    random = np.random.default_rng(0)
    if only_labels_matter and said.groups is None and said.weights is None:
        return _of_counts(said, count, random)
    return _of_rows(said, count, random)


def resamples_with_a_prior(
    said: Predictions, count: int, only_labels_matter: bool, of_errors: bool
) -> Iterator[Predictions]:
    """There is one more row, or group, to draw for each of the two rarest classes: an error, or a success.

    Plain resamples of rows that are all right are all right too. These can differ, as new rows would.
    """
    sizes = np.bincount(said.y)
    present = np.flatnonzero(sizes)
    for place in present[np.argsort(sizes[present], kind="stable")[:2]]:
        said = _with_one_more(said, place, (place + of_errors) % len(said.labels))
    return resamples(said, count, only_labels_matter)


def _with_one_more(said: Predictions, true: int, predicted: int) -> Predictions:
    """A copy of a class's rows in a typical group, with the answers of the row most like `predicted`."""
    count = len(said.y)
    units = np.arange(count) if said.groups is None else np.unique(said.groups, return_inverse=True)[1]
    members = np.flatnonzero(said.y == true)
    # Half of the class's weight is in heavier groups than the typical one.
    totals = np.bincount(units[members], None if said.weights is None else said.weights[members])
    order = np.argsort(totals, kind="stable")
    typical = order[np.searchsorted(np.cumsum(totals[order]), totals.sum() / 2)]
    copied = members[units[members] == typical]
    leaning = said.scores[:, predicted] if said.scores.ndim > 1 else said.scores * (2 * predicted - 1)
    truth = said.at(np.r_[np.arange(count), copied])
    answers = said.at(np.r_[np.arange(count), np.full(len(copied), leaning.argmax())])
    return replace(
        answers,
        y=truth.y,
        predicted=np.r_[said.predicted, np.full(len(copied), predicted)],
        weights=truth.weights,
        groups=None if said.groups is None else np.r_[units, np.full(len(copied), units.max() + 1)],
        columns=truth.columns,
        X=truth.X,
    )


def _of_rows(said: Predictions, count: int, random: np.random.Generator) -> Iterator[Predictions]:
    rows = np.arange(len(said.y))
    units = rows if said.groups is None else np.unique(said.groups, return_inverse=True)[1]
    unit_count = units.max() + 1
    for _ in range(count):
        times_drawn = np.bincount(random.integers(unit_count, size=unit_count), minlength=unit_count)
        yield said.at(rows.repeat(times_drawn[units]))


def _of_counts(said: Predictions, count: int, random: np.random.Generator) -> Iterator[Predictions]:
    """Rows in one cell of the confusion matrix are alike, so a draw need only say how many each cell gets."""
    cells = said.y * len(said.labels) + said.predicted
    _, first_rows, sizes = np.unique(cells, return_index=True, return_counts=True)
    one_of_each = said.at(first_rows)
    for _ in range(count):
        yield replace(one_of_each, weights=random.multinomial(len(cells), sizes / len(cells)))
