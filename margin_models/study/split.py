"""The rows that one task trains and tests on. Whatever prepares them is fitted on its training rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..data import Dataset
from ..data.imputation import filled, fit_fill
from ..data.preparation import Preparation
from ..data.provenance import unmarked
from ..data.scaling import fit_scaling
from ..linalg.arrays import Array, Matrix, as_matrix
from ..problem.kernels import Linear
from ..results.pipeline import PipelineResult, TrainingColumns
from ..results.result import Result
from ..utils.library_warnings import recorded_warnings
from .components import Component
from .model_spec import ModelSpec
from .scoring.folds import outer_fold, split_fold
from .tasks import Fold, Task


@dataclass(frozen=True)
class Prepared:
    rows: Dataset
    model: ModelSpec  # with its penalty on the features that these rows have
    features: Array  # the positions of those that the steps got, among the data's
    preparation: Preparation  # the imputation and scaling that were fitted to them
    steps: tuple[Any, ...]  # the fitted transformers
    kernel_columns: Array | None = None  # of a precomputed kernel: those of the training rows

    def for_raw_rows(self, result: Result) -> Result:
        """Attach these rows' imputation, scaling and steps to `result`, so that it predicts from raw rows."""
        if result._classifier is None:
            return result
        if self.kernel_columns is not None:
            points = self.kernel_columns[result._fitted.support_points]
            result = result._with_classifier(support_points=points, n_features=len(self.features))
        if self.steps:
            result = PipelineResult.after(self.steps, len(self.features), result)
        if self.preparation.fill is not None:
            result = result._with_classifier(fill=self.preparation.fill)
        if self.preparation.scaling is not None:
            result = result._with_classifier(scaling=self.preparation.scaling)
        return result


def prepared_rows(data: Dataset, task: Task) -> Prepared:
    may_shift = task.scale is not None and task.model.ignores_shifts and task.backend.ignores_shifts
    return prepare(data, task.model, task.scale, may_shift, task.outer, task.fold)


def prepare(
    data: Dataset,
    model: ModelSpec,
    scale: str | None,
    may_shift: bool,
    outer: Fold | None,
    fold: Fold | None = None,
) -> Prepared:
    """`may_shift` says that neither the model nor its solver depends on where the features' origin is."""
    fill = scaling = None
    data = split_fold(outer_fold(data, outer), fold)
    # A fold's model is given prepared rows alone, so it need not know what `load` did to them.
    data = replace(data, _origin=None)._with_features(unmarked)
    features = np.arange(data.X.shape[1])
    if data._imputation:
        fill = fit_fill(data._imputation, data.X, data._layout)
        data = data._with_features(lambda X: filled(X, fill))
    # A formula may name a feature by its position, which must then be the same in every fold.
    keeps_positions = isinstance(model.kernel, Linear) and model.is_formula(data.columns)
    if (fold or outer) and not keeps_positions and (unseen := _unseen_categories(data)):
        features = np.delete(features, unseen)
        model = model.on_features(features.tolist())
        data = data._with_features(lambda X: np.delete(X, unseen, axis=1))
    if scale is not None:
        scaling = fit_scaling(scale, data.X, may_shift)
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
    return Prepared(
        data, model, features, Preparation(fill=fill, scaling=scaling), tuple(steps), kernel_columns
    )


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
