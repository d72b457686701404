"""Sparse equations Mx = rhs with more unknowns than equations, and a proof that an exact solution is near."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .arrays import Array, Matrix, longest_row, power_of_two_above, scale_rows, squared_norms
from .rounding import ROUNDOFF, accurate_product

_MOST_PRODUCTS = 2e10  # in forming MMᵀ


class Equations:
    def __init__(self, M: Matrix, rhs: Array) -> None:
        M = sparse.csr_array(M)
        M.eliminate_zeros()
        M.sort_indices()
        kept = _distinct(M, rhs)
        M = M if len(kept) == len(rhs) else M[kept]
        units = 1 / power_of_two_above(np.sqrt(squared_norms(M)))
        self.M, self.rhs = scale_rows(units, M), units * rhs[kept]
        affordable = np.square(np.bincount(self.M.indices).astype(float)).sum() <= _MOST_PRODUCTS
        self.gram = sparse.csc_array(self.M @ self.M.T) if affordable and len(kept) else None

    def _factored(self, shift: float) -> Any:
        import qdldl

        return qdldl.Solver(self.gram + shift * sparse.eye_array(len(self.rhs), format="csc"))

    @cached_property
    def _inverse(self) -> Any:
        return self._factored(1e-14).solve

    def refined(self, x: Array) -> Array:
        """The nearest solution, to rounding."""
        for _ in range(2 * (self.gram is not None)):
            x = x + self.M.T @ self._inverse(self.rhs - accurate_product(self.M, x)[0])
        return x

    def distance(self, x: Array) -> float:
        """A bound on the length of the step from x to an exact solution.

        It is infinite where none is proven.
        """
        if len(self.rhs) == 0:
            return 0.0
        products, sizes = accurate_product(self.M, x)
        residual = 1.01 * float(np.linalg.norm(np.abs(self.rhs - products) + 3 * ROUNDOFF * sizes))
        return residual and (
            residual / self._least_singular_value if self._least_singular_value else math.inf
        )

    @cached_property
    def _least_singular_value(self) -> float:
        """A lower bound: if MMᵀ − σI has a factor LDLᵀ with D > 0, no eigenvalue is below σ less its
        rounding.

        This is Rump's verification of positive definiteness (2006).
        """
        if self.gram is None:
            return 0.0
        ones, probe = np.ones(len(self.rhs)), np.random.default_rng(0).normal(size=len(self.rhs))
        for _ in range(6):
            probe = self._inverse(probe / np.linalg.norm(probe))
        sigma = 1 / float(np.linalg.norm(probe)) / 3
        try:
            L, D, _ = self._factored(-sigma).factors()
        except (RuntimeError, ValueError):  # A pivot is zero.
            return 0.0
        L, M = abs(sparse.csr_array(L) + sparse.eye_array(len(D), format="csr")), abs(self.M)
        of_product = (longest_row(M) + 2) * float((M @ (M.T @ ones)).max())
        of_factor = (longest_row(L) + 4) * float((L @ (np.abs(D) * (L.T @ ones))).max())
        least = sigma - ROUNDOFF * (of_product + of_factor)
        return math.sqrt(least) if D.min() > 0 and least > 0 else 0.0


def _distinct(M: Matrix, rhs: Array) -> Array:
    """The equations that are neither 0 = 0 nor a copy of another, up to sign."""
    signs = np.sign(np.r_[M.data, 1][M.indptr[:-1]])
    keys = signs * (M @ np.random.default_rng(0).random(M.shape[1]) + rhs)
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    suspects = np.flatnonzero(first[group] != np.arange(len(rhs)))
    kept, twins = (np.diff(M.indptr) > 0) | (rhs != 0), first[group[suspects]]
    if kept[suspects].any():
        rows = sparse.csr_array(scale_rows(signs, sparse.hstack([M, rhs[:, None]])))
        kept[suspects[(abs(rows[suspects] - rows[twins]).sum(axis=1) == 0) & (signs[twins] != 0)]] = False
    return np.flatnonzero(kept)
