"""A training set, with its test rows."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..numerics.arrays import Array, Matrix, dense, widened
from ..plumbing.files import PathLike
from ..plumbing.limits import require_dense_fits
from ..problem.labels import places_of
from .formats.files import COMPRESSIONS, read_rows, source_rows
from .layout import Layout, described_classes
from .new_rows import read_new_rows
from .options import DataOptions, data_options
from .scaling import fit_scaling
from .tables import classes
from .tables.features import complete_rows
from .tables.interpretation import interpret_sparse, interpret_table
from .tables.rows import Table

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
    weights: Array | None = field(default=None, kw_only=True)  # of each row of X
    _layout: Layout = field(kw_only=True)
    _label_column: str = field(kw_only=True)

    @cached_property
    def feature_names(self) -> tuple[str, ...] | None:
        return self._layout.feature_names

    @property
    def positive(self) -> Any:
        """The label that counts as +1; None where there are more than two."""
        return self._labels[1] if len(self._labels) == 2 else None

    @property
    def _labels(self) -> list[Any]:
        return [side.label for side in self._layout.sides]

    def _places(self, y: Array) -> Array:
        """Of each label among the classes. Of two, 1 is the positive."""
        return places_of(y, self._labels)

    def __repr__(self) -> str:
        (n, d), test = self.X.shape, "" if self.y_test is None else f"; {len(self.y_test):,} test rows"
        classes = described_classes(
            self._labels, np.bincount(self._places(self.y), minlength=len(self._labels))
        )
        return f"{self.name}: {n:,} rows, {d:,} features; label: {self._label_column}; {classes}{test}"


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
    rows = source_rows(options)
    read = interpret_table(rows, options) if isinstance(rows, Table) else interpret_sparse(rows, options)
    X, labels, layout, where, notes = read
    sides = classes.sides_of(labels, layout)
    kept = complete_rows(X) & (sides >= 0)
    if dropped := int(np.sum(~complete_rows(X) | pd.isna(labels))):
        notes.append(f"dropped {dropped:,} rows with a missing cell")
    if len(set(sides[kept])) < len(layout.sides):
        raise rows.error("a class has no row left without the rows that have a missing cell. Try `ignore`.")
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


def reread_dataset(options: DataOptions, layout: Layout) -> Dataset:
    """The rows that a model was trained on, encoded as they were then."""
    rows = read_new_rows(
        source_rows(options), layout, options.model_copy(update={"missing": "drop"}), needs_label=True
    )
    assert rows.sides is not None
    X, y = rows.X[rows.sides >= 0], classes.as_labels(rows.sides[rows.sides >= 0], layout)
    data = Dataset(default_name(options), X, y, _layout=layout, _label_column=rows.label_column)
    return _split(data, options) if isinstance(options.test, float) else data


def _with_test_file(data: Dataset, path: Path, options: DataOptions) -> Dataset:
    test = read_new_rows(read_rows(path, options), data._layout, options, needs_label=True)
    assert test.sides is not None
    kept, width = test.sides >= 0, test.X.shape[1]
    if not kept.any():
        raise InputError(f"{path}: no row of this test file is of these classes, and complete.")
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
    if len(set(data.y[train].tolist())) < len(data._labels):
        raise InputError(f"{data.name}: a class has too few rows to hold out the fraction {options.test}.")
    return replace(data, X=data.X[train], y=data.y[train], X_test=data.X[test], y_test=data.y[test])
