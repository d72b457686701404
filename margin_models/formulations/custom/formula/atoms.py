"""The functions that a formula may call: cvxpy's atoms, with the arguments that each takes."""

import ast
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import cvxpy as cp

from .operands import InvalidTerm, Value, broadcast_entries, entries

Arguments = Mapping[str, Any]

# An argument's name says what it is. Those of other names are settings, such as p, k and axis.
OPERANDS = ("x", "y", "t", "A", "B", "P", "W", "M", "alpha")
LISTS = ("terms", "blocks")
WORDS = {"p": ("fro", "nuc", "inf"), "q": ("inf",), "order": ("F", "C")}
_AXIS = "axis keepdims"


def _no_more(arguments: Arguments) -> int:
    return 0


@dataclass(frozen=True)
class Atom:
    """The names of its arguments are separated by spaces."""

    function: Callable[..., cp.Expression]
    required: str = "x"
    optional: str = ""
    by_name: str = ""  # An axis is never given by position, where max(x, 0) would pass for a hinge.
    entries: Callable[[Arguments], int] = _no_more  # how many it makes, if more than its arguments have
    takes_any_number: bool = False  # Its arguments are the entries of its one list.
    takes_sparse: bool = False
    dimensions: int = 0  # the fewest that x may have. cvxpy checks some only when it solves.

    def usage(self, name: str) -> str:
        required = ["x", "y", "…"] if self.takes_any_number else self.required.split()
        optional = [f"{each}=…" for each in f"{self.optional} {self.by_name}".split()]
        return f"{name}({', '.join(required + optional)})"

    def __call__(self, arguments: Arguments) -> cp.Expression:
        if self.dimensions and arguments["x"].ndim < self.dimensions:
            needed = "a matrix" if self.dimensions == 2 else "a vector or a matrix"
            raise InvalidTerm(f"needs {needed}, but its argument has the shape {arguments['x'].shape}.")
        required = self.required.split()
        optional = {name: value for name, value in arguments.items() if name not in required}
        return self.function(*(arguments[name] for name in required), **optional)


def _broadcast(arguments: Arguments) -> int:
    return broadcast_entries(*arguments.get("terms", arguments.values()))


def _pairs(arguments: Arguments) -> int:
    return math.prod(map(entries, arguments.values()))


def _stacked(arguments: Arguments) -> int:
    rows = arguments.get("blocks") or [arguments["terms"]]
    return sum(entries(term) for row in rows for term in row)


def _diagonal(arguments: Arguments) -> int:
    x = arguments["x"]
    is_vector = x.ndim < 2 or 1 in x.shape
    return (entries(x) + abs(arguments.get("k", 0))) ** 2 if is_vector else 0


def _differences(arguments: Arguments) -> int:
    """cvxpy writes each order of difference with two copies of the one before."""
    return entries(arguments["x"]) * 2 ** min(max(arguments.get("k", 1) - 1, 0), 64)


def _on_equal_shapes(atom: Callable[..., cp.Expression]) -> Callable[..., cp.Expression]:
    """cvxpy lets these atoms broadcast, and then cannot reduce them."""
    return lambda x, y: atom(*cp.Expression.broadcast(x, y))


def _reshape(x: Value, shape: tuple[int, ...], order: str = "F") -> cp.Expression:
    """cvxpy warns that its default order will change. A stored formula must keep its meaning."""
    return cp.reshape(x, shape, order=order)


def _vec(x: Value, order: str = "F") -> cp.Expression:
    return cp.vec(x, order=order)


_OF_EACH_ENTRY = "abs entr exp inv_pos log log1p logistic neg pos sqrt square xexp"
_ALONG_AN_AXIS = "log_sum_exp max min norm1 norm_inf ptp sum_squares"
_OF_THE_WHOLE = "harmonic_mean inv_prod tv"
_OF_A_MATRIX = "lambda_max lambda_min log_det normNuc sigma_max tr_inv trace upper_tri"

