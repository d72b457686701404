"""The rule for a b that the problem leaves free."""

import numpy as np

from ..linalg.arrays import Array

# Scores that should be equal differ by a solver's error. So a row is right only if it clears the threshold
# by this share of their range.
_CLEARANCE = 1e-6
# Likewise, gaps that differ by less than this share are equally wide.
_EQUALLY_WIDE = 1e-3


def least_error_intercept(scores: Array, is_positive: Array, weights: Array) -> float:
    """Minus the threshold with the least weighted error, midway between two scores.

    Among equals it is in the widest gap, and then the lowest. It is beyond all scores only if that is better.
    """
    spread = float(np.ptp(scores))
    handicapped = scores - np.where(is_positive, 1, -1) * _CLEARANCE * spread
    levels, places = np.unique(handicapped, return_inverse=True)
    # Raising the threshold past a row adds an error if the row is positive, and takes one away if it is not.
    errors = np.r_[0, np.cumsum(np.bincount(places, np.where(is_positive, weights, -weights)))]
    beyond = spread or max(abs(levels[0]), 1.0)
    thresholds = np.r_[levels[0] - beyond, (levels[:-1] + levels[1:]) / 2, levels[-1] + beyond]
    gaps = np.where(errors <= errors.min() + 1e-12 * weights.sum(), np.r_[0, np.diff(levels), 0], -1)
    return -float(thresholds[np.argmax(gaps >= (1 - _EQUALLY_WIDE) * gaps.max())])
