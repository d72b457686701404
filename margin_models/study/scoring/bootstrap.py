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
