"""The proximal Newton step of any penalty (Lee, Sun and Saunders, 2014), on a working set."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..linalg.arrays import Array, Intercept, largest
from ..linalg.kinks import Kinks
from .curvature import Curvature, WorkingSet
from .features import LinearFeatures, Poll
from .penalty_sum import PenaltySum

# With so few weights, taking a set of them apart costs more than it saves.
_NARROW = 150
_FEWEST_ENTERING_GROUPS = 10
# One step may double a weight, or move a margin by this much.
_STRIDE = 100.0
# Woodbury's identity, which wide data is solved by, needs this share of a column's curvature as its ridge.
_LEAST_RIDGE = 1e-10


class ProximalStep(NamedTuple):
    w: Array
    b: Intercept
    descent: float  # how far the kinks, and the tangent of all else, fall along it


@dataclass(frozen=True, eq=False)
class RiskModel:
    """The risk's quadratic model at a classifier.

    `damping` is added to every row's curvature, on the diagonal alone: there may be directions along which
    neither the risk nor the penalty has any.
    """

    features: LinearFeatures
    intercept: bool
    negative_gradient: Array  # Σ α y x
    imbalance: Intercept  # Σ α y
    curvature: Curvature
    damping: float

    def proximal_step(self, penalty: PenaltySum, w: Array, *, accuracy: float, poll: Poll) -> ProximalStep:
        """The change that minimises this model plus the penalty."""
        gradient, ridge = penalty.smooth_derivatives(w)
        slope = self.negative_gradient - gradient
        if penalty.term.kink == 0 and self.curvature.greatest > 0:
            return self._smooth_step(slope, ridge, accuracy, poll)

        places, kinks = penalty.kinks(w.shape)
        in_order = w.take(places)
        violations = kinks.violations(in_order, slope.take(places))
        blocks = self._working_blocks(kinks, in_order, violations)
        entries, kinks = kinks.take(blocks)
        places = places[entries]
        start = w.take(places)
        columns = places // (w.size // len(w))
        reach = self.features.reach[columns]
        restraint = kinks.spread(violations[blocks]) * reach / (_STRIDE + reach * np.abs(start))
        squares = self.features.column_squares[columns]
        # An empty column's weight does not move, but would make the Hessian singular if it is unpenalised.
        ridge = ridge.take(places) + np.where(squares > 0, self.damping * squares, 1) + restraint

        chosen = WorkingSet(places, kinks, start, slope.take(places), ridge)
        step, step_b = self.curvature.lasso_step(
            self.features,
            chosen,
            self.imbalance,
            intercept=self.intercept,
            damping=self.damping,
            accuracy=accuracy,
            poll=poll,
        )
        change = np.zeros(w.shape)
        change.put(places, step)
        # Within each block the two nearly cancel, so they are subtracted there.
        descent = (kinks.sums(chosen.slope * step) - kinks.growth(start, step)).sum()
        return ProximalStep(change, step_b, float(descent + np.vdot(self.imbalance, step_b)))

    def _working_blocks(self, kinks: Kinks, w: Array, violations: Array) -> Array:
        """Those that are off their kinks, and as many again of the worst violators."""
        if len(w) <= _NARROW:
            return np.ones(len(violations), dtype=bool)
        blocks = kinks.off_their_kinks(w)
        violators = np.flatnonzero((violations > 0) & ~blocks)
        fewest = max(self.curvature.fewest_entering * len(blocks) // len(w), _FEWEST_ENTERING_GROUPS)
        entering = largest(violations[violators], max(int(np.count_nonzero(blocks)), fewest))
        blocks[violators[entering]] = True
        return blocks

    def _smooth_step(self, slope: Array, ridge: Array, accuracy: float, poll: Poll) -> ProximalStep:
        """With no kinks, scaling the columns turns the penalty's curvature into that of ½‖w‖²."""
        features = self.features
        ridge = ridge.reshape(len(ridge), -1).max(axis=1)
        floor = _LEAST_RIDGE * self.curvature.greatest if features.size > _NARROW else 0.0
        ridge = np.where(ridge > 0, ridge, max(self.damping, floor) * features.column_squares)
        scales = 1 / np.sqrt(np.where(ridge > 0, ridge, 1))
        system = self.curvature.newton_system(features.scaled(scales), self.intercept, accuracy, poll)
        step, step_b = system((scales * slope.T).T, self.imbalance)
        step = (scales * step.T).T
        return ProximalStep(step, step_b, float(np.vdot(slope, step) + np.vdot(self.imbalance, step_b)))
