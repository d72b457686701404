"""ROC and precision-recall curves, with the areas under them."""

from collections.abc import Callable
from statistics import fmean
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from sklearn import metrics

from ...linalg.arrays import Array
from ...study.record import StudyRecord
from ...study.scoring.predictions import Predictions
from ...utils.plotting import FAINT, MOST_PANELS, Plot, cut_short, panels, plain
from .held_out import (
    BinaryPredictions,
    against_the_rest,
    every_prediction,
    has_seeds,
    held_out_caption,
    held_out_panels,
)
from .palette import model_looks

_STEPS = np.linspace(0, 1, 501)  # at which several curves are averaged


class _Curve(NamedTuple):
    x: Array  # ascending
    y: Array
    area: float


def _roc_curve(rows: BinaryPredictions) -> _Curve:
    x, y, _ = metrics.roc_curve(rows.is_positive, rows.scores, sample_weight=rows.weights)
    return _Curve(x, y, metrics.auc(x, y))


def _precision_recall_curve(rows: BinaryPredictions) -> _Curve:
    """In steps, so that the area beneath it is the average precision."""
    precision, recall, _ = metrics.precision_recall_curve(
        rows.is_positive, rows.scores, sample_weight=rows.weights
    )
    area = metrics.average_precision_score(rows.is_positive, rows.scores, sample_weight=rows.weights)
    return _Curve(recall[::-1].repeat(2)[1:-1], precision[-2::-1].repeat(2), area)


def _mean_curve(curves: list[_Curve]) -> _Curve:
    if len(curves) == 1:
        return curves[0]
    heights = np.mean([np.interp(_STEPS, curve.x, curve.y) for curve in curves], axis=0)
    start = fmean(curve.y[0] for curve in curves)
    return _Curve(np.r_[0, _STEPS], np.r_[start, heights], fmean(curve.area for curve in curves))


def _with_areas(
    study: StudyRecord,
    ranking: Callable[[str, Predictions], Array],
    curve_of: Callable[[BinaryPredictions], _Curve],
    finish: Callable[[Axes, list[BinaryPredictions]], None],
    caption: str,
) -> Plot | None:
    """`ranking` gives what a model's rows are ordered by, as in the metric that the area is.

    `finish` labels a panel, and draws what chance would give on its rows.
    """
    candidates = held_out_panels(study, lambda predictions: predictions.has_every_class)
    shown = candidates[:MOST_PANELS]
    if not shown:
        return None
    styles = model_looks(study)
    most_models = max(len(panel.by_model) for panel in shown)
    figure, grid = panels(len(shown), height=3.1 + 0.16 * most_models)
    for axes, panel in zip(grid, shown, strict=True):
        lines = {}
        for name, seeds in panel.by_model.items():
            parts = [
                part
                for predictions in seeds
                for part in against_the_rest(predictions, ranking(name, predictions))
            ]
            curve = _mean_curve(list(map(curve_of, parts)))
            (line,) = axes.plot(curve.x, curve.y, color=styles[name]["color"])
            lines[f"{plain(name, width=40)}: area {curve.area:.3f}"] = line
        finish(axes, parts)
        axes.set(title=plain(panel.title), xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        axes.legend(lines.values(), lines, loc="upper center", bbox_to_anchor=(0.5, -0.2))
    averaged = ["the seeds"] if has_seeds(shown) else []
    if any(len(predictions.labels) > 2 for predictions in every_prediction(shown)):
        averaged.append("the classes, each against the rest")
    if averaged:
        caption += f" Each curve is the mean over {' and '.join(averaged)}."
    return Plot(figure, caption + held_out_caption(study, shown) + cut_short(len(shown), len(candidates)))


def roc(study: StudyRecord) -> Plot | None:
    best = (pair for models in study.best.values() for pair in models.items())
    by_platt = {name for name, result in best if result._fitted.platt is not None}

    def ranking(name: str, predictions: Predictions) -> Array:
        """With many classes, a model's own probabilities."""
        if predictions.scores.ndim == 1 or predictions.log_probabilities is None or name in by_platt:
            return predictions.scores
        return predictions.log_probabilities

    def finish(axes: Axes, _: list[BinaryPredictions]) -> None:
        axes.plot([0, 1], [0, 1], **FAINT)
        axes.set(xlabel="false positive rate", ylabel="true positive rate")

    return _with_areas(study, ranking, _roc_curve, finish, "ROC curves, with the area under each.")


def precision_recall(study: StudyRecord) -> Plot | None:
    def finish(axes: Axes, parts: list[BinaryPredictions]) -> None:
        axes.axhline(fmean(np.average(part.is_positive, weights=part.weights) for part in parts), **FAINT)
        axes.set(xlabel="recall", ylabel="precision")

    caption = (
        "Precision against recall. The area is the average precision, "
        "and the dashed line is the share of positive rows."
    )
    return _with_areas(
        study, lambda _, predictions: predictions.scores, _precision_recall_curve, finish, caption
    )
