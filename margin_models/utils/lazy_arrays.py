"""Arrays that are not in memory yet, such as those of Dask, HDF5 and Zarr."""

import math
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .limits import require_dense_fits


def require_lazy_fits(X: Any) -> None:
    """What its user holds already is not limited."""
    is_held = isinstance(X, np.ndarray | pd.DataFrame | pd.Series) or sparse.issparse(X)
    if is_held or not getattr(X, "shape", None):
        return
    rows, *others = _shape(X)
    require_room_for(X, rows, math.prod(others))


def require_room_for(X: Any, rows: int, columns: int) -> None:
    library = type(X).__module__.partition(".")[0]
    what = f"Read into memory, this {type(X).__name__} from {library}"
    require_dense_fits(what, rows, columns, "Give fewer rows at a time.")


def _shape(X: Any) -> tuple[int, ...]:
    """Where Dask does not know a length, it counts one chunk at a time, and keeps none."""
    if hasattr(X, "divisions"):  # a data frame or a series
        return len(X), *X.shape[1:]
    if hasattr(X, "compute_chunk_sizes") and math.isnan(X.size):
        return copy(X).compute_chunk_sizes().shape
    return X.shape
