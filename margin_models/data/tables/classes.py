"""From the labels in a file to classes."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError, listing
from ...linalg.arrays import Array
from ...problem.labels import find_label, in_order, label_key, no_classes, with_positive
from ..layout import Label, Layout, Side
from ..options import DataOptions
from . import cells
from .file_rows import FileRows, Table
from .spellings import spelling_key

# Past this many values, a column must make a better case for being the label.
_MOST_CLASSES = 30
_MOST_CANDIDATE_COLUMNS = 200
_LONGEST_LIST = 240  # characters, in a message
# In place of a class's number:
_LEFT_OUT = -1
UNKNOWN_LABEL = -2


def distinct(labels: Array) -> list[Label]:
    return in_order(pd.factorize(labels)[1])


def _suspicion(
    rows: FileRows, labels: Array, present: list[Label], named: bool, hint: Callable[[bool], str]
) -> str | None:
    """Why these many values are probably not the labels. A column that the user `named` gets more trust."""
    counts = pd.Series(labels).value_counts()
    lone = [label for label in present if counts[label] == 1]
    if len(lone) == 1:
        row = int(np.argmax(labels == lone[0]))
        if row == 0 or len(present) == 3:
            may_be_header = row == 0 and not getattr(rows, "names", None)
            advice = " If that is a header, set `header: true`." if may_be_header else ""
            return f"but '{lone[0]}' occurs only in {rows.unit} {rows.lines[row]}.{advice} {hint(True)}"
    numeric = all(isinstance(label, int | float) for label in present)
    kind = no_classes(present, len(labels))
    if kind is None and not named:
        if numeric and _is_like_a_measurement(present, rarest=counts.min()):
            kind = "a measurement"
        elif len(present) > len(labels) / 2:
            kind = "an id"
    if kind is not None:
        advice = hint(False) or "Name the column that holds the labels with `label`. "
        return f"and looks like {kind}. {advice}"
    if numeric and not named and (rival := hint(True)):
        return f"but it may be a count or a grade. {rival}"
    return None


def _is_like_a_measurement(numbers: list[Any], rarest: int) -> bool:
    """Labels are whole, and numbered without gaps. If they are very many, none is rare."""
    has_fractions = any(isinstance(number, float) for number in numbers)
    has_gaps = len(numbers) > 6 and numbers[-1] - numbers[0] > 2 * len(numbers)
    has_rare = len(numbers) > _MOST_CLASSES and rarest < 5
    return has_fractions or has_gaps or has_rare


def _advice_to_keep(labels: Array, present: list[Label]) -> str:
    """It is empty where it would keep a slip, or the values of a measurement, and so lead to a misread."""
    counts = pd.Series(labels).value_counts()
    recurring = [str(label) for label in present if counts[label] > 1]
    if len(present) > _MOST_CLASSES or len(recurring) < max(2, 0.6 * len(present)):
        return ""
    return f"If they are the labels, list those to keep: `classes: [{', '.join(recurring)}]`."


def _sample_of(present: list[Label]) -> str:
    """All of them if they are few and short, so that the advice which follows is not buried."""
    every_label = listing(present, most=_MOST_CLASSES)
    if len(present) <= _MOST_CLASSES and len(every_label) <= _LONGEST_LIST:
        return every_label
    return listing((textwrap.shorten(str(label), _LONGEST_LIST // 4) for label in present), most=4)


def choose_sides(
    rows: FileRows, labels: Array, options: DataOptions, where: str, hint: Callable[[bool], str], named: bool
) -> tuple[Side, ...]:
    """The negative class and the positive, or more in order.

    `hint` suggests another label column, if sure enough.
    """
    present = distinct(labels)
    if not present:
        raise rows.error(f"{where} holds no labels: every cell is missing. {hint(False)}".strip())
    if options.classes is None and len(present) < 2:
        blanks = "If its empty cells are a class, write a label in them. " if pd.isna(labels).any() else ""
        fault = f"{where} has only one class ({listing(present)}), and two are needed."
        raise rows.error(f"{fault} {blanks}{hint(False)}".strip())
    if options.classes is None and len(present) > 2:
        cause = _suspicion(rows, labels, present, named, hint)
        if cause:
            shown = _sample_of(present)
            advice = _advice_to_keep(labels, present)
            raise rows.error(f"{where} has {len(present):,} classes ({shown}), {cause}{advice}".strip())
    try:
        return _sides_as_asked(present, options)
    except InputError as error:
        raise rows.error(str(error)) from None


def _sides_as_asked(present: list[Label], options: DataOptions) -> tuple[Side, ...]:
    groups = [
        list(dict.fromkeys(find_label(wanted, present, "classes") for wanted in group))
        for group in options.classes or [[label] for label in present]
    ]
    members = [label for group in groups for label in group]
    if shared := [label for label, count in Counter(members).items() if count > 1]:
        raise InputError(f"classes has {listing(shared)} on both sides.")
    one_label_each = len(members) == len(groups)
    names = [group[0] if one_label_each else "+".join(map(str, group)) for group in groups]
    order = in_order(names) if one_label_each or len(names) > 2 else names
    if options.positive is not None:
        if len(names) > 2:
            raise InputError(
                f"positive is for two classes, and there are {len(names)}. Choose two with `classes`."
            )
        owners = {label: name for name, group in zip(names, groups, strict=True) for label in [*group, name]}
        positive = owners[find_label(options.positive, list(owners), "positive")]
        order = sorted(names, key=lambda name: name == positive)
    return tuple(Side(label=name, members=tuple(groups[names.index(name)])) for name in order)


def likely_label_column(table: Table, columns: list[int], options: DataOptions, sure: bool) -> str:
    """Advice that names a column with few values. Text beats numbers, and the ends beat the middle.

    To be `sure`, it must be text that could not be a feature, or come first with two values.
    """
    numeric = {column: cells.is_numeric(table.cells[column]) for column in columns}
    ranked = sorted(columns, key=lambda column: (numeric[column], column not in (columns[0], columns[-1])))
    ranked = ranked[:_MOST_CANDIDATE_COLUMNS]

    def plausible_labels(column: int, most: int) -> list[Label]:
        shares = table.cells[column].value_counts(normalize=True)
        is_first = column == columns[0]
        # Pixels and rare words have two values too, but one of them hardly ever.
        if len(shares) > 6 * most or (shares.max() >= 0.95 and (sure or column not in ranked[:2])):
            return []
        values = distinct(cells.labels(table, column))
        is_text = any(isinstance(label, str) for label in values)
        is_no_feature = is_text and options.categorical == "error"
        if sure and not (is_no_feature or (is_first and len(values) == 2)):
            return []
        is_whole = (is_first or column == columns[-1]) and all(isinstance(label, int) for label in values)
        are_few = 2 < len(values) <= min(most, len(table.lines) / 2) and (is_text or is_whole)
        return values if len(values) == 2 or are_few else []

    # Text and the first column may hold many classes, and any other column only two.
    trials = [(column, _MOST_CLASSES) for column in ranked if not numeric[column] or column == columns[0]]
    trials += [(column, 2) for column in ranked]
    for column, most in trials:
        if values := plausible_labels(column, most):
            option = f"`label: {table.option_for(column)}`"
            return (
                f"The label may be in {table.describe(column)}, which holds {listing(values)}: set {option}. "
            )
    if sure or columns[0] != table.columns[0]:
        return ""
    if len(table.lines) > 1 and table.cells[columns[0]].nunique() == 1:
        return "If the label is first, this file has only one class, and can serve only as `test`. "
    return ""


def sides_of(labels: Array, layout: Layout) -> Array:
    """For each row, its class's place.

    That is −1 for a gap or a class that was left out, and −2 for a label that training lacks, or that could
    be either of two.
    """
    known: dict[str, int] = dict.fromkeys(map(str, layout.other_labels), _LEFT_OUT)
    for index, side in enumerate(layout.sides):
        known |= dict.fromkeys(map(str, (side.label, *side.members)), index)
    alike = defaultdict(set)
    nearly_alike = defaultdict(set)
    for label, place in known.items():
        alike[label_key(label)].add(place)
        nearly_alike[spelling_key(label)].add(place)
    codes, values = pd.factorize(labels)

    def place_of(label: object) -> int:
        text = str(label)
        if text in known:
            return known[text]
        # Some test files end each line, and so its label, with a full stop.
        places = (
            alike[label_key(text)]
            or nearly_alike[spelling_key(text)]
            or nearly_alike[spelling_key(text.removesuffix("."))]
        )
        return min(places) if len(places) == 1 else UNKNOWN_LABEL

    return np.array([*map(place_of, values), _LEFT_OUT])[codes]


def known_sides(rows: FileRows, labels: Array, layout: Layout) -> Array:
    sides = sides_of(labels, layout)
    unknown = sides == UNKNOWN_LABEL
    if unknown.any():
        trained = listing(member for side in layout.sides for member in side.members)
        raise rows.error(
            f"the label {listing(distinct(labels[unknown]), most=4)} is not among the training labels "
            f"({trained}). Give both files the same labels, or name the right column with `label`.",
            np.argmax(unknown),
        )
    return sides


def as_labels(sides: Array, layout: Layout) -> Array:
    labels = [side.label for side in layout.sides]
    y = np.array(labels)[sides]
    if len(labels) > 2 or in_order(labels) == labels:
        return y
    return with_positive(y, labels[1])
