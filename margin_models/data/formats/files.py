"""From a file to its rows. This finds which reader it needs."""

import bz2
import codecs
import gzip
import lzma
import re
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ...errors import InputError, listing
from ...plumbing.files import existing_file
from ..options import DataOptions
from ..tables.rows import SparseRows, Table
from .arff import read_arff
from .damage import reading
from .delimited import read_delimited
from .libsvm import is_libsvm, read_libsvm
from .npz import read_npz
from .parquet import read_parquet
from .workbook import old_workbook, read_workbook

COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_LFS_POINTER = b"version https://git-lfs"
_UNREAD = {b"MATLAB 5.0 MAT": "a MATLAB file", b"MATLAB 7.3 MAT": "a MATLAB file", b"\x89HDF": "an HDF5 file"}
# In a zip archive: folders, what macOS adds, and hidden files.
_NO_DATA = re.compile(r"/$|^__MACOSX/|(^|/)\.")


def read_rows(path: Path, options: DataOptions) -> Table | SparseRows:
    file = existing_file(path)
    with file.open("rb") as stream:
        start = stream.read(len(_LFS_POINTER))
    if start == _LFS_POINTER:
        raise InputError(f"{file}: this is a Git LFS pointer, not the data. Fetch it with `git lfs pull`.")
    for magic, cause in _UNREAD.items():
        if start.startswith(magic):
            raise InputError(f"{file}: this is {cause}, which is not read. Export it as CSV or Parquet.")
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
        opener = COMPRESSIONS.get(file.suffix.lower(), open)
        with opener(file, "rt", encoding=encoding) as stream:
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
    if is_libsvm(text):
        return read_libsvm(str(file), text)
    return read_delimited(str(file), text, options)


def source_rows(options: DataOptions) -> Table | SparseRows:
    """Those of the file, the generator or the bundled set that the options name."""
    if options.path is not None:
        rows = read_rows(options.path, options)
        beside = options.path.expanduser().with_suffix(".labels")
        if options.label is None and beside.is_file() and len(beside.read_bytes().split()) == len(rows.lines):
            raise rows.error(f"its labels seem to be in {beside.name}. Join the two, with the labels last.")
        return rows
    if options.generate is not None:
        X, y = options.generate.draw()
        return Table.of_frame(options.generate.name, pd.DataFrame(X, copy=False).assign(label=y), named=False)
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{options.builtin}")(as_frame=True)
    return Table.of_frame(str(options.builtin), bunch.frame)


def _read_zip(file: Path, options: DataOptions) -> Table | SparseRows:
    with tempfile.TemporaryDirectory() as folder:
        with reading(file, "a zip archive"), zipfile.ZipFile(file) as archive:
            names = [name for name in archive.namelist() if not _NO_DATA.search(name)]
            if len(names) != 1 or names[0].lower().endswith(".zip"):
                raise InputError(
                    f"{file}: this zip archive holds {listing(names) or 'nothing'}. Unpack the table."
                )
            member = Path(archive.extract(names[0], folder))
        source = f"{file} ({names[0]})"
        try:
            return replace(read_rows(member, options), source=source)
        except InputError as error:
            raise InputError(str(error).replace(str(member), source)) from None


_BINARY_READERS: dict[str, Callable[[Path, DataOptions], Table | SparseRows]] = {
    ".zip": _read_zip,
    ".npz": read_npz,
    ".parquet": read_parquet,
    ".pq": read_parquet,
    ".xlsx": read_workbook,
    ".xls": old_workbook,
    ".ods": old_workbook,
}
