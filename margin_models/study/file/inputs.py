"""The files that a problem file names: data, and the code of a user's formulation."""

import ast
import hashlib
import itertools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from scipy import sparse

from ...data import DataOptions, Dataset, read_dataset
from ...errors import InputError, suggestion
from ...plumbing.files import existing_file
from ...problem.labels import find_label
from ..code import Code
from .entries import Entry
from .folding import require_foldable
from .schema import ProblemFile
from .source import Place, Source


@dataclass
class Inputs:
    source: Source
    file: ProblemFile
    allow_code: bool
    loaded: dict[str, tuple[DataOptions, Dataset, str]] = field(default_factory=dict)

    def _path(self, written: object, place: Place) -> Path:
        def value(match: re.Match[str]) -> str:
            if not os.environ.get(match[1]):
                raise InputError(f"the environment variable {match[1]} is not set.")
            return os.environ[match[1]]

        try:
            expanded = re.sub(r"\$\{(\w+)\}", value, str(written))
            return existing_file(self.source.folder / Path(expanded).expanduser())
        except InputError as error:
            raise self.source.error(place if self.source.file else (), str(error)) from None

    def code(self, name: str | Code, place: Place) -> Code:
        """Read a user's file, and look for its function without running anything."""
        if isinstance(name, Code):
            return name
        written, _, function = name.rpartition(":")
        file = self._path(written, place)
        if not self.allow_code:
            raise self.source.error(
                place, f"loading {written} runs its code. If you trust it, add --allow-code."
            )
        try:
            text = file.read_text(encoding="utf-8-sig")
            tree = ast.parse(text, file)
        except (SyntaxError, ValueError) as error:
            raise self.source.error(place, f"{written} is not valid Python: {error}.") from None
        defined = {getattr(node, key, None) for node in ast.walk(tree) for key in ("name", "id", "asname")}
        if function not in defined:
            functions = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
            raise self.source.error(
                place, f"{written} has no function '{function}'. {suggestion(function, functions)}"
            )
        return Code.in_file(file.resolve(), text, function)

    def datasets(self, entry: Entry) -> Iterator[tuple[DataOptions, Dataset, str]]:
        if entry["data"] is None:
            raise self.source.error(("data",), "this key is missing. Name a file, as in `data: train.csv`.")
        for index, options in enumerate(entry["data"]):
            key = _key(options)
            if key not in self.loaded:
                self.loaded[key] = self._load(options, entry.place("data", index))
            _, data, _ = self.loaded[key]
            self._require_weighted_classes(entry, data)
            yield self.loaded[key]

    def _require_weighted_classes(self, entry: Entry, data: Dataset) -> None:
        if not isinstance(entry["class_weight"], dict):
            return
        for label in entry["class_weight"]:
            try:
                find_label(label, data._labels, "class_weight")
            except InputError as error:
                raise self.source.error(entry.place("class_weight"), str(error)) from None

    def _load(self, options: DataOptions, place: Place) -> tuple[DataOptions, Dataset, str]:
        files = {key: self._path(path, (*place, key)) for key, path in options if isinstance(path, Path)}
        data = read_dataset(options.model_copy(update=files))
        taken = {known.name for _, known, _ in self.loaded.values()}
        names = itertools.chain([data.name], (f"{data.name} ({count})" for count in itertools.count(2)))
        data = replace(data, name=next(name for name in names if name not in taken))
        require_foldable(self.source, self.file, data)
        return options, data, _content_hash(data)


def _key(options: DataOptions) -> str:
    """Rows in memory go by their identity, since the repr of an array leaves out its middle."""

    def identity(value: object) -> object:
        if isinstance(value, dict):
            return {key: identity(entry) for key, entry in value.items()}
        return id(value) if hasattr(value, "shape") or isinstance(value, Dataset) else value

    return repr([identity(value) for _, value in options])


def _content_hash(data: Dataset) -> str:
    content = hashlib.sha256(repr(data.positive).encode())
    for X, y in ((data.X, data.y), (data.X_test, data.y_test)):
        if X is not None and y is not None:
            content.update(repr(X.shape).encode())
            parts = [X]
            if sparse.issparse(X):
                parts = [X.data, X.indices.astype(np.int64), X.indptr.astype(np.int64)]
            for part in (*parts, y):
                content.update(np.ascontiguousarray(part).view(np.uint8).data)
    extras = {"weights": data.weights, "groups": data.groups, "test weights": data._test_weights}
    for name, values in extras.items():
        if values is not None:
            content.update(name.encode() + values.tobytes())
    for name, column in sorted(data.columns.items()):
        # The bytes of an array of objects are their addresses.
        entries = repr(column.tolist()).encode() if column.dtype.hasobject else column.tobytes()
        content.update(repr((name, column.dtype.str, column.shape)).encode() + entries)
    if data._imputation:
        content.update(repr((data._imputation, data._layout.encoded_columns)).encode())
    return content.hexdigest()
