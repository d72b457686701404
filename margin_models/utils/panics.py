"""A panic in a library written in Rust, such as Clarabel. It is no `Exception`, so nothing would catch it."""

from collections.abc import Iterator
from contextlib import contextmanager


class Panic(RuntimeError):
    pass


@contextmanager
def panics_as_errors() -> Iterator[None]:
    """Ctrl-C, and all else that is meant to end a run, passes through."""
    try:
        yield
    except BaseException as error:
        # Each library has a class of its own by this name, and none can be imported or pickled.
        if type(error).__name__ != "PanicException":
            raise
        raise Panic(f"The solver panicked: {str(error).rstrip('.')}.") from None
