"""What dense and sparse matrices do differently, so that the rest of the package need not ask."""

import copy
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg.blas import dasum

from ..errors import InputError

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any  # a 2-D array of doubles, or a SciPy CSR array
Intercept: TypeAlias = float | Array  # b, or a derivative in it: one number, or one for each class

EPS = float(np.finfo(float).eps)
# Squares and their sums must stay finite.
_LARGEST_ENTRY = 1e150


def as_matrix(X: Any) -> Matrix:
    """X as doubles, without a copy where it is that already."""
    if np.ma.is_masked(X):
        raise InputError("X has masked (missing) entries. Drop those rows or fill them in.")
    try:
        given = X if sparse.issparse(X) else np.asarray(X)
        if given.dtype.kind in "cmM":
            raise TypeError(f"it holds {given.dtype}")
        matrix = given.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"X must be a table of real numbers, with none missing: {_culprit(X) or error}."
        ) from None
    if matrix.ndim != 2:
        raise InputError(
            f"X must be 2-dimensional, rows × features, but its shape is {matrix.shape}. "
            "Use X.reshape(-1, 1) for one feature, or X.reshape(1, -1) for one row."
        )
    if not sparse.issparse(matrix):
        return matrix
    matrix = sparse.csr_array(matrix)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def conversion_error(X: Any, matrix: Matrix) -> Array:
    """For each column, the most that `as_matrix` can have changed an entry.

    Doubles hold integers up to 2⁵³.
    """
    kinds = set(X.dtypes) if isinstance(X, pd.DataFrame) else {getattr(X, "dtype", None)}
    if all(isinstance(kind, np.dtype) and kind.kind in "bf" and kind.itemsize <= 8 for kind in kinds):
        return np.zeros(matrix.shape[1])
    reach = np.abs(column_range(matrix)).max(axis=0)
    finer = any(kind in (np.dtype(object), np.dtype(np.longdouble)) for kind in kinds if kind is not None)
    suspects = np.flatnonzero(finer | (reach >= 2**53))
    changed = np.zeros(len(reach), dtype=bool)
    if len(suspects):
        if sparse.issparse(X):
            given = dense(sparse.csr_array(X)[:, suspects])
        else:
            # A data frame would first make doubles of its integers, to give all columns one type.
            table = X.astype(object) if isinstance(X, pd.DataFrame) else X
            given = np.asarray(table, dtype=object)[:, suspects]
        changed[suspects] = (given.astype(object) != dense(matrix[:, suspects]).astype(object)).any(axis=0)
    return changed * np.spacing(reach) / 2


def _culprit(X: Any) -> str | None:
    if not isinstance(X, pd.DataFrame):
        return None
    for name, column in X.items():
        try:
            if column.dtype.kind in "cmM":
                raise TypeError
            np.asarray(column.dropna(), float)
        except (TypeError, ValueError):
            return f"column {name!r} is not numeric"
    gaps = X.columns[X.isna().any()]
    return f"column {gaps[0]!r} has a missing cell" if len(gaps) else None


def column_names(X: Any) -> tuple[str, ...] | None:
    names = tuple(X.columns) if isinstance(X, pd.DataFrame) else ()
    usable = names and all(isinstance(name, str) for name in names) and len(set(names)) == len(names)
    return names if usable else None


def require_finite(X: Matrix) -> None:
    values = stored(X)
    if values.size == 0 or (values.min() >= -_LARGEST_ENTRY and values.max() <= _LARGEST_ENTRY):
        return
    entries = sparse.coo_array(X)
    first = np.argmin(np.abs(entries.data) <= _LARGEST_ENTRY)
    value = entries.data[first]
    where = f"X[{entries.row[first]}, {entries.col[first]}]"
    if np.isfinite(value):
        raise InputError(
            f"{where} is {value:g}, too large to square in double precision. Rescale that column."
        )
    raise InputError(f"{where} is {'NaN' if np.isnan(value) else 'infinity'}. Drop that row or fill it in.")


def stored(X: Matrix) -> Array:
    return X.data if sparse.issparse(X) else X


def dense(X: Matrix) -> Array:
    return X.toarray() if sparse.issparse(X) else np.asarray(X)


def compressed(X: Array) -> Matrix:
    """Four times as fast as SciPy's own conversion, which goes by way of coordinates."""
    n, d = X.shape
    places = np.flatnonzero(X != 0)
    starts = np.searchsorted(places, d * np.arange(n + 1))
    return sparse.csr_array((X.take(places), places % d, starts), X.shape)


def dense_if_small(X: Matrix, entries: float) -> Matrix:
    """A dense X if that has at most `entries` entries, or is hardly larger than the sparse one."""
    return dense(X) if X.shape[0] * X.shape[1] <= max(entries, 3 * stored(X).size) else X


