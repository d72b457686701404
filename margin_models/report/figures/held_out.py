"""The predictions for rows that were held out, gathered into the panels of a figure."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...linalg.arrays import Array
from ...study.record import StudyRecord
from ...study.scoring.predictions import Predictions
from ...utils.plotting import MOST_PANELS
from ..cases import cases_of

_TEST_ROWS = "test rows"


@dataclass(frozen=True)
class Panel:
    case: str
    rows: str  # which were held out
    by_model: dict[str, list[Predictions]]  # for each seed

    @property
    def title(self) -> str:
        return f"{self.case}: {self.rows}"


class BinaryPredictions(NamedTuple):
    is_positive: Array
    scores: Array
    weights: Array


def held_out_panels(study: StudyRecord, is_usable: Callable[[Predictions], bool] = bool) -> list[Panel]:
    """Where the folds and the test rows would take too many panels, the test rows stand alone."""
    folds = "folds"
    if study.about["select"]:
        folds = "outer folds" if study.comparison else "selection folds"
    found = []
    for case in cases_of(study):
        for rows, by_variant in ((folds, study._held_out), (_TEST_ROWS, study._tested)):
            by_model: dict[str, list[Predictions]] = {}
            for variant in case.variants:
                for name, predictions in by_variant.get(variant, {}).items():
                    if is_usable(predictions):
                        by_model.setdefault(name, []).append(predictions)
            if by_model:
                found.append(Panel(case.title, rows, by_model))
    return found if len(found) <= MOST_PANELS else one_for_each_case(found)


def one_for_each_case(panels: list[Panel]) -> list[Panel]:
    """One panel for each case: that of its test rows, if it has any."""
    return list({panel.case: panel for panel in panels}.values())


def held_out_caption(study: StudyRecord, shown: list[Panel]) -> str:
    caption = ""
    if any(panel.rows != _TEST_ROWS for panel in shown):
        caption += " The folds' predictions are pooled on one scale"
        if not study.comparison:
            caption += "; they chose the setting, which flatters it."
        else:
            evaluate = study.about["evaluate"]
            caption += ", of the first draw." if evaluate and evaluate["repeats"] > 1 else "."
    if any(predictions.weights is not None for predictions in every_prediction(shown)):
        caption += " Rows count by their weights."
    return caption


def every_prediction(shown: list[Panel]) -> Iterator[Predictions]:
    return (predictions for panel in shown for seeds in panel.by_model.values() for predictions in seeds)


def has_seeds(shown: list[Panel]) -> bool:
    return any(len(seeds) > 1 for panel in shown for seeds in panel.by_model.values())


def against_the_rest(predictions: Predictions, values: Array) -> list[BinaryPredictions]:
    """Of two classes, the positive alone. `values` has a column for each class, or is the positive's."""
    weights = np.ones(len(predictions.y)) if predictions.weights is None else predictions.weights
    if len(predictions.labels) == 2:
        return [BinaryPredictions(predictions.y == 1, values if values.ndim == 1 else values[:, 1], weights)]
    return [
        BinaryPredictions(predictions.y == place, column, weights) for place, column in enumerate(values.T)
    ]
