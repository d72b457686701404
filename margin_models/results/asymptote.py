"""The line that logistic regression runs off along where it has no minimiser, and the scores at its end."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from ..linalg.arrays import EPS, Array, Matrix
from ..utils.json_formats import Floats

# Beyond these log-odds a probability rounds to 1.
CERTAIN = math.ceil(-math.log(EPS / 2))
# A direction's entries are rounded, and so may a row's be, by its scaling.
_SPARE_ROUNDINGS = 64


def as_rows(w: Any, b: Any) -> Array:
    """(w, b), with a row for each score."""
    return np.column_stack([np.atleast_2d(w), np.atleast_1d(b)])


def products(X: Matrix, rows: Array) -> Array:
    return X @ rows[:, :-1].T + rows[:, -1]


@dataclass(frozen=True, eq=False)
class Asymptote:
    """finite + t × direction, as t grows without limit. Each array has a row (w, b) or an entry for a score.

    The direction is so long that at t = 1 the separated training rows are certain already.
    """

    finite: Floats
    direction: Floats
    slack: Floats  # the direction's score is 0 on the other training rows, to within this
    floor: Floats  # a row that the direction decides scores beyond this, and no other training row does
    # For showing: an equivalent direction that moves few weights, and 1 for a weight that nothing determines.
    growth: Floats
    undetermined: Floats

    @classmethod
    def at_rest(cls, finite: Array) -> "Asymptote":
        """For a part of many classes that has a minimiser."""
        zeros = np.zeros(finite.shape)
        return cls(finite, zeros, zeros[:, 0], zeros[:, 0], zeros, zeros)

    @classmethod
    def of_directions(cls, rows: Array, recedes: Array) -> "Asymptote":
        """For showing a model that lacks its finite fit. The rows that do not recede are minimisers."""
        unknown = 1.0 * (recedes & (rows == 0))
        return replace(cls.at_rest(rows * ~recedes), growth=rows * recedes, undetermined=unknown)

    @classmethod
    def stacked(cls, parts: list["Asymptote"]) -> "Asymptote":
        return cls(*(np.concatenate([getattr(part, item.name) for part in parts]) for item in fields(cls)))

    def part(self, number: int) -> "Asymptote | None":
        if not self.direction[number].any():
            return None
        return Asymptote(*(getattr(self, item.name)[number : number + 1] for item in fields(self)))

    def widened(self, more: int) -> "Asymptote":
        names = ("finite", "direction", "growth", "undetermined")
        wider = {name: np.insert(getattr(self, name), [-1] * more, 0.0, axis=1) for name in names}
        return replace(self, **wider)

    def mapped(self, shares: Array, constants: Array) -> "Asymptote":
        """For the scores `shares` @ these + `constants`, each of which draws on one of these at most."""
        finite = shares @ self.finite
        finite[:, -1] += constants
        sizes = np.abs(shares)
        return Asymptote(
            finite,
            shares @ self.direction,
            sizes @ self.slack,
            (sizes > 0) @ self.floor,
            shares @ self.growth,
            (sizes > 0) @ self.undetermined,
        )

    def far_point(self, many_classes: bool) -> tuple[Array, Any]:
        """w and b at t = 1: a linear classifier that gives the training rows the same `scores`."""
        rows = self.finite + self.direction
        return (rows[:, :-1], rows[:, -1]) if many_classes else (rows[0, :-1], float(rows[0, -1]))

    def leads(self, X: Matrix, joint: bool) -> Array:
        """The direction's scores, or jointly their lead over the greatest. What is only rounding is 0."""
        scores = products(X, self.direction)
        terms = np.count_nonzero(self.direction, axis=1) + _SPARE_ROUNDINGS
        doubt = self.slack + terms * EPS * products(abs(X), np.abs(self.direction))
        if joint:
            scores = scores - scores.max(axis=1, keepdims=True)
            doubt = 2 * doubt.max(axis=1, keepdims=True)
        return np.where(np.abs(scores) > doubt, scores, 0.0)

    def rules_out(self, X: Matrix, joint: bool) -> Array:
        """Which classes have probability 0 in the limit: those whose log odds fall faster than another's."""
        leads = self.leads(X, joint)
        falls = np.minimum(np.c_[-leads, leads] if len(self.direction) == 1 else leads, 0)
        return falls < falls.max(axis=1, keepdims=True)

    def scores(self, X: Matrix, joint: bool) -> Array:
        """Finite stand-ins for the limits. Where the direction decides, they still grow with its score."""
        finite = products(X, self.finite)
        leads = self.leads(X, joint)
        least = self.floor + np.abs(leads) / 2
        if not joint:
            side = np.sign(leads)
            return np.where(side == 0, finite, side * np.maximum(side * (finite + leads), least))
        best = finite.max(axis=1, where=leads == 0, initial=-np.inf, keepdims=True)
        scores = np.where(leads == 0, finite, np.minimum(finite + leads, best - least))
        return scores + products(X, self.direction).max(axis=1, keepdims=True)
