"""Numbers and lists, as a sentence has them."""

import math
import re
from collections.abc import Iterable
from typing import Any

from ..errors import listing

_MOST_LISTED = 8


def number(value: float | None, digits: int, log10: float | None = None) -> str:
    """`log10` stands in for a value beyond the range of a double."""
    if value is not None:
        if digits > 1 and 10**digits <= value < 1e5:  # 5000 reads better than 5e3.
            return f"{value:.0f}"
        return re.sub(r"e\+?(-?)0*", r"e\1", f"{value:.{digits}g}")
    if log10 is None:
        return ""
    exponent = math.floor(log10)
    mantissa = 10 ** (log10 - exponent)
    return f"{mantissa:.{min(digits, 4)}g}e{exponent}"


def relative_error(value: float | None) -> str:
    if value is not None and 0 < value < 0.1:
        return f"{value:.0e}".replace("e-0", "e-")
    return number(value, digits=1)


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    # The thresholds are where rounding carries into the next digit.
    if seconds < 0.00995:
        return f"{1e3 * seconds:.1f}ms"
    if seconds < 0.9995:
        return f"{1e3 * seconds:.0f}ms"
    return f"{seconds:.1f}s" if seconds < 100 else f"{seconds:.0f}s"


def joined(items: Iterable[object], word: str = "and", most: int = _MOST_LISTED) -> str:
    """As in "a, b and c", with each named once."""
    texts = list(dict.fromkeys(map(str, items)))
    if not 1 < len(texts) <= most:
        return listing(texts, most)
    return f"{', '.join(texts[:-1])} {word} {texts[-1]}"


def written(value: object, digits: int = 4) -> str:
    """A setting's value."""
    return number(value, digits) if isinstance(value, float) else str(value)


def span(values: Iterable[Any], digits: int = 3) -> str:
    """One value, the ends of several numbers, or several words."""
    distinct = list(values)
    if all(isinstance(value, int | float) and not isinstance(value, bool) for value in distinct):
        ends = (written(end, digits) for end in (min(distinct), max(distinct)))
        return joined(ends, "to")
    return joined((written(value, digits) for value in distinct), "or")


def sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."
