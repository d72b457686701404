"""Pictures of one classifier."""

from dataclasses import replace
from typing import Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ..linalg.arrays import Array
from ..utils.plotting import COLOURS, looks, plain
from .classifier import Classifier
from .summary import estimates, feature_names, row_names, weight_sizes

_GRID_POINTS = 200
_MOST_BARS = 20
_INFINITIES = {np.inf: "+∞", -np.inf: "−∞"}
# Past this ratio of the two features' ranges, equal axes would flatten the rows to a line.
_MOST_UNEQUAL = 10
_LEVEL = 1e-3  # An SVM with w = 0 scores ±1 everywhere, and its margins would trace the rounding.
_FLATTEST = 2 / 3  # a boundary's panel is between this and a square


def draw_boundary(
    axes: Axes, classifier: Classifier, X: Array, labels_of_rows: Array, support: Array | None, unit: float
) -> dict[str, Artist]:
    """The solid line is where the prediction changes, and the dashed ones where the score is ±`unit`.

    Returns the legend's handles.
    """
    low, high, aspect = _window(classifier, X)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect=aspect)
    is_straight = classifier.support_points is None and not classifier.multiclass
    x, y = np.meshgrid(*np.linspace(low, high, 2 if is_straight else _GRID_POINTS).T)
    scores = classifier.decision_function(np.c_[x.ravel(), y.ravel()])
    labels = classifier.labels.tolist()
    styles = list(looks(map(str, labels)).values())
    if scores.ndim == 1:
        in_units = scores.reshape(x.shape) / unit
        if np.ptp(in_units) > _LEVEL:
            axes.contour(x, y, in_units, [-1, 1], colors="0.2", linestyles="--", linewidths=0.7)
        scores = np.c_[np.full(len(scores), classifier.threshold), scores]
    # Each class has its lead over the best of the others.
    for place, style in enumerate(styles):
        lead = (scores[:, place] - np.delete(scores, place, axis=1).max(axis=1)).reshape(x.shape)
        axes.contourf(x, y, lead, [0, np.inf], colors=[style["color"]], alpha=0.08)
        axes.contour(x, y, lead, [0], colors="0.2", linewidths=1.3)
    size = np.clip(1600 / len(X), 9, 24)  # The fewer the rows, the larger their marks.
    handles: dict[str, Artist] = {
        f"class {label}": axes.scatter(
            X[labels_of_rows == label, 0], X[labels_of_rows == label, 1], size, linewidths=0, **style
        )
        for label, style in zip(labels, styles, strict=True)
    }
    if classifier.threshold:
        handles["decision threshold"] = axes.add_line(Line2D([], [], color="0.2", linewidth=1.3))
    if support is not None:
        across, up = X[support].T
        handles["support vector"] = axes.scatter(
            across, up, 4.2 * size, facecolors="none", edgecolors="0.25", linewidths=0.5
        )
    for name, handle in handles.items():
        handle.set_label(plain(name))
    names = feature_names(classifier)
    axes.set(xlabel=plain(names[0]), ylabel=plain(names[1]))
    axes.grid(False)
    return handles


def draw_line(axes: Axes, classifier: Classifier, line: list[float]) -> Line2D:
    """Another linear boundary, given as (w₁, w₂, b) for the features as this classifier scales them."""
    w, b = np.array(line[:2]), line[2]
    nearest = -b * w / (w @ w)
    points = np.array([nearest, nearest + np.array([-w[1], w[0]])])
    if classifier.scaling:
        points = points / classifier.scaling.factor + classifier.scaling.centre
    return axes.axline(tuple(points[0]), tuple(points[1]), color=COLOURS[2], linestyle=":", linewidth=2)


def _window(classifier: Classifier, X: Array) -> tuple[Array, Array, float | Literal["auto"]]:
    """The corners of the picture, and its aspect.

    A margin looks square to its boundary only on axes that are equal in the units that the model sees.
    """
    centre = (X.min(axis=0) + X.max(axis=0)) / 2
    sides = 1.16 * np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1)
    units = classifier.scaling.factor if classifier.scaling else np.ones(2)
    width, height = sides * units
    if max(width, height) > _MOST_UNEQUAL * min(width, height):
        return centre - sides / 2, centre + sides / 2, "auto"
    sides = np.array([max(width, height), max(height, _FLATTEST * width)]) / units
    return centre - sides / 2, centre + sides / 2, units[1] / units[0]


def least_margin(classifier: Classifier, X: Array, labels_of_rows: Array) -> float:
    """The least y f(x) of these rows, of two classes."""
    signs = np.where(labels_of_rows == classifier.labels[1], 1, -1)
    return float(np.min(signs * classifier.decision_function(X)))


def draw_weights(axes: Axes, classifier: Classifier) -> None:
    classifier = replace(classifier, covariance=None)  # Every level of a text column keeps its own bar.
    weights = estimates(classifier)[:, :-1]
    # An infinite weight's bar runs past all the others.
    longest = 1.25 * (np.abs(weights[np.isfinite(weights)]).max(initial=0) or 1)
    names = feature_names(classifier)
    largest = np.argsort(weight_sizes(classifier), kind="stable")[-_MOST_BARS:]
    rows = [plain(name) for name in row_names(classifier)] if classifier.multiclass else ["w"]
    for place, (name, row) in enumerate(zip(rows, weights, strict=True)):
        heights = np.arange(len(largest)) + 0.8 * ((place + 0.5) / len(rows) - 0.5)
        lengths = np.clip(row[largest], -longest, longest)
        bars = axes.barh(heights, lengths, 0.8 / len(rows), color=looks(rows)[name]["color"], label=name)
        if np.isinf(row).any():
            marks = [_INFINITIES.get(weight, "") for weight in row[largest]]
            axes.bar_label(bars, marks, label_type="center", color="white")
    axes.set_yticks(range(len(largest)), [plain(names[j], 28) for j in largest])
    axes.set_xlabel("w, of the scaled features" if classifier.scaling else "w")
    if classifier.multiclass:
        axes.legend()


def draw_coefficients(axes: Axes, classifier: Classifier) -> None:
    axes.plot(np.sort(classifier.weights[classifier.weights != 0]), ".", color=COLOURS[0])
    axes.set(xlabel="support vectors, in order", ylabel="coefficient")
