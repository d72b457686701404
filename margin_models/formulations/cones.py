"""What a solver must be able to do in order to take a model."""

from functools import cache

import cvxpy as cp
import numpy as np

from ..problem.losses import Loss
from ..problem.penalties import Penalty
from .design import DesignMatrix, Variables, Writer, set_lambda
from .model import BuiltIn, Model


def cones_of(model: Model) -> str | None:
    """The cones that it needs beyond those of a quadratic program, in words."""
    if isinstance(model, BuiltIn):
        return _in_miniature(model.factory.text, model.loss, model.penalty)
    return None if model.problem.is_qp() else "conic constraints"


@cache
def _in_miniature(text: Writer, loss: Loss, penalty: Penalty) -> str | None:
    problem = text(DesignMatrix(np.eye(2), np.ones(2), np.ones(2), True, Variables.W), loss, penalty).problem
    if problem.is_qp():
        return None
    set_lambda(problem, 1.0)
    return (
        "exponential cones" if problem.get_problem_data(cp.CLARABEL)[0]["dims"].exp else "second-order cones"
    )
