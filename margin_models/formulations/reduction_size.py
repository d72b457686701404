"""How large a problem's standard form will be, from its expressions, and so how cvxpy should make it."""

import math
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.affine.binary_operators import MulExpression
from scipy import sparse

from ..errors import InputError
from ..utils.memory import memory_limit
from .expressions import Node, kind, nodes_of

# cvxpy's own choice, DIFFENGINE, is up to three times quicker than SCIPY. But it takes 1.6 times the memory
# for a large X. For a broadcast it takes six times as much, and can end in a segmentation fault.
_MOST_QUICK_ENTRIES = 2e6
_LARGEST_QUICK_MATRIX = 10_000
# The least that SCIPY was measured to need.
_BYTES_PER_ENTRY = 90
# Each entry of their arguments counts once, whatever the size of the result.
_GATHERING = frozenset({"Sum", "Hstack", "Vstack", "Concatenate", "diag_vec"})


@dataclass(frozen=True)
class ReductionSize:
    entries: float  # an estimate of the coefficients in the largest affine expression
    rows: int  # of that expression
    largest_matrix: int  # among the expressions that hold variables

    @staticmethod
    def of(problem: cp.Problem) -> "ReductionSize":
        entries: dict[int, float] = {}
        largest = (0.0, 0)
        largest_matrix = 0
        for node in nodes_of(problem):
            if isinstance(node, cp.Expression) and (count := _entries(node, entries)):
                if count > _MOST_QUICK_ENTRIES:  # Terms in one variable merge.
                    count = min(count, node.size * sum(variable.size for variable in node.variables()))
                entries[id(node)] = count
                largest = max(largest, (count, node.size))
                if node.ndim > 1:
                    largest_matrix = max(largest_matrix, node.size)
        return ReductionSize(*largest, largest_matrix)

    @property
    def is_small(self) -> bool:
        return self.entries <= _MOST_QUICK_ENTRIES and self.largest_matrix <= _LARGEST_QUICK_MATRIX

    @property
    def backend(self) -> str | None:
        return None if self.is_small else cp.SCIPY_CANON_BACKEND

    def require_room(self) -> None:
        if self.entries > _MOST_QUICK_ENTRIES and _BYTES_PER_ENTRY * self.entries > memory_limit():
            raise self.refusal()

    def refusal(self) -> InputError:
        return InputError(
            f"the problem is too large for the {memory_limit() / 1e9:.1f} GB of memory here. It has an "
            f"expression of {self.rows:,} entries with about {self.entries:,.0f} coefficients, and cvxpy "
            f"needs {_BYTES_PER_ENTRY * self.entries / 1e9:.1f} GB or more for those. Use fewer rows or "
            "features. For a loss on pairs of rows, sample the pairs, or give the scores a variable."
        )


def _entries(node: Node, known: dict[int, float]) -> float:
    """The coefficients of a node, given those of its arguments. A constant has none."""
    if not node.args:
        return node.size if isinstance(node, cp.Variable) else 0
    moving = [argument for argument in node.args if id(argument) in known]
    if not moving:
        return 0
    if not isinstance(node, AffAtom):
        return node.size  # cvxpy gives it a variable.
    if kind(node) in _GATHERING:
        return sum(known[id(argument)] for argument in moving)
    per_entry = sum(known[id(argument)] / argument.size for argument in moving)
    if isinstance(node, MulExpression) and len(moving) == 1:
        is_left = node.args[1] is moving[0]
        factor = node.args[0 if is_left else 1]
        per_entry *= _density(factor)
        if kind(node) != "multiply" and factor.ndim:
            per_entry *= factor.shape[-1] if is_left else factor.shape[max(factor.ndim - 2, 0)]
    return per_entry * node.size


def _density(factor: Node) -> float:
    """That of the sparsest constant in it, so that nothing need be multiplied out."""
    values = [constant.value for constant in factor.constants() if constant.size]
    counts = [(each.nnz if sparse.issparse(each) else np.count_nonzero(each), each.shape) for each in values]
    return min((count / math.prod(shape) for count, shape in counts), default=1.0)
