"""The mark by which `data.X` remembers its origin when it is passed without its Dataset.

It is kept in the metadata of the dtype, so X stays a plain array, and its slices and copies bear it too. So
do many sums and products, which are other rows. So the mark holds a fingerprint of each row that it is for.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import TypeAdapter
from scipy import sparse

from ..linalg.arrays import Array, Matrix, as_matrix, blocks, stored, with_entries
from .preparation import Origin, Preparation

_KEY = "margin_models"
_ENTRIES_AT_A_TIME = 2**16


class _Mark(NamedTuple):
    """It is stored as a plain tuple, since it reaches the pickles of other libraries' models."""

    origin: bytes  # as JSON
    width: int
    fingerprints: bytes


@cache
def _adapter() -> TypeAdapter[Origin]:
    return TypeAdapter(Origin)


def marked(X: Matrix, X_test: Matrix | None, origin: Origin) -> tuple[Matrix, Matrix | None]:
    """Both with one mark, unless raw rows are the same numbers as these."""
    features = origin.layout.features if origin.layout else ()
    if origin.preparation is None and not any(feature.categories or feature.unit for feature in features):
        return X, X_test
    fingerprints = b"".join(_fingerprints(rows).tobytes() for rows in (X, X_test) if rows is not None)
    mark = _Mark(_adapter().dump_json(origin), X.shape[1], fingerprints)
    dtype = np.dtype(float, metadata={_KEY: tuple(mark)})
    return _viewed_as(X, dtype), None if X_test is None else _viewed_as(X_test, dtype)


def unmarked(X: Matrix) -> Matrix:
    return X if _mark_of(X) is None else _viewed_as(as_matrix(X), np.dtype(float))


def is_from_load(X: Any) -> bool:
    """Whether each row of this array or data frame is one that `load` prepared, to the last bit."""
    mark = _mark_of(X)
    if mark is None or X.ndim != 2 or X.shape[1] != mark.width:
        return False
    if isinstance(X, pd.DataFrame) and any(dtype.kind not in "biuf" for dtype in X.dtypes):
        return False
    return bool(np.isin(_fingerprints(as_matrix(X)), np.frombuffer(mark.fingerprints, np.uint64)).all())


def origin_of(X: Any) -> Origin:
    """Of training rows. Those of a data frame are raw, whatever it was made from."""
    mark = None if isinstance(X, pd.DataFrame) else _mark_of(X)
    if mark is None:
        return Origin()
    origin = _adapter().validate_json(mark.origin)
    if is_from_load(X):
        return origin
    is_scaled = origin.preparation is not None and origin.preparation.scaling is not None
    return Origin(preparation=Preparation(is_known=False) if is_scaled else None)


def _mark_of(X: Any) -> _Mark | None:
    for dtype in X.dtypes if isinstance(X, pd.DataFrame) else [getattr(X, "dtype", None)]:
        if isinstance(dtype, np.dtype) and dtype.metadata and _KEY in dtype.metadata:
            return _Mark(*dtype.metadata[_KEY])
    return None


def _viewed_as(X: Matrix, dtype: np.dtype[Any]) -> Matrix:
    return with_entries(X, X.data.view(dtype)) if sparse.issparse(X) else X.view(dtype)


def _fingerprints(X: Matrix) -> Array:
    """Sums of integers, which no order of summing changes. A zero adds nothing, stored or not."""
    multipliers = pd.util.hash_array(np.arange(1, X.shape[1] + 1)) | np.uint64(1)

    def of_rows(rows: Matrix) -> Array:
        bits = (stored(rows) + 0.0).view(np.uint64)  # The sum turns −0 into 0.
        bits ^= bits >> np.uint64(32)  # Two changes of sign would otherwise cancel.
        return (with_entries(rows, bits) if sparse.issparse(rows) else bits) @ multipliers

    if sparse.issparse(X) or X.size == 0:
        return of_rows(X)
    return np.concatenate([of_rows(X[rows]) for rows in blocks(len(X), _ENTRIES_AT_A_TIME // X.shape[1])])
