"""Whether a formula is a kernel machine: one that no rotation of the features changes.

With a kernel, X is a factor of K, which is fixed only up to a rotation. Each term is given the way in which
it turns with the features. The rules are few, and a term that has none is refused.
"""

import ast
from enum import Enum, auto

from .atoms import arguments_of, name_of
from .passage import Passage, literal, subterms


class _Turns(Enum):
    NOT = auto()
    VECTOR = auto()  # as w does, for two classes
    ROWS = auto()  # each row as a vector
    COLUMNS = auto()
    BLOCKS = auto()  # a vector that holds whole vectors, beside entries that do not turn
    SQUARES = auto()  # the squared entries of a vector, or of blocks
    ROW_SQUARES = auto()
    DATA = auto()  # rows of X


_LINEAR = (_Turns.VECTOR, _Turns.ROWS, _Turns.COLUMNS)
_SQUARED = {_Turns.VECTOR: _Turns.SQUARES, _Turns.BLOCKS: _Turns.SQUARES, _Turns.ROWS: _Turns.ROW_SQUARES}
_TRANSPOSED = {_Turns.VECTOR: _Turns.VECTOR, _Turns.ROWS: _Turns.COLUMNS, _Turns.COLUMNS: _Turns.ROWS}
_REASON = (
    "depends on the features one by one, and a kernel has none. With a kernel, use w only through `scores`, "
    "`margins` and its Euclidean norm, as in sum_squares(w) or norm(w), and X only in X @ w."
)


def require_invariant(passage: Passage, joint: bool) -> None:
    match passage.tree:
        # As a constraint this says that a length is 0. As a mask it would pick features.
        case ast.Compare(left, [ast.Eq()], [ast.Constant(0)]) if _turns(passage, left, joint) in _LINEAR:
            return
    if _turns(passage, passage.tree, joint) is not _Turns.NOT:
        raise passage.fault(passage.tree, _REASON)


def _turns(passage: Passage, term: ast.expr, joint: bool) -> _Turns:
    if isinstance(term, ast.Name):
        return {"w": _Turns.ROWS if joint else _Turns.VECTOR, "X": _Turns.DATA}.get(term.id, _Turns.NOT)
    inner = {each: _turns(passage, each, joint) for each in subterms(term)}
    if set(inner.values()) <= {_Turns.NOT}:
        return _Turns.NOT
    if turns := _of_a_call(term, inner) if isinstance(term, ast.Call) else _of_an_operator(term, inner):
        return turns
    raise passage.fault(term, _REASON)


def _of_an_operator(term: ast.expr, inner: dict[ast.expr, _Turns]) -> _Turns | None:
    kinds = set(inner.values())
    match term:
        case ast.UnaryOp(_, operand):
            return inner[operand]
        case ast.BinOp(left, ast.Add() | ast.Sub(), right):
            if inner[left] is inner[right] and inner[left] in _LINEAR:
                return inner[left]
            return _Turns.ROWS if kinds == {_Turns.ROWS, _Turns.VECTOR} else None
        # A name might stand for a factor for each feature, so only a written number may scale.
        case ast.BinOp(left, ast.Mult() | ast.Div(), right) if _is_number(right):
            return inner[left]
        case ast.BinOp(left, ast.Mult(), right) if _is_number(left):
            return inner[right]
        case ast.BinOp(left, ast.Pow(), right) if literal(right) == 2:
            return _SQUARED.get(inner[left])
        case ast.BinOp(left, ast.MatMult(), right):
            has_rows = inner[left] in (_Turns.DATA, _Turns.VECTOR, _Turns.ROWS)
            return _Turns.NOT if has_rows and inner[right] in (_Turns.VECTOR, _Turns.COLUMNS) else None
        case ast.Subscript(array, key) if inner[key] is _Turns.NOT:
            return _of_rows(inner[array], key)
        case ast.List() | ast.Tuple() if kinds <= {_Turns.VECTOR, _Turns.NOT}:
            return _Turns.BLOCKS
    return None


def _of_rows(array: _Turns, key: ast.expr) -> _Turns | None:
    match key:
        case ast.Tuple([rows, ast.Slice(None, None, None)]):
            key = rows
    is_row = isinstance(literal(key), int)
    if array is _Turns.ROWS and (is_row or isinstance(key, ast.Slice)):
        return _Turns.VECTOR if is_row else _Turns.ROWS
    # A mask of two dimensions could pick single features.
    is_by_label = isinstance(key, ast.Compare) and all(
        _is_number(side) or (isinstance(side, ast.Name) and side.id == "y") for side in subterms(key)
    )
    return (
        _Turns.DATA
        if array is _Turns.DATA and (is_row or is_by_label or isinstance(key, ast.Slice))
        else None
    )


def _of_a_call(call: ast.Call, inner: dict[ast.expr, _Turns]) -> _Turns | None:
    name = name_of(call)
    first, *others = sorted(arguments_of(call).items(), key=lambda given: given[0] not in ("x", "terms"))
    if first[0] not in ("x", "terms") or any(inner[term] is not _Turns.NOT for _, term in others):
        return None
    x = inner[first[1]]
    settings = {role: literal(term) for role, term in others}
    axis, p = settings.get("axis"), settings.get("p", 2)
    is_vector = x in (_Turns.VECTOR, _Turns.BLOCKS)
    is_matrix = x in (_Turns.ROWS, _Turns.COLUMNS)
    has_lengths = ((is_vector or is_matrix) and axis is None) or (x is _Turns.ROWS and axis in (1, -1))
    match name:
        case "sum_squares" | "quad_over_lin" | "norm2" if has_lengths:
            return _Turns.NOT
        case "norm" | "pnorm" if has_lengths and (p in (2, "fro") or (is_matrix and p == "nuc")):
            return _Turns.NOT
        case "normNuc" | "sigma_max" if is_matrix:
            return _Turns.NOT
        case "mixed_norm" if x is _Turns.ROWS and p == 2:
            return _Turns.NOT
        case "sum" if (x is _Turns.SQUARES and axis is None) or (
            x is _Turns.ROW_SQUARES and axis in (None, 1, -1)
        ):
            return _Turns.NOT
        case "sum" | "mean" if x is _Turns.ROWS and axis == 0 and settings.get("keepdims", False) in (0, 1):
            return _Turns.ROWS if settings.get("keepdims") else _Turns.VECTOR
        case "square":
            return _SQUARED.get(x)
        case "transpose":
            return _TRANSPOSED.get(x)
        case "hstack" | "vec" if is_vector or is_matrix:
            return _Turns.BLOCKS
    return None


def _is_number(term: ast.expr) -> bool:
    return isinstance(literal(term), int | float)
