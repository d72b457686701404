"""Fenchel's two bounds for all the values of a kernel SVM's path at once.

It is the inequality of `bounds.py`, where the classifier is w = Σ α y φ(x), so that one norm serves both
sides. Nothing is repaired, and each sum gets the plainest bound on its rounding. An answer that needs more
than that is left to `Fenchel`.
"""

from typing import NamedTuple

import numpy as np

from ..linalg.arrays import Array
from ..linalg.rounding import ROUNDOFF, UNDERFLOW
from ..problem.kernel_features import HeldKernel
from ..problem.losses import Loss
from ..problem.risk import Risk
from ..problem.training_set import TrainingSet

# Beside those of a sum, for the few operations that follow it.
_FURTHER_ROUNDINGS = 16


class PathBounds(NamedTuple):
    """An entry for each C. Both bounds are twice those of `Problem`."""

    b: Array
    upper: Array
    lower: Array

    def within(self, tol: float) -> Array:
        gap = self.upper - self.lower
        return np.isfinite(self.upper) & (gap >= 0) & (gap <= tol * self.upper)


def path_bounds(features: HeldKernel, data: TrainingSet, loss: Loss, C: Array, c: Array) -> PathBounds:
    """`c` has a row of coefficients αy for each C. Each classifier gets its best b."""
    y = data.y
    summation = (features.n + _FURTHER_ROUNDINGS) * ROUNDOFF + loss.rounding
    C_per_row = np.outer(C, data.weights)
    alpha = c * y
    sizes = np.abs(c)

    scores, score_error = features.bounded_scores_of_each(c)
    score_sizes = np.abs(scores)
    square_error = np.vecdot(sizes, score_error + summation * score_sizes) + UNDERFLOW
    square = np.vecdot(c, scores) + square_error
    norm = np.sqrt(square)

    b = _best_intercepts(data, loss, C, scores)
    margin_error = score_error + 8 * ROUNDOFF * (np.abs(b)[:, None] + score_sizes)
    least_margins = y * (scores + b[:, None]) - margin_error
    risk = np.vecdot(C_per_row, loss.value(least_margins))
    upper = (1 + summation) * (square + 2 * risk) + UNDERFLOW

    # Some feasible multipliers lie below these by no more than the fraction `slip`. The ceilings on α were
    # rounded, and the heavier class, which holds half of the mass, can give up the imbalance.
    mass = sizes.sum(axis=1)
    slip = np.full(len(C), 4 * ROUNDOFF)
    if data.intercept:
        slip += 2.1 * (np.abs(c.sum(axis=1)) / mass + summation)
    conjugates = C_per_row * loss.conjugate(alpha / C_per_row)
    lost = (slip + summation) * (np.abs(conjugates).sum(axis=1) + mass)
    gain = -conjugates.sum(axis=1) - lost
    feasible_norm = norm + slip * (sizes @ features.lengths)
    lower = 2 * gain - (1 + summation) * feasible_norm**2 - UNDERFLOW
    is_in_the_domain = ((alpha >= 0) & (alpha <= C_per_row * loss.domain[1])).all(axis=1)
    # No optimum is below 0.
    return PathBounds(b, upper, np.where(is_in_the_domain & (slip < 1) & (lower > 0), lower, 0.0))


def _best_intercepts(data: TrainingSet, loss: Loss, C: Array, scores: Array) -> Array:
    b = np.zeros(len(C))
    if data.intercept:
        for k, value in enumerate(C.tolist()):
            low, high = Risk(loss, value, data.weights).best_intercepts(scores[k], data.y, start=0.0)
            b[k] = (low + high) / 2
    return b
