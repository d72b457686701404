"""A formula as LaTeX, in the notation of the built-in models. It needs amsmath and nothing else."""

import ast
from collections.abc import Collection, Sequence
from enum import IntEnum
from typing import NamedTuple

from . import symbols
from .atoms import ATOMS, arguments_of, name_of
from .passage import literal, subterms


class _Binds(IntEnum):
    """How tightly a term holds together. One that is looser than its place needs gets brackets."""

    RELATION = 0
    SUM = 1
    OPEN = 2  # It ends in a Σ, which would take in a factor that follows.
    PRODUCT = 3
    POWER = 4
    SUBSCRIPTED = 5
    WHOLE = 6


class _Tex(NamedTuple):
    text: str
    binds: _Binds = _Binds.WHOLE

    def at_least(self, binds: _Binds) -> str:
        return self.text if self.binds >= binds else _fenced(self.text)


_RELATIONS = {ast.LtE: r"\le", ast.GtE: r"\ge", ast.Eq: "=", ast.Lt: "<", ast.Gt: ">", ast.NotEq: r"\ne"}
_ARRAYS = ("w", "X", "y", "weights", "scores", "margins")
_TO_A_NUMBER = ("sum", "mean", "max", "min", "norm", "norm1", "norm2", "norm_inf", "pnorm", "sum_squares")
_NORMS = {"norm1": "1", "norm_inf": r"\infty", "normNuc": "*", "sigma_max": "2"}
_NORM_WORDS = {"fro": "F", "nuc": "*", "inf": r"\infty"}
_FUNCTIONS = {
    "log": r"\log",
    "max": r"\max",
    "maximum": r"\max",
    "min": r"\min",
    "minimum": r"\min",
    "log_det": r"\log \det",
    "trace": r"\operatorname{tr}",
    "lambda_max": r"\lambda_{\max}",
    "lambda_min": r"\lambda_{\min}",
}
_MOST_ON_A_LINE = 2


def typeset(
    objective: ast.expr,
    maximizes: bool,
    constraints: Sequence[ast.expr],
    arrays: Collection[str],
    stacked: bool,
) -> str:
    """`arrays` are the formula's own variables that have many entries."""
    setter = _Typesetter({*_ARRAYS, *arrays})
    sense, goal = r"\max" if maximizes else r"\min", setter.term(objective).text
    relations = [setter.relation(constraint) for constraint in constraints]
    if len(relations) > (0 if stacked else _MOST_ON_A_LINE):
        rows = r" \\ & ".join(f"{{{relation}}}" for relation in relations)
        return rf"\begin{{array}}{{ll}} {sense} & {goal} \\ \text{{subject to}} & {rows} \end{{array}}"
    subject = r" \quad \text{subject to} \quad " if relations else ""
    return rf"{sense} \; {goal}{subject}" + r", \; ".join(relations)


def _fenced(text: str, left: str = "(", right: str = ")") -> str:
    is_tall = r"\frac" in text or r"\sum" in text
    return rf"\left{left} {text} \right{right}" if is_tall else f"{left}{text}{right}"


def _norm(x: _Tex, subscript: str = "") -> _Tex:
    bars = _fenced(x.text, r"\|", r"\|")
    return _Tex(f"{bars}_{{{subscript}}}", _Binds.SUBSCRIPTED) if subscript else _Tex(bars)


def _raised(base: _Tex, exponent: str) -> _Tex:
    return _Tex(f"{base.at_least(_Binds.SUBSCRIPTED)}^{{{exponent}}}", _Binds.POWER)


def _fraction(above: str, below: str) -> _Tex:
    return _Tex(rf"\frac{{{above}}}{{{below}}}", _Binds.POWER)


def _applied(function: str, inside: str) -> _Tex:
    return _Tex(function + _fenced(inside), _Binds.POWER)


def _without_its_minus(term: ast.expr) -> ast.expr | None:
    """Python reads -a * b as (-a) * b. On paper the sign stands before the whole product."""
    match term:
        case ast.UnaryOp(ast.USub(), operand):
            return operand
        case ast.BinOp(left, ast.Mult() | ast.MatMult() as times, right):
            positive = _without_its_minus(left)
            return positive and ast.BinOp(positive, times, right)
    return None


