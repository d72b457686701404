"""What a results folder holds so that its study can be run again: the problem file and the user's code.

It holds no data, which may be large or private, but it says where the data was.
"""

import ast
import hashlib
import inspect
import io
import os
import sys
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import cloudpickle
from ruamel.yaml import YAML

from ...errors import InputError, canonical
from ...utils.data_frames import in_pandas, is_frame_or_series
from ...utils.files import existing_file, fingerprint
from ...utils.user_modules import is_users_file
from ...utils.validation import listed
from ..record_types import About, AboutCopies
from .inputs import HOW_TO_CONSENT, Inputs
from .pickling import carried_data, pickled_whole
from .settings import IN_MEMORY, without_rows
from .source import Source, read_source

FOLDER = "reproduce"
_PROBLEM = f"{FOLDER}/problem.yaml"
_PICKLE = f"{FOLDER}/problem.pickle"
_FUNCTIONS = f"{FOLDER}/functions.txt"
_FROM_PYTHON = "From Python, give the problem again: `mm.reproduce(folder, problem)`."


@dataclass
class Copies:
    files: dict[str, bytes] = field(default_factory=dict)  # by their places in the results folder
    code: dict[str, str] = field(default_factory=dict)  # the place for each path that the problem names
    data: dict[str, str] = field(default_factory=dict)  # the same, as seen from the results folder
    obstacle: str | None = None  # why these are not enough

    @property
    def contents(self) -> AboutCopies:
        """What results.json says of them."""
        hashes = {place: hashlib.sha256(content).hexdigest() for place, content in self.files.items()}
        return {
            "sha256": hashes,
            "sources": [place for place in self.files if place != _PROBLEM],
            "code": self.code,
            "data": self.data,
            "obstacle": self.obstacle,
        }


def copies_of(inputs: Inputs, results: Path) -> Copies:
    copies = Copies()
    if inputs.source.file:
        copies.files[_PROBLEM] = inputs.source.text.encode()
    else:
        _add_dictionary(copies, inputs.source.content)
    _add_code(copies, inputs.code_files)
    for written, file in inputs.data_files.items():
        with suppress(ValueError):  # No relative path leads to another drive.
            copies.data[written] = Path(os.path.relpath(file.resolve(), results.resolve())).as_posix()
    return copies


def _add_code(copies: Copies, code_files: Mapping[str, Path]) -> None:
    """Files from one folder stay together, and the user's modules that they import go beside them."""
    homes = list(dict.fromkeys(file.resolve().parent for file in code_files.values()))
    for written, named in code_files.items():
        file = named.resolve()
        place = FOLDER if file.parent == homes[0] else f"{FOLDER}/code-{homes.index(file.parent) + 1}"
        copies.code[written] = f"{place}/{file.name}"
        copies.files[f"{place}/{file.name}"] = file.read_bytes()
        modules = _imported_files(file.read_text(encoding="utf-8-sig"), [str(file.parent), *sys.path], {})
        for name, members in modules.items():
            for member in members:
                copies.files[f"{place}/{_as_imported(name, member)}"] = member.read_bytes()


def _imported_files(text: str, path: list[str], found: dict[str, list[Path]]) -> dict[str, list[Path]]:
    """Add to `found` the files of the modules that this text imports, at any depth, unless installed."""
    nodes = list(ast.walk(ast.parse(text)))
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [
        node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module and not node.level
    ]
    for name in sorted({name.partition(".")[0] for name in names} - {"margin_models"}):
        if name in found or (spec := PathFinder.find_spec(name, path)) is None:
            continue
        folders = [Path(folder) for folder in spec.submodule_search_locations or () if is_users_file(folder)]
        files = sorted(file for folder in folders for file in folder.rglob("*.py"))
        if not files and spec.origin and is_users_file(spec.origin):
            files = [Path(spec.origin)]
        if not files:
            continue
        found[name] = files
        for file in files:
            with suppress(SyntaxError, ValueError):  # Importing it will say so.
                _imported_files(file.read_bytes().decode(), path, found)
    return found


def _as_imported(name: str, file: Path) -> str:
    """The path of a module's file, or of one in a package, from the folder in which Python found it."""
    if file.stem == name and not (file.parent / "__init__.py").exists():
        return file.name
    packages = [folder for folder in file.parents if folder.name == name]
    root = next((folder for folder in reversed(packages) if (folder / "__init__.py").exists()), packages[0])
    return file.relative_to(root.parent).as_posix()


