"""The files that we wrote into a folder, so that the next study can clear them away, and no others."""

from contextlib import suppress
from pathlib import Path

from ..errors import InputError
from ..plumbing.documents import Format
from ..plumbing.files import fingerprint

_LEDGER = Format("ledger", 1, "")
_NAME = ".written.json"


class Ledger:
    def __init__(self, folder: Path, presumed: list[str]) -> None:
        """`presumed` are the files of a report from release 0.1.0, which kept no ledger."""
        self.folder = folder
        self.entered: set[str] = set()
        self.files = {name: fingerprint(folder / name) for name in presumed if (folder / name).is_file()}
        with suppress(InputError), _LEDGER.read(folder / _NAME) as content:
            self.files = content["files"]

    def clear_earlier(self) -> None:
        """A file that the user has changed since, or made a link, is theirs."""
        for name in self.files.keys() - self.entered:
            file = self.folder / name
            with suppress(OSError):
                inside = file.resolve().is_relative_to(self.folder.resolve()) and not file.is_symlink()
                if inside and fingerprint(file) == self.files[name]:
                    file.unlink()
            del self.files[name]

    def enter(self, name: str) -> None:
        self.entered.add(name)
        self.files[name] = fingerprint(self.folder / name)
        _LEDGER.write(self.folder / _NAME, {"files": self.files})
