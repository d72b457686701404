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
import uuid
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
        self.owner: uuid.UUID | None = None
        self.replies: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        threading.Thread(target=_read_into, args=(self.replies, self.process.stdout), daemon=True).start()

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


_of_this_thread = threading.local()


def _settings() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith("MARGIN_MODELS")}


def start_ahead(module: str) -> None:
    """Have this thread's worker import a slow module while the caller is still busy with its own."""
    _of_this_thread.worker = _Worker(_settings(), module)


class RemoteObject:
    """Made by `make` in this thread's worker process, and made again if that process was replaced."""

    def __init__(self, make: Callable[[], object], threads: int | None = None) -> None:
        self.make, self.identity = make, uuid.uuid4()
        self.variables = _settings()
        if threads is not None:
            self.variables |= dict.fromkeys(_THREAD_VARIABLES, str(threads))
        self.worker: _Worker | None = None
        self.abandoned = False

    def start(self) -> _Worker:
        if self.abandoned:
            raise WorkerDied("It was abandoned.")
        worker = getattr(_of_this_thread, "worker", None)
        if worker is None or worker.process.poll() is not None or worker.variables != self.variables:
            worker = _of_this_thread.worker = _Worker(self.variables)
        self.worker = worker
        if worker.owner != self.identity:
            worker.ask((None, self.make), timeout=None)
            worker.owner = self.identity
        return worker

    def call(self, method: str, argument: object = None, timeout: float | None = None) -> Any:
        return self.start().ask((method, argument), timeout)

    def abandon(self) -> None:
        """End the process, from any thread. A call that is waiting raises WorkerDied, as do all later ones."""
        self.abandoned = True
        if self.worker is not None:
            self.worker.stop()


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
