"""What a formula computes with: cvxpy expressions, and data as doubles, masks or text."""

import math
from numbers import Real
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from ....linalg.arrays import stored

Value = Any  # a cvxpy expression, a NumPy array (of no dimensions for a number) or a sparse array


class InvalidTerm(Exception):
    """Why a term has no value. The message follows the quoted term."""


def as_value(given: object) -> Value:
    if isinstance(given, cp.Expression):
        return given
    if sparse.issparse(given):
        matrix = sparse.csr_array(given, dtype=float)
        return matrix if matrix.ndim == 2 else matrix.toarray()
    array = np.asarray(given)
    if array.dtype == object:
        if all(isinstance(entry, bool | np.bool_) for entry in array.flat):
            return array.astype(bool)
        if all(isinstance(entry, Real) for entry in array.flat):
            return array.astype(float)
        if all(isinstance(entry, str) for entry in array.flat):
            return array.astype(str)
    if array.dtype.kind not in "biufU":
        raise InvalidTerm("must hold only numbers or only text, with none missing.")
    return array if array.dtype.kind in "bU" else array.astype(float, copy=False)


def is_data(value: Value) -> bool:
    return not isinstance(value, cp.Expression)


def is_mask(value: Value) -> bool:
    return is_data(value) and value.dtype == bool


def is_text(value: Value) -> bool:
    return is_data(value) and value.dtype.kind == "U"


def entries(value: Value) -> int:
    """Of a sparse matrix, those that it stores."""
    return int(value.nnz) if sparse.issparse(value) else math.prod(value.shape)


def numeric(value: Value) -> Value:
    """A mask counts as ones and zeros."""
    if is_text(value):
        raise InvalidTerm('computes with text. Text can only be compared, as in scores[group == "a"].')
    return value.astype(float) if is_mask(value) else value


def is_finite(data: Value) -> bool:
    return is_text(data) or bool(np.isfinite(stored(data)).all())


def as_expression(value: Value) -> cp.Expression:
    if not is_data(value):
        return value
    if not is_finite(value):
        raise InvalidTerm("has an infinite number in it, which only the p of a norm may be.")
    return cp.Constant(numeric(value))


def plain_number(value: Value, role: str) -> float:
    if not is_data(value):
        raise InvalidTerm(
            f"needs a fixed number as {role}: one that depends on no variable, nor on C or lam."
        )
    if is_text(value) or value.shape != ():
        found = "text" if is_text(value) else f"an array of shape {value.shape}"
        raise InvalidTerm(f"needs one number as {role}, not {found}.")
    return float(value)


def whole_number(value: Value, role: str) -> int:
    number = plain_number(value, role)
    if not number.is_integer():
        raise InvalidTerm(f"needs a whole number as {role}, not {number!r}. The operator // rounds down.")
    return int(number)


def whole_numbers(value: Value, role: str) -> tuple[int, ...]:
    """One or two, as in a shape."""
    if not is_data(value) or value.ndim == 0:
        return (whole_number(value, role),)
    if value.ndim > 1 or value.size > 2:
        raise InvalidTerm(f"needs one or two numbers as {role}, not an array of shape {value.shape}.")
    return tuple(whole_number(entry, role) for entry in value)


def broadcast_entries(*values: Value) -> int:
    shapes = [value.shape for value in values]
    try:
        return math.prod(np.broadcast_shapes(*shapes))
    except ValueError:
        raise InvalidTerm(
            f"works entry by entry, but the shapes {' and '.join(map(str, shapes))} do not match. "
            "A matrix product is written with @."
        ) from None


def product_entries(left: Value, right: Value) -> int:
    if not left.shape or not right.shape:
        raise InvalidTerm("is a matrix product with a single number. Write * for that.")
    if left.shape[-1] != right.shape[0]:
        raise InvalidTerm(
            f"is a matrix product of the shapes {left.shape} and {right.shape}, which do not match."
        )
    return math.prod(left.shape[:-1] + right.shape[1:])
