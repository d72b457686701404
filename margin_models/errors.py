"""The exceptions that users meet, and the wording that their messages share."""

import difflib
import math
import re
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """Data, a file or an argument that cannot be used. The message names the cause.

    Examples
    --------
    >>> import margin_models as mm
    >>> mm.soft_margin([[0.0], [1.0]], [0, 1], C=-1)
    Traceback (most recent call last):
    margin_models.errors.InputError: C must be positive, but -1 is negative.
    """


class UnknownArgument(InputError, TypeError):
    """Python's own error for a keyword that a function lacks is a TypeError."""


class UnsupportedError(ValueError):
    """A solver cannot take a model. The message names the solvers that can.

    Examples
    --------
    >>> import margin_models as mm
    >>> mm.solve(mm.logistic([[0.0], [1.0]], [0, 1]), solver="osqp")
    Traceback (most recent call last):
    margin_models.errors.UnsupportedError: ...logistic needs exponential cones, which OSQP cannot take...
    """


def printable(text: str) -> str:
    """A user's text with its control characters spelled out, so that it cannot steer a terminal."""
    return re.sub("[\x00-\x1f\x7f-\x9f\u202a-\u202e\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], text)


def listing(items: Iterable[object], most: int = 8) -> str:
    shown = [str(item) for item in items]
    text = ", ".join(shown[:most])
    return f"{text}, … ({len(shown)} in all)" if len(shown) > most else text


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def suggestion(word: object, known: Iterable[str]) -> str:
    by_lower_case = {name.lower(): name for name in known}
    if "," in str(word):
        return f"A list needs brackets: [{word}]."
    close = difflib.get_close_matches(str(word).lower(), by_lower_case, n=1)
    guess = f"Did you mean '{by_lower_case[close[0]]}'? " if close else ""
    return f"{guess}Choose from: {listing(by_lower_case.values(), most=24)}."


def canonical(name: object) -> str:
    """`ECOS` and `soft-margin` as the tables spell them."""
    return str(name).strip().lower().replace("-", "_").replace(" ", "_")


def look_up(what: str, name: object, table: Mapping[str, T]) -> T:
    if canonical(name) not in table:
        raise InputError(f"unknown {what} '{name}'. {suggestion(name, table)}")
    return table[canonical(name)]


def finite_number(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    return float(value)


def positive_number(name: str, value: object) -> float:
    number = finite_number(name, value)
    if number <= 0:
        raise InputError(f"{name} must be positive, but {number:g} is {'negative' if number else 'zero'}.")
    return number


def counting_number(name: str, value: object) -> int:
    number = positive_number(name, value)
    if not number.is_integer():
        raise InputError(f"{name} must be a whole number, not {number:g}.")
    return int(number)
