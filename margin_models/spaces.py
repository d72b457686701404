"""The training rows as points of a feature space. Certificate and solvers see data only through this.

A weight vector `u` is w itself in a linear space, and the coefficients of w = Σ uᵢ φ(xᵢ) in a kernel's.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from .gram import kernel_block, kernel_product
from .kernels import Pairing
from .numerics import newton_systems as systems
from .numerics.arrays import (
    EPS,
    Array,
    Matrix,
    blocks,
    column_range,
    dense,
    exact_centre,
    shift_columns,
    squared_norms,
)
from .numerics.newton_systems import System

# The largest matrix that a Newton step factors; beyond it, conjugate gradients are cheaper.
LARGEST_FACTOR = 3000
_PRECONDITIONER_RANK = 500

Poll = Callable[[], object]  # called between the steps of an iterative solve; it may raise to interrupt


class Space(ABC):
    n: int  # rows
    size: int  # the length of a weight vector

    @cached_property
    @abstractmethod
    def diagonal(self) -> Array:
        """‖φ(x)‖² for every row."""

    @abstractmethod
    def scores(self, u: Array) -> Array:
        """w·φ(x) for every row."""

    @abstractmethod
    def combine(self, coefficients: Array) -> Array:
        """The weight vector Σ coefficientsᵢ φ(xᵢ)."""

    @abstractmethod
    def inner(self, u: Array, v: Array, v_scores: Array) -> float: ...

    @abstractmethod
    def take(self, rows: Array) -> "Space": ...

    @abstractmethod
    def newton_system(self, rows: Array, curvature: Array, intercept: bool, poll: Poll) -> System:
        """The inverse Hessian of ½‖w‖² plus a cost with this curvature on these rows."""

    @abstractmethod
    def score_error(self, u: Array) -> Array | float:
        """An allowance for the rounding in `scores(u)`."""

    @abstractmethod
    def norm_above(self, u: Array, scores: Array) -> float:
        """‖w‖², rounded up."""

    @abstractmethod
    def combination_norm_above(self, coefficients: Array, scale: float) -> float:
        """‖Σ coefficientsᵢ φ(xᵢ)‖², rounded up. It need be sharp only beside itself plus `scale`."""

    @abstractmethod
    def spread(self) -> float:
        """A typical squared distance between rows."""

    def offset(self, u: Array, b: float, sign: int) -> float:
        """The intercept here (sign = 1) of the caller's b, or the reverse (sign = −1)."""
        return b


