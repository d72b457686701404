"""Loops that NumPy cannot express. Import this only where it is needed: Numba is slow to load."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ..utils import clock
from .arrays import Array

with clock.stopped():
    import numba
    from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])


@clock.stopped()
def compiled(function: F, **options: Any) -> F:
    """Compiling it, or loading it from the disk, is no part of any solve's time or limit."""
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    dispatcher.compile = clock.stopped()(dispatcher.compile)
    # The cache only saves time, so a full or read-only disk, or a damaged file, must not fail a solve.
    with suppress(RuntimeError, OSError, AttributeError):
        dispatcher.enable_caching()
        # Numba has no public way to ignore a failure. tests/utils/test_private_parts.py watches this.
        cache = dispatcher._cache
        cache.load_overload = partial(_or_start_afresh, cache.load_overload, cache.flush)
        cache.save_overload = partial(_or_start_afresh, cache.save_overload, cache.flush)
    return dispatcher


def _or_start_afresh(use_cache: Callable[..., Any], empty_cache: Callable[[], None], *arguments: Any) -> Any:
    try:
        return use_cache(*arguments)
    except Exception:  # Unpickling a damaged file can raise anything.
        with suppress(OSError):
            empty_cache()
        return None


def also_in_compiled_code(function: Callable[..., Any]) -> None:
    """Python goes on calling it as it is."""
    register_jitable(function)


@compiled
def sparse_scatter(
    starts: Array, columns: Array, values: Array, rows: Array, h: Array, d: int
) -> tuple[Array, Array]:
    """The upper triangle of Σ h x xᵀ, and Σ h x over some rows of a CSR matrix."""
    scatter = np.zeros((d, d))
    total = np.zeros(d)
    for k in range(len(rows)):
        # Unsigned indices spare Numba its test for negative ones, which doubles the speed.
        start, stop = np.uint64(starts[rows[k]]), np.uint64(starts[rows[k] + 1])
        for p in range(start, stop):
            i = np.uint64(columns[p])
            term = h[k] * values[p]
            total[i] += term
            for q in range(p, stop):
                scatter[i, np.uint64(columns[q])] += term * values[q]
    return scatter, total


@compiled
def add_rows(total: Array, matrix: Array, rows: Array, weights: Array, start: int, stop: int) -> None:
    """total += weights @ matrix[rows] on a range of columns, without the copy that indexing makes."""
    part = total[start:stop]
    whole = len(rows) // 4 * 4
    for k in range(0, whole, 4):  # Four terms at once save memory traffic.
        r, s = matrix[rows[k], start:stop], matrix[rows[k + 1], start:stop]
        t, u = matrix[rows[k + 2], start:stop], matrix[rows[k + 3], start:stop]
        a, b, c, d = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        for j in range(len(part)):
            part[j] += (a * r[j] + b * s[j]) + (c * t[j] + d * u[j])
    for k in range(whole, len(rows)):
        row = matrix[rows[k], start:stop]
        weight = weights[k]
        for j in range(len(part)):
            part[j] += weight * row[j]


@compiled
def sparse_products(starts: Array, columns: Array, values: Array, B: Array) -> Array:
    """A @ B.T for a CSR matrix A, three times as fast as SciPy's. Four terms at once save memory traffic."""
    products = np.zeros((len(starts) - 1, len(B)), B.dtype)
    for first in range(0, len(B), 256):
        T = np.ascontiguousarray(B[first : first + 256].T)
        for i in range(len(products)):
            row = products[i, first : first + 256]
            p = starts[i]
            while p + 4 <= starts[i + 1]:
                r, s, t, u = T[columns[p]], T[columns[p + 1]], T[columns[p + 2]], T[columns[p + 3]]
                a, b, c, d = values[p], values[p + 1], values[p + 2], values[p + 3]
                for j in range(len(row)):
                    row[j] += (a * r[j] + b * s[j]) + (c * t[j] + d * u[j])
                p += 4
            for q in range(p, starts[i + 1]):
                r = T[columns[q]]
                a = values[q]
                for j in range(len(row)):
                    row[j] += a * r[j]
    return products


@partial(compiled, fastmath={"reassoc", "contract"})
def dot(x: Array, y: Array) -> float:
    """In whichever order is fastest. On short vectors a call to BLAS would cost more than the sum."""
    total = 0.0
    for k in range(len(x)):
        total += x[k] * y[k]
    return total


@compiled
def first_largest(values: Array) -> int:
    """argmax. The bits of doubles are mapped to integers of the same order, whose maximum vectorises."""
    bits = values.view(np.int64)
    top = -(2**63) + 1
    for k in range(len(bits)):
        top = max(top, bits[k] ^ ((bits[k] >> 63) & (2**63 - 1)))
    top ^= (top >> 63) & (2**63 - 1)
    for k in range(len(bits)):
        if bits[k] == top:
            return k
    return 0
