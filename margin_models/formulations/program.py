"""What a formulation is written from, and what it gives back."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from enum import Enum

import cvxpy as cp

from ..losses import Loss
from ..numerics.arrays import Array, Matrix


class Cone(Enum):
    """The most general kind of constraint that a problem needs."""

    QUADRATIC = "a quadratic program"
    SECOND_ORDER = "second-order cones"
    EXPONENTIAL = "exponential cones"
    GENERAL = "conic constraints"


class Unknown(Enum):
    """What a text's main variable is."""

    W = "w"
    COEFFICIENTS = "coefficients"
    ALPHA = "alpha"


@dataclass(frozen=True, eq=False)
class Rows:
    """The data as a text sees it: in the caller's units, or after a change of variables."""

    signed: Matrix  # each row times its label; cvxpy mishandles the product of y with a dense expression
    y: Array
    weights: Array
    intercept: bool
    unknown: Unknown
    root: Matrix | None = None  # ‖w‖ is the length of root @ variable; None is the identity

    @property
    def n(self) -> int:
        return len(self.y)

    def classifier(self) -> tuple[cp.Variable, cp.Expression]:
        w = cp.Variable(self.signed.shape[1], name=self.unknown.value)
        return w, cp.Variable(name="b") if self.intercept else cp.Constant(0.0)

    def margins(self, w: cp.Variable, b: cp.Expression) -> cp.Expression:
        return self.signed @ w + self.y * b

    def normal(self, w: cp.Variable) -> cp.Expression:
        """A vector as long as the hyperplane's normal: w itself, or Fᵀc where K = FFᵀ."""
        return w if self.root is None else self.root @ w


@dataclass(frozen=True, eq=False)
class Formulation:
    """A cvxpy problem, and how to read a classifier f(x) = w·x + b from it.

    With both functions below, its answers get a certified gap:

    primal(w, b, lam): the objective of that classifier, computed from the data.
    lower_bound(lam): a number that cannot exceed the optimum. It is called just after a solve, so it
    can read the `dual_value` of a constraint, but must itself make those multipliers feasible.
    """

    problem: cp.Problem
    w: cp.Expression | None = None
    b: cp.Expression | None = None
    _: KW_ONLY
    primal: Callable[[Array, float, float], float] | None = None
    lower_bound: Callable[[float], float] | None = None


@dataclass(frozen=True, eq=False)
class Program(Formulation):
    """A built-in formulation, which also says where its multipliers are."""

    margins: cp.Constraint | None = None
    alpha: cp.Variable | None = None


@dataclass(frozen=True)
class Text:
    write: Callable[[Rows, type[Loss]], Program]
    cone: Cone


def set_lambda(problem: cp.Problem, lam: float) -> None:
    for parameter in problem.parameters():
        if parameter.name() == "lam":
            parameter.value = lam
        elif parameter.name() == "inverse_lam":
            parameter.value = 1 / lam
