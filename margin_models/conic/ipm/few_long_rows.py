"""Newton's equations for wide data, where a few long rows hold most of the variables.

The short rows, such as those of a penalty, give a sparse matrix M. Eliminating it leaves the dense
B M⁻¹Bᵀ of the long rows B, which has a side for each row of the data, however many features there are.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve_triangular

from ...linalg.arrays import Array, Matrix, dense, dense_if_small, scale_columns, scale_rows, with_entries
from ...linalg.threads import blas_threads
from .block_layout import shared_slots
from .cone_program import Batch, ConeHessian, NewtonSystem, Program, long_cones_in, same_pattern
from .partition import LARGEST_CORE, LONG_ROW, MOST_BORDER_ENTRIES, SPARSE_PRODUCT, rows_in_a_root
from .schur_complement import saddle_solver
from .sparse_map import SparseMap

# M's pivots cancel, so its diagonal is raised by the least of these shares that keeps them positive.
_SHIFTS = (1e-15, 1e-13, 1e-11, 1e-8)
# At the start, where all weights are alike, a pivot below this share of its diagonal entry is rounding.
_FLAT = 1e-9
# A weight, its bound and a cone or two about them make a chain no longer than this.
_SHORT_CHAIN = 6
# Beyond these the work lies in M, whose fill is not known beforehand. Clarabel factors a full one faster.
_MOST_CROWDED = 1000
_LEAST_SHARE = 0.2  # of A's entries, in the long rows
# What a step costs beside its dense algebra, in BLAS's products: as such, and for each short row's entry.
_COST_OF_A_STEP = 3e7
_COST_OF_AN_ENTRY = 2e3


def cost_by_long_rows(program: Program, batches: list[Batch]) -> float:
    """Of a step, in BLAS's products. It is infinite where the program has not this shape, or is too large."""
    A = program.A
    is_long = _is_long(program)
    lengths = np.diff(A.indptr)
    in_long = np.bincount(A.indices[np.repeat(is_long, lengths)], minlength=A.shape[1])
    is_loose = (in_long == np.bincount(A.indices, minlength=A.shape[1])) & (program.P.diagonal() == 0)
    side = float(is_long.sum() + is_loose.sum() + 2 * long_cones_in(batches))
    # Where a variable's own rows are many, M fills in, as it does if P is far from a diagonal.
    crowded = np.count_nonzero(np.bincount(A.indices, minlength=A.shape[1]) - in_long > LONG_ROW)
    crowded += np.count_nonzero(np.diff(program.P.indptr) > LONG_ROW)
    if side > LARGEST_CORE or crowded > _MOST_CROWDED or in_long.sum() <= _LEAST_SHARE * A.nnz:
        return np.inf
    gram = min(side**2 * A.shape[1], SPARSE_PRODUCT * np.square(in_long, dtype=float).sum())
    factors = (side**3 + SPARSE_PRODUCT * float(crowded) ** 3) / 3
    return gram + factors + _COST_OF_A_STEP + _COST_OF_AN_ENTRY * lengths[~is_long].sum()


def _is_long(program: Program) -> Array:
    """A hard equality counts as long, since it has no weight that M could hold."""
    is_long = np.diff(program.A.indptr) > LONG_ROW
    is_long[: len(program.softness)] |= program.softness == 0
    return is_long


