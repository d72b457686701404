"""From a checked problem file to its data and its tasks. All that can be refused is refused here."""

import ast
import hashlib
import itertools
import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from .. import limits
from ..backends import BACKENDS, Settings
from ..data import DataOptions, Dataset, read_dataset
from ..errors import InputError, canonical, suggestion
from ..files import existing_file
from ..formulations import FACTORIES
from ..kernels import Kernel, Linear
from ..labels import find_label
from .schema import GRID_KEYS, ModelEntry, ProblemFile, Selection, validate
from .source import Place, Source
from .tasks import Code, ModelSpec, Reference, Task, takes


@dataclass(frozen=True)
class Step:
    """A task, and what its rows are called."""

    task: Task
    data: Dataset
    name: str | None


@dataclass(frozen=True)
class Plan:
    title: str
    steps: list[Step]
    select: Selection | None
    compare_to: str | None
    notes: list[str]

    @property
    def datasets(self) -> dict[str, Dataset]:
        return {step.data.name: step.data for step in self.steps}

    @property
    def warnings(self) -> list[str]:
        return [
            *self.notes,
            *(f"{name}: {note}" for name, data in self.datasets.items() for note in data.notes),
        ]


def make_plan(source: Source, allow_code: bool) -> Plan:
    file = validate(source)
    planner = _Planner(source, file, allow_code)
    entries = [_Entry(file, entry, index) for index, entry in enumerate(file.models or [ModelEntry()])]
    if (rows := sum(entry.count() for entry in entries)) > limits.STUDY_ROWS:
        message = (
            f"the study has {rows:,} rows, past the limit of {limits.STUDY_ROWS:,}. Thin a grid, "
            "or split the file."
        )
        raise source.error((), message)
    paths = [(entry, list(planner.paths(entry))) for entry in entries]
    reference = planner.reference(paths)
    steps = [
        Step(
            replace(task, data=content, scale=options.scale, reference=_beside(reference, task.model)),
            data,
            entry["name"],
        )
        for entry, tasks in paths
        for options, data, content in planner.datasets(entry)
        for task in tasks
    ]
    order = {name: place for place, name in enumerate(dict.fromkeys(step.data.name for step in steps))}
    steps.sort(key=lambda step: order[step.data.name])
    title = file.title or file.name or (source.file.stem if source.file else "study")
    return Plan(title, steps, file.select, file.compare_to, _unused_keys(entries))


@dataclass(frozen=True)
class _Entry:
    """An entry under `models`, laid over the top level."""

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
        if not takes(formulation, "loss"):
            return [None]
        may_be_hard = takes(formulation, "kernel")
        default = "hard" if may_be_hard and self.grid is None else "hinge"
        return [loss for loss in self["loss"] or [default] if loss != "hard" or may_be_hard]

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


