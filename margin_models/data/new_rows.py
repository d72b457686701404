"""A test file, a file to predict or a data frame, read by the layout of the training file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import counted
from ..linalg.arrays import Array, Matrix, column_names, widened
from .layout import Layout
from .options import IMPUTATIONS, DataOptions
from .tables import cells, classes
from .tables.feature_matrix import complete_rows, dense_matrix, refuse_missing_labels, sparse_matrix
from .tables.file_rows import SparseRows, Table
from .tables.matching import columns_by_name, features_for, match_columns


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
            trained_labels = [member for side in layout.sides for member in side.members]
            labels = cells.labels(rows, label, trained_labels, apart=trained_labels)
            where = rows.describe(label)
            classes.known_sides(rows, labels, layout)  # A wrong label column explains any later error.
        features = features_for(columns, layout)
        X, feature_notes = dense_matrix(rows, columns, features, refuse_gaps, trained=layout.reading)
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
        left_out = counted(int(np.sum(~complete)), "row")
        notes.append(f"{Path(rows.source).name}: left out {left_out} with a missing cell")
    sides = None if labels is None else classes.known_sides(rows, labels, layout)[complete]
    return NewRows(X if complete.all() else X[complete], complete, sides, where, notes)


def _could_be_encoded(frame: pd.DataFrame, layout: Layout) -> bool:
    """A text column of one level is as wide as its code."""
    levels = (place for span in layout.encoded_columns for place in range(span.start, span.stop))
    return all(cells.is_numeric(frame.iloc[:, place].infer_objects()) for place in levels)


def read_frame(frame: pd.DataFrame, layout: Layout, refuse_gaps: bool) -> tuple[Any, list[str]]:
    """X, and notes. The frame has the training table's columns, or else the features that those became."""
    names = column_names(frame)
    by_name = layout.feature_names is not None and any(isinstance(name, str) for name in frame.columns)
    is_encoded = names == layout.feature_names if by_name else frame.shape[1] == layout.n_features
    if is_encoded and _could_be_encoded(frame, layout):
        has_units = any(feature.unit for feature in layout.features)
        if not has_units and all(dtype.kind in "biuf" for dtype in frame.dtypes):
            return frame.astype(float), []  # Read column by column, a wide frame would take seconds.
        layout = layout.as_encoded()
    if not by_name and frame.shape[1] != len(layout.features):
        return frame, []
    # Its text cells come from a file like the training file, and so have that file's marks.
    table = Table.of_frame("X", frame).read_with(
        decimal=layout.reading.decimal, grouped=layout.reading.grouped
    )
    columns = columns_by_name(table, layout) if by_name else table.columns
    return dense_matrix(table, columns, layout.features, refuse_gaps, trained=layout.reading)
