"""A loss with its kinks rounded off by parabolas: its Moreau envelope, placed by the current multipliers.

The multiplier of a margin m is the α that is minus the risk's slope at m + (α − centre) / steepness.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ...linalg.arrays import Array
from ...problem.risk import Risk

_BISECTIONS = 54
# Across a bracket as narrow as rounding, a slope that changes by this share has a kink there.
_JUMP = 1e-9
# A row with less than this share of its parabola's curvature is not worth a place in the Newton system.
_LEAST_SHARE = 1e-4


class Envelope(ABC):
    steepness: Array  # the greatest curvature of each row
    upper_bound: Array

    @abstractmethod
    def multipliers(self, margins: Array) -> tuple[Array, Array]: ...

    @abstractmethod
    def secants(self, margins: Array, alpha: Array, curvature: Array, estimate: Array) -> Array:
        """The mean curvature from each margin to the nearest one whose multiplier is `estimate`."""


def envelope_of(risk: Risk, alpha: Array, sigma: float) -> Envelope:
    steepness = sigma * risk.weights
    if not risk.loss.has_quadratic_dual:
        return _Bisected(risk, alpha, steepness)
    if risk.loss.dual_curvature == 0:
        return _Clipped(alpha, steepness, risk.upper_bound)
    damping = 1 + steepness * risk.diagonal_shift
    return _Clipped(alpha / damping, steepness / damping, risk.upper_bound)


@dataclass(frozen=True, eq=False)
class _Clipped(Envelope):
    """Where the dual is quadratic, α = clip(centre + steepness × (1 − m), 0, upper_bound)."""

    centre: Array
    steepness: Array
    upper_bound: Array

    def multipliers(self, margins: Array) -> tuple[Array, Array]:
        unclipped = self._unclipped(margins)
        alpha = np.minimum(np.maximum(unclipped, 0), self.upper_bound)
        return alpha, self.steepness * (alpha == unclipped)

    def secants(self, margins: Array, alpha: Array, curvature: Array, estimate: Array) -> Array:
        share = (alpha - estimate) / (self._unclipped(margins) - estimate)
        return np.fmax(share * (share > _LEAST_SHARE) * self.steepness, curvature)  # 0 / 0 is passed over.

    def _unclipped(self, margins: Array) -> Array:
        unclipped = 1 - margins
        unclipped *= self.steepness
        unclipped += self.centre
        return unclipped


class _Bisected(Envelope):
    """For any loss, from its derivatives alone."""

    def __init__(self, risk: Risk, centre: Array, steepness: Array) -> None:
        self.risk = risk
        self.centre = centre
        self.steepness = steepness
        self.upper_bound = risk.upper_bound

    def multipliers(self, margins: Array) -> tuple[Array, Array]:
        def asked_at(alpha: Array) -> tuple[Array, Array]:
            return self.risk.multipliers(margins + (alpha - self.centre) / self.steepness)

        # What the loss asks for falls as α rises, so what it asks at 0 is a ceiling.
        low = np.zeros(len(margins))
        high = asked_at(low)[0]
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            is_too_low = asked_at(middle)[0] > middle
            low = np.where(is_too_low, middle, low)
            high = np.where(is_too_low, high, middle)
        most, curvature = asked_at(low)
        least = asked_at(high)[0]
        at_a_kink = most - least > _JUMP * most
        in_series = self.steepness * curvature / (self.steepness + curvature)
        return np.where(at_a_kink, high, least), np.where(at_a_kink, self.steepness, in_series)

    def secants(self, margins: Array, alpha: Array, curvature: Array, estimate: Array) -> Array:
        # The derivatives do not tell where that margin is, so it is taken to be a parabola's width away.
        share = np.abs(alpha - estimate) / self.upper_bound
        return np.maximum(share * (share > _LEAST_SHARE) * self.steepness, curvature)
