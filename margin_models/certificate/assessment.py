"""A proposed answer, and what the certificate makes of it."""

import math
from dataclasses import dataclass

import numpy as np

from ..numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class Candidate:
    u: Array  # w, or a kernel's coefficients
    b: float = 0.0  # for the centred rows of the model's space
    alpha: Array | None = None
    # Only a user's formulation brings its own bounds.
    upper: float | None = None
    lower: float | None = None

    @property
    def finite(self) -> bool:
        parts = (self.u, self.b, 0.0 if self.alpha is None else self.alpha)
        return all(np.all(np.abs(part) < 1e150) for part in parts)


@dataclass(frozen=True, eq=False)
class Assessment:
    u: Array
    b: float  # in the caller's units
    upper: float  # infinite where the classifier is not feasible
    lower: float | None
    norm: float
    margins: Array | None = None
    alpha: Array | None = None
    b_interval: tuple[float, float] | None = None
    per_lambda: bool = False  # the bounds are those of objective / λ

    @property
    def gap(self) -> float | None:
        if self.lower is None or not math.isfinite(self.upper):
            return None
        if self.upper == 0:
            return 0.0 if self.lower == 0 else math.inf
        return (self.upper - self.lower) / abs(self.upper)

    def within(self, tol: float) -> bool:
        return self.gap is not None and 0 <= self.gap <= tol

    def better_than(self, other: "Assessment") -> bool:
        # A gap near 1 says nothing, and the classifier that is kept then should be the better one.
        def rank(assessment: Assessment) -> tuple[float, float, float]:
            gap = assessment.gap
            return (
                0.5 if gap is None or gap < 0 else min(gap, 0.5),
                not assessment.per_lambda,
                assessment.upper,
            )

        return rank(self) <= rank(other)
