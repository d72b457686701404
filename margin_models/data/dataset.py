"""Reading a training set, and further rows in the same way."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..arrays import Array, Matrix, dense, widened
from ..errors import InputError, canonical
from ..files import PathLike
from ..limits import require_dense_fits
from ..scaling import fit_scaling
from . import cells, classes
from .features import dense_matrix, describe_features, missing_advice, sparse_matrix
from .formats import COMPRESSIONS, read_rows
from .layout import Layout
from .matching import features_for, match_columns
from .options import DataOptions, data_options
from .rows import Rows, SparseRows, Table

_PLAIN_SUFFIXES = {".csv", ".tsv", ".txt", ".data", ".arff", ".npz", ".parquet", ".xlsx", *COMPRESSIONS}


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Rows X with their labels y, as the file spells them."""

    name: str
    X: Matrix
    y: Array
    X_test: Matrix | None = None
    y_test: Array | None = None
    notes: tuple[str, ...] = ()
    _layout: Layout = field(kw_only=True)
    _label_column: str = field(kw_only=True)

    @cached_property
    def feature_names(self) -> tuple[str, ...] | None:
        return self._layout.feature_names

    @property
    def positive(self) -> Any:
        """The label that counts as +1."""
        return self._layout.sides[1].label

    def __repr__(self) -> str:
        (n, d), positives = self.X.shape, int(np.sum(self.y == self.positive))
        test = "" if self.y_test is None else f"; {len(self.y_test):,} test rows"
        return (
            f"{self.name}: {n:,} rows, {d:,} features; label: {self._label_column}; "
            f"+1 is {self.positive!r} ({positives:,}), "
            f"−1 is {self._layout.sides[0].label!r} ({n - positives:,}){test}"
        )


@dataclass(frozen=True, eq=False)
class NewRows:
    """A file's rows, as a trained model takes them."""

    X: Matrix  # the complete rows only
    complete: Array  # which of the file's rows those are
    sides: Array | None  # for each row of X: 0 or 1, or −1 where it has neither label
    label_column: str
    notes: list[str]


def load(path: PathLike | None = None, **options: Any) -> Dataset:
    """Read labelled data. The options are the keys under `data:` in a problem file.

    With `scale`, X and X_test come back scaled, by factors fitted on X alone.
    """
    settings = data_options({"path": path, **options})
    data = read_dataset(settings)
    if settings.scale is None:
        return data
    scaling = fit_scaling(settings.scale, data.X, model_ignores_shifts=False)
    X_test = None if data.X_test is None else scaling.apply(data.X_test)
    return replace(data, X=scaling.apply(data.X), X_test=X_test)


def default_name(options: DataOptions) -> str:
    if options.path is None:
        return options.generate.name if options.generate else str(options.builtin)
    path = Path(options.path.name)
    while path.suffix.lower() in _PLAIN_SUFFIXES:
        path = path.with_suffix("")
    return path.name


def read_dataset(options: DataOptions) -> Dataset:
    """The data unscaled, since scaling must be fitted inside each fold."""
    rows = read_rows(options.path, options) if options.path else _bundled(options)
    read = _from_table if isinstance(rows, Table) else _from_sparse
    X, labels, layout, where, notes = read(rows, options)  # type: ignore[arg-type]
    sides = classes.sides_of(labels, layout)
    kept = _complete(X) & (sides >= 0)
    if dropped := int(np.sum(~_complete(X) | pd.isna(labels))):
        notes.append(f"dropped {dropped:,} rows with a missing cell")
    if len(set(sides[kept])) < 2:
        raise rows.error(
            "only one class or none is left without the rows that have a missing cell. Try `ignore`."
        )
    X, y = X if kept.all() else X[kept], classes.as_labels(sides[kept], layout)
    if options.dense:
        require_dense_fits(
            f"{rows.source}: as a dense matrix, this data", X.shape[0], X.shape[1], "Drop `dense`."
        )
        X = dense(X)
    name = options.name or default_name(options)
    data = Dataset(name, X, y, notes=(*rows.notes, *notes), _layout=layout, _label_column=where)
    if options.test is None:
        return data
    data = (
        _with_test_file(data, options.test, options)
        if isinstance(options.test, Path)
        else _split(data, options)
    )
    assert data.y_test is not None
    if len(set(data.y_test.tolist())) == 1:
        note = f"the test set has only one class, {data.y_test[:1].item()!r}, so its accuracy says little"
        data = replace(data, notes=(*data.notes, note))
    return data


