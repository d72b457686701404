"""Names, numbers and words in LaTeX. Only ASCII letters and digits pass as they are."""

import math
import re
import unicodedata

_SMALL = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau"
_CAPITAL = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
_GREEK = {name: rf"\{name}" for name in f"{_SMALL} upsilon phi chi psi omega {_CAPITAL}".split()}
_GREEK |= {"lam": r"\lambda", "eps": r"\varepsilon"}
_ACCENTS = {"\u0300": "grave", "\u0301": "acute", "\u0302": "hat", "\u0303": "tilde", "\u0308": "ddot"}
_PUNCTUATION = {"_": r"\_", " ": r"\;", ".": ".", "-": r"\text{-}"}


def name_and_subscript(name: str) -> tuple[str, str]:
    """`rho_1` and `rho1` are ρ with the subscript 1. A longer word has none."""
    parts = re.fullmatch(r"([^\W\d_]+)(?:_(\w+)|([0-9]+))", name)
    if parts and (len(parts[1]) == 1 or parts[1] in _GREEK):
        return _symbol(parts[1]), _symbol(parts[2] or parts[3])
    return _symbol(name), ""


def _symbol(name: str) -> str:
    if name in _GREEK:
        return _GREEK[name]
    is_plain = name.isascii() and name.isalnum() and (len(name) == 1 or name.isdigit())
    return name if is_plain else word(name)


def word(text: str) -> str:
    return rf"\mathrm{{{''.join(map(_character, text))}}}" if text else r"\emptyset"


def _character(character: str) -> str:
    if character in _PUNCTUATION:
        return _PUNCTUATION[character]
    base, *marks = list(unicodedata.normalize("NFKD", character))
    is_latin = base.isascii() and base.isalnum()
    if is_latin and not marks:
        return base
    if is_latin and len(marks) == 1 and marks[0] in _ACCENTS:
        return rf"\{_ACCENTS[marks[0]]}{{{base}}}"
    if not marks and (command := greek_command(base)):
        return f"{{{command}}}"
    return rf"\text{{[U+{ord(character):04X}]}}"  # Plain pdflatex has no other letters.


def greek_command(character: str) -> str | None:
    greek = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(character, ""))
    if not greek:
        return None
    letter = greek[2].lower().replace("lamda", "lambda")
    return _GREEK.get(letter if greek[1] == "SMALL" else letter.title())


def number(value: float) -> str:
    if value == math.inf:
        return r"\infty"
    digits, _, exponent = repr(float(value)).partition("e")
    digits = digits.removesuffix(".0")
    if not exponent:
        return digits
    power = f"10^{{{int(exponent)}}}"
    return power if digits == "1" else rf"{digits} \times {power}"
