"""A ray of a polyhedral cone that lies strictly inside as many of its faces as any does."""

from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from ..linalg.arrays import EPS, Array, Matrix, scale_columns, scale_rows, with_entries
from ..utils.long_steps import abandonable

_MOST_ROUNDS = 20
# The solver cannot be interrupted.
_SECONDS = 3


def widest_ray(equalities: Matrix, inequalities: Matrix) -> Array:
    """v with equalities @ v = 0, and each entry of inequalities @ v either 0 or at least 1.

    It is 0 where there is no other, or none was found.
    """
    equalities = sparse.csr_array(equalities)
    inequalities = sparse.csr_array(inequalities)
    ray = np.zeros(equalities.shape[1])
    live = _may_move(equalities, inequalities)
    equalities, inequalities = (_without_empty_rows(part[:, live]) for part in (equalities, inequalities))
    if inequalities.shape[0]:
        ray[live] = _by_linear_programming(equalities, inequalities)
    return ray


def _may_move(equalities: Matrix, inequalities: Matrix) -> Array:
    """The entries that are not plainly 0. Terms of one sign that sum to 0 are all 0, which settles most."""
    alone = inequalities[np.diff(inequalities.indptr) == 1]
    size = equalities.shape[1]
    is_positive = np.bincount(alone.indices, weights=alone.data > 0, minlength=size) > 0
    is_negative = np.bincount(alone.indices, weights=alone.data < 0, minlength=size) > 0
    live = ~(is_positive & is_negative)
    signed = scale_columns(equalities, 1.0 * is_positive - is_negative)
    rising = with_entries(signed, 1.0 * (signed.data > 0))
    falling = with_entries(signed, 1.0 * (signed.data < 0))
    pattern = with_entries(equalities, 1.0 * (equalities.data != 0))
    for _ in range(_MOST_ROUNDS):
        terms = pattern @ live
        forcing = (terms > 0) & ((terms == 1) | (rising @ live == terms) | (falling @ live == terms))
        if not forcing.any():
            break
        live &= forcing @ pattern == 0
    return np.flatnonzero(live)


def _without_empty_rows(matrix: Matrix) -> Matrix:
    return matrix[abs(matrix).sum(axis=1) > 0]


def _by_linear_programming(equalities: Matrix, inequalities: Matrix) -> Array:
    """maximise Σ t  subject to  inequalities @ v ≥ t, 0 ≤ t ≤ 1."""
    from scipy.optimize import linprog

    count, size = inequalities.shape
    nothing = np.zeros(size)
    equalities = scale_rows(1 / abs(equalities).sum(axis=1), equalities)
    solve = partial(
        linprog,
        c=np.r_[nothing, -np.ones(count)],
        A_ub=sparse.hstack([-inequalities, sparse.eye_array(count)]),
        b_ub=np.zeros(count),
        A_eq=sparse.hstack([equalities, sparse.csr_array((equalities.shape[0], count))]),
        b_eq=np.zeros(equalities.shape[0]),
        bounds=[(None, None)] * size + [(0, 1)] * count,
        options={"time_limit": _SECONDS},
    )
    solution = abandonable(solve)
    if not solution.success or solution.fun > -0.5:
        return nothing
    ray = np.where(np.abs(solution.x[:size]) > 1e-9, solution.x[:size], 0)
    is_inside = inequalities @ ray > 0.5
    if not _holds(equalities, ray):
        used = np.flatnonzero(ray)
        unchanged = sparse.vstack([equalities, inequalities[~is_inside]], format="csr")
        ray[used] -= lsqr(unchanged[:, used], unchanged @ ray, atol=1e-12, btol=1e-12)[0]
    return ray if _holds(equalities, ray) and np.all(inequalities[is_inside] @ ray > 0.5) else nothing


def _holds(equalities: Matrix, ray: Array) -> bool:
    """The solver takes a very small cost or limit for none. We do so only if it is lost in rounding."""
    allowed = 1e-11 * (abs(equalities) @ np.abs(ray)) + EPS * np.abs(ray).max()
    return bool(np.all(np.abs(equalities @ ray) <= allowed))
