"""A user's own formulation."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Unpack

import cvxpy as cp

from ..errors import InputError
from ..problem.regularisation import regularisation_of
from ..problem.training import RowOptions, training_set
from .design import Formulation
from .model import Model

UserFunction = Callable[..., Formulation | cp.Problem]


@dataclass(frozen=True, eq=False, repr=False)
class Custom(Model):
    function: UserFunction

    def write(self) -> Formulation:
        data = self.data
        accepted = inspect.signature(self.function).parameters
        extras = {
            "weights": (data.weights, (data.weights != 1).any()),
            "intercept": (data.intercept, not data.intercept),
        }
        for name, (_, needed) in extras.items():
            if needed and name not in accepted:
                raise InputError(f"{self.name} has no argument '{name}', so it would ignore that setting.")
        given = {name: value for name, (value, _) in extras.items() if name in accepted}
        written = self.function(data.X, data.y, cp.Parameter(nonneg=True, name="lam"), **given)
        written = Formulation(written) if isinstance(written, cp.Problem) else written
        if not isinstance(written, Formulation):
            raise InputError(f"{self.name} must return a cvxpy.Problem or a Formulation, not {written!r}.")
        named = written.problem.var_dict
        w, b = (
            named.get(name) if part is None else part for name, part in (("w", written.w), ("b", written.b))
        )
        if w is None or w.size != data.X.shape[1]:
            raise InputError(
                f"{self.name} must give w, with one entry for each of the {data.X.shape[1]} features: "
                "return Formulation(problem, w, b), or name the variables 'w' and 'b'."
            )
        if written.lower_bound and not written.primal:
            raise InputError(f"{self.name} gives a lower_bound without a primal; a certified gap needs both.")
        return replace(written, w=w, b=b)


def custom(
    function: UserFunction,
    X: Any,
    y: Any,
    lam: float | None = None,
    *,
    C: float | None = None,
    **rows: Unpack[RowOptions],
) -> Model:
    """A model of your own formulation.

    `function(X, y, lam)` gets y as ±1 and λ as a cvxpy Parameter, and returns a `Formulation`, or a
    cvxpy problem with variables named w and b. If it has arguments `weights` or `intercept`, it gets
    those too. C is another way to give λ = 2C.
    """
    name = getattr(function, "__name__", "custom")
    model = Custom(name, training_set(X, y, **rows), regularisation_of(False, lam, C), function)
    if not model.problem.is_dcp():
        raise InputError(f"{name} does not follow cvxpy's rules for convex problems (DCP).")
    return model
