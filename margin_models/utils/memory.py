"""How much memory this process may have."""

import sys

import psutil


def memory_limit() -> int:
    """In bytes: the machine's, or less if the process has a limit."""
    limits = [psutil.virtual_memory().total + psutil.swap_memory().total]
    if sys.platform != "win32":
        import resource

        limits += [resource.getrlimit(each)[0] for each in (resource.RLIMIT_DATA, resource.RLIMIT_AS)]
    return min(limit for limit in limits if limit > 0)
