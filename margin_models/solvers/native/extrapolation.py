"""The next classifier on a path, foreseen from those before it."""

import math
from typing import NamedTuple

import numpy as np

from ...certificate.assessment import Candidate
from ...problem.regularisation import Regularisation

# The last change says little about a point further off than this multiple of it.
_FURTHEST = 2.0

Earlier = tuple[Candidate, Regularisation]  # an answer, and where it was one


class Trend(NamedTuple):
    """How the classifier changed between the last two solves."""

    drift: Candidate
    stride: float  # in ln C
    persistence: float  # the share of the speed before it that this change kept; 0 if that is unknown

    @classmethod
    def between(cls, first: Earlier, second: Earlier, before: "Trend | None") -> "Trend":
        drift = Candidate(second[0].u - first[0].u, second[0].b - first[0].b)
        stride = second[1].log_C - first[1].log_C
        if before is None:
            return cls(drift, stride, 0.0)
        kept = float(np.vdot(drift.u, before.drift.u)) * before.stride
        at_the_same_speed = float(np.vdot(before.drift.u, before.drift.u)) * stride
        return cls(drift, stride, _share(kept, at_the_same_speed))

    def ahead(self, last: Earlier, regularisation: Regularisation) -> Candidate:
        """w grows like C at first and comes to rest in the end, so its speed changes by a steady factor."""
        classifier, reached = last
        step = _share(self.persistence * (regularisation.log_C - reached.log_C), self.stride)
        drift = self.drift
        return Candidate(classifier.u + step * drift.u, classifier.b + step * drift.b, classifier.alpha)


def _share(part: float, whole: float) -> float:
    """0 where there is none to go by, as after a repeated or an infinite C."""
    share = part / whole if whole else 0.0
    return min(share, _FURTHEST) if 0 < share < math.inf else 0.0
