"""The rows that one task trains and tests on. Whatever prepares them is fitted on its training rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..data import Dataset
from ..data.imputation import filled, fit_fill
from ..data.provenance import unmarked
from ..data.scaling import fit_scaling
from ..linalg.arrays import Array, Matrix, as_matrix
from ..problem.kernels import Linear
from ..results.pipeline import PipelineResult, TrainingColumns
from ..results.result import Result
from ..utils.library_warnings import recorded_warnings
from .components import Component
from .scoring.folds import outer_fold, split_fold
from .tasks import ModelSpec, Task


@dataclass(frozen=True)
class Prepared:
    rows: Dataset
    model: ModelSpec  # with its penalty on the features that these rows have
    features: Array  # the positions of those that the steps got, among the data's
    carried: dict[str, Any]  # the fields with which a classifier prepares new rows in the same way
    steps: tuple[Any, ...]  # the fitted transformers
    kernel_columns: Array | None = None  # of a precomputed kernel: those of the training rows

    def for_raw_rows(self, result: Result) -> Result:
        """One that was trained on these rows, made to prepare new ones as they were."""
        if result._classifier is None:
            return result
        if self.kernel_columns is not None:
            points = self.kernel_columns[result._fitted.support_points]
            result = result._with_classifier(support_points=points, n_features=len(self.features))
        if self.steps:
            result = PipelineResult.after(self.steps, len(self.features), result)
        return result._with_classifier(**self.carried) if self.carried else result


def prepared_rows(data: Dataset, task: Task) -> Prepared:
    model = task.model
    carried: dict[str, Any] = {}
    data = split_fold(outer_fold(data, task.outer), task.fold)
    # A fold's model is given prepared rows alone, so it need not know what `load` did to them.
    data = replace(data, _origin=None)._with_features(unmarked)
    features = np.arange(data.X.shape[1])
    if data._imputation:
        fill = carried["fill"] = fit_fill(data._imputation, data.X, data._layout)
        data = data._with_features(lambda X: filled(X, fill))
    # A formula may name a feature by its position, which must then be the same in every fold.
    keeps_positions = isinstance(model.kernel, Linear) and model.is_formula(data.columns)
    if (task.fold or task.outer) and not keeps_positions and (unseen := _unseen_categories(data)):
        features = np.delete(features, unseen)
        model = model.on_features(features.tolist())
        data = data._with_features(lambda X: np.delete(X, unseen, axis=1))
    if task.scale is not None:
        scaling = carried["scaling"] = fit_scaling(task.scale, data.X, _ignores_shifts(task))
        data = data._with_features(scaling.apply)
    steps: list[Any] = []
    kernel_columns = None
    if data._kernel_columns is not None and model.takes_kernel_matrix:
        training_columns = TrainingColumns(data._kernel_columns)
        data = data._with_features(training_columns.transform, _own_columns=None)
        if model.components:  # Only a model of ours can be told where its columns are.
            steps.append(training_columns)
        else:
            kernel_columns = training_columns.columns
    for transformer in model.transformers:
        step, data = _transformed(data, transformer)
        steps.append(step)
    return Prepared(data, model, features, carried, tuple(steps), kernel_columns)


def _ignores_shifts(task: Task) -> bool:
    model = task.model
    is_plain = model.is_built_in and not model.transformers
    return is_plain and model.intercept and model.kernel.ignores_shifts and task.backend.ignores_shifts


def _transformed(data: Dataset, transformer: Component) -> tuple[Any, Dataset]:
    """As in a Pipeline: `fit_transform` need not be `fit` and then `transform`."""
    step = transformer.made()
    X = data.X.copy()  # A step may work in place.
    with recorded_warnings():
        if hasattr(step, "fit_transform"):
            X = step.fit_transform(X, plain_labels(data.y))
        else:
            X = step.fit(X, plain_labels(data.y)).transform(X)
        X_test = None if data.X_test is None else as_matrix(step.transform(data.X_test.copy()))
    return step, replace(data, X=as_matrix(X), X_test=X_test)


def plain_labels(y: Array) -> Array:
    """Without our mark of the positive label."""
    return np.array(y.tolist())


def _unseen_categories(data: Dataset) -> list[int]:
    """An encoder that was fitted to these training rows would have no column for them."""
    X: Matrix = data.X
    blocks = data._layout.encoded_columns
    return [block.start + int(j) for block in blocks for j in np.flatnonzero(~X[:, block].any(axis=0))]
