"""Blocks of one shape, eliminated all at once.

A block's *slots* are the distinct combinations of global variables that its rows hold: usually just its row's
score. So each block is a tiny dense matrix in its variables and slots, however many features there are.
Eliminating its variables leaves a weight on its slots, and a weighted Gram product of X does the rest.

Each array here has the blocks along its last axis.
"""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from ...linalg.arrays import Array
from ...linalg.compiled import compiled
from .cone_program import ConeHessian
from .weighted_gram import SlotRows


@dataclass(frozen=True, eq=False)
class Run:
    """Adjacent rows of each block that make up one cone, whose Hessian has a root."""

    first: int
    batch: int
    cones: Array  # each block's, within the batch


class Blocks:
    """Their entries in the method's vectors are a slab of (variables + slots, blocks), from `start` on."""

    def __init__(
        self, start: int, entries: Array, variables: int, scalar_rows: Array, runs: list[Run], rows: SlotRows
    ) -> None:
        self.start = start
        self.entries = entries  # (variables + slots, rows, blocks); the scalar rows come first
        self.variables = variables
        self.scalar_rows = np.ascontiguousarray(scalar_rows)
        self.runs = runs
        self.rows = rows
        self.slots = rows.slots
        width = variables + self.slots
        self.slot_places = slice(start + variables * rows.count, start + width * rows.count)
        self._columns = np.empty_like(entries)
        self.R = np.zeros((len(entries), width, rows.count))

    def factor(self, root_of_diagonal: Array, hessians: list[ConeHessian], core: Array) -> None:
        """Eliminate the blocks' variables, and add what is left to the core."""
        columns = self._columns
        _scale_rows(self.entries, self.scalar_rows, root_of_diagonal, columns)
        for run in self.runs:
            root = hessians[run.batch].root
            assert root is not None
            _scale_cones(self.entries, run.first, run.cones, root, columns)
        _orthogonalise(columns, self.R)
        if self.slots:
            self._add_to(core, columns, root_of_diagonal)

    def _add_to(self, core: Array, columns: Array, root_of_diagonal: Array) -> None:
        self.rows.add_gram(core, self.R[self.variables :, self.variables :])

    def forward(self, vectors: Array) -> None:
        """Take right-hand sides, one in each row, through the elimination, in place."""
        _forward(self.R, self.variables, self.start, vectors)

    def backward(self, x: Array) -> None:
        """Given the slots, solve for the variables, in place."""
        _backward(self.R, self.variables, self.start, x)


class WideBlocks(Blocks):
    """Many slots, each of which is one of the last rows, as when a row's class must lead every other class.

    Their weight is then a diagonal less a term of low rank. `entries` has only the variables' columns.
    """

    def _add_to(self, core: Array, columns: Array, root_of_diagonal: Array) -> None:
        weights = root_of_diagonal[self.scalar_rows[-self.slots :]]
        self.R[:, self.variables :] = columns[:, -self.slots :] * weights
        self.rows.add_gram(core, weights)
        # A variable that is in none of the slots' rows, and comes before any that is, takes nothing away.
        low_rank = self.R[:, self.variables :]
        self.rows.add_gram(core, low_rank[low_rank.any(axis=(1, 2))], sign=-1)


@compiled
def _scale_rows(entries: Array, rows: Array, factors: Array, columns: Array) -> None:
    for c in range(len(entries)):
        for r in range(len(rows)):
            for b in range(rows.shape[1]):
                columns[c, r, b] = factors[rows[r, b]] * entries[c, r, b]


@compiled
def _scale_cones(entries: Array, first: int, cones: Array, root: Array, columns: Array) -> None:
    factors = np.empty(len(cones))
    for i in range(len(root)):
        for j in range(len(root)):
            for b in range(len(cones)):
                factors[b] = root[i, j, cones[b]]
            for c in range(len(entries)):
                scaled, row = columns[c, first + i], entries[c, first + j]
                for b in range(len(cones)):
                    scaled[b] = (scaled[b] if j else 0.0) + factors[b] * row[b]


@compiled
def _orthogonalise(columns: Array, R: Array) -> None:
    """Gram and Schmidt's method. The weights differ so much that normal equations would cancel."""
    width, height, count = columns.shape
    for j in range(width):
        lengths = R[j, j]
        _write_products(columns[j], columns[j], lengths)
        # A column that depends on those before it is left with rounding alone, so its length has a floor.
        for i in range(j):
            for b in range(count):
                lengths[b] += 1e-30 * R[i, j, b] * R[i, j, b]
        for b in range(count):
            lengths[b] = sqrt(lengths[b] + 1e-200)
        for r in range(height):
            unit = columns[j, r]
            for b in range(count):
                unit[b] /= lengths[b]
        for c in range(j + 1, width):
            _write_products(columns[c], columns[j], R[j, c])
            for r in range(height):
                _subtract_products(columns[c, r], R[j, c], columns[j, r])


@compiled
def _forward(R: Array, variables: int, start: int, vectors: Array) -> None:
    _, width, count = R.shape
    for v in range(len(vectors)):
        for j in range(variables):
            solved = vectors[v, start + j * count :]
            for b in range(count):
                solved[b] /= R[j, j, b]
            for c in range(j + 1, width):
                _subtract_products(vectors[v, start + c * count :], R[j, c], solved)


@compiled
def _backward(R: Array, variables: int, start: int, x: Array) -> None:
    _, width, count = R.shape
    for j in range(variables - 1, -1, -1):
        solved = x[start + j * count :]
        for c in range(j + 1, width):
            _subtract_products(solved, R[j, c], x[start + c * count :])
        for b in range(count):
            solved[b] /= R[j, j, b]


@compiled
def _write_products(first: Array, second: Array, products: Array) -> None:
    """The inner products of two columns of each block."""
    for b in range(len(products)):
        products[b] = 0
    for r in range(len(first)):
        for b in range(len(products)):
            products[b] += first[r, b] * second[r, b]


@compiled
def _subtract_products(total: Array, factors: Array, values: Array) -> None:
    for b in range(len(factors)):
        total[b] -= factors[b] * values[b]