class LinearSpace(Space):
    """The rows of X, less a centre that was subtracted without rounding."""

    def __init__(self, X: Matrix, centre: Array | None = None, reach: Array | None = None) -> None:
        self.X, self.transposed = X, X.T
        self.n, self.size = X.shape
        self.centre = np.zeros(self.size) if centre is None else centre
        self.reach = np.abs(column_range(X)).max(axis=0) if reach is None else reach

    @classmethod
    def centred(cls, X: Matrix) -> "LinearSpace":
        low, high = column_range(X)
        centre = exact_centre(low, high)
        return cls(shift_columns(X, centre), centre, np.maximum(high - centre, centre - low))

    @cached_property
    def diagonal(self) -> Array:
        return squared_norms(self.X)

    def scores(self, u: Array) -> Array:
        return self.X @ u

    def combine(self, coefficients: Array) -> Array:
        return self.transposed @ coefficients

    def inner(self, u: Array, v: Array, v_scores: Array) -> float:
        return float(u @ v)

    def take(self, rows: Array) -> "LinearSpace":
        return LinearSpace(self.X[rows], self.centre, self.reach)

    def newton_system(self, rows: Array, curvature: Array, intercept: bool, poll: Poll) -> System:
        # The columns' side is indifferent to their units, so it is preferred wherever it is cheap.
        if self.size <= min(max(len(rows), 400), LARGEST_FACTOR):
            return systems.on_columns(self.X, rows, curvature, intercept)
        part = self if len(rows) == self.n else self.take(rows)
        if len(rows) <= LARGEST_FACTOR:
            gram = self._gram[np.ix_(rows, rows)] if self.n <= min(LARGEST_FACTOR, self.size) else part._gram
            inverse = systems.cholesky(gram, 1 / curvature)
            return systems.on_rows(inverse, part.scores, part.combine, len(rows), intercept)
        return part._iterative_system(curvature, intercept, poll)

    @cached_property
    def _gram(self) -> Array:
        return dense(self.X @ self.transposed)

    def _iterative_system(self, h: Array, intercept: bool, poll: Poll) -> System:
        mean = self.combine(h) / h.sum() if intercept else np.zeros(self.size)
        squares = (
            self.X.power(2).T @ h if sparse.issparse(self.X) else np.einsum("ij,ij,i->j", self.X, self.X, h)
        )
        # Halfway to the diagonal: all the way stretches the many directions in which the matrix is I.
        diagonal = 1 + 0.01 * np.maximum(squares - h.sum() * mean**2, 0)

        def multiply(v: Array) -> Array:
            poll()
            return v + self.combine(h * (self.scores(v) - mean @ v))

        inverse = systems.conjugate_gradients(multiply, lambda v: v / diagonal, accuracy=0.05)
        return systems.centred(inverse, mean, float(h.sum()), intercept)

    def score_error(self, u: Array) -> float:
        return 2 * EPS * float(self.reach @ np.abs(u))

    def norm_above(self, u: Array, scores: Array) -> float:
        return float(u @ u)

    def combination_norm_above(self, coefficients: Array, scale: float) -> float:
        mass = self.reach * np.abs(coefficients).sum()
        w = np.abs(self.combine(coefficients))
        above = float(np.square(w + EPS * mass).sum())
        if above - w @ w <= 1e-10 * (above + scale):
            return above
        wide = coefficients.astype(np.longdouble)
        rows = np.flatnonzero(coefficients)
        exact = sum(self.X[rows[part]].T @ wide[rows[part]] for part in blocks(len(rows), 4096))
        return float(np.square(np.abs(exact) + np.finfo(np.longdouble).eps * mass).sum())

    def spread(self) -> float:
        sample = self.X[:: max(self.n // 200, 1)]
        mean = np.asarray(sample.mean(axis=0))
        return float(max(squared_norms(sample).mean() - mean @ mean, 0) or self.reach @ self.reach or 1)

    def offset(self, u: Array, b: float, sign: int) -> float:
        # In exact arithmetic: with a column of timestamps, b cancels all but a few digits of this sum.
        shifted = np.flatnonzero(self.centre)
        if len(shifted) == 0 or not math.isfinite(b):
            return b
        products = [p * q for p in _halves(sign * self.centre[shifted]) for q in _halves(u[shifted])]
        return math.fsum([b, *np.concatenate(products).tolist()])


def _halves(values: Array) -> tuple[Array, Array]:
    """Veltkamp's split into two parts of 26 bits, whose products with one another are exact."""
    stretched = values * (2.0**27 + 1)
    high = stretched - (stretched - values)
    return high, values - high


class KernelSpace(Space):
    """Rows known through their kernel, whose matrix is evaluated in tiles and never held."""

    def __init__(self, pairing: Pairing, deficit: float = 0.0) -> None:
        self.pairing = pairing
        self.deficit = deficit  # how far below zero the matrix's least eigenvalue lies
        self.n = self.size = pairing.left.shape[0]
        # The last vector and its scores: successive candidates differ in few entries.
        self._last = np.zeros(self.n), np.zeros(self.n)
        self._mass_summed = 0.0

    def block(self, rows: Array | slice, columns: Array | slice) -> Array:
        return kernel_block(self.pairing, self.pairing.left[rows], self.pairing.right[columns])

    def product(self, rows: Array | slice, columns: Array, vector: Array) -> Array:
        """block(rows, columns) @ vector."""
        return kernel_product(self.pairing, self.pairing.left[rows], self.pairing.right[columns], vector)

    @cached_property
    def diagonal(self) -> Array:
        return np.concatenate([np.diagonal(self.block(part, part)) for part in blocks(self.n, 64)])

    @cached_property
    def magnitude(self) -> Array:
        return np.sqrt(np.abs(self.diagonal)) if self.pairing.magnitude is None else self.pairing.magnitude

    def scores(self, u: Array) -> Array:
        last, known = self._last
        self._mass_summed += np.abs(u - last).sum()
        # Start afresh when that is as cheap, or when the rounding of many updates could add up.
        if np.count_nonzero(u - last) >= np.count_nonzero(u) or self._mass_summed > 2 * np.abs(u).sum():
            last, known, self._mass_summed = np.zeros(self.n), np.zeros(self.n), np.abs(u).sum()
        changed = np.flatnonzero(u - last)
        self._last = u.copy(), known + self.product(slice(None), changed, (u - last)[changed])
        return self._last[1].copy()

    def combine(self, coefficients: Array) -> Array:
        return coefficients

    def inner(self, u: Array, v: Array, v_scores: Array) -> float:
        return float(u @ v_scores)

    def take(self, rows: Array) -> "HeldKernel":
        return HeldKernel(self.block(rows, rows))

    def newton_system(self, rows: Array, curvature: Array, intercept: bool, poll: Poll) -> System:
        def spread_out(c: Array) -> Array:
            u = np.zeros(self.n)
            u[rows] = c
            return u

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

    def score_error(self, u: Array) -> Array:
        return EPS * self.magnitude * float(self.magnitude @ np.abs(u))

    def norm_above(self, u: Array, scores: Array) -> float:
        return float(max(u @ scores, 0) + np.abs(u) @ self.score_error(u) + 4 * self.deficit * (u @ u))

    def combination_norm_above(self, coefficients: Array, scale: float) -> float:
        # Entries that differ from the last vector's by rounding alone are bounded, not evaluated again.
        last = self._last[0]
        near = np.where(np.abs(coefficients - last) <= 1e-13 * np.abs(last), last, coefficients)
        rest = float(self.magnitude @ np.abs(coefficients - near))
        return (math.sqrt(self.norm_above(near, self.scores(near))) + rest) ** 2

    def spread(self) -> float:
        sample = slice(None, None, max(self.n // 100, 1))
        K = self.block(sample, sample)
        return float(max(np.diagonal(K).mean() - K.mean(), 0) or np.abs(K).max() or 1)


class HeldKernel(KernelSpace):
    """A kernel whose matrix is small enough to keep."""

    def __init__(self, K: Array, deficit: float = 0.0, magnitude: Array | None = None) -> None:
        numbers = np.arange(len(K))[:, None]
        super().__init__(Pairing(numbers, numbers, lambda i, j: K[i, j.T], magnitude), deficit)
        self.K = K

    def block(self, rows: Array | slice, columns: Array | slice) -> Array:
        if isinstance(rows, slice) or isinstance(columns, slice):
            return self.K[rows][:, columns]
        return self.K.take(rows[:, None] * self.n + columns)

    def scores(self, u: Array) -> Array:
        used = np.flatnonzero(u)
        return u[used] @ self.K[used] if 3 * len(used) < self.n else self.K @ u

    def _row_inverse(self, rows: Array, h: Array, multiply: systems.Apply) -> systems.Apply:
        if len(rows) > LARGEST_FACTOR:
            return super()._row_inverse(rows, h, multiply)
        return systems.cholesky(self.block(rows, rows), 1 / h)
