"""Listening to a library's warnings. `catch_warnings` would change the filters of every thread."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_lock = threading.Lock()
_heard: dict[int, list[str]] = {}  # for each thread that is listening
# A `catch_warnings` in another thread may put a copy in the place of the list of filters.
_filter_lists: dict[int, Any] = {}
_show_as_usual = warnings.showwarning


class _WhileListening(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return threading.get_ident() in _heard


class _Overheard(Warning, metaclass=_WhileListening):
    """The category that holds every warning of a listening thread, and none of any other thread."""


def _show(message: Warning | str, *details: Any, **named: Any) -> None:
    if (heard := _heard.get(threading.get_ident())) is None:
        _show_as_usual(message, *details, **named)
    else:
        heard.append(str(message))


@contextmanager
def recorded_warnings() -> Iterator[list[str]]:
    """The texts of this thread's warnings, which are not shown."""
    thread = threading.get_ident()
    with _lock:
        outer = _heard.get(thread)
        heard = _heard[thread] = []
        _install()
    try:
        yield heard
    finally:
        with _lock:
            if outer is None:
                del _heard[thread]
            else:
                _heard[thread] = outer
            if not _heard:
                _uninstall()


def _install() -> None:
    global _show_as_usual
    warnings.simplefilter("always", _Overheard)
    _filter_lists[id(warnings.filters)] = warnings.filters
    if warnings.showwarning is not _show:
        _show_as_usual = warnings.showwarning
        warnings.showwarning = _show


def _uninstall() -> None:
    _filter_lists[id(warnings.filters)] = warnings.filters
    for filters in _filter_lists.values():
        filters[:] = [entry for entry in filters if entry[2] is not _Overheard]
    _filter_lists.clear()
    if warnings.showwarning is _show:
        warnings.showwarning = _show_as_usual
