"""Sequential minimal optimisation on one block of a kernel matrix.

Pairs are chosen by second-order information, as in LIBSVM (Fan, Chen and Lin, 2005).
"""

import numpy as np

from ...linalg.arrays import Array
from ...linalg.compiled import also_in_compiled_code, compiled, first_largest


@compiled
def smo(
    Q: Array,
    diagonal_shift: Array,
    c: Array,
    gradient: Array,
    low: Array,
    high: Array,
    paired: bool,
    enough: float,
    most_steps: int,
) -> bool:
    """Maximise a quadratic with Hessian −Q − diag(diagonal_shift) over low ≤ c ≤ high, in place.

    Returns whether it converged.
    `paired` keeps Σ c fixed. A pair is the steepest rising entry, and the falling one that then gains most.
    """
    n = len(c)
    # Adding `no_rise` or `no_fall` hides the entries that cannot move that way, without a branch.
    diagonal = np.empty(n)
    no_rise = np.empty(n)
    no_fall = np.empty(n)
    merit = np.empty(n)
    for k in range(n):  # Each array expression would take Numba a second to compile.
        diagonal[k] = Q[k, k] + diagonal_shift[k]
        no_rise[k] = 0.0 if c[k] < high[k] else -np.inf
        no_fall[k] = 0.0 if c[k] > low[k] else -np.inf
    for _ in range(most_steps):
        for k in range(n):
            if paired:
                merit[k] = gradient[k] + no_rise[k]
            else:
                merit[k] = max(gradient[k] + no_rise[k], no_fall[k] - gradient[k])
        i = first_largest(merit)
        j = i  # unless it gets a partner
        steepest = merit[i]
        if paired:
            row = Q[i]
            for k in range(n):
                slope = max(steepest - gradient[k] + no_fall[k], 0.0)
                curvature = max(diagonal[i] + diagonal[k] - 2 * row[k], 1e-14 * diagonal[i] + 1e-290)
                merit[k] = slope * slope / curvature
            j = first_largest(merit)
            if merit[j] <= 0:
                return True
            if steepest - gradient[j] <= enough:
                for k in range(n):
                    merit[k] = no_fall[k] - gradient[k]
                if steepest + merit[first_largest(merit)] <= enough:
                    return True
            curvature = max(diagonal[i] + diagonal[j] - 2 * row[j], 1e-14 * diagonal[i] + 1e-290)
            rise, fall = high[i] - c[i], c[j] - low[j]
            step = min((steepest - gradient[j]) / curvature, rise, fall)
            c[i] = high[i] if step == rise else c[i] + step
            c[j] = low[j] if step == fall else c[j] - step
            other = Q[j]
            for k in range(n):
                gradient[k] -= step * (row[k] - other[k])
            gradient[i] -= step * diagonal_shift[i]
            gradient[j] += step * diagonal_shift[j]
        else:
            if steepest <= enough:
                return True
            row = Q[i]
            target = min(max(c[i] + gradient[i] / max(diagonal[i], 1e-290), low[i]), high[i])
            step = target - c[i]
            c[i] = target
            for k in range(n):
                gradient[k] -= step * row[k]
            gradient[i] -= step * diagonal_shift[i]
        for k in (i, j):
            no_rise[k] = 0.0 if c[k] < high[k] else -np.inf
            no_fall[k] = 0.0 if c[k] > low[k] else -np.inf
    return False


def steps_before_pivoting(free: int, n: int) -> int:
    """SMO's turn, which costs a fraction of what pivoting on so many free rows would."""
    return min(free**3 // (30 * n), 30 * n + free**2 // 4) + 2


def still_finding_free_rows(before: int, after: int) -> bool:
    """From their count before and after SMO's turn."""
    return after > 1.25 * before + 20


# Python and compiled code both call these. As a decorator, this would hide their types.
also_in_compiled_code(steps_before_pivoting)
also_in_compiled_code(still_finding_free_rows)
