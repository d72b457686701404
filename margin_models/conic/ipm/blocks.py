"""Blocks of one shape, eliminated all at once.

A block's *slots* are the distinct combinations of global variables that its rows hold: usually just its row's
score. So each block is a tiny dense matrix in its variables and slots, however many features there are.
Eliminating its variables leaves a weight on its slots, and a weighted Gram product of X does the rest.

Each array here has the blocks along its last axis.
"""

from dataclasses import dataclass

import numpy as np

from ...linalg.arrays import Array
from .weighted_gram import SlotRows


@dataclass(frozen=True, eq=False)
class Run:
    """Adjacent rows of each block that make up one cone, whose Hessian has a root."""

    rows: slice
    batch: int
    cones: Array  # each block's, within the batch


class Blocks:
    """Their entries in the method's vectors are a slab of (variables + slots, blocks)."""

    def __init__(
        self, entries: Array, variables: int, scalar_rows: Array, runs: list[Run], rows: SlotRows
    ) -> None:
        self.entries = entries  # (variables + slots, rows, blocks); the scalar rows come first
        self.variables = variables
        self.scalar_rows = scalar_rows
        self.runs = runs
        self.rows = rows
        self._space = np.empty_like(entries)
        self.slots = rows.slots
        self.count = rows.count
        self.shape = (variables + self.slots, self.count)

    def factor(self, root_of_diagonal: Array, roots: dict[int, Array], core: Array) -> None:
        """Eliminate the blocks' variables, and add what is left to the core.

        This is Gram and Schmidt's method. The weights differ so much that normal equations would cancel.
        """
        columns = self._scaled(root_of_diagonal, roots)
        self.R = np.zeros((len(columns), *self.shape))
        for j, column in enumerate(columns):
            length = np.sqrt(np.einsum("rb,rb->b", column, column) + self._floor(j))
            self.R[j, j] = length
            if j + 1 < self.shape[0]:
                column /= length
                self.R[j, j + 1 : len(columns)] = np.einsum("crb,rb->cb", columns[j + 1 :], column)
                columns[j + 1 :] -= self.R[j, j + 1 : len(columns), None] * column
        if self.slots:
            self._add_to(core, columns, root_of_diagonal)

    def _floor(self, j: int) -> Array:
        """A column that depends on those before it is left with rounding alone."""
        return 1e-30 * np.einsum("rb,rb->b", self.R[:j, j], self.R[:j, j]) + 1e-200

    def _scaled(self, root_of_diagonal: Array, roots: dict[int, Array]) -> Array:
        columns = self._space
        scalars = len(self.scalar_rows)
        np.multiply(self.entries[:, :scalars], root_of_diagonal[self.scalar_rows], out=columns[:, :scalars])
        for run in self.runs:
            root = roots[run.batch].take(run.cones, axis=2)
            np.einsum("ijb,cjb->cib", root, self.entries[:, run.rows], out=columns[:, run.rows])
        return columns

    def _add_to(self, core: Array, columns: Array, root_of_diagonal: Array) -> None:
        self.rows.add_gram(core, self.R[self.variables :, self.variables :])

    def forward(self, slab: Array) -> None:
        """Take right-hand sides through the elimination, in place. They may have a leading axis."""
        for j in range(self.variables):
            slab[..., j, :] /= self.R[j, j]
            slab[..., j + 1 :, :] -= self.R[j, j + 1 :] * slab[..., j, None, :]

    def backward(self, slab: Array) -> None:
        """Given the slots, solve for the variables, in place."""
        for j in reversed(range(self.variables)):
            slab[j] -= np.einsum("cb,cb->b", self.R[j, j + 1 :], slab[j + 1 :])
            slab[j] /= self.R[j, j]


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
