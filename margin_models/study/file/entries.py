"""An entry under `models`, laid over the top level of its problem file."""

import math
from dataclasses import dataclass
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

    def values(self, model: ModelSpec) -> tuple[float | None, ...]:
        if not model.has_lambda:
            return (None,)
        return (1.0,) if self.grid is None else tuple(self[self.grid])

    def count(self) -> int:
        """The rows, without making them."""
        kernels = sum(math.prod(map(len, kernel.axes.values())) for kernel in self["kernel"] or []) or 1
        sizes = {
            (name, loss): len(self.values(ModelSpec(name, loss))) * (kernels if takes(name, "kernel") else 1)
            for name in set(self["formulation"])
            for loss in set(self.losses(name))
        }
        per_formulation = {
            name: sum(sizes[name, loss] for loss in self.losses(name)) for name in set(self["formulation"])
        }
        axes = math.prod(len(self[key] or [0]) for key in ("data", "solver", "tol", "condition"))
        return axes * sum(per_formulation[name] for name in self["formulation"])


def unused_keys(entries: list[Entry]) -> list[str]:
    """A warning for each key that none of the formulations under it takes."""
    warnings = []
    for key in ("kernel", "loss"):
        given = {entry.place(key) for entry in entries if entry[key]}
        used = {entry.place(key) for entry in entries for name in entry["formulation"] if takes(name, key)}
        if given - used:
            takers = ", ".join(name for name in FACTORIES if takes(name, key))
            warnings.append(f"`{key}` has no effect here. These formulations take one: {takers}.")
    return warnings
