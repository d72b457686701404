"""The dense system that is left when the blocks have been eliminated."""

from collections.abc import Callable
from contextlib import suppress
from math import sqrt

import numpy as np
from scipy.linalg import lapack

from ...linalg.arrays import Array
from ...linalg.compiled import compiled

Solve = Callable[[Array], Array]
# A smaller core is factored before a second thread has woken.
LARGE_CORE = 400


def definite_solver(S: Array) -> Solve:
    """A flat direction, or rounding, is met with the least shift of the diagonal that will do."""
    if len(S) == 0:
        return lambda rhs: rhs
    diagonal = np.where(S.diagonal() > 0, S.diagonal(), 1)
    for shift in (1e-15, 1e-13, 1e-11):
        np.fill_diagonal(S, (1 + shift) * diagonal)
        with suppress(np.linalg.LinAlgError):
            return _by_cholesky(S)
    np.fill_diagonal(S, (1 + 1e-8) * diagonal)
    return _by_cholesky(S)


def _by_cholesky(S: Array) -> Solve:
    # NumPy's BLAS formed S, and SciPy's has other threads, which would have to wait for those.
    upper = np.linalg.cholesky(S.T).T

    def solve(rhs: Array) -> Array:
        halfway, _ = lapack.dtrtrs(upper, rhs, trans=1)
        solution, _ = lapack.dtrtrs(upper, halfway)
        return solution

    return solve


def saddle_solver(S: Array, C: Array, T: Array) -> Solve:
    """For [[S, Cᵀ], [C, −T]], where either of S and T may be singular."""
    if len(S) >= max(LARGE_CORE, 4 * len(T)):
        with suppress(np.linalg.LinAlgError):
            solve_S = _by_cholesky(S)
            return _by_elimination(solve_S, C, T) if len(T) else solve_S
    return _by_pivoting(S, C, T)


def _by_elimination(solve_S: Solve, C: Array, T: Array) -> Solve:
    """At half the cost of pivoting."""
    responses = np.column_stack([solve_S(row) for row in C])
    solve_rest = _by_pivoting(np.zeros((0, 0)), np.zeros((len(T), 0)), T + C @ responses)

    def solve(rhs: Array) -> Array:
        first = solve_S(rhs[: len(responses)])
        second = solve_rest(rhs[len(responses) :] - C @ first)
        return np.concatenate([first - responses @ second, second])

    return solve


def _by_pivoting(S: Array, C: Array, T: Array) -> Solve:
    size = len(S)
    K = np.empty((size + len(T), size + len(T)))
    K[:size, :size] = S
    K[size:, size:] = -T
    K[size:, :size] = C
    K[:size, size:] = C.T
    units = np.empty(len(K))
    _equilibrate(K, size, units)
    factor, pivots, failed = lapack.dgetrf(K.T, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError
    return lambda rhs: units * lapack.dgetrs(factor, pivots, units * rhs)[0]


@compiled
def _equilibrate(K: Array, size: int, units: Array) -> None:
    """Scale K to have its pivots near 1, as far as its diagonal shows them. S has the first `size` rows."""
    pivots = np.empty(len(K))
    for i in range(size, len(K)):
        pivots[i] = abs(K[i, i])
        for j in range(size):
            if K[j, j]:
                pivots[i] += K[i, j] * K[i, j] / abs(K[j, j])
        pivots[i] = pivots[i] or 1.0
    for j in range(size):
        pivots[j] = abs(K[j, j])
        if not K[j, j]:
            for i in range(size, len(K)):
                pivots[j] += K[j, i] * K[j, i] / pivots[i]
    for i in range(len(K)):
        units[i] = 1 / sqrt(pivots[i] or 1.0)
    for i in range(len(K)):
        for j in range(len(K)):
            K[i, j] = K[i, j] * units[j] * units[i]
        K[i, i] += 1e-15 if i < size else -1e-15
