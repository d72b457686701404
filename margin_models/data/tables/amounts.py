"""Numbers as spreadsheets show them: with a currency, a percent sign or an accountant's brackets."""

import re
from typing import NamedTuple

from ..layout import PERCENT_FORMAT

_CODES = (
    "USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|NZD|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|HUF|RUB|TRY|ZAR|KRW|SGD|HKD|"
    r"kr\.?|zł|Kč|Ft|Rs\.?|Fr\.|円|元"
)
# U+20A0 to U+20C0 is Unicode's block of currency signs, € among them.
_CURRENCY = rf"[A-Z]{{0,2}}\$|[£¥￥฿\u20a0-\u20c0]|{_CODES}"
_AMOUNT = re.compile(
    rf"""
    (?P<outer_sign>[-+(])? \s* (?P<prefix>{_CURRENCY}|%)? \s* (?P<inner_sign>[-+(])? \s*
    (?P<digits> [.,]?\d (?:[\d.,'’\s]*\d)? (?:[eE][-+]?\d+)? | - )
    \s* (?P<inner_end>[-)])? \s* (?P<suffix>{_CURRENCY}|%)? \s* (?P<outer_end>\))?
    """,
    re.VERBOSE,
)
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}


class Amount(NamedTuple):
    number: str  # with its sign, and with the marks that the cell has
    unit: str  # a currency or %. It is empty for a number that has only brackets.
    unit_leads: bool

    @property
    def is_money(self) -> bool:
        return self.unit not in ("", "%")


def unit_of_format(code: str) -> str | None:
    """The currency or percent sign that a workbook's number format shows."""
    # [$€-407] is a currency with its locale. Other brackets, and what follows _ or *, show nothing.
    code = re.sub(r"\[\$([^]-]*)[^]]*\]", r'"\1"', code)
    code = re.sub(r"\[[^]]*\]|[_*].", "", code)
    if "%" in re.sub(r'"[^"]*"|\\.', "", code):
        return PERCENT_FORMAT
    shown = re.search(rf"{_CURRENCY}|%", re.sub(r'["\\]', "", code))
    return shown[0] if shown else None


def as_amount(cell: str) -> Amount | None:
    """None for a plain number, and for any other text."""
    match = _AMOUNT.fullmatch(cell.replace("−", "-"))
    if match is None or (match["prefix"] and match["suffix"]):
        return None
    unit = match["prefix"] or match["suffix"] or ""
    signs = "".join(filter(None, match.group("outer_sign", "inner_sign", "inner_end", "outer_end")))
    if signs not in _SIGNS or not (unit or signs == "()"):
        return None
    amount = Amount(_SIGNS[signs] + match["digits"], unit, unit_leads=bool(match["prefix"]))
    if match["digits"] != "-":
        return amount
    # The accounting format shows zero as a dash.
    return amount._replace(number="0") if amount.is_money and not signs else None
