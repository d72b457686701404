"""Compiled sweeps of block coordinate descent, each of whose steps is the proximal map of one kink.

Block g runs from bounds[g] up to bounds[g + 1]. A sparse matrix is given by its columns, as in CSC.
"""

import numpy as np

from .arrays import Array
from .compiled import compiled

_MOST_SECULAR_STEPS = 30


@compiled
def soft_threshold(w: float, slope: float, curvature: float, height: float) -> float:
    """The x that minimises ½ curvature (x − w)² − slope (x − w) + height |x|."""
    target = w * curvature + slope
    return np.sign(target) * max(abs(target) - height, 0.0) / curvature if curvature > 0 else w


@compiled
def shrink_block(w: Array, slope: Array, curvature: Array, height: float, x: Array) -> None:
    """The same for a block, with a diagonal curvature and the term height ‖x‖. It is written to x."""
    if height == 0:
        for j in range(len(w)):
            x[j] = soft_threshold(w[j], slope[j], curvature[j], 0.0)
        return
    square = 0.0
    steepest = 0.0
    for j in range(len(w)):
        x[j] = w[j] * curvature[j] + slope[j]
        square += x[j] ** 2
        steepest = max(steepest, curvature[j])
    if np.sqrt(square) <= height or steepest <= 0:
        x[:] = 0.0
        return
    # The length solves ‖target / (curvature × length + height)‖ = 1. That norm's inverse is concave in the
    # length, so Newton's method rises to the root, as it does for a trust region.
    length = (np.sqrt(square) - height) / steepest
    for _ in range(_MOST_SECULAR_STEPS):
        square = 0.0
        fall = 0.0
        for j in range(len(w)):
            inverse = 1 / (curvature[j] * length + height)
            square += (x[j] * inverse) ** 2
            fall += (x[j] * inverse) ** 2 * curvature[j] * inverse
        step = (np.sqrt(square) - 1) * square / fall
        if not step > 1e-15 * length:
            break
        length += step
    for j in range(len(w)):
        x[j] *= length / (curvature[j] * length + height)


@compiled
def dense_majorant(H: Array, bounds: Array) -> Array:
    """Gershgorin's bound on each diagonal block, in the units that give it a diagonal of ones."""
    majorant = np.zeros(len(H))
    for g in range(len(bounds) - 1):
        for j in range(bounds[g], bounds[g + 1]):
            for k in range(bounds[g], bounds[g + 1]):
                if H[j, j] > 0 and H[k, k] > 0:
                    majorant[j] += abs(H[j, k]) * np.sqrt(H[j, j] / H[k, k])
    return majorant


@compiled
def sparse_majorant(
    starts: Array, rows: Array, values: Array, n: int, m: Array, diagonal: Array, bounds: Array
) -> Array:
    """The same for a matrix that is AᵀA − m mᵀ off its diagonal."""
    majorant = diagonal.copy()
    column = np.zeros(n)
    for g in range(len(bounds) - 1):
        for j in range(bounds[g], bounds[g + 1] - 1):
            column[rows[starts[j] : starts[j + 1]]] = values[starts[j] : starts[j + 1]]
            for k in range(j + 1, bounds[g + 1]):
                entry = -m[j] * m[k]
                for p in range(starts[k], starts[k + 1]):
                    entry += values[p] * column[rows[p]]
                if diagonal[j] > 0 and diagonal[k] > 0:
                    ratio = np.sqrt(diagonal[j] / diagonal[k])
                    majorant[j] += abs(entry) * ratio
                    majorant[k] += abs(entry) / ratio
            column[rows[starts[j] : starts[j + 1]]] = 0.0
    return majorant


@compiled
def dense_sweeps(
    H: Array, majorant: Array, bounds: Array, heights: Array, w: Array, slope: Array, sweeps: int
) -> Array:
    new = np.empty(len(w))
    for _ in range(sweeps):
        for g in range(len(heights)):
            first, end = bounds[g], bounds[g + 1]
            if end == first + 1:
                new[first] = soft_threshold(w[first], slope[first], majorant[first], heights[g])
            else:
                shrink_block(w[first:end], slope[first:end], majorant[first:end], heights[g], new[first:end])
            for j in range(first, end):
                if new[j] != w[j]:
                    step = new[j] - w[j]
                    w[j] = new[j]
                    row = H[j]
                    for k in range(len(w)):
                        slope[k] -= step * row[k]
    return w


@compiled
def sparse_sweeps(
    starts: Array, rows: Array, values: Array, n: int, m: Array, ridge: Array, majorant: Array,
    bounds: Array, heights: Array, start: Array, slope: Array, sweeps: int, random: np.random.Generator,
) -> Array:  # fmt: skip
    """For AᵀA − m mᵀ + diag(ridge)."""
    w = start.copy()
    new = np.empty(len(w))
    here = np.empty(len(w))  # the slope at w
    image = np.zeros(n)  # A (w − start)
    along_m = 0.0
    order = np.arange(len(heights))
    for _ in range(sweeps):
        for k in range(len(order)):
            other = k + int(random.random() * (len(order) - k))  # A fixed order converges far more slowly.
            order[k], order[other] = order[other], order[k]
            g = order[k]
            first, end = bounds[g], bounds[g + 1]
            for j in range(first, end):
                left = slope[j] + m[j] * along_m - ridge[j] * (w[j] - start[j])
                for p in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
                    left -= values[p] * image[np.uint64(rows[p])]
                here[j] = left
            if end == first + 1:
                new[first] = soft_threshold(w[first], here[first], majorant[first], heights[g])
            else:
                shrink_block(w[first:end], here[first:end], majorant[first:end], heights[g], new[first:end])
            for j in range(first, end):
                if new[j] != w[j]:
                    step = new[j] - w[j]
                    w[j] = new[j]
                    along_m += step * m[j]
                    for p in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
                        image[np.uint64(rows[p])] += step * values[p]
    return w
