"""Time limits that reach code which has no monitor to ask, such as one long product with a kernel."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_polls: ContextVar[dict[str, Callable[[], None]]] = ContextVar("polls")


@contextmanager
def polling(name: str, poll: Callable[[], None]) -> Iterator[None]:
    """`poll` raises when its time is up. It takes the place of an outer one of the same name."""
    token = _polls.set(_polls.get({}) | {name: poll})
    try:
        yield
    finally:
        _polls.reset(token)


def poll_limits() -> None:
    for poll in _polls.get({}).values():
        poll()
