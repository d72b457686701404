"""The outcome of testing a claim."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ParamSpec

P = ParamSpec("P")
HOLDS = "holds"
FAILS = "fails"
DOES_NOT_APPLY = "does not apply"


@dataclass(frozen=True)
class Check:
    """The outcome of testing one claim, from `verify`, `check_theory` or `check_formulation`.

    Attributes
    ----------
    claim : str
        What was tested.
    verdict : {"holds", "fails", "does not apply"}
        The last also means that the claim could not be decided.
    explanation : str
        The reason for the verdict, in words.
    measured : dict
        The quantities behind it, by name.

    Examples
    --------
    >>> import margin_models as mm
    >>> model = mm.hard_margin([[0.0], [4.0]], [-1, 1])
    >>> mm.verify(model, mm.solve(model)).verdict
    'holds'
    """

    claim: str
    verdict: str
    explanation: str
    measured: dict[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"{self.claim}: {self.verdict}. {self.explanation}"


class DoesNotApply(Exception):
    def __init__(self, reason: str, **measured: Any) -> None:
        super().__init__(reason)
        self.measured = measured


Finding = tuple[bool, str, dict[str, Any]]  # whether it holds, why, and what was measured


def claim(statement: str) -> Callable[[Callable[P, Finding]], Callable[P, Check]]:
    def decorate(test: Callable[P, Finding]) -> Callable[P, Check]:
        @functools.wraps(test)
        def check(*arguments: P.args, **keywords: P.kwargs) -> Check:
            try:
                holds, explanation, measured = test(*arguments, **keywords)
            except DoesNotApply as reason:
                return Check(statement, DOES_NOT_APPLY, str(reason), reason.measured)
            return Check(statement, HOLDS if holds else FAILS, explanation, measured)

        check.__annotations__ = test.__annotations__ | {"return": Check}
        return check

    return decorate
