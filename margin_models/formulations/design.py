"""What a formulation is written from, and what it gives back."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from enum import Enum

import cvxpy as cp

from ..numerics.arrays import Array, Matrix
from ..problem.losses import Loss
from ..problem.penalties import Penalty


class Variables(Enum):
    """What a formulation solves for."""

    W = "w"
    COEFFICIENTS = "coefficients"
    ALPHA = "alpha"


@dataclass(frozen=True, eq=False)
class DesignMatrix:
    """The data as a formulation sees it: in the caller's units, or after a change of variables."""

    signed: Matrix  # each row times its label; cvxpy mishandles the product of y with a dense expression
    y: Array
    weights: Array
    intercept: bool
    variables: Variables
    to_w: Matrix | None = None  # w is this times the variable; None is the identity
    penalty_weight: float = 1.0

    def classifier(self) -> tuple[cp.Variable, cp.Expression]:
        w = cp.Variable(self.signed.shape[1], name=self.variables.value)
        return w, cp.Variable(name="b") if self.intercept else cp.Constant(0.0)

    def margins(self, w: cp.Variable, b: cp.Expression) -> cp.Expression:
        return self.signed @ w + self.y * b

    def normal(self, w: cp.Variable) -> cp.Expression:
        """The hyperplane's normal: w itself, or Fᵀc where K = FFᵀ."""
        return w if self.to_w is None else self.to_w @ w


@dataclass(frozen=True, eq=False)
class Formulation:
    """A cvxpy problem, and how to read a classifier f(x) = w·x + b from it.

    Its answers are certified from the problem itself. With both functions below, their word is taken instead:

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


Writer = Callable[[DesignMatrix, Loss, Penalty], Formulation]


def set_lambda(problem: cp.Problem, lam: float) -> None:
    for parameter in problem.parameters():
        if parameter.name() == "lam":
            parameter.value = lam
        elif parameter.name() == "inverse_lam":
            parameter.value = 1 / lam
