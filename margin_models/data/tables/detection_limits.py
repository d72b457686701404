"""Cells such as <0.5, which say only that a measurement is past what could be measured."""

import re
from collections.abc import Collection

_BELOW = "<≤≦⩽＜"
_SIGN = rf"=?(?P<sign>[{_BELOW}>≥≧⩾＞])=?\s*"
_NUMBER = r"[-+−]?[.,]?\d(?:[\d.,]*\d)?(?:e[-+]?\d+)?"
_NAME = r"[LU]?LO[DQR]|[MIL]?[DQR]L|PQL|L[DQ]|[BN]G|(?:detection )?limit"
_LIMIT = re.compile(rf"{_SIGN}(?P<bound>{_NUMBER}|{_NAME})\s*(?P<unit>[^<>]*)", re.IGNORECASE)
_NOT_DETECTED = re.compile(rf"n\.?d\.?|b[dq]l|blo?[dq]|not detected|trace|below (?:{_NAME})", re.IGNORECASE)
_QUANTITY = re.compile(rf"{_NUMBER}\s*(?P<unit>.*)", re.IGNORECASE)
_MOST_COUNTS = 12


def is_bare_limit(text: str) -> bool:
    """With no unit, so that <=50K is none."""
    match = _LIMIT.fullmatch(text)
    return match is not None and not match["unit"]


def is_limit(text: str) -> bool:
    return bool(_LIMIT.fullmatch(text) or _NOT_DETECTED.fullmatch(text))


def are_censored(texts: Collection[str]) -> bool:
    """Whether a column's distinct cells are measurements and limits, not bands such as <30, 30-40, >40."""
    signed = [match for text in texts if (match := _LIMIT.fullmatch(text))]
    rest = [text for text in texts if not is_limit(text)]
    if len(rest) == len(texts):
        return False
    units = {"", *(match["unit"] for match in signed)}
    measured = sum(bool((match := _QUANTITY.fullmatch(text)) and match["unit"] in units) for text in rest)
    if rest:
        # Words such as "invalid" may stand beside measurements. Ranges such as 30-40 do not.
        rivals = [text for text in rest if not signed or re.search(r"\d", text)]
        return 2 * measured > len(rivals)
    below = {match["bound"] for match in signed if match["sign"] in _BELOW}
    above = {match["bound"] for match in signed if match["sign"] not in _BELOW}
    return bool(signed) and below.isdisjoint(above)


def could_be_bands(texts: Collection[str]) -> bool:
    """As 1, 2 and >2 could."""
    return 1 < len(texts) <= _MOST_COUNTS and not any(re.search(r"\d[.,]\d", text) for text in texts)
