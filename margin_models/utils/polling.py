"""Time limits and Ctrl-C, for code that has no monitor to ask, such as one long product with a kernel."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType

SECONDS_BETWEEN_POLLS = 0.05  # of a caller that only waits
_polls: ContextVar[dict[str, Callable[[], None]]] = ContextVar("polls")
# What the handler of Ctrl-C has raised. Every thread sees it, so that those of a pool stop too.
_interrupts: list[BaseException] = []


@contextmanager
def polling(name: str, poll: Callable[[], None]) -> Iterator[None]:
    """`poll` raises when its time is up. It takes the place of an outer one of the same name."""
    token = _polls.set(_polls.get({}) | {name: poll})
    try:
        yield
    finally:
        _polls.reset(token)


def is_limited() -> bool:
    return bool(_polls.get({}))


def poll_limits() -> None:
    if _interrupts:
        raise _interrupts[0]
    for poll in _polls.get({}).values():
        poll()


@contextmanager
def insisting_on_ctrl_c() -> Iterator[None]:
    """It is raised again at each poll, and at the end, in case something has swallowed it.

    Python raises it in whatever code runs next. If that is a callback from a library, such as Numba's
    compiler, or a destructor, it is printed and forgotten.
    """
    handler = signal.getsignal(signal.SIGINT)
    is_main = threading.current_thread() is threading.main_thread()
    if not (is_main and callable(handler)) or isinstance(handler, _Remembering):
        yield
        return
    signal.signal(signal.SIGINT, _Remembering(handler))
    try:
        yield
        if _interrupts:
            raise _interrupts[0]
    finally:
        signal.signal(signal.SIGINT, handler)
        _interrupts.clear()


class _Remembering:
    def __init__(self, handler: Callable[[int, FrameType | None], object]) -> None:
        self.handler = handler

    def __call__(self, number: int, frame: FrameType | None) -> None:
        try:
            self.handler(number, frame)
        except BaseException as interrupt:
            _interrupts.append(interrupt)
            raise
