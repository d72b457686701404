"""The one-dimensional search behind every line search and every choice of intercept."""

import math
from collections.abc import Callable

_MOST_STEPS = 200
_LEAST_SHARE = 1 / 64  # of the bracket


def increasing_root(
    function: Callable[[float], tuple[float, float]],
    x: float,
    step: float,
    resolution: float,
    known: tuple[float, float] | None = None,
    enough: float = 0.0,
) -> float:
    """Where a non-decreasing function, which returns (value, slope), crosses zero.

    Newton's method inside a bracket. It bisects where Newton leaves the bracket or crawls, as it does
    on an exponential, and strides outward from `step` while there is no bracket yet. It stops at
    |value| ≤ `enough`, or when x is known to `resolution` × max(|x|, the first step).
    `known` is a point below the root, with its value.
    """
    low = known[0] if known else -math.inf
    high = math.inf
    last_move = math.inf
    scale = step
    for _ in range(_MOST_STEPS):
        value, slope = function(x)
        if abs(value) <= enough:
            break
        if value < 0:
            low = x
        else:
            high = x
        target = x - value / slope if slope > 0 else math.nan
        if abs(target - x) <= resolution * max(abs(x), scale):
            return target
        converging = low < target < high and abs(target - x) < last_move / 2
        if math.isfinite(high - low):
            # A root very near the known point would take many halvings, so the chord is followed instead.
            chord = known[1] / (known[1] - value) if known and low == known[0] else 0.5
            share = min(chord, 0.5) if chord > _LEAST_SHARE else _LEAST_SHARE
            target = target if converging else low + share * (high - low)
        elif not (converging and abs(target - x) <= step):
            target = x - math.copysign(step, value)
            step = step * 4
        last_move = abs(target - x)
        x = target
        if high - low <= resolution * max(abs(x), scale):
            break
    return x
