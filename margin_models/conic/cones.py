"""The cones of cvxpy's standard form, in Clarabel's order, with rigorous tests of membership."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ..linalg.arrays import Array, Matrix
from ..linalg.rounding import ROUNDOFF, UNDERFLOW

# This lies well inside both the exponential cone and its dual.
_EXPONENTIAL_CENTRE = (-1.05, 0.56, 1.26)


@dataclass(frozen=True)
class Cones:
    zero: int
    nonneg: int
    soc: tuple[int, ...] = ()  # each one's length
    psd: tuple[int, ...] = ()  # each matrix's side
    exp: int = 0
    p3d: tuple[float, ...] = ()  # each one's exponent
    pnd: tuple[tuple[float, ...], ...] = ()

    @cached_property
    def _sizes_by_kind(self) -> list[Array]:
        sizes = [
            np.ones(self.zero),
            np.ones(self.nonneg),
            self.soc,
            [side * (side + 1) // 2 for side in self.psd],
            np.full(self.exp, 3),
            np.full(len(self.p3d), 3),
            [len(exponents) + 1 for exponents in self.pnd],
        ]
        return [np.array(of_one_kind, dtype=int) for of_one_kind in sizes]

    @cached_property
    def sizes(self) -> Array:
        """The rows of each cone. Every equality and inequality counts as one."""
        return np.concatenate(self._sizes_by_kind)

    @cached_property
    def starts(self) -> Array:
        """The first row of each cone."""
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def starts_by_kind(self) -> list[Array]:
        """In the order of the fields."""
        return self._by_kind(self.starts)

    def _by_kind(self, of_each_cone: Array) -> list[Array]:
        return np.split(of_each_cone, np.cumsum([len(sizes) for sizes in self._sizes_by_kind])[:-1])

    def whole(self, rows: Array) -> Array:
        """A mask of rows, widened to every row of each cone that it touches."""
        return np.repeat(np.logical_or.reduceat(rows, self.starts), self.sizes)

    def only(self, rows: Array) -> "Cones":
        """Those whose rows are in this mask."""
        zero, nonneg, soc, psd, exp, p3d, pnd = self._by_kind(rows[self.starts])
        return Cones(
            zero=int(zero.sum()),
            nonneg=int(nonneg.sum()),
            soc=tuple(itertools.compress(self.soc, soc)),
            psd=tuple(itertools.compress(self.psd, psd)),
            exp=int(exp.sum()),
            p3d=tuple(itertools.compress(self.p3d, p3d)),
            pnd=tuple(itertools.compress(self.pnd, pnd)),
        )

    @cached_property
    def centre(self) -> Array:
        """A direction that leads inside every cone and its dual. It is zero on the equalities."""
        _, nonneg, soc, psd, exp, p3d, pnd = self.starts_by_kind
        centre = np.zeros(self.sizes.sum())
        centre[np.r_[nonneg, soc, p3d, p3d + 1]] = 1
        centre[exp[:, None] + np.arange(3)] = _EXPONENTIAL_CENTRE
        for start, side in zip(psd, self.psd, strict=True):
            centre[start + np.cumsum(np.arange(1, side + 1)) - 1] = 1
        for start, exponents in zip(pnd, self.pnd, strict=True):
            centre[start : start + len(exponents)] = 1
        return centre

    @cached_property
    def inner(self) -> tuple[Matrix, Array]:
        """A polyhedral cone within these: G s ≥ 0 for a square G, with s = 0 on a mask of rows."""
        _, _, soc, _, exp, _, _ = self.starts_by_kind
        signs = np.sign(self.centre)
        signs[exp + 1] = 0
        # A square is written with the first two entries of a second-order cone as a sum and a difference.
        heads = soc[np.array(self.soc, dtype=int) > 1]
        signs[heads + 1] = -1
        rows = np.r_[: len(signs), heads, heads + 1]
        columns = np.r_[: len(signs), heads + 1, heads]
        entries = np.r_[signs, np.ones(2 * len(heads))]
        return sparse.csr_array((entries, (rows, columns)), shape=(len(signs), len(signs))), signs == 0

    def contain(self, s: Array, radius: Array, dual: bool = False) -> bool:
        """Whether every point within `radius` of s, entry by entry, is in the cones.

        Equalities are not tested.
        """
        with np.errstate(all="ignore"):
            reach = 1.01 * radius + 2 * ROUNDOFF * np.abs(s)
            return all(np.all(inside) for inside in self._tests(s, reach, dual))

    def _tests(self, s: Array, radius: Array, dual: bool) -> Iterator[Array]:
        position = self.zero

        def take(count: int, each: int = 0) -> tuple[Array, Array]:
            """The next entries, with a column for each cone if all have `each` of them."""
            nonlocal position
            position += count
            point = s[position - count : position]
            doubt = radius[position - count : position]
            return (point.reshape(-1, each).T, doubt.reshape(-1, each).T) if each else (point, doubt)

        yield np.greater_equal(*take(self.nonneg))
        if self.soc:
            yield _in_second_order(*take(sum(self.soc)), self._sizes_by_kind[2])
        for side in self.psd:
            yield _semidefinite(*take(side * (side + 1) // 2), side)
        if self.exp:
            yield _in_exponential(*take(3 * self.exp, each=3), dual)
        if self.p3d:
            pairs = np.array([self.p3d, 1 - np.array(self.p3d)])
            yield _in_power(*take(3 * len(self.p3d), each=3), pairs, dual)
        for exponents in self.pnd:
            length = len(exponents) + 1
            yield _in_power(*take(length, each=length), np.array(exponents)[:, None], dual)


def _in_second_order(s: Array, radius: Array, lengths: Array) -> Array:
    """‖rest‖² ≤ (first − second)(first + second)

    Where a square is written as a cone, those two are nearly equal, and ‖rest‖ alone must bear the rounding.
    """
    starts = np.cumsum(lengths) - lengths
    reach = np.abs(s) + radius
    has_second = lengths > 1
    first = (s - radius)[starts]
    second = np.where(has_second, reach[starts + has_second], 0)
    reach[starts] = 0
    reach[starts + has_second] = 0
    of_underflow = np.where(np.add.reduceat(reach, starts) > 0, UNDERFLOW, 0.0)
    squares = np.add.reduceat(reach**2, starts) * (1 + (lengths + 8) * ROUNDOFF) + of_underflow
    return (first >= second) & (squares <= (first - second) * (first + second)) & (squares < np.inf)


def _semidefinite(s: Array, radius: Array, side: int) -> Array:
    """s is a triangle, with the entries off the diagonal times √2, so that it has the matrix's norm."""
    matrix = np.zeros((side, side))
    matrix[np.tril_indices(side)] = s
    matrix *= np.where(np.eye(side), 1, 1 / math.sqrt(2))
    doubt = np.linalg.norm(radius) + 16 * side * ROUNDOFF * np.linalg.norm(s)
    return np.linalg.eigvalsh(matrix) >= doubt if np.isfinite(s).all() else np.array(False)


def _in_exponential(s: Array, radius: Array, dual: bool) -> Array:
    """x ≤ y log(z/y). (u, v, w) is in the dual cone if (u − v, −u, w) is in this one."""
    x, y, z = s
    dx, dy, dz = radius
    if dual:
        x, y = x - y, -x
        dx, dy = dx + dy, dx
    # The right side is concave in y, so it is least at one end.
    least = np.minimum(*(end * np.log((z - dz) / end) for end in (y - dy, y + dy)))
    return (y > dy) & (x + dx <= least - 8 * ROUNDOFF * (np.abs(least) + y))


def _in_power(s: Array, radius: Array, exponents: Array, dual: bool) -> Array:
    """|last| ≤ Π xᵃ; for the dual, Π (x/a)ᵃ."""
    logarithms = np.log((s - radius)[:-1] / (exponents if dual else 1))
    # This also allows for the exponents' own rounding, as when 1/p is made from p.
    doubt = (len(logarithms) + 8) * ROUNDOFF * (np.abs(logarithms).sum(axis=0) + 1)
    return np.abs(s[-1]) + radius[-1] <= np.exp((exponents * logarithms).sum(axis=0) - doubt)
