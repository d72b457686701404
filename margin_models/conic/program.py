"""minimise ½xᵀPx + cᵀx + offset  subject to  Ax + s = b, s in the cones: any cvxpy problem.

Its dual is to maximise −½xᵀPx − bᵀz + offset, with Px + Aᵀz + c = 0 and z in the dual cones.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from ..linalg.arrays import (
    Array,
    Matrix,
    are_stored_alike,
    power_of_two_above,
    row_reduced,
    scale_columns,
    scale_rows,
    with_entries,
)
from ..results.solver_status import SolverStatus
from .cones import Cones

_BALANCING_STEPS = 60
# In bits, of the spread of A's entries.
_LEAST_GAIN = 1.0
_NEGLIGIBLE = 1e-12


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
        return self._scaled(A, columns, rows)

    def equilibrated_like(self, other: "StandardForm") -> "StandardForm":
        """The same, given what became of a form with these very A, cones and units. It shares those."""
        scaled = self._scaled(other.A, other.units / self.units, other.row_units / self.row_units)
        return replace(scaled, cones=other.cones)

    def has_the_matrix_of(self, other: "StandardForm") -> bool:
        """Whether they have the same A, in the same cones."""
        return self.cones == other.cones and are_stored_alike(self.A, other.A)

    def _scaled(self, A: Matrix, columns: Array, rows: Array) -> "StandardForm":
        """A has been scaled already."""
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

    def balanced(self) -> "StandardForm":
        """The same problem, scaled to bring A's entries near 1 in geometric mean, if that gains much.

        It is for linear constraints whose rows and columns each have units of their own (Curtis and Reid).
        """
        if not self.A.nnz or self.cones.zero + self.cones.nonneg < len(self.b):
            return self
        A = self.A.tocoo()
        exponents = np.log2(np.abs(A.data))
        m, n = A.shape
        ends = np.r_[A.row, m + A.col]
        incidence = sparse.csr_array(
            (np.ones(len(ends)), (np.tile(np.arange(A.nnz), 2), ends)), (A.nnz, m + n)
        )
        shifts = lsqr(incidence, -exponents, iter_lim=_BALANCING_STEPS)[0]
        if np.std(exponents + incidence @ shifts) > np.std(exponents) - _LEAST_GAIN:
            return self
        if (limits := np.abs(self.b) > _NEGLIGIBLE * np.abs(self.b).max()).any():
            # This leaves A as it is, and brings b near 1 too.
            excess = np.median(np.log2(np.abs(self.b[limits])) + shifts[:m][limits])
            shifts += np.repeat([-excess, excess], [m, n])
        rows, columns = np.split(2 ** shifts.round(), [m])
        return self._scaled(scale_rows(rows, scale_columns(self.A, columns)), columns, rows)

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

    @property
    def objective_size(self) -> float:
        return float(max(np.abs(self.c).max(), np.abs(self.P.data).max(initial=0))) or 1.0

    def with_primary_fixed(self, values: Array) -> tuple["StandardForm", Array, Array]:
        """The problem in the auxiliary variables; an x that has these values; and where those go in it."""
        x = np.zeros(len(self.c))
        x[self.primary] = values
        auxiliary = np.delete(np.arange(len(x)), self.primary)
        rest = replace(
            self,
            P=self.P[auxiliary][:, auxiliary],
            c=(self.c + self.P @ x)[auxiliary],
            offset=self.value(x),
            A=self.A[:, auxiliary],
            b=self.b - self.A @ x,
            primary=np.zeros(0, int),
            units=self.units[auxiliary],
        )
        return rest, x, auxiliary


@dataclass(frozen=True, eq=False)
class Proposal:
    """A solver's primal and dual point. Nothing about it is proven."""

    status: SolverStatus
    x: Array
    z: Array
    iterations: int
    room: float  # by which the primal cones were tightened
    is_clarabels: bool = True

    def rescaled(self, old: StandardForm, new: StandardForm) -> "Proposal":
        """A point of one form, as one of the same problem in other units."""
        return replace(self, x=self.x * (old.units / new.units), z=self.z * (old.row_units / new.row_units))

    @property
    def usable(self) -> bool:
        is_a_ray = self.status.says_infeasible or self.status.says_unbounded
        return not is_a_ray and bool(np.isfinite(self.x).all() and np.isfinite(self.z).all())
