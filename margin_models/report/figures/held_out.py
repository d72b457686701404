"""ROC, confusion and calibration, from the scores of rows that were held out."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import calibration as calibrating
from sklearn import metrics

from ...numerics.arrays import Array
from ...plumbing.canvas import MOST_PANELS, Plot, add_legend, cut_short, looks, panels, plain
from ...study.scoring.predictions import Predictions
from ...study.study import Study
from ..labels import Labels

Curve = Callable[[Array, Predictions, Array | None], tuple[Array, Array] | None]


def _source(study: Study) -> str:
    if study.comparison:
        return " From the outer folds of the first draw."
    return " From the folds that chose the setting, which flatters it a little."


def _pooled(truth: Array, values: Array, weights: Array | None) -> tuple[Array, Array, Array | None]:
    """With many classes, each row counts once for each class against the rest."""
    if truth.shape[1] == 2:
        of_positive = values if values.ndim == 1 else values[:, 1]
        return truth[:, 1], of_positive, weights
    if weights is not None:
        weights = np.repeat(weights, truth.shape[1])
    return truth.ravel(), values.ravel(), weights


def _curves(study: Study, curve: Curve, names: tuple[str, str], caption: str, **style: Any) -> Plot | None:
    by_data: dict[str, dict[str, Any]] = {}
    for name, models in study._held_out.items():
        for model, held_out in models.items():
            truth = held_out.y[:, None] == np.arange(len(held_out.labels))
            if (points := curve(truth, held_out, held_out.weights)) is not None:
                by_data.setdefault(name, {})[model] = points
    if not by_data:
        return None
    figure, grid = panels(min(len(by_data), MOST_PANELS), per_row=2 if len(by_data) in (2, 4) else 3)
    styles = looks(model for curves in by_data.values() for model in curves)
    handles = {}
    for axes, (name, curves) in zip(grid, by_data.items(), strict=False):
        axes.plot([0, 1], [0, 1], color="0.7", linewidth=0.8, linestyle="--")
        for model, points in curves.items():
            (handles[model],) = axes.plot(*points, **styles[model] | style)
        axes.set(title=plain(name), xlabel=names[0], ylabel=names[1], aspect="equal")
    add_legend(figure, handles)
    return Plot(figure, caption + _source(study) + cut_short(len(grid), len(by_data)))


def roc(study: Study, labels: Labels) -> Plot | None:
    def curve(truth: Array, held_out: Predictions, weights: Array | None) -> tuple[Array, Array]:
        positive, scores, weights = _pooled(truth, held_out.scores, weights)
        false_positives, true_positives, _ = metrics.roc_curve(positive, scores, sample_weight=weights)
        return false_positives, true_positives

    caption = "ROC curves; many classes are pooled, each against the rest."
    return _curves(study, curve, ("false positive rate", "true positive rate"), caption, marker="")


def calibration(study: Study, labels: Labels) -> Plot | None:
    def curve(truth: Array, held_out: Predictions, weights: Array | None) -> tuple[Array, Array] | None:
        if held_out.probabilities is None:
            return None
        positive, predicted, _ = _pooled(truth, held_out.probabilities, None)
        observed, expected = calibrating.calibration_curve(
            positive, predicted.clip(0, 1), n_bins=10, strategy="quantile"
        )
        return expected, observed

    caption = "Calibration of the models that give probabilities, in ten bins of equally many rows."
    return _curves(study, curve, ("predicted probability", "observed frequency"), caption)


def confusion(study: Study, labels: Labels) -> Plot | None:
    cases = [(name, *model) for name, models in study._held_out.items() for model in models.items()]
    if not cases:
        return None
    figure, grid = panels(min(len(cases), MOST_PANELS), height=2.5, per_row=2 if len(cases) in (2, 4) else 3)
    for axes, (name, model, held_out) in zip(grid, cases, strict=False):
        _matrix(axes, held_out)
        axes.set_title(plain(f"{name}: {model}", width=30))
    return Plot(figure, "Confusion matrices." + _source(study) + cut_short(len(grid), len(cases)))


def _matrix(axes: Any, said: Predictions) -> None:
    counts = said.confusion
    axes.imshow(counts, cmap="Blues", vmin=0)
    if len(counts) <= 10:
        for (true, predicted), count in np.ndenumerate(counts):
            colour = "white" if count > 0.6 * counts.max() else "black"
            size = 8 if len(counts) < 6 else 5
            axes.text(predicted, true, f"{count:.5g}", ha="center", va="center", color=colour, fontsize=size)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks(range(len(counts)), [plain(label, width=10) for label in said.labels], fontsize=7)
    axes.set(xlabel="predicted", ylabel="true")
    axes.grid(False)
