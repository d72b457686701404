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
    named = ((key, getattr(options, key)) for key in KEYS)
    return {
        *table.with_role("weights"),
        *(table.find(wanted, key)[0] for key, wanted in named if np.isscalar(wanted)),
    }


def per_row(rows: FileRows, options: DataOptions) -> dict[str, Array]:
    """Groups are numbered in sorted order, as scikit-learn's splitters number them."""
    found = {} if rows.weights is None else {"weights": rows.weights}
    for key in KEYS:
        wanted, where = getattr(options, key), None
        declared = rows.with_role(key) if isinstance(rows, Table) and wanted is None else []
        if wanted is None and not declared:
            continue
        values: Any = np.asarray(wanted)
        if declared or np.isscalar(wanted):
            if not isinstance(rows, Table):
                raise rows.error(f"`{key}` names a column, and this data has no named columns.")
            column = (declared or rows.find(wanted, key))[0]
            (values, is_text), where = cells.numbers(rows, column), rows.describe(column)
            if key == "groups" and (is_text.any() or rows.cells[column].dtype.kind != "f"):
                whole = cells.is_numeric(rows.cells[column])
                values = rows.cells[column].to_numpy() if whole else cells.categories(rows, column)
        elif len(values) != len(rows.lines):
            raise rows.error(f"{key} has {len(values):,} values, for {len(rows.lines):,} rows.")
        if key == "groups":
            found[key] = pd.factorize(values, sort=True)[0]
            faulty, cause = found[key] < 0, "the group is missing."
        else:
            found[key] = np.asarray(pd.to_numeric(values, errors="coerce"), float)
            faulty, cause = ~np.isfinite(found[key]) | (found[key] < 0), "a weight must be a number from 0."
        if faulty.any():
            raise rows.error(cause, np.argmax(faulty), where)
    return found
