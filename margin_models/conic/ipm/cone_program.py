"""The problem that the method takes, and what it asks of a batch of cones and of its linear algebra."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ...linalg.arrays import Array, Matrix
from .sparse_map import SparseMap


@dataclass(frozen=True, eq=False)
class Program:
    """minimise ½xᵀPx + cᵀx + offset  subject to  Ax + s = b, s in the cones.

    The first rows are equalities. One with a `softness` may be missed, at the price s²/(2 × softness).
    Inequalities follow, then second-order, exponential and power cones.
    """

    P: Matrix
    c: Array
    offset: float
    A: Matrix
    b: Array
    softness: Array  # of each equality
    nonneg: int
    soc: Array  # each one's length
    exp: int
    powers: Array  # each one's exponent


@dataclass(frozen=True, eq=False)
class ConeHessian:
    """A batch's part of H, where Newton's equations have dz + H ds = target. It has a root, or the rest."""

    diagonal: Array | float = 0.0  # in the shape of the batch's rows
    # To the diagonal is added Σ weight × vector vectorᵀ, for each cone apart.
    vectors: Array | None = None  # (rank, length, count)
    weights: Array | None = None  # (rank, count)
    root: Array | None = None  # (length, length, count), with H = rootᵀ root


class Batch(ABC):
    """Cones of one kind and length. `rows` has a column for each, and s, z and steps are whole vectors."""

    degree: int  # of their barrier, summed
    is_diagonal = False
    has_root = False  # H is given by its root, so a cone's rows must stay together

    def __init__(self, rows: Array | slice) -> None:
        self.rows = rows

    @abstractmethod
    def centre(self) -> Array | float:
        """The point s = z that lies on the central path, where μ = 1."""

    @abstractmethod
    def scale(self, s: Array, z: Array) -> ConeHessian:
        """Move to this point. The other methods work at the latest one."""

    def multiply(self, ds: Array, product: Array) -> None:
        """Write its rows of H ds, where H is not diagonal."""
        raise NotImplementedError

    @abstractmethod
    def add_centring(self, mu: float, ds: Array, dz: Array, target: Array) -> None:
        """Move the target from −z to the path's point at μ, allowing for a predicted step's curvature."""

    @abstractmethod
    def longest_step(self, ds: Array, dz: Array, most: float) -> float:
        """Up to `most`, for s and z to stay inside."""


class NewtonSystem(ABC):
    """(P + AᵀHA) dx = rhs, where each border row has a multiplier. Its vectors have its own coordinates."""

    A: SparseMap
    size: int
    places: Array  # of each of the program's variables
    border: Array  # those rows

    def spread(self, values: Array) -> Array:
        """A vector with these values for the program's variables, and 0 elsewhere."""
        vector = np.zeros(self.size)
        vector[self.places] = values
        return vector

    def fold(self, gradient: Array) -> Array:
        """Move what a gradient has in other coordinates to the program's variables, in place."""
        return gradient

    def fill(self, x: Array) -> Array:
        """Compute the other coordinates from the program's variables, in place."""
        return x

    @abstractmethod
    def curvature_times(self, x: Array) -> Array:
        """P x"""

    @abstractmethod
    def factor(self, diagonal: Array, slackness: Array, hessians: list[ConeHessian]) -> None:
        """`diagonal` is that of H. `slackness` is its inverse on the border, and 0 for a hard equality."""

    @abstractmethod
    def solve(self, rhs: Array, of_border: Array) -> tuple[Array, Array]:
        """dx, which may take the place of rhs; and dz of the border rows, where A dx − dz/h = of_border."""


def long_cones_in(batches: list[Batch]) -> int:
    """How many cones add a term of rank two to H."""
    return sum(len(np.asarray(b.rows)[0]) for b in batches if not (b.has_root or b.is_diagonal))


def same_pattern(one: Matrix, other: Matrix) -> bool:
    return np.array_equal(one.indptr, other.indptr) and np.array_equal(one.indices, other.indices)
