"""How large a formula's terms may grow. Each is counted before it is made."""

import math
from collections.abc import Iterable

import cvxpy as cp
from scipy import sparse

from ....utils import limits
from .operands import InvalidTerm, Value, entries


class SizeBudget:
    def __init__(self, given: Iterable[Value]) -> None:
        # Twice the data leaves room to stack something onto it.
        self._of_a_term = max([limits.FORMULA_ENTRIES, *(2 * entries(value) for value in given)])
        self._in_all = limits.FORMULA_LARGEST_TERMS * self._of_a_term
        self._spent = 0
        self._operations: dict[int, tuple[cp.Expression, int]] = {}  # The term is kept so that its id is.

    def require_room(self, count: int) -> None:
        if count > self._of_a_term:
            shown = f"{count:,}" if count < 10**18 else "more than 1e18"
            raise InvalidTerm(
                f"would have {shown} entries, past the limit of {self._of_a_term:,} for one term."
            )

    def dense(self, value: Value) -> Value:
        if not sparse.issparse(value):
            return value
        self.require_room(math.prod(value.shape))
        self._spend(math.prod(value.shape))
        return value.toarray()

    def admit(self, value: Value) -> None:
        """Count a term that was made."""
        if value.ndim > 2:
            raise InvalidTerm(f"has {value.ndim} dimensions, and a term may have at most two.")
        self._spend(entries(value))
        if isinstance(value, cp.Expression):
            self.require_simple(value)

    def require_simple(self, term: cp.Expression) -> None:
        """Atoms like `std` hold their argument twice, so nesting them doubles cvxpy's work at each level."""
        if self._operations_in(term) > limits.FORMULA_OPERATIONS:
            raise InvalidTerm(
                f"takes more than the limit of {limits.FORMULA_OPERATIONS:,} operations to write out."
            )

    def _spend(self, count: int) -> None:
        self._spent += count
        if self._spent > self._in_all:
            raise InvalidTerm(
                f"takes the formula past the limit of {self._in_all:,} entries in all its terms."
            )

    def _operations_in(self, term: cp.Expression) -> int:
        if id(term) not in self._operations:
            self._operations[id(term)] = term, 1 + sum(map(self._operations_in, term.args))
        return self._operations[id(term)][1]