def _bundled(options: DataOptions) -> Table:
    if options.generate is not None:
        X, y = options.generate.draw()
        return Table.of_frame(options.generate.name, pd.DataFrame(X, copy=False).assign(label=y), named=False)
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{options.builtin}")(as_frame=True)
    return Table.of_frame(str(options.builtin), bunch.frame)


def _from_table(table: Table, options: DataOptions) -> tuple[Matrix, Array, Layout, str, list[str]]:
    ignored = {column for wanted in options.ignore for column in table.find(wanted, "ignore")}
    columns = [column for column in table.columns if column not in ignored]
    if len(columns) < 2:
        raise table.error(
            "a label and at least one feature are needed. If there are more columns, set `delimiter`."
        )
    label, *namesakes = (
        [columns[-1]] if options.label is None else table.find(options.label, "label", columns)
    )
    if namesakes or label in ignored:
        cause = "several columns have that name. Give its number" if namesakes else "it is ignored too"
        raise table.error(f"label names '{options.label}', but {cause}.")
    columns.remove(label)
    labels, where = cells.labels(table, label), table.describe(label)
    sides = classes.choose_sides(
        table, labels, options, where, lambda: classes.likely_label_column(table, columns)
    )
    _refuse_missing_labels(table, labels, options, where)
    layout = Layout(sides=sides, other_labels=_others(labels, sides), n_features=0)
    wanted = (classes.sides_of(labels, layout) >= 0) | pd.isna(labels)
    table, labels = table.take(wanted), labels[wanted]
    features = describe_features(table, columns, options)
    X, notes = dense_matrix(table, columns, features, refuse_gaps=options.missing != "drop")
    shape = {"columns": len(table.columns), "features": features, "n_features": X.shape[1]}
    naming = {"label_place": table.columns.index(label), "label_name": table.unique_names.get(label)}
    return X, labels, layout.model_copy(update=shape | naming), where, notes + _suspected_ids(table, columns)


def _suspected_ids(table: Table, columns: list[int]) -> list[str]:
    first = table.cells[columns[0]]
    named = canonical((table.names or {}).get(columns[0])) in ("id", "index", "", "unnamed:_0")
    counts = first.dtype.kind == "i" and len(first) >= 30 and first.nunique() > 0.9 * len(first)
    if not (named or (counts and (first.min() > 1000 or first.is_monotonic_increasing))):
        return []
    return [
        f"{table.describe(columns[0])} may be an id: `ignore: [{table.option_for(columns[0])}]` leaves it out"
    ]


def _from_sparse(rows: SparseRows, options: DataOptions) -> tuple[Matrix, Array, Layout, str, list[str]]:
    if options.label is not None and canonical(options.label) not in ("first", "1") and options.test is None:
        raise rows.error(
            f"in LIBSVM's format the label comes first, so `label: {options.label}` cannot apply."
        )
    if strays := [wanted for wanted in options.ignore if not str(wanted).isdecimal()]:
        raise rows.error(
            f"LIBSVM's format has no names, so `ignore` takes feature indices, not '{strays[0]}'."
        )
    labels = cells.numeric_labels(rows.labels)
    sides = classes.choose_sides(rows, labels, options, "the file", str)
    _refuse_missing_labels(rows, labels, options, None)
    first = int(rows.X.indices.min(initial=1) > 0)
    layout = Layout(
        sides=sides,
        other_labels=_others(labels, sides),
        n_features=max(rows.X.shape[1] - first, 1),
        first_index=first,
        used_features=int(rows.X.indices[rows.X.data != 0].max(initial=1)) + 1 - first,
        ignored_indices=tuple(map(int, options.ignore)),
    )
    return sparse_matrix(rows, layout, options.missing != "drop"), labels, layout, "first on each line", []