class _Typesetter:
    def __init__(self, arrays: Collection[str]) -> None:
        self.arrays = arrays

    def relation(self, term: ast.expr) -> str:
        assert isinstance(term, ast.Compare)
        first, *others = (self.term(side).text for side in subterms(term))
        links = (f"{_RELATIONS[type(sign)]} {side}" for sign, side in zip(term.ops, others, strict=True))
        return " ".join([first, *links])

    def term(self, term: ast.expr) -> _Tex:
        match term:
            case ast.Name(name):
                symbol, subscript = symbols.name_and_subscript(name)
                return _Tex(f"{symbol}_{{{subscript}}}", _Binds.SUBSCRIPTED) if subscript else _Tex(symbol)
            case ast.Constant(int() | float() as number) if not isinstance(number, bool):
                text = symbols.number(number)
                return _Tex(text, _Binds.PRODUCT if "^" in text else _Binds.WHOLE)
            case ast.Constant(value):
                return _Tex(symbols.word(str(value)))
            case ast.UnaryOp(ast.USub(), operand):
                return _Tex(f"-{self.term(operand).at_least(_Binds.OPEN)}", _Binds.SUM)
            case ast.UnaryOp(_, operand):
                return self.term(operand)
            case ast.BinOp():
                return self._arithmetic(term)
            case ast.Compare():
                return _Tex(r"\mathbf{1}" + _fenced(self.relation(term), "[", "]"), _Binds.POWER)
            case ast.Subscript(vector, ast.Tuple([ast.Slice(None, None, None), ast.Constant(None)])):
                return self.term(vector)  # On paper a vector is a column already.
            case ast.Subscript(vector, ast.Tuple([ast.Constant(None), ast.Slice(None, None, None)])):
                return _raised(self.term(vector), r"\top")
            case ast.Subscript(array, key):
                keys = key.elts if isinstance(key, ast.Tuple) else [key]
                indices = ", ".join(map(self._index, keys))
                return _Tex(f"{self.term(array).at_least(_Binds.WHOLE)}_{{{indices}}}", _Binds.SUBSCRIPTED)
            case ast.Call():
                return self._in_symbols(term) or self._by_name(term)
        return _Tex(_fenced(self._items(term), "[", "]"))

    def _items(self, term: ast.expr) -> str:
        return ", ".join(self.term(item).text for item in subterms(term))

    def _index(self, key: ast.expr) -> str:
        if isinstance(key, ast.Slice):
            parts = [key.lower, key.upper, *([key.step] if key.step else [])]
            return ":".join(self.term(part).text if part else "" for part in parts)
        if isinstance(key, ast.Compare):
            return self.relation(key)
        return r"\cdot" if literal(key) is None else self.term(key).text

    def _arithmetic(self, term: ast.BinOp) -> _Tex:
        if isinstance(term.op, ast.Mult | ast.MatMult):
            return self._product(term)
        left, right = self.term(term.left), self.term(term.right)
        match term.op:
            case ast.Add() | ast.Sub():
                sign = "+" if isinstance(term.op, ast.Add) else "-"
                return _Tex(f"{left.text} {sign} {right.at_least(_Binds.OPEN)}", _Binds.SUM)
            case ast.Div():
                return _fraction(left.text, right.text)
            case ast.FloorDiv():
                return _Tex(rf"\left\lfloor {_fraction(left.text, right.text).text} \right\rfloor")
        return _raised(left, right.text)

    def _product(self, term: ast.BinOp) -> _Tex:
        if positive := _without_its_minus(term):
            return _Tex(f"-{self.term(positive).at_least(_Binds.OPEN)}", _Binds.SUM)
        left, right = self.term(term.left), self.term(term.right)
        # Products of the two kinds do not associate, so one inside the other keeps its brackets.
        first, second = left.at_least(_Binds.PRODUCT), right.at_least(_Binds.OPEN)
        if self._is_other_product(term.left, term):
            first = _fenced(left.text)
        if self._is_other_product(term.right, term):
            second = _fenced(right.text)
        binds = _Binds.OPEN if second == right.text and right.binds is _Binds.OPEN else _Binds.PRODUCT
        return _Tex(f"{first} {self._times(term, second)} {second}", binds)

    def _times(self, product: ast.BinOp, second: str) -> str:
        if isinstance(product.op, ast.MatMult):
            is_matrix = isinstance(product.left, ast.Name) and product.left.id[0].isupper()
            return r"\," if is_matrix else r"\cdot"
        if self._is_array(product.left) and self._is_array(product.right):
            return r"\odot"
        # Side by side, 2 and 3 would read as 23, and 2 and ½ as two and a half.
        return r"\times" if second[0].isdigit() or second.startswith(r"\frac") else r"\,"

    def _is_other_product(self, factor: ast.expr, product: ast.BinOp) -> bool:
        other = ast.Mult if isinstance(product.op, ast.MatMult) else ast.MatMult
        return isinstance(factor, ast.BinOp) and isinstance(factor.op, other)

    def _is_array(self, term: ast.expr) -> bool:
        """As far as the text shows. It only chooses between two ways to write the same product."""
        if isinstance(term, ast.Name):
            return term.id in self.arrays
        if isinstance(term, ast.Call) and name_of(term) in _TO_A_NUMBER and "axis" not in arguments_of(term):
            return False
        if isinstance(term, ast.Subscript) and isinstance(literal(term.slice), int):
            return False
        return any(map(self._is_array, subterms(term)))

    def _in_symbols(self, call: ast.Call) -> _Tex | None:
        """For the atoms that have a notation of their own."""
        given = arguments_of(call)
        if "x" not in given or "axis" in given:
            return None
        x = self.term(given["x"])
        match name_of(call):
            case "pos" | "neg" as name:
                return _Tex(f"{_fenced(x.text)}_{'+' if name == 'pos' else '-'}", _Binds.SUBSCRIPTED)
            case "abs":
                return _Tex(_fenced(x.text, "|", "|"))
            case "square":
                return _raised(x, "2")
            case "sqrt":
                return _Tex(rf"\sqrt{{{x.text}}}", _Binds.POWER)
            case "exp":
                return _raised(_Tex("e"), x.text)
            case "inv_pos":
                return _fraction("1", x.text)
            case "log1p":
                return _applied(r"\log", f"1 + {x.at_least(_Binds.OPEN)}")
            case "logistic":
                return _applied(r"\log", f"1 + e^{{{x.text}}}")
            case "log_sum_exp":
                return _Tex(rf"\log \sum e^{{{x.text}}}", _Binds.OPEN)
            case "sum":
                return _Tex(rf"\sum {x.at_least(_Binds.OPEN)}", _Binds.OPEN)
            case "transpose":
                return _raised(x, r"\top")
            case "sum_squares":
                return _raised(_norm(x), "2")
            case "quad_over_lin":
                return _fraction(_raised(_norm(x), "2").text, self.term(given["y"]).text)
            case "quad_form":
                transposed, matrix = _raised(x, r"\top"), self.term(given["P"]).at_least(_Binds.POWER)
                return _Tex(rf"{transposed.text} {matrix} \, {x.at_least(_Binds.POWER)}", _Binds.PRODUCT)
            case "norm" | "pnorm" | "norm2":
                return _norm(x, self._order(given["p"]) if "p" in given else "2")
            case "mixed_norm":
                p, q = given.get("p", ast.Constant(2)), given.get("q", ast.Constant(1))
                return _norm(x, f"{self._order(p)}, {self._order(q)}")
            case name if name in _NORMS:
                return _norm(x, _NORMS[name])
        return None

    def _order(self, p: ast.expr) -> str:
        return _NORM_WORDS.get(str(literal(p))) or self.term(p).text

    def _by_name(self, call: ast.Call) -> _Tex:
        name, given = name_of(call), arguments_of(call)
        atom = ATOMS[name]
        escaped = name.replace("_", r"\_")
        function = _FUNCTIONS.get(name, rf"\mathrm{{{escaped}}}")
        if atom.takes_any_number:
            return _applied(function, self._items(given["terms"]))
        required = atom.required.split()
        shown = [self.term(given[role]).text for role in required]
        for role, term in given.items():
            if role not in required:
                shown.append(f"{symbols.name_and_subscript(role)[0]} = {self.term(term).text}")
        return _applied(function, ", ".join(shown))
