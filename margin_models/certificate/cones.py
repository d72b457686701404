"""The cones of cvxpy's standard form, in Clarabel's order, with rigorous tests of membership."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..numerics.arrays import Array
from ..numerics.rounding import ROUNDOFF

# This lies well inside both the exponential cone and its dual.
_EXPONENTIAL_CENTRE = (-1.05, 0.56, 1.26)


@dataclass(frozen=True, eq=False)
class Cones:
    zero: int
    nonneg: int
    soc: tuple[int, ...] = ()  # each one's length
    psd: tuple[int, ...] = ()  # each matrix's side
    exp: int = 0
    p3d: tuple[float, ...] = ()  # each one's exponent
    pnd: tuple[tuple[float, ...], ...] = ()

    @cached_property
    def sizes(self) -> Array:
        """The rows of each cone. Every equality and inequality counts as one."""
        triangles = [side * (side + 1) // 2 for side in self.psd]
        powers = [3] * (self.exp + len(self.p3d)) + [len(exponents) + 1 for exponents in self.pnd]
        return np.array([*[1] * (self.zero + self.nonneg), *self.soc, *triangles, *powers], dtype=int)

    @cached_property
    def centre(self) -> Array:
        """A direction that leads inside every cone and its dual. It is zero on the equalities."""
        parts = [
            np.zeros(self.zero),
            np.ones(self.nonneg),
            *(np.eye(1, length)[0] for length in self.soc),
            *(np.eye(side)[np.tril_indices(side)] for side in self.psd),
            np.tile(_EXPONENTIAL_CENTRE, self.exp),
            np.tile([1.0, 1.0, 0.0], len(self.p3d)),
            *(np.r_[np.ones(len(exponents)), 0] for exponents in self.pnd),
        ]
        return np.concatenate(parts)

    def contain(self, s: Array, radius: Array, dual: bool = False) -> bool:
        """Whether every point within `radius` of s, entry by entry, is in the cones.

        Equalities are not tested.
        """
        with np.errstate(all="ignore"):
            return all(
                np.all(inside) for inside in self._tests(s, 1.01 * radius + 2 * ROUNDOFF * np.abs(s), dual)
            )

    def _tests(self, s: Array, radius: Array, dual: bool) -> Iterator[Array]:
        position = self.zero

        def take(count: int, each: int = 0) -> tuple[Array, Array]:
            """The next entries, with a column for each cone if all have `each` of them."""
            nonlocal position
            position += count
            point, doubt = s[position - count : position], radius[position - count : position]
            return (point.reshape(-1, each).T, doubt.reshape(-1, each).T) if each else (point, doubt)

        yield np.greater_equal(*take(self.nonneg))
        if self.soc:
            yield _in_second_order(*take(sum(self.soc)), np.array(self.soc))
        for side in self.psd:
            yield _semidefinite(*take(side * (side + 1) // 2), side)
        yield _in_exponential(*take(3 * self.exp, 3), dual)
        yield _in_power(*take(3 * len(self.p3d), 3), np.array([self.p3d, 1 - np.array(self.p3d)]), dual)
        for own in self.pnd:
            yield _in_power(*take(len(own) + 1, len(own) + 1), np.array(own)[:, None], dual)


def _in_second_order(s: Array, radius: Array, lengths: Array) -> Array:
    """‖rest‖ ≤ first"""
    first, squares = np.cumsum(lengths) - lengths, (np.abs(s) + radius) ** 2
    squares[first] = 0
    return np.sqrt(np.add.reduceat(squares, first)) * (1 + (lengths + 4) * ROUNDOFF) <= (s - radius)[first]


def _semidefinite(s: Array, radius: Array, side: int) -> Array:
    """s is a triangle, with the entries off the diagonal times √2, so that it has the matrix's norm."""
    matrix = np.zeros((side, side))
    matrix[np.tril_indices(side)] = s
    matrix *= np.where(np.eye(side), 1, 1 / math.sqrt(2))
    doubt = np.linalg.norm(radius) + 16 * side * ROUNDOFF * np.linalg.norm(s)
    return np.linalg.eigvalsh(matrix) >= doubt if np.isfinite(s).all() else np.array(False)


def _in_exponential(s: Array, radius: Array, dual: bool) -> Array:
    """x ≤ y log(z/y). (u, v, w) is in the dual cone if (u − v, −u, w) is in this one."""
    (x, y, z), (dx, dy, dz) = s, radius
    if dual:
        x, y, dx, dy = x - y, -x, dx + dy, dx
    # The right side is concave in y, so it is least at one end.
    least = np.minimum(*(end * np.log((z - dz) / end) for end in (y - dy, y + dy)))
    return (y > dy) & (x + dx <= least - 8 * ROUNDOFF * (np.abs(least) + y))


def _in_power(s: Array, radius: Array, exponents: Array, dual: bool) -> Array:
    """|last| ≤ Π xᵃ; for the dual, Π (x/a)ᵃ."""
    terms = exponents * np.log((s - radius)[:-1] / (exponents if dual else 1))
    doubt = (len(terms) + 8) * ROUNDOFF * (np.abs(terms).sum(axis=0) + 1)
    return np.abs(s[-1]) + radius[-1] <= np.exp(terms.sum(axis=0) - doubt)