ATOMS: dict[str, Atom] = {
    **{name: Atom(getattr(cp, name)) for name in f"{_OF_EACH_ENTRY} {_OF_THE_WHOLE}".split()},
    **{name: Atom(getattr(cp, name), by_name=_AXIS) for name in _ALONG_AN_AXIS.split()},
    **{name: Atom(getattr(cp, name), dimensions=2) for name in _OF_A_MATRIX.split()},
    "bmat": Atom(cp.bmat, "blocks", entries=_stacked),
    "cummax": Atom(cp.cummax, by_name="axis", dimensions=1),
    "cumsum": Atom(cp.cumsum, by_name="axis", dimensions=1),
    "cvar": Atom(cp.cvar, "x beta"),
    "diag": Atom(cp.diag, optional="k", entries=_diagonal),
    "diff": Atom(cp.diff, optional="k", by_name="axis", entries=_differences),
    "dotsort": Atom(cp.dotsort, "x W", entries=_pairs),
    "geo_mean": Atom(cp.geo_mean, optional="p"),
    "hstack": Atom(cp.hstack, "terms", entries=_stacked),
    "huber": Atom(cp.huber, optional="M"),
    "kl_div": Atom(_on_equal_shapes(cp.kl_div), "x y", entries=_broadcast),
    "kron": Atom(cp.kron, "A B", entries=_pairs),
    "lambda_sum_largest": Atom(cp.lambda_sum_largest, "x k"),
    "lambda_sum_smallest": Atom(cp.lambda_sum_smallest, "x k"),
    "matrix_frac": Atom(cp.matrix_frac, "x P"),
    "maximum": Atom(lambda terms: cp.maximum(*terms), "terms", entries=_broadcast, takes_any_number=True),
    "mean": Atom(cp.mean, by_name=_AXIS, takes_sparse=True),
    "minimum": Atom(lambda terms: cp.minimum(*terms), "terms", entries=_broadcast, takes_any_number=True),
    "mixed_norm": Atom(cp.mixed_norm, optional="p q", dimensions=2),
    "norm": Atom(cp.norm, optional="p", by_name=_AXIS),
    "norm2": Atom(cp.norm2, by_name="axis"),
    "outer": Atom(cp.outer, "x y", entries=_pairs),
    "pnorm": Atom(cp.pnorm, optional="p", by_name=_AXIS),
    "quad_form": Atom(cp.quad_form, "x P"),
    "quad_over_lin": Atom(cp.quad_over_lin, "x y"),
    "rel_entr": Atom(_on_equal_shapes(cp.rel_entr), "x y", entries=_broadcast),
    "reshape": Atom(_reshape, "x shape", "order"),
    "scalene": Atom(cp.scalene, "x alpha beta"),
    "std": Atom(cp.std, by_name=f"{_AXIS} ddof"),
    "sum": Atom(cp.sum, by_name=_AXIS, takes_sparse=True),
    "sum_largest": Atom(cp.sum_largest, "x k", by_name=_AXIS),
    "sum_smallest": Atom(cp.sum_smallest, "x k", by_name=_AXIS),
    "transpose": Atom(cp.transpose),
    "var": Atom(cp.var, by_name=f"{_AXIS} ddof"),
    "vdot": Atom(cp.vdot, "x y"),
    "vec": Atom(_vec, optional="order"),
    "vstack": Atom(cp.vstack, "terms", entries=_stacked),
    # These three are operators by another name, and are read as those.
    "matmul": Atom(cp.matmul, "x y"),
    "multiply": Atom(cp.multiply, "x y"),
    "power": Atom(cp.power, "x p"),
}
OPERATOR_ATOMS = {"matmul": ast.MatMult, "multiply": ast.Mult, "power": ast.Pow}


def name_of(call: ast.Call) -> str:
    assert isinstance(call.func, ast.Name)
    return call.func.id


def arguments_of(call: ast.Call) -> dict[str, ast.expr]:
    """Of a call in a checked passage, where each has its name."""
    return {str(keyword.arg): keyword.value for keyword in call.keywords}


def bound(call: ast.Call) -> dict[str, ast.expr]:
    """The terms of a call as it was written, by the names of its atom's arguments."""
    name = name_of(call)
    atom = ATOMS[name]
    usage = f"Write {atom.usage(name)}."
    if atom.takes_any_number:
        if len(call.args) < 2 or call.keywords:
            raise InvalidTerm(
                f"must compare two or more terms. {usage} Over one term's entries, use {name[:3]}."
            )
        return {"terms": ast.copy_location(ast.List(call.args), call)}
    positional = f"{atom.required} {atom.optional}".split()
    if len(call.args) > len(positional):
        if name in ("max", "min"):
            usage = f"To compare terms entry by entry, write {name}imum(x, y). An axis is given as axis=0."
        elif positional[0] in LISTS:
            usage = f"It takes one list, as in {name}([x, y])."
        raise InvalidTerm(f"has too many arguments. {usage}")
    given = dict(zip(positional, call.args, strict=False))
    for keyword in call.keywords:
        if keyword.arg is None or keyword.arg not in [*positional, *atom.by_name.split()]:
            raise InvalidTerm(f"has an argument that {name} does not take. {usage}")
        if keyword.arg in given:
            raise InvalidTerm(f"gives {keyword.arg} twice. {usage}")
        given[keyword.arg] = keyword.value
    if missing := [each for each in atom.required.split() if each not in given]:
        raise InvalidTerm(f"lacks its argument {missing[0]}. {usage}")
    return given
