"""The data frames of every library become those of pandas at the ways in, so that nothing else knows them."""

import sys
from collections.abc import Mapping
from itertools import combinations
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse

from ..errors import InputError
from .lazy_arrays import require_lazy_fits, require_room_for

# In `attrs`: the index only counts the rows, since the library that they came from has none.
_NO_INDEX = "margin_models.no_index"
_AS_THEY_ARE = (np.ndarray, pd.DataFrame, pd.Series, sparse.sparray, sparse.spmatrix, list, tuple, dict, str)


def in_pandas(value: Any) -> Any:
    """Another library's data frame or series as that of pandas, and anything else as it is.

    Call it before anything makes a NumPy array of a user's rows. It refuses lazy ones that would not fit.
    """
    if value is None or isinstance(value, _AS_THEY_ARE):
        return value
    wrapped = _wrapped(value)
    if isinstance(wrapped, nw.LazyFrame):
        rows = wrapped.select(nw.len()).collect().item()
        require_room_for(value, rows, len(wrapped.collect_schema()))
        wrapped = wrapped.collect()
    if not isinstance(wrapped, nw.DataFrame | nw.Series):
        require_lazy_fits(value)
        return value.compute() if _is_dask(value) else _by_columns(value)
    if wrapped.implementation.is_pandas_like():
        return wrapped.to_pandas()
    if isinstance(wrapped, nw.Series):
        if wrapped.dtype == nw.Array and not wrapped.null_count():  # A vector a row makes a matrix.
            return np.array(wrapped.to_list())
        return _without_index(_series(wrapped).rename(wrapped.name or None))
    if set(wrapped.schema.values()) == {nw.Float64()}:  # Column by column, a wide frame would take seconds.
        frame = pd.DataFrame(wrapped.to_numpy(), columns=wrapped.columns)
    else:
        frame = pd.DataFrame({name: _series(wrapped.get_column(name)) for name in wrapped.columns})
    index = _stored_index(wrapped.to_native()) if wrapped.implementation.is_pyarrow() else []
    return frame.set_index(index) if index else _without_index(frame)


def is_frame_or_series(value: Any) -> bool:
    """Of any library. A lazy one is not read."""
    if isinstance(value, pd.DataFrame | pd.Series) or (_is_dask(value) and hasattr(value, "divisions")):
        return True
    return isinstance(_wrapped(value), nw.DataFrame | nw.LazyFrame | nw.Series)


def _is_dask(value: Any) -> bool:
    return hasattr(value, "__dask_graph__")


def _wrapped(value: Any) -> Any:
    if _is_dask(value):  # narwhals is giving these up to a plug-in, and warns of that.
        return value
    try:
        return nw.from_native(_in_chunks(value), pass_through=True, allow_series=True)
    except nw.exceptions.DuplicateError:
        raise InputError("several columns of this table have the same name. Rename them.") from None


def _in_chunks(value: Any) -> Any:
    """Of Arrow's containers, narwhals takes only the chunked ones."""
    arrow = sys.modules.get("pyarrow")
    if arrow and isinstance(value, arrow.RecordBatch):
        return arrow.table(value)
    if arrow and isinstance(value, arrow.Array):
        return arrow.chunked_array([value])
    return value


def _by_columns(value: Any) -> Any:
    """A table that narwhals does not know must not lose its names either."""
    names = list(getattr(value, "columns", ())) if hasattr(value, "shape") else []
    if not names or not all(isinstance(name, str) for name in names):
        return value
    return _without_index(pd.DataFrame({name: np.asarray(value[name]) for name in names}))


def _stored_index(table: Any) -> list[str]:
    """The columns in which an Arrow table keeps the index of the frame that it was made from."""
    stored = (table.schema.pandas_metadata or {}).get("index_columns", [])
    return [name for name in stored if name in table.column_names]


def _without_index(converted: Any) -> Any:
    converted.attrs[_NO_INDEX] = True
    return converted


def _series(column: "nw.Series[Any]") -> pd.Series:
    """By way of NumPy and lists, since polars needs pyarrow for its own `to_pandas`."""
    dtype = column.dtype
    if dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128):
        if not column.null_count():
            return pd.Series(column.to_numpy())
        whole = pd.arrays.IntegerArray(column.fill_null(0).to_numpy(), column.is_null().to_numpy())
        fits_doubles = ((whole > -(2**53)) & (whole < 2**53)).all()
        return pd.Series(whole.to_numpy(float, na_value=np.nan) if fits_doubles else whole)
    if dtype == nw.Boolean and column.null_count():
        return pd.Series(column.to_list(), dtype="boolean")
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        return pd.Series(column.to_numpy()).dt.tz_localize("UTC").dt.tz_convert(dtype.time_zone)
    if dtype.is_float() or dtype in (nw.Boolean, nw.Datetime, nw.Duration):
        return pd.Series(column.to_numpy())
    if dtype in (nw.Categorical, nw.Enum):
        return pd.Series(column.to_list(), dtype="category")
    return pd.Series(column.to_list())


def require_same_order(rows: Mapping[str, Any], columns: Mapping[str, Any] | None = None) -> None:
    """Rows are paired by position. Refuse where the indexes of two of these, by name, pair them otherwise."""
    given = {**rows, **{f"columns[{name!r}]": values for name, values in (columns or {}).items()}}
    indexes = {
        name: value.index
        for name, value in given.items()
        if isinstance(value, pd.DataFrame | pd.Series) and _NO_INDEX not in value.attrs
    }
    for (first, index), (second, other) in combinations(indexes.items(), 2):
        if not _is_reordering(index, other):
            continue
        by_index = f"give {second}.loc[{first}.index]" if index.is_unique else "sort both with sort_index()"
        by_position = f"{second}.set_axis({first}.index)"
        raise InputError(
            f"the indexes of {first} and {second} hold the same labels in another order, so their rows would "
            f"be paired wrongly. To pair them by index, {by_index}. "
            f"If they do belong together as they stand, give {by_position}."
        )


def _is_reordering(index: pd.Index, other: pd.Index) -> bool:
    if len(index) != len(other) or index.equals(other):
        return False
    both = index.to_flat_index().append(other.to_flat_index())
    codes, other_codes = np.split(both.factorize()[0], 2)
    return not np.array_equal(codes, other_codes) and np.array_equal(np.sort(codes), np.sort(other_codes))
