"""The bounds that a user's formulation brings with it."""

import math
from dataclasses import dataclass

from ..problem.features import Features, Poll
from .assessment import Assessment, Candidate, Certifier

# The user's two functions have their own rounding.
_ROUNDING = 1e-12


@dataclass(eq=False)
class Supplied(Certifier):
    features: Features

    def assess(self, candidate: Candidate, tol: float, poll: Poll) -> Assessment:
        u, upper = candidate.u, math.inf if candidate.upper is None else candidate.upper
        norm = math.sqrt(max(self.features.inner(u, u, self.features.scores(u)), 0))
        lower = candidate.lower and candidate.lower - _ROUNDING * abs(candidate.lower)
        return Assessment(candidate, u, candidate.b, norm, upper, lower)
