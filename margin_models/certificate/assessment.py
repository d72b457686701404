"""A proposed answer, what a certifier makes of it, and what every certifier is."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..conic.program import Proposal
from ..linalg.arrays import Array, Intercept, summed_sizes
from ..problem.features import Poll

_LARGEST = 1e150  # of a candidate's entries, whose squares must stay finite


def no_allowance() -> float:
    return 0.0


def _no_weights() -> Array:
    return np.zeros(0)


class Solution(NamedTuple):
    """What a cvxpy problem's variables and constraints hold at an answer."""

    values: Mapping[int, Any]  # by the id of each variable
    duals: tuple[Any, ...] | None


@dataclass(frozen=True, eq=False)
class Candidate:
    """In a joint model of many classes, u has a column for each, and b an entry. A plain problem has no u."""

    u: Array = field(default_factory=_no_weights)  # w, or a kernel's coefficients
    b: Intercept = 0.0  # for the centred rows of the model's features
    alpha: Array | None = None
    dual: bool = False  # the solver found α, and we made the classifier from it
    upper: float | None = None  # a user's formulation's objective, by cvxpy's arithmetic
    point: Proposal | None = None  # all its variables and multipliers, in the standard form
    entries: Array | None = None  # the formulation's own w and b, or α, where u does not determine them
    solution: Solution | None = None  # as its solver gave it

    @property
    def finite(self) -> bool:
        # A formulation's own b is left to its certifier, which can say what is wrong with it.
        b = self.b if self.solution is None else 0.0
        parts = (self.u, b) if self.alpha is None else (self.u, b, self.alpha)
        # The sum is quicker to find than the largest, and nearly always settles it.
        return all(summed_sizes(part) < _LARGEST or np.abs(part).max() < _LARGEST for part in parts)


@dataclass(frozen=True, eq=False)
class Assessment:
    candidate: Candidate
    u: Array = field(default_factory=_no_weights)
    b: Intercept = 0.0  # in the caller's units
    norm: float = 0.0
    upper: float = math.inf  # infinite where the answer is not feasible
    lower: float | None = None
    find_allowance: Callable[[], float] = no_allowance
    margins: Array | None = None
    alpha: Array | None = None
    b_interval: tuple[float, float] | None = None
    moved: float = 0.0  # the fraction by which the classifier was moved to make it feasible
    per_lambda: bool = False  # the bounds are those of objective / λ
    solution: Solution | None = None
    note: str = ""  # how b was chosen, where the problem leaves it free
    obstacle: str = ""  # what rules out a bound for this answer, though another might have one
    is_nonnegative: bool = False  # so is the optimum, and an `abs_tol` of `upper` would be met
    is_infeasible: bool = False  # that is proven of its classifier, and not only left open
    # Of values from elsewhere, which need not be quite feasible:
    value: float | None = None  # their objective, which then is not the upper bound
    breach: str = ""  # a sentence on a constraint that they break by too much
    undercuts: bool = False  # their objective is better than that of any feasible point

    @cached_property
    def allowance(self) -> float:
        """The most by which rounding has widened the two bounds. It costs as much as they do, and few ask."""
        with np.errstate(all="ignore"):
            return self.find_allowance()

    @property
    def gap(self) -> float | None:
        if self.lower is None or not math.isfinite(self.upper):
            return None
        if self.upper == 0:
            return 0.0 if self.lower == 0 else math.inf
        return (self.upper - self.lower) / abs(self.upper)

    def within(self, tol: float) -> bool:
        gap = self.gap
        return gap is not None and 0 <= gap <= tol

    def within_absolutely(self, abs_tol: float, lam: float) -> bool:
        if self.lower is None or not abs_tol:
            return False
        return (
            self.lower <= self.upper
            and (self.upper - self.lower) * (lam if self.per_lambda else 1) <= abs_tol
        )

    def within_but_for_rounding(self, tol: float) -> bool:
        return self.gap is not None and self.gap * abs(self.upper) - self.allowance <= tol * abs(self.upper)

    def better_than(self, other: "Assessment") -> bool:
        # A gap near 1 says nothing, and the classifier that is kept then should be the better one.
        def rank(option: Assessment) -> tuple[float, bool, bool, float]:
            gap = 1 if option.gap is None or option.gap < 0 else min(option.gap, 0.5)
            is_unproven = option.lower is None and not option.is_nonnegative
            return gap, not option.per_lambda, is_unproven, option.upper

        return rank(self) <= rank(other)


@dataclass(frozen=True, eq=False)
class Separation:
    separable: bool | None = None  # None: rounding or size left it open
    witness: Array | None = None


class Diagnosis(Enum):
    """Why a solver had no answer."""

    SOLVABLE = auto()
    INFEASIBLE = auto()
    UNBOUNDED = auto()
    # Clarabel says so, and there is no proof.
    SEEMS_INFEASIBLE = auto()
    SEEMS_UNBOUNDED = auto()


class Certifier(ABC):
    """The judge of one model at one λ."""

    separation = Separation()
    diagnosis: Diagnosis | None = None
    obstacle = ""  # what rules out any lower bound
    improve = True  # False judges a classifier as it is given
    abs_tol = 0.0  # No work need be spent on bringing the bounds closer than this.
    direction: Assessment | None = None  # along which the objective falls for ever

    @abstractmethod
    def assess(self, candidate: Candidate, tol: float, poll: Poll) -> Assessment:
        """Bound the optimum from both sides. No work is spent on narrowing a gap below `tol`."""

    def look_for_witness(self, hint: Array | None, poll: Poll) -> None:  # noqa: B027
        """Try to settle whether the problem has a feasible point. `hint` is large on the hardest rows."""

    def look_for_direction(self, hint: Assessment | None, poll: Poll) -> None:  # noqa: B027
        """Try to show that there is no minimiser. `hint` is where a solver ended."""

    def diagnose(self, tol: float, poll: Poll) -> None:  # noqa: B027
        """Try to find out why a solver had no answer."""

    def settled_by(self, best: Assessment | None, tol: float) -> bool:
        has_no_solution = self.separation.witness is not None or self.direction is not None
        return has_no_solution or (best is not None and best.within(tol))
