"""How much memory this process may have, and when Python looks for garbage in it."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

import psutil

_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")
# For each controller: its folder there, and its file with the limit. Version 2 names no controller.
_LIMIT_FILES = {"": ("", "memory.max"), "memory": ("memory", "memory.limit_in_bytes")}


def memory_limit() -> int:
    """In bytes: the machine's, or less if the process or its container has a limit."""
    limits = [min([psutil.virtual_memory().total, *_cgroup_limits()]) + psutil.swap_memory().total]
    if sys.platform != "win32":
        import resource

        limits += [resource.getrlimit(each)[0] for each in (resource.RLIMIT_DATA, resource.RLIMIT_AS)]
    return min(limit for limit in limits if limit > 0)


def _cgroup_limits() -> Iterator[int]:
    """Linux's limits on a container or a cluster's job, and on the groups above it. psutil knows none."""
    with suppress(OSError, ValueError):  # Other systems have no such list.
        for line in _OWN_CGROUPS.read_text("utf-8").splitlines():
            _, controller, path = line.split(":", 2)
            if controller not in _LIMIT_FILES:
                continue
            folder, name = _LIMIT_FILES[controller]
            own = PurePosixPath(path.lstrip("/"))
            for group in (own, *own.parents):
                # A container may see only its own group, as the topmost. A group with no limit says "max".
                with suppress(OSError, ValueError):
                    yield int((_CGROUPS / folder / group / name).read_bytes())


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
