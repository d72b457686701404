"""Listening to a library's warnings. `catch_warnings` would change the filters of every thread."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any


class _Listener:
    """It stands where a filter has its pattern, and matches only in the thread that made it."""

    pattern = "what margin_models overhears"

    def __init__(self) -> None:
        self.thread: int | None = threading.get_ident()
        self.heard: list[str] = []

    def match(self, text: str) -> bool:
        if threading.get_ident() != self.thread:
            return False
        self.heard.append(text)
        return True


@contextmanager
def recorded_warnings() -> Iterator[list[str]]:
    """The texts of this thread's warnings, which are not shown."""
    listener = _Listener()
    module: Any = warnings
    entry = ("ignore", listener, Warning, None, 0)
    filters = module.filters
    filters.insert(0, entry)
    module._filters_mutated()  # Otherwise a warning that was shown once is not raised again.
    try:
        yield listener.heard
    finally:
        listener.thread = None
        # A `catch_warnings` in another thread may have put a copy in the list's place.
        for filter_list in (filters, module.filters):
            with suppress(ValueError):
                filter_list.remove(entry)
