"""Where one task is solved and scored. This runs in a worker process, or in the caller's own."""

import statistics
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

import numpy as np

from ...backends import Settings
from ...data import Dataset
from ...data.scaling import Scaling, fit_scaling
from ...errors import InputError, UnsupportedError
from ...formulations import Model
from ...formulations.factories import hard_margin, logistic, soft_margin
from ...numerics.arrays import Array, Matrix
from ...problem.kernels import Precomputed
from ...problem.regularisation import NO_LAMBDA, Regularisation, regularisation_of
from ...results.hyperplane import Hyperplane
from ...results.result import TRUSTED, Result, Status, encode
from ...solving.solve import Solved, results_along, solve
from ..rows import TIMES, kernel_fields, regularisation_fields, result_fields
from ..scoring.metrics import accuracy, metric_named
from ..tasks import ModelSpec, Outcome, Task

# What is kept of each row for the figures.
_MOST_PLOTTED_FEATURES = 200
_MOST_PLOTTED_ROWS = 5000
_MOST_TRACE_POINTS = 400


def unsolved(status: Status, message: str, solver_status: str = "not run") -> Outcome:
    return {"row": {"status": status.value, "solver_status": solver_status, "message": message}}


def outcomes(task: Task, data: Dataset) -> Iterator[tuple[int, Outcome]]:
    """Each outcome with its position in `task.values`, as soon as it exists. Trouble costs one row."""
    if task.solver_code is None:
        _warm_up(task.solver)
    waiting = dict(enumerate(task.values))
    while waiting:
        positions = list(waiting)[: None if task.warm_start else 1]
        try:
            for index, outcome in _PathFit(
                replace(task, values=tuple(map(waiting.get, positions))), data
            ).run():
                del waiting[positions[index]]
                yield positions[index], outcome
        except Exception as error:  # A user's formulation may raise anything.
            if len(positions) > 1 and not isinstance(error, UnsupportedError):
                task = replace(task, warm_start=False)  # One at a time shows which rows are at fault.
                continue
            status = Status.UNSUPPORTED if isinstance(error, UnsupportedError) else Status.FAILED
            ours = isinstance(error, InputError | UnsupportedError)
            for position in waiting.keys() & positions:
                del waiting[position]
                yield position, unsolved(status, str(error) if ours else f"{type(error).__name__}: {error}")


def _thinned(points: list[Any]) -> list[Any]:
    """Evenly, on a logarithmic axis."""
    places = np.geomspace(1, max(len(points), 1), _MOST_TRACE_POINTS).round().astype(int) - 1
    return [points[place] for place in np.unique(places)[: len(points)]]


def _own_objective(model: Model, solved: Solved) -> Outcome:
    """What the solver's answer is worth in the problem that it solved, with all rounding in its favour."""
    best, objective, lower = solved.best, solved.result.objective, solved.result.lower_bound
    if best is None or objective is None or not best.upper or best.moved or solved.result.upper_bound is None:
        return {}
    allowance = best.allowance * abs(objective / best.upper)
    if best.candidate.dual or model.sign < 0:
        return {} if lower is None else {"at_most": lower + allowance}
    return {"at_least": objective - allowance}


@cache
def _warm_up(solver: str) -> None:
    """A solver's first call loads its libraries, which is no part of any row's time."""
    X, y = np.array([[0.0], [1.0], [2.0], [3.0]]), np.array([0, 1, 0, 1])
    for factory in (soft_margin, logistic, hard_margin):
        with suppress(UnsupportedError):
            solve(factory(X, y), solver, max_iter=5)


@lru_cache(maxsize=4)
def _held_out(labels: bytes, folds: int, seed: int, draws: int) -> list[Array]:
    from sklearn.model_selection import RepeatedStratifiedKFold

    y = np.frombuffer(labels, dtype=int)
    return [
        test
        for _, test in RepeatedStratifiedKFold(n_splits=folds, n_repeats=draws, random_state=seed).split(y, y)
    ]


@dataclass(frozen=True, eq=False)
class _Split:
    """Scaled rows to train on, and to test on."""

    X: Matrix
    y: Array
    X_test: Matrix | None
    y_test: Array | None
    scaling: Scaling | None

    @classmethod
    def of(cls, data: Dataset, task: Task) -> "_Split":
        model, scale, fold = task.model, task.scale, task.fold
        X, y, X_test, y_test = data.X, data.y, data.X_test, data.y_test
        if fold is not None:
            draws = fold.number // fold.folds + 1
            test = _held_out(data._places(y).tobytes(), fold.folds, fold.seed, draws)[fold.number]
            train = np.setdiff1d(np.arange(len(y)), test)
            X = X[:, train] if isinstance(model.kernel, Precomputed) else X
            X, y, X_test, y_test = X[train], y[train], X[test], y[test]
        if scale is None:
            return cls(X, y, X_test, y_test, None)
        scaling = fit_scaling(
            scale,
            X,
            model.intercept
            and model.code is None
            and model.kernel.ignores_shifts
            and task.backend.ignores_shifts,
        )
        return cls(scaling.apply(X), y, None if X_test is None else scaling.apply(X_test), y_test, scaling)