def _add_dictionary(copies: Copies, problem: dict[str, Any]) -> None:
    """It becomes a problem file. Where it holds objects, that file only shows it, and a pickle keeps it."""
    problem = _unfitted(_without_data(problem))
    objects: list[Any] = []
    text = io.StringIO()
    YAML().dump(_as_yaml(problem, objects), text)
    copies.files[_PROBLEM] = text.getvalue().encode()
    if IN_MEMORY in repr(problem):
        copies.obstacle = "its data was given in memory, and a folder holds no data"
    for thing in objects:
        if held := carried_data(thing):
            copies.obstacle = f"{_name_of(thing)} uses `{held}`, which may be data, and a folder holds none"
    if objects:
        copies.files[_FUNCTIONS] = "\n\n".join(dict.fromkeys(map(_readable, objects))).encode()
    if objects and not copies.obstacle:
        copies.files[_PICKLE] = pickled_whole(problem)


def _unfitted(value: Any) -> Any:
    """A study fits its own copy of an estimator, and what this one has learnt may be rows."""
    if isinstance(value, dict):
        return {key: _unfitted(entry) for key, entry in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_unfitted, value))
    if hasattr(value, "fit") and not inspect.isclass(value):
        from sklearn.base import clone

        return clone(value, safe=False)
    return value


def _without_data(section: dict[str, Any]) -> dict[str, Any]:
    def of_data(entry: Any) -> Any:
        if isinstance(entry, dict):
            return without_rows({"X" if key == "x" else key: value for key, value in _respelled(entry)})
        return entry if isinstance(entry, str | os.PathLike) else IN_MEMORY

    kept = {}
    for key, value in section.items():
        if canonical(key) == "data" and value is not None:
            value = list(map(of_data, value)) if isinstance(value, list | tuple) else of_data(value)
        elif canonical(key) == "models" and value is not None:
            value = list(map(_without_data, listed(value)))
        kept[key] = value
    return kept


def _respelled(section: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    return ((canonical(key), value) for key, value in section.items())


def _as_yaml(value: Any, objects: list[Any]) -> Any:
    """What YAML cannot hold is added to `objects`, and stands as its name."""
    if is_frame_or_series(value):
        value = in_pandas(value)
        if value.index.dtype.kind not in "iu":
            value = value.to_dict()  # a Series with names
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {_as_yaml(key, objects): _as_yaml(entry, objects) for key, entry in value.items()}
    if isinstance(value, list | tuple | range):
        return [_as_yaml(entry, objects) for entry in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if value is None or type(value) in (str, bool, int, float):
        return value
    objects.append(value)
    return _name_of(value)


def _name_of(thing: Any) -> str:
    """A repr would show the data that it carries."""
    return getattr(thing, "__name__", None) or (type(thing).__name__ if carried_data(thing) else repr(thing))


def _readable(thing: Any) -> str:
    try:
        return textwrap.dedent(inspect.getsource(thing))
    except (OSError, TypeError):  # It was typed at a prompt, or it is an estimator.
        return f"{_name_of(thing) if carried_data(thing) else repr(thing)}\n"


def copied_source(results: Path, about: About, allow_code: bool) -> Source:
    """The problem as the folder holds it, with the folder's own copies of the code."""
    contents = about.get("copies")
    if contents is None:
        raise InputError(
            f"{results}: an earlier release wrote this, and kept no problem file. Give --problem."
        )
    if contents["obstacle"]:
        raise InputError(f"{results} cannot be solved again alone: {contents['obstacle']}. {_FROM_PYTHON}")
    source = (
        _unpickled(results, allow_code) if _PICKLE in contents["sha256"] else read_source(results / _PROBLEM)
    )
    return replace(source, moved={written: results / place for written, place in contents["code"].items()})


def _unpickled(results: Path, allow_code: bool) -> Source:
    file = existing_file(results / _PICKLE)
    if not allow_code:
        raise InputError(f"{file}: loading this runs its code. {HOW_TO_CONSENT}")
    try:
        return Source(cloudpickle.loads(file.read_bytes()))
    except Exception as error:  # Unpickling may raise anything.
        raise InputError(f"{file}: this cannot be loaded here ({error!r:.200}). {_FROM_PYTHON}") from None


def data_files(results: Path, about: About, elsewhere: Path | None) -> dict[str, Path]:
    """Where each data file is now. The results folder may have moved alone, or together with the data."""
    found = {}
    for file in about["files"]:
        written = file["path"]
        then = Path(file["found_at"])
        if elsewhere:
            places = [
                elsewhere / then.name if Path(written).is_absolute() else elsewhere / written,
                elsewhere / then.name,
            ]
        else:
            expanded = Path(os.path.expandvars(written)).expanduser()
            beside = about["copies"]["data"].get(written)
            places = [expanded] if expanded.is_absolute() else []
            places += [results / beside, then] if beside else [then]
        existing = [place for place in places if place.is_file()]
        if not existing:
            where = f"in {elsewhere}" if elsewhere else f"at {then}"
            raise InputError(f"the data file {then.name} is not {where}. Name its folder with --data.")
        found[written] = existing[0]
    return found


def edited_copies(results: Path, about: About) -> list[str]:
    return [
        place
        for place, recorded in about["copies"]["sha256"].items()
        if not (results / place).is_file() or fingerprint(results / place) != recorded
    ]
