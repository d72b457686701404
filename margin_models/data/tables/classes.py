"""From the labels in a file to classes."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError, listing
from ...numerics.arrays import Array
from ...problem.labels import find_label, in_order, label_key, no_classes, with_positive
from ..layout import Layout, Side
from ..options import DataOptions
from . import cells
from .rows import FileRows, Table

# Past this many values, a column must make a better case for being the label.
_MOST_CLASSES = 30


def distinct(labels: Array) -> list[Any]:
    return in_order(pd.factorize(labels)[1])


def _suspicion(
    rows: FileRows, labels: Array, present: list[Any], named: bool, hint: Callable[[bool], str]
) -> str | None:
    """Why these many values are probably not the labels. A column that the user `named` gets more trust."""
    counts = pd.Series(labels).value_counts()
    lone = [label for label in present if counts[label] == 1]
    row = int(np.argmax(labels == lone[0])) if len(lone) == 1 else None
    if row is not None and (row == 0 or len(present) == 3):
        header = " If that is a header, set `header: true`." * (row == 0 and not getattr(rows, "names", None))
        return f"but '{lone[0]}' occurs only in {rows.unit} {rows.lines[row]}.{header} {hint(True)}"
    numeric = all(isinstance(label, int | float) for label in present)
    kind = no_classes(present, len(labels))
    if kind is None and not named:
        # Labels are numbered without gaps. If they are very many, none is rare.
        span, rare = (
            (present[-1] - present[0] if numeric else 0),
            len(present) > _MOST_CLASSES and counts.min() < 5,
        )
        scattered = numeric and (
            any(isinstance(label, float) for label in present) or span > 2 * len(present) > 12
        )
        kind = (
            "a measurement"
            if scattered or (numeric and rare)
            else "an id"
            if len(present) > len(labels) / 2
            else None
        )
    if kind is not None:
        return (
            f"and looks like {kind}. {hint(False) or 'Name the column that holds the labels with `label`. '}"
        )
    return (
        f"but it may be a count or a grade. {rival}"
        if numeric and not named and (rival := hint(True))
        else None
    )


def choose_sides(
    rows: FileRows, labels: Array, options: DataOptions, where: str, hint: Callable[[bool], str], named: bool
) -> tuple[Side, ...]:
    """The negative class and the positive, or more in order.

    `hint` suggests another label column, if sure enough.
    """
    present = distinct(labels)
    if options.classes is None and len(present) < 2:
        raise rows.error(
            f"{where} has only one class ({listing(present)}), and two are needed. {hint(False)}".strip()
        )
    if (
        options.classes is None
        and len(present) > 2
        and (cause := _suspicion(rows, labels, present, named, hint))
    ):
        few = len(present) <= _MOST_CLASSES
        # Advice to keep a slip, or the values of a measurement, would lead to a misread.
        counts = pd.Series(labels).value_counts()
        recur = [str(label) for label in present if counts[label] > 1]
        likely = few and len(recur) >= max(2, 0.6 * len(present))
        keep = f"If they are the labels, list those to keep: `classes: [{', '.join(recur)}]`." * likely
        raise rows.error(
            f"{where} has {len(present):,} classes ({listing(present, 30 if few else 4)}), "
            f"{cause}{keep}".strip()
        )
    try:
        groups = [
            list(dict.fromkeys(find_label(wanted, present, "classes") for wanted in group))
            for group in options.classes or [[label] for label in present]
        ]
        members = [label for group in groups for label in group]
        if shared := [label for label, count in Counter(members).items() if count > 1]:
            raise InputError(f"classes has {listing(shared)} on both sides.")
        single = len(members) == len(groups)
        names = [group[0] if single else "+".join(map(str, group)) for group in groups]
        order = in_order(names) if single or len(names) > 2 else names
        if options.positive is not None:
            if len(names) > 2:
                raise InputError(
                    f"positive is for two classes, and there are {len(names)}. Choose two with `classes`."
                )
            owners = {
                label: name for name, group in zip(names, groups, strict=True) for label in [*group, name]
            }
            positive = owners[find_label(options.positive, list(owners), "positive")]
            order = sorted(names, key=lambda name: name == positive)
    except InputError as error:
        raise rows.error(str(error)) from None
    return tuple(Side(label=name, members=tuple(groups[names.index(name)])) for name in order)


def likely_label_column(table: Table, columns: list[int], options: DataOptions, sure: bool) -> str:
    """Advice that names a column with few values. Text beats numbers, and the ends beat the middle.

    To be `sure`, it must be text that could not be a feature, or come first with two values.
    """
    numeric = {column: cells.is_numeric(table.cells[column]) for column in columns}
    ranked = sorted(columns, key=lambda column: (numeric[column], column not in (columns[0], columns[-1])))[
        :200
    ]

    def plausible(column: int, most: int) -> list[Any]:
        shares, first = table.cells[column].value_counts(normalize=True), column == columns[0]
        # Pixels and rare words have two values too, but one of them hardly ever.
        if len(shares) > 6 * most or (shares.max() >= 0.95 and (sure or column not in ranked[:2])):
            return []
        found = distinct(cells.labels(table, column))
        text = any(isinstance(label, str) for label in found)
        if sure and not ((text and options.categorical == "error") or (first and len(found) == 2)):
            return []
        whole = (first or column == columns[-1]) and all(isinstance(label, int) for label in found)
        few = 2 < len(found) <= min(most, len(table.lines) / 2) and (text or whole)
        return found if len(found) == 2 or few else []

    ends = [column for column in ranked if not numeric[column] or column == columns[0]]
    for column, most in [*((column, _MOST_CLASSES) for column in ends), *((column, 2) for column in ranked)]:
        if found := plausible(column, most):
            option = f"`label: {table.option_for(column)}`"
            return (
                f"The label may be in {table.describe(column)}, which holds {listing(found)}: set {option}. "
            )
    if (
        not sure
        and columns[0] == table.columns[0]
        and table.cells[columns[0]].nunique() == 1 < len(table.lines)
    ):
        return "If the label is first, this file has only one class, and can serve only as `test`. "
    return ""


def sides_of(labels: Array, layout: Layout) -> Array:
    """For each row, its class's place; −1 for a gap or a class that was left out; −2 for a label that
    training lacks.
    """
    known = dict.fromkeys(map(label_key, layout.other_labels), -1)
    for index, side in enumerate(layout.sides):
        known |= dict.fromkeys(map(label_key, (side.label, *side.members)), index)
    codes, values = pd.factorize(labels)
    # Some test files end each line, and so its label, with a full stop.
    places = (
        known.get(label_key(value), known.get(label_key(str(value).removesuffix(".")), -2))
        for value in values
    )
    return np.array([*places, -1])[codes]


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
    return y if len(pair) > 2 or in_order(pair) == pair else with_positive(y, pair[1])
