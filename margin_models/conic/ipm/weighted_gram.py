"""Weighted Gram products of the rows that a group's slots stand for."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy import sparse

from ...linalg.arrays import Array, Matrix, blocks, dense, with_entries
from ...linalg.compiled import compiled, sparse_scatter
from ...linalg.threads import in_parallel, thread_count

# Rows that are scaled and multiplied in pieces of this many entries stay in the cache.
_PIECE = 2**15
_LEAST_PIECE = 200  # rows
_WORTH_THREADS = 5e7  # products


class SlotRows(ABC):
    """U has a row for each slot of each block, slot by slot. Its columns are some of the global variables."""

    def __init__(self, U: Matrix, columns: Array | slice, count: int) -> None:
        self.U = U
        self.U_transposed = U.T
        self.columns = columns
        self.count = count
        self.slots = U.shape[0] // count

    @staticmethod
    def of(U: Matrix, count: int) -> "SlotRows":
        used = np.flatnonzero(np.bincount(U.indices, minlength=U.shape[1]))
        end = used.max(initial=-1) + 1
        # A slice of the core is quicker to add to than a choice of its columns.
        columns = used if len(used) < 0.8 * end else slice(0, end)
        if columns is used or end < U.shape[1]:
            U = U[:, columns]
        kind = _Dense if _is_worth_making_dense(U) else _Sparse
        return kind(U, columns, count)

    def add_gram(self, core: Array, R: Array, sign: int = 1) -> None:
        """core += sign × VᵀV, where each block's rows of V are its R times its rows of U.

        R is (rank, slots, blocks), or for a diagonal one just (slots, blocks).
        """
        if isinstance(self.columns, slice):
            self._add_gram(core[self.columns, self.columns], R, sign)
            return
        part = np.zeros((len(self.columns), len(self.columns)))
        self._add_gram(part, R, sign)
        core[np.ix_(self.columns, self.columns)] += part

    @abstractmethod
    def _add_gram(self, total: Array, R: Array, sign: int) -> None: ...


class _Dense(SlotRows):
    def __init__(self, U: Matrix, columns: Array | slice, count: int) -> None:
        super().__init__(dense(U), columns, count)
        width = U.shape[1]
        self.cube = self.U.reshape(self.slots, count, width)
        pieces = blocks(count, max(_PIECE // max(width * self.slots, 1), _LEAST_PIECE))
        # A kernel's factor is a triangle, so its first rows are short.
        ends = [width if width < _LEAST_PIECE else _last_used(self.cube[:, piece]) for piece in pieces]
        self.pieces = list(zip(pieces, ends, strict=True))

    def _add_gram(self, total: Array, R: Array, sign: int) -> None:
        R = np.ascontiguousarray(R)

        def of_some(pieces: list[tuple[slice, int]], into: Array) -> Array:
            for piece, end in pieces:
                if R.ndim == 2:
                    V = R[:, piece, None] * self.cube[:, piece, :end]
                else:
                    V = np.zeros((len(R), piece.stop - piece.start, end))
                    _combine(R, self.cube, piece.start, V)
                _add_square(into[:end, :end], V.reshape(-1, end), sign)
            return into

        # A wide product is shared out by BLAS itself.
        is_narrow = len(total) < _LEAST_PIECE
        threads = thread_count() if is_narrow and self.U.size * len(total) >= _WORTH_THREADS else 1
        if threads == 1:
            of_some(self.pieces, total)
            return
        shares = [self.pieces[first::threads] for first in range(threads)]
        total += sum(in_parallel(lambda pieces: of_some(pieces, np.zeros(total.shape)), shares))


@compiled
def _combine(R: Array, cube: Array, first: int, V: Array) -> None:
    """Add to V each block's R times its rows, for the blocks from `first` on."""
    rank, count, width = V.shape
    for r in range(rank):
        for b in range(count):
            for slot in range(len(cube)):
                weight, row = R[r, slot, first + b], cube[slot, first + b]
                for g in range(width):
                    V[r, b, g] += weight * row[g]


class _Sparse(SlotRows):
    def __init__(self, U: Matrix, columns: Array | slice, count: int) -> None:
        U.sort_indices()
        super().__init__(U, columns, count)

    def _add_gram(self, total: Array, R: Array, sign: int) -> None:
        if R.ndim == 2 or R.shape[:2] == (1, 1):
            _add_sparse_square(total, self.U, sign * R.ravel() ** 2)
            return
        pattern, places = self._combined
        for weights in R:
            terms = self.U.data * np.repeat(weights, np.diff(self.U.indptr))
            entries = np.bincount(places, weights=terms, minlength=pattern.nnz)
            V = with_entries(pattern, entries)
            if _is_worth_making_dense(V):
                _add_square(total, dense(V), sign)
            else:
                _add_sparse_square(total, V, np.full(self.count, float(sign)))

    @cached_property
    def _combined(self) -> tuple[Matrix, Array]:
        """The pattern of a combination of each block's rows, and the place in it of each entry of U."""
        width = self.U.shape[1]
        block = np.repeat(np.arange(self.U.shape[0]) % self.count, np.diff(self.U.indptr))
        keys, places = np.unique(block * width + self.U.indices, return_inverse=True)
        starts = np.searchsorted(keys, width * np.arange(self.count + 1))
        return sparse.csr_array((np.ones(len(keys)), keys % width, starts), (self.count, width)), places


def _add_square(total: Array, V: Array, sign: int) -> None:
    if sign > 0:
        total += V.T @ V
    else:
        total -= V.T @ V


def _add_sparse_square(total: Array, V: Matrix, weights: Array) -> None:
    if V.nnz <= 2 * V.shape[0]:  # This does not repay a dense square.
        square = sparse.coo_array(V.T @ with_entries(V, V.data * np.repeat(weights, np.diff(V.indptr))))
        total[square.row, square.col] += square.data
        return
    upper = sparse_scatter(V.indptr, V.indices, V.data, np.arange(len(weights)), weights, len(total))[0]
    total += upper
    np.fill_diagonal(upper, 0)
    total += upper.T


def _is_worth_making_dense(U: Matrix) -> bool:
    """BLAS does some thirty products in the time that a sparse loop takes for one."""
    return U.shape[0] * U.shape[1] <= max(5 * U.nnz, 30_000)


def _last_used(rows: Array) -> int:
    return int(np.flatnonzero(rows.any(axis=(0, 1))).max(initial=0)) + 1
