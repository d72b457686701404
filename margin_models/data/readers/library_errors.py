"""A library's complaint about a file, as our error."""

from collections.abc import Iterator
from contextlib import contextmanager

from ...errors import InputError


@contextmanager
def reading(file: object, kind: str, extra: str = "") -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except ImportError:
        raise InputError(f"{file}: reading {kind} needs `pip install 'margin-models[{extra}]'`.") from None
    except Exception as error:  # These readers raise many kinds for a damaged file.
        cause = str(error).strip().split("\n")[0].split(". ")[0].rstrip(".")
        raise InputError(
            f"{file}: cannot be read as {kind} ({cause:.200}). Mend or export it again."
        ) from None
