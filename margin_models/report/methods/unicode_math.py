"""A formula in the symbols in which the methods paragraph states our own objectives."""

import ast
from enum import IntEnum
from typing import NamedTuple


class _Binding(IntEnum):
    """How tightly a term holds together. Σ reaches to the end of its product."""

    RELATION = 0
    SUM = 1
    SIGMA = 2
    PRODUCT = 3
    POWER = 4
    ATOM = 5


class _Typeset(NamedTuple):
    text: str
    binding: _Binding = _Binding.ATOM

    def within(self, binding: _Binding) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


_RELATIONS = {ast.LtE: "≤", ast.GtE: "≥", ast.Eq: "=", ast.Lt: "<", ast.Gt: ">", ast.NotEq: "≠"}
_NORMS = {"1": "‖{}‖₁", "2": "‖{}‖", "'inf'": "‖{}‖∞"}
# Of one argument. Any other call stays as it was written.
_ATOMS = {
    "sum_squares": _Typeset("‖{}‖²", _Binding.POWER),
    "norm1": _Typeset("‖{}‖₁"),
    "norm2": _Typeset("‖{}‖"),
    "norm": _Typeset("‖{}‖"),
    "norm_inf": _Typeset("‖{}‖∞"),
    "abs": _Typeset("|{}|"),
    "inv_pos": _Typeset("1/({})", _Binding.PRODUCT),
    "pos": _Typeset("max(0, {})"),
}


def in_symbols(text: str) -> str:
    """Of an objective or a constraint, which `Formula.parse` has accepted."""
    return _term(ast.parse(text, mode="eval").body).text


def _term(node: ast.expr) -> _Typeset:
    match node:
        case ast.Name("lam"):
            return _Typeset("λ")
        case ast.Compare(left, relations, others):
            links = [
                f" {_RELATIONS[type(relation)]} {_term(other).within(_Binding.SUM)}"
                for relation, other in zip(relations, others, strict=True)
            ]
            return _Typeset(_term(left).within(_Binding.SUM) + "".join(links), _Binding.RELATION)
        case ast.UnaryOp(ast.USub(), operand):
            return _Typeset(f"−{_term(operand).within(_Binding.SIGMA)}", _Binding.SUM)
        case ast.BinOp(left, operator, right) if term := _operation(_term(left), operator, _term(right)):
            return term
        case ast.Call(ast.Name(atom), arguments, []):
            return _call(atom, list(map(_term, arguments)))
        case ast.BinOp() | ast.UnaryOp():
            return _Typeset(ast.unparse(node), _Binding.RELATION)
    return _Typeset(ast.unparse(node))


def _operation(left: _Typeset, operator: ast.operator, right: _Typeset) -> _Typeset | None:
    factor = left.within(_Binding.PRODUCT)
    match operator:
        case ast.Add() | ast.Sub():
            sign = "+" if isinstance(operator, ast.Add) else "−"
            return _Typeset(
                f"{left.within(_Binding.SUM)} {sign} {right.within(_Binding.SIGMA)}", _Binding.SUM
            )
        case ast.Mult():
            sign = " " if len(factor) == 1 and not right.text[0].isdigit() else " × "
            return _Typeset(f"{factor}{sign}{right.within(_Binding.SIGMA)}", _as_a_product(right))
        case ast.MatMult():
            return _Typeset(f"{factor}·{right.within(_Binding.POWER)}", _Binding.PRODUCT)
        case ast.Div():
            return _Typeset(f"{factor}/{right.within(_Binding.POWER)}", _Binding.PRODUCT)
        case ast.Pow():
            exponent = "²" if right.text == "2" else f"^{right.within(_Binding.ATOM)}"
            return _Typeset(left.within(_Binding.ATOM) + exponent, _Binding.POWER)
    return None


def _as_a_product(last_factor: _Typeset) -> _Binding:
    return _Binding.SIGMA if last_factor.binding is _Binding.SIGMA else _Binding.PRODUCT


def _call(atom: str, arguments: list[_Typeset]) -> _Typeset:
    match atom, arguments:
        case "sum", [summand]:
            return _Typeset(f"Σ {summand.within(_Binding.SIGMA)}", _Binding.SIGMA)
        case "logistic", [argument]:
            return _Typeset(f"log(1 + exp({argument.text}))")
        case "norm", [argument, order] if order.text in _NORMS:
            return _Typeset(_NORMS[order.text].format(argument.text))
        case _, [argument] if atom in _ATOMS:
            return _ATOMS[atom]._replace(text=_ATOMS[atom].text.format(argument.text))
    return _Typeset(f"{atom}({', '.join(argument.text for argument in arguments)})")
