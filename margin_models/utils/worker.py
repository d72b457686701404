"""An object that lives in another process, so that a call to it can be abandoned.

Each has a loky executor of its own: in a shared pool, one crash or kill would end every task. Unlike
`multiprocessing`, loky does not re-run a script that has no `__main__` guard. It kills a worker, with
whatever that has started, by psutil.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError, wait
from functools import partial
from importlib import import_module
from typing import Any

from .child_processes import end_with_us
from .panics import Panic, panics_as_errors
from .polling import SECONDS_BETWEEN_POLLS
from .user_modules import forget_users_modules

_THREAD_VARIABLES = [f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "RAYON")]
# Starting Python and cvxpy takes seconds, so a worker that is done waits a while for more work.
_IDLE_SECONDS = 120
_idle: dict[Any, tuple[dict[str, str], threading.Timer]] = {}
_lock = threading.RLock()
_held: object = None  # in a worker, its object


class WorkerDied(Exception):
    pass


def _settings() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith("MARGIN_MODELS")}


def _executor(variables: dict[str, str], preload: str = __name__) -> Any:
    from joblib.externals.loky import ProcessPoolExecutor

    with _lock:
        for executor, (its_variables, timer) in list(_idle.items()):
            if its_variables == variables:
                del _idle[executor]
                timer.cancel()
                return executor
        executor = ProcessPoolExecutor(
            max_workers=1, initializer=_settle_in, initargs=(preload,), env=variables
        )
        # A Dask worker is a daemon, which may have no children lest they outlive it. Ours do not.
        process = multiprocessing.current_process()
        was_daemon = process.daemon
        process.daemon = False
        try:
            executor.submit(int)  # The first task starts the process.
        finally:
            process.daemon = was_daemon
        for worker in list(executor._processes.values()):
            end_with_us(worker)
        return executor


def _rest(executor: Any, variables: dict[str, str]) -> None:
    def retire() -> None:
        with _lock:  # A caller may be taking it at this moment.
            was_idle = _idle.pop(executor, None) is not None
        if was_idle:
            executor.shutdown(wait=False)

    timer = threading.Timer(_IDLE_SECONDS, retire)
    timer.daemon = True
    with _lock:
        _idle[executor] = variables, timer
    timer.start()


def start_ahead(module: str) -> None:
    """Have a worker import a slow module while the caller is still busy with its own."""
    _rest(_executor(_settings(), module), _settings())


class RemoteObject:
    """Made by `make` in a worker process, and made again if that process has ended.

    `poll` is called while we wait for it, and may raise to end it.
    """

    def __init__(
        self, make: Callable[[], object], threads: int | None = None, poll: Callable[[], object] | None = None
    ) -> None:
        self.executor: Any = None
        self.make = make
        self.poll = poll
        self.abandoned = False
        self.variables = _settings()
        if threads is not None:
            self.variables |= dict.fromkeys(_THREAD_VARIABLES, str(threads))

    def start(self) -> None:
        if self.abandoned:
            raise WorkerDied("It was abandoned.")
        if self.executor is None:
            self.executor = _executor(self.variables)
            self._ask(partial(_catch_up, os.getcwd(), {**os.environ, **self.variables}), sys.path)
            self._ask(_hold, self.make)

    def call(self, method: str, argument: object = None, timeout: float | None = None) -> Any:
        self.start()
        if timeout is not None:
            timeout = min(timeout, threading.TIMEOUT_MAX)
        return self._ask(partial(_call, method), argument, timeout)

    def _ask(self, work: Callable[[Any], object], argument: object, timeout: float | None = None) -> Any:
        try:
            future = self.executor.submit(work, argument)
            while self.poll and not wait([future], SECONDS_BETWEEN_POLLS).done:
                self.poll()
            return future.result(timeout)
        except (BrokenExecutor, CancelledError) as error:
            self._stop()
            codes = str(error).partition("exit codes of the workers are {")[2].partition("}")[0]
            raise WorkerDied(f"Its process ended with {codes}." if codes else "Its process ended.") from None
        except Panic as panic:
            self._stop()
            raise WorkerDied(str(panic)) from None
        except BaseException:
            self._stop()
            raise

    def _stop(self) -> None:
        executor = self.executor
        self.executor = None
        if executor is not None:
            executor.shutdown(kill_workers=True)

    def abandon(self) -> None:
        """End the process, from any thread. A waiting call raises, as do all later ones."""
        self.abandoned = True
        self._stop()

    def __del__(self) -> None:
        if self.executor is not None and threading.main_thread().is_alive():
            _rest(self.executor, self.variables)


def _settle_in(preload: str) -> None:
    from joblib.externals.loky import process_executor

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C ends.
    os.dup2(2, 1)  # A verbose solver must not print into the parent's results.
    # loky takes a worker that grows for one that leaks, and would replace it together with our object.
    # It has no public setting for that, so tests/utils/test_private_parts.py watches these two.
    process_executor._USE_PSUTIL = False
    process_executor._MEMORY_LEAK_CHECK_DELAY = float("inf")
    import_module(preload)


def _catch_up(folder: str, variables: dict[str, str], path: list[str]) -> None:
    """While a worker waited, the caller may have changed its folder, its environment or its code."""
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    sys.path[:] = path
    sys.dont_write_bytecode = True
    forget_users_modules()


def _hold(make: Callable[[], object]) -> None:
    global _held
    with panics_as_errors():
        _held = make()


def _call(method: str, argument: object) -> object:
    with panics_as_errors():
        return getattr(_held, method)(argument)
