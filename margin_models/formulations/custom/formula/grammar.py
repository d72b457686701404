"""Which syntax trees are formulas. Whatever is not listed here is refused."""

import ast
import difflib
import math
import sys
from dataclasses import replace

from ....errors import listing
from .atoms import ATOMS, LISTS, OPERATOR_ATOMS, WORDS, bound, name_of
from .operands import InvalidTerm
from .passage import Passage

_OPERATORS = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Pow, ast.MatMult)
_COMPARISONS = (ast.LtE, ast.GtE, ast.Eq, ast.Lt, ast.Gt, ast.NotEq)
_MODULES = ("cp", "cvx", "cvxpy", "np", "numpy", "math")
# What people call that is no atom, and is not spelt like the atom that they want.
_INSTEAD = {
    "hinge": "pos(1 - margins)",
    "relu": "pos(x)",
    "softplus": "logistic(x)",
    "ln": "log(x)",
    "dot": "x @ y",
    "len": "n or d, or count with a mask, as in sum(y == 1)",
    "average": "mean(x)",
    "concatenate": "hstack([x, y])",
    "where": "a product with a mask, as in (y == 1) * x",
    "ones": "a plain number, which is repeated as needed",
    "zeros": "a plain number, which is repeated as needed",
    "Variable": "its name and size under `variables`",
}


def checked(passage: Passage) -> Passage:
    """In one spelling: `inf` is a number, `multiply` and its like are operators, and arguments have names."""
    return replace(passage, tree=_Checker(passage).term(passage.tree))


class _Checker:
    def __init__(self, passage: Passage) -> None:
        self.passage = passage

    def term(self, term: ast.expr) -> ast.expr:
        try:
            return ast.copy_location(self._rebuilt(term), term)
        except InvalidTerm as unfit:
            raise self.passage.fault(term, str(unfit)) from None

    def _rebuilt(self, term: ast.expr) -> ast.expr:
        match term:
            case ast.Name():
                # Python folds look-alike letters into one, but the keys of `params` are not folded.
                name = self.passage.source(term)
                return ast.Constant(math.inf) if name == "inf" else ast.Name(name)
            case ast.Constant(int() | float() as number) if not isinstance(number, bool):
                if number > sys.float_info.max:
                    raise InvalidTerm("is too large: a number must be less than 1e308.")
                return term
            case ast.UnaryOp(ast.UAdd() | ast.USub() as sign, operand):
                return ast.UnaryOp(sign, self.term(operand))
            case ast.BinOp(left, operator, right) if isinstance(operator, _OPERATORS):
                return ast.BinOp(self.term(left), operator, self.term(right))
            case ast.Compare(left, signs, others) if all(isinstance(sign, _COMPARISONS) for sign in signs):
                first, *rest = (side if _is_word(side) else self.term(side) for side in (left, *others))
                return ast.Compare(first, signs, rest)
            case ast.List(items) | ast.Tuple(items):
                return type(term)([self.term(item) for item in items])
            case ast.Subscript(array, ast.Tuple(keys) as key):
                indices = ast.copy_location(ast.Tuple([self._index(each) for each in keys]), key)
                return ast.Subscript(self.term(array), indices)
            case ast.Subscript(array, key):
                return ast.Subscript(self.term(array), self._index(key))
            case ast.Call(ast.Name(name)) if name in ATOMS:
                return self._call(term)
        raise InvalidTerm(_refusal(term))

    def _index(self, key: ast.expr) -> ast.expr:
        match key:
            case ast.Constant(None):
                return key
            case ast.Slice(lower, upper, step):
                parts = (part and self.term(part) for part in (lower, upper, step))
                return ast.copy_location(ast.Slice(*parts), key)
        return self.term(key)

    def _call(self, call: ast.Call) -> ast.expr:
        name = name_of(call)
        given = {role: self._argument(role, term) for role, term in bound(call).items()}
        if name in OPERATOR_ATOMS:
            left, right = (given[role] for role in ATOMS[name].required.split())
            if _is_word(right):
                raise InvalidTerm("needs a number as its exponent.")
            return ast.BinOp(left, OPERATOR_ATOMS[name](), right)
        return ast.Call(call.func, [], [ast.keyword(role, term) for role, term in given.items()])

    def _argument(self, role: str, term: ast.expr) -> ast.expr:
        match term:
            case ast.Constant(str() as word) if role in WORDS:
                if word not in WORDS[role]:
                    words = listing(f'"{each}"' for each in WORDS[role])
                    raise InvalidTerm(f"has an unknown word as {role}. The words are {words}.")
                return term
            case ast.Constant(None) if role == "axis":
                return term
            case ast.Constant(bool()) if role == "keepdims":
                return term
        if role in LISTS:
            rows = [term, *(getattr(term, "elts", []) if role == "blocks" else [])]
            if not all(isinstance(row, ast.List | ast.Tuple) and row.elts for row in rows):
                example = "[[A, B], [C, D]]" if role == "blocks" else "[x, y]"
                raise InvalidTerm(f"needs a list of terms, such as {example}.")
        return self.term(term)


def _is_word(term: ast.expr) -> bool:
    return isinstance(term, ast.Constant) and isinstance(term.value, str)


def _refusal(term: ast.expr) -> str:
    match term:
        case ast.Call(ast.Name(name)):
            return f"calls {name}, which is not an atom. {_other_atom(name)}"
        case ast.Call(ast.Attribute() as attribute):
            return _refusal(attribute)
        case ast.Call():
            return "calls something that is not an atom. A product needs its *."
        case ast.Attribute(ast.Name(module), name) if module in _MODULES:
            advice = f"Write {name} alone." if name in (*ATOMS, "inf") else _other_atom(name)
            return f"has the prefix `{module}.`, which a formula does not use. {advice}"
        case ast.Attribute(_, "T"):
            return "has an attribute, which a formula cannot. Write transpose(x). A vector needs none."
        case ast.Attribute(_, name):
            advice = f"Write {name}(x)." if name in ATOMS else "The sizes of the data are n and d."
            return f"has an attribute, which a formula cannot. {advice}"
        case ast.ListComp() | ast.GeneratorExp() | ast.SetComp() | ast.DictComp():
            return "is a loop, which a formula cannot have. Atoms act on all entries, as in sum(pos(x))."
        case ast.BoolOp():
            return "joins terms by a word. List constraints one by one, and multiply masks to combine them."
        case ast.Constant(str()):
            return 'is text, which can only be a setting, as in norm(w, "inf"), or be compared with a column.'
    return "is not allowed. A formula has names, numbers, atoms, + - * / // ** @, indexing, and <= >= ==."


def _other_atom(name: str) -> str:
    if name in _INSTEAD:
        return f"Write {_INSTEAD[name]}."
    if close := difflib.get_close_matches(name.lower(), ATOMS, n=1):
        return f"Did you mean '{close[0]}'?"
    return "A product needs its *. The atoms are cvxpy's, such as pos, logistic, norm, sum and maximum."