def _others(labels: Array, sides: tuple[Any, Any]) -> tuple[Any, ...]:
    chosen = {*sides[0].members, *sides[1].members}
    return tuple(label for label in classes.distinct(labels) if label not in chosen)


def _refuse_missing_labels(rows: Rows, labels: Array, options: DataOptions, column: str | None) -> None:
    if options.missing != "drop" and (gaps := pd.isna(labels)).any():
        raise rows.error(missing_advice("label", int(gaps.sum())), np.argmax(gaps), column)


def _complete(X: Matrix) -> Array:
    return ~np.isnan(X @ np.zeros(X.shape[1]) if sparse.issparse(X) else X.sum(axis=1))


def read_new_rows(path: Path, layout: Layout, options: DataOptions, needs_label: bool = False) -> NewRows:
    """X is at least as wide as the training rows, and wider where a LIBSVM file has further features."""
    rows, refuse_gaps = read_rows(path, options), options.missing != "drop"
    labels, where, notes = None, "none", list(rows.notes)
    if isinstance(rows, Table):
        columns, label = match_columns(rows, layout, options, needs_label)
        if label is not None:
            labels, where = cells.labels(rows, label), rows.describe(label)
            classes.known_sides(rows, labels, layout)  # A wrong label column explains any later error.
        X, more = dense_matrix(rows, columns, features_for(columns, layout), refuse_gaps)
        X, notes = widened(X, layout.n_features), notes + more
    elif any(feature.categories for feature in layout.features):
        raise rows.error("the model encodes text columns, so it needs a table, not LIBSVM's format.")
    else:
        X, labels, where = (
            sparse_matrix(rows, layout, refuse_gaps),
            cells.numeric_labels(rows.labels),
            "first",
        )
    if needs_label:
        if labels is None:
            raise rows.error("a test file needs a column of labels, and this has none.")
        _refuse_missing_labels(rows, labels, options, None)
    complete = _complete(X)
    if not complete.all():
        notes.append(f"{path.name} has {np.sum(~complete):,} rows with a missing cell, which are left out")
    sides = None if labels is None else classes.known_sides(rows, labels, layout)[complete]
    return NewRows(X if complete.all() else X[complete], complete, sides, where, notes)


def _with_test_file(data: Dataset, path: Path, options: DataOptions) -> Dataset:
    test = read_new_rows(path, data._layout, options, needs_label=True)
    assert test.sides is not None
    kept, width = test.sides >= 0, test.X.shape[1]
    if not kept.any():
        raise InputError(f"{path}: no row of this test file is of the two classes, and complete.")
    if width > data.X.shape[1] and data._layout.features:
        raise InputError(f"{path}: it has {width} features, but the training table has {data.X.shape[1]}.")
    X_test, y_test = test.X[kept], classes.as_labels(test.sides[kept], data._layout)
    return replace(
        data, X=widened(data.X, width), X_test=X_test, y_test=y_test, notes=(*data.notes, *test.notes)
    )


def _split(data: Dataset, options: DataOptions) -> Dataset:
    from sklearn.model_selection import train_test_split

    try:
        parts = train_test_split(
            np.arange(len(data.y)), test_size=options.test, stratify=data.y, random_state=options.seed
        )
    except ValueError:
        parts = [np.arange(0)] * 2
    train, test = map(np.sort, parts)
    if len(set(data.y[train].tolist())) < 2:
        raise InputError(f"{data.name}: a class has too few rows to hold out the fraction {options.test}.")
    return replace(data, X=data.X[train], y=data.y[train], X_test=data.X[test], y_test=data.y[test])
