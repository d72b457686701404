"""The sparse text format of LIBSVM: a label, then index:value pairs."""

import bisect
import io
import re
from typing import Any

import numpy as np
from scipy import sparse

from ...errors import InputError
from ...utils import limits
from ..tables.file_rows import SparseRows
from .text import Text

_ROW = re.compile(r"[-+\w.]+(,\d+)*(\s+\w+:( [-+.\de]+(?![:\d])|[^\s,;:]*))+(\s+\S*)?")
_INDEX_TOO_LARGE = (
    f"a feature index is past the limit of {limits.FEATURE_INDEX:,}. Renumber the features that occur from 1."
)
_SAMPLE_CHARACTERS = 1_000_000
_SAMPLE_LINES = 2000
_BLOCK_LINES = 2000


def _content(line: str) -> str:
    return line.partition("#")[0].strip()


def is_libsvm(text: Text) -> bool:
    """Whether most of the first lines that hold more than a label are rows of this format."""
    sample = text.start(_SAMPLE_CHARACTERS).split("\n", maxsplit=_SAMPLE_LINES)[:_SAMPLE_LINES]
    lines = map(_content, sample)
    votes = [bool(_ROW.fullmatch(line[:200].strip())) for line in lines if re.search(r"[\s,;]", line)]
    return 2 * sum(votes) >= max(len(votes), 1)


def _parse(text: str) -> tuple[Any, Any]:
    from sklearn.datasets import load_svmlight_file

    return load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)


def _fault(text: str) -> str | None:
    try:
        X, _ = _parse(text)
    except OverflowError:
        return _INDEX_TOO_LARGE
    except (ValueError, IndexError) as error:
        if "sorted and unique" in str(error):
            return "the feature indices must rise along a line, with none repeated."
        if re.search(r"^\s*\d+(,\d+)+\s", text, re.MULTILINE):
            return "this row has several labels, and multilabel data is not read. Give each row one."
        if re.search(r"\d:\s+[-+.\d]", text):
            return "there is a space after a colon. Write each pair as index:value."
        return "expected a numeric label, then index:value pairs. Is the line cut short or mistyped?"
    return _INDEX_TOO_LARGE if X.shape[1] > limits.FEATURE_INDEX + 1 else None


def read_libsvm(source: str, text: str) -> SparseRows:
    lines = text.split("\n")
    try:
        X, labels = _parse(text)
    except (ValueError, IndexError, OverflowError):
        X = None
    if X is None or X.shape[1] > limits.FEATURE_INDEX + 1:
        raise _first_fault(source, lines)
    numbers = np.flatnonzero([bool(_content(line)) for line in lines]) + 1
    return SparseRows(source, numbers, sparse.csr_array(X), labels)


def _first_fault(source: str, lines: list[str]) -> InputError:
    """The reader does not say where it failed, so find the block, and then the line."""
    starts = range(0, len(lines), _BLOCK_LINES)
    start = next(at for at in starts if _fault("\n".join(lines[at : at + _BLOCK_LINES])))
    block = lines[start : start + _BLOCK_LINES]

    def fails_by(last: int) -> bool:
        return bool(_fault("\n".join(block[: last + 1])))

    index = bisect.bisect(range(len(block)), False, key=fails_by)
    return InputError(f"{source}, line {start + index + 1}: {_fault(block[index])}")
