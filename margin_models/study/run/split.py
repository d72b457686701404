"""The rows that one task trains and tests on. Whatever prepares them is fitted on its training rows."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...data import Dataset
from ...data.imputation import filled, fit_fill
from ...data.scaling import fit_scaling
from ...numerics.arrays import Matrix
from ...problem.kernels import Precomputed
from ..scoring.folds import divided
from ..tasks import ModelSpec, Task


class Prepared(NamedTuple):
    rows: Dataset
    model: ModelSpec  # with its penalty on the features that these rows have
    carried: dict[str, Any]  # the fields with which a classifier prepares new rows in the same way


def prepared_rows(data: Dataset, task: Task) -> Prepared:
    model = task.model
    carried: dict[str, Any] = {}
    square = isinstance(model.kernel, Precomputed)
    data = divided(data, task.outer, square)
    data = divided(data, task.fold, square)

    def changed(change: Any) -> Dataset:
        return replace(data, X=change(data.X), X_test=None if data.X_test is None else change(data.X_test))

    if data._imputation:
        fill = carried["fill"] = fit_fill(data._imputation, data.X, data._layout)
        data = changed(lambda X: filled(X, fill))
    if (task.fold or task.outer) and (unseen := _unseen_categories(data)):
        model = model.on_features(np.delete(np.arange(data.X.shape[1]), unseen).tolist())
        data = changed(lambda X: np.delete(X, unseen, axis=1))
    if task.scale is not None:
        shifts = model.intercept and model.code is None and model.kernel.ignores_shifts
        scaling = carried["scaling"] = fit_scaling(task.scale, data.X, shifts and task.backend.ignores_shifts)
        data = changed(scaling.apply)
    return Prepared(data, model, carried)


def _unseen_categories(data: Dataset) -> list[int]:
    """An encoder that was fitted to these training rows would have no column for them."""
    X: Matrix = data.X
    blocks = data._layout.encoded_columns
    return [block.start + int(j) for block in blocks for j in np.flatnonzero(~X[:, block].any(axis=0))]
