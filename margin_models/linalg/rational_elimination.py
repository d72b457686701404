"""Sparse equations solved in fractions, for those that are dependent or too ill-conditioned for doubles.

It is Gaussian elimination with Markowitz's threshold pivoting. Doubles choose the pivots and propose the
slacks, but every equation is satisfied exactly, or no solution is given.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from flint import fmpq
from scipy import optimize, sparse

from .arrays import Array, Matrix
from .rounding import ROUNDOFF, UNDERFLOW

Row = dict[int, fmpq]

# In operations on small fractions. It is a few seconds' worth.
_MOST_WORK = 3e6
_MOST_ENTRIES = 1e5
_MOST_SLACK_ENTRIES = 4e6
# The share of its row's largest entry that a pivot must have.
_THRESHOLD = 0.1
# A row that cancels to this share of its size depends on the others but for the data's rounding.
_CANCELLED = 1e-13


class RationalEquations:
    """Mx + s = rhs, where s is 0, except that it may be positive in the rows `with_slack`."""

    def __init__(self, M: Matrix, rhs: Array, with_slack: Array, poll: Callable[[], object]) -> None:
        self._size = M.shape[1]
        self._echelon: _Echelon | None = None
        if M.nnz > _MOST_ENTRIES or not (np.isfinite(M.data).all() and np.isfinite(rhs).all()):
            return
        slacks = sparse.eye_array(len(rhs), format="csc")[:, with_slack]
        whole = sparse.hstack([M, slacks], format="csr")
        whole.sum_duplicates()
        whole.eliminate_zeros()
        entries = _fractions(whole.data)
        rows = [
            dict(zip(whole.indices[start:end].tolist(), entries[start:end], strict=True))
            for start, end in zip(whole.indptr, whole.indptr[1:], strict=False)
        ]
        with suppress(OverflowError):
            self._echelon = _Echelon(rows, _fractions(rhs), self._size, poll)

    @property
    def is_affordable(self) -> bool:
        return self._echelon is not None

    def solution_near(self, x: Array, poll: Callable[[], object]) -> tuple[Array, Array]:
        """An exact solution as doubles, and their distance from it, which is infinite if none is found."""
        if self._echelon is not None and np.isfinite(x).all():
            with suppress(OverflowError):
                values = defaultdict(fmpq, enumerate(_fractions(x)))
                values.update(_slacks(self._echelon, values, poll))
                if self._echelon.complete(values, poll):
                    exact = [values[j] for j in range(self._size)]
                    rounded = np.array([_rounded(value) for value in exact])
                    is_rounded = np.array([a != b for a, b in zip(exact, _fractions(rounded), strict=True)])
                    return rounded, is_rounded * (ROUNDOFF * np.abs(rounded) + UNDERFLOW)
        return x, np.full(len(x), math.inf)


class _Echelon:
    """The rows are changed in place. Only the first `size` unknowns may be pivots.

    It raises OverflowError where the fractions grow too long or too large.
    """

    def __init__(self, rows: list[Row], rhs: list[fmpq], size: int, poll: Callable[[], object]) -> None:
        self.rows = rows
        self.rhs = rhs
        self.size = size
        self.pivots: list[tuple[int, int]] = []
        self._work = 0.0
        self._scales = [max(self._sizes(i).values(), default=0.0) for i in range(len(rows))]
        self._rows_of: dict[int, set[int]] = defaultdict(set)
        for i, row in enumerate(rows):
            for j in row:
                self._rows_of[j].add(i)
        self.left = set(range(len(rows)))  # the rows that have no pivot
        waiting = sorted((self._fill(i), i) for i in self.left)
        while waiting:
            fill, i = heapq.heappop(waiting)
            if i in self.left and fill == self._fill(i):
                poll()
                for changed in self._eliminate_with(i):
                    heapq.heappush(waiting, (self._fill(changed), changed))
            elif i in self.left:
                heapq.heappush(waiting, (self._fill(i), i))

    def shortfall(self, i: int, values: Row) -> fmpq:
        return self.rhs[i] - sum((entry * values[j] for j, entry in self.rows[i].items()), fmpq())

    def complete(self, values: Row, poll: Callable[[], object]) -> bool:
        """Set the pivots' values from the others. Returns whether every equation then holds."""
        if any(self.shortfall(i, values) for i in self.left):
            return False
        for i, j in reversed(self.pivots):
            poll()
            values[j] += self.shortfall(i, values) / self.rows[i][j]
        return True

    def _sizes(self, i: int) -> dict[int, float]:
        return {j: abs(_rounded(entry)) for j, entry in self.rows[i].items() if j < self.size}

    def _fill(self, i: int) -> int:
        """Markowitz's estimate of the entries that a pivot in this row would add."""
        counts = [len(self._rows_of[j]) for j in self.rows[i] if j < self.size]
        return (len(counts) - 1) * (min(counts, default=1) - 1)

    def _eliminate_with(self, i: int) -> set[int]:
        """Returns the rows whose turn may have come nearer."""
        row = self.rows[i]
        sizes = self._sizes(i)
        largest = max(sizes.values(), default=0.0)
        if largest <= _CANCELLED * self._scales[i]:
            return set()
        eligible = (j for j, size in sizes.items() if size >= _THRESHOLD * largest)
        pivot = min(eligible, key=lambda j: (len(self._rows_of[j]), -sizes[j]))
        self.pivots.append((i, pivot))
        self.left.remove(i)
        for j in row:
            self._rows_of[j].remove(i)
        changed = set(self._rows_of[pivot])
        bits = max(entry.height_bits() for entry in row.values())
        for other in changed:
            factor = self.rows[other][pivot] / row[pivot]
            self._work += len(row) * (1 + (bits + factor.height_bits()) / 500) ** 1.5
            if self._work > _MOST_WORK:
                raise OverflowError
            self._subtract(other, factor, i)
            self._scales[other] = max(self._scales[other], abs(_rounded(factor)) * largest)
        return changed.union(*(self._rows_of[j] for j in sizes if len(self._rows_of[j]) == 1))

    def _subtract(self, target: int, factor: fmpq, source: int) -> None:
        row = self.rows[target]
        for j, entry in self.rows[source].items():
            if difference := row.pop(j, 0) - factor * entry:
                row[j] = difference
                self._rows_of[j].add(target)
            else:
                self._rows_of[j].remove(target)
        self.rhs[target] -= factor * self.rhs[source]


