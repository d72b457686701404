"""Leave-one-out from the answer on all rows.

Without a row whose multiplier is 0, that answer and its certificate still hold. Any other fold starts from
it.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...data import Dataset
from ...numerics.arrays import Array
from ...problem.kernel_features import HeldKernel
from ...problem.regularisation import regularisation_of
from ...results.result import Result, Status
from ...solving.solve import results_along
from ..scoring.folds import LOO
from ..tasks import Task

_latest: "tuple[str, AllRows] | None" = None  # the folds of one path follow one another


def shares_one_problem(task: Task, data: Dataset) -> bool:
    """Whether each fold's problem is the whole one less a row: nothing in it is fitted to the rows."""
    model = task.model
    leaves_a_row = task.fold is not None and task.fold.folds == LOO and data.groups is None and not task.outer
    prepared = task.scale or data._imputation or data._layout.encoded_columns or data.weights is not None
    fitted = model.class_weight or isinstance(model.kernel.parameters().get("gamma"), str)
    unusual = model.code or model.multiclass or not (model.has_lambda and model.kernel.known_definite)
    ours = task.solver in ("auto", "native") and task.warm_start and not task.solver_code
    return bool(leaves_a_row and ours and not (prepared or fitted or unusual))


def forget() -> None:
    global _latest
    _latest = None


class AllRows:
    def __init__(self, task: Task, data: Dataset) -> None:
        self.task, self.model = task, task.model.build(data.X, data.y)
        self.features = self.model.features(task.settings.memory / 2)
        weighs_penalty = self.model.regularisation.weighs_penalty
        self.grid = [regularisation_of(weighs_penalty, **{task.grid: value}) for value in task.values]
        solved = results_along(self.model, self.grid, task.solver, task.settings, self.features)
        self.results = [own.result for own in sorted(solved, key=lambda own: own.place)]

    @classmethod
    def of(cls, task: Task, data: Dataset) -> "AllRows":
        global _latest
        key, latest = repr(replace(task, fold=None, keep_scores=False)), _latest
        if latest is None or latest[0] != key:
            latest = _latest = key, cls(task, data)
        return latest[1]

    def without(self, row: int) -> Iterator[Result]:
        """For each value of the grid, in order."""
        data, part = self.model.data, None
        for regularisation, whole in zip(self.grid, self.results, strict=True):
            if _is_idle(row, whole):
                yield whole
                continue
            if part is None:
                kept = np.delete(np.arange(len(data.y)), row)
                rows = replace(data, X=data.X[kept], y=data.y[kept], weights=data.weights[kept], kept=kept)
                part, features = self.model.on(rows, self.model.defect, regularisation), self.features
                held = None
                if isinstance(features, HeldKernel):
                    held = HeldKernel(_less(features.K, row), features.operator.take(kept), features.defect)
            settings = replace(self.task.settings, start=whole)
            yield next(results_along(part, [regularisation], self.task.solver, settings, held)).result


def _is_idle(row: int, result: Result) -> bool:
    """With a choice of b, the row might be what narrows it."""
    if result.status != Status.OPTIMAL or result.alpha is None or result.b_interval is None:
        return False
    return bool(result.alpha[row] == 0 and np.ptp(result.b_interval) < 1e-6)


def _less(K: Array, row: int) -> Array:
    """Four slices, which are many times faster than lists of rows and columns."""
    smaller = np.empty((len(K) - 1, len(K) - 1))
    for into, source in ((smaller[:row], K[:row]), (smaller[row:], K[row + 1 :])):
        into[:, :row], into[:, row:] = source[:, :row], source[:, row + 1 :]
    return smaller
