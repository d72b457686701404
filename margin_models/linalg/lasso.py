"""The quadratic model of a proximal Newton step: minimise ½ dᵀHd − gᵀd + Σ height × ‖block of w + d‖.

Block coordinate descent finds which blocks are zero, as in newGLMNET (Yuan, Ho and Lin, 2012). A Newton step
on the others then removes the ill-conditioning that it crawls through.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Protocol

import numpy as np
from scipy import sparse

from .arrays import Array, Matrix, dense, squared_norms
from .kinks import KinkHessian, Kinks
from .newton_systems import cholesky, conjugate_gradients
from .soft_thresholding import dense_majorant, dense_sweeps, sparse_majorant, sparse_sweeps

_CHEAP_FACTOR = 1500
_LARGEST_FACTOR = 5000
_SWEEPS = 10


class Hessian(Protocol):
    most_rounds: ClassVar[int]

    def __matmul__(self, d: Array) -> Array: ...

    def majorant(self, kinks: Kinks) -> Array:
        """A diagonal that is no less than any of the matrix's diagonal blocks."""

    def sweep(self, w: Array, slope: Array, kinks: Kinks, majorant: Array) -> Array:
        """The w after a few sweeps of coordinate descent. `slope` is minus the quadratic's gradient."""

    def solve(self, face: Array, slope: Array, of_kinks: KinkHessian) -> Array:
        """The Newton step of some entries, with the others held."""


def minimise(
    H: Hessian, w: Array, slope: Array, kinks: Kinks, accuracy: float, poll: Callable[[], object]
) -> Array:
    """The new w, once the worst KKT violation has fallen by the factor `accuracy`."""
    enough = accuracy * kinks.violations(w, slope).max()
    majorant = H.majorant(kinks)
    factors_exactly = isinstance(H, DenseHessian)
    solved_signs = None
    for _ in range(H.most_rounds):
        swept = H.sweep(w, slope, kinks, majorant)
        slope = slope - H @ (swept - w)
        w = swept
        if not kinks.violations(w, slope).max() > enough:
            break
        if solved_signs is not None and np.array_equal(solved_signs, np.sign(w)):
            break
        # Each step that is cut short leaves fewer entries, and a sweep now would only bring them back.
        for _ in range(H.most_rounds if factors_exactly else 1):
            poll()
            w, slope, is_whole = _step_on_the_face(H, w, slope, kinks)
            if is_whole:
                break
        # A group's length is not quadratic, so one step does not solve its face.
        solved_signs = np.sign(w) if is_whole and factors_exactly and not kinks.grouped else None
    return w


class _FaceStep(NamedTuple):
    w: Array
    slope: Array
    is_whole: bool  # no other step on this face would gain


def _step_on_the_face(H: Hessian, w: Array, slope: Array, kinks: Kinks) -> _FaceStep:
    """The step holds until a block reaches its kink. Beyond that, such blocks are kept at zero."""
    best = _FaceStep(w, slope, is_whole=True)
    face, on_face = kinks.take(kinks.off_their_kinks(w))
    if len(face) == 0:
        return best
    gradient = kinks.gradient(w)
    residual = slope - gradient
    step = np.bincount(face, H.solve(face, residual[face], on_face.hessian(w[face])), len(w))
    crossings = kinks.crossings(w, step)
    first = min(float(crossings.min()), 1.0)
    least = 0.0
    for length in sorted({first, *(length for length in (1, 0.25, 0.05) if length > first or kinks.grouped)}):
        trial = np.where(crossings <= length, 0, w + length * step)
        change = trial - w
        bend = H @ change
        value = float(change @ (bend / 2 - residual))
        if kinks.grouped:  # Only a group's length departs from its tangent.
            value += float(kinks.growth(w, change).sum() - change @ gradient)
        if value < least:
            least = value
            best = _FaceStep(trial, slope - bend, is_whole=first == 1)
    return best


@dataclass(frozen=True, eq=False)
class DenseHessian:
    H: Array
    most_rounds: ClassVar[int] = 20

    def __matmul__(self, d: Array) -> Array:
        return self.H @ d

    def majorant(self, kinks: Kinks) -> Array:
        return dense_majorant(self.H, kinks.bounds) if kinks.grouped else np.diagonal(self.H).copy()

    def sweep(self, w: Array, slope: Array, kinks: Kinks, majorant: Array) -> Array:
        # Groups are few beside their entries, and soon sorted into those that are zero and the rest.
        sweeps = _SWEEPS if kinks.grouped else _SWEEPS + len(w) // 20
        return dense_sweeps(self.H, majorant, kinks.bounds, kinks.heights, w.copy(), slope.copy(), sweeps)

    def solve(self, face: Array, slope: Array, of_kinks: KinkHessian) -> Array:
        return cholesky(of_kinks.add_to(self.H[np.ix_(face, face)]), 0.0)(slope)


class WideHessian:
    """AᵀA − m mᵀ + diag(ridge), for an A that is too wide to form this."""

    most_rounds: ClassVar[int] = 4

    def __init__(self, A: Matrix, m: Array, ridge: Array) -> None:
        self.A: Matrix = sparse.csc_array(A) if sparse.issparse(A) else np.asfortranarray(A)
        self.transposed = self.A.T
        self.m = m
        self.ridge = ridge
        self.iterating = True  # until conjugate gradients fall short
        self.diagonal = np.maximum(squared_norms(self.transposed) - m**2, 0) + ridge

    def __matmul__(self, d: Array) -> Array:
        return self.transposed @ (self.A @ d) - self.m * (self.m @ d) + self.ridge * d

    @cached_property
    def _columns(self) -> tuple[Array, Array, Array, int]:
        """As in CSC."""
        n, k = self.A.shape
        if sparse.issparse(self.A):
            return self.A.indptr, self.A.indices, self.A.data, n
        return n * np.arange(k + 1), np.tile(np.arange(n), k), self.A.ravel(order="F"), n

    def majorant(self, kinks: Kinks) -> Array:
        if not kinks.grouped:
            return self.diagonal
        return sparse_majorant(*self._columns, self.m, self.diagonal, kinks.bounds)

    def sweep(self, w: Array, slope: Array, kinks: Kinks, majorant: Array) -> Array:
        terms = self.m, self.ridge, majorant, kinks.bounds, kinks.heights
        return sparse_sweeps(*self._columns, *terms, w, slope, _SWEEPS, np.random.default_rng(0))

    def solve(self, face: Array, slope: Array, of_kinks: KinkHessian) -> Array:
        part = WideHessian(self.A[:, face], self.m[face], self.ridge[face])
        # With hardly more rows than columns, the matrix is too ill-conditioned for iterations.
        is_nearly_square = self.A.shape[0] < 1.2 * len(face)
        if not self.iterating and len(face) <= (_LARGEST_FACTOR if is_nearly_square else _CHEAP_FACTOR):
            matrix = dense(part.transposed @ part.A) - np.outer(part.m, part.m)
            return cholesky(of_kinks.add_to(matrix), part.ridge)(slope)

        def multiply(d: Array) -> Array:
            return part @ d + of_kinks @ d

        diagonal = part.diagonal + of_kinks.diagonal
        most_steps = 40 if self.iterating else 120
        step = conjugate_gradients(multiply, lambda v: v / diagonal, accuracy=0.03, most_steps=most_steps)(
            slope
        )
        self.iterating = bool(np.linalg.norm(multiply(step) - slope) <= 0.2 * np.linalg.norm(slope))
        return step
