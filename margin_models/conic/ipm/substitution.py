"""Solving equalities for variables that no other equality holds, with the way back.

cvxpy writes ‖Xw − y‖² as ‖t‖² with t = Xw − y, an equality for each row. Without t, each is a soft equality,
which Newton's equations take like any other row.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ...linalg.arrays import Array, Matrix, row_reduced
from .cone_program import Program

# A pivot is at least this share of the largest entry in its row.
_LEAST_PIVOT = 1e-4
# So few equalities cost little as they are.
_FEW = 24


@dataclass(frozen=True, eq=False)
class Substitution:
    before: Program
    after: Program
    rows: Array  # the equalities that were solved
    pivots: Array  # the variable of each
    coefficients: Array
    kept_rows: Array
    kept_columns: Array

    def restored(self, x: Array, z: Array) -> tuple[Array, Array]:
        """An answer to the earlier program. The multiplier of a solved equality balances its pivot."""
        before = self.before
        whole_x = np.zeros(len(before.c))
        whole_z = np.zeros(len(before.b))
        whole_x[self.kept_columns] = x
        whole_x[self.pivots] = (before.b - before.A @ whole_x)[self.rows] / self.coefficients
        whole_z[self.kept_rows] = z[len(z) - len(self.kept_rows) :]
        gradient = before.P @ whole_x + before.c + whole_z @ before.A
        whole_z[self.rows] = -gradient[self.pivots] / self.coefficients
        return whole_x, whole_z


def substitution_in(program: Program) -> Substitution | None:
    rows, pivots, coefficients = _pivots(program)
    if len(rows) == 0:
        return None
    A = program.A
    P = program.P
    kept_rows = np.delete(np.arange(len(program.b)), rows)
    kept_columns = np.delete(np.arange(len(program.c)), pivots)
    # The pivots are base − slope @ x.
    rest = A[:, kept_columns]
    slope = rest[rows]
    slope.data /= np.repeat(coefficients, np.diff(slope.indptr))
    base = program.b[rows] / coefficients
    curvature = P.diagonal()[pivots]
    cost = program.c[pivots]
    curved = curvature > 0
    others = rest[kept_rows]
    in_pivots = A[:, pivots][kept_rows]
    if in_pivots.nnz:
        others = others - in_pivots @ slope
    after = replace(
        program,
        P=P[kept_columns][:, kept_columns],
        c=program.c[kept_columns] - cost @ slope,
        offset=program.offset + float(cost @ base),
        A=sparse.vstack([slope if curved.all() else slope[curved], others], format="csr"),
        b=np.r_[base[curved], program.b[kept_rows] - in_pivots @ base],
        softness=np.r_[1 / curvature[curved], np.delete(program.softness, rows)],
    )
    return Substitution(program, after, rows, pivots, coefficients, kept_rows, kept_columns)


def is_coupled(P: Matrix) -> Array:
    """Which variables have entries of P off the diagonal."""
    return np.diff(P.indptr) > (P.diagonal() != 0)


def _pivots(program: Program) -> tuple[Array, Array, Array]:
    """Rows, columns and entries. Each row takes the variable that is in the fewest other rows."""
    hard = np.flatnonzero(program.softness == 0)
    A = program.A
    size = len(program.c)
    if len(hard) == 0:
        return hard, hard, hard
    # One long equality, such as Σ αy = 0, must not keep all the others from being solved.
    lengths = np.diff(A.indptr)[hard]
    hard = hard[lengths <= max(4 * np.median(lengths), _FEW)]
    equalities = A if len(hard) == A.shape[0] else A[hard]
    everywhere = np.bincount(A.indices, minlength=size)
    is_private = (np.bincount(equalities.indices, minlength=size) == 1) & ~is_coupled(program.P)
    # A variable that is in other rows brings its whole equality into each of them.
    is_private &= everywhere <= (1 if len(hard) <= _FEW else 8)
    places = np.flatnonzero(is_private[equalities.indices])
    if len(places) == 0:
        return places, places, places
    rows = np.searchsorted(equalities.indptr, places, side="right") - 1
    columns = equalities.indices[places]
    entries = equalities.data[places]
    largest = row_reduced(np.maximum, equalities, np.abs(equalities.data))
    stable = (np.abs(entries) >= _LEAST_PIVOT * largest[rows]) | (everywhere[columns] == 1)
    order = np.flatnonzero(stable)[np.lexsort((everywhere[columns][stable], rows[stable]))]
    chosen = order[np.unique(rows[order], return_index=True)[1]]
    return hard[rows[chosen]], columns[chosen], entries[chosen]
