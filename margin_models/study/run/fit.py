"""Where one task is solved and scored. This runs in a worker process, or in the caller's own."""

import statistics
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from ...data import Dataset
from ...errors import UnsupportedError
from ...formulations import BuiltIn, Model
from ...formulations.factories import hard_margin, logistic, soft_margin
from ...formulations.kernel_memory import holds_its_kernel
from ...linalg.arrays import Array, Matrix
from ...problem.kernel_matrix import kernel_block
from ...problem.regularisation import NO_LAMBDA, Regularisation, regularisation_of
from ...results.hyperplane import Hyperplane
from ...results.result import TRUSTED, Result
from ...solvers import Settings
from ...solving.leave_one_out import LeftOut
from ...solving.solve import Solved, results_along, solve
from ...utils.panics import panics_as_errors
from ..model_spec import ModelSpec
from ..outcome import Outcome
from ..row_fields import TIMES
from ..rows import kernel_fields, regularisation_fields, result_fields
from ..scoring.pooling import less_own_terms
from ..split import prepared_rows
from ..tasks import Task
from .estimator_fits import estimator_outcome
from .failures import outcome_of_error
from .fold_scores import add_scores, fold_outcome, reference_scores
from .kept_results import keep_result, trained_model
from .loo_shortcut import all_rows, shares_one_problem
from .small_folds import outcomes_together

# What is kept of each row for the figures.
_MOST_PLOTTED_FEATURES = 200
_MOST_LEADING_WEIGHTS = 60  # of wider data
_MOST_TRACE_POINTS = 400


def outcomes(task: Task, data: Dataset) -> Iterator[tuple[int, Outcome]]:
    """Each outcome with its position in `task.values`, as soon as it exists. Trouble costs one row."""
    if not (task.solver_code or task.model.estimator or task.fold or task.outer):
        _warm_up(task.solver)
    waiting = dict(enumerate(task.values))
    while waiting:
        positions = list(waiting) if task.warm_start else [next(iter(waiting))]
        path = replace(task, values=tuple(waiting[position] for position in positions))
        try:
            with panics_as_errors():
                for index, outcome in _fitted(path, data):
                    del waiting[positions[index]]
                    yield positions[index], outcome
        except Exception as error:  # A user's formulation may raise anything.
            if len(positions) > 1 and not isinstance(error, UnsupportedError):
                task = replace(task, warm_start=False)  # One at a time shows which rows are at fault.
                continue
            for position in waiting.keys() & positions:
                del waiting[position]
                yield position, outcome_of_error(error)


def _fitted(task: Task, data: Dataset) -> Iterator[tuple[int, Outcome]]:
    if task.model.estimator:
        return enumerate([estimator_outcome(task, data)])
    if not (task.fold and shares_one_problem(task, data)):
        return _PathFit(task, data).run()
    row = task.fold.number
    # The features are not copied, since the folds bring their scores.
    rows = replace(
        data, y=np.delete(data.y, row), X_test=None, y_test=data.y[[row]], _test_weights=None, columns_test={}
    )
    return enumerate(
        fold_outcome(task, fold.result, rows, fold.score, partial(_reference_scores_of, fold))
        for fold in all_rows(task, data).without(row)
    )


def _reference_scores_of(fold: LeftOut) -> Array:
    return less_own_terms(fold.training_scores, fold.result._fitted.kernel, fold.weights)


def _thinned(points: list[Any]) -> list[Any]:
    """Evenly, on a logarithmic axis."""
    places = np.geomspace(1, max(len(points), 1), _MOST_TRACE_POINTS).round().astype(int) - 1
    return [points[place] for place in np.unique(places)[: len(points)]]


def _add_worth_of_answer(outcome: Outcome, model: Model, solved: Solved) -> None:
    """What the solver's answer is worth in the problem that it solved, with all rounding in its favour."""
    best = solved.best
    result = solved.result
    if best is None or not best.upper or best.moved or result.objective is None or result.upper_bound is None:
        return
    allowance = best.allowance * abs(result.objective / best.upper)
    if not (best.candidate.dual or model.sign < 0):
        outcome.at_least = result.objective - allowance
    elif result.lower_bound is not None:
        outcome.at_most = result.lower_bound + allowance


