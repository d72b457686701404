"""Sums and products with proven bounds on their rounding.

A sum of k products, taken in any order, is off by at most k u times the sum of their sizes, where u is the
unit roundoff (Higham, Accuracy and Stability of Numerical Algorithms, section 3.1).
"""

import math

import numpy as np
from scipy import sparse

from .arrays import EPS, Array, Matrix, blocks, stored, summed_sizes, with_entries

# A little above u, so that k of these cover k roundings that compound.
ROUNDOFF = 0.51 * EPS
# More than any number of operations that we make can lose to underflow.
UNDERFLOW = 1e-310
_RUN = 32
_BLOCK_ENTRIES = 2**18


def total(terms: Array) -> tuple[float, float]:
    """A sum, and a bound on its error that does not grow with the number of terms."""
    if len(terms) == 1:
        only = float(terms[0])
        return only, _RUN * ROUNDOFF * abs(only)
    size = summed_sizes(terms)
    if not 0 < size < 1e308:
        return float(terms.sum()), size
    runs = np.add.reduceat(terms, np.arange(0, len(terms), _RUN))
    return math.fsum(runs.tolist()), _RUN * ROUNDOFF * size


def accurate_product(A: Matrix, x: Array) -> tuple[Array, Array]:
    """A @ x, and each entry's Σ |terms|, of which its error is at most 3 × ROUNDOFF.

    Each term is split into a part on a coarse grid, whose sum is exact, and a rest so small that the rounding
    of its sum is of second order (Rump, Ogita and Oishi's extraction). That holds up to 3e7 terms.
    """
    if sparse.issparse(A):
        A = sparse.csr_array(A)
    if stored(A).size <= _BLOCK_ENTRIES:
        return _accurate_rows(A, x)
    rows_at_once = _BLOCK_ENTRIES * A.shape[0] // max(stored(A).size, 1)
    parts = [_accurate_rows(A[part], x) for part in blocks(A.shape[0], rows_at_once)]
    return np.concatenate([sums for sums, _ in parts]), np.concatenate([sizes for _, sizes in parts])


def _accurate_rows(A: Matrix, x: Array) -> tuple[Array, Array]:
    n = A.shape[0]
    row = np.repeat(np.arange(n), np.diff(A.indptr)) if sparse.issparse(A) else np.arange(n)[:, None]

    def row_sums(values: Array) -> Array:
        return np.bincount(row, values, n).astype(float) if sparse.issparse(A) else values.sum(axis=1)

    terms = A.data * x[A.indices] if sparse.issparse(A) else A * x
    sizes = row_sums(np.abs(terms))
    grid = np.ldexp(2.0, np.frexp(sizes)[1])[row]
    coarse = (terms + grid) - grid
    return row_sums(coarse) + row_sums(terms - coarse), sizes


class BoundedMatrix:
    """A CSR or CSC matrix whose residuals come with a bound on their error."""

    def __init__(self, A: Matrix) -> None:
        self.A = A
        self.sizes = with_entries(A, np.abs(A.data))
        self.counts = np.diff(A.indptr) if A.format == "csr" else np.bincount(A.indices, minlength=A.shape[0])

    def residual(self, x: Array, rhs: Array, finely: bool = False) -> tuple[Array, Array]:
        """rhs − A @ x. `finely` makes the error millions of times smaller, at ten times the cost."""
        sizes = self.sizes @ np.abs(x)
        if finely:
            residual, error = self._fine(x, rhs, sizes)
        else:
            residual = rhs - self.A @ x
            error = (self.counts + 1) * sizes
        return residual, ROUNDOFF * (error + np.abs(residual)) + UNDERFLOW * (sizes > 0)

    def _fine(self, x: Array, rhs: Array, sizes: Array) -> tuple[Array, Array]:
        """The products of the leading halves are exact, and are summed as in `accurate_product`.

        The others are so small that their rounding is of second order. The error is in units of ROUNDOFF.
        """
        A = sparse.csr_array(self.A)
        ones = np.ones(len(x))
        high, low = _halves(A.data)
        x_high, x_low = _halves(x)
        terms = high * x_high[A.indices]
        grid = np.repeat(np.ldexp(4.0, np.frexp(sizes)[1]), self.counts)
        coarse = (terms + grid) - grid
        nearly = rhs - with_entries(A, coarse) @ ones
        rest = (
            with_entries(A, terms - coarse) @ ones + with_entries(A, high) @ x_low + with_entries(A, low) @ x
        )
        of_the_rest = (self.counts + 3) * (2.0**-24 + 16 * self.counts * ROUNDOFF) * sizes
        return nearly - rest, of_the_rest + np.abs(nearly)


def exact_dot(x: Array, y: Array, start: float = 0.0) -> float:
    """start + x·y, rounded once."""
    products = np.concatenate([p * q for p in _halves(x) for q in _halves(y)])
    return math.fsum([start, *products.tolist()])


def _halves(values: Array) -> tuple[Array, Array]:
    """Veltkamp's split into two parts of 26 bits, whose products with one another are exact."""
    stretched = values * (2.0**27 + 1)
    high = stretched - (stretched - values)
    return high, values - high
