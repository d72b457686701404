"""Carrying out a plan: solve every row, then select and evaluate."""

from dataclasses import replace
from functools import partial
from typing import Any

from ...results.result import TRUSTED, Result, Status
from ..file.plan import Plan, Step
from ..rows import Row, add_excess, grouped
from ..scoring.comparison import add_ranks, significance
from ..scoring.edges import values_beyond
from ..scoring.selection import Selection, Setting, held_out_task, scored
from ..study import Study
from ..tasks import Outcome
from .evaluating import evaluate_on, fold_trouble
from .executors import Job
from .fitting import results_of
from .grids import Grids
from .selecting import select_among
from .solves import Solves
from .store import hardware, versions


def carry_out(plan: Plan, solves: Solves) -> Study:
    select = plan.select
    warnings = plan.warnings
    grids = Grids()
    steps = [grids.fitted(step) for step in plan.steps]
    groups = [_jobs_of(step, select) for step in steps]
    rows: list[Row] = []
    outcomes: list[Outcome] = []
    origins: list[tuple[int, float | None]] = []
    settings: list[Setting] = []
    for number, (step, solved) in enumerate(zip(steps, solves.of_groups(groups), strict=True)):
        warnings += _empty_path_warnings(step, path=solved[0])
        for value, (outcome, *folds) in zip(step.task.values, zip(*solved, strict=True), strict=True):
            # Only its run can show that a function of X and y has no λ, and so needs but one row.
            if value != step.task.values[0] and outcome["row"].get("log10_C", 0) is None:
                continue
            row = Row(step.row(value) | outcome["row"])
            rows.append(row)
            outcomes.append(outcome)
            origins.append((number, value))
            remarks = [outcome["remark"]] if "remark" in outcome else []
            if select:
                row["selected"] = row["best"] = False
                if row.train_accuracy is not None:
                    task = replace(step.task, values=(value,))
                    setting = scored(row, task, step.model, folds, select.per_draw(step.data))
                    trusted = setting.trusted and row.status in TRUSTED
                    settings.append(replace(setting, trusted=trusted, is_empty=_is_empty(outcome)))
                    remarks += fold_trouble(step.model, folds)
            warnings += [f"{row.data}: {remark}" for remark in remarks]
    add_excess(rows)
    statuses = [row.status for row in rows]
    study = Study(
        rows, warnings, _about(plan), _datasets=plan.datasets, _outcomes=outcomes,
        _recall=partial(_results, steps, origins, statuses),
    )  # fmt: skip
    _select(study, settings, plan, solves)
    _evaluate(study, plan, solves)
    warnings[:] = dict.fromkeys(warnings)
    return study


def _jobs_of(step: Step, select: Selection | None) -> list[Job]:
    """A step's folds follow it, so that a worker changes data sets as seldom as it can."""
    folds = select.each(step.data, select.metric) if select else []
    tasks = [step.task, *(held_out_task(step.task, fold=fold) for fold in folds)]
    return [(task, step.data) for task in tasks]


def _is_empty(outcome: Outcome) -> bool:
    """Whether every penalised weight is zero."""
    return outcome["row"].get("n_nonzero") == 0 or outcome.get("only_unpenalised", False)


def _empty_path_warnings(step: Step, path: list[Outcome]) -> list[str]:
    model = step.task.model
    if not (model.l1_ratio and all(map(_is_empty, path))):
        return []
    weight = "penalised weight" if model.unpenalised_features else "weight"
    where = "at every C of the grid" if len(path) > 1 else "at this C"
    warning = (
        f"{step.data.name}: every {weight} is zero in {step.model} with l1_ratio={model.l1_ratio:g}, {where}"
    )
    if not step.has_auto_grid:
        warning += f". Try {values_beyond('larger', step.task)}, or `C: auto`"
    return [warning]


def _select(study: Study, settings: list[Setting], plan: Plan, solves: Solves) -> None:
    if plan.select is None:
        return
    for name, data in plan.datasets.items():
        on_data = [setting for setting in settings if setting.row.data == name]
        selected = select_among(on_data, data, plan.select, solves)
        if selected.model is not None:
            study.selected[name] = selected.model
        study.best[name] = selected.best
        study._held_out[name] = selected.held_out
        study.warnings.extend(f"{name}: {warning}" for warning in selected.warnings)


def _evaluate(study: Study, plan: Plan, solves: Solves) -> None:
    if plan.evaluate is None:
        return
    for name, steps in grouped(plan.steps, lambda step: step.data.name).items():
        evaluated = evaluate_on(steps[0].data, steps, plan, solves)
        study.comparison.extend(evaluated.records)
        study._held_out[name] = evaluated.held_out
        study.warnings.extend(f"{name}: {warning}" for warning in evaluated.warnings)
    add_ranks(study.comparison)
    folds = {name: plan.evaluate.per_draw(data) for name, data in plan.datasets.items()}
    study.tests.extend(significance(study.comparison, folds))


def _results(
    steps: list[Step], origins: list[tuple[int, float | None]], statuses: list[str]
) -> list[Result | None]:
    """Rows keep no classifier, since a kernel's may be as large as its data. So these are solved again."""
    ran = [
        origin
        for origin, status in zip(origins, statuses, strict=True)
        if status not in (Status.FAILED, Status.UNSUPPORTED)
    ]
    results: dict[Any, Result] = {}
    for number, of_step in grouped(ran, lambda origin: origin[0]).items():
        step = steps[number]
        paths = [of_step] if step.task.warm_start else [[origin] for origin in of_step]
        for path in paths:
            task = replace(step.task, values=tuple(value for _, value in path))
            results |= dict(zip(path, results_of(task, step.data), strict=True))
    return [results.get(origin) for origin in origins]


def _about(plan: Plan) -> dict[str, Any]:
    steps = {step.data.name: step for step in plan.steps}
    tasks = [step.task for step in plan.steps if step.task.model.has_lambda]
    # λ weighs the penalty in some formulations and the loss in others, and only C means the same in all.
    directions = {task.model.weighs_penalty for task in tasks}
    return {
        "title": plan.title,
        "data": [
            {"name": name, "summary": repr(step.data), "scale": step.task.scale, "sha256": step.task.data}
            for name, step in steps.items()
        ],
        "select": plan.select.model_dump() if plan.select else None,
        "evaluate": plan.evaluate.model_dump() | {"metrics": plan.metrics} if plan.evaluate else None,
        "compare_to": plan.compare_to,
        "axis": "C" if len(directions) > 1 or any(task.grid == "C" for task in tasks) else "lambda",
        "versions": versions(),
        "hardware": hardware(),
    }
