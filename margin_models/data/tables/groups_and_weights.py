"""What is known of each row besides its features and label: its group and its weight."""

from typing import Any

import numpy as np
import pandas as pd

from ...errors import canonical
from ...linalg.arrays import Array
from ..options import DataOptions, Grouping
from . import cells
from .file_rows import FileRows, Table

KEYS = ("groups", "weights")


def column_words(rows: FileRows) -> frozenset[Grouping]:
    """Those that head a column. There they mean the column, as any other name does."""
    return frozenset(word for word in Grouping if isinstance(rows, Table) and rows.named(word.value))


def grouping_of(rows: FileRows, options: DataOptions) -> Grouping | None:
    if not isinstance(options.groups, str):
        return None
    return next(
        (word for word in set(Grouping) - column_words(rows) if canonical(options.groups) == word), None
    )


def _index_named(table: Table, wanted: Any) -> Table | None:
    index = table.index_table
    return (
        index
        if index and isinstance(wanted, str) and index.named(wanted) and not table.named(wanted)
        else None
    )


def column_for(key: str, table: Table, options: DataOptions) -> int | None:
    wanted = getattr(options, key)
    if (
        not np.isscalar(wanted)
        or _index_named(table, wanted)
        or (key == "groups" and grouping_of(table, options))
    ):
        return None
    return table.find(wanted, key)[0]


def columns_of(table: Table, options: DataOptions) -> set[int]:
    named = (column_for(key, table, options) for key in KEYS)
    return {*table.with_role("weights"), *(column for column in named if column is not None)}


def per_row(rows: FileRows, options: DataOptions) -> dict[str, Array]:
    """Groups are numbered in sorted order, as scikit-learn's splitters number them."""
    vectors = {} if rows.weights is None else {"weights": rows.weights}
    for key in KEYS:
        wanted = getattr(options, key)
        where = None
        declared = rows.with_role(key) if isinstance(rows, Table) and wanted is None else []
        if (wanted is None and not declared) or (key == "groups" and grouping_of(rows, options)):
            continue
        values: Any = np.asarray(wanted)
        if declared or np.isscalar(wanted):
            if not isinstance(rows, Table):
                raise rows.error(f"`{key}` names a column, and this data has no named columns.")
            table = _index_named(rows, wanted) or rows
            column = (declared or table.find(wanted, key))[0]
            values, is_text, _ = cells.numbers(table, column)
            where = table.describe(column)
            if key == "groups" and (is_text.any() or table.cells[column].dtype.kind != "f"):
                is_numeric = cells.is_numeric(table.cells[column])
                values = table.cells[column].to_numpy() if is_numeric else cells.categories(table, column)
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
