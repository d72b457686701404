"""Carrying out a plan: solve every row, then select, test and evaluate."""

from dataclasses import dataclass, field, replace
from functools import partial

import pandas as pd

from ...data import Dataset
from ...results.result import TRUSTED, Result, Status
from ...solving.solve_count import not_counting
from ..config.metric_entries import distinct
from ..config.plan import Plan, PlannedTask
from ..outcome import Outcome
from ..record import StudyRecord
from ..record_types import BaselineRecord
from ..rows import Row, add_excess, grouped
from ..scoring.baseline import BEST_CONSTANT
from ..scoring.comparison import ComparedData, add_ranks, rows_digest, significance
from ..scoring.grid_edges import values_beyond
from ..scoring.metrics import METRICS, Metric
from ..scoring.selection_rules import Setting
from .about import about
from .auto_grids import AutoGrids
from .executors import Job
from .fit import results_of
from .holdout import HoldoutScores, baseline_on_test_rows, score_on_test_rows
from .kept_results import trained_model
from .model_selection import refit_task, select_on_each
from .nested_cv import evaluate_on
from .solves import Solves
from .tuning import Tuner, why_no_score

Origin = tuple[int, float | None]  # of a row: the number of its step, and its value there


@not_counting()  # An estimator may run a study of its own.
def run_study(plan: Plan, solves: Solves) -> StudyRecord:
    grids = AutoGrids()
    select = plan.select
    tuners = {name: Tuner.on(data, select) for name, data in plan.datasets.items()} if select else {}
    pooled = {name for name, tuner in tuners.items() if tuner.folds.pools(tuner.select.metric)}
    study = StudyRecord([], [], about(plan, pooled), _datasets=plan.datasets)
    run = _Run(plan, solves, [grids.fitted(step) for step in plan.steps], study, tuners)
    run.solve_rows()
    run.select()
    run.test()
    run.evaluate()
    run.count_estimator_solves()
    statuses = [row.status for row in study.rows]
    return replace(
        study,
        warnings=plan.warnings_with(run.remarks),
        predictions=pd.concat(run.predictions, ignore_index=True) if run.predictions else study.predictions,
        _recall=partial(_results, run.steps, run.origins, statuses, study._outcomes),
    )


