"""Whether a cvxpy solver can take a model."""

from functools import cache

import cvxpy as cp
import numpy as np

from ..problem.losses import Loss
from ..problem.penalties import Penalty
from ..problem.penalty_sum import PenaltySum
from ..utils.library_warnings import recorded_warnings
from .builtin_model import BuiltIn
from .design import DesignMatrix, Variables, Writer, set_lambda
from .expressions import nodes_of
from .plain_problem import Solvable

_CONES = {
    "psd": "semidefinite cones",
    "exp": "exponential cones",
    "p3d": "power cones",
    "soc": "second-order cones",
}


def is_discrete(problem: cp.Problem) -> bool:
    """cvxpy leaves out a `FiniteSet` for a solver that has no integers."""
    return problem.is_mixed_integer() or any(isinstance(node, cp.FiniteSet) for node in nodes_of(problem))


def unmet_need(model: Solvable, solver: str) -> str | None:
    """What the model needs and the solver lacks, in words."""
    if isinstance(model, BuiltIn):
        return _in_miniature(
            model.factory.text, model.loss, model.penalty.term, bool(model.penalty.groups), solver
        )
    return _unmet(model.problem, solver)


@cache
def _in_miniature(text: Writer, loss: Loss, term: Penalty, grouped: bool, solver: str) -> str | None:
    penalty = PenaltySum(term, np.ones(2), ((0, 1),)) if grouped else PenaltySum(term)
    problem = text(DesignMatrix(np.eye(2), np.ones(2), np.ones(2), True, Variables.W), loss, penalty).problem
    set_lambda(problem, 1.0)
    return _unmet(problem, solver)


def _unmet(problem: cp.Problem, solver: str) -> str | None:
    with recorded_warnings():
        try:
            problem._construct_chain(solver=solver)  # The public way to ask would also compile the problem.
        except cp.SolverError:
            data = problem.get_problem_data(cp.CLARABEL)[0]
            needed = [words for name, words in _CONES.items() if getattr(data["dims"], name)]
            if needed:
                return " and ".join(needed)
            return "a quadratic objective" if "P" in data else "a solver for problems without constraints"
    return None
