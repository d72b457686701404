"""From a file to its rows. Each format is read by its library."""

import bz2
import codecs
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError, listing, suggestion
from ...plumbing.files import existing_file
from ..options import DataOptions
from ..tables.rows import SparseRows, Table
from .delimited import read_delimited
from .libsvm import is_libsvm, read_libsvm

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
        return _read_arff(str(file), text)
    return read_libsvm(str(file), text) if is_libsvm(text) else read_delimited(str(file), text, options)


@contextmanager
def _reading(file: object, kind: str, extra: str = "") -> Iterator[None]:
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


def _read_arff(source: str, text: str) -> Table:
    import arff

    with _reading(source, "ARFF"):
        content = arff.loads(text)
    names, kinds = zip(*content["attributes"], strict=True)
    frame = pd.DataFrame(content["data"], columns=list(names))
    nominal = {name: "category" for name, kind in zip(names, kinds, strict=True) if isinstance(kind, list)}
    filled = [n for n, line in enumerate(text.split("\n"), 1) if line.strip()[:1] not in ("", "%")]
    lines = np.array(filled[len(filled) - len(frame) :])
    return replace(Table.of_frame(source, frame.astype(nominal)), lines=lines, unit="line")


def _read_npz(file: Path, options: DataOptions) -> Table:
    with _reading(file, "NPZ"), np.load(file, allow_pickle=False) as archive:
        arrays = {name.lower(): archive[name] for name in archive.files}
    tables = [name for name, array in arrays.items() if array.ndim == 2 and name != "y"]
    vectors = [name for name, array in arrays.items() if array.ndim == 1]
    X = arrays.get(tables[0] if len(tables) == 1 else "x")
    y = arrays.get(vectors[0] if len(vectors) == 1 and "y" not in arrays else "y")
    if X is None or X.ndim != 2 or (y is None and len(arrays) > 1) or (y is not None and y.size != len(X)):
        shapes = listing(f"{name} {array.shape}" for name, array in arrays.items())
        raise InputError(
            f"{file}: expected a matrix X and a vector y with one label a row, but found {shapes}."
        )
    frame = pd.DataFrame(X, copy=False)
    if y is not None:
        frame[X.shape[1]] = y.ravel().astype(str) if y.dtype.kind == "S" else y.ravel()
    return Table.of_frame(str(file), frame, named=False)


def _read_parquet(file: Path, options: DataOptions) -> Table:
    with _reading(file, "Parquet", "parquet"):
        return Table.of_frame(str(file), pd.read_parquet(file))


def _read_workbook(file: Path, options: DataOptions) -> Table:
    """A sheet has titles, headers and empty rows just as delimited text has, so it is read as that."""
    with _reading(file, "xlsx", "xlsx"), pd.ExcelFile(file, engine="openpyxl") as book:
        sheets = book.sheet_names
        sheet = sheets[0] if options.sheet is None else options.sheet
        if sheet not in sheets:
            raise InputError(f"{file}: there is no sheet '{sheet}'. {suggestion(sheet, sheets)}")
        frame = pd.read_excel(book, sheet, header=None, dtype=object, na_filter=False)
    text = frame.map(lambda cell: " ".join(str(cell).split())).to_csv(header=False, index=False)
    table = read_delimited(str(file), text, options.model_copy(update={"delimiter": ","}), unit="row")
    chosen = len(sheets) > 1 and options.sheet is None
    note = f"read sheet '{sheet}', the first of {len(sheets)} (`sheet` picks another)"
    return replace(table, notes=table.notes + (note,) * chosen)


def _old_workbook(file: Path, options: DataOptions) -> Table:
    raise InputError(f"{file}: {file.suffix} files are not read. Save the sheet as .xlsx or .csv.")


_BINARY_READERS = {
    ".npz": _read_npz,
    ".parquet": _read_parquet,
    ".pq": _read_parquet,
    ".xlsx": _read_workbook,
    ".xls": _old_workbook,
    ".ods": _old_workbook,
}