def _add_plotted_weights(outcome: Outcome, w: Array) -> None:
    if len(w) <= _MOST_PLOTTED_FEATURES:
        outcome.w = w.tolist()
    else:
        leading = np.argpartition(-np.abs(w), _MOST_LEADING_WEIGHTS)[:_MOST_LEADING_WEIGHTS]
        outcome.leading = leading.tolist(), w[leading].tolist()


def _is_a_kernel_machine(model: Model) -> bool:
    return isinstance(model, BuiltIn) and not model.linear and model.kernel.known_definite


def _training_scores(model: Model, solved: Solved, X: Matrix) -> Array:
    """The certificate has computed them, unless some rows have no weight."""
    margins = solved.best.margins if solved.best else None
    if margins is None or len(margins) < X.shape[0] or not _is_a_kernel_machine(model):
        return solved.result.decision_function(X)
    return model.data.y * margins


@cache
def _warm_up(solver: str) -> None:
    """A solver's first call loads its libraries, which is no part of any row's time."""
    X = np.array([[0.0], [1.0], [2.0], [3.0]])
    y = np.array([0, 1, 0, 1])
    for factory in (soft_margin, logistic, hard_margin):
        with suppress(UnsupportedError):
            solve(factory(X, y), solver, max_iter=5)


def results_of(task: Task, data: Dataset) -> list[Result]:
    """The task solved here, with each Result whole."""
    by_position = dict(_fitted(replace(task, keep_model=True, repeats=None, reference=None), data))
    return [trained_model(by_position[position], data) for position in sorted(by_position)]


