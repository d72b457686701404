"""A problem without the terms in b that cancel.

In `scores - mean(scores)` cvxpy gives b the coefficient 1 − Σ 1/n, which is rounding alone. A solver that
scales its columns would take that for an intercept.
"""

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.affine.binary_operators import BinaryOperator
from cvxpy.constraints import Equality, Inequality

from ..linalg.arrays import Array, dense
from .expressions import OPAQUE, Evaluation, Node, kind

_PRODUCTS = ("kron", "conv", "convolve")


class Cancelling:
    """Terms cancel if their sum is at most `rounding` of their sizes."""

    def __init__(self, b: cp.Variable, rounding: float) -> None:
        self.b = b
        self.rounding = rounding
        self.reads_parameters = False  # It holds only for their present values.
        self._constants = Evaluation({})
        self._known: dict[int, Node] = {}
        self._slopes: dict[tuple[int, int], tuple[Array, Array] | None] = {}

    def simplified(self, node: Node) -> Node:
        """An expression, objective or constraint. It comes back itself if nothing in it cancels."""
        if id(node) not in self._known:
            whole = node.expr if isinstance(node, Equality | Inequality) else node
            if isinstance(whole, AffAtom) and self._cancels(whole):
                self.reads_parameters |= bool(node.parameters())
                self._known[id(node)] = _with_arguments(node, [self._without_b(each) for each in node.args])
            elif kind(node) in OPAQUE:
                self._known[id(node)] = node
            else:
                self._known[id(node)] = _with_arguments(node, [self.simplified(each) for each in node.args])
        return self._known[id(node)]

    def _without_b(self, node: Node) -> Node:
        """b stays inside the atoms that are not affine."""
        if node is self.b:
            return cp.Constant(np.zeros(node.shape))
        if not isinstance(node, AffAtom):
            return self.simplified(node)
        return _with_arguments(node, [self._without_b(each) for each in node.args])

    def _cancels(self, node: Node) -> bool:
        for entry in range(self.b.size):
            if (found := self._slope(node, entry)) is None:
                return False
            slope, size = found
            if not np.all(np.abs(slope) <= self.rounding * size):
                return False
        return True

    def _slope(self, node: Node, entry: int) -> tuple[Array, Array] | None:
        """In one entry of b, through affine atoms alone; and the summed sizes of its terms."""
        if node is self.b:
            unit = np.eye(1, node.size, entry).reshape(node.shape)
            return unit, unit
        if not isinstance(node, AffAtom) or 0 in node.shape:
            return None
        if (id(node), entry) not in self._slopes:
            found = [self._slope(argument, entry) for argument in node.args]
            self._slopes[id(node), entry] = self._combined(node, found) if any(found) else None
        return self._slopes[id(node), entry]

    def _combined(self, node: Node, found: list[tuple[Array, Array] | None]) -> tuple[Array, Array]:
        is_product = isinstance(node, BinaryOperator) or kind(node) in _PRODUCTS
        slopes = []
        sizes = []
        for argument, pair in zip(node.args, found, strict=True):
            if pair is None:
                constant = self._constants(argument) if is_product else np.zeros(argument.shape)
                pair = constant, abs(constant)
            slopes.append(pair[0])
            sizes.append(pair[1])
        with np.errstate(all="ignore"):
            return dense(node.numeric(slopes)), np.abs(dense(node.numeric(sizes)))


def _with_arguments(node: Node, arguments: list[Node]) -> Node:
    is_changed = any(new is not old for new, old in zip(arguments, node.args, strict=True))
    return node.copy(arguments) if is_changed else node
