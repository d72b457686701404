"""What a formulation is written from, and what it gives back."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from enum import Enum
from typing import Protocol

import cvxpy as cp

from ..conic.program import StandardForm
from ..linalg.arrays import Array, Matrix
from ..problem.losses import Loss
from ..problem.penalty_sum import PenaltySum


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

    A function for `custom` returns one if the classifier cannot be told from the problem alone.

    Parameters
    ----------
    problem : cvxpy.Problem
        A convex problem. Its answers are certified from the problem itself.
    w, b : cvxpy.Expression, optional
        Expressions in the problem's variables, for which a new row x scores x·w + b. w must be affine. A b
        that is not is evaluated at the answer. A b that the problem leaves free, as a ranking loss does,
        is the threshold with the least weighted training error.
    primal : callable, optional
        `primal(w, b, lam)` is the objective of that classifier, computed from the data.
    lower_bound : callable, optional
        `lower_bound(lam)` is a number that cannot exceed the optimum. It is called just after a solve, so
        it can read a constraint's `dual_value`. It must itself make those multipliers feasible.
        `check_formulation` tests this and `primal`. No status rests on either.

    Examples
    --------
    >>> import margin_models as mm
    >>> import cvxpy as cp
    >>> def centred_least_squares(X, y):
    ...     w, mean = cp.Variable(X.shape[1]), X.mean(axis=0)
    ...     problem = cp.Problem(cp.Minimize(cp.sum_squares((X - mean) @ w - y)))
    ...     return mm.Formulation(problem, w, b=-mean @ w)
    >>> X, y = [[0.0], [1.0], [5.0]], ["no", "no", "yes"]
    >>> print(mm.solve(mm.custom(centred_least_squares, X, y)).predict([[1.9], [2.1]]))
    ['no' 'yes']
    """

    problem: cp.Problem
    w: cp.Expression | None = None
    b: cp.Expression | None = None
    _: KW_ONLY
    primal: Callable[[Array, float, float], float] | None = None
    lower_bound: Callable[[float], float] | None = None


class DualForm(Protocol):
    """A formulation in α, whose coefficients are αy and whose b is the multiplier of Σ αy = 0."""

    @property
    def y(self) -> Array: ...

    def curvature(self, problem: cp.Problem) -> float: ...

    def balancing_rows(self, form: StandardForm) -> Array: ...


Writer = Callable[[DesignMatrix, Loss, PenaltySum], Formulation]


_FORMS_OF_LAMBDA: dict[str, Callable[[float], float]] = {
    "lam": lambda lam: lam,
    "inverse_lam": lambda lam: 1 / lam,
    "C": lambda lam: lam / 2,  # only a user's function has it, and there λ = 2C
}
# Marks on a Parameter, since a name does not say whose it is. They travel with it to a worker.
_OURS = "_margin_models_follows_lambda"
_LENT = "_margin_models_last_value"


def lambda_parameter(name: str) -> cp.Parameter:
    """A parameter that `set_lambda` always sets: "lam", "inverse_lam" or "C"."""
    parameter = cp.Parameter(nonneg=True, name=name)
    setattr(parameter, _OURS, True)
    return parameter


def claim_parameters(problem: cp.Problem) -> None:
    """For a problem that we wrote: its parameters follow λ, whatever values they are given in between."""
    for parameter in problem.parameters():
        setattr(parameter, _OURS, True)


def set_lambda(problem: cp.Problem, lam: float) -> None:
    """Set our parameters. A user's named lam or inverse_lam gets λ too, until the user gives it a value."""
    for parameter in problem.parameters():
        if getattr(parameter, _OURS, False):
            # Ours need none of cvxpy's validation, which takes as long as a step of a small solve.
            parameter.save_value(float(_FORMS_OF_LAMBDA[parameter.name()](lam)))
        elif lam < math.inf and _waits_for_lambda(parameter):
            parameter.value = _FORMS_OF_LAMBDA[parameter.name()](lam)
            setattr(parameter, _LENT, parameter.value)


def lambda_trends(problem: cp.Problem) -> dict[int, int]:
    """By the id of each parameter that `set_lambda` sets: 1 if it rises with λ, and −1 if it falls."""
    return {
        parameter.id: -1 if parameter.name() == "inverse_lam" else 1
        for parameter in problem.parameters()
        if getattr(parameter, _OURS, False) or _waits_for_lambda(parameter)
    }


@contextmanager
def at_lambda(problem: cp.Problem, lam: float) -> Iterator[None]:
    with _borrowed(problem):
        set_lambda(problem, lam)
        yield


@contextmanager
def without_values(problem: cp.Problem) -> Iterator[None]:
    """cvxpy evaluates atoms while it compiles, and may refuse the values that the variables hold."""
    with _borrowed(problem):
        for variable in problem.variables():
            variable.save_value(None)
        yield


@contextmanager
def _borrowed(problem: cp.Problem) -> Iterator[None]:
    """For a problem that its user holds too. Its parameters, variables and duals are put back after."""
    multipliers = [each for constraint in problem.constraints for each in constraint.dual_variables]
    leaves = [*problem.parameters(), *problem.variables(), *multipliers]
    before = [(leaf._value, getattr(leaf, _LENT, None)) for leaf in leaves]
    try:
        yield
    finally:
        for leaf, (value, lent) in zip(leaves, before, strict=True):
            leaf._value = value
            if lent is not None:
                setattr(leaf, _LENT, lent)


def _waits_for_lambda(parameter: cp.Parameter) -> bool:
    if parameter.name() not in ("lam", "inverse_lam") or parameter.shape != ():
        return False
    return parameter.value is None or bool(parameter.value == getattr(parameter, _LENT, None))