@dataclass
class _Planner:
    source: Source
    file: ProblemFile
    allow_code: bool
    loaded: dict[str, tuple[DataOptions, Dataset, str]] = field(default_factory=dict)

    def paths(self, entry: _Entry) -> Iterator[Task]:
        for model in self._models(entry):
            values, grid = entry.values(model), entry.grid or "lam"
            for value in values:
                try:
                    model.strength(grid, value)
                except InputError as error:
                    raise self.source.error(entry.place(grid), str(error)) from None
            for (index, solver), tol, condition in itertools.product(
                enumerate(entry["solver"]), entry["tol"], entry["condition"]
            ):
                options = entry["options"] | solver.options
                if options and not (solver.name in BACKENDS and BACKENDS[solver.name].takes_options):
                    message = (
                        f"{solver.name} has no options. Give them to one solver: "
                        f"{{name: osqp, options: {{rho: 1}}}}."
                    )
                    raise self.source.error(entry.place("solver", index), message)
                shared = {
                    key: entry[key] for key in ("time_limit", "max_iter", "polish", "memory_mb", "trace")
                }
                settings = Settings(tol=tol, condition=condition, options=options, **shared)
                yield Task(
                    "",
                    None,
                    model,
                    solver.name,
                    settings,
                    grid,
                    values,
                    entry["warm_start"],
                    entry["repeats"],
                )

    def _models(self, entry: _Entry) -> Iterator[ModelSpec]:
        for index, name in enumerate(entry["formulation"]):
            place = entry.place("formulation", index)
            code = None if name in FACTORIES else self._code(name, place)
            if not entry.losses(name):
                raise self.source.error(
                    entry.place("loss"), f"{name} has no hard loss. Use hard_margin for that."
                )
            if self.file.select and self.file.select.metric == "log_loss" and not takes(name, "log10_lam"):
                raise self.source.error(
                    ("select", "metric"), f"log_loss needs probabilities, and {name} gives none."
                )
            kernels: list[Kernel] = [Linear()]
            if takes(name, "kernel") and entry["kernel"]:
                kernels = [kernel for listed in entry["kernel"] for kernel in listed.kernels()]
            for loss, kernel in itertools.product(entry.losses(name), kernels):
                yield ModelSpec(
                    code.function if code else name,
                    loss,
                    kernel,
                    entry["intercept"],
                    entry["class_weight"],
                    code,
                )

    def _path(self, written: object, place: Place) -> Path:
        def value(match: re.Match[str]) -> str:
            if not os.environ.get(match[1]):
                raise InputError(f"the environment variable {match[1]} is not set.")
            return os.environ[match[1]]

        try:
            return existing_file(
                self.source.folder / Path(re.sub(r"\$\{(\w+)\}", value, str(written))).expanduser()
            )
        except InputError as error:
            raise self.source.error(place if self.source.file else (), str(error)) from None

    def _code(self, name: str, place: Place) -> Code:
        """Read a user's formulation, and look for its function without running anything."""
        written, _, function = name.rpartition(":")
        file = self._path(written, place)
        if not self.allow_code:
            raise self.source.error(
                place, f"loading {written} runs its code. If you trust it, add --allow-code."
            )
        try:
            text = file.read_text(encoding="utf-8-sig")
            tree = ast.parse(text, file)
        except (SyntaxError, ValueError) as error:
            raise self.source.error(place, f"{written} is not valid Python: {error}.") from None
        defined = {getattr(node, key, None) for node in ast.walk(tree) for key in ("name", "id", "asname")}
        if function not in defined:
            functions = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
            raise self.source.error(
                place, f"{written} has no function '{function}'. {suggestion(function, functions)}"
            )
        if function in FACTORIES:
            raise self.source.error(
                place, f"'{function}' is a built-in formulation's name. Give yours another."
            )
        return Code(text, function, file.resolve())

    def datasets(self, entry: _Entry) -> Iterator[tuple[DataOptions, Dataset, str]]:
        if entry["data"] is None:
            raise self.source.error(("data",), "this key is missing. Name a file, as in `data: train.csv`.")
        for index, options in enumerate(entry["data"]):
            if repr(options) not in self.loaded:
                self.loaded[repr(options)] = self._load(options, entry.place("data", index))
            data = self.loaded[repr(options)][1]
            for label in entry["class_weight"] if isinstance(entry["class_weight"], dict) else ():
                try:
                    find_label(label, [side.label for side in data._layout.sides], "class_weight")
                except InputError as error:
                    raise self.source.error(entry.place("class_weight"), str(error)) from None
            yield self.loaded[repr(options)]

    def _load(self, options: DataOptions, place: Place) -> tuple[DataOptions, Dataset, str]:
        files = {key: self._path(path, (*place, key)) for key, path in options if isinstance(path, Path)}
        data = read_dataset(options.model_copy(update=files))
        taken = {known.name for _, known, _ in self.loaded.values()}
        names = itertools.chain([data.name], (f"{data.name} ({count})" for count in itertools.count(2)))
        data = replace(data, name=next(name for name in names if name not in taken))
        fewest = int(np.unique(data.y, return_counts=True)[1].min())
        if self.file.select and fewest < self.file.select.folds:
            message = (
                f"a class of {data.name} has {fewest} rows, too few for {self.file.select.folds} folds. "
                "Use fewer."
            )
            raise self.source.error(("select", "folds"), message)
        return options, data, _content_hash(data)

    def reference(self, paths: list[tuple[_Entry, list[Task]]]) -> Reference | None:
        wanted = self.file.compare_to
        if wanted is None:
            return None
        named = [task for entry, tasks in paths if entry["name"] == wanted for task in tasks]
        function = canonical(wanted.rpartition(":")[2])
        named = named or [
            task for _, tasks in paths for task in tasks if canonical(task.model.formulation) == function
        ]
        if not named and canonical(wanted) in FACTORIES:
            unnamed = ModelEntry.model_validate({"formulation": wanted})
            named = list(self.paths(_Entry(self.file, unnamed, 0)))
        if not named:
            known = [*FACTORIES, *filter(None, (entry["name"] for entry, _ in paths))]
            raise self.source.error(("compare_to",), f"unknown model '{wanted}'. {suggestion(wanted, known)}")
        task = named[0]
        return Reference(task.model, task.grid, task.values[0], follows=len(task.values) > 1)


def _beside(reference: Reference | None, model: ModelSpec) -> Reference | None:
    """The reference in the feature space of this model's kernel, if it can be put there."""
    if reference is None or reference.model.kernel == model.kernel:
        return reference
    other = reference.model
    if not takes(other.formulation, "kernel"):
        if other.code is not None:
            return None
        other = replace(other, formulation="kernel_dual", loss=other.loss or "hard")
    return replace(reference, model=replace(other, kernel=model.kernel))


def _unused_keys(entries: list[_Entry]) -> list[str]:
    advice = {"kernel": "The kernel forms are kernel_dual, representer and logistic.", "loss": ""}
    unused = {
        entry.place(
            key
        ): f"no formulation that `{key}` applies to takes one, so it has no effect. {advice[key]}".strip()
        for entry in entries
        for key in advice
        if entry[key]
    }
    for entry, key in itertools.product(entries, advice):
        if any(takes(name, key) for name in entry["formulation"]):
            unused.pop(entry.place(key), None)
    return list(dict.fromkeys(unused.values()))


def _content_hash(data: Dataset) -> str:
    content = hashlib.sha256(repr(data.positive).encode())
    for X, y in ((data.X, data.y), (data.X_test, data.y_test)):
        if X is not None and y is not None:
            content.update(repr(X.shape).encode())
            parts = (
                (X.data, X.indices.astype(np.int64), X.indptr.astype(np.int64))
                if sparse.issparse(X)
                else (X,)
            )
            for part in (*parts, y):
                content.update(np.ascontiguousarray(part).view(np.uint8).data)
    return content.hexdigest()
