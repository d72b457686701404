"""Parquet."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from ..options import DataOptions
from ..tables.file_rows import Table
from .library_errors import reading


def read_parquet(file: Path, options: DataOptions) -> Table:
    with reading(file, "Parquet", "parquet"):
        frame = pd.read_parquet(file)
    # pandas keeps some columns as an index. One that only tells the rows apart is no feature.
    index = frame.index.to_frame(index=False)
    meant = (options.label, options.groups, options.weights, *options.columns.values())
    named = [name for name in frame.index.names if name is not None and name not in frame]
    wanted = {str(column) for column in meant if isinstance(column, str)}
    kept = [
        name for name in named if name in wanted or index[name].dtype.kind == "f" or not index[name].is_unique
    ]
    notes = [
        f"the index '{name}' is {'read as a first column' if name in kept else 'left out'}" for name in named
    ]
    return replace(Table.of_frame(str(file), frame.reset_index(kept) if kept else frame), notes=tuple(notes))
