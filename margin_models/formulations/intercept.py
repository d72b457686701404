"""Finding the intercept of a user's formulation that does not name it."""

from collections.abc import Iterator

import cvxpy as cp
import numpy as np

from ..numerics.arrays import Array, Matrix


def _affine_parts(node: cp.Expression | cp.Constraint) -> Iterator[cp.Expression]:
    if isinstance(node, cp.Expression) and node.is_affine() and len(node.variables()) > 1:
        yield node
    for argument in node.args:
        yield from _affine_parts(argument)


def intercepts_of(problem: cp.Problem, w: cp.Expression, X: Matrix) -> list[cp.Expression]:
    """Each multiple of a scalar variable that is added to every score x·w of some expression, whatever its
    sign.
    """
    own = {variable.id for variable in w.variables()}
    scalars = [variable for variable in problem.variables() if variable.size == 1 and variable.id not in own]
    parts = (
        [part for node in (problem.objective, *problem.constraints) for part in _affine_parts(node)]
        if scalars
        else []
    )
    leaves, random = [*problem.variables(), *problem.parameters()], np.random.default_rng(0)
    before = [leaf.value for leaf in leaves]

    def values(changed: dict[int, Array]) -> list[Array]:
        for leaf, value in zip(leaves, before, strict=True):
            fixed = np.full(leaf.shape, 1.0) if value is None else value
            leaf.save_value(
                changed.get(leaf.id, fixed if isinstance(leaf, cp.Parameter) else np.zeros(leaf.shape))
            )
        return [np.ravel(part.value) for part in (w, *parts)]

    origin = values({})
    direction, *changes = map(
        np.subtract, values({v.id: random.normal(size=v.shape) for v in w.variables()}), origin
    )
    scores = X @ direction
    scores = scores[np.argsort(np.abs(scores))]
    found: dict[int, list[tuple[float, cp.Variable]]] = {}
    for scalar in scalars:
        shifts = list(map(np.subtract, values({scalar.id: np.ones(scalar.shape)}), origin))[1:]
        for change, shift in zip(changes, shifts, strict=True):
            # The score that each entry holds, and so the sign with which it holds it.
            held = scores[
                np.minimum(np.searchsorted(np.abs(scores), np.abs(change) * (1 - 1e-9)), len(scores) - 1)
            ]
            factors = (shift * np.sign(change * held))[change != 0]
            if (
                len(factors) > 1
                and factors[0]
                and np.allclose(abs(held), abs(change), 1e-7, 0)
                and np.ptp(factors) == 0
            ):
                found.setdefault(scalar.id, []).append((float(factors[0]), scalar))
    for leaf, value in zip(leaves, before, strict=True):
        leaf.save_value(value)
    # A margin ρ is added in one class and subtracted in the other.
    return [uses[0][0] * uses[0][1] for uses in found.values() if len({factor for factor, _ in uses}) == 1]
