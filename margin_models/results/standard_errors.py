"""Wald's covariance for unpenalised logistic regression."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, special

from ..linalg.arrays import Array, Matrix, column_range, dense
from ..utils.json_formats import Floats

MOST_FEATURES = 1000
_BLOCK_ROWS = 4096
# An eigenvalue of the columns' correlation matrix is known to about this much.
_DEPENDENT = 1e-12
# A column's entry in a unit null vector, below which it is taken for rounding.
_UNINVOLVED = 1e-5
# Of log-odds, far less than a fit's own accuracy.
_SAME_SCORE = 1e-6


@dataclass(frozen=True, eq=False)
class Covariance:
    """Of (w, b). A column that is a combination of others is held at 0, and has no variance."""

    matrix: Floats
    estimates: Floats | None = None  # with such columns: the (w, b) that gives the same scores without them
    allows_for_weights: bool = False  # If not, `matrix` holds only where the rows had none.


def covariance(
    X: Matrix, weights: Array, w: Array, b: float, intercept: bool, class_weights: Array | None = None
) -> Covariance | None:
    """The inverse of Fisher's information. None where columns are too nearly dependent to tell.

    Where `weights` are `class_weights`, it is the sandwich of that inverse about the gradient's variance.

    Of columns that depend on each other, the first is held at 0. The levels of a text column sum to
    the intercept's column, so the first level becomes the reference for the others.
    """
    d = X.shape[1]
    if d > MOST_FEATURES:
        return None
    scores = X @ w + b
    variance = weights * special.expit(scores) * special.expit(-scores)
    # Centring keeps the intercept from swamping a column that is far from 0.
    centre = _weighted_mean(X, variance) if intercept else np.zeros(d)
    information = _moments(X, centre, variance)[:d, :d]
    size = np.sqrt(np.diag(information))
    size[size == 0] = 1
    correlation = information / np.outer(size, size)
    held = _dependent_columns(correlation)
    free = np.setdiff1d(np.arange(d), held)

    centred = np.zeros((d + 1, d + 1))
    inverse = linalg.inv(correlation[np.ix_(free, free)]) / np.outer(size[free], size[free])
    centred[np.ix_(free, free)] = inverse
    centred[d, d] = 1 / variance.sum()
    if class_weights is not None and (class_weights != 1).any():
        centred = centred @ _moments(X, centre, _gradient_variance(scores, class_weights)) @ centred
    allows_for_weights = class_weights is not None
    back = np.eye(d + 1)
    back[d] = np.r_[-centre, intercept]
    matrix = back @ centred @ back.T
    if not len(held):
        return Covariance(matrix, None, allows_for_weights)

    # The held columns hand their part of the scores to the others, by regression on those.
    without = np.zeros(d)
    without[free] = w[free] + inverse @ (information[np.ix_(free, held)] @ w[held])
    b_without = b + centre @ (w - without)
    if np.abs(X @ without + b_without - scores).max() > _SAME_SCORE:
        return None
    return Covariance(matrix, np.r_[without, b_without], allows_for_weights)


def _moments(X: Matrix, centre: Array, weights: Array) -> Array:
    """Σ weight × z zᵀ, where z is a centred row and then a 1."""
    moments = np.zeros((X.shape[1] + 1, X.shape[1] + 1))
    for start in range(0, X.shape[0], _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        block = np.c_[dense(X[rows]) - centre, np.ones(len(weights[rows]))]
        moments += block.T @ (weights[rows, None] * block)
    return moments


def _gradient_variance(scores: Array, class_weights: Array) -> Array:
    """Of each row's weighted residual, as the model expects it. A rare class has too few to observe it.

    The weights multiply the odds by their ratio, which must be undone for a row's real chances.
    """
    negative, positive = class_weights
    log_odds = scores - np.log(positive / negative)
    if_positive = (positive * special.expit(-scores)) ** 2
    if_negative = (negative * special.expit(scores)) ** 2
    return special.expit(log_odds) * if_positive + special.expit(-log_odds) * if_negative


def _weighted_mean(X: Matrix, weights: Array) -> Array:
    """Exact for a constant column, which must not seem to vary by rounding."""
    return np.clip((weights @ X) / weights.sum(), *column_range(X))


def _dependent_columns(correlation: Array) -> Array:
    """Those that are combinations of later ones."""
    values, vectors = np.linalg.eigh(correlation)
    null_space = vectors[:, values < _DEPENDENT]
    dependent = []
    for column in range(len(correlation)):
        entries = null_space[column]
        length = np.linalg.norm(entries)
        if length > _UNINVOLVED:
            dependent.append(column)
            # What is left are the null vectors that do not involve this column.
            null_space = null_space - np.outer(null_space @ entries, entries) / length**2
    return np.array(dependent, int)
