"""From a checked problem file to its data and its tasks. All that can be refused is refused here."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ...data import Dataset
from ...data.leaks import require_no_leak
from ...data.options import LeakError
from ...errors import InputError
from ...formulations.binary_reduction import count_parts
from ...formulations.penalty_options import CATEGORICAL
from ...utils import limits
from ..curves import require_drawable
from ..rows import Row, grouped, penalty_fields, planned_fields
from ..scoring.comparison import EvaluationPlan
from ..scoring.folds import LOO
from ..scoring.metrics import Metric
from ..scoring.selection_rules import SelectionPlan
from ..tasks import Task
from .entries import Entry, entries_of, unused_keys
from .formula_checks import FormulaChecker
from .inputs import Inputs
from .metric_entries import MetricReader
from .model_entries import ModelReader, PathSpec
from .schema import validate
from .simpler_entries import families_of
from .source import Source
from .variants import Variant


@dataclass(frozen=True)
class PlannedTask:
    """A task, and what its rows are called."""

    task: Task
    data: Dataset
    name: str | None
    model: str  # its entry of `models`, or its formulation
    has_auto_grid: bool = False  # Then the task's values are None until the run has fitted them.
    shared_fields: dict[str, Any] = field(default_factory=dict)  # of its data, and the metrics' empty ones
    entry: int = 0  # its place under `models`

    def row(self, value: float | None) -> Row:
        """As far as it is known before the solve."""
        names = {"name": self.name, "model": self.model}
        return Row(names | self.shared_fields | planned_fields(self.task, value) | self._penalty_fields)

    @property
    def parts(self) -> int:
        """The problems of two classes in each of its solves."""
        return count_parts(len(self.data._labels), self.task.model.multiclass)

    @cached_property
    def _penalty_fields(self) -> dict[str, Any]:
        return penalty_fields(self.task.model, self.data)


@dataclass(frozen=True)
class Plan:
    title: str
    steps: list[PlannedTask]
    variants: dict[str, Variant]  # by their data's names
    select: SelectionPlan | None
    evaluate: EvaluationPlan | None
    test_metrics: list[Metric]
    notes: list[str]  # on keys that have no effect
    remarks: list[tuple[str, str]]  # on data sets, each with its name
    entries: list[Entry]
    inputs: Inputs

    @property
    def datasets(self) -> dict[str, Dataset]:
        return {name: variant.data for name, variant in self.variants.items()}

    @property
    def solves(self) -> int:
        """With loo inside `evaluate`, slightly more than there will be."""
        return sum(solves for _, solves in self._solves_by_model)

    @property
    def parts(self) -> int:
        """The solves, with each problem of two classes counted."""
        return sum(max(step.parts for step in steps) * solves for steps, solves in self._solves_by_model)

    @cached_property
    def _solves_by_model(self) -> list[tuple[list[PlannedTask], int]]:
        models = grouped(self.steps, lambda step: (step.data.name, step.model)).values()
        return [(steps, self._solves_of(steps)) for steps in models]

    def _solves_of(self, steps: list[PlannedTask]) -> int:
        """Those of one model on one data set."""
        data = steps[0].data
        total = rows = sum(len(step.task.values) for step in steps)
        in_each_outer_fold = 1
        if self.select:
            loop = self.select.loop
            on_folds = rows * loop.count(data)
            # The best setting is solved again: on all rows, and on the folds for its held-out scores.
            for_scores = 0 if loop.folds == LOO else loop.per_draw(data)
            total += on_folds + 1 + for_scores
            in_each_outer_fold += on_folds + (loop.per_draw(data) if self.select.threshold else 0)
        if self.evaluate:
            total += self.evaluate.loop.count(data._clean) * in_each_outer_fold
        return total

    @property
    def warnings(self) -> list[str]:
        return self.warnings_with([])

    def warnings_with(self, remarks: list[tuple[str, str]]) -> list[str]:
        """What holds for several data sets, or several variants of one, is said once."""
        sources = grouped(self.variants.values(), lambda variant: variant.source)
        alike = grouped(
            dict.fromkeys([*self.remarks, *remarks]),
            lambda remark: (self.variants[remark[0]].source, remark[1]),
        )
        concerned: dict[str, list[str]] = {}
        for (source, text), [(name, _), *others] in alike.items():
            count = 1 + len(others)
            if count == len(sources[source]):
                name = source
            elif others:
                name = f"{source}, in {count} of its {len(sources[source])} variants"
            concerned.setdefault(text, []).append(name)
        warnings = [f"{'; '.join(names)}: {text}" for text, names in concerned.items()]
        return [*dict.fromkeys(self.notes), *warnings]


def make_plan(source: Source, allow_code: bool, runs_code: bool = True) -> Plan:
    file = validate(source)
    entries = entries_of(file)
    _require_few_rows(source, entries)
    inputs = Inputs(source, file, allow_code, runs_code)
    metrics = MetricReader(inputs)
    select = metrics.selection()
    evaluate = metrics.evaluation()
    test_metrics = metrics.on_test_rows()
    metric_fields = [f"test_{metric.name}" for metric in test_metrics]
    metric_fields += [f"outer_{metric.name}" for metric in evaluate.metrics] if evaluate else []

    steps = _steps(entries, ModelReader(inputs, metrics), test_metrics, metric_fields)
    if select:
        paths = [(entries[step.entry], step.row(None), step.task, step.data) for step in steps]
        select = replace(select, families=families_of(paths, inputs, must_be_known=select.rule == "one_se"))
    variants = {variant.data.name: variant for variants in inputs.loaded.values() for variant in variants}
    order = {name: place for place, name in enumerate(variants)}
    steps.sort(key=lambda step: order[step.data.name])
    title = file.title or file.name or (source.file.stem if source.file else "study")
    notes = unused_keys(entries) + _idle_keys(entries, steps, inputs)
    remarks = _checked_for_leaks(inputs) + _unused_columns(steps, metrics)
    remarks += [(name, note) for name, variant in variants.items() for note in variant.data.notes]
    plan = Plan(title, steps, variants, select, evaluate, test_metrics, notes, remarks, entries, inputs)

    if evaluate and not select:
        _require_one_setting(source, steps)
    _require_few_solves(source, plan)
    _require_figures_can_be_drawn(source, plan)
    return plan


def _steps(
    entries: list[Entry], models: ModelReader, test_metrics: list[Metric], metric_fields: list[str]
) -> list[PlannedTask]:
    inputs = models.inputs
    paths = [(entry, list(models.paths(entry))) for entry in entries]
    formulas = FormulaChecker(inputs)
    compared_with = models.reference(paths)
    names = _model_names(paths)
    on_test_rows = tuple(metric.code or metric.name for metric in test_metrics)
    steps = []
    for entry, of_entry in paths:
        for variant in inputs.variants(entry):
            data = variant.data
            models.metrics.require_fit_for(data)
            reference = None
            if compared_with:
                its_entry, reference = compared_with
                reference = replace(reference, model=models.fitted_to(its_entry, reference.model, variant))
            shared_fields = variant.fields | dict.fromkeys(metric_fields)
            for path in of_entry:
                for task in models.on_data(entry, path, variant, reference):
                    formulas.require_buildable(entry, task, data)
                    if data.y_test is not None:
                        task = replace(task, test_metrics=on_test_rows)
                    model = names[entry.index] if inputs.file.models else task.model.formulation
                    has_auto_grid = entry.has_auto_grid and task.model.has_lambda_beside(data.columns)
                    step = PlannedTask(
                        task, data, entry["name"], model, has_auto_grid, shared_fields, entry.index
                    )
                    steps.append(step)
    # This comes last, since a formula that misspells the name has the better message.
    for entry in entries:
        if strays := sorted(entry["params"].keys() - models.used_params):
            message = "no formulation of your own here has this argument, and no estimator this parameter."
            raise inputs.source.error(entry.place("params", strays[0]), message)
    return steps


def _model_names(paths: list[tuple[Entry, list[PathSpec]]]) -> list[str]:
    names = [
        entry["name"] or ", ".join(dict.fromkeys(path.model.formulation for path in of_entry))
        for entry, of_entry in paths
    ]
    return [f"{name} ({place})" if names.count(name) > 1 else name for place, name in enumerate(names, 1)]


def _idle_keys(entries: list[Entry], steps: list[PlannedTask], inputs: Inputs) -> list[str]:
    """A warning for each key that has no effect on this data."""
    file = inputs.file
    notes = [
        f"{variant.source} has no text column, so `penalty_groups: categorical` ties nothing."
        for entry in entries
        if entry["penalty_groups"] == CATEGORICAL
        for variant in inputs.variants(entry)
        if not variant.data._layout.encoded_columns
    ]
    if file.select is None and any(entry["simpler"] for entry in entries):
        notes.append("`simpler` has no effect without `select`.")
    if file.compare_to and any(step.task.model.multiclass for step in steps):
        notes.append("`compare_to` compares only models of two classes.")
    draws_at_random = any(step.task.model.components for step in steps)
    for variants in inputs.loaded.values():
        source = variants[0].source
        holds_out_rows = variants[0].data.y_test is not None or file.evaluate is not None
        if file.metrics and not holds_out_rows:
            notes.append(f"`metrics` are measured on held-out rows, and {source} has none. Add `test: 0.3`.")
        if any(variant.options.test_noise for variant in variants) and not holds_out_rows:
            notes.append(f"`test_noise` has no effect, since {source} has no `test` rows.")
        seeds = {variant.options.seed for variant in variants}
        contents = {variant.content for variant in variants}
        if len(seeds) > 1 and len(contents) * len(seeds) <= len(variants) and not draws_at_random:
            advice = " For new points, give `generate` the seeds." if variants[0].options.generate else ""
            notes.append(
                f"`seed` changes nothing in {source}: it has no `test` share, sample or noise.{advice}"
            )
    return notes


def _unused_columns(steps: list[PlannedTask], metrics: MetricReader) -> list[tuple[str, str]]:
    """A misspelt name would otherwise cost a feature, and gain nothing."""
    return [
        (data_name, f"no formulation has an argument '{name}', so that entry of `columns` is not used.")
        for data_name, on_data in grouped(steps, lambda step: step.data.name).items()
        for name in on_data[0].data.columns
        if not (
            metrics.may_take_column(name) or any(step.task.model.may_take_column(name) for step in on_data)
        )
    ]


def _require_few_rows(source: Source, entries: list[Entry]) -> None:
    if (rows := sum(entry.count() for entry in entries)) > limits.STUDY_ROWS:
        message = f"the study has {rows:,} rows, past the limit of {limits.STUDY_ROWS:,}."
        raise source.error((), f"{message} Thin a grid, or split the file.")


def _require_few_solves(source: Source, plan: Plan) -> None:
    counts = (
        (plan.solves, "solves", limits.STUDY_SOLVES),
        (plan.parts, "problems of two classes", limits.STUDY_PARTS),
    )
    place = ("evaluate",) if plan.evaluate else ("select",) if plan.select else ()
    for count, what, limit in counts:
        if count > limit:
            message = f"the study has {count:,} {what}, past the limit of {limit:,}."
            raise source.error(place, f"{message} Thin a grid, or use fewer folds or repeats.")


def _checked_for_leaks(inputs: Inputs) -> list[tuple[str, str]]:
    """Remarks. The variants of an entry divide the same rows, or a generator's, so one stands for all."""
    remarks = []
    for variants in inputs.loaded.values():
        first = variants[0]
        try:
            notes = require_no_leak(first.data, has_folds=bool(inputs.file.select or inputs.file.evaluate))
        except LeakError as leak:
            where = " This data's options belong in `load`." if isinstance(first.options.X, Dataset) else ""
            raise inputs.source.error(("data",), f"in {first.source}, {leak}{where}") from None
        remarks += [(variant.data.name, note) for variant in variants for note in notes]
    return remarks


def _require_one_setting(source: Source, steps: list[PlannedTask]) -> None:
    for (_, model), of_model in grouped(steps, lambda step: (step.data.name, step.model)).items():
        count = sum(len(step.task.values) for step in of_model)
        if count > 1:
            raise source.error(("evaluate",), f"{model} has {count} settings. Add `select` to choose one.")


def _require_figures_can_be_drawn(source: Source, plan: Plan) -> None:
    file = plan.inputs.file
    if not file.figures:
        return
    rows = [step.row(step.task.values[0]) for step in plan.steps]
    lacking = {
        "test": not any(step.data.y_test is not None for step in plan.steps),
        "select": file.select is None,
        "compare_to": file.compare_to is None,
    }
    names = set()
    for index, figure in enumerate(file.figures):
        if figure.name.casefold() in names:
            raise source.error(("figures", index, "name"), f"two figures are called {figure.name}.")
        names.add(figure.name.casefold())
        for key in ("x", "y", "by"):
            try:
                require_drawable(rows, getattr(figure, key), is_y=key == "y", lacking=lacking)
            except InputError as error:
                raise source.error(("figures", index, key), str(error)) from None
