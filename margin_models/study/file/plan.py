"""From a checked problem file to its data and its tasks. All that can be refused is refused here."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from ...backends import BACKENDS, Settings, backend_of
from ...data import Dataset
from ...errors import InputError, canonical, listing, suggestion
from ...formulations import FACTORIES
from ...formulations.factories import L1_NEEDS_LINEAR, losses_of
from ...plumbing import limits
from ...problem.kernels import Kernel, Linear, Precomputed
from ..code import Code
from ..rows import Row, grouped, planned_fields
from ..scoring.comparison import Evaluation
from ..scoring.metrics import metric_named
from ..scoring.selection import Selection
from ..tasks import ModelSpec, Reference, Task, takes
from .entries import Entry, unused_keys
from .inputs import Inputs
from .schema import ModelEntry, ProblemFile, validate
from .source import Source


@dataclass(frozen=True)
class Step:
    """A task, and what its rows are called."""

    task: Task
    data: Dataset
    name: str | None
    model: str  # its entry of `models`, or its formulation

    def row(self, value: float | None) -> Row:
        """As far as it is known before the solve."""
        return Row({"data": self.data.name, "name": self.name, **planned_fields(self.task, value)})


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
            data, models = steps[0].data, len({step.model for step in steps})
            rows, inner = sum(len(step.task.values) for step in steps), 0
            if self.select:
                inner = rows * self.select.count(data)
                total += inner + models * (1 + (0 if self.select.folds == "loo" else self.select.folds))
            total += rows + (self.evaluate.count(data) * (inner + models) if self.evaluate else 0)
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
    reference = planner.reference(paths)
    names = _model_names(paths)
    steps = [
        Step(
            replace(
                task,
                data=content,
                scale=options.scale,
                model=model,
                reference=_beside(reference, model),
                values=entry.values(model, data.columns),
            ),
            data,
            entry["name"],
            names[entry.index] if file.models else model.formulation,
        )
        for entry, tasks in paths
        for options, data, content in inputs.datasets(entry)
        for task in tasks
        for model in planner.for_classes(entry, task.model, data)
    ]
    order = {name: place for place, name in enumerate(dict.fromkeys(step.data.name for step in steps))}
    steps.sort(key=lambda step: order[step.data.name])
    title = file.title or file.name or (source.file.stem if source.file else "study")
    many = bool(reference and any(step.task.model.multiclass for step in steps))
    notes = unused_keys(entries) + ["`compare_to` compares only models of two classes."] * many
    plan = Plan(title, steps, file.select, file.compare_to, notes, file.evaluate, file.outer_metrics)
    for (_, model), own in grouped(steps, lambda step: (step.data.name, step.model)).items():
        if file.evaluate and not file.select and (count := sum(len(step.task.values) for step in own)) > 1:
            raise source.error(("evaluate",), f"{model} has {count} settings. Add `select` to choose one.")
    if (file.evaluate or (file.select and file.select.folds == "loo")) and plan.solves > limits.STUDY_SOLVES:
        raise source.error(
            ("evaluate" if file.evaluate else "select",),
            f"the study has {plan.solves:,} solves, past the limit of {limits.STUDY_SOLVES:,}. "
            "Thin a grid, or use fewer folds or repeats.",
        )
    return plan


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
            values, grid = entry.values(model), entry.grid or "lam"
            for value in values:
                try:
                    model.regularisation(grid, value)
                except InputError as error:
                    raise self.source.error(entry.place(grid), str(error)) from None
            for (index, solver), tol, condition in itertools.product(
                enumerate(entry["solver"]), entry["tol"], entry["condition"]
            ):
                options, place = entry["options"] | solver.options, entry.place("solver", index)
                own = isinstance(solver.name, Code) or ".py:" in solver.name
                code = self.inputs.code(solver.name, place) if own else None
                if options and not (own or backend_of(solver.name).takes_options):
                    example = "{name: osqp, options: {rho: 1}}"
                    message = f"{solver.name} has no options. Give them to one solver: {example}."
                    raise self.source.error(place, message)
                shared = {
                    key: entry[key] for key in ("time_limit", "max_iter", "polish", "memory_mb", "trace")
                }
                settings = Settings(tol=tol, condition=condition, options=options, **shared)
                name = self._label(solver.name) if own else solver.name
                yield Task(
                    "",
                    None,
                    model,
                    name,
                    settings,
                    grid,
                    values,
                    entry["warm_start"],
                    entry["repeats"],
                    solver_code=code,
                )

    def _models(self, entry: Entry) -> Iterator[ModelSpec]:
        for index, name in enumerate(entry["formulation"]):
            place = entry.place("formulation", index)
            code = None if name in FACTORIES else self.inputs.code(name, place)
            if not entry.losses(name):
                raise self.source.error(
                    entry.place("loss"),
                    f"{name} takes the losses "
                    f"{listing(losses_of(name))}.{' Use hard_margin.' * ('hard' in entry['loss'])}",
                )
            kernels: list[Kernel] = [Linear()]
            if takes(name, "kernel") and entry["kernel"]:
                kernels = [kernel for listed in entry["kernel"] for kernel in listed.kernels()]
            # An L2 model must not pass for the L1 one that was asked for.
            kernel_form = code is None and takes(name, "kernel") and not takes(name, "l1_ratio")
            if any(entry["l1_ratio"] or ()) and (
                kernel_form or (code is None and any(kernel != Linear() for kernel in kernels))
            ):
                advice = " soft_margin and logistic take it."
                raise self.source.error(entry.place("l1_ratio"), L1_NEEDS_LINEAR + advice)
            label = self._label(name) if code else name
            axes = entry.losses(name), entry.l1_ratios(name), self._params(entry, code), kernels
            for loss, ratio, params, kernel in itertools.product(*axes):
                yield ModelSpec(
                    label, loss, kernel, entry["intercept"], entry["class_weight"], code, ratio, params
                )

    def for_classes(self, entry: Entry, model: ModelSpec, data: Dataset) -> Iterator[ModelSpec]:
        """The model in each way that it is asked to take this data's classes."""
        if data._layout.serials and not isinstance(model.kernel, Precomputed):
            raise self.source.error(
                entry.place("kernel"),
                f"{data.name} is in LIBSVM's precomputed format. Give it to kernel_dual with `kernel: "
                "precomputed`.",
            )
        many, ways = (
            data.positive is None,
            ("ovo", "ovr") if model.code else FACTORIES[model.formulation].multiclass,
        )
        for way in (entry["multiclass"] or ways[:1]) if many else [None]:
            if many and way not in ways:
                raise self.source.error(
                    entry.place("multiclass"), f"{model.formulation} takes only {listing(ways)}."
                )
            own = replace(model, multiclass=way)
            for place, name in self.file.metrics:
                if metric_named(name).needs_probabilities and not own.gives_probabilities:
                    described = f"{model.formulation}{' with ovo' * (way == 'ovo')}"
                    raise self.source.error(place, f"{name} needs probabilities, and {described} gives none.")
                if many and metric_named(name).two_classes_only:
                    raise self.source.error(
                        place, f"{name} is for two classes, and {data.name} has more. Try f1_macro."
                    )
            yield own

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
        return (
            f"{written.function} ({namesakes.index(written) + 1})" if isinstance(written, Code) else written
        )

    def reference(self, paths: list[tuple[Entry, list[Task]]]) -> Reference | None:
        wanted = self.file.compare_to
        if wanted is None:
            return None
        named = [task for entry, tasks in paths if entry["name"] == wanted for task in tasks]
        function = canonical(wanted.rpartition(":")[2])
        named = named or [
            task
            for _, tasks in paths
            for task in tasks
            if canonical(task.model.formulation) in (function, canonical(wanted))
        ]
        if not named and canonical(wanted) in FACTORIES:
            unnamed = ModelEntry.model_validate({"formulation": wanted})
            named = list(self.paths(Entry(self.file, unnamed, 0)))
        if not named:
            known = [*FACTORIES, *filter(None, (entry["name"] for entry, _ in paths))]
            raise self.source.error(("compare_to",), f"unknown model '{wanted}'. {suggestion(wanted, known)}")
        task = named[0]
        return Reference(task.model, task.grid, task.values[0], follows=len(task.values) > 1)


def _beside(reference: Reference | None, model: ModelSpec) -> Reference | None:
    """The reference in the feature space of this model's kernel, if it can be put there."""
    if model.multiclass:  # Many hyperplanes have no one angle.
        return None
    if reference is None or reference.model.kernel == model.kernel:
        return reference
    other = reference.model
    if other.l1_ratio:
        return None
    if not takes(other.formulation, "kernel"):
        other = replace(other, formulation="kernel_dual", loss=other.loss or "hard")
    return replace(reference, model=replace(other, kernel=model.kernel))
