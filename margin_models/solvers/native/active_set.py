"""The active-set method on one block of a kernel matrix (Scheinberg, 2006).

Each step solves exactly for the free entries, as far as the first bound. The Cholesky factor is updated as
entries come and go, so a step costs the square of their number, however ill-conditioned they are.
"""

import numpy as np

from ...linalg.arrays import Array
from ...linalg.cholesky_updates import append_column, back_substitute, drop_column, forward_substitute
from ...linalg.compiled import add_rows, compiled, dot, first_largest

# Repeated rows make the free block singular. This fraction more on its diagonal turns a flat direction into a
# long step, which a bound ends. The gradient is always the true one, so it does not move the answer.
RIDGE = 1e-12
CONVERGED, UNFINISHED, CROWDED, STALLED = range(4)
_MOST_SETBACKS = 4


@compiled
def lifted_block(Q: Array, diagonal_shift: Array, free: Array, lift: float) -> Array:
    """The upper triangle of the matrix whose factor `pivot` starts from."""
    count = len(free)
    block = np.zeros((count, count))
    for entry in range(count):
        i = free[entry]
        row = Q[i]
        block[entry, entry] = (row[i] + diagonal_shift[i] + lift) * (1 + RIDGE)
        for other in range(entry + 1, count):
            block[entry, other] = row[free[other]] + lift
    return block


@compiled
def pivot(
    Q: Array,
    diagonal_shift: Array,
    c: Array,
    gradient: Array,
    low: Array,
    high: Array,
    paired: bool,
    enough: float,
    R: Array,
    free: Array,
    count: int,
    lift: float,
    most_work: float,
) -> tuple[int, int]:
    """The problem is that of `smo`. Returns how it ended, and the new `count`. Work is counted in products.

    RᵀR is the block of the first `count` entries of `free`, plus `lift` everywhere. With Σ c fixed that
    changes no step, and it spares R a singularity.
    """
    n = len(c)
    room = len(R)
    sides = np.empty((2, room))
    spare = np.empty(room)
    violations = np.empty(n)
    moved = np.empty(n, np.int64)
    changes = np.empty(n)
    before = np.empty(n)
    for i in range(n):
        before[i] = c[i]
    work = 0.0
    level = 0.0
    setbacks = 0
    while True:
        for entry in range(count):
            sides[0, entry] = gradient[free[entry]] - level
            sides[1, entry] = 1.0
        start = count
        count = _descend(R, sides, spare, free, count, c, low, high, paired)
        changed = 0
        for i in range(n):
            if c[i] != before[i]:
                moved[changed] = i
                changes[changed] = before[i] - c[i]
                before[i] = c[i]
                gradient[i] += diagonal_shift[i] * changes[changed]
                changed += 1
        add_rows(gradient, Q, moved[:changed], changes, 0, n)
        work += (2 + start - count) * start**2 + (changed + 20) * n

        rise = -np.inf
        fall = -np.inf
        for i in range(n):
            rise = max(rise, gradient[i] if c[i] < high[i] else -np.inf)
            fall = max(fall, -gradient[i] if c[i] > low[i] else -np.inf)
        violation = rise + fall if paired else max(rise, fall)
        if violation <= enough:
            return CONVERGED, count
        if work > most_work:
            return UNFINISHED, count

        if paired:
            level = gradient[free[0]] if count else (rise - fall) / 2
        for i in range(n):
            excess = gradient[i] - level
            violations[i] = max(excess if c[i] < high[i] else 0.0, -excess if c[i] > low[i] else 0.0)
        # What an exact step leaves on the free entries is rounding, and no violation below that is real.
        noise = 0.0
        settled = count
        for entry in range(count):
            noise = max(noise, abs(gradient[free[entry]] - level))
            violations[free[entry]] = 0.0
        for _ in range(min(4 + count // 6, room - count)):
            i = first_largest(violations)
            if not violations[i] > max(2 * noise, enough / 8):
                break
            for entry in range(count):
                spare[entry] = Q[i, free[entry]] + lift
            diagonal = Q[i, i] + diagonal_shift[i] + lift + 1e-270
            append_column(R, count, spare, diagonal * (1 + RIDGE), diagonal * RIDGE)
            violations[i] = 0.0
            free[count] = i
            count += 1
            work += count**2 / 2
        if count == room and room < n:
            return CROWDED, count
        setbacks = 0 if count > settled and changed else setbacks + 1
        if setbacks > _MOST_SETBACKS:
            return STALLED, count


@compiled
def _descend(
    R: Array,
    sides: Array,
    step: Array,
    free: Array,
    count: int,
    c: Array,
    low: Array,
    high: Array,
    paired: bool,
) -> int:
    """To the optimum over the free entries, fixing each that meets a bound. Returns how many stay free.

    The `sides` of the Newton system are the gradient and the ones of the constraint.
    """
    forward_substitute(R, sides[0], count)
    forward_substitute(R, sides[1], count)
    fewest = 1 if paired else 0  # With Σ c fixed, one entry cannot move alone.
    while count > fewest:
        slopes, ones = sides[0, :count], sides[1, :count]
        level = dot(ones, slopes) / dot(ones, ones) if paired else 0.0
        for entry in range(count):
            slopes[entry] = slopes[entry] - level * ones[entry]
            step[entry] = slopes[entry]
        back_substitute(R, step, count)
        drift = 0.0
        length = 1.0
        blocking = count
        if paired:
            for entry in range(count):
                drift += step[entry] / count
        for entry in range(count):
            i = free[entry]
            step[entry] = step[entry] - drift
            room = high[i] - c[i] if step[entry] > 0 else c[i] - low[i]
            # Of those that cannot move at all, the last is the cheapest to drop.
            if step[entry] != 0 and room <= length * abs(step[entry]):
                length = room / abs(step[entry])
                blocking = entry
        for entry in range(count):
            i = free[entry]
            c[i] = min(max(c[i] + length * step[entry], low[i]), high[i])
            slopes[entry] *= 1 - length
        if blocking == count:
            break
        i = free[blocking]
        c[i] = high[i] if step[blocking] > 0 else low[i]
        drop_column(R, count, blocking, sides, step)
        count -= 1
        for entry in range(blocking, count):
            free[entry] = free[entry + 1]
    return count
