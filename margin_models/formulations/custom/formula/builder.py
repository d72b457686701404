"""From checked passages and the values of their names to the parts of a cvxpy problem."""

import ast
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import cvxpy as cp
import numpy as np

from ....linalg.arrays import stored
from ...exact_atoms import admit_semidefinite_matrices
from ...expressions import Evaluation, Node
from ..convexity import fault_in_text
from .atoms import ATOMS, LISTS, OPERANDS, WORDS, arguments_of, name_of
from .operands import (
    InvalidTerm,
    Value,
    as_expression,
    as_value,
    broadcast_entries,
    entries,
    is_data,
    is_finite,
    is_text,
    numeric,
    plain_number,
    whole_number,
    whole_numbers,
)
from .operators import OPERATIONS, Index, arithmetic, indexed, mask
from .passage import FormulaError, NotDCPError, Passage, literal, shortened, subterms, terms_of
from .size_budget import SizeBudget


class Builder:
    """Builds the passages of one formula, which share their variables and their budget."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self._given = dict(given)
        self._budget = SizeBudget(value for value in given.values() if hasattr(value, "shape"))
        self._written: dict[int, str] = {}
        self._terms: list[cp.Expression] = []  # They are kept, so that no other takes the id of one.

    def declare(self, name: str, size: Passage) -> None:
        with _blaming(size, size.tree):
            is_scalar = literal(size.tree) == 1
            shape = () if is_scalar else whole_numbers(self._value(size, size.tree), f"the size of {name}")
            if min(shape, default=1) < 1:
                raise InvalidTerm(f"must be at least 1, as the size of {name}, but it is {min(shape)}.")
            self._budget.require_room(math.prod(shape))
            self._given[name] = cp.Variable(shape, name=name)
            self._budget.admit(self._given[name])

    def objective(self, passage: Passage, maximizes: bool) -> cp.Minimize | cp.Maximize:
        with _blaming(passage, passage.tree):
            value = self._value(passage, passage.tree)
            if math.prod(value.shape) != 1:
                raise InvalidTerm(
                    f"has the shape {value.shape}, but an objective is one number. Put sum(…) or mean(…) "
                    "around each term that has many entries."
                )
            objective = (cp.Maximize if maximizes else cp.Minimize)(as_expression(value))
            self._require_dcp(passage, cp.Problem(objective), objective)
        return objective

    def constraints(self, passage: Passage) -> list[cp.Constraint]:
        """One for each link of a chain such as 0 <= w <= 1."""
        assert isinstance(passage.tree, ast.Compare)
        with _blaming(passage, passage.tree):
            sides = [self._budget.dense(self._value(passage, side)) for side in subterms(passage.tree)]
            links = []
            for sign, (left, right) in zip(passage.tree.ops, pairwise(sides), strict=True):
                self._budget.require_room(broadcast_entries(left, right))
                link = OPERATIONS[type(sign)](as_expression(left), as_expression(right))
                # A constant expression stands for a variable that is fixed, as b is without an intercept.
                if not link.variables() and (link.parameters() or (is_data(left) and is_data(right))):
                    raise InvalidTerm("constrains no variable. A new one is declared under `variables`.")
                if not link.variables() and not link.value(tolerance=0):
                    raise InvalidTerm("cannot hold, since all that is in it is fixed.")
                self._budget.admit(link.expr)
                self._require_dcp(passage, cp.Problem(cp.Minimize(0), [link]), link)
                links.append(link)
        return links

    def check_arithmetic(self, passage: Passage, term: ast.expr) -> None:
        """Work out what needs no data, such as 9 ** 9 ** 9, for the sake of its faults."""
        if all(isinstance(each, ast.Constant | ast.UnaryOp | ast.BinOp) for each in terms_of(term)):
            if not isinstance(term, ast.Constant):
                self._value(passage, term)
            return
        for inner in subterms(term):
            self.check_arithmetic(passage, inner)

    def _require_dcp(self, passage: Passage, alone: cp.Problem, part: Node) -> None:
        admit_semidefinite_matrices(alone)
        if not part.is_dcp():
            raise NotDCPError(
                "the formula does not follow cvxpy's rules for convex problems (DCP). "
                f"{fault_in_text(part, self._written)}",
                passage.place,
            )

    def _value(self, passage: Passage, term: ast.expr) -> Value:
        with _blaming(passage, term):
            value = as_value(self._computed(passage, term))
            if not isinstance(term, ast.Name | ast.Constant):
                self._budget.admit(value)
            if not is_data(value):
                self._terms.append(value)
                self._written.setdefault(id(value), shortened(passage.source(term)))
            elif not is_finite(value):
                if np.isnan(stored(value)).any():
                    raise InvalidTerm("is not a number (NaN), or has entries that are not.")
                if isinstance(term, ast.BinOp | ast.Call):
                    raise InvalidTerm("is infinite, or too large: a number must be less than 1e308.")
        return value

    def _computed(self, passage: Passage, term: ast.expr) -> object:
        if isinstance(term, ast.Call):
            return self._call(passage, term)
        if isinstance(term, ast.Subscript):
            keys = term.slice.elts if isinstance(term.slice, ast.Tuple) else [term.slice]
            array = self._value(passage, term.value)
            return indexed(array, [self._index(passage, key) for key in keys], self._budget)
        inner = [self._value(passage, each) for each in subterms(term)]
        match term:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self._given[name]
            case ast.UnaryOp(sign):
                return -numeric(inner[0]) if isinstance(sign, ast.USub) else numeric(inner[0])
            case ast.BinOp(_, sign):
                return arithmetic(inner[0], sign, inner[1], self._budget)
            case ast.Compare(_, signs):
                holds = np.array(True)
                for relation, (left, right) in zip(signs, pairwise(inner), strict=True):
                    link = mask(left, relation, right, self._budget)
                    holds = arithmetic(holds, ast.Mult(), link, self._budget)
                return holds
        if not inner:
            raise InvalidTerm("is an empty list.")
        if not all(map(is_data, inner)):
            raise InvalidTerm(
                "is a list with variables in it. Join them by hstack([x, y]) or vstack([x, y])."
            )
        if len({item.shape for item in inner}) > 1:
            raise InvalidTerm("is a list whose items differ in shape. Join them by hstack([x, y]).")
        self._budget.require_room(sum(map(entries, inner)))
        return np.array([numeric(self._budget.dense(item)) for item in inner])

    def _index(self, passage: Passage, key: ast.expr) -> Index:
        if isinstance(key, ast.Slice):
            parts = (key.lower, key.upper, key.step)
            return slice(*(part and whole_number(self._value(passage, part), "an index") for part in parts))
        return None if literal(key) is None else self._value(passage, key)

    def _call(self, passage: Passage, call: ast.Call) -> Value:
        atom = ATOMS[name_of(call)]
        if name_of(call) == "transpose":  # On data, cvxpy would make a sparse matrix dense.
            return self._value(passage, arguments_of(call)["x"]).T
        operands: list[Value] = []

        def operand(term: ast.expr) -> Any:
            value = self._value(passage, term)
            operands.append(value)
            return as_expression(value if atom.takes_sparse else self._budget.dense(value))

        arguments: dict[str, Any] = {}
        for role, term in arguments_of(call).items():
            if role == "blocks":
                arguments[role] = [list(map(operand, subterms(row))) for row in subterms(term)]
            elif role in LISTS:
                arguments[role] = list(map(operand, subterms(term)))
            elif role in OPERANDS:
                arguments[role] = operand(term)
            elif literal(term) is not None:
                arguments[role] = _setting(name_of(call), role, self._value(passage, term))
        self._budget.require_room(atom.entries(arguments))
        result = atom(arguments)
        self._budget.require_simple(result)
        return Evaluation({})(result) if all(map(is_data, operands)) else result


def _setting(atom: str, role: str, value: Value) -> object:
    if is_text(value) and value.shape == () and str(value) in WORDS.get(role, ()):
        return str(value)
    if role == "shape":
        return whole_numbers(value, "its shape")
    if role in ("axis", "ddof") or (role == "k" and atom in ("diag", "diff")):
        return whole_number(value, role)
    if atom == "geo_mean" and is_data(value) and value.ndim == 1:
        return numeric(value).tolist()
    number = plain_number(value, role)
    if role == "keepdims":
        return bool(number)
    if number == math.inf and role in ("p", "q"):
        return "inf"
    if not math.isfinite(number):
        raise InvalidTerm(f"needs a finite number as {role}.")
    return int(number) if number.is_integer() else number


@contextmanager
def _blaming(passage: Passage, term: ast.expr) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):  # Results are checked for NaN and overflow.
            yield
    except FormulaError:
        raise
    except InvalidTerm as unfit:
        raise passage.fault(term, str(unfit)) from None
    except Exception as error:  # cvxpy refuses arguments by errors of many kinds, and by a bare Exception.
        reason = " ".join(str(error).split()).rstrip(".") or "an argument is not one that it takes"
        reason = re.sub("(?<=The argument ).+? (?=to )", "", reason)  # cvxpy prints the data in it.
        raise passage.fault(term, f"cannot be worked out: {reason[:200]}.") from error
