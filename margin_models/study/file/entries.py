"""An entry under `models`, laid over the top level of its problem file."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Any

from ...formulations import FACTORIES
from ...formulations.factories import losses_of
from ..tasks import ModelSpec, takes
from .schema import GRID_KEYS, ModelEntry, ProblemFile
from .source import Place


@dataclass(frozen=True)
class Entry:
    top: ProblemFile
    own: ModelEntry
    index: int

    def _overrides(self, key: str) -> bool:
        return (
            bool(self.own.model_fields_set & (GRID_KEYS.keys() if key in GRID_KEYS else {key}))
            or key == "name"
        )

    def __getitem__(self, key: str) -> Any:
        return getattr(self.own if self._overrides(key) else self.top, key)

    def place(self, key: str, *more: str | int) -> Place:
        return (*(("models", self.index) if self._overrides(key) else ()), GRID_KEYS.get(key, key), *more)

    @property
    def grid(self) -> str | None:
        return next((key for key in GRID_KEYS if self[key] is not None), None)

    def losses(self, formulation: str) -> list[str | None]:
        if not (choices := losses_of(formulation)):
            return [None]
        default = "hard" if "hard" in choices and self.grid is None else FACTORIES[formulation].default_loss
        return [loss for loss in self["loss"] or [default] if loss in choices]

    def values(self, model: ModelSpec, columns: Collection[str] = ()) -> tuple[float | None, ...]:
        if not model.has_lambda_beside(columns):
            return (None,)
        return (model.default_lambda(columns),) if self.grid is None else tuple(self[self.grid])

    def l1_ratios(self, formulation: str) -> list[float]:
        return (takes(formulation, "l1_ratio") and self["l1_ratio"]) or [0.0]

    def count(self) -> int:
        """The rows, without making them."""
        params = math.prod(map(len, self["params"].values()))
        kernels = sum(math.prod(map(len, kernel.axes.values())) for kernel in self["kernel"] or []) or 1

        @cache
        def size(name: str) -> int:
            paths = len(self.l1_ratios(name)) * (kernels if takes(name, "kernel") else 1)
            paths *= params if takes(name, "params") else 1
            losses = Counter(self.losses(name))
            return paths * sum(
                times * len(self.values(ModelSpec(name, loss))) for loss, times in losses.items()
            )

        axes = math.prod(
            len(self[key] or [0]) for key in ("data", "multiclass", "solver", "tol", "condition")
        )
        return axes * sum(map(size, self["formulation"]))


def unused_keys(entries: list[Entry]) -> list[str]:
    """A warning for each key that none of the formulations under it takes."""
    warnings = []
    for key in ("kernel", "loss", "l1_ratio"):
        given = {entry.place(key) for entry in entries if entry[key]}
        used = {entry.place(key) for entry in entries for name in entry["formulation"] if takes(name, key)}
        if given - used:
            takers = ", ".join(name for name in FACTORIES if takes(name, key))
            warnings.append(f"`{key}` has no effect here. These formulations take one: {takers}.")
    return warnings
