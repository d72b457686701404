"""A text file's content. It is kept as bytes, since a large and regular file need never become a string."""

import bz2
import codecs
import gzip
import io
import itertools
import lzma
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...linalg.arrays import blocks
from ...linalg.threads import on_all_cores
from ..options import DataOptions

COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
DAMAGE = (OSError, EOFError, lzma.LZMAError, zlib.error)
_ADVICE = "Give its encoding, as in `encoding: cp1252` or `encoding: utf-16`, or save it as UTF-8 text."
_HEAD_LINES = 300
_BYTES_IN_CACHE = 1 << 20


@dataclass(frozen=True, eq=False)
class Text:
    content: bytes  # in UTF-8
    file: Path | None = None  # one that has these very bytes. pandas reads a file on several cores.

    def _stream(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self.content), encoding="utf-8-sig")

    def whole(self) -> str:
        return self._stream().read()

    def start(self, characters: int) -> str:
        return self._stream().read(characters)

    @cached_property
    def head(self) -> list[str]:
        """The first lines that are not blank, with the blank ones among them."""
        lines = []
        filled = itertools.count(1)
        for line in self._stream():
            lines.append(line.removesuffix("\n"))
            if line.strip() and next(filled) == _HEAD_LINES:
                break
        return lines

    @property
    def is_long(self) -> bool:
        """Whether there may be more to it than its head."""
        return sum(bool(line.strip()) for line in self.head) == _HEAD_LINES

    @cached_property
    def _end(self) -> int:
        """Of the last line that is not empty."""
        end = len(self.content)
        while end and self.content[end - 1] in b"\r\n":
            end -= 1
        return end

    @property
    def last_line(self) -> str:
        start = self.content.rfind(b"\n", 0, self._end) + 1
        return self.content[start : self._end].rpartition(b"\r")[2].decode()

    def count(self, character: str) -> int:
        """Of an ASCII character, up to the end of the last line. NumPy is faster at it than `bytes.count`."""
        codes = np.frombuffer(self.content, np.uint8)

        def count_in(part: slice) -> int:
            return int(np.count_nonzero(codes[part] == ord(character)))

        return sum(on_all_cores(count_in, blocks(self._end, _BYTES_IN_CACHE)))


def read_text(file: Path, options: DataOptions) -> tuple[Text, str]:
    """The text, and the encoding that it was in."""
    opener = COMPRESSIONS.get(file.suffix.lower(), open)
    try:
        with opener(file, "rb") as stream:
            saved = stream.read()
    except DAMAGE as error:
        raise InputError(f"{file}: the file is damaged or cut short ({error}). Fetch it again.") from None
    encoding = _encoding(saved, options)
    is_utf8 = codecs.lookup(encoding).name == "utf-8"
    try:
        content = saved if is_utf8 and saved.isascii() else saved.decode(encoding).encode()
    except UnicodeError as error:
        line = saved[: getattr(error, "start", 0)].count(b"\n") + 1
        raise InputError(f"{file}, line {line}: this is not {encoding} text. {_ADVICE}") from None
    if b"\0" in content:
        raise InputError(f"{file}: this is not {encoding} text, for it has zero bytes. {_ADVICE}")
    return Text(content, file if is_utf8 and opener is open else None), encoding


def _encoding(saved: bytes, options: DataOptions) -> str:
    """A model's encoding gives way to UTF-8, which text in another is hardly ever by chance."""
    trained = options.trained.reading.encoding if options.trained else None
    if trained in (None, "utf-8") or "encoding" in options.model_fields_set:
        return options.encoding
    # UTF-16 has zero bytes, and ISO 2022 has escapes. Either may pass for UTF-8.
    is_utf8 = saved.decode(errors="ignore").encode() == saved and b"\0" not in saved and b"\x1b" not in saved
    return "utf-8" if is_utf8 else str(trained)