@dataclass
class _Run:
    """Each method adds its part to the study."""

    plan: Plan
    solves: Solves
    steps: list[PlannedTask]  # with their grids
    study: StudyRecord
    tuners: dict[str, Tuner]  # those of `select`, by data set
    origins: list[Origin] = field(default_factory=list)
    settings: list[Setting] = field(default_factory=list)
    remarks: list[tuple[str, str]] = field(default_factory=list)  # each with its data's name
    predictions: list[pd.DataFrame] = field(default_factory=list)

    def _remark(self, data: Dataset, texts: list[str]) -> None:
        self.remarks += [(data.name, text) for text in texts]

    def solve_rows(self) -> None:
        groups = list(map(self._jobs_of, self.steps))
        for number, solved in enumerate(self.solves.of_groups(groups)):
            step = self.steps[number]
            self._remark(step.data, _empty_path_warnings(step, path=solved[0]))
            for value, (outcome, *fits) in zip(step.task.values, zip(*solved, strict=True), strict=True):
                # Only its run can show that a function of X and y has no λ, and so needs but one row.
                if value == step.task.values[0] or outcome.row.get("log10_C", 0) is not None:
                    self._add_row((number, value), outcome, fits)
        add_excess(self.study.rows)

    def _jobs_of(self, step: PlannedTask) -> list[Job]:
        """A step's folds follow it, so that a worker changes data sets as seldom as it can."""
        tuner = self.tuners.get(step.data.name)
        return [(step.task, step.data), *(tuner.jobs_for_path(step.task) if tuner else ())]

    def _add_row(self, origin: Origin, outcome: Outcome, fits: list[Outcome]) -> None:
        number, value = origin
        step = self.steps[number]
        row = Row(step.row(value) | outcome.row)
        self.study.rows.append(row)
        self.study._outcomes.append(outcome)
        self.origins.append(origin)
        self._remark(step.data, [outcome.remark] if outcome.remark is not None else [])
        reasons = outcome.undefined.values()
        self._remark(step.data, [f"{step.model} has no score on the test rows: {why}" for why in reasons])
        select = self.plan.select
        if select is None:
            return
        row["selected"] = row["best"] = False
        if row.train_accuracy is not None:
            setting = self.tuners[row.data].setting(step, value, row, fits)
            trusted = setting.trusted and row.status in TRUSTED
            self.settings.append(replace(setting, trusted=trusted, is_empty=outcome.is_empty))
            if row.cv_score is None:
                self._remark(step.data, why_no_score(step.model, select.metric, fits))

    def select(self) -> None:
        select = self.plan.select
        if select is None:
            return
        by_data = grouped(self.settings, lambda setting: setting.row.data)
        cases = [(by_data.get(name, []), tuner) for name, tuner in self.tuners.items()]
        selections = select_on_each(cases, self.solves)
        for (name, tuner), selection in zip(self.tuners.items(), selections, strict=True):
            if selection.model is not None:
                self.study.selected[name] = selection.model
            self.study.best[name] = selection.best
            self.study._held_out[name] = selection.held_out
            self._remark(tuner.data, selection.warnings)
            self._add_baseline(name, "select", select.metric, tuner.folds.baseline(select.metric))

    def _add_baseline(self, data: str, key: str, metric: Metric, score: float | None) -> None:
        names = {"data": data, "on": key, "metric": metric.name}
        self.study.baselines.append(BaselineRecord(names, score=score, guess=BEST_CONSTANT))

    def _final_rows(self) -> dict[str, dict[str, int]]:
        """By data set and model, the number of the row that stands for it: its best, or its only one."""
        rows = self.study.rows
        final: dict[str, dict[str, int]] = {name: {} for name in self.plan.datasets}
        by_model = grouped(range(len(rows)), lambda number: (rows[number].data, rows[number].model))
        for (data, model), numbers in by_model.items():
            candidates = [number for number in numbers if rows[number].best is not False]
            if len(candidates) == 1 and rows[candidates[0]].train_accuracy is not None:
                final[data][model] = candidates[0]
        return final

    def _model_of(self, number: int) -> Result:
        row = self.study.rows[number]
        if row.best:
            return self.study.best[row.data][row.model]
        step_number, value = self.origins[number]
        step = self.steps[step_number]
        outcome = self.study._outcomes[number]
        if not outcome.has_result:
            [[outcome]] = self.solves.of([(refit_task(replace(step.task, values=(value,))), step.data)])
        return trained_model(outcome, step.data)

    def test(self) -> None:
        plan = self.plan
        metrics = [plan.select.metric] if plan.select else []
        metrics += [*(plan.evaluate.metrics if plan.evaluate else []), *plan.test_metrics]
        metrics = distinct(metrics) or [METRICS["accuracy"]]
        for name, final in self._final_rows().items():
            data = plan.datasets[name]
            if data.y_test is None:
                continue
            holdout = score_on_test_rows(
                data, {model: self._model_of(number) for model, number in final.items()}, metrics
            )
            self.study.holdout.extend(holdout.records)
            self.study._tested[name] = holdout.predictions
            self._remark(data, holdout.warnings)
            if plan.evaluate is None:
                self.predictions += holdout.tables
            for number in final.values():
                self._rescore(self.study.rows[number], holdout)
            for metric in metrics:
                self._add_baseline(name, "test", metric, baseline_on_test_rows(data, metric))

    def _rescore(self, row: Row, holdout: HoldoutScores) -> None:
        """A best row's test scores are those of its model, which may have a threshold."""
        if self.plan.select is None:
            return
        scores = {record.metric: record.score for record in holdout.records if record.name == row.model}
        row["test_score"] = scores[self.plan.select.metric.name]
        row["test_accuracy"] = METRICS["accuracy"](holdout.predictions[row.model])
        row |= {f"test_{metric.name}": scores[metric.name] for metric in self.plan.test_metrics}

    def evaluate(self) -> None:
        plan = self.plan
        if plan.evaluate is None:
            return
        compared = {}
        families: dict[str, str] = {}
        final_rows = self._final_rows()
        for name, steps in grouped(plan.steps, lambda step: step.data.name).items():
            variant = plan.variants[name]
            folds = plan.evaluate.on(variant.data)
            if variant.family not in families:
                families[variant.family] = rows_digest(folds.data)
            compared[name] = ComparedData.of(families[variant.family], variant.condition, folds)
            evaluation = evaluate_on(steps, folds, plan.evaluate, plan.select, self.solves)
            self.study.comparison.extend(evaluation.records)
            self.study.stability.extend(evaluation.stability)
            self.study._held_out[name] = evaluation.held_out
            self.predictions += evaluation.tables
            self._remark(variant.data, evaluation.warnings)
            for record in evaluation.records:
                if (number := final_rows[name].get(record.name)) is not None:
                    self.study.rows[number][f"outer_{record.metric}"] = record.mean
            for metric in plan.evaluate.metrics:
                self._add_baseline(name, "evaluate", metric, folds.baseline(metric))
        add_ranks(self.study.comparison)
        self.study.tests.extend(significance(self.study.comparison, compared))

    def count_estimator_solves(self) -> None:
        for row, (number, _) in zip(self.study.rows, self.origins, strict=True):
            if row.estimator:
                row |= self.solves.of_estimators.fields_of(self.steps[number].task)


def _empty_path_warnings(step: PlannedTask, path: list[Outcome]) -> list[str]:
    model = step.task.model
    if not (model.l1_ratio and all(outcome.is_empty for outcome in path)):
        return []
    weight = "penalised weight" if model.unpenalised_features else "weight"
    where = "at every C of the grid" if len(path) > 1 else "at this C"
    warning = f"every {weight} is zero in {step.model} with l1_ratio={model.l1_ratio:g}, {where}"
    if not step.has_auto_grid:
        warning += f". Try {values_beyond('larger', step.task)}, or `C: auto`"
    return [warning]


def _results(
    steps: list[PlannedTask],
    origins: list[Origin],
    statuses: list[str],
    outcomes: list[Outcome] | None = None,
) -> list[Result | None]:
    """Those that were too large to keep are solved again."""
    results = {
        origin: trained_model(outcome, steps[origin[0]].data)
        for origin, outcome in zip(origins, outcomes or (), strict=False)
        if outcome.has_result
    }
    lacking = [
        origin
        for origin, status in zip(origins, statuses, strict=True)
        if origin not in results and status not in (Status.FAILED, Status.UNSUPPORTED)
    ]
    for number, of_step in grouped(lacking, lambda origin: origin[0]).items():
        step = steps[number]
        paths = [of_step] if step.task.warm_start else [[origin] for origin in of_step]
        for path in paths:
            task = replace(step.task, values=tuple(value for _, value in path))
            results |= dict(zip(path, results_of(task, step.data), strict=True))
    return [results.get(origin) for origin in origins]
