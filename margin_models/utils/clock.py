"""The clock by which solves are timed and limited. It stands still while Numba loads or compiles.

There is one for all threads, since those that do not compile are waiting for the one that does.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_lock = threading.Lock()
_stops = 0  # that are in force
_stopped_at = 0.0
_left_out = 0.0


def now() -> float:
    with _lock:
        return (_stopped_at if _stops else time.perf_counter()) - _left_out


@contextmanager
def stopped() -> Iterator[None]:
    global _stops, _stopped_at, _left_out
    with _lock:
        if not _stops:
            _stopped_at = time.perf_counter()
        _stops += 1
    try:
        yield
    finally:
        with _lock:
            _stops -= 1
            if not _stops:
                _left_out += time.perf_counter() - _stopped_at
