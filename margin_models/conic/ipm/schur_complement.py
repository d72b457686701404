"""The dense system that is left when the blocks have been eliminated."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from scipy.linalg import lapack

from ...linalg.arrays import Array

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
    """It is first scaled to have the pivots near 1, as far as the diagonals show them."""
    of_S = np.abs(S.diagonal())
    squares = C**2
    of_T = np.abs(T.diagonal()) + squares @ np.divide(1, of_S, out=np.zeros(len(S)), where=of_S > 0)
    of_T[of_T == 0] = 1
    of_S = np.where(of_S > 0, of_S, (1 / of_T) @ squares)
    of_S[of_S == 0] = 1
    units = 1 / np.sqrt(np.concatenate([of_S, of_T]))
    size = len(S)
    K = np.empty((len(units), len(units)))
    K[:size, :size] = S
    K[size:, size:] = -T
    K[size:, :size] = C
    K[:size, size:] = C.T
    K *= units
    K *= units[:, None]
    diagonal = K.reshape(-1)[:: len(K) + 1]
    diagonal[:size] += 1e-15
    diagonal[size:] -= 1e-15
    factor, pivots, failed = lapack.dgetrf(K.T, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError
    return lambda rhs: units * lapack.dgetrs(factor, pivots, units * rhs)[0]
