"""One piece of a formula's text, and the error that points into it."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from ....errors import InputError, printable

Place = tuple[str | int, ...]
_LONGEST_QUOTE = 80


class FormulaError(InputError):
    """A fault in a formula's text.

    `place` leads to it in the written form: () for a bare string, or else keys and positions, such as
    ("subject_to", 1).
    """

    def __init__(self, message: str, place: Place = ()) -> None:
        super().__init__(printable(message))
        self.place = place


class NotDCPError(FormulaError):
    """A formula that is well formed, and not convex by cvxpy's rules."""


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else f"{text[: _LONGEST_QUOTE - 1]}…"


def quoted(text: str) -> str:
    visible = (each if each.isprintable() else ascii(each)[1:-1] for each in shortened(text))
    return f"`{''.join(visible)}`"


@dataclass(frozen=True)
class Passage:
    """An objective, a constraint or a variable's size, on one line."""

    text: str
    place: Place
    tree: ast.expr

    def source(self, term: ast.expr) -> str:
        return self.text.encode()[term.col_offset : term.end_col_offset].decode()

    def fault(self, term: ast.expr, predicate: str) -> FormulaError:
        """The term is the subject of the message."""
        return FormulaError(f"{quoted(self.source(term))} {predicate}", self.place)

    def names(self) -> list[str]:
        """Those that stand for values, in order of appearance."""
        found = [term for term in terms_of(self.tree) if isinstance(term, ast.Name)]
        return [name.id for name in sorted(found, key=lambda name: name.col_offset)]


def subterms(term: ast.expr) -> list[ast.expr]:
    """The terms directly inside one. An atom's name is not a term."""
    if isinstance(term, ast.Call):
        return [*term.args, *(keyword.value for keyword in term.keywords)]
    return [child for child in ast.iter_child_nodes(term) if isinstance(child, ast.expr)]


def terms_of(tree: ast.expr) -> Iterator[ast.expr]:
    yield tree
    for term in subterms(tree):
        yield from terms_of(term)


def literal(term: ast.expr | None) -> object:
    """The value of a number or word that is written out, with its sign. For anything else, the term."""
    match term:
        case ast.Constant(value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return -number
    return term
