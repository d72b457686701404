"""minimise ½xᵀPx + cᵀx + offset  subject to  Ax + s = b, s in the cones: any cvxpy problem, and bounds on it.

Its dual is to maximise −½xᵀPx − bᵀz + offset, with Px + Aᵀz + c = 0 and z in the dual cones. Each bound is
that of an exactly feasible point, which is proven to lie near the doubles at hand, as in Jansson's verified
conic programming (2007). So the point must lie a little inside its cones.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from ..linalg.arrays import Array, Matrix, power_of_two_above, row_reduced, scale_columns, with_entries
from ..linalg.least_norm import Equations
from ..linalg.rounding import ROUNDOFF, BoundedMatrix, total
from .cones import Cones

# The exactly feasible point must lie within this fraction of x.
_NEAR = 1e-10
# Weights further apart than this would leave the corrections' least singular value beyond proof.
_LEAST_WEIGHT = 1e-3


@dataclass(frozen=True, eq=False)
class StandardForm:
    P: Matrix
    c: Array
    offset: float
    A: Matrix
    b: Array
    cones: Cones
    primary: Array  # the entries of x that the answer is about. The others are auxiliary.
    units: Array  # x times these is in the user's units
    row_units: Array  # and so is z times these

    def equilibrated(self) -> "StandardForm":
        """The same problem, with columns and then cones scaled by powers of two, which is exact.

        A comes out as a CSR matrix, as all else here needs it.
        """
        A = sparse.csc_array(self.A)
        columns = 1 / power_of_two_above(row_reduced(np.maximum, A, np.abs(A.data)))
        A = with_entries(A, A.data * np.repeat(columns, np.diff(A.indptr))).tocsr()
        A.eliminate_zeros()
        widest = np.maximum.reduceat(row_reduced(np.maximum, A, np.abs(A.data)), self.cones.starts)
        rows = np.repeat(1 / power_of_two_above(widest), self.cones.sizes)
        A.data *= np.repeat(rows, np.diff(A.indptr))
        P_rows = np.repeat(columns, np.diff(self.P.indptr))
        return replace(
            self,
            P=with_entries(self.P, self.P.data * P_rows * columns[self.P.indices]),
            c=columns * self.c,
            A=A,
            b=rows * self.b,
            units=columns * self.units,
            row_units=rows * self.row_units,
        )

    def with_rows(self, kept: Array, equalities: Array) -> tuple["StandardForm", Array]:
        """The problem with some of its cones, of which some become equalities; and the rows that it has."""
        if kept.all() and not equalities.any():
            return self, np.arange(len(kept))
        equalities = kept & (equalities | (np.arange(len(kept)) < self.cones.zero))
        rows = np.r_[np.flatnonzero(equalities), np.flatnonzero(kept & ~equalities)]
        cones = replace(self.cones.only(kept & ~equalities), zero=int(equalities.sum()))
        form = replace(self, A=self.A[rows], b=self.b[rows], cones=cones, row_units=self.row_units[rows])
        return form, rows

    def value(self, x: Array) -> float:
        return float(x @ (self.P @ x) / 2 + self.c @ x + self.offset)

    def upper_bound(self, x: Array, keep_primary: bool = False) -> tuple[Array, float]:
        """x, corrected onto the equalities, and its objective rounded up: infinite if x is infeasible."""
        if keep_primary and self.cones.zero:
            x = self._keeping_primary(x).solution_near(x, finely=True)[0]
        for finely in (False, True):
            point = x
            radius = np.zeros(len(x))
            if self.cones.zero:
                point, radius = self._equalities.solution_near(x, finely)
            if keep_primary:
                radius = radius + 1.01 * np.abs(point - x)
                point = x
            if self._is_feasible(point, radius, finely):
                return point, self._above(point, radius, self.c, point, radius, sign=1)
        return point, math.inf

    def _is_feasible(self, x: Array, radius: Array, finely: bool) -> bool:
        if not radius.max() <= _NEAR * np.linalg.norm(x):
            return False
        slack, error = self._bounded.residual(x, self.b, finely)
        if not self.cones.zero:
            return self.cones.contain(slack, error)
        sizes = self._bounded.sizes
        scale = np.maximum((sizes @ np.abs(x))[: self.cones.zero], np.abs(x[self.primary]).max())
        holds_to_rounding = np.all(np.abs(slack[: self.cones.zero]) <= 16 * ROUNDOFF * scale)
        return bool(holds_to_rounding) and self.cones.contain(slack, error + sizes @ radius)

    def _keeping_primary(self, x: Array) -> Equations:
        A = self.A[: self.cones.zero]
        free = np.ones(len(x))
        free[self.primary] = 0
        movable = scale_columns(A, free)
        left = self.b[: self.cones.zero] - A @ (x * (1 - free))
        return Equations(movable, left * (np.diff(movable.indptr) > 0))

    def lower_bound(self, x: Array, z: Array) -> float | None:
        """The dual objective, rounded down; None if feasibility is not proven."""
        if not (self.c.any() or self.P.nnz):
            return self.offset
        if not self.cones.contain(z, np.zeros(len(z)), dual=True):
            return None
        for equations, weights, finely in self._ways_to_correct(z):
            unknowns, radii = equations.solution_near(np.r_[z, x[self._curved]] / weights, finely)
            exact_z, curved_x = np.split(weights * unknowns, [len(z)])
            z_radius, curved_radius = np.split(weights * radii, [len(z)])
            if np.isfinite(radii).all() and self.cones.contain(exact_z, z_radius, dual=True):
                exact_x = np.bincount(self._curved, weights=curved_x, minlength=len(x))
                radius = np.bincount(self._curved, weights=curved_radius, minlength=len(x))
                lower = -self._above(exact_x, radius, self.b, exact_z, z_radius, sign=-1)
                return lower if math.isfinite(lower) else None
        return None

    def _ways_to_correct(self, z: Array) -> Iterator[tuple[Equations, Array, bool]]:
        """The cheapest first. In the last, a multiplier that is near 0 is moved less than the others."""
        yield *self._evenly_weighted, False
        yield *self._evenly_weighted, True
        sizes = np.repeat(np.maximum.reduceat(np.abs(z), self.cones.starts), self.cones.sizes)
        shares = np.clip(1e3 * sizes / (sizes.max() or 1), _LEAST_WEIGHT, 1)
        shares[: self.cones.zero] = 1
        yield *self._stationarity(power_of_two_above(shares)), True

    def _above(self, x: Array, radius: Array, cost: Array, v: Array, v_radius: Array, *, sign: int) -> float:
        """The most that ½xᵀPx + cost·v + sign × offset can be, with x and v anywhere within their radii."""
        P = BoundedMatrix(self.P)
        # Entries off the diagonal may cancel.
        minus_Px, of_Px = P.residual(x, np.zeros(len(x)), finely=self.P.nnz > len(x))
        value, error = total(np.r_[x * minus_Px / -2, cost * v, sign * self.offset])
        moved = radius @ (P.sizes @ (np.abs(x) + radius)) + v_radius @ np.abs(cost)
        return value + 1.1 * (error + float(moved + np.abs(x) @ of_Px))

    @cached_property
    def _bounded(self) -> BoundedMatrix:
        return BoundedMatrix(self.A)

    @cached_property
    def _equalities(self) -> Equations:
        count = self.cones.zero
        A = self.A if count == len(self.b) else self.A[:count]
        return Equations(A, self.b[:count])

    @cached_property
    def _curved(self) -> Array:
        return np.flatnonzero(self.P.diagonal())

    @cached_property
    def _evenly_weighted(self) -> tuple[Equations, Array]:
        return self._stationarity(np.ones(len(self.b)))

    def _stationarity(self, of_z: Array) -> tuple[Equations, Array]:
        """Px + Aᵀz = −c, in z and x over their weights. That x is free, so it takes up most of a residual."""
        of_x = 16 / power_of_two_above(self.P.diagonal()[self._curved])
        stacked = sparse.vstack([self.A, self.P[self._curved]], format="csr")
        weights = np.r_[of_z, of_x]
        first = 0 if np.any(of_z != 1) else len(of_z)
        stacked.data[stacked.indptr[first] :] *= np.repeat(weights[first:], np.diff(stacked.indptr[first:]))
        return Equations(stacked.T, -self.c), weights
