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
from ..model_spec import ModelSpec, takes
from .axes import size_of
from .schema import GRID_KEYS, PENALTY_KEYS, ModelEntry, ProblemFile
from .source import Place
from .user_entries import ComponentEntry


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

    def owns(self, key: str) -> bool:
        """Whether the key is written for this entry alone."""
        return self._overrides(key) or self.top.models is None

    def _named_here(self, key: str, rival: str) -> bool:
        """`formulation` and `estimator` each replace the other's default or inherited value."""
        given = self.written.model_fields_set & {key, rival} or self.top.model_fields_set & {key, rival}
        return key in given or self[rival] is None or not given

    @property
    def formulations(self) -> list[Any]:
        return self["formulation"] if self._named_here("formulation", rival="estimator") else []

    @property
    def estimators(self) -> list[ComponentEntry]:
        return (self["estimator"] or []) if self._named_here("estimator", rival="formulation") else []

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
        params = size_of(self["params"])
        kernels = sum(size_of(kernel.axes) for kernel in self["kernel"] or []) or 1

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

        solvers = sum(size_of(self["options"] | solver.options) for solver in self["solver"])
        ways = math.prod(len(self[key]) for key in ("multiclass", "tol", "condition") if self[key])
        ours = solvers * ways * sum(map(size, self.formulations))
        borrowed = sum(size_of(self["params"] | estimator.axes) for estimator in self.estimators)
        variants = sum(size_of(data.axes) for data in self["data"] or []) or 1
        steps = math.prod(size_of(step.axes) for step in self["steps"] or [])
        return variants * steps * (ours + borrowed)


def entries_of(file: ProblemFile) -> list[Entry]:
    return [Entry(file, entry, index) for index, entry in enumerate(file.models or [ModelEntry()])]


def unused_keys(entries: list[Entry]) -> list[str]:
    """A warning for each key that none of the formulations under it takes."""
    warnings = []
    for key in ("kernel", "loss", "l1_ratio"):
        given = {entry.place(key) for entry in entries if entry[key]}
        used = {entry.place(key) for entry in entries for name in entry.formulations if takes(name, key)}
        if given - used:
            takers = ", ".join(name for name in FACTORIES if takes(name, key))
            warnings.append(f"`{key}` has no effect here. These formulations take one: {takers}.")
    with_groups = [entry for entry in entries if entry["penalty_groups"]]
    if with_groups and not any(any(entry["l1_ratio"] or ()) for entry in with_groups):
        warnings.append("`penalty_groups` has no effect without an L1 part. Add `l1_ratio: 1`.")
    return warnings
