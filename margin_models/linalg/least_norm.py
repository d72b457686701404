"""Sparse equations Mx = rhs with more unknowns than equations, and a proof that an exact solution is near.

They are solved in stages, each of which moves only unknowns that no earlier stage's equations hold. In a
learning problem most equations have an unknown to themselves, so most stages need no factorisation.
"""

import copy
import math
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from .arrays import Array, Matrix, dense, power_of_two_above, row_reduced, scale_columns, with_entries
from .exact_integers import as_integers, exact_rank
from .gram_factor import GramFactor
from .rounding import ROUNDOFF, BoundedMatrix

# A chain of equations gives up one at a time, and is better factored.
_MOST_PEELINGS = 4
# An equation's own unknowns must make up this much of its squared length, or they would move too far.
_LEAST_SHARE = 1e-5
# An unknown in more equations would fill their Gram matrix.
_WIDESPREAD = 300
# Many unknowns that are each in more equations than this fill it too, as the rows of wide sparse data do.
_NARROW = 16
# The Gram matrix of so few equations is soon factored, however full.
_MOST_FILLED = 1000
_MOST_EXACT_ENTRIES = 5e6


@dataclass(frozen=True, eq=False)
class _Apart:
    """Equations that each have unknowns of their own."""

    rows: Array
    unknowns: Array
    owners: Array  # each unknown's equation, as its place in `rows`
    shares: Array  # how far each moves for a unit of that equation's residual
    size: int
    passes = 1

    def step(self, residual: Array) -> Array:
        return np.bincount(self.unknowns, self.shares * residual[self.owners], self.size)

    def reach(self, doubt: Array) -> Array:
        """The most that each unknown must move, to remove residuals that are at most these."""
        return 1.01 * np.abs(self.step(doubt))


class _Together:
    """Equations that share their unknowns."""

    passes = 3  # Their Gram matrix is inverted only roughly.

    def __init__(self, rows: Array, M: Matrix) -> None:
        self.rows = rows
        self.units = 1 / power_of_two_above(np.sqrt(row_reduced(np.add, M, M.data**2)))
        self.M = with_entries(M, M.data * np.repeat(self.units, np.diff(M.indptr)))
        self.gram = GramFactor(self.M)
        self._transposed = self.M.T
        self._is_moved = _equations_of_each_unknown(M) > 0

    def step(self, residual: Array) -> Array:
        return self._transposed @ self.gram.solve(self.units * residual)

    def reach(self, doubt: Array) -> Array:
        least = self.gram.least_singular_value
        length = 1.01 * float(np.linalg.norm(self.units * doubt)) / least if least else math.inf
        return np.where(self._is_moved, length, 0.0)


