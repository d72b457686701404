"""The files that a problem file names: data, and the code of a user's formulation."""

import ast
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from ...data import Dataset
from ...errors import InputError, suggestion
from ...problem.labels import find_label
from ...utils.data_frames import is_frame_or_series
from ...utils.files import existing_file
from ...utils.locations import masked_path
from ..code import Code
from .axes import DataAxes
from .entries import Entry
from .fold_checks import require_foldable
from .schema import ProblemFile
from .source import Place, Source
from .variants import Variant, variants_of

HOW_TO_CONSENT = "If you trust it, add --allow-code, or from Python allow_code=True."


@dataclass
class Inputs:
    source: Source
    file: ProblemFile
    allow_code: bool
    runs_code: bool  # False where the file is only checked
    loaded: dict[str, list[Variant]] = field(default_factory=dict)
    # Each file that was read, by the way in which its path is written.
    data_files: dict[str, Path] = field(default_factory=dict)
    code_files: dict[str, Path] = field(default_factory=dict)
    run_id: str = field(default_factory=lambda: uuid4().hex)

    def _path(self, written: object, place: Place) -> Path:
        def value(match: re.Match[str]) -> str:
            if not os.environ.get(match[1]):
                raise InputError(f"the environment variable {match[1]} is not set.")
            return os.environ[match[1]]

        try:
            for key in (str(written), masked_path(str(written))):  # A results folder knows the second.
                if key in self.source.moved:
                    return existing_file(self.source.moved[key])
            expanded = re.sub(r"\$\{(\w+)\}", value, str(written))
            return existing_file(self.source.folder / Path(expanded).expanduser())
        except InputError as error:
            raise self.source.error(place if self.source.file else (), str(error)) from None

    def code(self, name: str | Code, place: Place) -> Code:
        """Read a user's file, and look for its function without running anything."""
        if isinstance(name, Code):
            return name
        written, _, function = name.rpartition(":")
        file = self.code_files[written] = self._path(written, place)
        if not self.allow_code:
            raise self.source.error(place, f"loading {written} runs its code. {HOW_TO_CONSENT}")
        try:
            text = file.read_text(encoding="utf-8-sig")
            tree = ast.parse(text, file)
        except (SyntaxError, ValueError) as error:
            raise self.source.error(place, f"{written} is not valid Python: {error}.") from None
        defined = {getattr(node, key, None) for node in ast.walk(tree) for key in ("name", "id", "asname")}
        if function not in defined:
            functions = [node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
            raise self.source.error(
                place, f"{written} has no function '{function}'. {suggestion(function, functions)}"
            )
        return Code(text, function, file.resolve(), run_id=self.run_id)

    def variants(self, entry: Entry) -> Iterator[Variant]:
        if entry["data"] is None:
            raise self.source.error(("data",), "this key is missing. Name a file, as in `data: train.csv`.")
        for index, options in enumerate(entry["data"]):
            key = _key(options)
            if key not in self.loaded:
                self.loaded[key] = self._load(options, entry.place("data", index))
            self._require_weighted_classes(entry, self.loaded[key][0].data)
            yield from self.loaded[key]

    def _require_weighted_classes(self, entry: Entry, data: Dataset) -> None:
        if not isinstance(entry["class_weight"], dict):
            return
        for label in entry["class_weight"]:
            try:
                find_label(label, data._labels, "class_weight")
            except InputError as error:
                raise self.source.error(entry.place("class_weight"), str(error)) from None

    def _load(self, options: DataAxes, place: Place) -> list[Variant]:
        files = {}
        for key, path in options:
            if isinstance(path, Path):
                files[key] = self.data_files[str(path)] = self._path(path, (*place, key))
        taken = {variants[0].source for variants in self.loaded.values()}
        variants = variants_of(options.model_copy(update=files), taken)
        for variant in variants:
            require_foldable(self.source, self.file, variant.data)
        return variants


def _key(options: DataAxes) -> str:
    """Rows in memory go by their identity, since the repr of an array leaves out its middle."""

    def identity(value: object) -> object:
        if isinstance(value, dict):
            return {key: identity(entry) for key, entry in value.items()}
        is_rows = is_frame_or_series(value) or hasattr(value, "shape") or isinstance(value, Dataset)
        return id(value) if is_rows else value

    return repr([identity(value) for _, value in options])
