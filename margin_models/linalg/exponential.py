"""exp on [floor, 0], in place. NumPy's takes one double at a time, except on processors with AVX-512.

Each x is split into k ln 2 + r, with |r| ≤ (ln 2)/2. Taylor's series gives exp(r), and k becomes the
exponent bits. Adding 1.5 × 2^(mantissa bits) rounds x / ln 2 to k, and leaves k in the lowest bits.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from .arrays import Array
from .compiled import compiled

_LN2 = math.log(2)
# ln 2 in two parts. The first is so short that its product with k is exact.
_LN2_HEAD, _LN2_TAIL = float.fromhex("0x1.62e42fee00000p-1"), float.fromhex("0x1.a39ef35793c76p-33")
# The first term left out is under a tenth of a unit in the last place.
_DOUBLE_SERIES = tuple(1 / math.factorial(power) for power in range(14))
_SINGLE_SERIES = tuple(np.float32(term) for term in _DOUBLE_SERIES[:8])

# Fusing a product with a sum is allowed. Reordering is not, since it would undo the rounding to k.
_fused = partial(compiled, fastmath={"contract"})


def exp_in_place(exponents: Array, floor: float) -> Array:
    """Exponents outside the range are moved to its ends. exp(floor) must be a normal number."""
    exponents = np.ascontiguousarray(exponents)
    loop = _single if exponents.dtype == np.float32 else _double
    loop(exponents.ravel(), exponents.dtype.type(floor))
    return exponents


@_fused
def _series(r: Any, terms: tuple[Any, ...]) -> Any:
    """Odd and even powers are summed apart, so neither waits for the other. The large terms come last."""
    square = r * r
    even, odd = terms[-2], terms[-1]
    for power in range(len(terms) - 4, 0, -2):
        even, odd = even * square + terms[power], odd * square + terms[power + 1]
    return terms[0] + (r + square * (even + r * odd))


@_fused
def _double(values: Array, floor: float) -> None:
    rounder = 1.5 * 2.0**52
    for i in range(len(values)):
        x = floor if values[i] < floor else 0.0 if values[i] > 0 else values[i]
        rounded = np.float64(x * (1 / _LN2) + rounder)
        k = rounded - rounder
        series = _series((x - k * _LN2_HEAD) - k * _LN2_TAIL, _DOUBLE_SERIES)
        values[i] = series * np.int64((rounded.view(np.int64) + 1023) << 52).view(np.float64)


@_fused
def _single(values: Array, floor: np.float32) -> None:
    """One part of ln 2 is enough here: it errs by less than the rounding of x itself."""
    rounder = np.float32(1.5 * 2.0**23)
    zero = np.float32(0)
    for i in range(len(values)):
        x = floor if values[i] < floor else zero if values[i] > zero else values[i]
        rounded = np.float32(x * np.float32(1 / _LN2) + rounder)
        series = _series(x - (rounded - rounder) * np.float32(_LN2), _SINGLE_SERIES)
        values[i] = series * np.int32((rounded.view(np.int32) + 127) << 23).view(np.float32)
