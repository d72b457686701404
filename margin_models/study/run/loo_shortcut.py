"""Which leave-one-out tasks can share the answer on all rows, and where a worker keeps it."""

from dataclasses import replace

import numpy as np

from ...data import Dataset
from ...formulations import BuiltIn
from ...solving.leave_one_out import AllRows
from ..scoring.folds import LOO, split_fold
from ..tasks import Task

_latest: tuple[Task, AllRows] | None = None  # the folds of one path follow one another


def shares_one_problem(task: Task, data: Dataset) -> bool:
    """A fold may have many optima unless every weight has an L2 part. The row left out must not choose."""
    is_strictly_convex = task.model.l1_ratio < 1 and not task.model.unpenalised_features
    return is_strictly_convex and is_the_whole_less_a_row(task, data)


def is_the_whole_less_a_row(task: Task, data: Dataset | None) -> bool:
    """Whether we solve a fold in whose problem nothing is fitted to the rows. With no data, if we may."""
    model = task.model
    leaves_a_row = task.fold is not None and task.fold.folds == LOO and not (task.outer or task.fold.code)
    gamma_is_fitted = isinstance(model.kernel.parameters().get("gamma"), str)
    fitted = task.scale or model.class_weight or gamma_is_fitted
    unusual = (
        model.code
        or model.components
        or model.multiclass
        or not (model.has_lambda and model.kernel.known_definite)
    )
    solved_natively = task.solver in ("auto", "native") and task.warm_start and not task.solver_code
    if not (leaves_a_row and solved_natively) or fitted or unusual:
        return False
    if data is None:
        return True
    prepared = data._imputation or data._layout.encoded_columns
    return not prepared and data.groups is None and data.weights is None


def forget() -> None:
    global _latest
    _latest = None


def all_rows(task: Task, data: Dataset) -> AllRows:
    global _latest
    path = replace(task, fold=None, keep_scores=False)
    latest = _latest
    if latest is None or latest[0] != path:
        latest = _latest = None  # Two would not fit in the memory of one.
        model = task.model.build(data.X, data.y)
        assert isinstance(model, BuiltIn) and task.fold is not None  # noqa: PT018
        rarest = min((np.flatnonzero(model.data.y == sign) for sign in (-1, 1)), key=len)
        split_fold(data, replace(task.fold, number=int(rarest[0])))  # It refuses to leave a class empty.
        grid = [task.model.regularisation(task.grid, value) for value in task.values]
        latest = _latest = path, AllRows(model, grid, task.solver, task.settings)
    return latest[1]
