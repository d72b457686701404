"""From a checked problem file to its data and its tasks. All that can be refused is refused here."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ...backends import BACKENDS, Settings, backend_of
from ...data import Dataset
from ...errors import InputError, canonical, listing, suggestion
from ...formulations import FACTORIES
from ...formulations.factories import L1_NEEDS_LINEAR, NEEDS_LINEAR, losses_of
from ...formulations.penalty_options import CATEGORICAL
from ...plumbing import limits
from ...problem.kernels import Kernel, Linear, Precomputed
from ..code import Code
from ..rows import Row, grouped, penalty_fields, planned_fields
from ..scoring.comparison import Evaluation
from ..scoring.metrics import metric_named
from ..scoring.selection import Selection
from ..tasks import ModelSpec, Reference, Task, takes
from .entries import Entry, unused_keys
from .inputs import Inputs
from .penalties import PenaltyReader
from .schema import PENALTY_KEYS, ModelEntry, ProblemFile, validate
from .source import Source


@dataclass(frozen=True)
class Step:
    """A task, and what its rows are called."""

    task: Task
    data: Dataset
    name: str | None
    model: str  # its entry of `models`, or its formulation
    has_auto_grid: bool = False  # Then the task's values are None until the run has fitted them.

    def row(self, value: float | None) -> Row:
        """As far as it is known before the solve."""
        names = {"data": self.data.name, "name": self.name}
        return Row(names | planned_fields(self.task, value) | self._penalty_fields)

    @cached_property
    def _penalty_fields(self) -> dict[str, Any]:
        return penalty_fields(self.task.model, self.data)


@dataclass(frozen=True)
class Plan:
    title: str
    steps: list[Step]
    select: Selection | None
    compare_to: str | None
    notes: list[str]
    evaluate: Evaluation | None
    metrics: list[str]  # those of `evaluate`

    @property
    def solves(self) -> int:
        """With loo inside `evaluate`, slightly more than there will be."""
        total = 0
        for steps in grouped(self.steps, lambda step: step.data.name).values():
            data = steps[0].data
            models = len({step.model for step in steps})
            rows = sum(len(step.task.values) for step in steps)
            total += rows
            on_inner_folds = 0
            if self.select:
                on_inner_folds = rows * self.select.count(data)
                # Each model's best setting is solved again, on all rows and for its held-out scores.
                refits = 1 if self.select.folds == "loo" else 1 + self.select.folds
                total += on_inner_folds + models * refits
            if self.evaluate:
                total += self.evaluate.count(data) * (on_inner_folds + models)
        return total

    @property
    def datasets(self) -> dict[str, Dataset]:
        return {step.data.name: step.data for step in self.steps}

    @property
    def warnings(self) -> list[str]:
        return [
            *self.notes,
            *_unused_columns(self.steps),
            *(f"{name}: {note}" for name, data in self.datasets.items() for note in data.notes),
        ]


def make_plan(source: Source, allow_code: bool) -> Plan:
    file = validate(source)
    inputs = Inputs(source, file, allow_code)
    planner = _Planner(source, file, inputs)
    entries = [Entry(file, entry, index) for index, entry in enumerate(file.models or [ModelEntry()])]
    if (rows := sum(entry.count() for entry in entries)) > limits.STUDY_ROWS:
        message = (
            f"the study has {rows:,} rows, past the limit of {limits.STUDY_ROWS:,}. Thin a grid, "
            "or split the file."
        )
        raise source.error((), message)
    paths = [(entry, list(planner.paths(entry))) for entry in entries]
    for entry in entries:
        if strays := sorted(entry["params"].keys() - planner.used_params):
            raise source.error(
                entry.place("params", strays[0]), "no formulation of your own here has this argument."
            )
    compared_with = planner.reference(paths)
    names = _model_names(paths)
    steps = []
    notes = unused_keys(entries)
    for entry, tasks in paths:
        for options, data, content in inputs.datasets(entry):
            if entry["penalty_groups"] == CATEGORICAL and not data._layout.encoded_columns:
                notes.append(
                    f"{data.name} has no text column, so `penalty_groups: categorical` ties nothing."
                )
            reference = None
            if compared_with:
                its_entry, reference = compared_with
                reference = replace(reference, model=planner.with_penalty(its_entry, reference.model, data))
            for task in tasks:
                for model in planner.for_classes(entry, planner.with_penalty(entry, task.model, data), data):
                    on_data = replace(
                        task,
                        data=content,
                        scale=options.scale,
                        model=model,
                        reference=_beside(reference, model),
                        values=entry.values(model, data.columns),
                    )
                    model_name = names[entry.index] if file.models else model.formulation
                    has_auto_grid = entry.has_auto_grid and model.has_lambda_beside(data.columns)
                    steps.append(Step(on_data, data, entry["name"], model_name, has_auto_grid))
    order = {name: place for place, name in enumerate(dict.fromkeys(step.data.name for step in steps))}
    steps.sort(key=lambda step: order[step.data.name])
    title = file.title or file.name or (source.file.stem if source.file else "study")
    if compared_with and any(step.task.model.multiclass for step in steps):
        notes.append("`compare_to` compares only models of two classes.")
    plan = Plan(title, steps, file.select, file.compare_to, notes, file.evaluate, file.outer_metrics)
    if file.evaluate and not file.select:
        _require_one_setting(source, steps)
    leaves_one_out = file.select is not None and file.select.folds == "loo"
    if (file.evaluate or leaves_one_out) and plan.solves > limits.STUDY_SOLVES:
        raise source.error(
            ("evaluate" if file.evaluate else "select",),
            f"the study has {plan.solves:,} solves, past the limit of {limits.STUDY_SOLVES:,}. "
            "Thin a grid, or use fewer folds or repeats.",
        )
    return plan


def _require_one_setting(source: Source, steps: list[Step]) -> None:
    for (_, model), of_model in grouped(steps, lambda step: (step.data.name, step.model)).items():
        count = sum(len(step.task.values) for step in of_model)
        if count > 1:
            raise source.error(("evaluate",), f"{model} has {count} settings. Add `select` to choose one.")


def _unused_columns(steps: list[Step]) -> list[str]:
    """A misspelt name would otherwise cost a feature, and gain nothing."""
    return [
        f"{data_name}: no formulation has an argument '{name}', so that entry of `columns` is not used."
        for data_name, on_data in grouped(steps, lambda step: step.data.name).items()
        for name in on_data[0].data.columns
        if not any(step.task.model.may_take_column(name) for step in on_data)
    ]


def _model_names(paths: list[tuple[Entry, list[Task]]]) -> list[str]:
    names = [
        entry["name"] or ", ".join(dict.fromkeys(task.model.formulation for task in tasks))
        for entry, tasks in paths
    ]
    return [f"{name} ({place})" if names.count(name) > 1 else name for place, name in enumerate(names, 1)]


@dataclass
class _Planner:
    source: Source
    file: ProblemFile
    inputs: Inputs
    used_params: set[str] = field(default_factory=set)

    def paths(self, entry: Entry) -> Iterator[Task]:
        for model in self._models(entry):
            values = entry.values(model)
            grid = entry.grid or "lam"
            for value in values:
                try:
                    model.regularisation(grid, value)
                except InputError as error:
                    raise self.source.error(entry.place(grid), str(error)) from None
            for (index, solver), tol, condition in itertools.product(
                enumerate(entry["solver"]), entry["tol"], entry["condition"]
            ):
                options = entry["options"] | solver.options
                place = entry.place("solver", index)
                is_users = isinstance(solver.name, Code) or ".py:" in solver.name
                code = self.inputs.code(solver.name, place) if is_users else None
                if options and not (is_users or backend_of(solver.name).takes_options):
                    example = "{name: osqp, options: {rho: 1}}"
                    message = f"{solver.name} has no options. Give them to one solver: {example}."
                    raise self.source.error(place, message)
                shared = {
                    key: entry[key] for key in ("time_limit", "max_iter", "polish", "memory_mb", "trace")
                }
                settings = Settings(tol=tol, condition=condition, options=options, **shared)
                yield Task(
                    data="",  # `make_plan` gives a copy to each data set.
                    scale=None,
                    model=model,
                    solver=self._label(solver.name) if is_users else solver.name,
                    settings=settings,
                    grid=grid,
                    values=values,
                    warm_start=entry["warm_start"],
                    repeats=entry["repeats"],
                    solver_code=code,
                )

    def _models(self, entry: Entry) -> Iterator[ModelSpec]:
        for index, name in enumerate(entry["formulation"]):
            place = entry.place("formulation", index)
            code = None if name in FACTORIES else self.inputs.code(name, place)
            if not entry.losses(name):
                advice = " Use hard_margin." if "hard" in entry["loss"] else ""
                message = f"{name} takes the losses {listing(losses_of(name))}.{advice}"
                raise self.source.error(entry.place("loss"), message)
            kernels: list[Kernel] = [Linear()]
            if takes(name, "kernel") and entry["kernel"]:
                kernels = [kernel for listed in entry["kernel"] for kernel in listed.kernels()]
            # An L2 model must not pass for the L1 one that was asked for.
            kernel_form = takes(name, "kernel") and not takes(name, "l1_ratio")
            has_no_w = code is None and (kernel_form or any(kernel != Linear() for kernel in kernels))
            if has_no_w and any(entry["l1_ratio"] or ()):
                advice = " soft_margin and logistic take it."
                raise self.source.error(entry.place("l1_ratio"), L1_NEEDS_LINEAR + advice)
            label = self._label(name) if code else name
            self._require_penalty_is_taken(entry, label, kernels)
            axes = entry.losses(name), entry.l1_ratios(name), self._params(entry, code), kernels
            for loss, ratio, params, kernel in itertools.product(*axes):
                yield ModelSpec(
                    label,
                    loss,
                    kernel,
                    intercept=entry["intercept"],
                    class_weight=entry["class_weight"],
                    code=code,
                    l1_ratio=ratio,
                    params=params,
                )

    def _require_penalty_is_taken(self, entry: Entry, formulation: str, kernels: list[Kernel]) -> None:
        """A model that ignored it would pass for the one that was asked for."""
        for key in entry.penalty_keys:
            if not takes(formulation, key):
                takers = " and ".join(name for name in FACTORIES if takes(name, key))
                message = f"{formulation} takes no {key}. Give it in an entry of `models` to {takers} only."
                raise self.source.error(entry.place(key), message)
            if any(kernel != Linear() for kernel in kernels):
                raise self.source.error(entry.place(key), NEEDS_LINEAR.format(key))

    def with_penalty(self, entry: Entry, model: ModelSpec, data: Dataset) -> ModelSpec:
        return PenaltyReader(self.source, entry, data).applied_to(model)

    def for_classes(self, entry: Entry, model: ModelSpec, data: Dataset) -> Iterator[ModelSpec]:
        """The model in each way that it is asked to take this data's classes."""
        if data._layout.serials and not isinstance(model.kernel, Precomputed):
            raise self.source.error(
                entry.place("kernel"),
                f"{data.name} is in LIBSVM's precomputed format. "
                "Give it to kernel_dual with `kernel: precomputed`.",
            )
        if data.positive is not None:
            self._require_metrics_apply(model, data)
            yield model
            return
        ways = ("ovo", "ovr") if model.code else FACTORIES[model.formulation].multiclass
        for way in entry["multiclass"] or ways[:1]:
            if way not in ways:
                message = f"{model.formulation} takes only {listing(ways)}."
                raise self.source.error(entry.place("multiclass"), message)
            of_many = replace(model, multiclass=way)
            self._require_metrics_apply(of_many, data)
            yield of_many

    def _require_metrics_apply(self, model: ModelSpec, data: Dataset) -> None:
        for place, name in self.file.metrics:
            metric = metric_named(name)
            if metric.needs_probabilities and not model.gives_probabilities:
                described = model.formulation + (" with ovo" if model.multiclass == "ovo" else "")
                raise self.source.error(place, f"{name} needs probabilities, and {described} gives none.")
            if metric.two_classes_only and model.multiclass:
                message = f"{name} is for two classes, and {data.name} has more. Try f1_macro."
                raise self.source.error(place, message)

    def _params(self, entry: Entry, code: Code | None) -> list[tuple[tuple[str, Any], ...]]:
        """Each combination of the parameters that this function names."""
        arguments = [] if code is None else code.arguments
        axes = {
            key: values
            for key, values in entry["params"].items()
            if arguments is None or key in arguments[2:]
        }
        self.used_params.update(axes)
        return [tuple(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]

    def _label(self, written: str | Code) -> str:
        """A function's name, with its file or a number where something else has that name."""

        def function(name: str | Code) -> str:
            return name.function if isinstance(name, Code) else name.rpartition(":")[2]

        entries = self.file, *(self.file.models or ())
        names = [
            name
            for entry in entries
            for name in (*entry.formulation, *(solver.name for solver in entry.solver))
        ]
        namesakes = [
            name
            for name in dict.fromkeys([*FACTORIES, *BACKENDS, *names])
            if function(name) == function(written)
        ]
        if len(namesakes) == 1:
            return function(written)
        if isinstance(written, Code):
            return f"{written.function} ({namesakes.index(written) + 1})"
        return written

    def reference(self, paths: list[tuple[Entry, list[Task]]]) -> tuple[Entry, Reference] | None:
        """The model that `compare_to` names, with the entry that it comes from."""
        wanted = self.file.compare_to
        if wanted is None:
            return None
        every_path = [(entry, task) for entry, tasks in paths for task in tasks]
        spellings = (canonical(wanted.rpartition(":")[2]), canonical(wanted))
        named = [(entry, task) for entry, task in every_path if entry["name"] == wanted]
        if not named:
            named = [
                (entry, task) for entry, task in every_path if canonical(task.model.formulation) in spellings
            ]
        if not named and canonical(wanted) in FACTORIES:
            not_inherited = {key: None for key in PENALTY_KEYS if not takes(canonical(wanted), key)}
            unlisted = Entry(self.file, ModelEntry.model_validate({"formulation": wanted} | not_inherited), 0)
            named = [(unlisted, task) for task in self.paths(unlisted)]
        if not named:
            known = [*FACTORIES, *filter(None, (entry["name"] for entry, _ in paths))]
            raise self.source.error(("compare_to",), f"unknown model '{wanted}'. {suggestion(wanted, known)}")
        entry, task = named[0]
        return entry, Reference(task.model, task.grid, task.values[0], follows=len(task.values) > 1)


def _beside(reference: Reference | None, model: ModelSpec) -> Reference | None:
    """The reference in the feature space of this model's kernel, if it can be put there."""
    if model.multiclass:  # Many hyperplanes have no one angle.
        return None
    if reference is None or reference.model.kernel == model.kernel:
        return reference
    other = reference.model
    if other.l1_ratio or other.penalty_factor:
        return None
    if not takes(other.formulation, "kernel"):
        other = replace(other, formulation="kernel_dual", loss=other.loss or "hard")
    return replace(reference, model=replace(other, kernel=model.kernel))
