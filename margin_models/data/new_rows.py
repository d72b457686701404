"""A test file, or one to predict, read by the layout of the training file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..numerics.arrays import Array, Matrix, widened
from .layout import Layout
from .options import IMPUTATIONS, DataOptions
from .tables import cells, classes
from .tables.features import complete_rows, dense_matrix, refuse_missing_labels, sparse_matrix
from .tables.matching import features_for, match_columns
from .tables.rows import SparseRows, Table


@dataclass(frozen=True, eq=False)
class NewRows:
    """A file's rows, as a trained model takes them."""

    X: Matrix  # the complete rows only, unless gaps are to be filled in
    complete: Array  # which of the file's rows those are
    sides: Array | None  # for each row of X: 0 or 1, or −1 where it has neither label
    label_column: str
    notes: list[str]


def read_new_rows(
    rows: Table | SparseRows, layout: Layout, options: DataOptions, needs_label: bool = False
) -> NewRows:
    """X is at least as wide as the training rows, and wider where a LIBSVM file has further features."""
    refuse_gaps = options.missing == "error"
    labels = None
    where = "none"
    notes = list(rows.notes)
    if isinstance(rows, Table):
        columns, label = match_columns(rows, layout, options, needs_label)
        if label is not None:
            trained_labels = (member for side in layout.sides for member in side.members)
            labels = cells.labels(rows, label, trained_labels)
            where = rows.describe(label)
            classes.known_sides(rows, labels, layout)  # A wrong label column explains any later error.
        X, feature_notes = dense_matrix(rows, columns, features_for(columns, layout), refuse_gaps)
        X = widened(X, layout.n_features)
        notes += feature_notes
    elif any(feature.categories for feature in layout.features):
        raise rows.error("the model encodes text columns, so it needs a table, not LIBSVM's format.")
    else:
        X = sparse_matrix(rows, layout, refuse_gaps)
        labels = cells.numeric_labels(rows.labels)
        where = "first"
    if needs_label:
        if labels is None:
            raise rows.error("a test file needs a column of labels, and this has none.")
        refuse_missing_labels(rows, labels, options, None)
    complete = complete_rows(X) | (options.missing in IMPUTATIONS)
    if not complete.all():
        notes.append(
            f"{Path(rows.source).name} has {np.sum(~complete):,} rows with a missing cell, which are left out"
        )
    sides = None if labels is None else classes.known_sides(rows, labels, layout)[complete]
    return NewRows(X if complete.all() else X[complete], complete, sides, where, notes)
