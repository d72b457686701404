"""Bounds on the optimum of a cone program, from a primal or a dual point.

Each bound is that of an exactly feasible point, which is proven to lie near the doubles at hand, as in
Jansson's verified conic programming (2007). So the point must lie a little inside its cones.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from ..conic.program import StandardForm
from ..linalg.arrays import Array, Matrix, are_stored_alike, power_of_two_above, scale_columns, with_entries
from ..linalg.least_norm import Equations
from ..linalg.rounding import ROUNDOFF, BoundedMatrix, total
from ..problem.features import Poll

if TYPE_CHECKING:
    from ..linalg.rational_elimination import RationalEquations

# The exactly feasible point must lie within this fraction of x.
_NEAR = 1e-10
# Weights further apart than this would leave the corrections' least singular value beyond proof.
_LEAST_WEIGHT = 1e-3
_LEAST_EXACT_WEIGHT = 1e-10
# A unit of a curved variable moves its equation about this far. Being free, it takes up most of a residual.
_PULL = 16.0


@dataclass(eq=False)
class _Factorisations:
    """They serve every program that has this A in these cones, with any right side."""

    A: BoundedMatrix
    equalities: Equations | None = None
    stationarity: tuple[Matrix, Equations] | None = None  # with the rows of curvature that it holds


@dataclass(eq=False)
class ConicBounds:
    """It keeps the factorisations that serve every point of one program."""

    form: StandardForm
    tight: Array | None = None  # a mask of the equalities that stand for inequalities
    _exact_equalities: "RationalEquations | None" = None
    _dual_is_small: bool = True  # enough to be solved in fractions

    def of(self, form: StandardForm, tight: Array | None = None) -> "ConicBounds":
        """Those of another program. Along a path only its objective differs, as a rule."""
        bounds = ConicBounds(form, tight)
        if "_kept" in vars(self) and form.has_the_matrix_of(self.form):
            bounds._kept = self._kept
        return bounds

    def upper(
        self, x: Array, keep_primary: bool = False, poll: Poll = lambda: None, roughly: bool = False
    ) -> tuple[Array, float]:
        """x, corrected onto the equalities, and its objective rounded up: infinite if x is infeasible.

        `roughly`: x need only be near the exact point, and may miss the equalities by more than its rounding.
        """
        if keep_primary and self.form.cones.zero:
            x = self._keeping_primary(x).solution_near(x, finely=True)[0]
        for point, radius, finely in self._on_the_equalities(x, poll):
            if keep_primary:
                radius = radius + 1.01 * np.abs(point - x)
                point = x
            if self._is_feasible(point, radius, finely, roughly):
                return point, self._above(point, radius, self.form.c, point, radius, sign=1)
        return point, math.inf

    def _on_the_equalities(self, x: Array, poll: Poll) -> Iterator[tuple[Array, Array, bool]]:
        """The cheapest first. Fractions are for a point that has room, but that doubles cannot prove."""
        form = self.form
        if not form.cones.zero:
            yield from ((x, np.zeros(len(x)), finely) for finely in (False, True))
            return
        for finely in (False, True):
            point, radius = self._equalities.solution_near(x, finely)
            yield point, radius, finely
        has_room = form.cones.contain(*self._kept.A.residual(point, form.b, finely=True))
        if has_room and not self._is_feasible(point, radius, finely=True):
            if self._exact_equalities is None:
                self._exact_equalities = _in_fractions(self._equalities, self.tight, poll)
            yield *self._exact_equalities.solution_near(point, poll), True

    def _is_feasible(self, x: Array, radius: Array, finely: bool, roughly: bool = False) -> bool:
        form = self.form
        if not radius.max() <= _NEAR * np.linalg.norm(x):
            return False
        slack, error = self._kept.A.residual(x, form.b, finely)
        if not form.cones.zero:
            return form.cones.contain(slack, error)
        sizes = self._kept.A.sizes
        answer = x[form.primary] if len(form.primary) else x
        scale = np.maximum((sizes @ np.abs(x))[: form.cones.zero], np.abs(answer).max())
        misses = np.abs(slack) if self.tight is None else np.where(self.tight, -slack, np.abs(slack))
        holds_to_rounding = roughly or np.all(misses[: form.cones.zero] <= 16 * ROUNDOFF * scale)
        return bool(holds_to_rounding) and form.cones.contain(slack, error + sizes @ radius)

    def _keeping_primary(self, x: Array) -> Equations:
        form = self.form
        A = form.A[: form.cones.zero]
        free = np.ones(len(x))
        free[form.primary] = 0
        movable = scale_columns(A, free)
        left = form.b[: form.cones.zero] - A @ (x * (1 - free))
        return Equations(movable, left * (np.diff(movable.indptr) > 0))

    def lower(self, x: Array, z: Array, poll: Poll = lambda: None, persist: bool = False) -> float | None:
        """The dual objective, rounded down; None if feasibility is not proven.

        `persist`: fractions are worth a try even where a correction in doubles leaves the cones.
        """
        form = self.form
        if not (form.c.any() or form.P.nnz):
            return form.offset
        if not form.cones.contain(z, np.zeros(len(z)), dual=True):
            return None
        for unknowns, radii in self._corrections(np.concatenate([z, x[self._curved]]), poll, persist):
            exact_z, curved_x = unknowns[: len(z)], unknowns[len(z) :]
            z_radius = radii[: len(z)]
            # The weights of x need not be powers of two, so they and their products are rounded.
            curved_radius = 1.01 * radii[len(z) :] + 3 * ROUNDOFF * np.abs(curved_x)
            if np.isfinite(radii).all() and form.cones.contain(exact_z, z_radius, dual=True):
                exact_x = np.bincount(self._curved, weights=curved_x, minlength=len(x))
                radius = np.bincount(self._curved, weights=curved_radius, minlength=len(x))
                lower = -self._above(exact_x, radius, form.b, exact_z, z_radius, sign=-1)
                return lower if math.isfinite(lower) else None
        return None

    def _corrections(self, unknowns: Array, poll: Poll, persist: bool) -> Iterator[tuple[Array, Array]]:
        """z and the curved entries of x, each time with their distance from a stationary point.

        The cheapest come first. In the last two, a multiplier that is near 0 is moved less than the others.
        """
        count = len(self.form.b)
        start = unknowns if persist else None
        for equations, weights, finely in self._ways_to_correct(unknowns[:count]):
            corrected, radii = equations.solution_near(unknowns / weights, finely)
            yield weights * corrected, weights * radii
            if self.form.cones.contain((weights * corrected)[:count], np.zeros(count), dual=True):
                start = weights * corrected
        if start is not None and self._dual_is_small:
            equations, weights = self._stationarity(self._shares(start[:count], _LEAST_EXACT_WEIGHT))
            exact = _in_fractions(equations, None, poll)
            self._dual_is_small = exact.is_affordable
            corrected, radii = exact.solution_near(start / weights, poll)
            yield weights * corrected, weights * radii

    def _ways_to_correct(self, z: Array) -> Iterator[tuple[Equations, Array, bool]]:
        yield *self._evenly_weighted, False
        yield *self._evenly_weighted, True
        yield *self._stationarity(self._shares(z, _LEAST_WEIGHT)), True

    def _shares(self, z: Array, least: float) -> Array:
        cones = self.form.cones
        sizes = np.repeat(np.maximum.reduceat(np.abs(z), cones.starts), cones.sizes)
        shares = np.clip(1e3 * sizes / (sizes.max() or 1), least, 1)
        shares[: cones.zero] = 1
        return power_of_two_above(shares)

    def _above(self, x: Array, radius: Array, cost: Array, v: Array, v_radius: Array, *, sign: int) -> float:
        """The most that ½xᵀPx + cost·v + sign × offset can be, with x and v anywhere within their radii."""
        P = self._bounded_P
        # Entries off the diagonal may cancel.
        minus_Px, of_Px = P.residual(x, np.zeros(len(x)), finely=self.form.P.nnz > len(x))
        value, error = total(np.concatenate([x * minus_Px / -2, cost * v, [sign * self.form.offset]]))
        moved = radius @ (P.sizes @ (np.abs(x) + radius)) + v_radius @ np.abs(cost)
        return value + 1.1 * (error + float(moved + np.abs(x) @ of_Px))

    @cached_property
    def _kept(self) -> _Factorisations:
        return _Factorisations(BoundedMatrix(self.form.A))

    @cached_property
    def _bounded_P(self) -> BoundedMatrix:
        return BoundedMatrix(self.form.P)

    @cached_property
    def _equalities(self) -> Equations:
        form = self.form
        count = form.cones.zero
        if self._kept.equalities is None:
            self._kept.equalities = Equations(
                form.A if count == len(form.b) else form.A[:count], form.b[:count]
            )
        return self._kept.equalities.with_rhs(form.b[:count])

    @cached_property
    def _curved(self) -> Array:
        return np.flatnonzero(self.form.P.diagonal())

    @cached_property
    def _curvature(self) -> tuple[Matrix, Array]:
        """P with each row times a weight, and the weights of the curved variables.

        A diagonal P leaves no trace in it but where its entries are, so one matrix serves a ridge of any λ.
        """
        P = self.form.P
        if P.nnz == len(self._curved):
            return with_entries(P, np.full(P.nnz, _PULL)), _PULL / P.data
        weights = _PULL / power_of_two_above(P.diagonal())
        return with_entries(P, P.data * np.repeat(weights, np.diff(P.indptr))), weights[self._curved]

    @cached_property
    def _evenly_weighted(self) -> tuple[Equations, Array]:
        kept = self._kept
        curvature, of_x = self._curvature
        of_z = np.ones(len(self.form.b))
        if kept.stationarity is None or not are_stored_alike(curvature, kept.stationarity[0]):
            kept.stationarity = curvature, self._stationarity(of_z)[0]
        return kept.stationarity[1].with_rhs(-self.form.c), np.concatenate([of_z, of_x])

    def _stationarity(self, of_z: Array) -> tuple[Equations, Array]:
        """Px + Aᵀz = −c, in z and x over their weights."""
        form = self.form
        curvature, of_x = self._curvature
        A = form.A
        if np.any(of_z != 1):
            A = with_entries(A, A.data * np.repeat(of_z, np.diff(A.indptr)))
        stacked = sparse.vstack([A, curvature[self._curved]], format="csr") if len(of_x) else A
        return Equations(stacked.T, -form.c), np.concatenate([of_z, of_x])


def _in_fractions(equations: Equations, with_slack: Array | None, poll: Poll) -> "RationalEquations":
    from ..linalg.rational_elimination import RationalEquations  # Few problems need its libraries.

    slacks = np.flatnonzero([] if with_slack is None else with_slack)
    return RationalEquations(equations.M, equations.rhs, slacks, poll)
