"""From text to a syntax tree. Slips that Python's parser would explain badly are explained here."""

import ast
import re
import sys
import unicodedata
import warnings

import numpy as np

from ....utils import limits
from .grammar import checked
from .passage import FormulaError, Passage, Place, quoted, subterms

_STRING = re.compile(r""""[^"]*"|'[^']*'""")
_TYPED_AS = {
    **dict.fromkeys("−–—‐‑", "-"),
    **dict.fromkeys("×·⋅∗⊙", "*"),
    **dict.fromkeys("≤⩽≦", "<="),
    **dict.fromkeys("≥⩾≧", ">="),
    **dict.fromkeys("“”‘’", '"'),
    **dict.fromkeys("‖∥", "norm(x)"),
    **dict.fromkeys("∑", "sum(x)"),
    "²": "** 2",
    "³": "** 3",
    "½": "0.5",
    "÷": "/",
    "√": "sqrt(x)",
    "∞": "inf",
    "₊": "pos(x)",
    "^": "**",
    "%": "x - k * (x // k)",
}
_SLIPS = {
    r"\blambda\b": "has the word lambda, which Python reserves. Write lam.",
    r"#": "has a comment inside it. Put comments outside the formula's text.",
    r"\\|\$": "looks like LaTeX. Write atoms, as in sum_squares(w) / 2 + C * sum(pos(1 - margins)).",
    r"=<|=>": "has its inequality misspelt. Write <= or >=.",
    r"[&|~]": (
        "has one of & | ~, which formulas lack. Write abs(x) or norm(x) for bars, and multiply masks to "
        "combine them, as in (y == 1) * (z == 0)."
    ),
}
# These are tried only on text that does not parse.
_GUESSES = {
    r"(?i)^(min|max)(imi[sz]e)?\b\s*[^\s(]|\bsubject to\b|\bs\.t\.": (
        "Give the objective and the constraints apart, under the keys `minimize` and `subject_to`."
    ),
    r"(?<![<>=!])=(?!=)(?![^(]*\))": "An equality is written ==. A formula has no assignments.",
    r"[\w)\]] +[\w(]|\b\d+[^\W\deE]|\)\w": "A product needs its *, and a matrix product its @.",
}


def one_line(written: object, place: Place) -> str:
    """The text of a string or a number."""
    if isinstance(written, int | float | np.integer | np.floating) and not isinstance(written, bool):
        number = int(written) if isinstance(written, int | np.integer) else float(written)
        if not abs(number) <= sys.float_info.max:
            raise FormulaError("a number in a formula must be finite, and less than 1e308.", place)
        return repr(number)
    if not isinstance(written, str):
        found = "nothing" if written is None else f"a {type(written).__name__}"
        if isinstance(written, list | dict):
            found += ". In YAML, put quotes around text that starts with a bracket or has a colon"
        raise FormulaError(f"this part of a formula must be text, but it is {found}.", place)
    if len(written) > limits.FORMULA_CHARACTERS:
        raise FormulaError(
            f"{quoted(written)} has {len(written):,} characters, past the limit of "
            f"{limits.FORMULA_CHARACTERS:,}.",
            place,
        )
    return " ".join(filter(None, (line.strip() for line in written.replace("\t", " ").splitlines())))


def open_brackets(text: str) -> int:
    """Negative if more are closed than opened."""
    code = _STRING.sub("", text)
    return sum(map(code.count, "([")) - sum(map(code.count, ")]"))


def parsed(text: str, place: Place) -> Passage:
    """Of one line. The passage has only what the language allows."""
    if slip := _slip(text):
        raise FormulaError(f"{quoted(text)} {slip}" if text else slip, place)
    too_deep = FormulaError(
        f"{quoted(text)} is nested too deeply: the limit is {limits.FORMULA_DEPTH} levels, and each operator "
        "in a row is one.",
        place,
    )
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text, mode="eval").body
    except (RecursionError, MemoryError):
        raise too_deep from None
    except SyntaxError as error:
        if _bracket_depth(text) > limits.FORMULA_DEPTH:
            raise too_deep from None
        raise FormulaError(f"{quoted(text)} cannot be read. {_guess(text, error)}", place) from None
    if _is_too_deep(tree):
        raise too_deep
    return checked(Passage(text, place, tree))


def _slip(text: str) -> str | None:
    if not text:
        return "this part of the formula is empty."
    code = _STRING.sub('""', text)
    for character in code:
        if character in _TYPED_AS:
            return f"has the sign {character}, which formulas lack. Write {_TYPED_AS[character]} instead."
    for character in [*code, *(each for each in text if not each.isprintable())]:
        if not (character.isprintable() and (character.isascii() or f"a{character}".isidentifier())):
            name = unicodedata.name(character, "unprintable").lower()
            return f"has the character U+{ord(character):04X} ({name}), which formulas lack. Type it anew."
    return next((slip for pattern, slip in _SLIPS.items() if re.search(pattern, code)), None)


def _guess(text: str, error: SyntaxError) -> str:
    if surplus := open_brackets(text):
        return "A bracket is never closed." if surplus > 0 else "A bracket is closed that was never opened."
    code = _STRING.sub('""', text)
    for pattern, guess in _GUESSES.items():
        if re.search(pattern, code):
            return guess
    rest = text[error.offset - 1 :] if error.offset else ""
    return f"It goes wrong at {quoted(rest)}." if rest else "It ends too soon."


def _bracket_depth(text: str) -> int:
    depth = deepest = 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        deepest = max(deepest, depth)
    return deepest


def _is_too_deep(tree: ast.expr) -> bool:
    level = [tree]
    for _ in range(limits.FORMULA_DEPTH):
        level = [inner for term in level for inner in subterms(term)]
    return bool(level)
