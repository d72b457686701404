"""Arithmetic, masks and indexing. Data gives data, so that it can serve as a size, an index or a setting."""

import ast
import math
import operator
from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from .operands import (
    InvalidTerm,
    Value,
    as_expression,
    broadcast_entries,
    entries,
    is_data,
    is_mask,
    is_text,
    numeric,
    plain_number,
    product_entries,
    whole_number,
)
from .size_budget import SizeBudget

Index = slice | Value | None
OPERATIONS: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: operator.pow,
    ast.MatMult: operator.matmul,
    ast.LtE: operator.le,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.Lt: operator.lt,
    ast.Gt: operator.gt,
    ast.NotEq: operator.ne,
}


def arithmetic(left: Value, sign: ast.operator, right: Value, budget: SizeBudget) -> Value:
    if isinstance(sign, ast.MatMult):
        budget.require_room(product_entries(left, right))
    elif _stays_sparse(left, sign, right):
        return left / float(right) if isinstance(sign, ast.Div) else left * numeric(right)
    elif isinstance(sign, ast.Mult) and _stays_sparse(right, sign, left):
        return right * numeric(left)
    else:
        budget.require_room(broadcast_entries(left, right))
        left, right = budget.dense(left), budget.dense(right)
    if isinstance(sign, ast.Mult) and is_mask(left) and is_mask(right):
        return left & right
    left, right = numeric(left), numeric(right)
    if isinstance(sign, ast.Div | ast.FloorDiv) and is_data(right) and not right.all():
        raise InvalidTerm("divides by zero.")
    if is_data(left) and is_data(right):
        return OPERATIONS[type(sign)](left, right)
    match sign:
        case ast.FloorDiv():
            raise InvalidTerm("rounds what is not a fixed number. Write / to divide.")
        case ast.Pow():
            return _power(left, right)
        case ast.Mult():
            return cp.multiply(as_expression(left), as_expression(right))
    return OPERATIONS[type(sign)](as_expression(left), as_expression(right))


def _stays_sparse(matrix: Value, sign: ast.operator, factor: Value) -> bool:
    if not sparse.issparse(matrix) or not is_data(factor) or is_text(factor):
        return False
    if isinstance(sign, ast.Div):
        return factor.shape == () and bool(factor)
    return isinstance(sign, ast.Mult) and broadcast_entries(matrix, factor) == math.prod(matrix.shape)


def _power(base: Value, exponent: Value) -> cp.Expression:
    if is_data(base):
        if not (base > 0).all():
            raise InvalidTerm("needs a positive base, since its exponent is not a fixed number.")
        return cp.exp(cp.multiply(as_expression(np.log(base)), exponent))
    p = plain_number(exponent, "its exponent")
    if not math.isfinite(p):
        raise InvalidTerm("needs a finite exponent.")
    if p == 1:
        return base
    # cvxpy would confine x to x ≥ 0 in x ** 6, though not in x ** 2.
    is_even = p > 2 and p % 2 == 0
    return cp.power(cp.abs(base) if is_even and not base.is_nonneg() else base, p)


def mask(left: Value, sign: ast.cmpop, right: Value, budget: SizeBudget) -> Value:
    if not (is_data(left) and is_data(right)):
        raise InvalidTerm(
            "is a mask here, and a mask compares data only. A constraint stands by itself under "
            "`subject_to`. A count of errors is not convex: bound it by sum(pos(1 - margins))."
        )
    if is_text(left) != is_text(right):
        raise InvalidTerm(
            'compares text with numbers. Text goes in quotes, as in group == "a", and numbers do not.'
        )
    budget.require_room(broadcast_entries(left, right))
    return OPERATIONS[type(sign)](budget.dense(left), budget.dense(right))


def indexed(array: Value, indices: list[Index], budget: SizeBudget) -> Value:
    lengths = list(array.shape)  # of the axes that are still to be indexed
    key: list[Any] = []
    sliced = 1
    for index in indices:
        if index is None:
            key.append(None)
        elif not lengths:
            raise InvalidTerm(f"has too many indices for the shape {array.shape}.")
        elif isinstance(index, slice):
            key.append(index)
            sliced *= len(range(*index.indices(lengths.pop(0))))
        elif is_mask(index):
            if not index.ndim or index.shape != tuple(lengths[: index.ndim]):
                raise InvalidTerm(f"has a mask of shape {index.shape} for a term of shape {array.shape}.")
            key += np.nonzero(index)
            del lengths[: index.ndim]
        else:
            key.append(_positions(budget.dense(index), lengths.pop(0)))
    picks = [each for each in key if isinstance(each, np.ndarray)]
    count = sliced * math.prod(lengths) * broadcast_entries(*picks)
    if not count:
        raise InvalidTerm("selects nothing.")
    if sparse.issparse(array):
        repeats = math.prod(int(np.unique_counts(each).counts.max()) for each in picks)
        count = min(count, entries(array) * repeats)
    budget.require_room(count)
    return array[tuple(key)]


def _positions(index: Value, length: int) -> Any:
    if not is_data(index) or is_text(index) or (index != np.floor(index)).any():
        raise InvalidTerm("needs fixed whole numbers, or a mask such as y == 1, as its index.")
    if index.shape == (length,) and length > 2 and np.isin(index, (-1, 0, 1)).all():
        raise InvalidTerm(
            "has an index that looks like a mask, but holds numbers. Compare it, as in x[z == 1]."
        )
    if ((index < -length) | (index >= length)).any():
        raise InvalidTerm(f"has an index out of range: they run from 0 to {length - 1}.")
    return index.astype(int) if index.ndim else whole_number(index, "its index")
