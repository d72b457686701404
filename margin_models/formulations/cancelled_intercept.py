"""A problem without the terms in b that cancel.

In `scores - mean(scores)` cvxpy gives b the coefficient 1 − Σ 1/n, which is rounding alone. A solver that
scales its columns would take that for an intercept.
"""

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.constraints import Equality, Inequality

from .expressions import OPAQUE, Evaluation, Node, Slopes, SlopeSizes, kind, unit, with_arguments

# Each entry of these takes one entry of each argument.
_ENTRYWISE = frozenset({"AddExpression", "NegExpression", "multiply", "Promote", "index"})


class InterceptCancellation:
    """Takes b out where its terms cancel, which they do if their sum is at most `rounding` of their sizes."""

    def __init__(self, b: cp.Variable, rounding: float) -> None:
        self.b = b
        self.rounding = rounding
        self.reads_parameters = False  # It holds only for their present values.
        self._known: dict[int, Node] = {}
        self._counts: dict[int, int] = {}
        constants = Evaluation({})
        directions = [{b.id: unit(b, entry)} for entry in range(b.size)]
        self._by_entry = [(Slopes(each, constants), SlopeSizes(each, constants)) for each in directions]

    def simplified(self, node: Node) -> Node:
        """An expression, objective or constraint. It comes back itself if nothing in it cancels."""
        if not node.args:
            return node
        if id(node) not in self._known:
            whole = node.expr if isinstance(node, Equality | Inequality) else node
            if isinstance(whole, AffAtom) and self._cancels(whole):
                self.reads_parameters |= bool(node.parameters())
                self._known[id(node)] = with_arguments(node, [self._without_b(each) for each in node.args])
            elif kind(node) in OPAQUE:
                self._known[id(node)] = node
            else:
                self._known[id(node)] = with_arguments(node, [self.simplified(each) for each in node.args])
        return self._known[id(node)]

    def _without_b(self, node: Node) -> Node:
        """b stays inside the atoms that are not affine."""
        if node is self.b:
            return cp.Constant(np.zeros(node.shape))
        if not isinstance(node, AffAtom):
            return self.simplified(node)
        return with_arguments(node, [self._without_b(each) for each in node.args])

    def _terms(self, node: Node) -> int:
        """How many terms in b an entry may sum, where 2 stands for any more. No value is computed."""
        if id(node) not in self._counts:
            if node.args and isinstance(node, AffAtom):
                terms = sum(map(self._terms, node.args))
                self._counts[id(node)] = min(terms if kind(node) in _ENTRYWISE else 2 * terms, 2)
            else:
                self._counts[id(node)] = int(isinstance(node, cp.Variable) and node.id == self.b.id)
        return self._counts[id(node)]

    def _cancels(self, node: Node) -> bool:
        if self._terms(node) < 2:
            return False
        for slopes, sizes in self._by_entry:
            slope, size = slopes(node), sizes(node)
            if slope is None or size is None or not np.all(np.abs(slope) <= self.rounding * size):
                return False
        return True
