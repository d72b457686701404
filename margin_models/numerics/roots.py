"""The one-dimensional search behind every line search and every choice of intercept."""

import math
from collections.abc import Callable

_MOST_STEPS = 200


def increasing_root(
    function: Callable[[float], tuple[float, float]],
    x: float,
    step: float,
    resolution: float,
    low: float = -math.inf,
    enough: float = 0.0,
) -> float:
    """Where a non-decreasing function, which returns (value, slope), crosses zero.

    Newton's method inside a bracket. It bisects where Newton leaves the bracket or crawls, as it does
    on an exponential, and strides outward from `step` while there is no bracket yet. It stops at
    |value| ≤ `enough`, or when x is known to `resolution` × max(|x|, the first step).
    """
    high, last_move, scale = math.inf, math.inf, step
    for _ in range(_MOST_STEPS):
        value, slope = function(x)
        if abs(value) <= enough:
            break
        low, high = (x, high) if value < 0 else (low, x)
        target = x - value / slope if slope > 0 else math.nan
        if abs(target - x) <= resolution * max(abs(x), scale):
            return target
        converging = low < target < high and abs(target - x) < last_move / 2
        if math.isfinite(high - low):
            target = target if converging else (low + high) / 2
        elif not (converging and abs(target - x) <= step):
            target, step = x - math.copysign(step, value), step * 4
        last_move, x = abs(target - x), target
        if high - low <= resolution * max(abs(x), scale):
            break
    return x
