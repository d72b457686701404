"""An upper Cholesky factor R, in the leading corner of a larger array, that gains and loses columns.

See Golub and Van Loan, Matrix Computations, section 6.5. Every loop runs along a row.
"""

import math

from .arrays import Array
from .compiled import compiled, dot


@compiled
def forward_substitute(R: Array, x: Array, size: int) -> None:
    """x ← R⁻ᵀx"""
    for i in range(size):
        value = x[i] / R[i, i]
        x[i] = value
        row = R[i, i + 1 : size]
        rest = x[i + 1 : size]
        for j in range(len(row)):
            rest[j] -= value * row[j]


@compiled
def back_substitute(R: Array, x: Array, size: int) -> None:
    """x ← R⁻¹x"""
    for i in range(size - 1, -1, -1):
        x[i] = (x[i] - dot(R[i, i + 1 : size], x[i + 1 : size])) / R[i, i]


@compiled
def append_column(R: Array, size: int, column: Array, diagonal: float, least_pivot: float) -> None:
    """RᵀR gains this column, which is overwritten, and this diagonal entry."""
    forward_substitute(R, column, size)
    for i in range(size):
        R[i, size] = column[i]
    R[size, size] = math.sqrt(max(diagonal - dot(column[:size], column[:size]), least_pivot))


@compiled
def drop_column(R: Array, size: int, place: int, solved: Array, spare: Array) -> None:
    """RᵀR loses a row and column, by Givens rotations. Each row of `solved` is some R⁻ᵀx, and stays so."""
    for j in range(place + 1, size):
        spare[j] = R[place, j]
    for i in range(place):
        row = R[i, place:size]
        for j in range(len(row) - 1):
            row[j] = row[j + 1]
    for i in range(place, size - 1):
        upper = spare[i + 1 : size]
        lower = R[i + 1, i + 1 : size]
        into = R[i, i : size - 1]
        length = math.sqrt(upper[0] ** 2 + lower[0] ** 2)
        cos, sin = upper[0] / length, lower[0] / length
        for j in range(len(into)):
            above, below = upper[j], lower[j]
            into[j] = cos * above + sin * below
            upper[j] = cos * below - sin * above
        for side in range(len(solved)):
            above, below = solved[side, i], solved[side, i + 1]
            solved[side, i] = cos * above + sin * below
            solved[side, i + 1] = cos * below - sin * above
