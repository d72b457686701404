"""Finished solves, one file each, so that a study resumes where it stopped."""

import math
import os
import platform
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np
from scipy.special import log_expit, log_softmax

from ...backends import BACKENDS
from ...data import Dataset
from ...errors import InputError
from ...plumbing.documents import Format, digest
from ...plumbing.limits import DENSE_VARIABLE
from ...results.result import Status
from ..tasks import Fold, ModelSpec, Outcome, Task
from .keeping import as_json
from .keys import EARLIER_RELEASES, earlier_key, key_of
from .leaving_out import is_the_whole_less_a_row

_SOLVE = Format("solve", 3, "It will be solved again.")
_FILE_NAME = re.compile(r"[0-9a-f]{32}\.json")
_CORE = ("margin-models", "cvxpy", "numpy", "scipy", "numba", "scikit-learn")


@cache
def versions() -> dict[str, str]:
    installed = {"python": platform.python_version()}
    for package in (*_CORE, *filter(None, (backend.module for backend in BACKENDS.values()))):
        with suppress(metadata.PackageNotFoundError):
            installed[package] = metadata.version(package)
    return installed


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
        trusted = _from_version_1(task, outcome)
    else:
        trusted = None if is_the_whole_less_a_row(task, data) else outcome
    fold = task.fold or task.outer
    return _earlier_fold(task.model, fold, trusted) if fold and trusted else trusted


def _earlier_fold(model: ModelSpec, fold: Fold, outcome: Outcome) -> Outcome | None:
    """None where a metric failed, or took a ratio without a denominator for 1."""
    if "message" in outcome["row"] or "likelihood_ratio" in fold.metric:
        return None
    outcome = {"scores": {fold.metric: outcome["row"].get("cv_score")}} | outcome
    if "held_out" not in outcome:
        return outcome
    scores = np.array(outcome["held_out"])
    by_class = np.c_[-scores, scores] if scores.ndim == 1 else scores
    outcome["predicted"] = by_class.argmax(axis=1).tolist()
    if model.gives_probabilities:
        log_odds = by_class if model.multiclass == "joint" else log_expit(by_class)
        outcome["log_probabilities"] = log_softmax(log_odds, axis=1).tolist()
    return outcome


def _file_name(key: object, packages: dict[str, str]) -> str:
    return f"{digest([key, packages])[:32]}.json"


class Store:
    """With no folder, it keeps nothing."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    def clear(self) -> None:
        """Remove every solve, and no other file."""
        if self.folder is None:
            return
        for file in self.folder.iterdir():
            if _FILE_NAME.fullmatch(file.name):
                try:
                    file.unlink(missing_ok=True)
                except OSError as error:
                    raise InputError(f"{file}: this cannot be removed. {error.strerror}.") from None

    def _files(self, task: Task, value: float | None) -> Iterator[Path]:
        """Where this release keeps the solve, and then where each earlier one did."""
        assert self.folder is not None
        task = replace(task, values=(value,))
        if task.model.formula:  # Its label changes when the study gains another.
            task = replace(task, model=replace(task.model, formulation=""))
        limit = os.environ.get(DENSE_VARIABLE, "")  # It decides which solvers `auto` can fall back on.
        yield self.folder / _file_name({"task": key_of(task), "dense_limit": limit}, versions())
        for release in EARLIER_RELEASES:
            if (key := earlier_key(task, release, limit)) is not None:
                yield self.folder / _file_name(key, versions() | {"margin-models": release.version})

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
        if self.folder is None or outcome["row"]["status"] in (Status.FAILED, Status.UNSUPPORTED):
            return
        content = as_json(outcome, task)
        if not task.keep_model or "model" in content:
            _SOLVE.write(next(self._files(task, value)), content)
