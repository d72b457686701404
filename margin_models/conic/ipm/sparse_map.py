"""A sparse matrix's products with vectors. On a small program SciPy's checks cost more than the sums."""

import numpy as np

from ...linalg.arrays import Array, Matrix
from ...linalg.compiled import compiled


class SparseMap:
    def __init__(self, A: Matrix) -> None:
        self.shape = A.shape
        # Unsigned indices spare Numba its test for negative ones.
        self._csr = A.indptr.astype(np.uint64), A.indices.astype(np.uint32), A.data

    def times(self, x: Array) -> Array:
        product = np.empty(self.shape[0])
        _gather(*self._csr, x, product)
        return product

    def transposed_times(self, z: Array) -> Array:
        product = np.zeros(self.shape[1])
        _scatter(*self._csr, z, product)
        return product


@compiled
def _gather(starts: Array, columns: Array, entries: Array, x: Array, product: Array) -> None:
    for i in range(len(product)):
        total = 0.0
        for p in range(starts[i], starts[i + 1]):
            total += entries[p] * x[columns[p]]
        product[i] = total


@compiled
def _scatter(starts: Array, columns: Array, entries: Array, z: Array, product: Array) -> None:
    for i in range(len(z)):
        weight = z[i]
        for p in range(starts[i], starts[i + 1]):
            product[columns[p]] += entries[p] * weight
