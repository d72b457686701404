"""A subspace of a kernel's feature space that grows, and the rows' coordinates in it."""

import numpy as np

from ..linalg.arrays import Array, blocks
from ..linalg.threads import in_parallel
from .features import LinearFeatures, Poll
from .kernel_features import KernelFeatures

_PIVOTS_AT_ONCE = 128
_STRIP = 1024  # rows
_SPARE_COLUMNS = 24
# Less than this fraction of a squared length is what rounding leaves of a vector that is inside already.
_NEW = 1e-11


class Span:
    """The basis is orthonormal, so the coordinates L have LLᵀ ≼ K, and a norm is the same in both spaces."""

    def __init__(self, kernel: KernelFeatures) -> None:
        self.kernel = kernel
        self.rank = 0
        self.outside = np.maximum(kernel.diagonal, 0)  # each row's squared distance from the subspace
        self._columns = np.empty((kernel.n, 0))
        self._random = np.random.default_rng(0)

    @property
    def coordinates(self) -> Array:
        return self._columns[:, : self.rank]

    @property
    def features(self) -> LinearFeatures:
        zeros = np.zeros(self.rank)
        return LinearFeatures(self.coordinates, zeros, zeros + self.kernel.longest, zeros)

    def take_in_rows(self, rank: int, importance: Array, poll: Poll) -> None:
        """Grow to at most `rank` by rows that are important and far outside.

        This is the randomly pivoted Cholesky factorisation of Chen, Epperly, Tropp and Webber (2025).
        """
        self.reserve(rank)
        for batch in blocks(max(rank - self.rank, 0), _PIVOTS_AT_ONCE):
            poll()
            odds = importance * self.outside * (self.outside > _NEW * self.kernel.diagonal)
            if not 0 < odds.sum() < np.inf:
                return
            count = batch.stop - batch.start
            self._take_in(np.unique(self._random.choice(len(odds), count, p=odds / odds.sum())))

    def take_in_sum(self, c: Array, scores: Array) -> float:
        """Grow by Σ cᵢ φ(xᵢ), which has these scores. Returns its squared distance from the subspace."""
        rest = scores - self.coordinates @ (c @ self.coordinates)
        square = float(c @ rest)
        if not square > _NEW * abs(c @ scores):
            return 0.0
        self.reserve(self.rank + 1)
        self._columns[:, self.rank] = rest / np.sqrt(square)
        self.outside -= rest**2 / square
        self.rank += 1
        return square

    def _take_in(self, pivots: Array) -> None:
        kernel = self.kernel
        known = self.coordinates
        of_pivots = known[pivots]
        values, vectors = np.linalg.eigh(kernel.block(pivots, pivots) - of_pivots @ of_pivots.T)
        kept = values > _NEW * kernel.diagonal[pivots].max()
        whitening = vectors[:, kept] / np.sqrt(values[kept])
        new = self._columns[:, self.rank : self.rank + whitening.shape[1]]

        def fill(strip: slice) -> None:
            part = (kernel.block(strip, pivots) - known[strip] @ of_pivots.T) @ whitening
            new[strip] = part
            self.outside[strip] -= np.einsum("ij,ij->i", part, part)

        list(in_parallel(fill, blocks(kernel.n, _STRIP)))
        self.rank += new.shape[1]

    def reserve(self, rank: int) -> None:
        if rank > self._columns.shape[1]:
            columns = np.empty((self.kernel.n, rank + _SPARE_COLUMNS))
            columns[:, : self.rank] = self.coordinates
            self._columns = columns
