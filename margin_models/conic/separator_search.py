"""The search for witnesses and directions. It only proposes them: nothing here is a proof.

Each question asks for the point of a cone nearest to a target, which is non-negative least squares.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ..linalg.arrays import Array, Matrix, dense, largest, with_column
from ..problem.features import Poll
from ..utils.long_steps import within_limits

_MOST_ROUNDS = 200
# One least-squares problem beyond this size would take longer than the solver did.
_MOST_ENTRIES = 4e6


def towards_the_origin(V: Matrix, hint: Array | None, poll: Poll) -> Iterator[tuple[Array, Array]]:
    """Convex combinations of V's rows that come ever nearer to 0, each with the direction that is left."""
    target = np.r_[np.zeros(V.shape[1]), 1]
    for weights, residual in _approach(with_column(V, np.ones(V.shape[0])), target, hint, poll):
        yield weights, residual[:-1]


def widest(V: Matrix, separated: Array, poll: Poll) -> Array | None:
    """A multiple of the shortest u with V u ≥ 1 on the separated rows, and V u ≥ 0 on the others."""
    target = np.r_[np.zeros(V.shape[1]), 1]
    latest = None
    for _, residual in _approach(with_column(V, 1.0 * separated), target, None, poll):
        latest = residual[:-1]
    return latest


def with_every_row(V: Matrix, poll: Poll) -> tuple[Array, Array | None] | None:
    """Weights, all positive, that give Σ p v = 0; or else a direction with V u ≥ 0 that prevents it."""
    latest = None
    for weights, residual in _approach(V, target=-np.asarray(V.mean(axis=0)), hint=None, poll=poll):
        balanced = np.abs(residual).max() <= 1e-12 * (1 + weights.sum())
        latest = weights + 1 / len(weights), None if balanced else residual
    return latest


def _approach(
    generators: Matrix, target: Array, hint: Array | None, poll: Poll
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
        block = generators[rows]
        columns = np.flatnonzero((abs(block).sum(axis=0) > 0) | (target != 0))
        if not 0 < len(rows) * len(columns) <= _MOST_ENTRIES:
            return
        try:
            nearest = partial(nnls, dense(block[:, columns]).T, target[columns], maxiter=30 * len(rows))
            coefficients, _ = within_limits(nearest)
        except RuntimeError:
            return
        weights = np.bincount(rows, weights=coefficients, minlength=n)
        residual = generators.T @ weights - target
        yield weights, residual
        promise = -(generators @ residual)
        promise[rows] = 0
        entering = largest(promise, batch)
        entering = entering[promise[entering] > 0]
        if len(entering) == 0 or not 1e-28 < residual @ residual < distance:
            return
        rows = np.r_[np.flatnonzero(weights), entering]
        distance = residual @ residual