class _PathFit:
    def __init__(self, task: Task, data: Dataset) -> None:
        self.task = task
        self.data = data
        self.prepared = prepared_rows(data, task)
        self.split = self.prepared.rows
        self.spec = self.prepared.model
        self.references: dict[float | None, tuple[Hyperplane | None, str]] = {}
        self.test_kernel: Array | None = None  # against the training rows

    def run(self) -> Iterator[tuple[int, Outcome]]:
        task = self.task
        if task.repeats is not None:
            yield from self._with_median_times(task.repeats)
            return
        model, regularisations = self._built(self.spec, task.grid, task.values)
        if together := outcomes_together(task, self.split, model, regularisations):
            yield from together.items()  # `outcomes` asks again for any that are left.
            return
        for solved in results_along(model, regularisations, task.backend, task.settings):
            yield solved.place, self._outcome(model, regularisations[solved.place], solved)

    def _with_median_times(self, repeats: int) -> Iterator[tuple[int, Outcome]]:
        first = list(self._solves())
        times = [[result_fields(solved.result) for *_, solved in self._solves()] for _ in range(repeats)]
        for (model, regularisation, solved), *runs in zip(first, *times, strict=True):
            outcome = self._outcome(model, regularisation, solved)
            outcome.row |= {name: statistics.median(run[name] for run in runs) for name in TIMES}
            yield solved.place, outcome

    def _solves(self) -> Iterator[tuple[Model, Regularisation, Solved]]:
        task = self.task
        model, regularisations = self._built(self.spec, task.grid, task.values)
        for solved in results_along(model, regularisations, task.backend, task.settings):
            yield model, regularisations[solved.place], solved

    def _built(
        self, spec: ModelSpec, grid: str, values: tuple[float | None, ...]
    ) -> tuple[Model, list[Regularisation]]:
        split = self.split
        if values == (None,) and spec.code and spec.arguments(split.columns).for_lambda:
            model = spec.build(split.X, split.y, split.weights, split.columns, lam=None)
            return model, [model.regularisation]
        model = spec.build(split.X, split.y, split.weights, split.columns)
        if model.regularisation.absent:
            return model, [NO_LAMBDA] * len(values)
        return model, [
            regularisation_of(model.regularisation.weighs_penalty, **{grid: value}) for value in values
        ]

    def _hyperplane(self, result: Result) -> Hyperplane | None:
        signs = np.where(self.split.y == self.data.positive, 1, -1)
        return Hyperplane.of(result, self.split.X, signs)

    def _outcome(self, model: Model, regularisation: Regularisation, solved: Solved) -> Outcome:
        task = self.task
        split = self.split
        result = solved.result
        if task.fold or task.outer:
            scores = self._test_scores(model, result) if result._classifier else None
            training = partial(self._reference_scores, model, solved)
            outcome = fold_outcome(task, result, split, scores, training)
            outcome.features = self._kept_features(result)
            return outcome
        row = (
            result_fields(result)
            | regularisation_fields(regularisation)
            | kernel_fields(model.kernel)
            | {"loss": result.loss}
        )
        outcome = Outcome(row)
        _add_worth_of_answer(outcome, model, solved)
        keep_result(outcome, task, result, self.prepared)
        if task.settings.trace:
            points = [(*point, count) for point, count in zip(result.trace, solved.iterations, strict=True)]
            outcome.trace = _thinned(points)
            outcome.optimum = solved.optimum
        classifier = result._classifier
        if classifier is None:
            return outcome
        predicted = classifier.classes_of(_training_scores(model, solved, split.X))
        test_scores = None if split.y_test is None else self._test_scores(model, result)
        add_scores(outcome, task, result, split, predicted, test_scores)
        if task.reference is not None:
            self._add_comparison(outcome, regularisation, result)
        if result.w is not None and (unpenalised := self.spec.unpenalised_features):
            outcome.only_unpenalised = not np.delete(classifier.weights, unpenalised, axis=-1).any()
        if result.w is not None and not (model.multiclass or self.prepared.steps or classifier.asymptote):
            _add_plotted_weights(outcome, result.w)
        return outcome

    def _reference_scores(self, model: Model, solved: Solved) -> Array:
        scores = None if model.multiclass else _training_scores(model, solved, self.split.X)
        return reference_scores(solved.result, self.split, scores)

    def _kept_features(self, result: Result) -> list[int] | None:
        if not self.task.keep_features or result.w is None:
            return None
        is_kept = np.atleast_2d(result._fitted.weights).any(axis=0)
        return self.prepared.features[is_kept].tolist()

    def _test_scores(self, model: Model, result: Result) -> Array:
        """A path's classifiers share their kernel values, where there is room for those."""
        X = self.split.X_test
        memory = self.task.settings.memory
        assert X is not None
        size = 8 * X.shape[0] * len(model.data.y)
        fits = holds_its_kernel(model, memory, for_a_path=True) and size <= memory / 10
        if not (_is_a_kernel_machine(model) and len(self.task.values) > 2 and fits):
            return result.decision_function(X)
        if self.test_kernel is None:
            operator = model.kernel.operator(X, model.support_points)
            self.test_kernel = kernel_block(operator, operator.left, operator.right)
        assert result.coefficients is not None
        return self.test_kernel @ result.coefficients[model.data.kept] + result.b

    def _add_comparison(self, outcome: Outcome, regularisation: Regularisation, result: Result) -> None:
        reference = self.task.reference
        assert reference is not None
        value = regularisation.C if reference.follows else reference.value
        if value == np.inf:
            return
        if value not in self.references:
            grid = "C" if reference.follows else reference.grid
            self.references[value] = self._solved_reference(reference.model, grid, value)
        target, status = self.references[value]
        if target is None:
            name = reference.model.formulation
            outcome.remark = f"nothing is compared with {name}, whose status is {status}"
            return
        hyperplane = self._hyperplane(result)
        if hyperplane is not None:
            outcome.row["angle"] = hyperplane.angle(target)
            outcome.row["distance"] = hyperplane.distance(target)
            outcome.row["margin_ratio"] = hyperplane.margin_ratio(target)
        if result.w is not None and len(target.u) == 2:
            outcome.reference_line = [*target.u.tolist(), target.b]

    def _solved_reference(
        self, spec: ModelSpec, grid: str, value: float | None
    ) -> tuple[Hyperplane | None, str]:
        model, regularisations = self._built(spec, grid, (value,))
        settings = Settings(time_limit=self.task.settings.time_limit, memory_mb=self.task.settings.memory_mb)
        result = next(results_along(model, regularisations, "auto", settings)).result
        hyperplane = self._hyperplane(result) if result.status in TRUSTED else None
        return hyperplane, result.status
