"""Whether a formulation is a kernel machine.

With a kernel, its rows are a factor F of K, which is known only up to a rotation, and which depends on the
order of the rows. So the problem must stay the same when the rows and w are turned together.
"""

import warnings
from collections.abc import Callable

import numpy as np

from ..numerics.arrays import Array, dense
from .design import Formulation, at_lambda
from .expressions import Evaluation, Slopes, Values, kind, moving_entries
from .reading import AsWeights, OnTheFactor

Rewriter = Callable[[Array], Formulation | None]  # the same problem on another factor

_NO_KERNEL_MACHINE = (
    "This is no kernel machine: a rotation of w changes the formulation, so its answer depends on the order "
    "of the rows. With a kernel, use w only in the scores X @ w and in its Euclidean norm."
)


def kernel_remark(written: Formulation, reading: AsWeights, rewrite: Rewriter) -> str:
    changes = isinstance(reading, OnTheFactor) and _changes(written, reading.F, rewrite)
    return _NO_KERNEL_MACHINE if changes else ""


def warn_of(remarks: str) -> None:
    if remarks:
        warnings.warn(remarks, stacklevel=3)


def _changes(written: Formulation, F: Array, rewrite: Rewriter) -> bool:
    """It is written again on mirrored rows, and both problems are evaluated at mirrored points."""
    assert written.w is not None
    random = np.random.default_rng(0)
    variables = written.problem.variables()
    point = {variable.id: random.uniform(0.1, 1, variable.shape) for variable in variables}
    moves = {
        key: moving * random.normal(size=moving.shape) for key, moving in moving_entries(written.w).items()
    }
    normal = Slopes(moves, Evaluation({}))(written.w)
    if normal is None or not normal.any():
        return False
    normal = normal.ravel()
    mirror = 2 * normal / (normal @ normal)
    distance = mirror @ np.ravel(Evaluation(point)(written.w))
    mirrored_point = [point[each.id] - distance * moves.get(each.id, 0) for each in variables]
    mirrored = rewrite(F - np.outer(F @ normal, mirror))
    if mirrored is None:
        return False
    twins = mirrored.problem.variables()
    if [each.shape for each in twins] != [each.shape for each in variables]:
        return True
    with at_lambda(written.problem, lam=1.0), at_lambda(mirrored.problem, lam=1.0):
        before = _values(written, point)
        after = _values(mirrored, {twin.id: value for twin, value in zip(twins, mirrored_point, strict=True)})
    return len(before) != len(after) or not all(map(_agree, before, after))


def _values(written: Formulation, point: Values) -> list[Array]:
    """Of the objective and the constraints. A cone's vector may itself turn, so only its length counts."""
    evaluation = Evaluation(point, tolerant=True)
    problem = written.problem
    values = [dense(evaluation(problem.objective.expr))]
    for constraint in problem.constraints:
        sides = [dense(evaluation(side)) for side in constraint.args]
        values += [np.array(np.linalg.norm(side)) for side in sides] if kind(constraint) == "SOC" else sides
    return values


def _agree(first: Array, second: Array) -> bool:
    finite = np.isfinite(first)
    size = np.abs(first).max(where=finite, initial=0)
    return first.shape == second.shape and np.allclose(first, second, rtol=0, atol=1e-10 * size)
