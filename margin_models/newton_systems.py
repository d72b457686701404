"""Solving (I + Φᵀ H Φ) d = g for a diagonal H, with or without an unpenalised intercept.

The rows of Φ are the training rows in feature space. Three methods serve all shapes of data: a Cholesky
factor on the columns' side, one on the rows' side, and conjugate gradients where both sides are large.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dpotrf, dpotrs

from .arrays import EPS, Array, Matrix, blocks
from .threads import in_parallel

Apply = Callable[[Array], Array]
System = Callable[[Array, float], tuple[Array, float]]  # (g, g_b) ↦ (d, d_b)

_BLOCK_ENTRIES = 2**17
_MOST_CG_STEPS = 500


def cholesky(matrix: Array, diagonal: Array | float, noise: Array | float = 0.0) -> Apply:
    """The inverse of a semidefinite matrix plus a diagonal, stiffened only if rounding breaks the factor."""
    exact = np.diagonal(matrix) + diagonal
    for stiffening in (0, *np.geomspace(4 * EPS, 4, 9)):
        trial = matrix.copy()
        np.fill_diagonal(trial, exact + stiffening * (np.abs(exact) + noise))
        factor, failed = dpotrf(trial.T, lower=True, overwrite_a=True, clean=False)
        if not failed:
            break
    return lambda vector: dpotrs(factor, vector, lower=True)[0]


def conjugate_gradients(multiply: Apply, precondition: Apply, accuracy: float) -> Apply:
    from scipy.sparse.linalg import LinearOperator, cg

    def solve(vector: Array) -> Array:
        shape = (len(vector), len(vector))
        matrix, inverse = (LinearOperator(shape, apply, dtype=float) for apply in (multiply, precondition))
        return cg(matrix, vector, rtol=accuracy, maxiter=_MOST_CG_STEPS, M=inverse)[0]

    return solve


def _scatter(X: Matrix, rows: Array, h: Array, intercept: bool) -> tuple[Array, Array, Array | float]:
    """Σ h (x − μ)(x − μ)ᵀ over the rows, their weighted mean μ (zero without an intercept), and its noise."""
    d = X.shape[1]
    if sparse.issparse(X):
        from .compiled import sparse_scatter

        def partial(part: slice) -> tuple[Array, Array]:
            return sparse_scatter(X.indptr, X.indices, X.data, rows[part], h[part], d)

        parts = list(in_parallel(partial, blocks(len(rows), max(4096, -(-len(rows) // 2)))))
        scatter, total = (sum(terms[1:], terms[0]) for terms in zip(*parts, strict=True))
        mean = total / h.sum() if intercept else np.zeros(d)
        scatter -= np.outer(total, mean)
        return scatter, mean, total * mean

    mean = np.zeros(d)
    if len(rows) == len(X):
        mean = h @ X / h.sum() if intercept else mean
    elif intercept:
        mean = sum(h[part] @ X[rows[part]] for part in blocks(len(rows), 4096)) / h.sum()
    root = np.sqrt(h)[:, None]

    def block_scatter(part: slice) -> Array:
        block = (X[part] if len(rows) == len(X) else X[rows[part]]) - mean
        block *= root[part]
        return block.T @ block

    pieces = blocks(len(rows), max(_BLOCK_ENTRIES // d, 2 * d))
    return sum(in_parallel(block_scatter, pieces), np.zeros((d, d))), mean, 0.0


def on_columns(X: Matrix, rows: Array, h: Array, intercept: bool) -> System:
    """Eliminating the intercept centres the rows on their weighted mean."""
    scatter, mean, noise = _scatter(X, rows, h, intercept)
    return centred(cholesky(scatter, 1.0, noise), mean, float(h.sum()), intercept)


def centred(inverse: Apply, mean: Array, total: float, intercept: bool) -> System:
    def solve(g: Array, g_b: float) -> tuple[Array, float]:
        d = inverse(g - mean * g_b)
        return d, g_b / total - float(mean @ d) if intercept else 0.0

    return solve


def on_rows(inverse: Apply, scores: Apply, combine: Apply, count: int, intercept: bool) -> System:
    """By Woodbury's identity, given the inverse of H⁻¹ + ΦΦᵀ, with scores(u) = Φu and combine(c) = Φᵀc."""
    border = inverse(np.ones(count)) if intercept else np.zeros(count)

    def solve(g: Array, g_b: float) -> tuple[Array, float]:
        c = inverse(scores(g))
        d_b = float((g_b - c.sum()) / border.sum()) if intercept else 0.0
        return g - combine(c + d_b * border), d_b

    return solve
