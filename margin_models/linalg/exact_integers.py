"""Doubles as exact integers."""

from functools import partial

import numpy as np

from ..utils.long_steps import in_another_process
from ..utils.polling import is_limited
from ..utils.worker import WorkerDied
from .arrays import Array

# Exact elimination takes about rank⁴ × bits operations, in which no other thread can run.
_MOST_OPERATIONS = 2e12


def as_integers(X: Array) -> Array:
    """X with each column times the least power of two that makes it whole, as Python's integers."""
    fractions, exponents = np.frexp(X)
    digits = np.ldexp(fractions, 53).astype(np.int64)
    lowest_set_bits = digits & -digits
    trailing_zeros = np.maximum(np.frexp(lowest_set_bits)[1] - 1, 0)
    exponents = exponents + trailing_zeros
    least_exponents = exponents.min(axis=0, where=X != 0, initial=2**20)
    shifts = np.where(X == 0, 0, exponents - least_exponents)
    return (digits >> trailing_zeros).astype(object) << shifts.astype(object)


def exact_rank(integers: Array) -> int | None:
    """None where that would take too long."""
    tall = integers if len(integers) >= integers.shape[1] else integers.T
    operations = tall.shape[1] ** 4 * int(np.abs(tall).max()).bit_length()
    if operations > _MOST_OPERATIONS:
        return None
    if is_limited() and operations > _MOST_OPERATIONS / 20:
        try:
            return in_another_process(partial(_rank, tall))
        except WorkerDied:
            return None
    return _rank(tall)


def _rank(tall: Array) -> int:
    from flint import fmpz_mat

    matrix = fmpz_mat(tall.tolist())
    if len(tall) > 2 * tall.shape[1]:
        matrix = matrix.transpose() * matrix  # It has the same rank, and far fewer rows.
    return int(matrix.rank())
