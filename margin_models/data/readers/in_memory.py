"""Arrays and data frames from Python."""

import numpy as np
import pandas as pd

from ...errors import InputError
from ...linalg.arrays import as_matrix
from ..options import DataOptions
from ..tables.file_rows import ArrayRows, Table


def rows_in_memory(options: DataOptions) -> Table | ArrayRows:
    """A data frame is a table, with y as its last column."""
    X = options.X
    source = options.name or "data"
    if options.transposed:
        raise InputError("`transposed` is for files. From Python, give X.T.")
    X = X if isinstance(X, pd.DataFrame) else as_matrix(X)
    if options.y is None:
        if isinstance(X, pd.DataFrame):
            return Table.of_frame(source, X)
        raise InputError("an array X needs its labels: {'X': X, 'y': y}.")
    y = np.asarray(options.y)
    if y.shape not in ((X.shape[0],), (X.shape[0], 1)):
        raise InputError(f"X has {X.shape[0]:,} rows, so y needs as many labels, but its shape is {y.shape}.")
    if not isinstance(X, pd.DataFrame):
        return ArrayRows(source, np.arange(1, len(y) + 1), X, y.ravel(), unit="row")
    labels = pd.Series(y.ravel(), name=getattr(options.y, "name", None) or "y")
    return Table.of_frame(source, pd.concat([X.reset_index(drop=True), labels], axis=1).set_axis(X.index))
