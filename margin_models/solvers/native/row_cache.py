"""Kernel rows over the columns that are still in play, kept within a memory budget."""

import numpy as np

from ...linalg.arrays import Array, blocks, largest
from ...linalg.threads import in_parallel
from ...problem.kernel_features import HeldKernel
from ...problem.kernel_matrix import kernel_block, kernel_product
from ...problem.kernels import KernelOperator

_COLUMNS_AT_ONCE = 2048


class RowCache:
    """Row and column numbers here are positions in `active`."""

    def __init__(self, operator: KernelOperator, active: Array, memory: float) -> None:
        self.operator = operator
        self.left, self.right = operator.left[active], operator.right[active]
        entry = np.dtype(np.float32 if operator.is_rough else float)
        capacity = min(int(memory // (entry.itemsize * len(active))), len(active))
        self.store = np.empty((capacity, len(active)), entry)  # Pages that are never written cost no memory.
        self.slot = np.full(len(active), -1)
        self.owner = np.full(capacity, -1)
        self.last_used = -np.arange(capacity, dtype=float)
        self.clock = 0

    def block(self, rows: Array) -> Array:
        """The kernel matrix of these rows with one another."""
        known = self.slot[rows] >= 0
        if not known.any():
            return kernel_block(self.operator, self.left[rows], self.right[rows])
        K = np.empty((len(rows), len(rows)))
        for position in np.flatnonzero(known):
            K[position] = self.store[self.slot[rows[position]]].take(rows, mode="clip")
        K[~known] = kernel_block(self.operator, self.left[rows[~known]], self.right[rows])
        return K

    def combination(self, rows: Array, weights: Array, worth_keeping: Array) -> Array:
        """Σ weights × those rows of the kernel matrix."""
        self.clock += 1
        slots = self.slot[rows]
        self.last_used[slots[slots >= 0]] = self.clock
        self._admit(rows[(slots < 0) & worth_keeping])
        slots = self.slot[rows]
        known = slots >= 0
        total = kernel_product(self.operator, self.left, self.right[rows[~known]], weights[~known])
        if known.any():
            from ...linalg.compiled import add_rows

            def add(part: slice) -> None:
                add_rows(total, self.store, slots[known], weights[known], part.start, part.stop)

            list(in_parallel(add, blocks(len(total), _COLUMNS_AT_ONCE)))
        return total

    def _admit(self, rows: Array) -> None:
        """Compute rows into the slots that have gone unused for longest."""
        slots = largest(-self.last_used, len(rows))
        slots = slots[self.last_used[slots] < self.clock]
        rows = rows[: len(slots)]
        evicted = self.owner[slots]
        self.slot[evicted[evicted >= 0]] = -1
        self.slot[rows] = slots
        self.owner[slots] = rows
        self.last_used[slots] = self.clock
        kernel_block(self.operator, self.left[rows], self.right, into=(self.store, slots))


class HeldRows:
    """The same, where the whole matrix is at hand."""

    def __init__(self, features: HeldKernel, active: Array) -> None:
        self.features = features
        self.active = active

    def block(self, rows: Array) -> Array:
        whole = len(rows) == self.features.n
        return self.features.K if whole else self.features.block(self.active[rows], self.active[rows])

    def combination(self, rows: Array, weights: Array, worth_keeping: Array) -> Array:
        return self.features.scores(np.bincount(self.active[rows], weights, self.features.n))[self.active]
