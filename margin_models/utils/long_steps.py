"""Steps that cannot poll, such as cvxpy's reduction or a factorisation. The caller polls in their stead.

The step runs in a thread, which is left behind if the caller's poll raises, or at Ctrl-C. That thread ends at
its next line of Python, so it outlives the wait by at most one call to a library. A step must therefore
change nothing that a proof will read: its work is its return value.
"""

import ctypes
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import copy_context
from functools import partial
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

from . import clock
from .library_warnings import recorded_warnings
from .polling import SECONDS_BETWEEN_POLLS, is_limited, poll_limits
from .worker import RemoteObject

T = TypeVar("T")


def within_limits(step: Callable[[], T]) -> T:
    """With no time limit, it is a plain call."""
    return abandonable(step) if is_limited() else step()


def each_within_limits(steps: Iterator[T]) -> Iterator[T]:
    """For steps of about equal length. One that follows a quick one is not worth a thread."""
    seconds = math.inf
    with suppress(StopIteration):
        while True:
            start = clock.now()
            step = within_limits(partial(next, steps)) if seconds > SECONDS_BETWEEN_POLLS else next(steps)
            seconds = clock.now() - start
            yield step


def abandonable(step: Callable[[], T], poll: Callable[[], object] | None = None) -> T:
    """`poll` is heard beside the limits that are in force. The step's warnings are not shown."""
    poll_limits()
    thread = _StepThread(step)
    with thread.held:
        try:
            thread.start()
            while thread.wait_for_an_errand():
                _poll_all(poll)
        except BaseException:
            thread.abandon()
            raise
    if thread.error is not None:
        raise thread.error
    return thread.value


@contextmanager
def held_by_the_caller(setting: Callable[[], AbstractContextManager[object]]) -> Iterator[None]:
    """For a setting of the whole process. An abandoned step would put it back long after its solve."""
    thread = threading.current_thread()
    if not isinstance(thread, _StepThread):
        with setting():
            yield
        return
    own = thread.held.enter_context(ExitStack())
    thread.ask(partial(own.enter_context, held_by_the_caller(setting)))
    try:
        yield
    finally:
        thread.ask(own.close)


def in_another_process(step: Callable[[], T], poll: Callable[[], object] | None = None) -> T:
    """For a library that lets no other thread run. Starting the process may take a second."""
    poll_limits()
    return RemoteObject(_Runner, poll=partial(_poll_all, poll)).call("run", step)


def _poll_all(poll: Callable[[], object] | None) -> None:
    poll_limits()
    if poll:
        poll()


class _Runner:
    def run(self, step: Callable[[], T]) -> T:
        return step()


class _Abandoned(BaseException):
    pass


class _StepThread(threading.Thread, Generic[T]):
    """It is no daemon, since BLAS would free its buffers under it when Python exits."""

    value: T
    error: BaseException | None = None

    def __init__(self, step: Callable[[], T]) -> None:
        super().__init__(name="margin_models step", daemon=False)
        self.step = step
        self.context = copy_context()
        self.held = ExitStack()  # what the caller has set for the step
        self.errands: SimpleQueue[Callable[[], object] | None] = SimpleQueue()  # None is the last.
        self.ended = threading.Event()
        self.lock = threading.Lock()
        self.is_in_the_step = False
        self.is_abandoned = False

    def run(self) -> None:
        with recorded_warnings(), suppress(_Abandoned):
            with self.lock:
                self.is_in_the_step = not self.is_abandoned
            try:
                if self.is_in_the_step:
                    self.value = self.context.run(self.step)
            except BaseException as error:
                # A traceback would keep an abandoned step's arrays, and its half-closed `with` blocks.
                self.error = None if self.is_abandoned else error
            with self.lock:
                self.is_in_the_step = False
        self.ended.set()
        self.errands.put(None)

    def ask(self, errand: Callable[[], object]) -> None:
        """The caller runs it, unless it has left."""
        done = threading.Event()
        self.errands.put(errand)
        self.errands.put(done.set)
        while not (self.is_abandoned or done.wait(SECONDS_BETWEEN_POLLS)):
            pass

    def wait_for_an_errand(self) -> bool:
        """Run it, if it comes before the next poll is due. False once the step has ended."""
        try:
            errand = self.errands.get(timeout=SECONDS_BETWEEN_POLLS)
        except Empty:
            return True
        if errand is not None:
            errand()
        return errand is not None

    def abandon(self) -> None:
        if not self._ends_when_told():
            threading.Thread(target=self._insist, name="margin_models abandoned step", daemon=True).start()

    def _insist(self) -> None:
        """Python forgets what is raised in a destructor or a callback, and the step would run on."""
        while not self._ends_when_told():
            pass

    def _ends_when_told(self) -> bool:
        """Unless it is inside a library, it unwinds at once."""
        with self.lock:
            self.is_abandoned = True
            if self.is_in_the_step:
                thread = ctypes.c_ulong(self.ident or 0)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(_Abandoned))
        # One that never started has nothing to end.
        return self.ident is None or self.ended.wait(SECONDS_BETWEEN_POLLS)
