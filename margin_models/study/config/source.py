"""A problem file's YAML, with the line of every key."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML, events, nodes
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError

from ...errors import InputError, canonical
from ...utils import limits
from ...utils.files import PathLike, existing_file
from .yaml_pitfalls import LIKE_MATHEMATICS, QUOTING_ADVICE, misread_formulas

Place = tuple[str | int, ...]


@dataclass(frozen=True)
class Source:
    content: Any
    file: Path | None = None  # None for settings that came from Python or from flags
    root: Any = None
    text: str = ""
    moved: Mapping[str, Path] = field(default_factory=dict)  # where some written paths lead now

    @property
    def folder(self) -> Path:
        return Path() if self.file is None else self.file.parent

    def error(self, place: Place, message: str) -> InputError:
        """An error that names the file, and the line and keys of as much of `place` as was written."""
        node = self.root
        line = None
        keys = []
        for step in place:
            if isinstance(node, nodes.SequenceNode) and isinstance(step, int) and step < len(node.value):
                node = node.value[step]
                line = node.start_mark.line + 1
            elif isinstance(node, nodes.MappingNode) and (pairs := _named(node, step)):
                key, node = pairs[-1]
                line = key.start_mark.line + 1
                keys.append(key.value)
            elif isinstance(step, str) and (line is None or isinstance(node, nodes.MappingNode)):
                keys.append(step)
        parts = (self.file, f"line {line}" if line else None, ".".join(keys))
        where = ", ".join(str(part) for part in parts if part)
        return InputError(f"{where}: {message}" if where else message)


def _named(mapping: Any, name: object) -> list[Any]:
    return [pair for pair in mapping.value if canonical(pair[0].value) == canonical(name)]


class _Constructor(SafeConstructor):
    """A name such as 2024-01-01 stays text."""


_Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def _reader() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    return yaml


def read_source(path: PathLike) -> Source:
    file = existing_file(path)
    if file.stat().st_size > limits.PROBLEM_FILE_BYTES:
        raise InputError(
            f"{file}: its size is past the limit of {limits.PROBLEM_FILE_BYTES:,} bytes for a problem file. "
            "Keep data in a file of its own, and write a long grid as {from: 0.01, to: 100, points: 50}."
        )
    try:
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise InputError(f"{file}: this is not UTF-8 text. Save it with the encoding UTF-8.") from None
    return parsed_source(text, file)


def parsed_source(text: str, file: Path) -> Source:
    try:
        _check_extent(file, text)
        root = _reader().compose(text)
        if not isinstance(root, nodes.MappingNode):
            what = "the file is empty" if root is None else "this is not a problem file"
            raise InputError(
                f"{file}: {what}. It needs keys, such as `data: train.csv`; `margin-models init` writes one."
            )
        for line, message in misread_formulas(text, root):
            raise InputError(f"{file}, line {line}: {message}")
        _refuse_repeated_keys(file, root)
        return Source(_reader().constructor.construct_document(root), file, root, text)
    except InputError:
        raise
    except (YAMLError, ValueError, TypeError) as error:
        raise _syntax_error(file, text, error) from None


def _syntax_error(file: Path, text: str, error: Exception) -> InputError:
    mark = getattr(error, "problem_mark", None)
    context = getattr(error, "context_mark", None)
    problem = getattr(error, "problem", None) or str(error).split("\n")[0]
    if mark is None:
        return InputError(f"{file}: this is not valid YAML: {problem}.")
    advice = "Check the indentation, the brackets, and the space after each colon."
    line = "".join(text.split("\n")[mark.line : mark.line + 1])  # The mark may be past the last line.
    if "\t" in line:
        advice = "YAML allows no tabs here: use spaces."
    elif "\N{NO-BREAK SPACE}" in text:
        advice = "The file has a no-break space, as text from a web page may. Type a plain space there."
    elif "escape" in problem:
        advice = "Put a path with backslashes in single quotes."
    elif "${" in line:
        advice = "Inside brackets, put a path with a ${VARIABLE} in quotes."
    elif LIKE_MATHEMATICS.search(line):
        advice += f" {QUOTING_ADVICE}"
    begun = f" (in what begins on line {context.line + 1})" if context and context.line != mark.line else ""
    return InputError(f"{file}, line {mark.line + 1}: this is not valid YAML: {problem}{begun}. {advice}")


class _Extent(NamedTuple):
    """What an alias expands to."""

    values: int
    depth: int


@dataclass
class _OpenCollection:
    anchor: str | None
    values_before: int
    deepest: int = 0


def _check_extent(file: Path, text: str) -> None:
    """Measure nesting and alias expansion on the stream of events, before anything is built."""
    count = 0
    anchors: dict[str | None, _Extent] = {}
    opened: list[_OpenCollection] = []
    for event in _reader().parse(text):
        depth = len(opened)
        if isinstance(event, events.CollectionStartEvent):
            # An alias inside itself nests for ever.
            anchors[event.anchor] = _Extent(values=0, depth=limits.PROBLEM_FILE_DEPTH)
            opened.append(_OpenCollection(event.anchor, values_before=count))
            count += 1
            depth += 1
        elif isinstance(event, events.CollectionEndEvent):
            closed = opened.pop()
            depth = closed.deepest
            anchors[closed.anchor] = _Extent(count - closed.values_before, depth - len(opened))
        elif isinstance(event, events.AliasEvent) and event.anchor in anchors:
            count += anchors[event.anchor].values
            depth += anchors[event.anchor].depth
        elif isinstance(event, events.NodeEvent):
            count += 1
        if opened:
            opened[-1].deepest = max(opened[-1].deepest, depth)
        where = f"{file}, line {event.start_mark.line + 1}"
        if depth > limits.PROBLEM_FILE_DEPTH:
            raise InputError(
                f"{where}: nesting is past the limit of {limits.PROBLEM_FILE_DEPTH} levels. Flatten it."
            )
        if count > limits.PROBLEM_FILE_VALUES:
            raise InputError(
                f"{where}: with its aliases expanded, the file is past the limit of "
                f"{limits.PROBLEM_FILE_VALUES:,} values. Use lists as axes in place of repeated aliases."
            )


def _refuse_repeated_keys(file: Path, node: Any) -> None:
    if isinstance(node, nodes.SequenceNode):
        for item in node.value:
            _refuse_repeated_keys(file, item)
    elif isinstance(node, nodes.MappingNode):
        lines: dict[str, int] = {}
        for key, value in node.value:
            name = str(key.value)
            line = key.start_mark.line + 1
            if name in lines:
                raise InputError(
                    f"{file}, line {line}, {name}: this key is repeated from line {lines[name]}. "
                    "Keep one; a list gives several values."
                )
            lines[name] = line
            _refuse_repeated_keys(file, value)
