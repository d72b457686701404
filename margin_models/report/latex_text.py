"""Any text as LaTeX that pdflatex sets as text, with a bound on its width in the standard fonts."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

from ..errors import printable
from ..formulations.custom.formula.symbols import greek_command

FOREIGN = r"\foreignletter"
# An engine that reads Unicode gets the character. pdflatex has no font for it, and shows its number.
FOREIGN_DEFINITION = rf"\providecommand{{{FOREIGN}}}[2]{{\ifdefined\Uchar#1\else[U+#2]\fi}}%"

_MATH = {
    "±": r"\pm", "×": r"\times", "·": r"\cdot", "÷": r"\div", "−": "-", "≤": r"\le", "≥": r"\ge",
    "≠": r"\ne", "≈": r"\approx", "∞": r"\infty", "→": r"\to", "←": r"\gets", "‖": r"\|", "ℓ": r"\ell",
    "†": r"^\dagger", "°": r"^\circ", "′": "'", "√": r"\surd", "½": r"\frac12", "∑": r"\Sigma",
    "ε": r"\varepsilon", "ϵ": r"\epsilon", "ς": r"\varsigma", "\N{GREEK SMALL LETTER OMICRON}": "o",
}  # fmt: skip
_COMMANDS = {
    "\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "<": "textless", ">": "textgreater",
    "|": "textbar", "`": "textasciigrave", "…": "dots", "–": "textendash", "—": "textemdash",
    "‘": "textquoteleft", "’": "textquoteright", "“": "textquotedblleft", "”": "textquotedblright",
    "ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "ı": "i",
    "£": "pounds", "€": "texteuro", "§": "S", "©": "copyright", "¿": "textquestiondown",
}  # fmt: skip
# LaTeX's default encoding lacks these, and the ogonek.
_IN_T1 = {
    '"': "textquotedbl", "«": "guillemotleft", "»": "guillemotright",
    "þ": "th", "Þ": "TH", "ð": "dh", "Ð": "DH", "đ": "dj", "Đ": "DJ",
}  # fmt: skip
_T1 = r"\fontencoding{T1}\selectfont"
_SPELLINGS = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    **{mark: f"{{{mark}}}" for mark in "[*"},  # After the end of a line they would be its arguments.
    **{character: f"${math}$" for character, math in _MATH.items()},
    **{character: f"\\{command}{{}}" for character, command in _COMMANDS.items()},
    **{character: f"{{{_T1}\\{command}}}" for character, command in _IN_T1.items()},
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", "ABEZHIKMNOPTX", strict=True)),
}
_ABOVE = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c", "`'^~=u.\"rHv", strict=True)
)
_BELOW = {"\u0323": "d", "\u0326": "textcommabelow", "\u0327": "c", "\u0331": "b"}
_OGONEK = "\u0328"
_SCRIPTS = {"<super>": "textsuperscript", "<sub>": "textsubscript"}

# In ems, the widest of each class in Computer Modern. Every other character is within `_WIDEST`.
_WIDTHS = {
    **dict.fromkeys("il.,:;!'[]", 0.28),
    **dict.fromkeys(" fjrst()-I", 0.4),
    **dict.fromkeys("0123456789acegoz*/$_{}", 0.5),
    **dict.fromkeys("bdhknpquvxyJSλγ°", 0.59),
    **dict.fromkeys("wABCDEFGHKLNOPQRTUVXYZ+=<>&±×", 0.8),
    **dict.fromkeys("m%#", 0.84),
    "…": 1.4,
}
_WIDEST = 1.2
_WIDTH_OF_A_CODE = 5.8  # as in [U+1FAAA]
_BOLD = 1.17
_WIDTH_OF_A_POWER = 1.2  # more than that of the e which it replaces


class Typeset(NamedTuple):
    latex: str
    width: float  # in ems, at the most

    def in_bold(self) -> "Typeset":
        return Typeset(rf"{{\boldmath\bfseries {self.latex}}}", _BOLD * self.width)


@cache
def _spelled(character: str) -> str | None:
    """None if pdflatex has no way to show it."""
    if character in _SPELLINGS or character.isascii():
        return _SPELLINGS.get(character, character)
    if command := greek_command(character):
        return f"${command}$"
    base, *marks = list(unicodedata.normalize("NFKD", character))
    if marks:
        return _accented(base, marks)
    plain = _spelled(base) if base != character else None
    script = _SCRIPTS.get(unicodedata.decomposition(character).partition(" ")[0])
    return f"\\{script}{{{plain}}}" if plain and script else plain


def _accented(letter: str, marks: list[str]) -> str | None:
    if not (letter.isascii() and letter.isalpha()):
        return None
    if marks == [_OGONEK]:
        return rf"{{{_T1}\k{{{letter}}}}}"
    above = [_ABOVE[mark] for mark in marks if mark in _ABOVE]
    below = [_BELOW[mark] for mark in marks if mark in _BELOW]
    if len(above) > 1 or len(above + below) < len(marks):
        return None
    text = f"\\{letter}" if above and letter in "ij" else letter
    for accent in above + below:
        text = f"\\{accent}{{{text}}}"
    return text


@cache
def _glyph(character: str) -> Typeset:
    if spelled := _spelled(character):
        return Typeset(spelled, _WIDTHS.get(character, _WIDEST))
    code = f"{ord(character):04X}"
    if not character.isprintable():
        return Typeset(f"{{[}}U+{code}]", _WIDTH_OF_A_CODE)
    return Typeset(f"{FOREIGN}{{{character}}}{{{code}}}", _WIDTH_OF_A_CODE)


def _width(text: str) -> float:
    return sum(_glyph(character).width for character in text)


def _as_text(text: str) -> Typeset:
    latex = "".join(_glyph(character).latex for character in text)
    return Typeset(re.sub(r"([-',])(?=\1)", r"\1{}", latex), _width(text))  # Two would make one sign.


def as_numbers(text: str) -> Typeset:
    """With true minus signs and powers of ten."""

    def power(match: re.Match[str]) -> str:
        factor = "" if match[1] == "1" else rf"{match[1]}{{\cdot}}"
        return f"${factor}10^{{{match[2]}}}$"

    plain = _as_text(printable(text))
    latex, powers = re.subn(r"([\d.]+)e(-?\d+)", power, plain.latex)
    latex, signs = re.subn(r"(?<![^ (])-(?=[\d$])", "$-$", latex)
    latex, units = re.subn(r"(?<=\d)(?=m?s)", r"\\,", latex)  # a thin space before the unit of a time
    return Typeset(latex, plain.width + _WIDTH_OF_A_POWER * powers + _WIDTHS["-"] * (signs + units))


def wrapped(text: str, room: float) -> list[Typeset]:
    """In lines of at most this many ems. A word is cut only if it is longer than a line."""
    lines = [""]
    for word in unicodedata.normalize("NFC", printable(text)).split():
        if lines[-1] and _width(f"{lines[-1]} {word}") <= room:
            lines[-1] += f" {word}"
            continue
        for place, character in enumerate(word):
            if lines[-1] and (place == 0 or _width(lines[-1] + character) > room):
                lines.append("")
            lines[-1] += character
    return list(map(_as_text, lines))
