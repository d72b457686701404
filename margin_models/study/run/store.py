"""Finished solves, one file each, so that a study resumes where it stopped."""

import math
import os
import platform
import re
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import metadata
from pathlib import Path

from ...backends import BACKENDS
from ...errors import InputError
from ...plumbing.documents import Format, digest
from ...plumbing.limits import DENSE_VARIABLE
from ...results.result import Status
from ..tasks import Outcome, Task

_SOLVE = Format("solve", 2, "It will be solved again.")
# The fields of a task that release 0.1.0 lacked, at the values that it had in effect.
_ADDED_SINCE = (
    r", (l1_ratio=0\.0|params=\(\)|imported=\(\)|solver_code=None|"
    r"multiclass=None|outer=None|keep_scores=False)(?=[,)])"
)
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


def _from_version_1(task: Task, outcome: Outcome) -> Outcome | None:
    """None for the kinds of verdict that release 0.1.0 could get wrong, or fell short of."""
    row = outcome["row"]
    if row["status"] != Status.OPTIMAL or "trace" in outcome or not task.model.kernel.known_definite:
        return None
    if row.get("loss") == "logistic":  # With a negligible penalty, it took a small residual for zero.
        penalty = (row["lambda"] or 0) / (row["margin"] or math.inf) ** 2
        if row["objective"] is None or penalty <= 2 * task.settings.tol * row["objective"]:
            return None
    nonzero = {"n_nonzero": sum(map(bool, outcome["w"]))} if "w" in outcome else {}
    return outcome | {"row": row | nonzero}


class Store:
    """With no folder, it keeps nothing."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    def _file(self, task: Task, value: float | None, release: str | None = None) -> Path:
        assert self.folder is not None
        key, packages = repr(replace(task, values=(value,))), versions()
        if release is not None:
            key, packages = re.sub(_ADDED_SINCE, "", key), packages | {"margin-models": release}
        elif limit := os.environ.get(DENSE_VARIABLE):  # It decides which solvers `auto` can fall back on.
            key += limit
        return self.folder / f"{digest([key, packages])[:32]}.json"

    def get(self, task: Task, value: float | None) -> Outcome | None:
        if self.folder is not None:
            with suppress(InputError), _SOLVE.read(self._file(task, value)) as outcome:
                return outcome
            with suppress(InputError), _SOLVE.read(self._file(task, value, "0.1.0")) as outcome:
                return _from_version_1(task, outcome)
        return None

    def put(self, task: Task, value: float | None, outcome: Outcome) -> None:
        """A failure may be the machine's: its memory, its modules or its limits. So it is tried again."""
        if self.folder is not None and outcome["row"]["status"] not in (Status.FAILED, Status.UNSUPPORTED):
            _SOLVE.write(self._file(task, value), outcome)
