"""The problem that the method takes, and what it asks of a batch of cones."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ...linalg.arrays import Array, Matrix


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
    """Cones of one kind and length. Their vectors have a column for each cone."""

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

    def times(self, ds: Array) -> Array:
        """H ds, where H is not diagonal."""
        raise NotImplementedError

    @abstractmethod
    def centring(self, mu: float, ds: Array, dz: Array) -> Array:
        """target + z, for the point of the path at μ. It allows for the curvature of a predicted step."""

    @abstractmethod
    def longest_step(self, ds: Array, dz: Array, most: float) -> float:
        """Up to `most`, for s and z to stay inside."""


def inner(u: Array, v: Array) -> Array:
    """For each cone."""
    return np.einsum("ij,ij->j", u, v)
