"""Changing several files of a folder, all or none.

The new files are written to a hidden folder first. Then a journal lists the renames that bring them in, and
the last of those commits the change. Until then it can be undone, by this process or by the next.
"""

import hashlib
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .files import fingerprint, write_durably
from .json_formats import Format, digest

_STAGE = ".margin-models-swap"
_JOURNAL_FILE = f"{_STAGE}/journal.json"
_JOURNAL = Format("journal", 1, "The folder that it is in has the files of an interrupted run. Move it away.")


class Move(NamedTuple):
    source: str
    target: str
    sha256: str | None = None  # of a new file


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait for whoever is reading or changing the folder, and undo a change that a kill left half made."""
    descriptor = _lock(folder)
    try:
        if os.path.lexists(folder / _JOURNAL_FILE):
            try:
                _settle(folder)
            except OSError as error:
                raise InputError(
                    f"{folder}: a run was stopped as it wrote here, and the earlier files cannot be put back "
                    f"({error.strerror})."
                ) from None
        yield
    finally:
        if descriptor is not None:
            os.close(descriptor)


def _lock(folder: Path) -> int | None:
    """A descriptor that holds the lock until it is closed, so a killed process holds none."""
    if sys.platform == "win32":
        file = Path(tempfile.gettempdir(), f"margin-models-{digest(str(folder.resolve()))}.lock")
        while True:
            with suppress(FileExistsError):
                return os.open(file, os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
            time.sleep(0.05)
    import fcntl

    descriptor = None
    with suppress(OSError):  # Some network file systems have no locks.
        descriptor = os.open(folder, os.O_RDONLY)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    return descriptor


def is_inside(folder: Path, name: str) -> bool:
    """Whether the name reaches its place by no link and no `..`. A folder may have come from anyone."""
    place = folder.resolve() / name
    return folder.resolve() in place.parents and place.name != ".." and place.parent.resolve() == place.parent


def swap(folder: Path, new: Mapping[str, bytes], remove: list[str], rename: Mapping[str, str]) -> None:
    """Call it with the folder `locked`. The last of `new` replaces its namesake, which commits the change.

    Whatever stands in the place of another new file must be in `remove` or `rename`.
    """
    *_, last = new
    moves = [Move(name, f"{_STAGE}/old/{name}") for name in remove if name != last]
    moves += [Move(name, target) for name, target in rename.items()]
    try:
        _settle(folder)
        for name, content in new.items():
            staged = folder / _STAGE / "new" / name
            staged.parent.mkdir(parents=True, exist_ok=True)
            write_durably(staged, content, like=folder / name)
            moves.append(Move(f"{_STAGE}/new/{name}", name, hashlib.sha256(content).hexdigest()))
        _JOURNAL.write(folder / _JOURNAL_FILE, {"moves": moves})
        for move in moves:
            _rename(folder, move.source, move.target)
    except (OSError, InputError) as error:
        cause = getattr(error.__context__ if isinstance(error, InputError) else error, "strerror", error)
        raise InputError(f"{folder}: cannot write to this folder ({cause}). It is left as it was.") from None
    finally:
        with suppress(OSError):  # Then it falls to whoever next locks the folder.
            _settle(folder)


def _rename(folder: Path, source: str, target: str) -> None:
    (folder / target).parent.mkdir(parents=True, exist_ok=True)
    os.replace(folder / source, folder / target)


def _settle(folder: Path) -> None:
    """Undo a change that was not committed, and clear the stage."""
    if os.path.lexists(folder / _JOURNAL_FILE):
        with _JOURNAL.read(folder / _JOURNAL_FILE) as content:
            moves = [Move(*move) for move in content["moves"]]
            names = [name for move in moves for name in (move.source, move.target)]
            is_committed = not (folder / moves[-1].source).exists()
        if not is_committed:
            for move in reversed(moves):
                _undo(folder, move)
        for subfolder in sorted({parent for name in names for parent in Path(name).parents[:-1]})[::-1]:
            if is_inside(folder, str(subfolder)):
                with suppress(OSError):  # It is not empty.
                    (folder / subfolder).rmdir()
        if is_inside(folder, _JOURNAL_FILE):
            (folder / _JOURNAL_FILE).unlink()
    if os.path.lexists(folder / _STAGE):
        shutil.rmtree(folder / _STAGE)


def _undo(folder: Path, move: Move) -> None:
    """A new file that someone has changed since stays."""
    if not (is_inside(folder, move.source) and is_inside(folder, move.target)):
        return
    moved = folder / move.target
    was_made = os.path.lexists(moved) and not os.path.lexists(folder / move.source)
    if was_made and (move.sha256 is None or (moved.is_file() and fingerprint(moved) == move.sha256)):
        _rename(folder, move.target, move.source)
