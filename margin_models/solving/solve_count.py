"""Counting the answers that a piece of the user's code is given, and how many of them are certified.

The count follows the code into the threads that it starts. It cannot follow it into another process.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, wraps
from typing import ParamSpec, TypeVar
from weakref import WeakKeyDictionary

from ..results.result import Result

P = ParamSpec("P")
Answers = TypeVar("Answers", bound=Result | list[Result])

# Where each thread notes whether its answers are certified. Appending to a list needs no lock.
_verdicts: WeakKeyDictionary[threading.Thread, list[bool] | None] = WeakKeyDictionary()
_of_this_thread = threading.local()


@dataclass
class SolveCount:
    solves: int = 0
    certified: int = 0

    @property
    def uncertified(self) -> int:
        return self.solves - self.certified

    def __add__(self, other: "SolveCount") -> "SolveCount":
        return SolveCount(self.solves + other.solves, self.certified + other.certified)


@contextmanager
def counting_into(count: SolveCount) -> Iterator[None]:
    """Add the block's solves to `count`, even if it raises."""
    _let_threads_inherit()
    # A thread's counts share one list, since a pool that one of them starts may also work for the next.
    verdicts = vars(_of_this_thread).setdefault("verdicts", [])
    start = len(verdicts)
    try:
        with _noting_in(verdicts):
            yield
    finally:
        own = verdicts[start:]
        del verdicts[start:]
        count.solves += len(own)
        count.certified += sum(own)


@contextmanager
def not_counting() -> Iterator[None]:
    with _noting_in(None):
        yield


def counted_as_solves(solve: Callable[P, Answers]) -> Callable[P, Answers]:
    """Each Result that `solve` returns counts once. What was solved on the way to it does not."""

    @wraps(solve)
    def counted_solve(*args: P.args, **kwargs: P.kwargs) -> Answers:
        with not_counting():
            answers = solve(*args, **kwargs)
        if (verdicts := _verdicts.get(threading.current_thread())) is not None:
            results = answers if isinstance(answers, list) else [answers]
            verdicts.extend([result.certified for result in results])
        return answers

    return counted_solve


@contextmanager
def _noting_in(verdicts: list[bool] | None) -> Iterator[None]:
    thread = threading.current_thread()
    outer = _verdicts.get(thread)
    _verdicts[thread] = verdicts
    try:
        yield
    finally:
        _verdicts[thread] = outer


@cache
def _let_threads_inherit() -> None:
    """Python keeps no record of which thread started which, and passes no context on to a new one."""
    start = threading.Thread.start

    @wraps(start)
    def start_and_inherit(self: threading.Thread) -> None:
        if (verdicts := _verdicts.get(threading.current_thread())) is not None:
            _verdicts[self] = verdicts
        start(self)

    threading.Thread.start = start_and_inherit  # type: ignore[method-assign]
