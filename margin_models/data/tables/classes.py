"""From the labels in a file to two classes."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError, listing
from ...numerics.arrays import Array
from ...problem.labels import find_label, in_order, label_key, with_positive
from ..layout import Layout, Side
from ..options import DataOptions
from . import cells
from .rows import FileRows, Table

# A column with more values than this is hardly the label.
_MOST_CLASSES = 30


def distinct(labels: Array) -> list[Any]:
    return in_order(pd.factorize(labels)[1])


def choose_sides(
    rows: FileRows, labels: Array, options: DataOptions, where: str, hint: Callable[[], str]
) -> tuple[Side, Side]:
    """The negative class and the positive. `hint` suggests another label column."""
    present = distinct(labels)
    if options.classes is None and len(present) != 2:
        counts = pd.Series(labels).value_counts()
        if len(present) < 2:
            raise rows.error(
                f"{where} has only one class ({listing(present)}), and two are needed. {hint()}".strip()
            )
        lone = [label for label in present if counts[label] == 1] if len(present) == 3 else []
        row = int(np.argmax(labels == lone[0])) if len(lone) == 1 else None
        slip = "" if row is None else f"'{lone[0]}' occurs only in {rows.unit} {rows.lines[row]}. "
        slip += "If that is a header, set `header: true`. " * (row == 0)
        if len(present) > _MOST_CLASSES:
            advice = hint() or "Name the column that holds the labels with `label`."
            raise rows.error(
                f"{where} has {len(present):,} classes ({listing(present, 4)}), not two. {advice}".strip()
            )
        raise rows.error(
            f"{where} has {len(present)} classes ({listing(present, _MOST_CLASSES)}), not two. {slip}{hint()}"
            f"To compare two of them, set `classes: [{present[0]}, {present[1]}]`; two lists give two groups."
        )
    try:
        groups = [
            list(dict.fromkeys(find_label(wanted, present, "classes") for wanted in group))
            for group in options.classes or [[label] for label in present]
        ]
        if shared := set(groups[0]) & set(groups[1]):
            raise InputError(f"classes has {listing(shared)} on both sides.")
        single = len(groups[0]) == len(groups[1]) == 1
        names = [group[0] if single else "+".join(map(str, group)) for group in groups]
        positive = in_order(names)[1] if single else names[1]
        if options.positive is not None:
            owners = {
                label: name for name, group in zip(names, groups, strict=True) for label in [*group, name]
            }
            positive = owners[find_label(options.positive, list(owners), "positive")]
    except InputError as error:
        raise rows.error(str(error)) from None
    first, second = (
        Side(label=name, members=tuple(group)) for name, group in zip(names, groups, strict=True)
    )
    return (first, second) if second.label == positive else (second, first)


def likely_label_column(table: Table, columns: list[int]) -> str:
    """Advice that names a column with two values. Text beats numbers, and the ends beat the middle."""
    numeric = {column: cells.is_numeric(table.cells[column]) for column in columns}
    ranked = sorted(columns, key=lambda column: (numeric[column], column not in (columns[0], columns[-1])))
    for column in ranked[:200]:
        shares = table.cells[column].value_counts(normalize=True)
        # Pixels and rare words have two values too, but one of them hardly ever.
        plausible = len(shares) <= 12 and (column in ranked[:2] or shares.max() < 0.95)
        if plausible and len(found := distinct(cells.labels(table, column))) == 2:
            option = f"`label: {table.option_for(column)}`"
            return (
                f"The label may be in {table.describe(column)}, which holds {listing(found)}: set {option}. "
            )
    if columns[0] == table.columns[0] and table.cells[columns[0]].nunique() == 1 < len(table.lines):
        return "If the label is first, this file has only one class, and can serve only as `test`. "
    return ""


def sides_of(labels: Array, layout: Layout) -> Array:
    """For each row, 0 or 1; −1 for a gap or a class that was left out; −2 for a label that training lacks."""
    known = dict.fromkeys(map(label_key, layout.other_labels), -1)
    for index, side in enumerate(layout.sides):
        known |= dict.fromkeys(map(label_key, (side.label, *side.members)), index)
    codes, values = pd.factorize(labels)
    return np.array([*(known.get(label_key(value), -2) for value in values), -1])[codes]


def known_sides(rows: FileRows, labels: Array, layout: Layout) -> Array:
    sides = sides_of(labels, layout)
    if (sides == -2).any():
        trained = listing(member for side in layout.sides for member in side.members)
        raise rows.error(
            f"the label {listing(distinct(labels[sides == -2]), most=4)} is not among the training labels "
            f"({trained}). Give both files the same labels, or name the right column with `label`.",
            np.argmax(sides == -2),
        )
    return sides


def as_labels(sides: Array, layout: Layout) -> Array:
    pair = [side.label for side in layout.sides]
    y = np.array(pair)[sides]
    return y if in_order(pair) == pair else with_positive(y, pair[1])
