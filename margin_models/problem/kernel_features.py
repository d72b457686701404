"""Rows that are known only through their kernel."""

import math
from functools import cached_property

import numpy as np
from scipy import sparse

from ..errors import InputError
from ..linalg import newton_systems as systems
from ..linalg.arrays import Array, blocks, summed_sizes
from ..linalg.newton_systems import System
from ..linalg.rounding import ROUNDOFF, UNDERFLOW, accurate_product, total
from ..linalg.threads import in_parallel
from .features import LARGEST_FACTOR, SPARE_ROUNDINGS, Features, Poll, for_each_class
from .kernel_matrix import Defect, defect_of, kernel_block, kernel_product, training_product
from .kernels import Kernel, KernelLike, KernelOperator, Precomputed, as_kernel
from .training_set import TrainingSet

_PRECONDITIONER_RANK = 500
# A user's kernel function is tested for definiteness on this many rows; all would cost n³.
_TESTED_ROWS = 3000
# Up to this many entries, copying some rows costs less than setting up a sparse product.
_COPIED_ENTRIES = 1e5
# Up to this many, the whole product costs less than finding those rows.
_SMALL_ENTRIES = 6e4


class KernelFeatures(Features):
    """The matrix is evaluated in tiles, and never held."""

    def __init__(self, operator: KernelOperator, defect: Defect | None = None) -> None:
        self.operator = operator
        self.defect = defect or Defect()
        self.n = self.size = operator.left.shape[0]
        # The last vector and its scores: successive candidates differ in few entries.
        self._last = np.zeros(self.n), np.zeros(self.n)
        self._updates: list[tuple[int, Array]] = []  # the length of each one's sums, and its `_masses`

    def block(self, rows: Array | slice, columns: Array | slice) -> Array:
        return kernel_block(self.operator, self.operator.left[rows], self.operator.right[columns])

    def held(self) -> "HeldKernel":
        return HeldKernel(self.block(slice(None), slice(None)), self.operator, self.defect)

    @cached_property
    def diagonal(self) -> Array:  # type: ignore[override]
        return np.concatenate([np.diagonal(self.block(part, part)) for part in blocks(self.n, 64)])

    def scores(self, u: Array) -> Array:
        last, known = self._last
        # Start afresh when that is as cheap, or when the rounding of many updates could add up.
        summed = sum(masses[0] for _, masses in self._updates) + self._masses(u - last)[0]
        updates = self._updates  # The product may be interrupted, so nothing is changed before its end.
        if np.count_nonzero(u - last) >= np.count_nonzero(u) or summed > 2 * self._masses(u)[0]:
            last = known = np.zeros(self.n)
            updates = []
        if len(changed := np.flatnonzero(u - last)):
            change, roundings = training_product(self.operator, changed, (u - last)[changed])
            known = known + change
            updates = [*updates, (roundings, self._masses(u - last))]
        self._last = u.copy(), known
        self._updates = updates
        return known.copy()

    def score_columns(self, U: Array) -> Array:
        return kernel_product(self.operator, self.operator.left, self.operator.right, U)

    @property
    def longest(self) -> float:
        return float(self.lengths.max())

    def combine(self, coefficients: Array) -> Array:
        return coefficients

    def inner(self, u: Array, v: Array, v_scores: Array) -> float:
        return float(np.vdot(u, v_scores))

    def take(self, rows: Array) -> "HeldKernel":
        return HeldKernel(self.block(rows, rows))

    def newton_system(self, rows: Array, curvature: Array, intercept: bool, poll: Poll) -> System:
        def spread_out(c: Array) -> Array:
            return np.bincount(rows, c, self.n)

        def scores(u: Array) -> Array:
            poll()
            return self.scores(u)[rows]

        inverse = self._row_inverse(rows, curvature, lambda c: scores(spread_out(c)))
        return systems.on_rows(inverse, scores, spread_out, len(rows), intercept)

    def _row_inverse(self, rows: Array, h: Array, multiply: systems.Apply) -> systems.Apply:
        """Conjugate gradients on I + √H K √H, preconditioned by Nyström's low-rank picture of K."""
        root = np.sqrt(h)
        rank = min(_PRECONDITIONER_RANK, len(rows) // 4 + 1)
        landmarks = np.random.default_rng(0).choice(rows, rank, replace=False)
        values, vectors = np.linalg.eigh(self.block(landmarks, landmarks))
        kept = values > 1e-12 * values[-1]
        low_rank = self.block(rows, landmarks) @ (vectors[:, kept] / np.sqrt(values[kept]))
        low_rank *= root[:, None]
        core = systems.cholesky(low_rank.T @ low_rank, 1.0)
        solve = systems.conjugate_gradients(
            lambda v: v + root * multiply(root * v),
            lambda v: v - low_rank @ core(v @ low_rank),
            accuracy=1e-7,
        )
        return lambda vector: root * solve(root * vector)

    def spread(self) -> float:
        sample = slice(None, None, max(self.n // 100, 1))
        K = self.block(sample, sample)
        return float(max(np.diagonal(K).mean() - K.mean(), 0) or np.abs(K).max() or 1)

    @cached_property
    def lengths(self) -> Array:
        """No entry of K is larger than the product of its two rows' lengths."""
        given = self.operator.lengths
        return np.sqrt(np.abs(self.diagonal) + self.defect.shift) if given is None else given

    @cached_property
    def _scales(self) -> Array:
        """Two rows: the `lengths`, and their products with the operator's `rounding`."""
        return np.array([self.lengths, self.lengths * self.operator.rounding])

    def _masses(self, u: Array) -> Array:
        return self._scales.dot(np.abs(u))

    def typical_error(self, u: Array) -> float:
        """The rounding to expect in the scores, which is far below the proven bound."""
        return 2 * ROUNDOFF * float(self.lengths.max() * self._masses(u)[0])

    def _sums(self, u: Array) -> list[tuple[int, Array]]:
        """The products whose sum is the latest `scores(u)`. Each update adds two roundings."""
        return [(terms + 1 + len(self._updates), masses) for terms, masses in self._updates]

    @for_each_class
    def bounded_scores(self, u: Array, accurately: bool = False) -> tuple[Array, Array]:
        if accurately:
            used = np.flatnonzero(u)
            strips = blocks(self.n, 2**17 // max(len(used), 1))
            parts = in_parallel(lambda rows: accurate_product(self.block(rows, used), u[used])[0], strips)
            scores = np.concatenate(list(parts))
            sums = [(3, self._masses(u))]
        else:
            scores = self.scores(u)
            sums = self._sums(u)
        mass = of_entries = of_sums = 0.0
        for terms, masses in sums:
            mass += masses[0]
            of_entries += masses[1]
            of_sums += ROUNDOFF * (terms + SPARE_ROUNDINGS) * masses[0]
        rounding = np.dot((of_sums + of_entries, mass), self._scales)
        return scores, rounding + (self.defect.score_error(u) + UNDERFLOW)

    @for_each_class
    def entries(self, u: Array, scores: Array, error: Array | float) -> tuple[Array, float]:
        square, summation = total(u * scores)
        norm = math.sqrt(max(square, 0))
        excess = summed_sizes(u * error) + 2 * summation
        return np.array([norm]), excess / (math.sqrt(norm**2 + excess) + norm) if excess else 0.0

    @for_each_class
    def combined_entries(self, c: Array, slip: float, accurately: bool) -> tuple[Array, float]:
        # Entries that differ from the last vector's by rounding alone are bounded, not evaluated again.
        last = self._last[0]
        near = np.where(np.abs(c - last) <= 1e-13 * np.abs(last), last, c)
        norm, error = self.entries(near, *self.bounded_scores(near, accurately))
        return norm, error + float(self._masses(c - near)[0] + slip * self._masses(c)[0])


class HeldKernel(KernelFeatures):
    """A kernel whose matrix is small enough to keep. `source` is the operator that made it."""

    def __init__(self, K: Array, source: KernelOperator | None = None, defect: Defect | None = None) -> None:
        numbers = np.arange(len(K))[:, None]
        errors = () if source is None else (source.lengths, source.rounding)
        super().__init__(KernelOperator(numbers, numbers, lambda i, j: K[i, j.T], *errors), defect)
        self.K = K
        self.diagonal = K.diagonal()

    def block(self, rows: Array | slice, columns: Array | slice) -> Array:
        if isinstance(rows, slice) or isinstance(columns, slice):
            return self.K[rows][:, columns]
        return self.K.take(rows[:, None] * self.n + columns)

    def scores(self, u: Array) -> Array:
        # A solver, the two sides of the certificate and the next solve all ask for the same product.
        last, known = self._last
        if np.count_nonzero(u != last):
            known = self._product(u)
            self._last = u.copy(), known
        return known.copy()

    def _product(self, u: Array) -> Array:
        """A sparse vector takes only its own rows: the transpose's product. The bounds cover either."""
        if self.K.size <= _SMALL_ENTRIES or 2 * np.count_nonzero(u) > self.n:
            return self.K.dot(u)
        used = np.flatnonzero(u)
        if len(used) * self.n < _COPIED_ENTRIES:
            return u[used] @ self.K[used]
        return (sparse.csr_array((u[used], used, [0, len(used)]), (1, self.n)) @ self.K)[0]

    def score_columns(self, U: Array) -> Array:
        return self.K @ U

    def bounded_scores_of_each(self, vectors: Array) -> tuple[Array, Array]:
        """`bounded_scores` for each row of `vectors`, where the matrix has no defect."""
        mass, of_entries = self._scales @ np.abs(vectors).T
        of_sums = ROUNDOFF * (self.n + SPARE_ROUNDINGS) * mass
        rounding = np.transpose([of_sums + of_entries, mass]) @ self._scales
        return vectors @ self.K.T, rounding + UNDERFLOW

    def less(self, row: int) -> "HeldKernel":
        """A copy without one row. Four slices are many times faster than lists of rows and columns."""
        K = np.empty((self.n - 1, self.n - 1))
        for into, source in ((K[:row], self.K[:row]), (K[row:], self.K[row + 1 :])):
            into[:, :row] = source[:, :row]
            into[:, row:] = source[:, row + 1 :]
        return HeldKernel(K, self.operator.take(np.delete(np.arange(self.n), row)), self.defect)

    def _sums(self, u: Array) -> list[tuple[int, Array]]:
        return [(int(np.count_nonzero(u)), self._masses(u))]

    def _row_inverse(self, rows: Array, h: Array, multiply: systems.Apply) -> systems.Apply:
        if len(rows) > LARGEST_FACTOR:
            return super()._row_inverse(rows, h, multiply)
        return systems.cholesky(self.block(rows, rows), 1 / h)


class KernelWithoutRow(KernelFeatures):
    """What the certificate needs of some rows of a held matrix, without a copy of it."""

    def __init__(self, whole: HeldKernel, kept: Array) -> None:
        super().__init__(whole.operator.take(kept))
        self.whole = whole
        self.kept = kept

    def _spread(self, u: Array) -> Array:
        entries = np.zeros(self.whole.n)
        entries[self.kept] = u
        return entries

    def bounded_scores(self, u: Array, accurately: bool = False) -> tuple[Array, Array]:
        scores, error = self.whole.bounded_scores(self._spread(u), accurately)
        return scores[self.kept], error[self.kept]

    def combined_entries(self, c: Array, slip: float, accurately: bool) -> tuple[Array, float]:
        return self.whole.combined_entries(self._spread(c), slip, accurately)


def fitted_kernel(given: KernelLike, data: TrainingSet) -> tuple[Kernel, Defect]:
    """Fit a kernel to the data, and refuse one that would make the problem non-convex."""
    kernel = as_kernel(given).fitted(data.X)
    n, d = data.X.shape
    precomputed = isinstance(kernel, Precomputed)
    if precomputed and data.kernel_columns is None and d != data.n_given:
        raise InputError(f"a precomputed kernel matrix must be square, but X is {data.n_given} × {d}.")
    if kernel.known_definite:
        return kernel, Defect()
    features = KernelFeatures(kernel.operator(data.X, kernel.support_points(data.X, data.own_columns)))
    tested = np.arange(n) if precomputed else np.sort(np.random.default_rng(0).permutation(n)[:_TESTED_ROWS])
    return kernel, defect_of(features.block(tested, tested), features.diagonal)
