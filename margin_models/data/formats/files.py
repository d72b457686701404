"""From a file to its rows. This finds which reader it needs."""

import bz2
import codecs
import gzip
import lzma
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from ...errors import InputError
from ...plumbing.files import existing_file
from ..options import DataOptions
from ..tables.rows import SparseRows, Table
from .arff import read_arff
from .delimited import read_delimited
from .libsvm import is_libsvm, read_libsvm
from .npz import read_npz
from .parquet import read_parquet
from .workbook import old_workbook, read_workbook

COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_LFS_POINTER = b"version https://git-lfs"


def read_rows(path: Path, options: DataOptions) -> Table | SparseRows:
    file = existing_file(path)
    with file.open("rb") as stream:
        start = stream.read(len(_LFS_POINTER))
    if start == _LFS_POINTER:
        raise InputError(f"{file}: this is a Git LFS pointer, not the data. Fetch it with `git lfs pull`.")
    if start and (reader := _BINARY_READERS.get(file.suffix.lower())):
        rows: Table | SparseRows = reader(file, options)
    else:
        rows = _read_text(file, options)
    if len(rows.lines) == 0:
        raise rows.error("the file has no rows of data.")
    return rows


def _read_text(file: Path, options: DataOptions) -> Table | SparseRows:
    encoding = "utf-8-sig" if codecs.lookup(options.encoding).name == "utf-8" else options.encoding
    advice = "Give its encoding, as in `encoding: cp1252` or `encoding: utf-16`, or save it as UTF-8 text."
    try:
        with COMPRESSIONS.get(file.suffix.lower(), open)(file, "rt", encoding=encoding) as stream:
            text = stream.read()
    except UnicodeError as error:
        before = getattr(error, "object", b"")[: getattr(error, "start", 0)]
        line = before.count(b"\n") + 1
        raise InputError(f"{file}, line {line}: this is not {options.encoding} text. {advice}") from None
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"{file}: the file is damaged or cut short ({error}). Fetch it again.") from None
    if "\0" in text:
        raise InputError(f"{file}: this is not {options.encoding} text, for it has zero bytes. {advice}")
    if not text or text.isspace():
        raise InputError(f"{file}: the file is empty.")
    if re.match(r"(?:\s|%.*)*+@relation\b", text, re.IGNORECASE):
        return read_arff(str(file), text)
    return read_libsvm(str(file), text) if is_libsvm(text) else read_delimited(str(file), text, options)


def source_rows(options: DataOptions) -> Table | SparseRows:
    """Those of the file, the generator or the bundled set that the options name."""
    if options.path is not None:
        return read_rows(options.path, options)
    if options.generate is not None:
        X, y = options.generate.draw()
        return Table.of_frame(options.generate.name, pd.DataFrame(X, copy=False).assign(label=y), named=False)
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{options.builtin}")(as_frame=True)
    return Table.of_frame(str(options.builtin), bunch.frame)


_BINARY_READERS = {
    ".npz": read_npz,
    ".parquet": read_parquet,
    ".pq": read_parquet,
    ".xlsx": read_workbook,
    ".xls": old_workbook,
    ".ods": old_workbook,
}
