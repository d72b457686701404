"""Each model's scores on the test rows, with their intervals."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ...data import Dataset
from ...results.pipeline import with_prepared_rows
from ...results.result import Result
from ...utils.library_warnings import recorded_warnings
from ..record_types import HoldoutRecord
from ..scoring.baseline import best_constant
from ..scoring.intervals import interval
from ..scoring.metrics import Metric, Undefined
from ..scoring.predictions import Predictions, as_table


@dataclass
class HoldoutScores:
    records: list[HoldoutRecord] = field(default_factory=list)
    predictions: dict[str, Predictions] = field(default_factory=dict)
    tables: list[pd.DataFrame] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def score_on_test_rows(data: Dataset, models: dict[str, Result], metrics: list[Metric]) -> HoldoutScores:
    holdout = HoldoutScores()
    for name, model in models.items():
        with recorded_warnings():  # Noisy test rows are known not to be scaled already.
            bare, rows = with_prepared_rows(model, data.X_test)
        predictions = Predictions.by(bare, replace(data, X_test=rows))
        for metric in metrics:
            record = HoldoutRecord(data=data.name, name=name, metric=metric.name)
            record |= dict.fromkeys(("score", "low", "high", "interval"))
            try:
                record["score"] = metric(predictions)
                low, high, method = interval(metric, predictions)
                record |= {"low": low, "high": high, "interval": method.value}
            except Undefined as reason:
                lacking = "score" if record.score is None else f"interval for {metric.title}"
                holdout.warnings.append(f"{name} has no {lacking} on the test rows: {reason}")
            holdout.records.append(record)
        if model._fitted.platt is not None:
            predictions = replace(
                predictions, log_probabilities=model._fitted.log_probabilities(predictions.scores)
            )
        holdout.predictions[name] = replace(predictions, X=None, result=None)
        numbers = np.arange(len(predictions.y)) if data._test_numbers is None else data._test_numbers
        holdout.tables.append(as_table(predictions, data.name, name, None, numbers))
    return holdout


def baseline_on_test_rows(data: Dataset, metric: Metric) -> float | None:
    truth = Predictions.of_test_rows(data, predicted=None, scores=None)
    training = Predictions.of_training_rows(data, predicted=None, scores=None)
    return metric.or_none(truth.guessed(best_constant(metric, training)))