class _PathFit:
    def __init__(self, task: Task, data: Dataset) -> None:
        self.task, self.data = task, data
        self.split = _Split.of(data, task)
        self.references: dict[float | None, tuple[Hyperplane | None, str]] = {}

    def run(self) -> Iterator[tuple[int, Outcome]]:
        if self.task.repeats is None:
            for model, regularisation, solved in self._solves():
                yield solved.place, self._outcome(model, regularisation, solved)
            return
        first = list(self._solves())
        times = [
            [result_fields(solved.result) for *_, solved in self._solves()] for _ in range(self.task.repeats)
        ]
        for (model, regularisation, solved), *runs in zip(first, *times, strict=True):
            outcome = self._outcome(model, regularisation, solved)
            outcome["row"] |= {name: statistics.median(run[name] for run in runs) for name in TIMES}
            yield solved.place, outcome

    def _solves(self) -> Iterator[tuple[Model, Regularisation, Solved]]:
        task = self.task
        model, regularisations = self._built(task.model, task.grid, task.values)
        for solved in results_along(model, regularisations, task.backend, task.settings):
            yield model, regularisations[solved.place], solved

    def _built(
        self, spec: ModelSpec, grid: str, values: tuple[float | None, ...]
    ) -> tuple[Model, list[Regularisation]]:
        model = spec.build(self.split.X, self.split.y)
        if model.regularisation.absent:
            return model, [NO_LAMBDA] * len(values)
        return model, [
            regularisation_of(model.regularisation.weighs_penalty, **{grid: value}) for value in values
        ]

    def _signs(self, y: Array) -> Array:
        return np.where(y == self.data.positive, 1, -1)

    def _outcome(self, model: Model, regularisation: Regularisation, solved: Solved) -> Outcome:
        task, split, result = self.task, self.split, solved.result
        row = (
            result_fields(result)
            | regularisation_fields(regularisation)
            | kernel_fields(model.kernel)
            | {"loss": result.loss}
        )
        outcome: Outcome = {"row": row} | _own_objective(model, solved)
        if task.settings.trace:
            points = [(*point, count) for point, count in zip(result.trace, solved.iterations, strict=True)]
            outcome |= {"trace": _thinned(points), "optimum": solved.optimum}
        classifier = result._classifier
        if classifier is None:
            return outcome
        if split.y_test is not None:
            y_test, scores = self.data._places(split.y_test), result.decision_function(split.X_test)
            if task.fold is not None:
                return {
                    "row": {
                        "status": result.status,
                        "cv_score": metric_named(task.fold.metric)(classifier, scores, y_test),
                    }
                }
            row["test_accuracy"] = accuracy(classifier, scores, y_test)
        row["train_accuracy"] = accuracy(
            classifier, result.decision_function(split.X), self.data._places(split.y)
        )
        if task.reference is not None:
            outcome |= self._compared(row, regularisation, result)
        n, d = split.X.shape
        if result.w is not None and not model.multiclass and d <= _MOST_PLOTTED_FEATURES:
            outcome["w"] = result.w.tolist()
        if task.keep_model or (d == 2 and n <= _MOST_PLOTTED_ROWS and model.kernel.name != "callable"):
            outcome["model"] = encode(result._with_classifier(scaling=split.scaling))
        return outcome

    def _compared(self, row: dict[str, Any], regularisation: Regularisation, result: Result) -> Outcome:
        reference, X, y = self.task.reference, self.split.X, self._signs(self.split.y)
        assert reference is not None
        grid, value = ("C", regularisation.C) if reference.follows else (reference.grid, reference.value)
        if value == np.inf:
            return {}
        if value not in self.references:
            model, regularisations = self._built(reference.model, grid, (value,))
            settings = Settings(
                time_limit=self.task.settings.time_limit, memory_mb=self.task.settings.memory_mb
            )
            solved = next(results_along(model, regularisations, "auto", settings)).result
            trusted = solved.status in TRUSTED
            self.references[value] = Hyperplane.of(solved, X, y) if trusted else None, solved.status
        (target, status), own = self.references[value], Hyperplane.of(result, X, y)
        if target is None:
            return {
                "remark": f"nothing is compared with {reference.model.formulation}, whose status is {status}"
            }
        if own is not None:
            row |= {
                "angle": own.angle(target),
                "distance": own.distance(target),
                "margin_ratio": own.margin_ratio(target),
            }
        return {}
