"""An entry under `models`, laid over the top level of its problem file."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Any

from ...formulations import FACTORIES
from ...formulations.factories import losses_of
from ...solving.auto_grid import AUTO, GRID_SIZE
from ..tasks import ModelSpec, takes
from .schema import GRID_KEYS, PENALTY_KEYS, ModelEntry, ProblemFile
from .source import Place


@dataclass(frozen=True)
class Entry:
    top: ProblemFile
    written: ModelEntry
    index: int

    def _overrides(self, key: str) -> bool:
        if key == "name":
            return True
        spellings = GRID_KEYS.keys() if key in GRID_KEYS else {key}
        return bool(self.written.model_fields_set & spellings)

    def __getitem__(self, key: str) -> Any:
        return getattr(self.written if self._overrides(key) else self.top, key)

    def place(self, key: str, *more: str | int) -> Place:
        section = ("models", self.index) if self._overrides(key) else ()
        return (*section, GRID_KEYS.get(key, key), *more)

    @property
    def grid(self) -> str | None:
        return next((key for key in GRID_KEYS if self[key] is not None), None)

    @property
    def has_auto_grid(self) -> bool:
        return self["C"] == AUTO

    @property
    def penalty_keys(self) -> list[str]:
        """Those that are given."""
        return [key for key in PENALTY_KEYS if self[key] is not None]

    def losses(self, formulation: str) -> list[str | None]:
        if not (choices := losses_of(formulation)):
            return [None]
        default = "hard" if "hard" in choices and self.grid is None else FACTORIES[formulation].default_loss
        return [loss for loss in self["loss"] or [default] if loss in choices]

    def values(self, model: ModelSpec, columns: Collection[str] = ()) -> tuple[float | None, ...]:
        if not model.has_lambda_beside(columns):
            return (None,)
        if self.has_auto_grid:
            return (None,) * GRID_SIZE  # Only their number is known before the run.
        return (model.default_lambda(columns),) if self.grid is None else tuple(self[self.grid])

    def l1_ratios(self, formulation: str) -> list[float]:
        if takes(formulation, "l1_ratio") and self["l1_ratio"]:
            return self["l1_ratio"]
        return [0.0]

    def count(self) -> int:
        """The rows, without making them."""
        params = math.prod(map(len, self["params"].values()))
        kernels = sum(math.prod(map(len, kernel.axes.values())) for kernel in self["kernel"] or []) or 1

        @cache
        def size(name: str) -> int:
            paths = len(self.l1_ratios(name))
            if takes(name, "kernel"):
                paths *= kernels
            if takes(name, "params"):
                paths *= params
            losses = Counter(self.losses(name))
            values = sum(times * len(self.values(ModelSpec(name, loss))) for loss, times in losses.items())
            return paths * values

        shared_axes = ("data", "multiclass", "solver", "tol", "condition")
        combinations = math.prod(len(self[key]) for key in shared_axes if self[key])
        return combinations * sum(map(size, self["formulation"]))


def unused_keys(entries: list[Entry]) -> list[str]:
    """A warning for each key that none of the formulations under it takes."""
    warnings = []
    for key in ("kernel", "loss", "l1_ratio"):
        given = {entry.place(key) for entry in entries if entry[key]}
        used = {entry.place(key) for entry in entries for name in entry["formulation"] if takes(name, key)}
        if given - used:
            takers = ", ".join(name for name in FACTORIES if takes(name, key))
            warnings.append(f"`{key}` has no effect here. These formulations take one: {takers}.")
    with_groups = [entry for entry in entries if entry["penalty_groups"]]
    if with_groups and not any(any(entry["l1_ratio"] or ()) for entry in with_groups):
        warnings.append("`penalty_groups` has no effect without an L1 part. Add `l1_ratio: 1`.")
    return warnings
