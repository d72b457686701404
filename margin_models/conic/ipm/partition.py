"""Finding the arrow in a program's matrix.

A few *global* variables, such as w and b, are in many rows. A few *border* rows, such as a bound on the sum
of the losses, hold many variables. Without both, the rest falls apart into small *blocks*.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ...linalg.arrays import Array, Matrix
from .cone_program import Batch, Program
from .substitution import is_coupled

# A variable in more rows than one of these may be global.
_THRESHOLDS = (16, 128, 1024, np.inf)
# A larger block would cost more than making its variables global.
_MOST_LOCAL_VARIABLES = 16
# A row with more variables is not multiplied out.
LONG_ROW = 16
# BLAS does so many products in the time that a sparse loop takes for one.
SPARSE_PRODUCT = 30
LARGEST_CORE = 10_000
MOST_BORDER_ENTRIES = 5e7


@dataclass(frozen=True, eq=False)
class Partition:
    is_global: Array
    is_border: Array
    block_of_row: Array  # a border row's is meaningless
    block_of_column: Array  # and so is a global variable's
    crossing: int  # the border rows that hold variables of blocks

    @property
    def core(self) -> int:
        """The side of the dense system that is left. A border row costs twice what a global variable does."""
        return int(self.is_global.sum() + 2 * self.is_border.sum())

    def cost(self, A: Matrix) -> float:
        """Of a step's dense algebra, in BLAS's products."""
        width, border = float(self.is_global.sum()), float(self.is_border.sum())
        lengths = np.diff(A.indptr)[~self.is_border].astype(float)
        gram = min(np.count_nonzero(lengths > LONG_ROW) * width**2, SPARSE_PRODUCT * lengths @ lengths)
        # Each entry of a crossing row also goes through the blocks, which BLAS has no part in.
        crossing = self.crossing * (self.crossing + 10.0 * SPARSE_PRODUCT) * A.shape[1]
        return gram + crossing + (width + border) ** 3 / 3


def rows_in_a_root(program: Program, batches: list[Batch]) -> Array:
    in_a_root = np.zeros(len(program.b), bool)
    for batch in batches:
        in_a_root[batch.rows] = batch.has_root
    return in_a_root


def partition_of(program: Program, batches: list[Batch], likely: Array) -> Partition | None:
    """The one with the smallest core; None if that is too large. `likely` are the variables to try first."""
    A = program.A
    size = len(program.c)
    counts = np.bincount(A.indices, minlength=size)
    coupled = is_coupled(program.P)
    cells = np.arange(len(program.b))
    in_a_root = rows_in_a_root(program, batches)
    for batch in batches:
        if batch.has_root:
            cells[batch.rows] = cells[batch.rows][0]
    best: Partition | None = None
    tried = set()
    for forced in (coupled | likely, coupled):
        for threshold in _THRESHOLDS:
            is_global = forced | (counts > threshold)
            if is_global.tobytes() in tried or (best is not None and is_global.sum() >= best.core):
                continue
            tried.add(is_global.tobytes())
            partition = _with_globals(program, is_global, cells, in_a_root)
            if best is None or partition.core < best.core:
                best = partition
            if best.core**2 <= A.nnz / 4:  # Forming the core then costs more than factoring it.
                return best
    assert best is not None
    is_dense_enough = best.core**2 <= max(50 * (A.nnz + program.P.nnz), 1e5)
    fits = best.core <= LARGEST_CORE and best.crossing * size <= MOST_BORDER_ENTRIES
    return best if is_dense_enough and fits else None


def _with_globals(program: Program, is_global: Array, cells: Array, in_a_root: Array) -> Partition:
    """The rows of a cell, which is one small cone, must be in one block."""
    rows, columns = _local_entries(program.A, is_global)
    count, size = program.A.shape
    is_border = (np.bincount(rows, minlength=count) > LONG_ROW) & ~in_a_root
    is_border[: len(program.softness)] |= program.softness == 0
    inside = ~is_border[rows]
    border_rows, border_columns = rows[~inside], columns[~inside]
    rows = rows[inside]
    columns = columns[inside]
    blocks = _components(cells[rows], columns, count, size)
    sizes = np.bincount(blocks[count:])
    # Without a row or a curvature of its own, a variable would make its block singular.
    is_loose = (np.bincount(columns, minlength=size) == 0) & (program.P.diagonal() == 0)
    is_global = is_global | is_loose | (sizes[blocks[count:]] > _MOST_LOCAL_VARIABLES)
    if is_global[columns].any():
        stays = ~is_global[columns]
        blocks = _components(cells[rows[stays]], columns[stays], count, size)
    crossing = len(np.unique(border_rows[~is_global[border_columns]]))
    return Partition(is_global, is_border, blocks[cells], blocks[count:], crossing)


def _local_entries(A: Matrix, is_global: Array) -> tuple[Array, Array]:
    places = np.flatnonzero(~is_global[A.indices])
    return rows_of_entries(A, places), A.indices[places]


def rows_of_entries(A: Matrix, places: Array) -> Array:
    """Of some stored entries of a CSR matrix, in order."""
    return np.repeat(np.arange(A.shape[0]), np.diff(np.searchsorted(places, A.indptr)))


def _components(rows: Array, columns: Array, count: int, size: int) -> Array:
    """A number for each row, and then for each column."""
    graph = sparse.csr_array((np.ones(len(rows)), (rows, count + columns)), (count + size, count + size))
    return connected_components(graph, directed=False)[1]