def column_range(X: Matrix) -> tuple[Array, Array]:
    n, d = X.shape
    if sparse.issparse(X):
        columns = X.indices.astype(np.intp)
        # An unpickled array has a dtype object of its own, with which `at` is 30 times slower.
        values = X.data.view(X.dtype.type)
        has_zero = np.bincount(columns, minlength=d) < n
        low, high = np.where(has_zero, 0, np.inf), np.where(has_zero, 0, -np.inf)
        np.minimum.at(low, columns, values)
        np.maximum.at(high, columns, values)
        return low, high
    fold = 1024 // d
    if not X.flags.c_contiguous or not 1 < fold < n:
        return X.min(axis=0), X.max(axis=0)
    # NumPy reduces short rows slowly, so lay many side by side first.
    whole = n - n % fold
    wide = X[:whole].reshape(-1, fold * d)
    extremes = np.vstack([wide.min(axis=0).reshape(-1, d), wide.max(axis=0).reshape(-1, d), X[whole:]])
    return extremes.min(axis=0), extremes.max(axis=0)


def column_moments(X: Matrix) -> tuple[Array, Array]:
    """Each column's mean and variance."""
    mean = np.asarray(X.mean(axis=0))
    if not sparse.issparse(X):
        return mean, X.var(axis=0)
    n, d = X.shape
    zeros = n - np.bincount(X.indices, minlength=d)
    of_stored = np.bincount(X.indices, weights=(X.data - mean[X.indices]) ** 2, minlength=d)
    return mean, (of_stored + zeros * mean**2) / n


def summed_sizes(values: Array | float) -> float:
    """Σ |value|. On short vectors BLAS is several times as fast as NumPy's two calls."""
    if not isinstance(values, np.ndarray):
        return abs(values)
    return dasum(values.ravel("K")) if values.size else 0.0


def longest_row(X: Matrix) -> int:
    """The most entries that a row stores."""
    return int(np.diff(X.indptr).max() if sparse.issparse(X) else X.shape[1])


def squared_norms(X: Matrix) -> Array:
    return X.power(2).sum(axis=1) if sparse.issparse(X) else np.einsum("ij,ij->i", X, X)


def shift_columns(X: Matrix, centre: Array) -> Matrix:
    """X − centre. A sparse X stays sparse, and fills only where the centre is not zero."""
    if not centre.any():
        return X
    if not sparse.issparse(X):
        return X - centre
    ones = sparse.csr_array(np.ones((X.shape[0], 1)))
    return sparse.csr_array(X - ones @ sparse.csr_array(centre[None]))


def exact_centre(low: Array, high: Array) -> Array:
    """A shift that removes each column's large offset, if it has one, without any rounding.

    By Sterbenz's lemma x − c is exact when x and c are within a factor of two of each other.
    """
    offset = ((low > 0) & (high <= 2 * low)) | ((high < 0) & (low >= 2 * high))
    return np.where(offset, (low + high) / 2, 0.0)


def scale_rows(factors: Array, X: Matrix) -> Matrix:
    if not sparse.issparse(X):
        return factors[:, None] * X
    X = sparse.csr_array(X)
    return _with_values(X, X.data * np.repeat(factors, np.diff(X.indptr)))


def scale_columns(X: Matrix, factors: Array) -> Matrix:
    if not sparse.issparse(X):
        return X * factors
    X = sparse.csr_array(X)
    return _with_values(X, X.data * factors[X.indices])


def _with_values(X: Matrix, values: Array) -> Matrix:
    scaled = sparse.csr_array((values, X.indices.copy(), X.indptr.copy()), X.shape)
    scaled.eliminate_zeros()
    return scaled


def with_entries(X: Matrix, entries: Array) -> Matrix:
    """A CSR or CSC matrix with other stored entries. It shares X's indices."""
    twin = copy.copy(X)
    twin.data = entries
    return twin


def are_stored_alike(X: Matrix, Y: Matrix) -> bool:
    """Whether two CSR or CSC matrices have the same entries, in the same order."""
    if X is Y:
        return True
    parts = ((X.indptr, Y.indptr), (X.data, Y.data), (X.indices, Y.indices))
    return X.format == Y.format and X.shape == Y.shape and all(np.array_equal(*pair) for pair in parts)


def row_reduced(operation: np.ufunc, X: Matrix, entries: Array) -> Array:
    """Of the entries of each row of a CSR matrix, or each column of a CSC one. An empty one gives 0."""
    reduced = np.zeros(len(X.indptr) - 1)
    filled = np.diff(X.indptr) > 0
    reduced[filled] = operation.reduceat(entries, X.indptr[:-1][filled])
    return reduced


def power_of_two_above(sizes: Array) -> Array:
    """Scaling by these is exact. For a size of 0 it is 1."""
    return np.ldexp(1.0, np.frexp(sizes)[1])


def with_column(X: Matrix, column: Array) -> Matrix:
    return sparse.hstack([X, column[:, None]], format="csr") if sparse.issparse(X) else np.c_[X, column]


def widened(X: Matrix, width: int) -> Matrix:
    """X with columns of zeros added, if it has fewer than `width`."""
    if X.shape[1] >= width:
        return X
    if sparse.issparse(X):
        return sparse.csr_array((X.data, X.indices, X.indptr), shape=(X.shape[0], width))
    return np.pad(X, [(0, 0), (0, width - X.shape[1])])


def blocks(count: int, size: int) -> list[slice]:
    size = max(size, 1)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def largest(values: Array, count: int) -> Array:
    """The positions of the `count` largest values, in no order."""
    return np.arange(len(values)) if count >= len(values) else np.argpartition(-values, count)[:count]
