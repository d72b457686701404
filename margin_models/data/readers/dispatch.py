"""From a file to its rows. This finds which reader it needs."""

import re
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ...errors import InputError, listing
from ...utils.files import existing_file
from ..options import DataOptions
from ..tables.file_rows import SparseRows, Table
from .arff import read_arff
from .delimited import read_delimited
from .library_errors import reading
from .libsvm import is_libsvm, read_libsvm
from .npz import read_npz
from .parquet import read_parquet
from .stata import STATA_START, read_stata
from .text import COMPRESSIONS, DAMAGE, read_text
from .workbook import old_workbook, read_workbook

_LFS_POINTER = b"version https://git-lfs"
_START_BYTES = 64
# Formats that are not read: how such a file starts, and its suffixes where those are the surer sign.
_UNREAD = {
    "a MATLAB file": ((b"MATLAB 5.0 MAT", b"MATLAB 7.3 MAT"), ()),
    "an HDF5 file": ((b"\x89HDF",), ()),
    "an SPSS file": ((b"$FL2@(#)", b"$FL3@(#)"), (".sav", ".zsav", ".por")),
    "a SAS file": ((b"HEADER RECORD*******LIB", bytes(12) + b"\xc2\xea\x81\x60"), (".sas7bdat", ".xpt")),
    "an R data file": (
        (b"RDX2\n", b"RDX3\n", b"RDA2\n", b"RDA3\n", b"X\n\0\0\0"),
        (".rds", ".rda", ".rdata"),
    ),
}
_ARFF_START = re.compile(rb"(?:\xef\xbb\xbf|\xc2\xa0|\s|%[^\r\n]*)*+@relation\b", re.IGNORECASE)
# In a zip archive: folders, what macOS adds, and hidden files.
_NO_DATA = re.compile(r"/$|^__MACOSX/|(^|/)\.")


def read_rows(path: Path, options: DataOptions) -> Table | SparseRows:
    file = existing_file(path)
    start = _start_of(file)
    if start.startswith(_LFS_POINTER):
        raise InputError(f"{file}: this is a Git LFS pointer, not the data. Fetch it with `git lfs pull`.")
    for cause, (starts, suffixes) in _UNREAD.items():
        if start.startswith(starts) or file.suffix.lower() in suffixes:
            raise InputError(f"{file}: this is {cause}, which is not read. Export it as CSV or Parquet.")
    rows: Table | SparseRows
    if STATA_START.match(start):  # Text files have the suffix .dta too.
        rows = read_stata(file)
    elif start and (reader := _BINARY_READERS.get(file.suffix.lower())):
        rows = reader(file, options)
    else:
        rows = _read_text(file, options)
    if options.transposed and not rows.reading.transposed:
        raise rows.error("`transposed` is for delimited text and workbooks, and this file is neither.")
    if len(rows.lines) == 0:
        raise rows.error("the file has no rows of data.")
    return rows


def _start_of(file: Path) -> bytes:
    """Its first bytes, unpacked if they can be. If not, its reader will say why."""
    with suppress(*DAMAGE), COMPRESSIONS.get(file.suffix.lower(), open)(file, "rb") as stream:
        return stream.read(_START_BYTES)
    with file.open("rb") as stream:
        return stream.read(_START_BYTES)


def _read_text(file: Path, options: DataOptions) -> Table | SparseRows:
    text, encoding = read_text(file, options)
    if not any(map(str.strip, text.head)):
        raise InputError(f"{file}: the file is empty.")
    rows: Table | SparseRows
    if _ARFF_START.match(text.content):
        rows = read_arff(str(file), text.whole())
    elif is_libsvm(text):
        rows = read_libsvm(str(file), text.whole())
    else:
        rows = read_delimited(str(file), text, options)
    return rows.read_with(encoding=encoding)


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
