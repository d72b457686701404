"""Proofs that Aᵀx = 0 has an exact solution near a given x.

A witness, a receding direction and a dual point without a penalty are all such solutions, and none may leave
a residual. With B a well-conditioned basis of A's columns, the least correction of x is B(BᵀB)⁻¹Bᵀx, and a
proven bound on B's least singular value bounds it. Columns that seem to depend on the others
must do so exactly.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg

from ..linalg.arrays import Array, Matrix, blocks, column_range, dense, power_of_two_above, scale_rows
from ..linalg.exact_integers import as_integers, exact_rank
from ..linalg.rounding import ROUNDOFF, UNDERFLOW, accurate_product
from ..problem.features import Poll
from ..utils.long_steps import within_limits

_MOST_OPERATIONS = 1e11
_MOST_ENTRIES = 4e7
_MOST_EXACT_ENTRIES = 5e6
_BLOCK_ENTRIES = 2**20
# A column that stands out from the others by less than this is put to the exact test.
_DEPENDENT = 1e-13


def null_vector(
    A: Matrix,
    x: Array,
    room: Array,
    poll: Poll,
    error: Array | float = 0.0,
    exact: Callable[[], Array] | None = None,
) -> tuple[Array, Array] | None:
    """A corrected x, and how far each entry can be from an exact solution; None if that is not proven.

    Entries are moved in proportion to their `room`. Where A is itself rounded, `error` bounds that for each
    column, and `exact` may give the true matrix as integers, with its columns scaled in any way.
    """
    error = np.broadcast_to(error, A.shape[1])
    reach = np.abs(column_range(A)).max(axis=0)
    used = np.flatnonzero(reach + error)
    m = A.shape[0]
    k = len(used)
    if k == 0:
        return x, np.zeros(m)
    if m * k * min(m, k) > _MOST_OPERATIONS or k * min(m, k) > _MOST_ENTRIES:
        return None
    if k < len(reach):
        A = A[:, used]
    error = error[used]
    weights = power_of_two_above(np.sqrt(room / room.max()))
    strips = blocks(m, max(_BLOCK_ENTRIES // k, k))
    R: Any = np.zeros((0, k))
    for strip in strips:
        poll()
        stacked = np.vstack([R, dense(scale_rows(weights[strip], A[strip]))])
        R = within_limits(partial(np.linalg.qr, stacked, mode="r"))
    units = 1 / power_of_two_above(np.abs(R).max(axis=0))
    R, order = linalg.qr(R * units, mode="r", pivoting=True)
    rank = int(np.sum(np.abs(np.diagonal(R)) > _DEPENDENT * abs(R[0, 0])))
    if not 0 < rank < m:
        return None
    inverse = linalg.solve_triangular(R[:rank, :rank], np.eye(rank))
    basis = order[:rank]

    def exactly_dependent(columns: Array) -> bool:
        if exact is None and (error[columns].any() or m * len(columns) > _MOST_EXACT_ENTRIES):
            return False
        if exact is None:
            integers = as_integers(np.unique(dense(A[:, columns]), axis=0))
        else:
            integers = exact()[:, used[columns]]
        return exact_rank(integers) == len(columns) - (k - rank)

    if rank < k:
        # The few columns that seem to take part are quicker to test than all.
        takes_part = np.abs(inverse @ R[:rank, rank:]).max(axis=1) > 1e3 * _DEPENDENT
        involved = np.r_[basis[takes_part], order[rank:]]
        if not (exactly_dependent(involved) or (len(involved) < k and exactly_dependent(order))):
            return None
    return _corrected(A[:, basis], error[basis], units[basis, None] * inverse, x, weights, strips, poll)


def _corrected(
    A: Matrix, error: Array, T: Array, x: Array, weights: Array, strips: list[slice], poll: Poll
) -> tuple[Array, Array] | None:
    """B = weights × A × T has columns that are nearly orthonormal."""
    m, k = A.shape
    gram = np.zeros((k, k))
    lengths = np.empty(m)
    slips = np.empty(m)
    for strip in strips:
        poll()
        rows = dense(A[strip])
        scale = weights[strip, None]
        B = scale * (rows @ T)
        gram += B.T @ B
        lengths[strip] = np.linalg.norm(B, axis=1)
        entry_errors = (k + 1) * ROUNDOFF * np.abs(rows) + error
        slips[strip] = np.linalg.norm(scale * (entry_errors @ np.abs(T)), axis=1)
    skew = float(np.linalg.norm(gram - np.eye(k)) + (m + 2) * ROUNDOFF * np.trace(gram))
    least_singular_value = math.sqrt(max(1 - skew, 0)) - float(np.linalg.norm(slips))
    if not least_singular_value > 0.25:
        return None
    for _ in range(2):
        x = x - weights**2 * (A @ (T @ (accurate_product(A.T, x)[0] @ T)))
    residual, sizes = accurate_product(A.T, x)
    doubt = ROUNDOFF * (3 * sizes + (k + 1) * np.abs(residual)) + error * np.abs(x).sum() + UNDERFLOW
    length = float(np.linalg.norm(np.abs(residual @ T) + doubt @ np.abs(T)))
    # The 1.01 is for the rounding of this bound itself.
    return x, 1.01 * weights * (lengths + slips) * length / least_singular_value**2
