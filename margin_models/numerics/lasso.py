"""The quadratic model of a proximal Newton step: minimise ½ dᵀHd − gᵀd + Σ r|w + d|.

Coordinate descent finds which entries are zero, as in newGLMNET (Yuan, Ho and Lin, 2012). A Newton step on
the others then removes the ill-conditioning that it crawls through.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np
from scipy import sparse

from .arrays import Array, Matrix
from .compiled import compiled
from .newton_systems import cholesky, conjugate_gradients

_CHEAP_FACTOR, _LARGEST_FACTOR = 1500, 5000


class Hessian(Protocol):
    most_rounds: ClassVar[int]

    def __matmul__(self, d: Array) -> Array: ...

    def sweep(self, w: Array, slope: Array, r: Array) -> Array:
        """The w after a few sweeps of coordinate descent. `slope` is minus the quadratic's gradient."""

    def solve(self, face: Array, slope: Array) -> Array:
        """The Newton step of some entries, with the others held."""


def violations(w: Array, slope: Array, r: Array) -> Array:
    return np.where(w == 0, np.maximum(np.abs(slope) - r, 0), np.abs(slope - r * np.sign(w)))


def minimise(
    H: Hessian, w: Array, slope: Array, r: Array, accuracy: float, poll: Callable[[], object]
) -> Array:
    """The new w, once the worst KKT violation has fallen by the factor `accuracy`."""
    enough, signs = accuracy * violations(w, slope, r).max(), None
    for _ in range(H.most_rounds):
        swept = H.sweep(w, slope, r)
        w, slope = swept, slope - H @ (swept - w)
        if not violations(w, slope, r).max() > enough or (
            signs is not None and np.array_equal(signs, np.sign(w))
        ):
            break
        # Each step that is cut short leaves fewer entries, and a sweep now would only bring them back.
        for _ in range(H.most_rounds if isinstance(H, DenseHessian) else 1):
            poll()
            w, slope, whole = _step_on_the_face(H, w, slope, r)
            if whole:
                break
        signs = np.sign(w) if whole and isinstance(H, DenseHessian) else None
    return w


def _step_on_the_face(H: Hessian, w: Array, slope: Array, r: Array) -> tuple[Array, Array, bool]:
    """The step holds until an entry changes sign. Beyond that, such entries are kept at zero."""
    face, residual = np.flatnonzero((w != 0) | (r == 0)), slope - r * np.sign(w)
    if len(face) == 0:
        return w, slope, True
    step = np.bincount(face, H.solve(face, residual[face]), len(w))
    ends = np.divide(-w, step, out=np.full(len(w), np.inf), where=r * w * step < 0)
    first, lowest = min(float(ends.min()), 1.0), (0.0, w, slope)
    for length in (first, *(length for length in (1, 0.25, 0.05) if length > first)):
        trial = np.where(ends <= length, 0, w + length * step)
        bend = H @ (trial - w)
        lowest = min(
            lowest, ((trial - w) @ (bend / 2 - residual), trial, slope - bend), key=lambda option: option[0]
        )
    return lowest[1], lowest[2], first == 1 or lowest[1] is w


@dataclass(frozen=True, eq=False)
class DenseHessian:
    H: Array
    most_rounds: ClassVar[int] = 20

    def __matmul__(self, d: Array) -> Array:
        return self.H @ d

    def sweep(self, w: Array, slope: Array, r: Array) -> Array:
        return _dense_sweeps(self.H, w.copy(), slope.copy(), r, 10 + len(w) // 20)

    def solve(self, face: Array, slope: Array) -> Array:
        return cholesky(self.H[np.ix_(face, face)], 0.0)(slope)


class SparseHessian:
    """AᵀA − m mᵀ + diag(ridge), for a sparse A that is too wide to form this."""

    most_rounds: ClassVar[int] = 4

    def __init__(self, A: Matrix, m: Array, ridge: Array) -> None:
        self.A, self.m, self.ridge = sparse.csc_array(A), m, ridge
        self.transposed = self.A.T
        self.iterating = True  # until conjugate gradients fall short
        self.diagonal = np.maximum(self.A.power(2).sum(axis=0) - m**2, 0) + ridge

    def __matmul__(self, d: Array) -> Array:
        return self.transposed @ (self.A @ d) - self.m * (self.m @ d) + self.ridge * d

    def sweep(self, w: Array, slope: Array, r: Array) -> Array:
        A, terms = self.A, (self.m, self.ridge, self.diagonal)
        return _sparse_sweeps(
            A.indptr, A.indices, A.data, A.shape[0], *terms, w, slope, r, 10, np.random.default_rng(0)
        )

    def solve(self, face: Array, slope: Array) -> Array:
        part = SparseHessian(self.A[:, face], self.m[face], self.ridge[face])
        # With hardly more rows than columns, the matrix is too ill-conditioned for iterations.
        square = self.A.shape[0] < 1.2 * len(face)
        if self.iterating or len(face) > (_LARGEST_FACTOR if square else _CHEAP_FACTOR):
            step = conjugate_gradients(
                part.__matmul__, lambda v: v / part.diagonal, 0.03, 40 if self.iterating else 120
            )(slope)
            self.iterating = bool(np.linalg.norm(part @ step - slope) <= 0.2 * np.linalg.norm(slope))
            return step
        return cholesky((part.transposed @ part.A).toarray() - np.outer(part.m, part.m), part.ridge)(slope)


@compiled
def shrunk(w: float, slope: float, curvature: float, r: float) -> float:
    target = w * curvature + slope
    return np.sign(target) * max(abs(target) - r, 0.0) / curvature if curvature > 0 else w


@compiled
def _dense_sweeps(H: Array, w: Array, slope: Array, r: Array, sweeps: int) -> Array:
    for _ in range(sweeps):
        for j in range(len(w)):
            new = shrunk(w[j], slope[j], H[j, j], r[j])
            if new != w[j]:
                step, w[j], row = new - w[j], new, H[j]
                for k in range(len(w)):
                    slope[k] -= step * row[k]
    return w


@compiled
def _sparse_sweeps(
    starts: Array, rows: Array, values: Array, n: int, m: Array, ridge: Array, diagonal: Array,
    start: Array, slope: Array, r: Array, sweeps: int, random: np.random.Generator,
) -> Array:  # fmt: skip
    w, image, along_m, order = start.copy(), np.zeros(n), 0.0, np.arange(len(start))
    for _ in range(sweeps):
        for k in range(len(order)):
            other = k + int(random.random() * (len(order) - k))  # A fixed order converges far more slowly.
            order[k], order[other] = order[other], order[k]
            j = order[k]
            here = slope[j] + m[j] * along_m - ridge[j] * (w[j] - start[j])
            for p in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
                here -= values[p] * image[np.uint64(rows[p])]
            new = shrunk(w[j], here, diagonal[j], r[j])
            if new != w[j]:
                step, w[j] = new - w[j], new
                along_m += step * m[j]
                for p in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
                    image[np.uint64(rows[p])] += step * values[p]
    return w
