"""Parquet."""

from pathlib import Path

import pandas as pd

from ..options import DataOptions
from ..tables.rows import Table
from .damage import reading


def read_parquet(file: Path, options: DataOptions) -> Table:
    with reading(file, "Parquet", "parquet"):
        return Table.of_frame(str(file), pd.read_parquet(file))
