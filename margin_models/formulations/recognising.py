"""Which classifier a user's problem defines."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cvxpy as cp

from ..errors import InputError
from ..numerics.arrays import Array, Matrix
from .design import Formulation
from .dual import Dual
from .intercept import Scores, Unreadable, intercept_of
from .restating import admit_semidefinite_matrices

_HOW_TO_GIVE_IT = (
    "Return mm.Formulation(problem, w, b), with the w and b for which a new row x scores x·w + b. "
    "Each may be an expression, and b may be 0."
)


@dataclass(frozen=True, eq=False)
class Recognised:
    formulation: Formulation  # with its w and b; in a dual, w is α
    in_coefficients: bool = False  # its scores are K @ w + b
    dual: Dual | None = None
    note: str = ""


def recognised(name: str, written: object, X: Matrix, y: Array, K: Callable[[], Array] | None) -> Recognised:
    """X is what the function was given, and so is K, if it takes one."""
    written = Formulation(written) if isinstance(written, cp.Problem) else written
    if not isinstance(written, Formulation):
        raise InputError(f"{name} must return a cvxpy.Problem or a Formulation, not {written!r}.")
    if written.lower_bound and not written.primal:
        raise InputError(f"{name} gives a lower_bound without a primal; a certified gap needs both.")
    admit_semidefinite_matrices(written.problem)
    if not written.problem.is_dcp():  # That is the fault to report, and it leaves nothing to read.
        return Recognised(written)
    named = written.problem.var_dict
    w = named.get("w") if written.w is None else written.w
    if w is None and "alpha" in named and named["alpha"].size == len(y):
        return _as_a_dual(name, written, Dual(named["alpha"], y, X))
    if isinstance(w, cp.Expression) and K is not None and w.size == len(y):
        scores = Scores(written.problem, w, K(), y)
        if scores.showing:
            return replace(_with_intercept(name, written, scores), in_coefficients=True)
    if not isinstance(w, cp.Expression) or w.size != X.shape[1]:
        raise InputError(
            f"{name} must give w, with one entry for each of the {X.shape[1]} features: "
            "name the variable 'w', or return Formulation(problem, w, b). "
            "A dual has a variable 'alpha', with one entry for each row."
        )
    return _with_intercept(name, written, Scores(written.problem, w, X, y))


def _with_intercept(name: str, written: Formulation, scores: Scores) -> Recognised:
    given = written.b
    if given is not None and not isinstance(given, cp.Expression):
        given = cp.Constant(given)
    if given is not None and given.size != 1:
        raise InputError(f"{name} must have one scalar intercept. {_HOW_TO_GIVE_IT}")
    as_given = Recognised(replace(written, w=scores.w, b=given))
    # An expression says what its author means, but a bare variable may only be the one that was called b.
    if given is not None and (written.primal or not isinstance(given, cp.Variable)):
        return as_given
    try:
        b = intercept_of(scores)
    except Unreadable as cause:
        if given is None:
            raise InputError(f"the classifier of {name} cannot be read: {cause}. {_HOW_TO_GIVE_IT}") from None
        return as_given
    if given is None:
        return Recognised(replace(written, w=scores.w, b=b))
    if b is None or b is given or all(variable is not given for variable in b.variables()):
        return as_given
    note = (
        "The intercept is what the formulation adds to its scores, which is not quite the b that it returns."
    )
    return Recognised(replace(written, w=scores.w, b=b), note=note)


def _as_a_dual(name: str, written: Formulation, dual: Dual) -> Recognised:
    if written.b is not None or written.primal:
        raise InputError(f"{name} is a dual, whose b is a multiplier. Return its problem alone.")
    others = [variable for variable in written.problem.variables() if variable is not dual.alpha]
    if others or dual.curvature(written.problem) is None:
        cause = "it has other variables too" if others else "its objective has no term (αy)ᵀK(αy)"
        raise InputError(
            f"{name} has alpha and no w, so it is taken for a dual with w = Σ αyx, but {cause}. "
            "Write that term as cp.quad_form(cp.multiply(alpha, y), K), with an argument K. "
            "If this is a primal whose scores are K @ c + b, return mm.Formulation(problem, c, b)."
        )
    return Recognised(replace(written, w=dual.alpha), in_coefficients=True, dual=dual)