def _slacks(echelon: _Echelon, values: Row, poll: Callable[[], object]) -> Row:
    """Positive slacks that make up what the rows without a pivot lack; none if there are no such slacks."""
    left = sorted(echelon.left)
    lacking = [echelon.shortfall(i, values) for i in left]
    rows = [{j: entry for j, entry in echelon.rows[i].items() if j >= echelon.size} for i in left]
    columns = sorted(set().union(*rows))
    if not (any(lacking) and 0 < len(rows) * len(columns) <= _MOST_SLACK_ENTRIES):
        return {}
    G = np.zeros((len(rows), len(columns)))
    for dense_row, row in zip(G, rows, strict=True):
        dense_row[np.searchsorted(columns, list(row))] = [_rounded(entry) for entry in row.values()]
    unit = max(map(abs, lacking))
    widths = np.where(G.any(axis=1), np.abs(G).max(axis=1), 1)
    wanted = np.array([_rounded(each / unit) for each in lacking]) / widths
    try:
        proposed = optimize.nnls(G / widths[:, None], wanted)[0]
    except (RuntimeError, ValueError):
        return {}
    shares = dict(zip(columns, _fractions(proposed), strict=True))
    # A very small slack may be needed, or may be what rounding has made of 0.
    for least in (0.0, _CANCELLED * proposed.max()):
        slacks = {j: unit * shares[j] for j in np.array(columns)[proposed > least].tolist()}
        used = [{j: entry for j, entry in row.items() if j in slacks} for row in rows]
        is_solved = _Echelon(used, lacking.copy(), columns[-1] + 1, poll).complete(slacks, poll)
        if is_solved and all(slack >= 0 for slack in slacks.values()):
            return slacks
    return {}


def _fractions(values: Array) -> list[fmpq]:
    return [fmpq(*value.as_integer_ratio()) for value in values.astype(float).tolist()]


def _rounded(value: fmpq) -> float:
    """Python divides integers with one rounding."""
    return int(value.p) / int(value.q)
