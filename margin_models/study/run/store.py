"""Finished solves, one file each, so that a study resumes where it stopped."""

import os
import platform
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import metadata
from pathlib import Path

from ...backends import BACKENDS
from ...errors import InputError
from ...plumbing.documents import Format, digest
from ..tasks import Outcome, Task

_SOLVE = Format("solve", 1, "It will be solved again.")
_CORE = ("margin-models", "cvxpy", "numpy", "scipy", "numba", "scikit-learn")


@cache
def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in (*_CORE, *filter(None, (backend.module for backend in BACKENDS.values()))):
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found


def hardware() -> dict[str, object]:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        processor = next(line for line in lines if line.startswith("model name")).partition(":")[2].strip()
    return {
        "processor": processor,
        "cores": os.cpu_count(),
        "system": f"{platform.system()} {platform.machine()}",
    }


class Store:
    """With no folder, it keeps nothing."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    def _file(self, task: Task, value: float | None) -> Path:
        assert self.folder is not None
        return self.folder / f"{digest([repr(replace(task, values=(value,))), versions()])[:32]}.json"

    def get(self, task: Task, value: float | None) -> Outcome | None:
        if self.folder is not None:
            with suppress(InputError), _SOLVE.read(self._file(task, value)) as outcome:
                return outcome
        return None

    def put(self, task: Task, value: float | None, outcome: Outcome) -> None:
        if self.folder is not None:
            _SOLVE.write(self._file(task, value), outcome)
