"""A fitted model's scores, as an outcome holds them."""

from collections.abc import Callable, Iterable

import numpy as np

from ...data import Dataset
from ...linalg.arrays import Array
from ...results.pipeline import EstimatorClassifier
from ...results.result import Result
from ..code import Code
from ..outcome import Outcome
from ..scoring.folds import LOO
from ..scoring.metrics import Undefined, metric_of
from ..scoring.pooling import ScoreScale, less_own_terms
from ..scoring.predictions import LEAST_PROBABILITY, Predictions
from ..tasks import Task
from .keys import users_code_in

_FIRST_ROWS = 20  # Their scores show a resumed run whether it still has the same classifier.
_MOST_CLASSES_BY_PAIRS = 10  # With more, the pairs are too many to store, and one vote matters less.


def fold_outcome(
    task: Task,
    result: Result,
    rows: Dataset,
    scores: Array | None,
    training: Callable[[], Array] | None = None,
) -> Outcome:
    """`scores` are those of the test rows, and None if there is no classifier.

    `training` gives the `reference_scores` of the training rows, where there is a quicker way to them.
    """
    if scores is None:
        return Outcome({"status": result.status, "message": result.message})
    predictions = Predictions.by(result, rows, scores)
    if not keeps_scores(task):
        return outcome_of_predictions(task, result.status, predictions)
    reference = training() if training else reference_scores(result, rows)
    threshold = task.standard_threshold
    if threshold is not None:
        if has_a_scale(result):  # The held-out rows have no part in this one.
            threshold = ScoreScale.of(reference, rows._places(rows.y)).cut_at(threshold)
        predictions = Predictions.by(result._with_classifier(threshold=threshold), rows, scores)
    outcome = outcome_of_predictions(task, result.status, predictions)
    outcome.threshold = threshold
    _add_for_pooling(outcome, result, rows, predictions, reference)
    return outcome


def _add_for_pooling(
    outcome: Outcome, result: Result, rows: Dataset, predictions: Predictions, reference: Array
) -> None:
    classifier = result._fitted
    scores = predictions.scores
    if _pools_pairs(result):
        scores = classifier.scores(rows.X_test)
        outcome.pair_scores = scores.tolist()
    if has_a_scale(result):
        outcome.scale = ScoreScale.of(reference, rows._places(rows.y), scores).as_json()
    if predictions.probabilities is not None:
        if not has_a_scale(result):
            probabilities = reference if reference.ndim > 1 else np.c_[1 - reference, reference]
        elif isinstance(classifier, EstimatorClassifier):
            probabilities = classifier.predict_proba(rows.X)
        else:
            probabilities = np.exp(classifier.log_probabilities(reference))
        shares = np.concatenate([probabilities, predictions.probabilities]).mean(axis=0)
        outcome.shares = np.maximum(shares, LEAST_PROBABILITY).tolist()


def _pools_pairs(result: Result) -> bool:
    """Each pair has its own intercept, so the votes are counted again once the pairs are on one scale."""
    return result._fitted.multiclass == "ovo" and len(result._fitted.labels) <= _MOST_CLASSES_BY_PAIRS


def keeps_scores(task: Task) -> bool:
    fold = task.fold or task.outer
    return task.keep_scores or (fold is not None and fold.folds == LOO)


def has_a_scale(result: Result) -> bool:
    """An estimator without a decision function scores by its probabilities, or by its classes."""
    classifier = result._fitted
    return not isinstance(classifier, EstimatorClassifier) or hasattr(
        classifier.estimator, "decision_function"
    )


def reference_scores(result: Result, rows: Dataset, scores: Array | None = None) -> Array:
    """Those of the training rows, as new rows' are compared with them. `scores` spares computing them."""
    classifier = result._fitted
    if classifier.multiclass == "ovo" and not _pools_pairs(result):
        return classifier.decision_function(rows.X)
    if scores is None:
        scores = classifier.scores(rows.X)
    return less_own_terms(scores, classifier.kernel, classifier.weights)


def outcome_of_predictions(task: Task, status: str, predictions: Predictions) -> Outcome:
    fold = task.fold or task.outer
    assert fold is not None
    scores, undefined = _measured(fold.metrics, predictions)
    outcome = Outcome({"status": status}, scores=scores, undefined=undefined)
    if users_code_in(task):
        outcome.first_scores = predictions.scores[:_FIRST_ROWS].tolist()
    if keeps_scores(task):
        outcome.held_out = predictions.scores.tolist()
        outcome.predicted = predictions.predicted.tolist()
        if predictions.log_probabilities is not None:
            outcome.log_probabilities = predictions.log_probabilities.tolist()
    return outcome


def add_scores(
    outcome: Outcome, task: Task, result: Result, rows: Dataset, predicted: Array, test_scores: Array | None
) -> None:
    """To the outcome of a row. `predicted` has the class of each training row."""
    row = outcome.row
    row["train_accuracy"] = float(np.average(predicted == rows._places(rows.y), weights=rows.weights))
    if task.keep_model and has_a_scale(result):
        outcome.scale = ScoreScale.of(reference_scores(result, rows), rows._places(rows.y)).as_json()
    if users_code_in(task):
        scores = result.decision_function(rows.X[:_FIRST_ROWS]) if test_scores is None else test_scores
        outcome.first_scores = scores[:_FIRST_ROWS].tolist()
    if test_scores is not None:
        predictions = Predictions.by(result, rows, test_scores)
        measured, outcome.undefined = _measured(["accuracy", *task.test_metrics], predictions)
        row |= {f"test_{name}": score for name, score in measured.items()}


def _measured(
    metrics: Iterable[str | Code], predictions: Predictions
) -> tuple[dict[str, float], dict[str, str]]:
    """By metric, the scores, and the reasons for those that these rows do not define."""
    scores = {}
    undefined = {}
    for metric in map(metric_of, metrics):
        try:
            scores[metric.name] = metric(predictions)
        except Undefined as reason:
            undefined[metric.name] = str(reason)
    return scores, undefined
