"""From the options under `data:` to a Dataset: reading it, and holding out its test rows."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, canonical, counted
from ..linalg.arrays import Array, dense, widened
from ..utils.files import PathLike
from ..utils.limits import require_dense_fits
from .dataset import Dataset
from .duplicates import duplicate_groups
from .imputation import filled, fit_fill
from .layout import Layout
from .new_rows import read_new_rows
from .options import IMPUTATIONS, DataOptions, Grouping, data_options
from .perturbation import Perturbation
from .preparation import Origin, Preparation
from .provenance import marked, origin_of, unmarked
from .readers.dispatch import read_rows, source_rows
from .readers.in_memory import rows_in_memory
from .readers.text import COMPRESSIONS
from .scaling import fit_scaling
from .tables import classes
from .tables.extra_columns import read_columns, read_test_columns, rows_with_gaps
from .tables.feature_matrix import complete_rows
from .tables.file_rows import ArrayRows, FileRows, SparseRows, Table
from .tables.groups_and_weights import KEYS, column_words, grouping_of, per_row
from .tables.identifiers import in_test_file
from .tables.interpretation import interpret_arrays, interpret_sparse, interpret_table

_INTERPRETERS: dict[type, Any] = {
    Table: interpret_table,
    SparseRows: interpret_sparse,
    ArrayRows: interpret_arrays,
}
_PLAIN_SUFFIXES = {
    ".csv",
    ".tsv",
    ".txt",
    ".data",
    ".arff",
    ".dta",
    ".npz",
    ".parquet",
    ".xlsx",
    ".zip",
    *COMPRESSIONS,
}


def load(path: PathLike | None = None, **options: Any) -> Dataset:
    """Read labelled data from a file, a bundled set or a generator.

    Parameters
    ----------
    path : str or Path, optional
        A table (text, Excel, Parquet, ARFF, Stata), a LIBSVM file or an .npz file. It may be compressed.
    **options
        The keywords under Other Parameters. They are also the keys under `data:` in a problem file.

    Returns
    -------
    Dataset
        With `scale`, or with `missing` as "median" or "mean", X and X_test come back changed. A model that
        is trained on them makes the same changes to the rows of a file or a data frame.

    Other Parameters
    ----------------
    builtin : {"iris", "wine", "breast_cancer", "digits"}
        A set that comes with scikit-learn, in place of a path.
    generate : str or mapping
        Synthetic data: "separable", "overlapping", "moons", "circles", "xor" or "biased". A mapping gives
        that `name`, with any of `rows`, `features`, `seed`, `noise` and `margin`.
    X, y : array_like, sparse matrix or DataFrame
        Rows that are in memory, and their labels.
    label : str or int, default "last"
        The label column: "first", "last", a name, or a number from 1.
    classes : list
        The labels to keep, or a list of labels for each class.
    positive : label
        The label that counts as +1. By default it is the later in sorted order.
    ignore : list
        Columns to leave out, by name or number.
    categorical : "onehot" or list
        "onehot" encodes every text column. A list of columns encodes those too, whatever they hold.
    missing : {"error", "drop", "median", "mean"}, default "error"
        What to do about a missing cell.
    scale : {"standard", "minmax"}
        Scale each feature to mean 0 and variance 1, or to [−1, 1], as fitted on the training rows.
    test : str, Path or float
        A test file, or the share of the rows to hold out.
    seed : int, default 0
        Seeds the choice of held-out rows, the sample and the noise.
    groups, weights : str, int or array_like
        A column, or its values: the rows that must stay together, and the rows' weights. `groups` may also be
        "duplicates", which keeps equal rows together, or "none", which says that the rows are independent.
    allow : list of {"subjects", "overlap", "copies", "counter"}
        What looks like a leak into the held-out rows, and would stop a study, but is meant.
    columns : mapping
        With {"z": "sex"}, the column sex is no feature, and goes to the argument z of your formulation.
    train_size : int or float
        Keep a stratified sample of the training rows: this many, or up to 1 this share.
    label_noise : float
        The share of training labels to change.
    feature_noise, test_noise : float
        Gaussian noise on the training and the test rows, in standard deviations of each feature.
    name : str
        What tables call the data.
    dense : bool
        Hold the rows of a LIBSVM file as a dense matrix.
    encoding : str, default "utf-8"
        The encoding of a text file. It is never guessed.
    header : bool
        Whether a table's first row names its columns, where that is not evident.
    delimiter, decimal : str
        The mark between cells, and the decimal mark, where they are not evident.
    sheet : str
        The sheet of a workbook. The default is the one visible sheet that holds a table.
    transposed : bool
        Whether the table has a row for each feature, and a column for each sample.

    Examples
    --------
    >>> import margin_models as mm
    >>> mm.load(builtin="iris", classes=[0, 1])
    iris: 100 rows, 4 features; label: column 5 ('target'); +1 is 1 (50), −1 is 0 (50)
    """
    settings = data_options({"path": path, **options})
    data = read_dataset(settings)
    fill = scaling = None
    if data._imputation:
        fill = fit_fill(data._imputation, data.X, data._layout)
        imputed = data._imputation if data._has_gaps else None
        data = data._with_features(lambda X: filled(X, fill), _imputation=None, _imputed=imputed)
    if settings.scale is not None:
        scaling = fit_scaling(settings.scale, data.X, model_ignores_shifts=False)
        data = data._with_features(scaling.apply, _scaled=True)
    preparation = data._preparation
    if fill is not None or scaling is not None:
        preparation = (preparation or Preparation()).followed_by(fill, scaling)
    data = data._with_features(unmarked, _preparation=preparation)
    X, X_test = marked(data.X, data.X_test, Origin(data._layout, preparation))
    return replace(data, X=X, X_test=X_test)


def default_name(options: DataOptions) -> str:
    if options.path is None:
        return options.generate.name if options.generate else options.builtin or "data"
    path = Path(options.path.name)
    while path.suffix.lower() in _PLAIN_SUFFIXES:
        path = path.with_suffix("")
    return path.name


def read_dataset(options: DataOptions) -> Dataset:
    """The data unscaled, since scaling must be fitted inside each fold."""
    return with_share_held_out(read_whole(options), options)._perturbed(Perturbation.of(options))


def read_whole(options: DataOptions) -> Dataset:
    """What does not depend on the seed: all rows, with those of a test file, and no noise."""
    options = options.with_rows_in_pandas()
    if isinstance(options.X, Dataset):
        return _as_given(options.X, options)
    rows = source_rows(options) if options.X is None else rows_in_memory(options)
    X, labels, layout, where, notes, per_row, taken, ids = _INTERPRETERS[type(rows)](rows, options)
    sides = classes.sides_of(labels, layout)
    imputation = _imputation(options)
    columns = read_columns(rows, options)
    numbers = np.flatnonzero(taken)
    gaps = rows_with_gaps(rows, columns, numbers[sides >= 0], may_drop=options.missing == "drop")
    usable = (complete_rows(X) | bool(imputation)) & ~gaps[numbers]
    kept = usable & (sides >= 0)
    if dropped := int(np.sum(~usable) + pd.isna(labels[usable & ~kept]).sum()):
        notes.append(f"dropped {counted(dropped, 'row')} with a missing cell")
    if not np.bincount(sides[kept], minlength=len(layout.sides)).all():
        raise rows.error("a class has no row left without the rows that have a missing cell. Try `ignore`.")
    if not kept.all():
        X = X[kept]
    y = classes.as_labels(sides[kept], layout)
    if options.dense:
        require_dense_fits(
            f"{rows.source}: as a dense matrix, this data", X.shape[0], X.shape[1], "Drop `dense`."
        )
        X = dense(X)
    name = options.name or default_name(options)
    besides: Any = {key: values[kept] for key, values in per_row.items()} | {"_imputation": imputation}
    besides["_dropped"] = dropped
    besides["_preparation"] = origin_of(options.X).preparation
    besides["columns"] = {key: column.at(numbers[kept]) for key, column in columns.items()}
    notes += [note for column in columns.values() for note in column.notes(numbers[kept])]
    besides["_identifiers"] = tuple(column.at(kept) for column in ids)
    besides["_column_words"] = column_words(rows)
    besides["_positive_is_stated"] = options.positive is not None
    besides["_own_columns"] = numbers[kept] if X.shape[1] == len(taken) else None
    data = Dataset(name, X, y, notes=(*rows.notes, *notes), _layout=layout, _label_column=where, **besides)
    return _with_test_file(_with_statements(data, rows, options), options)


def _with_statements(data: Dataset, rows: FileRows, options: DataOptions) -> Dataset:
    """With what the user has said of how the rows depend on each other."""
    data = replace(data, _allowed=data._allowed | set(options.allow))
    if options.groups is None:
        return data
    grouping = grouping_of(rows, options)
    if grouping is Grouping.NONE:
        return replace(data, groups=None, _test_groups=None, _grouping=grouping)
    if grouping is Grouping.DUPLICATES:
        return replace(data, groups=duplicate_groups(data.X), _grouping=grouping)
    if isinstance(options.groups, str) and canonical(options.groups) in column_words(rows):
        note = f"`groups: {options.groups}` means the column of that name"
        data = replace(data, notes=(*data.notes, note))
    return replace(data, _grouping=None)


def _imputation(options: DataOptions) -> str | None:
    return options.missing if options.missing in IMPUTATIONS else None


def _as_given(data: Dataset, options: DataOptions) -> Dataset:
    allowed = {"X", "name", "scale", "allow"}
    if data._origin is None:
        allowed |= {"test", "columns", *KEYS, *vars(Perturbation())}
    if strays := sorted(options.model_fields_set - allowed):
        raise InputError(f"a Dataset has been read already, so `{strays[0]}` belongs in `load`.")
    if options.test is not None and data.y_test is not None:
        raise InputError("this Dataset has its test rows already. Drop `test`.")
    if data._scaled:
        note = "`load` scaled this data, outside the folds"
        data = replace(data, notes=(*data.notes, note))
    numbers = np.arange(len(data.y))
    rows = FileRows(data.name, numbers + 1, unit="row")
    columns = read_columns(rows, options)
    rows_with_gaps(rows, columns, numbers, may_drop=False)
    besides: Any = per_row(rows, options)
    besides["columns"] = data.columns | {key: column.values for key, column in columns.items()}
    besides["columns_test"] = {key: values for key, values in data.columns_test.items() if key not in columns}
    data = replace(data, name=options.name or data.name, **besides)
    return _with_test_file(_with_statements(data, rows, options), options)


def with_share_held_out(data: Dataset, options: DataOptions) -> Dataset:
    if not isinstance(options.test, float):
        return data
    return _noting_a_lone_class(_split(data, options))


def _noting_a_lone_class(data: Dataset) -> Dataset:
    assert data.y_test is not None
    if len(set(data.y_test.tolist())) == 1:
        note = f"the test set has only one class, {data.y_test[:1].item()!r}, so its accuracy says little"
        data = replace(data, notes=(*data.notes, note))
    return data


def reread_dataset(options: DataOptions, layout: Layout, fill: Array | None) -> Dataset:
    """The rows that a model was trained on, encoded and filled in as they were then."""
    options = options.for_model(layout)
    source = source_rows(options)
    lenient = {"missing": "drop" if fill is None else "median"}
    rows = read_new_rows(source, layout, options.model_copy(update=lenient), needs_label=True)
    assert rows.sides is not None
    numbers = np.flatnonzero(rows.complete)
    gaps = rows_with_gaps(source, read_columns(source, options), numbers, may_drop=True)
    kept = (rows.sides >= 0) & ~gaps[numbers]
    X = filled(rows.X[kept], fill)
    y = classes.as_labels(rows.sides[kept], layout)
    besides: Any = {key: values[numbers[kept]] for key, values in per_row(source, options).items()}
    besides["_own_columns"] = numbers[kept] if X.shape[1] == len(rows.complete) else None
    data = Dataset(default_name(options), X, y, _layout=layout, _label_column=rows.label_column, **besides)
    data = _with_statements(data, source, options)
    return _split(data, options) if isinstance(options.test, float) else data


def _with_test_file(data: Dataset, options: DataOptions) -> Dataset:
    path = options.test
    if not isinstance(path, Path):
        return data
    rows = read_rows(path, options.for_model(data._layout))
    test = read_new_rows(rows, data._layout, options, needs_label=True)
    assert test.sides is not None
    kept = test.sides >= 0
    width = test.X.shape[1]
    if not kept.any():
        raise InputError(f"{path}: no row of this test file is of these classes, and complete.")
    if width > data.X.shape[1] and data._layout.features:
        raise InputError(f"{path}: it has {width} features, but the training table has {data.X.shape[1]}.")
    X_test = test.X[kept] if data._preparation is None else data._preparation.apply(test.X[kept])
    y_test = classes.as_labels(test.sides[kept], data._layout)
    numbers = np.flatnonzero(test.complete)[kept]
    columns = {
        key: column.at(numbers) for key, column in read_test_columns(rows, data._layout, options).items()
    }
    groups = None if data._grouping else _groups_in_test_file(rows, options)
    groups = None if groups is None else groups[numbers]
    if data._grouping is Grouping.DUPLICATES:
        groups = duplicate_groups(X_test)
    ids = data._identifiers
    if isinstance(rows, Table):
        ids = tuple(in_test_file(column, rows, data._layout.columns, numbers) for column in ids)
    notes = list(test.notes)
    if data.groups is not None and groups is None:
        notes.append("the test file gives no groups, so its rows count as independent")
    with_test = replace(
        data,
        X=widened(data.X, width),
        X_test=X_test,
        y_test=y_test,
        notes=(*data.notes, *notes),
        columns_test=columns,
        _test_groups=groups,
        _identifiers=ids,
    )
    return _noting_a_lone_class(with_test)


def _groups_in_test_file(rows: FileRows, options: DataOptions) -> Array | None:
    if not np.isscalar(options.groups):
        return None
    try:
        return per_row(rows, options.model_copy(update={"weights": None})).get("groups")
    except InputError:  # A test file need not have the column.
        return None


def _split(data: Dataset, options: DataOptions) -> Dataset:
    from sklearn.model_selection import GroupShuffleSplit, train_test_split

    rows = np.arange(len(data.y))
    draw = {"test_size": options.test, "random_state": options.seed}
    try:
        if data.groups is None:
            parts = train_test_split(rows, stratify=data.y, **draw)
        else:
            parts = next(GroupShuffleSplit(n_splits=1, **draw).split(rows, groups=data.groups))
    except ValueError:
        parts = [np.arange(0)] * 2
    train, test = map(np.sort, parts)
    if len(set(data.y[train].tolist())) < len(data._labels):
        raise InputError(f"{data.name}: a class has too few rows to hold out the fraction {options.test}.")
    return data._divided(train, test)
