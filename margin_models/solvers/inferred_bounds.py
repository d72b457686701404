"""A bug of cvxpy's, which hands HiGHS and PIQP another problem than the one that was written.

For a solver that takes bounds, cvxpy (1.9 and 1.10) infers some for the variable that stands for an atom like
`pos`. Those of `X @ w`, with dense X and free w, come out as 0 × ∞, which is NaN. An elementwise product then
reads NaN as 0. So `pos(1 - multiply(y, X @ w + b))` is pinned to 1, and w = 0 is optimal.
"""

import cvxpy as cp
import numpy as np

from ..linalg.arrays import stored

WRONG_BOUNDS_NOTE = (
    "This is a bug in cvxpy, and no fault of the formulation: for this kind of solver it infers wrong bounds "
    "for pos, abs or a maximum of multiply(y, X @ w), which often forces w = 0. Use another solver, or write "
    "the slack variables out."
)
_GIVEN_BOUNDS = (cp.maximum, cp.minimum, cp.max, cp.min, cp.abs, cp.norm1, cp.norm_inf)


def infers_wrong_bounds(problem: cp.Problem) -> bool:
    """Whether the installed cvxpy makes this mistake in this problem."""
    waiting = [(term, False) for part in (problem.objective, *problem.constraints) for term in part.args]
    seen = set()
    while waiting:
        term, is_bounded = waiting.pop()
        if (id(term), is_bounded) in seen or not hasattr(term, "bounds_from_args"):
            continue
        seen.add((id(term), is_bounded))
        if is_bounded and any(map(_has_nan_bounds, term.args)) and not _has_nan_bounds(term):
            return True
        waiting += [(argument, is_bounded or isinstance(term, _GIVEN_BOUNDS)) for argument in term.args]
    return False


def _has_nan_bounds(term: cp.Expression) -> bool:
    with np.errstate(invalid="ignore"):
        return any(np.isnan(stored(bound)).any() for bound in term.get_bounds())
