"""The Gram matrix MMᵀ of many sparse rows and a few dense ones: its inverse, and its least eigenvalue.

Such a matrix is an arrow. The sparse rows are eliminated by a sparse LDLᵀ, and what is left of the dense ones
is formed and factored by BLAS. Together that is one Cholesky factorisation, with its usual error bound.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import spsolve_triangular

from ..utils.long_steps import within_limits
from .arrays import Array, Matrix, dense, dense_if_small, longest_row, scale_rows
from .rounding import ROUNDOFF

# A row with more entries is worth handing to BLAS.
_LONG_ROW = 24
_MOST_DENSE_ROWS = 6000
_MOST_ROWS_FILLED = 1000
_MOST_DENSE_ENTRIES = 1e8
_MOST_SPARSE_PRODUCTS = 2e10


@dataclass(frozen=True, eq=False)
class _Factors:
    """[[L, 0], [YᵀD⁻¹, C]] diag(D, I) times its transpose, with the sparse rows in the order of L."""

    L: Matrix
    D: Array
    Y: Array
    C: Array
    solve: Callable[[Array], Array]

    @property
    def error(self) -> float:
        """A bound on the norm of what rounding has added to the matrix."""
        L = abs(self.L)
        Y = np.abs(self.Y)
        C = np.abs(self.C)
        inner = self.D * L.sum(axis=0) + Y.sum(axis=1)
        sparse_sums = (longest_row(L) + 4) * (L @ inner) if len(inner) else inner
        dense_sums = (len(Y) + len(C) + 4) * (Y.T @ (inner / self.D) + C @ C.sum(axis=0))
        return ROUNDOFF * float(np.r_[sparse_sums, dense_sums].max())


class GramFactor:
    """The rows of M should have lengths near 1."""

    def __init__(self, M: Matrix) -> None:
        self.M = M
        is_long = np.diff(M.indptr) > _LONG_ROW
        if len(is_long) <= _MOST_ROWS_FILLED and _products_among(M[~is_long]) > len(is_long) ** 2:
            is_long[:] = True  # Short rows that share their unknowns have a full Gram matrix.
        count = int(is_long.sum())
        if count > _MOST_DENSE_ROWS or count * len(is_long) > _MOST_DENSE_ENTRIES:
            is_long[:] = False
        self.short = np.flatnonzero(~is_long)
        self.long = np.flatnonzero(is_long)
        short_rows = M[self.short]
        self.affordable = _products_among(short_rows) <= _MOST_SPARSE_PRODUCTS
        if self.affordable:
            long_rows = dense_if_small(M[self.long], 12 * M.nnz)
            self.among_short, self.between, self.among_long = within_limits(
                partial(_products, short_rows, long_rows)
            )

    def solve(self, rhs: Array) -> Array:
        """(MMᵀ)⁻¹ rhs, roughly. Where the rows are dependent, it is large along their dependence."""
        return np.zeros(len(rhs)) if self._inverse is None else self._inverse.solve(rhs)

    @cached_property
    def weakest_direction(self) -> Array:
        """An eigenvector for the least eigenvalue, divided by that eigenvalue. It is only an estimate."""
        probe = np.random.default_rng(0).normal(size=self.M.shape[0])
        for _ in range(5):
            probe = self.solve(probe / (np.linalg.norm(probe) or 1))
        return probe

    @cached_property
    def least_singular_value(self) -> float:
        """A lower bound, which is 0 where none is proven.

        If MMᵀ − σI can be factored, then no eigenvalue is below σ less the rounding (Rump's verification of
        positive definiteness, 2006).
        """
        growth = float(np.linalg.norm(self.weakest_direction))
        if not 0 < growth < math.inf:
            return 0.0
        sigma = 1 / growth / 4  # a quarter of the estimated eigenvalue
        factors = self._factored(shift=-sigma)
        if factors is None:
            return 0.0
        sizes = abs(self.M)
        of_products = (longest_row(sizes) + 2) * ROUNDOFF * float((sizes @ sizes.sum(axis=0)).max())
        return math.sqrt(max(sigma - of_products - factors.error, 0))

    @cached_property
    def _inverse(self) -> _Factors | None:
        if not self.affordable:
            return None
        return self._factored(shift=1e-14) or self._factored(shift=1e-11)

    def _factored(self, shift: float) -> _Factors | None:
        """Of MMᵀ + shift × I; None unless every pivot is positive."""
        return within_limits(partial(self._factor, shift))

    def _factor(self, shift: float) -> _Factors | None:
        try:
            L, D, order, solve_short = _sparse_factors(self.among_short, shift)
            if not np.all(D > 0):
                return None
            Y = self.between[order]
            if Y.size and L.nnz > len(D):
                Y = spsolve_triangular(L, Y, unit_diagonal=True)
            rest = self.among_long + shift * np.eye(len(self.long)) - Y.T @ scale_rows(1 / D, Y)
            C = np.linalg.cholesky(rest)
        except (RuntimeError, ValueError, np.linalg.LinAlgError):
            return None

        def solve(rhs: Array) -> Array:
            x = np.empty(len(rhs))
            left = rhs[self.long] - solve_short(rhs[self.short]) @ self.between
            x[self.long] = linalg.cho_solve((C, True), left, check_finite=False)
            x[self.short] = solve_short(rhs[self.short] - self.between @ x[self.long])
            return x

        return _Factors(L, D, Y, C, solve)


def _products_among(rows: Matrix) -> float:
    return float(np.square(np.bincount(rows.indices).astype(float)).sum())


def _products(short: Matrix, long: Matrix) -> tuple[Matrix, Array, Array]:
    return sparse.csc_array(short @ short.T), dense(short @ long.T), dense(long @ long.T)


def _sparse_factors(gram: Matrix, shift: float) -> tuple[Matrix, Array, Array, Callable[[Array], Array]]:
    """L and D of gram + shift × I, the order of their rows, and a solver."""
    import qdldl

    count = gram.shape[0]
    identity = sparse.eye_array(count, format="csc")
    if gram.nnz <= count:
        D = gram.diagonal() + shift
        return identity.tocsr(), D, np.arange(count), lambda rhs: rhs / D
    solver = qdldl.Solver(gram + shift * identity)
    L, D, order = solver.factors()
    return sparse.csr_array(L + identity), D, order, solver.solve
