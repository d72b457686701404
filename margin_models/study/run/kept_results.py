"""Which Results a study keeps, in memory and in its store. A kernel's may be as large as its data."""

from typing import Any

import cloudpickle
import numpy as np

from ...data import Dataset
from ...linalg.arrays import stored
from ...results.pipeline import can_be_saved
from ...results.result import Result, decode, encode
from ..outcome import Outcome
from ..split import Prepared
from ..tasks import Task

_SHARE_OF_MEMORY = 0.1
_MOST_STORED_BYTES = 250_000  # Writing more as JSON would take longer than most solves.
_BYTES_OF_ANY_RESULT = 3000


def allowance(task: Task) -> float:
    """The bytes that all of a study's kept Results may take."""
    return _SHARE_OF_MEMORY * task.settings.memory


def keep_result(outcome: Outcome, task: Task, result: Result, prepared: Prepared) -> None:
    """Put it into the outcome, if it is asked for or small."""
    size = _bytes_of(result) + sum(len(cloudpickle.dumps(step)) for step in prepared.steps)
    if task.keep_model or size <= _SHARE_OF_MEMORY * allowance(task):
        outcome.result = prepared.for_raw_rows(result)
        outcome.size = size


def _bytes_of(result: Result) -> int:
    if not can_be_saved(result):
        return len(cloudpickle.dumps(result))
    values = [*vars(result).values(), *(result.variables or {}).values(), *(result.duals or ())]
    size = _BYTES_OF_ANY_RESULT + sum(value.nbytes for value in values if isinstance(value, np.ndarray))
    if result._classifier is not None and result._classifier.support_points is not None:
        size += stored(result._classifier.support_points).nbytes
    return size + sum(_BYTES_OF_ANY_RESULT + getattr(part.alpha, "nbytes", 0) for part in result.parts)


def trained_model(outcome: Outcome, data: Dataset) -> Result:
    """The model that an outcome kept, with what it must know to read files like its training file."""
    result = outcome.result if outcome.model is None else decode(outcome.model)
    assert result is not None
    if result._classifier is None:
        return result
    return result._with_classifier(
        layout=data._layout, feature_names=data.feature_names, loaded=data._preparation
    )


def encoded_result(outcome: Outcome, task: Task) -> dict[str, Any] | None:
    """Its Result for the store, which holds no pickle, since reading one runs code."""
    result = outcome.result
    if result and can_be_saved(result) and (task.keep_model or outcome.size <= _MOST_STORED_BYTES):
        return encode(result)
    return None
