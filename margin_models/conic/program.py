"""minimise ½xᵀPx + cᵀx + offset  subject to  Ax + s = b, s in the cones: any cvxpy problem.

Its dual is to maximise −½xᵀPx − bᵀz + offset, with Px + Aᵀz + c = 0 and z in the dual cones.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..linalg.arrays import Array, Matrix, power_of_two_above, row_reduced, with_entries
from ..results.solver_status import SolverStatus
from .cones import Cones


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

    @property
    def usable(self) -> bool:
        is_a_ray = self.status.says_infeasible or self.status.says_unbounded
        return not is_a_ray and bool(np.isfinite(self.x).all() and np.isfinite(self.z).all())
