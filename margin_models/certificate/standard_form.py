"""minimise ½xᵀPx + cᵀx + offset  subject to  Ax + s = b, s in the cones: any cvxpy problem, and bounds on it.

Its dual is to maximise −½xᵀPx − bᵀz + offset, with Px + Aᵀz + c = 0 and z in the dual cones. Each bound is
that of an exactly feasible point, which is proven to lie near the doubles at hand, as in Jansson's verified
conic programming (2007). So the point must lie a little inside its cones.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from ..numerics.arrays import Array, Matrix, power_of_two_above, scale_columns, scale_rows
from ..numerics.least_norm import Equations
from ..numerics.rounding import ROUNDOFF, accurate_product, total
from .cones import Cones

# The exactly feasible point must lie within this fraction of x.
_NEAR = 1e-10


@dataclass(frozen=True, eq=False)
class StandardForm:
    P: Matrix
    c: Array
    offset: float
    A: Matrix
    b: Array
    cones: Cones
    classifier: Array  # the entries of x that are (w, b)
    units: Array  # x times these is in the user's units

    def equilibrated(self) -> "StandardForm":
        """The same problem, with columns and then cones scaled by powers of two, which is exact."""
        columns = 1 / power_of_two_above(abs(self.A).max(axis=0).toarray().ravel())
        A, sizes = scale_columns(self.A, columns), self.cones.sizes
        widest = np.maximum.reduceat(abs(A).max(axis=1).toarray().ravel(), np.cumsum(sizes) - sizes)
        rows = np.repeat(1 / power_of_two_above(widest), sizes)
        P, A = scale_rows(columns, scale_columns(self.P, columns)), sparse.csr_array(scale_rows(rows, A))
        return replace(self, P=P, c=columns * self.c, A=A, b=rows * self.b, units=columns * self.units)

    def value(self, x: Array) -> float:
        return float(x @ (self.P @ x) / 2 + self.c @ x + self.offset)

    def upper_bound(self, x: Array, keep_classifier: bool = False) -> tuple[Array, float]:
        """x, corrected onto the equalities, and its objective rounded up; that is infinite if it is not
        feasible.
        """
        zero, distance, radius = self.cones.zero, 0.0, np.zeros(len(x))
        if zero:
            x = self._keeping_the_classifier(x).refined(x) if keep_classifier else self._equalities.refined(x)
            distance = self._equalities.distance(x)
            radius[self.A.indices[: self.A.indptr[zero]]] = distance
        products, sizes = accurate_product(self.A, x)
        inside = self.cones.contain(self.b - products, 3 * ROUNDOFF * sizes + self._sizes @ radius)
        scale = np.maximum(sizes, ROUNDOFF * np.abs(x).max())[:zero]
        to_rounding = np.all(np.abs(self.b - products)[:zero] <= 16 * ROUNDOFF * scale)
        if not (inside and to_rounding and distance <= _NEAR * np.linalg.norm(x)):
            return x, math.inf
        return x, self._above(1, x, radius, self.c, x, radius)

    def _keeping_the_classifier(self, x: Array) -> Equations:
        A, free = self.A[: self.cones.zero], np.ones(len(x))
        free[self.classifier] = 0
        movable = scale_columns(A, free)
        return Equations(
            movable, (self.b[: self.cones.zero] - A @ (x * (1 - free))) * (np.diff(movable.indptr) > 0)
        )

    def lower_bound(self, x: Array, z: Array) -> float | None:
        """The dual objective, rounded down; None if feasibility is not proven."""
        if not (self.c.any() or self.P.nnz):
            return self.offset
        (equations, weights), curved, m = self._stationarity, self._curved, len(z)
        both = equations.refined(np.r_[z, x[curved] / weights])
        distance, x, radius = equations.distance(both), np.zeros(len(x)), np.zeros(len(x))
        x[curved], radius[curved] = weights * both[m:], weights * distance
        if not (distance < math.inf and self.cones.contain(both[:m], np.full(m, distance), dual=True)):
            return None
        return -self._above(-1, x, radius, self.b, both[:m], np.full(m, distance))

    def _above(self, sign: int, x: Array, radius: Array, cost: Array, v: Array, v_radius: Array) -> float:
        """The most that ½xᵀPx + cost·v + sign × offset can be, with x and v anywhere within their radii."""
        Px, sizes = accurate_product(self.P, x)
        terms = np.r_[x * Px / 2, cost * v, sign * self.offset]
        value, error = total(terms)
        moved = radius @ (sizes + abs(self.P) @ radius) + v_radius @ np.abs(cost)
        return value + 1.1 * (error + float(moved) + 3 * ROUNDOFF * float(np.abs(x) @ sizes))

    @cached_property
    def _sizes(self) -> Matrix:
        return abs(self.A)

    @cached_property
    def _equalities(self) -> Equations:
        return Equations(self.A[: self.cones.zero], self.b[: self.cones.zero])

    @cached_property
    def _curved(self) -> Array:
        return np.flatnonzero(self.P.diagonal())

    @cached_property
    def _stationarity(self) -> tuple[Equations, Array]:
        """Px + Aᵀz = −c, in z and a multiple of x. That x is free, so it takes up most of a residual."""
        weights = 16 / power_of_two_above(self.P.diagonal()[self._curved])
        M = sparse.hstack([self.A.T, scale_columns(sparse.csc_array(self.P)[:, self._curved], weights)])
        return Equations(M, -self.c), weights
