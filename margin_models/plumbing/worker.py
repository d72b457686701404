"""An object that lives in another process, so that a call to it can be abandoned.

This uses a plain subprocess. `multiprocessing` would re-run a script that has no `__main__` guard, and
may not be used at all inside a Dask worker.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import IO, Any

import cloudpickle

_START = f"import sys; sys.path[:] = sys.argv[2:]; import {__name__} as worker; worker.serve(sys.argv[1])"
_THREAD_VARIABLES = [f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "RAYON")]


class WorkerDied(Exception):
    pass


def _read_into(messages: "queue.SimpleQueue[bytes | None]", stream: IO[bytes]) -> None:
    with stream, suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            messages.put(pickle.load(stream))
    messages.put(None)


def _send(stream: IO[bytes], message: object) -> None:
    pickle.dump(cloudpickle.dumps(message), stream)
    stream.flush()


def _end(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    process.wait()
    with suppress(OSError):
        assert process.stdin is not None
        process.stdin.close()


class _Worker:
    def __init__(self, variables: dict[str, str], preload: str = __name__) -> None:
        self.variables = variables
        command, pipe = [sys.executable, "-c", _START, preload, *sys.path], subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=os.environ | variables)
        self.stop = weakref.finalize(self, _end, self.process)
        self.replies: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        threading.Thread(target=_read_into, args=(self.replies, self.process.stdout), daemon=True).start()

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def ask(self, message: object, timeout: float | None) -> Any:
        assert self.process.stdin is not None
        try:
            with suppress(BrokenPipeError):  # The missing reply reports it.
                _send(self.process.stdin, message)
            reply = self.replies.get(timeout=timeout and min(timeout, threading.TIMEOUT_MAX))
        except BaseException as error:
            self.stop()
            raise TimeoutError if isinstance(error, queue.Empty) else error from None
        if reply is None:
            self.stop()
            raise WorkerDied(f"Its process ended with status {self.process.returncode}.")
        succeeded, value = pickle.loads(reply)
        if not succeeded:
            raise value
        return value


# Starting Python and cvxpy takes seconds, so a worker that is done waits a while for more work.
_idle: list[tuple[_Worker, threading.Timer]] = []
_idle_lock = threading.RLock()
_IDLE_SECONDS = 120


def _rest(worker: _Worker) -> None:
    timer = threading.Timer(_IDLE_SECONDS, lambda: _claim(lambda other: other is worker) and worker.stop())
    timer.daemon = True
    with _idle_lock:
        _idle.append((worker, timer))
    timer.start()


def _claim(suits: Callable[[_Worker], bool]) -> _Worker | None:
    with _idle_lock:
        for entry in [entry for entry in _idle if suits(entry[0])]:
            _idle.remove(entry)
            entry[1].cancel()
            if entry[0].alive:
                return entry[0]
    return None


def _settings() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith("MARGIN_MODELS")}


def start_ahead(module: str) -> None:
    """Have a worker import a slow module while the caller is still busy with its own."""
    _rest(_claim(lambda worker: worker.variables == _settings()) or _Worker(_settings(), module))


class RemoteObject:
    """Made by `make` in a worker process, and made again if that process has ended."""

    def __init__(self, make: Callable[[], object], threads: int | None = None) -> None:
        self.worker: _Worker | None = None
        self.make, self.abandoned = make, False
        self.variables = _settings() | (
            {} if threads is None else dict.fromkeys(_THREAD_VARIABLES, str(threads))
        )

    def start(self) -> _Worker:
        if self.abandoned:
            raise WorkerDied("It was abandoned.")
        if self.worker is None or not self.worker.alive:
            self.worker = _claim(lambda worker: worker.variables == self.variables) or _Worker(self.variables)
            try:
                self.worker.ask((None, self.make), timeout=None)
            except Exception:
                self.worker.stop()
                raise
        return self.worker

    def call(self, method: str, argument: object = None, timeout: float | None = None) -> Any:
        return self.start().ask((method, argument), timeout)

    def abandon(self) -> None:
        """End the process, from any thread. A waiting call raises WorkerDied, as do all later ones."""
        self.abandoned = True
        if self.worker is not None:
            self.worker.stop()

    def __del__(self) -> None:
        if self.worker is not None and self.worker.alive:
            _rest(self.worker)


def serve(preload: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C ends.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # A verbose solver must not print into the replies.
    requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()

    def listen() -> None:
        _read_into(requests, sys.stdin.buffer)
        os._exit(0)  # The parent is gone, so stop even in the middle of a solve.

    threading.Thread(target=listen, daemon=True).start()
    import_module(preload)
    held = None
    while (request := requests.get()) is not None:
        try:
            method, argument = pickle.loads(request)
            held = argument() if method is None else held
            _send(replies, (True, None if method is None else getattr(held, method)(argument)))
        except Exception as error:
            _send(replies, (False, error))
