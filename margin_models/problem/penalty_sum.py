"""A penalty φ summed over the features:  Σ factor × size × φ(‖block‖ / √size).

A block is a group of features, or one that is in no group. With many classes, w has a column for each, and
each column is penalised by itself.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import cvxpy as cp
import numpy as np

from ..linalg.arrays import EPS, Array
from ..linalg.kinks import Kinks
from ..linalg.rounding import UNDERFLOW
from .penalties import Penalty, Ridge


@dataclass(frozen=True, eq=False)
class PenaltySum:
    term: Penalty = field(default_factory=Ridge)
    factors: Array | None = None  # one for each feature, and equal within a group; None makes them all 1
    groups: tuple[tuple[int, ...], ...] = ()  # sorted, with no overlap; they come with `factors`

    @property
    def is_uniform(self) -> bool:
        return self.factors is None

    @cached_property
    def is_ridge(self) -> bool:
        """Whether it is ½‖w‖². Only then is w = Σ α y x, so only then may the features be a kernel's."""
        return self.is_uniform and self.term == Ridge()

    @cached_property
    def free(self) -> Array:
        """The features that are not penalised."""
        return np.zeros(0, int) if self.factors is None else np.flatnonzero(self.factors == 0)

    def value(self, w: Array) -> Array:
        """One term for each block. Rounding errs upwards, but for that of φ and two products."""
        if self.is_uniform:
            return self.term.value(np.abs(w))
        return _by_row(self._factors * self._blocks.sizes, self.term.value(self._typical_sizes(w)))

    def conjugate(self, v: Array) -> Array:
        """Likewise. The caller must show that v is 0 on the free features, whose terms are left out."""
        if self.is_uniform:
            return self.term.conjugate(np.abs(v))
        return _by_row(self._factors * self._blocks.sizes, self.term.conjugate(self._pressures(v)))

    def absorbed_multiple(self, v: Array) -> float:
        """The greatest multiple of v = Σ α y x at which every penalised weight stays at zero."""
        pressures = np.abs(v) if self.is_uniform else self._pressures(v)
        return self.term.kink / (float(pressures.max()) + UNDERFLOW)

    def smooth_derivatives(self, w: Array) -> tuple[Array, Array]:
        """The gradient of all but the kinks, and a diagonal that is no less than its Hessian."""
        if self.factors is None or not self.groups:
            slope, curvature = self.term.smooth_derivatives(np.abs(w))
            gradient = np.sign(w) * slope
        else:
            sizes = _by_row(self._blocks.sizes**-0.5, self._blocks.lengths(w[self._order]))
            slope, along = self.term.smooth_derivatives(sizes)
            across = np.divide(slope, sizes, out=along.copy(), where=sizes > 0)
            gradient = across[self._block_of] * w
            curvature = np.maximum(along, across)[self._block_of]
        if self.factors is None:
            return gradient, curvature
        return _by_row(self.factors, gradient), _by_row(self.factors, curvature)

    def smooth_along(self, w: Array, change: Array) -> Callable[[float], tuple[float, float]]:
        """For a multiple of the change: how much the smooth part's slope has grown, and its curvature."""
        if self.is_uniform:  # Then any entries will do, and few may move.
            moved = np.flatnonzero(change != 0)
            w = w.take(moved)
            change = change.take(moved)
        first_gradient = self.smooth_derivatives(w)[0]

        def at(step: float) -> tuple[float, float]:
            gradient, diagonal = self.smooth_derivatives(w + step * change)
            return float(np.vdot(gradient - first_gradient, change)), float(np.vdot(diagonal, change**2))

        return at

    def kinks(self, shape: tuple[int, ...]) -> tuple[Array, Kinks]:
        """The places of a flattened w of this shape, block by block; and the kinks of w in that order."""
        if shape not in self._kinks_by_shape:
            self._kinks_by_shape[shape] = self._kinks(shape)
        return self._kinks_by_shape[shape]

    def _kinks(self, shape: tuple[int, ...]) -> tuple[Array, Kinks]:
        places = np.arange(np.prod(shape)).reshape(shape[0], -1)
        if self.is_uniform:
            heights = np.full(places.size, self.term.kink)
            return places.ravel(), Kinks(np.ones(places.size, int), heights, grouped=False)
        blocks = self._blocks
        classes = places.shape[1]
        kinks = Kinks(np.tile(blocks.sizes, classes), np.tile(blocks.heights, classes), blocks.grouped)
        return places[self._order].ravel(order="F"), kinks

    def expression(self, w: cp.Expression, weight: float = 1.0) -> cp.Expression:
        """Twice the sum, times `weight`. In cvxpy, many classes have a row of w each."""
        if self.is_uniform:
            return self.term.expression(cp.vec(w, order="F") if w.ndim > 1 else w, weight)
        if w.ndim > 1:
            return sum((self.expression(w[k], weight) for k in range(w.shape[0])), cp.Constant(0.0))
        sizes = self._blocks.sizes
        starts = self._blocks.bounds[:-1]
        terms = []
        for size in np.unique(sizes[self._factors > 0]):
            blocks = np.flatnonzero((sizes == size) & (self._factors > 0))
            members = self._order[starts[blocks, None] + np.arange(size)]
            typical = w[members[:, 0]] if size == 1 else cp.norm(w[members], 2, axis=1) / np.sqrt(size)
            terms.append(self.term.expression(typical, weight * size * self._factors[blocks]))
        return sum(terms, cp.Constant(0.0))

    @cached_property
    def _kinks_by_shape(self) -> dict[tuple[int, ...], tuple[Array, Kinks]]:
        return {}

    @cached_property
    def _block_of(self) -> Array:
        assert self.factors is not None
        first_member = np.arange(len(self.factors))
        if self.groups:
            sizes = [len(group) for group in self.groups]
            members = np.fromiter(chain.from_iterable(self.groups), int)
            first_member[members] = np.repeat([group[0] for group in self.groups], sizes)
        return np.unique(first_member, return_inverse=True)[1]

    @cached_property
    def _order(self) -> Array:
        """The features, block by block."""
        return np.argsort(self._block_of, kind="stable")

    @cached_property
    def _factors(self) -> Array:
        """One for each block."""
        factors = np.zeros(self._block_of.max() + 1)
        factors[self._block_of] = self.factors
        return factors

    @cached_property
    def _blocks(self) -> Kinks:
        sizes = np.bincount(self._block_of)
        return Kinks(sizes, self.term.kink * self._factors * np.sqrt(sizes), grouped=bool(self.groups))

    def _typical_sizes(self, w: Array) -> Array:
        """Each block's root mean square, rounded up by enough for a division too."""
        sizes = self._blocks.sizes
        return _by_row((1 + (sizes + 3) * EPS) / np.sqrt(sizes), self._blocks.safe_lengths(w[self._order]))

    def _pressures(self, v: Array) -> Array:
        inverse_factors = 1 / np.where(self._factors > 0, self._factors, np.inf)
        return _by_row(inverse_factors, self._typical_sizes(v))


def _by_row(factors: Any, values: Array) -> Array:
    return (factors * values.T).T
