"""The files that we wrote into a folder. Only those, and only while unchanged, are ever replaced."""

import hashlib
import itertools
import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .files import fingerprint, is_same_file
from .json_formats import Format
from .staged_writes import is_inside, swap

LEDGER_FILE = ".written.json"
UNKNOWN = ""  # in place of the hash of a file that we seem to have written
_LEDGER = Format("ledger", 1, "Delete it. A new run then sets the earlier study's files aside.")


def read_ledger(folder: Path) -> dict[str, str] | None:
    """Each file's SHA-256 when we wrote it, by its name."""
    if not os.path.lexists(folder / LEDGER_FILE):
        return None
    with _LEDGER.read(folder / LEDGER_FILE) as content:
        return dict(content["files"].items())


def _obstacle(folder: Path, name: str) -> str | None:
    """What stands where this file would go, or where one of its folders would."""
    for parent in reversed(Path(name).parents[:-1]):
        place = folder / parent
        if place.is_symlink() or (place.exists() and not place.is_dir()):
            return parent.as_posix()
    return name if os.path.lexists(folder / name) else None


@dataclass(frozen=True)
class Ledger:
    folder: Path
    files: Mapping[str, str]  # as `read_ledger` gives them
    inputs: Collection[Path]  # They stay, whoever wrote them.

    def is_input(self, name: str) -> bool:
        return any(is_same_file(self.folder / name, file) for file in self.inputs)

    def holds(self, name: str, sha256: str) -> bool:
        file = self.folder / name
        with suppress(OSError):
            is_plain = is_inside(self.folder, name) and file.is_file() and not file.is_symlink()
            return is_plain and fingerprint(file) == sha256
        return False

    def replace_all(self, files: Mapping[str, bytes]) -> dict[str, str]:
        """Put these in place of those that we wrote before, all or none, with the folder `locked`.

        What is in their way and is not ours to replace is set aside. Returns where each such thing went.
        """
        hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
        # The problem file that was run may be the folder's own copy.
        in_place = {name for name in files if self.is_input(name) and self.holds(name, hashes[name])}
        new = {name: content for name, content in files.items() if name not in in_place}
        earlier = [name for name in self.files if self._is_there(name) and not self.is_input(name)]
        unchanged = [name for name in earlier if self.holds(name, self.files[name])]
        in_the_way = [_obstacle(self.folder, name) for name in (*new, LEDGER_FILE)]
        unproven = [name for name in earlier if self.files[name] == UNKNOWN]
        others = self._distinct([*filter(None, in_the_way), *unproven], besides=unchanged)
        aside = self._unused_folder()
        set_aside = {name: f"{aside}/{name}" for name in others}

        gone = {*unchanged, *set_aside, LEDGER_FILE}
        listed = {name: self.files[name] for name in self.files.keys() - gone if self._is_there(name)}
        ledger = _LEDGER.encoded({"files": listed | {name: hashes[name] for name in new}})
        swap(self.folder, {LEDGER_FILE: ledger, **new}, unchanged, set_aside)
        return set_aside

    def _is_there(self, name: str) -> bool:
        return is_inside(self.folder, name) and (self.folder / name).is_file()

    def _distinct(self, names: list[str], besides: list[str]) -> list[str]:
        """Where case is ignored, ROC.svg and roc.svg are one file."""

        def identity(name: str) -> tuple[str, int]:
            return name.casefold(), (self.folder / name).lstat().st_ino

        taken = set(map(identity, besides))
        return list({identity(name): name for name in names if identity(name) not in taken}.values())

    def _unused_folder(self) -> str:
        names = (f"set-aside-{number}" for number in itertools.count(1))
        return next(name for name in names if not os.path.lexists(self.folder / name))
