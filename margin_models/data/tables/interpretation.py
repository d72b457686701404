"""Deciding what a training file holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...errors import InputError, canonical
from ...linalg.arrays import Array, Matrix, stored
from ...problem.labels import are_dates, refuse_dates
from ..layout import Feature, Label, Layout, Side
from ..options import DataOptions, LeakError
from . import cells, classes, extra_columns
from .blank_columns import empty_columns, note_on_empty, without_empty_ends
from .feature_matrix import (
    category_notes,
    complete_rows,
    dense_matrix,
    describe_features,
    missing_advice,
    refuse_lists,
    refuse_missing_labels,
    sparse_matrix,
)
from .file_rows import ArrayRows, SparseRows, Table
from .groups_and_weights import column_for, columns_of, per_row
from .identifiers import Identifier, Sign, identifiers
from .ids_and_dates import suspicion


class Interpretation(NamedTuple):
    X: Matrix
    labels: Array
    layout: Layout
    label_column: str
    notes: list[str]
    per_row: dict[str, Array]
    taken: Array  # which of the file's rows X has
    identifiers: tuple[Identifier, ...] = ()


def _columns_and_label(table: Table, options: DataOptions) -> tuple[list[int], int]:
    ignored = {column for wanted in options.ignore for column in table.find(wanted, "ignore")}
    named = [] if options.label is None else table.find(options.label, "label")
    ignored |= columns_of(table, options)
    ignored |= set(table.with_role("ignore")) - set(named)
    ignored = ignored.union(*extra_columns.places_in(table, options).values())
    columns = [column for column in table.columns if column not in ignored]
    if len(columns) < 2:
        raise table.error(
            "a label and at least one feature are needed. If there are more columns, set `delimiter`."
        )
    candidates = without_empty_ends(table, columns, options)
    if options.label is None:
        label, *namesakes = table.with_role("label")[:1] or [candidates[-1]]
    else:
        label, *namesakes = table.find(options.label, "label", candidates)
    if namesakes or label in ignored:
        cause = (
            "several columns have that name. Give its number"
            if namesakes
            else "it is ignored too, or holds the groups or the weights, or is among `columns`"
        )
        raise table.error(f"label names '{options.label}', but {cause}.")
    columns = [column for column in columns if column != label and table.roles.get(column) != "label"]
    refuse_lists(table, [*columns, label])
    if are_dates(table.cells[label]):
        raise table.error(
            "it holds dates or times, which cannot be labels. Name the column of labels with `label`, "
            "or make text of these if each one is a class.",
            None,
            table.describe(label),
        )
    return columns, label


@contextmanager
def _blaming_transposition(table: Table) -> Iterator[None]:
    """Such a table has no column of labels, and advice on finding one would mislead."""
    try:
        yield
    except InputError as error:
        if not table.looks_transposed:
            raise
        cause = str(error).partition(". ")[0].rstrip(".")
        raise InputError(
            f"{cause}. The table seems transposed, with a row for each feature and a column for each sample. "
            "If so, set `transposed: true`."
        ) from None


def interpret_table(table: Table, options: DataOptions) -> Interpretation:
    with _blaming_transposition(table):
        columns, label = _columns_and_label(table, options)
        meant = [options.positive, *(member for group in options.classes or () for member in group)]
        labels = cells.labels(table, label, meant)
        where = table.describe(label)
        hint = partial(classes.likely_label_column, table, columns, options)
        sides = classes.choose_sides(table, labels, options, where, hint, named=options.label is not None)
    refuse_missing_labels(table, labels, options, where)
    others = _others(labels, sides) if options.classes else ()
    layout = Layout(sides=sides, other_labels=others, n_features=0, reading=table.reading)
    wanted = np.ones(len(labels), bool)
    if others:
        wanted = (classes.sides_of(labels, layout) >= 0) | pd.isna(labels)
    groups_and_weights = {key: values[wanted] for key, values in per_row(table, options).items()}
    table = table.take(wanted)
    labels = labels[wanted]
    listed = options.categorical if isinstance(options.categorical, list) else []
    encoded = {column for wanted in listed for column in table.find(wanted, "categorical")}
    empty = empty_columns(table, [column for column in columns if column not in encoded])
    columns = sorted(set(columns) - set(empty))
    if not columns:
        raise table.error("every column but the label's is empty.")
    ids = identifiers(table, label, set(columns) - encoded, column_for("groups", table, options))
    if options.categorical == "error" and options.groups is None:
        _refuse_subjects_as_text(table, columns, ids)
    features = describe_features(table, columns, options)
    X, notes = dense_matrix(table, columns, features, refuse_gaps=options.missing == "error")
    layout = layout.model_copy(
        update={
            "columns": len(table.columns),
            "features": features,
            "n_features": X.shape[1],
            "label_place": table.columns.index(label),
            "label_name": table.unique_names.get(label),
            "passed": extra_columns.described(table, options),
        }
    )
    notes += note_on_empty(table, empty)
    notes += _suspicions(table, columns, features) + _category_notes(table, columns, features)
    return Interpretation(X, labels, layout, where, notes, groups_and_weights, wanted, ids)


def _refuse_subjects_as_text(table: Table, columns: list[int], ids: tuple[Identifier, ...]) -> None:
    """The usual advice on text, to encode it or leave it out, would lead to a leak."""
    for column in sorted(ids, key=lambda column: column.sign):
        is_feature = column.place is not None and table.columns[column.place] in columns
        if is_feature and column.is_text and column.sign is not Sign.NONE and column.repeats:
            message = (
                f"this column holds text, and looks like a subject's id. Set `groups: {column.option}` to "
                "keep each one's rows together, or `categorical: onehot` if it is a category."
            )
            raise LeakError(str(table.error(message, None, column.description)), groups=column.option)


def _suspicions(table: Table, columns: list[int], features: tuple[Feature, ...]) -> list[str]:
    return [
        note
        for column, feature in zip(columns, features, strict=True)
        if (note := suspicion(table, column, feature, is_first=column == columns[0]))
    ]


def _category_notes(table: Table, columns: list[int], features: tuple[Feature, ...]) -> list[str]:
    return [
        note
        for column, feature in zip(columns, features, strict=True)
        for note in category_notes(table.describe(column), feature.categories or ())
    ]


def interpret_sparse(rows: SparseRows, options: DataOptions) -> Interpretation:
    if options.label is not None and canonical(options.label) not in ("first", "1") and options.test is None:
        raise rows.error(
            f"in LIBSVM's format the label comes first, so `label: {options.label}` cannot apply."
        )
    if strays := [wanted for wanted in options.ignore if not str(wanted).isdecimal()]:
        raise rows.error(
            f"LIBSVM's format has no names, so `ignore` takes feature indices, not '{strays[0]}'."
        )
    labels = cells.numeric_labels(rows.labels)
    sides = classes.choose_sides(rows, labels, options, "the file", lambda sure: "", named=True)
    refuse_missing_labels(rows, labels, options, None)
    first = 1 if rows.X.indices.min(initial=1) > 0 else 0
    layout = Layout(
        sides=sides,
        other_labels=_others(labels, sides),
        n_features=max(rows.X.shape[1] - first, 1),
        reading=rows.reading,
        first_index=first,
        used_features=int(rows.X.indices[rows.X.data != 0].max(initial=1)) + 1 - first,
        ignored_indices=tuple(map(int, options.ignore)),
    )
    notes = []
    if serials := _serials(rows):
        layout = layout.model_copy(
            update={"serials": serials, "n_features": len(serials), "used_features": None}
        )
        notes = ["this is LIBSVM's precomputed format, so X is the kernel matrix"]
    X = sparse_matrix(rows, layout, refuse_gaps=options.missing == "error")
    every_row = np.ones(len(labels), dtype=bool)
    return Interpretation(X, labels, layout, "first on each line", notes, per_row(rows, options), every_row)


def _serials(rows: SparseRows) -> tuple[int, ...]:
    """For `svm-train -t 4`, index 0 gives the column that belongs to each row, and those are symmetric."""
    serials = rows.X[:, [0]].toarray().ravel()
    n, width = rows.X.shape
    are_indices = np.all((serials >= 1) & (serials < width) & (serials % 1 == 0))
    if not are_indices or n <= 2 or len(set(serials)) != n:
        return ()
    K = rows.X[:, serials.astype(int)]
    is_symmetric = abs(K - K.T).max() <= 1e-3 * abs(K).max()
    return tuple(map(int, serials)) if is_symmetric else ()


def interpret_arrays(rows: ArrayRows, options: DataOptions) -> Interpretation:
    if options.ignore or options.label is not None or options.categorical != "error":
        raise rows.error("`label`, `ignore` and `categorical` need a data frame, not an array.")
    refuse_dates(rows.labels)
    table = Table.of_frame(rows.source, pd.DataFrame({"y": rows.labels}))
    refuse_lists(table, [0])
    labels = cells.labels(table, column=0)
    sides = classes.choose_sides(rows, labels, options, "y", lambda sure: "", named=True)
    refuse_missing_labels(rows, labels, options, "y")
    if np.isinf(stored(rows.X)).any():
        raise rows.error("X contains infinity.")
    if options.missing == "error" and (gaps := ~complete_rows(rows.X)).any():
        raise rows.error(missing_advice("value", int(gaps.sum())), np.argmax(gaps))
    layout = Layout(sides=sides, other_labels=_others(labels, sides), n_features=rows.X.shape[1])
    every_row = np.ones(len(labels), dtype=bool)
    return Interpretation(rows.X, labels, layout, "y", [], per_row(rows, options), every_row)


def _others(labels: Array, sides: tuple[Side, ...]) -> tuple[Label, ...]:
    chosen = {label for side in sides for label in side.members}
    return tuple(label for label in classes.distinct(labels) if label not in chosen)
