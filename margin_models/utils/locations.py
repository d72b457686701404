"""Where files are on this machine. A shared folder has stand-ins, and the user's cache has the paths."""

import os
import re
from contextlib import suppress
from pathlib import Path

from ..errors import InputError
from .files import writable_folder
from .json_formats import Format, digest

_LOCATION = Format("location", 1, "")
_ROOT = re.compile(r"(?<![\w.~/\\)}\]])(?:/(?!/)|[A-Za-z]:[/\\]|\\\\)|(?<=file://)/")
_SEPARATOR = re.compile(r"[/\\]+")


def _stand_in(folder: Path) -> str:
    """Made from the folder, so that two paths are equal afterwards if they were before."""
    return f"folder-{digest(str(folder))[:6]}"


def masked_path(written: str) -> str:
    """A data file's path, or a function's as in file.py:name."""
    path = Path(written)
    return f"{_stand_in(path.parent)}/{path.name}" if path.is_absolute() else written


def masked_text(text: str) -> str:
    """Only what names a folder on this machine is taken for a path, so a quotient stays."""
    for root in _ROOT.finditer(text):
        end = None
        for separator in _SEPARATOR.finditer(text, root.end()):
            if not os.path.isdir(text[root.start() : separator.start()]):
                break
            end = separator.end()
        if end is not None:
            folder = _stand_in(Path(text[root.start() : end]))
            return f"{text[: root.start()]}{folder}/{masked_text(text[end:])}"
    return text


def _record(key: str) -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or Path.home() / ".cache"
    return Path(cache, "margin-models", "locations", f"{digest(key)[:32]}.json")


def location_key(file: Path, sha256: str) -> str:
    """With the content's hash in it, so that one file's key says nothing of another's folder."""
    return digest([str(file.resolve()), sha256])[:32]


def remember_location(key: str, file: Path) -> None:
    with suppress(InputError, RuntimeError):  # There may be no home, or none that can be written.
        writable_folder(_record(key).parent)
        _LOCATION.write(_record(key), {"path": str(file.resolve())})


def recall_location(key: str) -> str | None:
    with suppress(InputError, RuntimeError, OSError), _LOCATION.read(_record(key)) as content:
        return str(content["path"])
    return None