class Equations:
    """M is a CSR or CSC matrix with no zero among its stored entries. It is not copied."""

    def __init__(self, M: Matrix, rhs: Array) -> None:
        self.M = M
        self.rhs = rhs
        self._bounded = BoundedMatrix(M)
        self._stages_read_rhs = False
        self._stages = self._in_stages(self._bounded.counts > 0)

    def with_rhs(self, rhs: Array) -> "Equations":
        """They share their factorisations, unless some are dependent: that holds for one rhs alone."""
        if self._stages_read_rhs and not np.array_equal(rhs, self.rhs):
            return Equations(self.M, rhs)
        twin = copy.copy(self)
        twin.rhs = rhs
        return twin

    def solution_near(self, x: Array, finely: bool) -> tuple[Array, Array]:
        """x with a correction, and how far each entry can then be from an exact solution.

        That is infinite where none is proven. The correction is kept apart from x until the end, so what it
        leaves of the residual is far below the rounding of x.
        """
        residual, error = self._bounded.residual(x, self.rhs, finely)
        correction = np.zeros(len(x))
        for stage in self._stages:
            for _ in range(stage.passes):
                left = residual - self.M @ correction if correction.any() else residual
                correction += stage.step(left[stage.rows])
        left, more_error = self._bounded.residual(correction, residual)
        corrected = x + correction
        radius = self._radius(np.abs(left) + error + more_error)
        return corrected, radius + ROUNDOFF * np.abs(corrected) * (correction != 0)

    def _radius(self, residual: Array) -> Array:
        is_contradictory = self.rhs[self._bounded.counts == 0].any()
        radius = np.full(self.M.shape[1], math.inf if is_contradictory else 0.0)
        for stage in self._stages:
            if not np.isfinite(radius).all():
                break
            doubt = residual + self._bounded.sizes @ radius if radius.any() else residual
            doubt = doubt[stage.rows]
            if doubt.any():
                radius += stage.reach(doubt)
        return radius if np.isfinite(radius).all() else np.full(len(radius), math.inf)

    def _in_stages(self, unsolved: Array) -> list[_Apart | _Together]:
        last_first: list[_Apart | _Together] = []
        pattern = with_entries(self.M, np.ones(self.M.nnz)).T
        row_sizes = self._bounded.sizes @ np.ones(self.M.shape[1])
        least_shares = _LEAST_SHARE * row_sizes**2 / np.maximum(self._bounded.counts, 1)
        for _ in range(_MOST_PEELINGS):
            if not unsolved.any() or (stage := self._peeled(pattern, unsolved, least_shares)) is None:
                break
            last_first.append(stage)
            unsolved[stage.rows] = False
        if unsolved.any():
            last_first += self._core(np.flatnonzero(unsolved))
        return last_first[::-1]

    def _peeled(self, pattern: Matrix, unsolved: Array, least_shares: Array) -> _Apart | None:
        """For an unknown that is in one unsolved equation, sums over those give its entry and that one."""
        count, size = self.M.shape
        # The count is in the high digits of this sum, and the equation's number in the low ones.
        sums = pattern @ (unsolved * (count + np.arange(count, dtype=float)))
        unknowns = np.flatnonzero((sums > 0) & (sums < 2 * count))
        owners = sums[unknowns].astype(int) - count
        entries = (unsolved @ self.M)[unknowns]
        squares = np.bincount(owners, entries**2, count)
        apart = squares > least_shares
        if not apart.any():
            return None
        unknowns, entries, owners = (part[apart[owners]] for part in (unknowns, entries, owners))
        places = np.cumsum(apart) - 1
        return _Apart(np.flatnonzero(apart), unknowns, places[owners], entries / squares[owners], size)

    def _core(self, rows: Array) -> list[_Together]:
        """The last first. Widespread unknowns are moved only for the equations that have no others."""
        M = sparse.csr_array(self.M[rows])
        counts = _equations_of_each_unknown(M)
        is_middling = (counts > _NARROW) & (counts <= _WIDESPREAD)
        if len(rows) > _MOST_FILLED and np.square(counts[is_middling]).sum() > _MOST_FILLED**2:
            stages = self._narrow_apart(rows, M, counts, _NARROW)
            if all(stage.gram.least_singular_value for stage in stages):
                return stages
        return self._narrow_apart(rows, M, counts, _WIDESPREAD)

    def _narrow_apart(self, rows: Array, M: Matrix, counts: Array, most: int) -> list[_Together]:
        widespread = counts > most
        # Where most unknowns are widespread, the Gram matrix is dense anyway.
        if not 0 < 2 * widespread.sum() <= np.count_nonzero(counts):
            return [self._independent(rows, M)]
        narrow = scale_columns(M, ~widespread)
        has_narrow = np.diff(narrow.indptr) > 0
        parts = ((has_narrow, narrow), (~has_narrow, M))
        return [self._independent(rows[chosen], movable[chosen]) for chosen, movable in parts if chosen.any()]

    def _independent(self, rows: Array, M: Matrix) -> _Together:
        """Without the equations that others imply exactly."""
        stage = _Together(rows, M)
        if stage.gram.least_singular_value:
            return stage
        self._stages_read_rhs = True
        weights = np.abs(stage.gram.weakest_direction)
        suspects = rows[weights > 1e-7 * weights.max()]
        implied = _implied(sparse.csr_array(self.M[suspects]), self.rhs[suspects])
        kept = ~np.isin(rows, suspects[implied])
        return stage if kept.all() else _Together(rows[kept], M[kept])


def _equations_of_each_unknown(M: Matrix) -> Array:
    return np.bincount(M.indices, minlength=M.shape[1])


def _implied(M: Matrix, rhs: Array) -> Array:
    """Equations that seem to follow from the others, if integer arithmetic shows that the rank allows it.

    They do follow once the others are proven to be independent.
    """
    used = np.flatnonzero(_equations_of_each_unknown(M))
    none = np.zeros(0, int)
    if not 0 < len(used) * len(rhs) <= _MOST_EXACT_ENTRIES:
        return none
    columns = np.unique(np.vstack([dense(M[:, used]).T, rhs]), axis=0)
    rank = exact_rank(as_integers(columns))
    if rank is None:
        return none
    order = linalg.qr(columns / np.linalg.norm(columns, axis=0), mode="r", pivoting=True)[1]
    return order[rank:]
