"""The rows that one task trains and tests on. Whatever prepares them is fitted on its training rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...data import Dataset
from ...data.imputation import filled, fit_fill
from ...data.scaling import fit_scaling
from ...numerics.arrays import Matrix
from ...problem.kernels import Precomputed
from ..scoring.folds import divided
from ..tasks import Task


def prepared_rows(data: Dataset, task: Task) -> tuple[Dataset, dict[str, Any]]:
    """The rows, and the fields with which a classifier prepares new ones in the same way."""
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
        data = changed(lambda X: np.delete(X, unseen, axis=1))
    if task.scale is not None:
        shifts = model.intercept and model.code is None and model.kernel.ignores_shifts
        scaling = fit_scaling(task.scale, data.X, shifts and task.backend.ignores_shifts)
        return changed(scaling.apply), carried | {"scaling": scaling}
    return data, carried


def _unseen_categories(data: Dataset) -> list[int]:
    """An encoder that was fitted to these training rows would have no column for them."""
    X: Matrix = data.X
    blocks = data._layout.encoded_columns
    return [block.start + int(j) for block in blocks for j in np.flatnonzero(~X[:, block].any(axis=0))]