@dataclass(frozen=True, eq=False)
class Lifting:
    """A variable, and an equality for it, in place of the long part of some rows.

    A small cone's rows must stay together, so none may be long. And rows that repeat a score then share it.
    """

    after: Program
    count: int

    @staticmethod
    def of(program: Program, batches: list[Batch], is_primary: Array) -> "Lifting":
        long = np.flatnonzero(np.diff(program.A.indptr) > LONG_ROW)
        whole = program.A[long]
        rest = sparse.csr_array(scale_columns(whole, ~is_primary))
        rest.eliminate_zeros()
        rest = scale_rows(np.diff(rest.indptr) < LONG_ROW // 2, rest)
        parts = whole - rest
        slot, factors, leaders = shared_slots(parts, np.arange(len(long)), np.zeros(len(long), int))
        is_lifted = rows_in_a_root(program, batches)[long] | (np.bincount(slot)[slot] > 1)
        used, slot = np.unique(slot[is_lifted], return_inverse=True)
        count = len(used)
        if count == 0:
            return Lifting(program, 0)
        rows = long[is_lifted]
        stand_ins = sparse.csr_array((factors[is_lifted], (rows, slot)), (len(program.b), count))
        left = program.A - sparse.eye_array(len(program.b), format="csc")[:, rows] @ parts[is_lifted]
        A = sparse.block_array(
            [[parts[leaders[used]], -sparse.eye_array(count)], [left, stand_ins]], format="csr"
        )
        A.eliminate_zeros()
        zeros = np.zeros(count)
        after = replace(
            program,
            P=sparse.block_diag([program.P, sparse.csr_array((count, count))], format="csr"),
            c=np.r_[program.c, zeros],
            A=A,
            b=np.r_[zeros, program.b],
            softness=np.r_[zeros, program.softness],
        )
        return Lifting(after, count)

    def restored(self, x: Array, z: Array) -> tuple[Array, Array]:
        return x[: len(x) - self.count], z[self.count :]


class FewLongRows(NewtonSystem):
    """Its vectors are in the program's own coordinates. No long row may be in a small cone."""

    def __init__(self, program: Program, batches: list[Batch]) -> None:
        self.batches = batches
        self.P = program.P
        self.A = SparseMap(program.A)
        self._rows = program.A
        self.size = len(program.c)
        self.places = np.arange(self.size)
        is_long = _is_long(program)
        self.border = np.flatnonzero(is_long)
        self._long = program.A[self.border]
        self._short = sparse.csr_array(scale_rows(~is_long, program.A))
        self._short.eliminate_zeros()
        # A variable that only long rows hold, such as b, joins the dense system.
        in_short = np.bincount(self._short.indices, minlength=self.size)
        self._is_loose = (in_short == 0) & (self.P.diagonal() == 0)
        self._anchors: Array | None = None  # a variable for each direction in which M is flat
        self._factors: Any = None  # of M
        self._ordered: Matrix | None = None  # the M that they were ordered for

    def curvature_times(self, x: Array) -> Array:
        return self.P @ x

    def factor(self, diagonal: Array, slackness: Array, hessians: list[ConeHessian]) -> None:
        weighted = self._root(diagonal, hessians) @ self._short
        M = weighted.T @ weighted + self.P + sparse.diags_array(1.0 * self._is_loose)
        B, slackness = self._with_long_cones(slackness, hessians)
        if self._anchors is None:
            _, pivots, order = self._factor_short_rows(M)
            self._anchors = order[pivots < _FLAT * M.diagonal()[order]]
        if len(self._anchors):
            # A penalty on differences leaves M flat. It gets a term that one more long row takes away again.
            weights = M.diagonal()[self._anchors]
            units = sparse.eye_array(self.size, format="csr")[self._anchors]
            M = M + units.T @ scale_rows(weights, units)
            B, slackness = sparse.vstack([B, units], format="csr"), np.r_[slackness, -1 / weights]
        below, pivots, order = self._factor_short_rows(M)
        across = dense(B[:, self._is_loose]).T
        self._B = scale_columns(B, ~self._is_loose) if len(across) else B
        with blas_threads():
            T = _inverse_form(below, pivots, sparse.csr_array(self._B.T)[order])
            T[np.diag_indices_from(T)] += slackness
            self._solve_long = saddle_solver(T, across, np.zeros((len(across), len(across))))

    def _root(self, diagonal: Array, hessians: list[ConeHessian]) -> Matrix:
        """Of H, without the long cones' terms of low rank."""
        everywhere = np.arange(len(diagonal))
        parts = [(np.sqrt(diagonal), everywhere, everywhere)]
        for batch, hessian in zip(self.batches, hessians, strict=True):
            if hessian.root is not None:
                rows = everywhere[batch.rows]
                root, first, second = np.broadcast_arrays(hessian.root, rows[:, None], rows[None])
                parts.append((root.ravel(), first.ravel(), second.ravel()))
        entries, first, second = map(np.concatenate, zip(*parts, strict=True))
        return sparse.csr_array((entries, (first, second)), (len(diagonal), len(diagonal)))

    def _factor_short_rows(self, M: Matrix) -> tuple[Matrix, Array, Array]:
        """L without its diagonal, D, and the order of their rows."""
        import qdldl

        upper = sparse.triu(M, format="csc")
        diagonal = upper.diagonal()
        for shift in _SHIFTS:
            upper.setdiag((1 + shift) * diagonal)
            try:
                # Finding the order costs more than factoring in it.
                if self._ordered is not None and same_pattern(self._ordered, upper):
                    self._factors.update(upper, upper=True)
                else:
                    self._factors = qdldl.Solver(upper, upper=True)
                    self._ordered = upper
            except (RuntimeError, ValueError):
                continue
            below, pivots, order = self._factors.factors()
            if np.all(pivots > 0):
                return sparse.csr_array(below), pivots, order
        raise np.linalg.LinAlgError

    def _with_long_cones(self, slackness: Array, hessians: list[ConeHessian]) -> tuple[Matrix, Array]:
        """Each term of low rank is one more long row."""
        rows = [self._long]
        inverse_weights = [slackness]
        for batch, hessian in zip(self.batches, hessians, strict=True):
            if hessian.vectors is not None and hessian.weights is not None:
                terms = np.arange(hessian.weights.size).reshape(len(hessian.weights), 1, -1)
                places = np.asarray(batch.rows)
                entries, term, row = map(np.ravel, np.broadcast_arrays(hessian.vectors, terms, places))
                in_rows = sparse.csr_array((entries, (term, row)), (terms.size, self.A.shape[0]))
                rows.append(in_rows @ self._rows)
                inverse_weights.append(1 / hessian.weights.ravel())
        return sparse.vstack(rows, format="csr"), np.concatenate(inverse_weights)

    def solve(self, rhs: Array, of_border: Array) -> tuple[Array, Array]:
        missed = self._B @ self._factors.solve(rhs)
        missed[: len(of_border)] -= of_border
        solved = self._solve_long(np.r_[missed, rhs[self._is_loose]])
        multipliers, minus_loose = np.split(solved, [len(missed)])
        dx = self._factors.solve(rhs - multipliers @ self._B)
        dx[self._is_loose] = -minus_loose
        return dx, multipliers[: len(of_border)]


def _inverse_form(below: Matrix, pivots: Array, columns: Matrix) -> Array:
    """columnsᵀ (LDLᵀ)⁻¹ columns, where L is I + below and D has the pivots.

    Most rows of L wait on only a short chain of others. L⁻¹ is sparse there, and is formed.
    """
    pattern = with_entries(below, np.ones(below.nnz))
    is_deep = np.ones(len(pivots), bool)
    for _ in range(_SHORT_CHAIN):
        is_deep = pattern @ is_deep > 0
    shallow, deep = np.flatnonzero(~is_deep), np.flatnonzero(is_deep)
    if len(deep) * columns.shape[1] > 4 * MOST_BORDER_ENTRIES:
        raise np.linalg.LinAlgError
    links = below[shallow][:, shallow]
    inverse = identity = sparse.eye_array(len(shallow), format="csr")
    for _ in range(_SHORT_CHAIN - 1):
        inverse = identity - links @ inverse
    Y = inverse @ dense_if_small(columns[shallow], 5 * columns.nnz)
    form = _gram(Y, 1 / pivots[shallow])
    if len(deep):
        rest = dense(columns[deep]) - dense(below[deep][:, shallow] @ Y)
        triangle = below[deep][:, deep] + sparse.eye_array(len(deep))
        form += _gram(spsolve_triangular(triangle, rest, unit_diagonal=True), 1 / pivots[deep])
    return form


def _gram(Y: Matrix, weights: Array) -> Array:
    """Yᵀ diag(weights) Y. The fuller rows of a sparse Y go to BLAS."""
    Y = scale_rows(np.sqrt(weights), Y)
    if not sparse.issparse(Y):
        return Y.T @ Y
    is_full = SPARSE_PRODUCT * np.diff(Y.indptr) > Y.shape[1]
    full = dense(Y[is_full])
    rest = Y[~is_full]
    return full.T @ full + dense(rest.T @ rest)
