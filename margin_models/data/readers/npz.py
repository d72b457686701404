"""NumPy's archives."""

from pathlib import Path

import numpy as np
import pandas as pd

from ...errors import InputError, listing
from ..options import DataOptions
from ..tables.file_rows import Table
from .library_errors import reading


def read_npz(file: Path, options: DataOptions) -> Table:
    with reading(file, "NPZ"), np.load(file, allow_pickle=False) as archive:
        arrays = {name.lower(): archive[name] for name in archive.files}
    tables = [name for name, array in arrays.items() if array.ndim == 2 and name != "y"]
    vectors = [name for name, array in arrays.items() if array.ndim == 1]
    X = arrays.get(tables[0] if len(tables) == 1 else "x")
    y = arrays.get(vectors[0] if len(vectors) == 1 and "y" not in arrays else "y")
    lacks_labels = y is None and len(arrays) > 1  # A matrix that is alone has them as a column.
    if X is None or X.ndim != 2 or lacks_labels or (y is not None and y.size != len(X)):
        shapes = listing(f"{name} {array.shape}" for name, array in arrays.items())
        raise InputError(
            f"{file}: expected a matrix X and a vector y with one label a row, but found {shapes}."
        )
    frame = pd.DataFrame(X, copy=False)
    if y is not None:
        frame[X.shape[1]] = y.ravel().astype(str) if y.dtype.kind == "S" else y.ravel()
    return Table.of_frame(str(file), frame, named=False)
