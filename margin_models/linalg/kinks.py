"""Σ height × ‖block‖, over blocks that are consecutive runs of a vector: the part of a penalty with kinks.

With blocks of one entry it is a weighted L1 norm, and otherwise the group lasso (Yuan and Lin, 2006).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Array


@dataclass(frozen=True, eq=False)
class Kinks:
    sizes: Array
    heights: Array
    grouped: bool  # some block may have several entries

    @cached_property
    def bounds(self) -> Array:
        """Block g runs from bounds[g] up to bounds[g + 1]."""
        return np.concatenate([[0], np.cumsum(self.sizes)])

    def sums(self, v: Array) -> Array:
        return np.add.reduceat(v, self.bounds[:-1]) if self.grouped else v

    def lengths(self, v: Array) -> Array:
        return np.sqrt(self.sums(v * v)) if self.grouped else np.abs(v)

    def safe_lengths(self, v: Array) -> Array:
        """Ten times slower, but no square can underflow."""
        return np.hypot.reduceat(np.abs(v), self.bounds[:-1]) if self.grouped else np.abs(v)

    def spread(self, by_block: Array) -> Array:
        """Each block's value, at each of its entries."""
        return np.repeat(by_block, self.sizes, axis=0) if self.grouped else by_block

    def take(self, chosen: Array) -> tuple[Array, "Kinks"]:
        """The entries of the blocks that a mask chooses, and those blocks alone."""
        blocks = np.flatnonzero(chosen)
        entries = np.flatnonzero(self.spread(chosen)) if self.grouped else blocks
        return entries, Kinks(self.sizes[blocks], self.heights[blocks], self.grouped)

    def with_free_entries(self, count: int) -> "Kinks":
        sizes = np.append(self.sizes, np.ones(count, int))
        return Kinks(sizes, np.append(self.heights, np.zeros(count)), self.grouped)

    def off_their_kinks(self, w: Array) -> Array:
        """The blocks at which this sum is differentiable."""
        return (self.lengths(w) > 0) | (self.heights == 0)

    def directions(self, w: Array) -> Array:
        """Each block at unit length, or zero."""
        if not self.grouped:
            return np.sign(w)
        lengths = self.lengths(w)
        return w / self.spread(np.where(lengths > 0, lengths, 1))

    def gradient(self, w: Array) -> Array:
        return self.spread(self.heights) * self.directions(w)

    def violations(self, w: Array, slope: Array) -> Array:
        """How far each block of `slope` is from a subgradient at w."""
        distances = self.lengths(slope - self.gradient(w))
        return np.maximum(distances - self.heights * (self.lengths(w) == 0), 0)

    def growth(self, w: Array, step: Array) -> Array:
        """Each term's change from w to w + step, exact even where the step is tiny beside w."""
        end = w + step
        both_lengths = self.lengths(w) + self.lengths(end)
        mean_direction = (w + end) / self.spread(np.where(both_lengths > 0, both_lengths, 1))
        return self.heights * self.sums(mean_direction * step)

    def crossings(self, w: Array, step: Array) -> Array:
        """For each entry, the multiple of the step at which its block passes its kink; infinite if none."""
        approach = -self.sums(self.directions(w) * step)
        passes = (approach > 0) & (self.heights > 0)
        return self.spread(
            np.divide(self.lengths(w), approach, out=np.full(len(passes), np.inf), where=passes)
        )

    def hessian(self, w: Array) -> "KinkHessian":
        if not self.grouped:
            return KinkHessian(self, np.zeros(len(w)), np.sign(w))
        lengths = self.lengths(w)
        curved = (self.sizes > 1) & (lengths > 0)
        across = np.divide(self.heights, lengths, out=np.zeros(len(lengths)), where=curved)
        return KinkHessian(self, self.spread(across), self.directions(w))


@dataclass(frozen=True, eq=False)
class KinkHessian:
    """Away from its kink, a block's length is straight along the block, and curves across it."""

    kinks: Kinks
    across: Array
    directions: Array

    def __matmul__(self, d: Array) -> Array:
        along = self.kinks.spread(self.kinks.sums(self.directions * d))
        return self.across * (d - along * self.directions)

    @property
    def diagonal(self) -> Array:
        return self.across * (1 - self.directions**2)

    def add_to(self, matrix: Array) -> Array:
        """In place."""
        if not self.kinks.grouped:
            return matrix
        widths = self.kinks.spread(self.kinks.sizes)
        rows = np.repeat(np.arange(len(matrix)), widths)
        place_in_row = np.arange(len(rows)) - np.repeat(np.cumsum(widths) - widths, widths)
        columns = self.kinks.spread(self.kinks.bounds[:-1])[rows] + place_in_row
        along = self.directions[rows] * self.directions[columns]
        matrix[rows, columns] += self.across[rows] * ((rows == columns) - along)
        return matrix
