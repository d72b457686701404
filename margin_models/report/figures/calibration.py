"""Whether the probabilities are as frequent as they say."""

import numpy as np

from ...linalg.arrays import Array
from ...study.record import StudyRecord
from ...study.scoring.predictions import Predictions
from ...utils.plotting import FAINT, MOST_PANELS, Plot, add_legend, cut_short, panels, plain
from .held_out import (
    BinaryPredictions,
    against_the_rest,
    every_prediction,
    has_seeds,
    held_out_caption,
    held_out_panels,
)
from .palette import model_looks

_BINS = 10


def calibration(study: StudyRecord) -> Plot | None:
    candidates = held_out_panels(study, lambda predictions: predictions.log_probabilities is not None)
    shown = candidates[:MOST_PANELS]
    if not shown:
        return None
    styles = model_looks(study)
    figure, grid = panels(len(shown))
    handles = {}
    for axes, panel in zip(grid, shown, strict=True):
        for name, seeds in panel.by_model.items():
            (handles[name],) = axes.plot(*_reliability(seeds), **styles[name])
        end = max(axes.dataLim.x1, axes.dataLim.y1)  # With a rare class, every bin is far below 1.
        axes.plot([0, end], [0, end], **FAINT)
        axes.set(title=plain(panel.title), xlabel="predicted probability", ylabel="observed frequency")
    add_legend(figure, handles)
    caption = (
        f"Calibration of the models that give probabilities, in {_BINS} bins of about equally many rows."
    )
    if any(len(predictions.labels) > 2 for predictions in every_prediction(shown)):
        caption += " Of many classes, each row counts with its likeliest one."
    if has_seeds(shown):
        caption += " The seeds are taken together."
    return Plot(figure, caption + held_out_caption(study, shown) + cut_short(len(shown), len(candidates)))


def _forecasts(predictions: Predictions) -> BinaryPredictions:
    """Were every one of many classes counted, the unlikely ones would fill all the bins but the last."""
    probabilities = np.asarray(predictions.probabilities)
    first, *others = against_the_rest(predictions, probabilities)
    if not others:
        return first
    return BinaryPredictions(
        predictions.y == probabilities.argmax(axis=1), probabilities.max(axis=1), first.weights
    )


def _reliability(seeds: list[Predictions]) -> tuple[Array, Array]:
    """Each bin's mean probability, and its share of positive rows."""
    parts = list(map(_forecasts, seeds))
    is_positive, probabilities, weights = map(np.concatenate, zip(*parts, strict=True))
    edges = np.quantile(probabilities, np.linspace(0, 1, _BINS + 1))
    bins = np.searchsorted(edges[1:-1], probabilities)
    totals = np.bincount(bins, weights)
    filled = totals > 0
    expected = np.bincount(bins, weights * probabilities)[filled] / totals[filled]
    observed = np.bincount(bins, weights * is_positive)[filled] / totals[filled]
    return expected, observed
