"""How much memory this process may have, and when Python looks for garbage in it."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import psutil


def memory_limit() -> int:
    """In bytes: the machine's, or less if the process has a limit."""
    limits = [psutil.virtual_memory().total + psutil.swap_memory().total]
    if sys.platform != "win32":
        import resource

        limits += [resource.getrlimit(each)[0] for each in (resource.RLIMIT_DATA, resource.RLIMIT_AS)]
    return min(limit for limit in limits if limit > 0)


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that makes many objects and keeps them. The collector would walk them again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
