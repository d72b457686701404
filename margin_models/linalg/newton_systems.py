"""Solving (I + Φᵀ H Φ) d = g for a diagonal H, with or without an unpenalised intercept.

The rows of Φ are the training rows in feature space. Three methods serve all shapes of data: a Cholesky
factor on the columns' side, one on the rows' side, and conjugate gradients where both sides are large.
"""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg.blas import dger
from scipy.linalg.lapack import dpotrf, dpotrs

from .arrays import EPS, Array, Matrix, blocks
from .threads import blas_threads, in_parallel, thread_count

Apply = Callable[[Array], Array]
# (g, g_b) ↦ (d, d_b). One that is factored from linear features also takes many g, as columns.
System = Callable[[Array, Any], tuple[Array, Any]]

_BLOCK_ENTRIES = 2**15
_WORTH_A_THREAD = 1e5  # entries
_FACTORED_IN_PARALLEL = 2000  # rows
_MOST_TRUNCATED_STEPS = 300
_STIFFENINGS = (0.0, *np.geomspace(4 * EPS, 4, 9))


def cholesky(matrix: Array, diagonal: Array | float, noise: Array | float = 0.0) -> Apply:
    """The inverse of a semidefinite matrix plus a diagonal, stiffened only if rounding breaks the factor.

    Only the upper triangle is read. `noise` is the size of what was cancelled from the diagonal.
    """
    exact = np.diagonal(matrix) + diagonal
    for stiffening in _STIFFENINGS:
        trial = matrix.copy()
        np.fill_diagonal(trial, exact + stiffening * (np.abs(exact) + noise))
        with blas_threads() if len(trial) >= _FACTORED_IN_PARALLEL else nullcontext():
            factor, failed = dpotrf(trial.T, lower=True, overwrite_a=True, clean=False)
        if not failed:
            break
    return lambda vector: dpotrs(factor, vector, lower=True)[0]


def conjugate_gradients(
    multiply: Apply, precondition: Apply, accuracy: float, most_steps: int = 500
) -> Apply:
    from scipy.sparse.linalg import LinearOperator, cg

    def solve(vector: Array) -> Array:
        shape = (len(vector), len(vector))
        matrix, inverse = (LinearOperator(shape, apply, dtype=float) for apply in (multiply, precondition))
        return cg(matrix, vector, rtol=accuracy, maxiter=most_steps, M=inverse)[0]

    return solve


def truncated_conjugate_gradients(
    multiply: Apply,
    precondition: Apply,
    inner: Callable[[Array, Array], float],
    residual: Array,
    accuracy: float,
) -> Array:
    """In any inner product. It stops too when a step gains little beside the mean of those before it.

    That rule is Nash and Sofer's (1990), for the steps of a truncated Newton method.
    """
    step = np.zeros_like(residual)
    direction = precondition(residual)
    first = size = inner(residual, direction)
    gained = 0.0
    for count in range(1, _MOST_TRUNCATED_STEPS):
        if not size > accuracy**2 * first:
            break
        image = multiply(direction)
        curvature = inner(direction, image)
        if not curvature > 0:
            break
        length = size / curvature
        step = step + length * direction
        residual = residual - length * image
        gain = length * size
        gained += gain
        if count > 2 and count * gain <= 4 * accuracy * gained:
            break
        downhill = precondition(residual)
        earlier_size = size
        size = inner(residual, downhill)
        direction = downhill + size / earlier_size * direction
    return step


def scatter(X: Matrix, rows: Array, h: Array) -> tuple[Array, Array]:
    """Σ h x xᵀ, and Σ h x over the rows. For a sparse X, only the first's upper triangle is sure."""
    d = X.shape[1]

    def of_sparse(part: slice) -> tuple[Array, Array]:
        from .compiled import sparse_scatter

        return sparse_scatter(X.indptr, X.indices, X.data, rows[part], h[part], d)

    def of_dense(part: slice) -> tuple[Array, Array]:
        scatter = np.zeros((d, d))
        total = np.zeros(d)
        chosen = rows[part]
        root = np.sqrt(h[part])
        for piece in blocks(len(root), max(_BLOCK_ENTRIES // d, 2 * d)):
            block = X.take(chosen[piece], axis=0) if X.flags.c_contiguous else X[chosen[piece]]
            block *= root[piece, None]
            scatter += block.T @ block
            total += root[piece] @ block
        return scatter, total

    width = X.nnz / X.shape[0] if sparse.issparse(X) else d
    pieces = blocks(len(rows), int(max(_WORTH_A_THREAD / (width + 1), len(rows) / thread_count())) + 1)
    parts = list(in_parallel(of_sparse if sparse.issparse(X) else of_dense, pieces or [slice(0)]))
    scatter, total = parts[0]
    for more_scatter, more_total in parts[1:]:
        scatter += more_scatter
        total += more_total
    return scatter, total


def on_columns(X: Matrix, rows: Array, h: Array, intercept: bool) -> System:
    """Eliminating the intercept centres the rows on their weighted mean."""
    upper, total = scatter(X, rows, h)
    mean = total * (intercept / h.sum())
    upper = dger(-1.0, total, mean, a=upper.T, overwrite_a=True).T
    return centred(cholesky(upper, 1.0, noise=total * mean), mean, float(h.sum()), intercept)


def iterative(X: Matrix, h: Array, intercept: bool, poll: Callable[[], object]) -> System:
    transposed = X.T
    mean = transposed @ h * (intercept / h.sum())
    squares = X.power(2).T @ h if sparse.issparse(X) else np.einsum("ij,ij,i->j", X, X, h)
    # Halfway to the diagonal: all the way stretches the many directions in which the matrix is I.
    diagonal = 1 + 0.01 * np.maximum(squares - h.sum() * mean**2, 0)

    def multiply(v: Array) -> Array:
        poll()
        return v + transposed @ (h * (X @ v - mean @ v))

    inverse = conjugate_gradients(multiply, lambda v: v / diagonal, accuracy=0.05)
    return centred(inverse, mean, float(h.sum()), intercept)


def centred(inverse: Apply, mean: Array, total: float, intercept: bool) -> System:
    def solve(g: Array, g_b: Any) -> tuple[Array, Any]:
        d = inverse(g - np.multiply.outer(mean, g_b))
        return d, g_b / total - mean @ d if intercept else 0 * g_b

    return solve


def on_rows(inverse: Apply, scores: Apply, combine: Apply, count: int, intercept: bool) -> System:
    """By Woodbury's identity, given the inverse of H⁻¹ + ΦΦᵀ, with scores(u) = Φu and combine(c) = Φᵀc."""
    border = inverse(np.ones(count)) if intercept else np.zeros(count)

    def solve(g: Array, g_b: Any) -> tuple[Array, Any]:
        c = inverse(scores(g))
        d_b = (g_b - c.sum(axis=0)) / border.sum() if intercept else 0 * g_b
        return g - combine(c + np.multiply.outer(border, d_b)), d_b

    return solve
