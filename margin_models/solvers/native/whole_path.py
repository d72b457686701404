"""A small kernel SVM's dual at every C of a path, in one compiled call.

On a few hundred rows, the Python around `Block` costs several times its arithmetic. This takes the same turns
of SMO and pivots, but never returns to ask the clock, so each C gets a fixed amount of work.
"""

import numpy as np

from ...linalg.arrays import Array
from ...linalg.cholesky_updates import append_column
from ...linalg.compiled import add_rows, compiled
from .active_set import RIDGE, pivot
from .smo import smo, steps_before_pivoting, still_finding_free_rows

_MOST_TURNS = 10
_MOST_PRODUCTS = 1e8  # of the pivots at one C, which take some hundredths of a second


@compiled
def solve_whole_path(
    K: Array, y: Array, upper_bounds: Array, diagonal_shifts: Array, paired: bool, enough: float
) -> Array:
    """The coefficients c = αy. They, the bounds on α and the shifts have a row for each C, ascending.

    A row may fall short of the violation `enough`, which its certificate will show.
    """
    values, n = upper_bounds.shape
    path = np.zeros((values, n))
    gradient = np.empty(n)
    low = np.empty(n)
    high = np.empty(n)
    for k in range(values):
        c = path[k]
        shift = diagonal_shifts[k]
        if k > 0:
            _start_from(path[k - 1], upper_bounds[k - 1], upper_bounds[k], c)
        for i in range(n):
            low[i] = min(y[i] * upper_bounds[k, i], 0.0)
            high[i] = max(y[i] * upper_bounds[k, i], 0.0)
            gradient[i] = shift[i] * c[i] - y[i]
        used = np.flatnonzero(c)
        add_rows(gradient, K, used, c[used], 0, n)
        for i in range(n):
            gradient[i] = -gradient[i]
        _solve(K, shift, c, gradient, low, high, paired, enough, n if k == 0 else 0)
    return path


@compiled
def _start_from(earlier: Array, earlier_bounds: Array, bounds: Array, c: Array) -> None:
    """If any multiplier is at its upper bound, all grow with that bound, which keeps Σ c at zero."""
    growth = 1.0
    for i in range(len(c)):
        if abs(earlier[i]) == earlier_bounds[i]:
            growth = bounds[i] / earlier_bounds[i]
    for i in range(len(c)):
        at_its_bound = abs(earlier[i]) == earlier_bounds[i]
        size = bounds[i] if at_its_bound else min(growth * abs(earlier[i]), bounds[i])
        c[i] = size if earlier[i] > 0 else -size


@compiled
def _solve(
    K: Array,
    shift: Array,
    c: Array,
    gradient: Array,
    low: Array,
    high: Array,
    paired: bool,
    enough: float,
    opening_steps: int,
) -> None:
    n = len(c)
    free = np.empty(n, np.int64)
    count = _list_the_free(c, low, high, free)
    for _ in range(_MOST_TURNS):
        before = count
        steps = opening_steps + steps_before_pivoting(before, n)
        if smo(K, shift, c, gradient, low, high, paired, enough, steps):
            return
        opening_steps = 0
        count = _list_the_free(c, low, high, free)
        if not still_finding_free_rows(before, count):
            break
    lift = K[free[0], free[0]] if count else K[0, 0]
    lift = lift if paired else 0.0
    R = _factor(K, shift, free[:count], lift)
    pivot(K, shift, c, gradient, low, high, paired, enough / 20, R, free, count, lift, _MOST_PRODUCTS)


@compiled
def _list_the_free(c: Array, low: Array, high: Array, free: Array) -> int:
    """Their count. Their numbers go at the front of `free`."""
    count = 0
    for i in range(len(c)):
        if low[i] < c[i] < high[i]:
            free[count] = i
            count += 1
    return count


@compiled
def _factor(K: Array, shift: Array, free: Array, lift: float) -> Array:
    """The one that `pivot` starts from, with room for every row."""
    R = np.empty(K.shape)
    column = np.empty(len(K))
    for count, i in enumerate(free):
        for entry in range(count):
            column[entry] = K[i, free[entry]] + lift
        diagonal = K[i, i] + shift[i] + lift + 1e-270
        append_column(R, count, column, diagonal * (1 + RIDGE), diagonal * RIDGE)
    return R
