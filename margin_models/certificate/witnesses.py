"""Deciding whether a separator exists, with evidence that is checked either way.

Both questions here ask for the point of a cone nearest to a target, which is non-negative least squares.
Its solutions use few rows and are exact to rounding, as a witness must be.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import linalg, sparse

from ..numerics.arrays import EPS, Array, Matrix, column_range, dense, largest, scale_columns, scale_rows
from ..problem.features import LARGEST_FACTOR, LinearFeatures
from ..problem.gram import spectrum
from ..problem.kernels import Kernel
from ..problem.problem import Problem
from .assessment import Separation

TO_ROUNDING = 1e-13
_MOST_ROUNDS = 200
# One least-squares problem beyond this size would take longer than the solver did.
_MOST_ENTRIES = 4e6


def witness_holds(X: Matrix, y: Array, intercept: bool, weights: Array) -> bool:
    """Whether these weights give both classes the same mean point, to rounding in every column."""
    rows = np.flatnonzero(weights)
    p, points = weights[rows], _used_columns(X[rows])[0]
    totals = np.array([p[y[rows] > 0].sum(), p[y[rows] < 0].sum()] if intercept else [p.sum()])
    if not (np.all(p > 0) and np.all(np.abs(totals - 1) <= TO_ROUNDING)):
        return False
    if intercept:
        points = points - points[np.argmax(p)]
    return bool(np.all(np.abs((p * y[rows]) @ points) <= TO_ROUNDING * (p @ np.abs(points))))


def decide_separation(
    problem: Problem, kernel: Kernel, hint: Array | None, poll: Callable[[], object]
) -> Separation:
    """`hint` is large on the rows that a solver found hardest."""
    y, intercept = problem.data.y, problem.data.intercept
    if (pair := _row_with_both_labels(problem.data.X, y)) is not None:
        return Separation(False, np.bincount(pair, minlength=len(y)) * (1.0 if intercept else 0.5))
    if kernel.separates_distinct_points:
        return Separation(True)
    X = _separating_features(problem, kernel)
    if X is None:
        return Separation(None)
    V = _signed_rows(X, y, intercept)[0]
    # The target (0, 1) in the cone of the rows (v, 1) is a convex combination of the v that gives zero.
    lifted, target = _with_column(V, np.ones(len(y))), np.r_[np.zeros(V.shape[1]), 1]
    for weights, residual in _approach(lifted, target, hint, poll):
        if _separates(V, residual[:-1]):
            return Separation(True)
        if np.abs(residual).max() < 1e-9:
            witness = _refined(lifted, target, weights) * (2 if intercept else 1)
            if witness_holds(X, y, intercept, witness):
                return Separation(False, witness)
    return Separation(None)


def receding_direction(problem: Problem, poll: Callable[[], object]) -> tuple[Array, float] | None:
    """A hyperplane (w, b) with no row on its wrong side and some off it, if there is one.

    Unregularised logistic regression falls for ever along it. b is for the centred rows.
    """
    data = problem.data
    V, factors = _signed_rows(problem.features.X, data.y, data.intercept)
    lifted, target = _with_column(V, np.ones(len(data.y))), np.r_[np.zeros(V.shape[1]), 1]
    strict = (residual[:-1] for _, residual in _approach(lifted, target, None, poll))
    direction = next((u for u in strict if _separates(V, u)), None)
    if direction is None:
        # There is none exactly if positive weights on all rows give Σ p v = 0. Otherwise the residual is one.
        *_, (weights, residual) = (None, None), *_approach(V, -np.asarray(V.mean(axis=0)), None, poll)
        if weights is None or residual is None or np.abs(residual).max() <= 1e-12 * (1 + weights.sum()):
            return None
        direction = _through_its_rows(V, residual)
    if direction is None:
        return None
    direction = direction * factors
    return (direction[:-1], float(direction[-1])) if data.intercept else (direction, 0.0)


def _through_its_rows(V: Matrix, u: Array) -> Array | None:
    """Turn u so that the rows which nearly lie on its hyperplane do so to rounding, and check it."""
    margins = V @ u
    lying = V[np.flatnonzero(margins <= 1e-7 * margins.max())]
    if lying.shape[0] * lying.shape[1] <= 10 * _MOST_ENTRIES:
        u = u - linalg.lstsq(dense(lying), lying @ u, cond=1e-11)[0]
    u = np.where(np.abs(u) > 1e-12 * np.abs(u).max(), u, 0)
    margins, rounding = V @ u, TO_ROUNDING * (abs(V) @ np.abs(u))
    return u if np.all(margins >= -rounding) and np.any(margins > 1e3 * rounding) else None


def _separates(V: Matrix, u: Array) -> bool:
    return bool((V @ u).min() > 4 * EPS * np.abs(u).sum())


def _approach(
    generators: Matrix, target: Array, hint: Array | None, poll: Callable[[], object]
) -> Iterator[tuple[Array, Array]]:
    """Weights ≥ 0 that bring Σ weight × row ever nearer to the target, and what is left over.

    Each round keeps the rows in use and admits those that would shorten the residual most.
    """
    from scipy.optimize import nnls

    n, d = generators.shape
    batch = min(2 * d + 100, max(int(_MOST_ENTRIES // (4 * d)), 50))
    rows = largest(np.random.default_rng(0).random(n) if hint is None else hint, batch)
    distance = np.inf
    for _ in range(_MOST_ROUNDS):
        poll()
        block, columns = _used_columns(generators[rows], also=target != 0)
        if block.size > _MOST_ENTRIES:
            return
        try:
            weights = np.bincount(rows, nnls(block.T, target[columns], maxiter=30 * len(rows))[0], n)
        except RuntimeError:
            return
        residual = generators.T @ weights - target
        yield weights, residual
        promise = -(generators @ residual)
        promise[rows] = 0
        entering = largest(promise, batch)
        entering = entering[promise[entering] > 0]
        if len(entering) == 0 or not 1e-28 < residual @ residual < distance:
            return
        rows, distance = np.r_[np.flatnonzero(weights), entering], residual @ residual


def _refined(generators: Matrix, target: Array, weights: Array) -> Array:
    """Drop the weights that are noise, and correct the rest so that each column holds on its own scale."""
    rows = np.flatnonzero(weights > 1e-12 * weights.max())
    block, columns = _used_columns(generators[rows], also=target != 0)
    p = weights[rows]
    sizes = np.maximum(p @ np.abs(block), 1e-300)
    for _ in range(2):
        p = p * (
            1 + linalg.lstsq((block / sizes).T * p, (target[columns] - p @ block) / sizes, cond=1e-13)[0]
        )
    return np.bincount(rows, p, len(weights))


def _used_columns(X: Matrix, also: Array | bool = False) -> tuple[Array, Array]:
    columns = np.flatnonzero((abs(X).sum(axis=0) > 0) | also)
    return dense(X[:, columns]), columns


def _with_column(X: Matrix, column: Array) -> Matrix:
    return sparse.hstack([X, column[:, None]], format="csr") if sparse.issparse(X) else np.c_[X, column]


def _signed_rows(X: Matrix, y: Array, intercept: bool) -> tuple[Matrix, Array]:
    """The rows y[x, 1] with every column scaled to [−1, 1], and the factors that did it."""
    X = _with_column(X, np.ones(len(y))) if intercept else X
    reach = np.abs(column_range(X)).max(axis=0)
    factors = 1 / np.where(reach > 0, reach, 1)
    return scale_rows(y, scale_columns(X, factors)), factors


def _row_with_both_labels(X: Matrix, y: Array) -> Array | None:
    direction = np.random.default_rng(0).normal(size=X.shape[1])
    # BLAS may round two equal rows differently; these products cannot.
    keys = X @ direction if sparse.issparse(X) else np.einsum("ij,j->i", X, direction)
    order = np.argsort(keys)
    suspects = np.flatnonzero((np.diff(keys[order]) == 0) & (np.diff(y[order]) != 0))
    differences = abs(X[order[suspects]] - X[order[suspects + 1]]).sum(axis=1)
    equal = suspects[differences == 0]
    return order[equal[0] : equal[0] + 2] if len(equal) else None


def _separating_features(problem: Problem, kernel: Kernel) -> Matrix | None:
    data = problem.data
    if isinstance(problem.features, LinearFeatures):
        return problem.features.X
    if kernel.known_definite:
        return kernel.separating_features(data.X, data.intercept)
    if len(data.y) > LARGEST_FACTOR:
        return None
    # A matrix says what its features are only if its rank is plain. Eigenvalues that fade into rounding
    # may belong to a kernel that separates everything.
    values, vectors = spectrum(problem.features.block(slice(None), slice(None)))
    real = values > 1e-6 * values[-1]
    return vectors[:, real] if real.any() and np.all(values[~real] < 1e-14 * values[-1]) else None
