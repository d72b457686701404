"""How far one classifier is from another, as hyperplanes in the same feature space."""

import math
from dataclasses import dataclass

import numpy as np

from ..linalg.arrays import Array, Matrix
from .result import Result


@dataclass(frozen=True, eq=False)
class Hyperplane:
    """A classifier scaled to ‖w‖ = 1."""

    u: Array  # w, or a kernel's coefficients
    image: Array  # the vector whose product with a `u` is the inner product of the two normals
    b: float
    margin: float  # the least signed distance of a training row
    norm: float

    @classmethod
    def of(cls, result: Result, X: Matrix, y: Array) -> "Hyperplane | None":
        """`y` is ±1. None where there is no classifier, or w = 0."""
        u = result.coefficients if result.w is None else result.w
        if u is None or result.b is None:
            return None
        if result._asymptote is not None:  # Its scores are not those of (w, b).
            result = result._with_classifier(weights=u, b=result.b, asymptote=None)
        scores = result.decision_function(X)
        image = scores - result.b if result.w is None else u
        norm = math.sqrt(max(u @ image, 0))
        if not norm:
            return None
        margin = float((y * scores).min()) / norm
        return cls(u / norm, image / norm, result.b / norm, margin, norm)

    def _chord(self, other: "Hyperplane") -> float:
        return math.sqrt(max((self.u - other.u) @ (self.image - other.image), 0))

    def angle(self, other: "Hyperplane") -> float:
        """In degrees. By the chord, since a cosine cannot tell angles below 1e-8 apart."""
        return math.degrees(2 * math.asin(min(self._chord(other) / 2, 1)))

    def distance(self, other: "Hyperplane") -> float:
        return float(np.hypot(self._chord(other), self.b - other.b))

    def margin_ratio(self, reference: "Hyperplane") -> float:
        """Of the distances to the nearest row; or of 1/‖w‖, where the reference does not separate."""
        return self.margin / reference.margin if reference.margin > 0 else reference.norm / self.norm
