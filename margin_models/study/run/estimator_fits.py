"""Where an estimator is fitted and scored, on the rows that our own models get."""

import statistics
from dataclasses import replace

from ...data import Dataset
from ...results.pipeline import EstimatorClassifier, PipelineResult
from ...solving.solve_count import SolveCount, counting_into
from ...utils import clock
from ...utils.library_warnings import recorded_warnings
from ...utils.polling import insisting_on_ctrl_c
from ..components import Component
from ..outcome import Outcome
from ..row_fields import TIMES
from ..rows import result_fields
from ..scoring.predictions import labels_of
from ..split import plain_labels, prepared_rows
from ..tasks import Task
from .estimator_solves import solve_fields
from .failures import outcome_of_error
from .fold_scores import add_scores, fold_outcome
from .kept_results import keep_result

_NO_PROOF_AS_A_WHOLE = "Each of its solves has a status of its own, but the method as a whole has no proof."


def estimator_outcome(task: Task, data: Dataset) -> Outcome:
    count = SolveCount()
    try:
        outcome = _scored_fit(task, data, count)
    except Exception as error:  # A solve that fell short may be the cause, so a failure keeps its count.
        outcome = outcome_of_error(error)
    outcome.row |= solve_fields(count)
    return outcome


def _scored_fit(task: Task, data: Dataset, count: SolveCount) -> Outcome:
    estimator = task.model.estimator
    assert estimator is not None
    prepared = prepared_rows(data, task)
    rows = prepared.rows
    with recorded_warnings() as warned:
        result = _fitted(estimator, rows, count)
    test_scores = None if rows.X_test is None else result.decision_function(rows.X_test)
    if task.fold or task.outer:
        return fold_outcome(task, result, rows, test_scores)
    outcome = Outcome(result_fields(result))
    keep_result(outcome, task, result, prepared)
    if task.repeats:
        with recorded_warnings():
            runs = [result_fields(_fitted(estimator, rows, SolveCount())) for _ in range(task.repeats)]
        outcome.row |= {name: statistics.median(run[name] for run in runs) for name in TIMES}
    if warned:  # Nothing else tells that it did not converge.
        outcome.remark = f"{estimator.name} warned: {warned[0].splitlines()[0]:.200}"
    add_scores(outcome, task, result, rows, rows._places(result.predict(rows.X)), test_scores)
    return outcome


def _fitted(component: Component, rows: Dataset, count: SolveCount) -> PipelineResult:
    estimator = component.made()
    X = rows.X.copy()  # An estimator may work in place.
    weighing = {} if rows.weights is None else {"sample_weight": rows.weights}
    started = clock.now()
    with insisting_on_ctrl_c(), counting_into(count):
        estimator.fit(X, plain_labels(rows.y), **weighing)
    seconds = clock.now() - started
    classifier = EstimatorClassifier.of(estimator, labels_of(rows), X.shape[1])
    result = PipelineResult.of_estimator(classifier, component.name, seconds)
    return replace(result, message=_NO_PROOF_AS_A_WHOLE) if count.solves else result
