"""What is known of each row besides its features and label: its group and its weight."""

from typing import Any

import numpy as np
import pandas as pd

from ...numerics.arrays import Array
from ..options import DataOptions
from . import cells
from .rows import FileRows, Table

KEYS = ("groups", "weights")


def columns_of(table: Table, options: DataOptions) -> set[int]:
    columns = set(table.with_role("weights"))
    for key in KEYS:
        wanted = getattr(options, key)
        if np.isscalar(wanted):
            columns.add(table.find(wanted, key)[0])
    return columns


def per_row(rows: FileRows, options: DataOptions) -> dict[str, Array]:
    """Groups are numbered in sorted order, as scikit-learn's splitters number them."""
    vectors = {} if rows.weights is None else {"weights": rows.weights}
    for key in KEYS:
        wanted = getattr(options, key)
        where = None
        declared = rows.with_role(key) if isinstance(rows, Table) and wanted is None else []
        if wanted is None and not declared:
            continue
        values: Any = np.asarray(wanted)
        if declared or np.isscalar(wanted):
            if not isinstance(rows, Table):
                raise rows.error(f"`{key}` names a column, and this data has no named columns.")
            column = (declared or rows.find(wanted, key))[0]
            values, is_text, _ = cells.numbers(rows, column)
            where = rows.describe(column)
            if key == "groups" and (is_text.any() or rows.cells[column].dtype.kind != "f"):
                is_numeric = cells.is_numeric(rows.cells[column])
                values = rows.cells[column].to_numpy() if is_numeric else cells.categories(rows, column)
        elif len(values) != len(rows.lines):
            raise rows.error(f"{key} has {len(values):,} values, for {len(rows.lines):,} rows.")
        if key == "groups":
            vectors[key] = pd.factorize(values, sort=True)[0]
            faulty = vectors[key] < 0
            cause = "the group is missing."
        else:
            vectors[key] = np.asarray(pd.to_numeric(values, errors="coerce"), float)
            faulty = ~np.isfinite(vectors[key]) | (vectors[key] < 0)
            cause = "a weight must be a number from 0."
        if faulty.any():
            raise rows.error(cause, np.argmax(faulty), where)
    return vectors
