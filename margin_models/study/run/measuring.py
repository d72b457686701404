"""A fitted model's scores, as an outcome holds them."""

from collections.abc import Iterable

import numpy as np

from ...data import Dataset
from ...numerics.arrays import Array
from ...results.result import Result
from ..code import Code
from ..scoring.folds import LOO
from ..scoring.metrics import Undefined, metric_of
from ..scoring.predictions import Predictions
from ..tasks import Outcome, Task
from .keys import users_code_in

_FIRST_ROWS = 20  # Their scores show a resumed run whether it still has the same classifier.


def fold_outcome(task: Task, result: Result, rows: Dataset, scores: Array | None) -> Outcome:
    """`scores` are those of the test rows, and None if there is no classifier."""
    if scores is None:
        return {"row": {"status": result.status, "message": result.message}}
    if task.threshold is not None:
        result = result._with_classifier(threshold=task.threshold)
    return outcome_of_predictions(task, result.status, Predictions.by(result, rows, scores))


def outcome_of_predictions(task: Task, status: str, said: Predictions) -> Outcome:
    fold = task.fold or task.outer
    assert fold is not None
    outcome: Outcome = {"row": {"status": status}} | _measured(fold.metrics, said)
    if users_code_in(task):
        outcome["first_scores"] = said.scores[:_FIRST_ROWS].tolist()
    if task.keep_scores or fold.folds == LOO:
        outcome |= {"held_out": said.scores.tolist(), "predicted": said.predicted.tolist()}
        if said.log_probabilities is not None:
            outcome["log_probabilities"] = said.log_probabilities.tolist()
    return outcome


def add_scores(
    outcome: Outcome, task: Task, result: Result, rows: Dataset, predicted: Array, test_scores: Array | None
) -> None:
    """To the outcome of a row. `predicted` has the class of each training row."""
    row = outcome["row"]
    row["train_accuracy"] = float(np.average(predicted == rows._places(rows.y), weights=rows.weights))
    if users_code_in(task):
        scores = result.decision_function(rows.X[:_FIRST_ROWS]) if test_scores is None else test_scores
        outcome["first_scores"] = scores[:_FIRST_ROWS].tolist()
    if test_scores is not None:
        measured = _measured(["accuracy", *task.test_metrics], Predictions.by(result, rows, test_scores))
        row |= {f"test_{name}": score for name, score in measured.pop("scores").items()}
        outcome |= measured


def _measured(metrics: Iterable[str | Code], said: Predictions) -> Outcome:
    """A metric that these rows do not define costs the others nothing."""
    measured: Outcome = {"scores": {}}
    for metric in map(metric_of, metrics):
        try:
            measured["scores"][metric.name] = metric(said)
        except Undefined as reason:
            measured.setdefault("undefined", {})[metric.name] = str(reason)
    return measured
