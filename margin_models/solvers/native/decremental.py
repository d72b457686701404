"""A kernel SVM's answer without one row, from its answer with all (Cauwenberghs and Poggio, 2001).

The row's coefficient is taken to 0 while the KKT conditions are kept for the others. In each row, one of the
coefficient and the gradient is then known and the other follows, linearly. One tableau of that map serves
every fold, and a row that changes sides costs one principal pivot, which is kept in product form.
"""

import numpy as np
from scipy.linalg.lapack import dpstrf

from ...linalg.arrays import Array
from ...linalg.compiled import compiled, first_largest
from .dual_block import BlockDual

_MOST_PIVOTS = 300
# A gradient may be this far on the wrong side of 0, so that rounding never frees the twin of a free row.
_LEEWAY = 1e-9


class Decremental:
    def __init__(self, K: Array, dual: BlockDual) -> None:
        """`dual` is at its optimum. Raises LinAlgError if its free rows do not pin the intercept."""
        free = _independent(K, dual)
        equalities = 1 if dual.paired else 0
        diagonal = np.diagonal(K) + dual.diagonal_shift
        # The free rows of the KKT matrix, and that of Σ c = 0.
        coupling = np.r_[K[free], np.ones((equalities, len(K)))]
        coupling[np.arange(len(free)), free] = diagonal[free]
        border = np.r_[np.ones(len(free)), np.zeros(equalities)][:, None]
        inverse = np.linalg.inv(np.c_[coupling[:, free], border[:, :equalities]])
        response = inverse @ coupling
        # Row j is what a unit of j's input does: of its gradient if it is free, and otherwise of its c.
        tableau = coupling.T @ response
        bound_diagonal = np.diagonal(tableau) - diagonal
        tableau -= K
        np.fill_diagonal(tableau, bound_diagonal)
        tableau[free] = response[: len(free)]
        tableau[:, free] = -response[: len(free)].T
        tableau[np.ix_(free, free)] = -inverse[: len(free), : len(free)].T
        self.tableau = tableau
        self.dual = dual
        self.free = np.isin(dual.rows, free)
        _, _, b = dual.violations()
        self.gradient = dual.gradient - b

    def without(self, row: int) -> Array | None:
        """The coefficients, or None where the free rows become too few or too many of them change."""
        dual = self.dual
        c = dual.c.copy()
        pivots = np.empty((_MOST_PIVOTS, len(c)))
        gradient = self.gradient.copy()
        succeeded = _take_out(row, self.tableau, pivots, c, gradient, self.free.copy(), dual.low, dual.high)
        return c if succeeded else None


def _independent(K: Array, dual: BlockDual) -> Array:
    """The free rows, less those that repeat others. Those stay as they are until their gradient moves."""
    free = np.flatnonzero(dual.free)
    if len(free) == 0:
        return free
    lift = K[free, free].mean() if dual.paired else 0.0
    block = K[np.ix_(free, free)] + np.diag(dual.diagonal_shift[free]) + lift
    _, order, rank, _ = dpstrf(block, tol=1e-11 * block.max())
    return free[order[:rank] - 1]  # LAPACK counts from 1.


@compiled
def _take_out(
    row: int, tableau: Array, pivots: Array, c: Array, gradient: Array, free: Array, low: Array, high: Array
) -> bool:
    n = len(c)
    places = np.empty(len(pivots), np.int64)
    count = 0
    direction = np.empty(n)
    urgency = np.empty(n)
    if free[row]:
        _column(pivots[0], row, tableau, pivots, places, 0)
        places[0] = row
        free[row] = False
        count = 1
    _column(direction, row, tableau, pivots, places, count)
    for i in range(n):
        direction[i] *= -c[row]
    remaining = 1.0
    while count < len(pivots):
        # Urgency is the inverse of the step at which a coefficient meets its bound, or a gradient meets 0.
        for i in range(n):
            rate = direction[i]
            if free[i]:
                room = high[i] - c[i] if rate > 0 else c[i] - low[i]
                urgency[i] = abs(rate) / max(room, 1e-200)
            else:
                can_follow = c[i] < high[i] if rate > 0 else c[i] > low[i]
                room = max(-gradient[i] if rate > 0 else gradient[i], 0.0) + _LEEWAY
                urgency[i] = can_follow * abs(rate) / room
        urgency[row] = 0.0
        j = first_largest(urgency)
        step = remaining if urgency[j] * remaining <= 1 else 1 / urgency[j]
        for i in range(n):
            c[i] += step * direction[i] if free[i] else 0.0
            gradient[i] += 0.0 if free[i] else step * direction[i]
        if step == remaining:
            c[row] = 0.0
            return True
        if free[j]:
            c[j] = high[j] if direction[j] > 0 else low[j]
        gradient[j] = 0.0
        free[j] = not free[j]
        places[count] = j
        remaining = remaining - step
        _column(pivots[count], j, tableau, pivots, places, count)
        if not pivots[count, j] < 0:  # The tableau is negative semidefinite.
            return False
        _exchange(direction, pivots[count], j)
        count += 1
    return False


@compiled
def _column(column: Array, j: int, tableau: Array, pivots: Array, places: Array, count: int) -> None:
    """What a unit of j's input does, after `count` pivots."""
    for i in range(len(column)):
        column[i] = tableau[j, i]
    for k in range(count):
        pivot = pivots[k]
        place = places[k]
        if place == j:
            for i in range(len(column)):
                column[i] = pivot[i] / pivot[j]
            column[j] = 1 / pivot[j]
        else:
            _exchange(column, pivot, place)


@compiled
def _exchange(column: Array, pivot: Array, place: int) -> None:
    factor = column[place] / pivot[place]
    for i in range(len(column)):
        column[i] -= factor * pivot[i]
    column[place] = -factor
