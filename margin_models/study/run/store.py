"""Finished solves, one file each, so that a study resumes where it stopped."""

import math
import os
import platform
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import MISSING, Field, fields, is_dataclass, replace
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from ...backends import BACKENDS
from ...data import Dataset
from ...errors import InputError
from ...plumbing.documents import Format, digest
from ...plumbing.limits import DENSE_VARIABLE
from ...results.result import Status
from ..tasks import ModelSpec, Outcome, Task
from .leaving_out import is_the_whole_less_a_row

_SOLVE = Format("solve", 3, "It will be solved again.")
# The fields that made a key in each release. A later one needs a default that means what the release did.
_FIELDS_OF_0_1 = {
    "Task": "data scale model solver settings grid values warm_start repeats reference fold keep_model",
    "ModelSpec": "formulation loss kernel intercept class_weight code",
    "Settings": "tol time_limit max_iter condition polish options memory_mb trace",
    "Reference": "model grid value follows",
    "Fold": "folds seed number metric",
    "Code": "text function",
}
_FIELDS_OF_0_2 = _FIELDS_OF_0_1 | {
    "Task": _FIELDS_OF_0_1["Task"] + " solver_code outer keep_scores",
    "ModelSpec": _FIELDS_OF_0_1["ModelSpec"] + " l1_ratio params multiclass",
    "Code": _FIELDS_OF_0_1["Code"] + " imported",
}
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


def _had_the_conic_certificate(model: ModelSpec) -> bool:
    return model.code is not None or (model.multiclass == "joint" and model.loss_name != "logistic")


def _still_trusted(task: Task, data: Dataset | None, version: int, outcome: Outcome) -> Outcome | None:
    """None for the kinds of verdict that the release which wrote this format could get wrong."""
    if version == _SOLVE.version:
        return outcome
    models = [task.model] if task.reference is None else [task.model, task.reference.model]
    if any(map(_had_the_conic_certificate, models)):
        return None
    if version == 1:  # It had no shortcut for leave-one-out.
        return _from_version_1(task, outcome)
    return None if is_the_whole_less_a_row(task, data) else outcome


def _default(item: Field[Any]) -> object:
    return item.default if item.default_factory is MISSING else item.default_factory()


def _old_key(value: Any, known: dict[str, str]) -> str | None:
    """The repr that a release with these fields gave. None if it could not have had this value."""
    kind = type(value).__name__
    if not is_dataclass(value) or kind not in known:
        return repr(value)
    names = known[kind].split()
    added = [item for item in fields(value) if item.repr and item.name not in names]
    if any(getattr(value, item.name) != _default(item) for item in added):
        return None
    keys = {name: _old_key(getattr(value, name), known) for name in names}
    if None in keys.values():
        return None
    return f"{kind}({', '.join(f'{name}={key}' for name, key in keys.items())})"


def _file_name(key: str, packages: dict[str, str]) -> str:
    return f"{digest([key, packages])[:32]}.json"


class Store:
    """With no folder, it keeps nothing."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    def _files(self, task: Task, value: float | None) -> Iterator[Path]:
        """Where this release keeps the solve, and then where each earlier one did."""
        assert self.folder is not None
        task = replace(task, values=(value,))
        limit = os.environ.get(DENSE_VARIABLE, "")  # It decides which solvers `auto` can fall back on.
        yield self.folder / _file_name(repr(task) + limit, versions())
        for release, known, suffix in (("0.2.0", _FIELDS_OF_0_2, limit), ("0.1.0", _FIELDS_OF_0_1, "")):
            if (key := _old_key(task, known)) is not None:
                yield self.folder / _file_name(key + suffix, versions() | {"margin-models": release})

    def get(self, task: Task, value: float | None, data: Dataset | None = None) -> Outcome | None:
        """Without the task's data, an old fold is solved again wherever it may have taken the shortcut."""
        if self.folder is not None:
            for file in self._files(task, value):
                with suppress(InputError), _SOLVE.read_with_version(file) as (version, outcome):
                    if (trusted := _still_trusted(task, data, version, outcome)) is not None:
                        return trusted
        return None

    def put(self, task: Task, value: float | None, outcome: Outcome) -> None:
        """A failure may be the machine's: its memory, its modules or its limits. So it is tried again."""
        if self.folder is not None and outcome["row"]["status"] not in (Status.FAILED, Status.UNSUPPORTED):
            _SOLVE.write(next(self._files(task, value)), outcome)
