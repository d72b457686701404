"""Each model's scores on the test rows, with their intervals."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ...data import Dataset
from ...results.pipeline import with_prepared_rows
from ...results.result import Result
from ...utils.library_warnings import recorded_warnings
from ..record_types import HoldoutRecord
from ..scoring.guessing import best_guess
from ..scoring.intervals import interval
from ..scoring.metrics import Metric, Undefined
from ..scoring.predictions import Predictions, as_table


@dataclass
class Tested:
    records: list[HoldoutRecord] = field(default_factory=list)
    said: dict[str, Predictions] = field(default_factory=dict)
    predictions: list[pd.DataFrame] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def tested_on(data: Dataset, models: dict[str, Result], metrics: list[Metric]) -> Tested:
    tested = Tested()
    for name, model in models.items():
        with recorded_warnings():  # Noisy test rows are known not to be scaled already.
            bare, rows = with_prepared_rows(model, data.X_test)
        said = Predictions.by(bare, replace(data, X_test=rows))
        for metric in metrics:
            record = HoldoutRecord(data=data.name, name=name, metric=metric.name)
            record |= dict.fromkeys(("score", "low", "high", "interval"))
            try:
                record["score"] = metric(said)
                low, high, method = interval(metric, said)
                record |= {"low": low, "high": high, "interval": method.value}
            except Undefined as reason:
                lacking = "score" if record.score is None else f"interval for {metric.title}"
                tested.warnings.append(f"{name} has no {lacking} on the test rows: {reason}")
            tested.records.append(record)
        if model._fitted.platt is not None:
            said = replace(said, log_probabilities=model._fitted.log_probabilities(said.scores))
        tested.said[name] = replace(said, X=None, result=None)
        numbers = np.arange(len(said.y)) if data._test_numbers is None else data._test_numbers
        tested.predictions.append(as_table(said, data.name, name, None, numbers))
    return tested


def guessing_on_test_rows(data: Dataset, metric: Metric) -> float | None:
    truth = Predictions.of_test_rows(data, predicted=None, scores=None)
    training = Predictions.of_training_rows(data, predicted=None, scores=None)
    return metric.or_none(truth.guessed(best_guess(metric, training)))
