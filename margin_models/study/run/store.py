"""Finished solves, one file each, so that a study resumes where it stopped."""

import os
import platform
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib import metadata
from pathlib import Path
from uuid import uuid4

from ... import __version__
from ...data import Dataset
from ...errors import InputError
from ...results.result import Status
from ...solvers import BACKENDS
from ...utils.json_formats import Format, digest
from ...utils.limits import DENSE_VARIABLE
from ..outcome import Outcome
from ..record_types import Hardware
from ..tasks import Task
from .kept_results import encoded_result
from .keys import key_of, users_code_in
from .support_rows import SupportRows

_SOLVE = Format("solve", 4, "It will be solved again.")
_HEAD = b'{"format": "margin_models solve"'
_OF_CODE = "code-"  # begins the name of a solve that ran a user's code
_FILE_NAME = re.compile(rf"({_OF_CODE})?[0-9a-f]{{32}}\.json")
_CORE = ("cvxpy", "numpy", "scipy", "numba", "scikit-learn")


@cache
def versions() -> dict[str, str]:
    # Ours is not read from the metadata, which an editable install keeps from the day that it was made.
    installed = {"python": platform.python_version(), "margin-models": __version__}
    for package in (*_CORE, *filter(None, (backend.module for backend in BACKENDS.values()))):
        with suppress(metadata.PackageNotFoundError):
            installed[package] = metadata.version(package)
    return installed


def hardware() -> Hardware:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        processor = next(line for line in lines if line.startswith("model name")).partition(":")[2].strip()
    return {
        "processor": processor,
        "cores": os.cpu_count(),
        "system": f"{platform.system()} {platform.machine()}",
    }


@dataclass(frozen=True)
class Stored:
    outcome: Outcome
    run: str  # the one that solved it
    earlier_on_path: int  # how many solves it could have started from


def _file_name(task: Task, value: float | None) -> str:
    task = replace(task, values=(value,))
    if task.model.formula:  # Its label changes when the study gains another.
        task = replace(task, model=replace(task.model, formulation=""))
    limit = os.environ.get(DENSE_VARIABLE, "")  # It decides which solvers `auto` can fall back on.
    key = digest([key_of(task), limit, versions(), _SOLVE.version])
    return f"{_OF_CODE if users_code_in(task) else ''}{key[:32]}.json"


class Store:
    """A cache, as one run uses it. With no folder, it keeps nothing."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self.run = uuid4().hex
        self.read: set[str] = set()
        self.written: set[str] = set()

    def get(self, task: Task, data: Dataset) -> dict[int, Stored]:
        """By their positions in `task.values`. A damaged one is left out."""
        found: dict[int, Stored] = {}
        if self.folder is None:
            return found
        support = SupportRows(task, data)
        for position, value in enumerate(task.values):
            name = _file_name(task, value)
            with suppress(InputError), _SOLVE.read(self.folder / name) as content:
                outcome = Outcome(**content["outcome"])
                if outcome.model is not None:
                    outcome.model = support.restored_to(outcome.model)
                found[position] = Stored(outcome, content["run"], content["earlier_on_path"])
                self.read.add(name)
        return found

    def put(
        self, task: Task, value: float | None, outcome: Outcome, data: Dataset, earlier_on_path: int
    ) -> None:
        """A failure may be the machine's: its memory, its modules or its limits. So it is tried again."""
        if self.folder is None or outcome.status in (Status.FAILED, Status.UNSUPPORTED):
            return
        encoded = encoded_result(outcome, task)
        model = encoded and SupportRows(task, data).removed_from(encoded)
        if model or not task.keep_model:
            values = vars(replace(outcome, result=None, size=0, model=model))
            kept = {key: entry for key, entry in values.items() if entry is not None}
            name = _file_name(task, value)
            content = {"run": self.run, "earlier_on_path": earlier_on_path, "outcome": kept}
            _SOLVE.write(self.folder / name, content)
            self.written.add(name)

    def clear(self) -> None:
        self._remove(self._names())

    def discard_earlier_code(self) -> None:
        """Remove the solves in which earlier runs ran a user's code."""
        self._remove({name for name in self._names() - self.written if name.startswith(_OF_CODE)})

    def finish(self) -> None:
        """Keep only this study's solves, and none that ran a user's code. Those serve only to resume."""
        kept = {name for name in self.read | self.written if not name.startswith(_OF_CODE)}
        self._remove(self._names() - kept)

    def _names(self) -> set[str]:
        files = self.folder.glob("*.json") if self.folder else ()
        return {file.name for file in files if _FILE_NAME.fullmatch(file.name) and file.is_file()}

    def _remove(self, names: set[str]) -> None:
        """A file that only has the name of a solve is left alone."""
        for name in names:
            assert self.folder is not None
            file = self.folder / name
            try:
                with file.open("rb") as stream:
                    is_a_solve = stream.read(len(_HEAD)) == _HEAD
                if is_a_solve:
                    file.unlink()
            except FileNotFoundError:
                continue
            except OSError as error:
                raise InputError(f"{file}: this cannot be removed. {error.strerror}.") from None
