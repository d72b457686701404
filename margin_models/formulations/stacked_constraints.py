"""Scalar constraints that a loop wrote, as one constraint on vectors.

cvxpy takes about a millisecond for each constraint, whatever its size. Nothing is computed here: entry i of a
stack has the atoms and the numbers of the loop's i-th constraint.
"""

import operator
from collections import defaultdict
from collections.abc import Hashable, Mapping
from functools import reduce
from typing import Any

import cvxpy as cp
import numpy as np

from .expressions import Node, kind

# Fewer are not worth a stack.
_FEWEST = 16


class StackedConstraints:
    """The problem shares the objective and the variables of the one that was written."""

    def __init__(self, written: cp.Problem) -> None:
        alike: dict[Hashable, list[cp.Constraint]] = defaultdict(list)
        for constraint in written.constraints:
            if kind(constraint) in ("Equality", "Inequality") and all(map(_is_plain, constraint.args)):
                alike[kind(constraint), *map(_pattern, constraint.args)].append(constraint)
        stacks = []
        self._members: dict[int, list[int]] = {}  # by ids
        for members in alike.values():
            if len(members) >= _FEWEST:
                stack = type(members[0])(*_stacked_arguments(members))
                if stack.shape == (len(members),):  # Or they are all one and the same.
                    stacks.append(stack)
                    self._members[stack.id] = [member.id for member in members]
        stacked = {member for members in self._members.values() for member in members}
        others = [constraint for constraint in written.constraints if constraint.id not in stacked]
        self.problem = cp.Problem(written.objective, [*others, *stacks]) if stacks else written

    def multipliers(self, of_the_stacked: Mapping[int, Any]) -> dict[int, Any]:
        """By the id of each constraint that was written."""
        multipliers = dict(of_the_stacked)
        for stack, members in self._members.items():
            if stack in of_the_stacked:
                multipliers.update(zip(members, of_the_stacked[stack].tolist(), strict=True))
        return multipliers


def _is_plain(side: Node) -> bool:
    return side.shape == () and side.is_affine() and not side.is_complex()


def _pattern(scalar: Node) -> Hashable:
    """Equal for scalars that differ only in their numbers, and in which entries of vectors they take."""
    match kind(scalar), scalar.args:
        case "Constant", _:
            return "Constant"
        case "index", [vector] if vector.ndim == 1:
            return "index", id(vector)
        case "MulExpression", _ if (factors := _row_and_vector(scalar)) is not None:
            return "MulExpression", id(factors[1])
        case "AddExpression" | "NegExpression" | "multiply", parts:
            return kind(scalar), *map(_pattern, parts)
    return id(scalar)


def _row_and_vector(product: Node) -> list[Node] | None:
    """The factors of an inner product with an array of numbers."""
    row, vector = sorted(product.args, key=lambda factor: kind(factor) != "Constant")
    is_an_array = kind(row) == "Constant" and isinstance(row.value, np.ndarray)
    return [row, vector] if is_an_array and row.ndim == vector.ndim == 1 else None


def _stacked(scalars: list[Node]) -> Node:
    """They have one pattern. If they are all the same, it is left to broadcasting."""
    first = scalars[0]
    if all(scalar is first for scalar in scalars):
        return first
    match kind(first):
        case "Constant":
            return cp.Constant(np.array([scalar.value for scalar in scalars]))
        case "index":
            (vector,) = first.args
            places = np.arange(vector.size)
            return vector[np.concatenate([places[scalar.key] for scalar in scalars])]
        case "MulExpression":
            rows, vectors = zip(*filter(None, map(_row_and_vector, scalars)), strict=True)
            return np.array([row.value for row in rows]) @ vectors[0]
        case "NegExpression":
            return -_stacked_arguments(scalars)[0]
        case "multiply":
            return cp.multiply(*_stacked_arguments(scalars))
    return reduce(operator.add, _stacked_arguments(scalars))


def _stacked_arguments(nodes: list[Node]) -> list[Node]:
    return [_stacked(list(alike)) for alike in zip(*(node.args for node in nodes), strict=True)]
