"""`evaluate`: each model is tuned on an outer fold's training rows, and scored on the rest."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ...data import Dataset
from ...errors import InputError
from ...results.result import TRUSTED
from ..config.plan import PlannedTask
from ..record_types import ComparisonRecord, StabilityRecord
from ..row_fields import Trait, fields_with
from ..rows import grouped
from ..scoring.comparison import EvaluationPlan, comparison_record
from ..scoring.folds import Folds, outer_fold
from ..scoring.metrics import Metric
from ..scoring.pooling import Scale
from ..scoring.predictions import Predictions, as_table, labels_of
from ..scoring.selection_rules import (
    SelectionPlan,
    Setting,
    beats_a_certified_row,
    best_of,
    held_out_task,
    scored,
)
from ..tasks import Fold, Outcome
from .auto_grids import Grids
from .model_selection import fold_tasks, tasks_for_scores, why_no_score
from .solves import Solves

_NOT_FITTED: Outcome = {"row": {"status": None}}


@dataclass
class Evaluated:
    records: list[ComparisonRecord] = field(default_factory=list)
    held_out: dict[str, Predictions] = field(default_factory=dict)  # of the first draw
    predictions: list[pd.DataFrame] = field(default_factory=list)
    stability: list[StabilityRecord] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass
class _Trial:
    """One model on one outer fold."""

    steps: list[PlannedTask]
    outer: Fold
    choice: Setting | None = None
    standard_threshold: float | None = None
    fit: Outcome = field(default_factory=lambda: _NOT_FITTED)


def evaluate_on(
    steps: list[PlannedTask],
    folds: Folds,
    evaluate: EvaluationPlan,
    select: SelectionPlan | None,
    solves: Solves,
) -> Evaluated:
    """`steps` are those of one data set."""
    data = steps[0].data
    models = grouped(steps, lambda step: step.model)
    by_model = {name: [_Trial(of_model, outer) for outer in folds.each] for name, of_model in models.items()}
    trials = [trial for of_model in by_model.values() for trial in of_model]
    evaluated = Evaluated()
    if select is None:
        for trial in trials:
            (step,) = trial.steps
            trial.choice = Setting(step.row(step.task.values[0]), step.task, step.model, trusted=True)
    else:
        _Tuning(data, select, solves, evaluated.warnings).tune(trials)
    _refit(trials, data, solves)
    for name, of_model in by_model.items():
        _add_records(evaluated, name, of_model, folds, evaluate.metrics)
        _add_predictions(evaluated, name, [trial.fit for trial in of_model], folds)
        evaluated.stability += _stability(name, [trial.fit for trial in of_model], data)
    return evaluated


@dataclass
class _Tuning:
    data: Dataset
    select: SelectionPlan
    solves: Solves
    warnings: list[str]
    inner: dict[Fold, Folds] = field(default_factory=dict)  # by outer fold

    def tune(self, trials: list[_Trial]) -> None:
        """Give each its setting and its threshold, in which its outer fold has no part."""
        metric = self.select.metric
        for outer in dict.fromkeys(trial.outer for trial in trials):
            training = outer_fold(self.data, outer)
            # Only the labels are needed here, and the features of all folds together may be large.
            self.inner[outer] = self.select.on(
                replace(training, X=training.X[:, :0], X_test=None, _origin=None)
            )
        grids = Grids()
        paths = [self._with_grids(trial, grids) for trial in trials]
        # An inner solve does not depend on the outer metrics, so a change of those finds it stored.
        groups = [
            [
                (task, self.data)
                for task in fold_tasks(step.task, self.inner[trial.outer], metric, outer=trial.outer.unscored)
            ]
            for trial, steps in zip(trials, paths, strict=True)
            for step in steps
        ]
        solved = self.solves.of_groups(groups)
        for trial, steps in zip(trials, paths, strict=True):
            settings = [
                setting for step in steps for setting in self._scored(step, trial.outer, next(solved))
            ]
            trial.choice = best_of(settings, self.select)
            if trial.choice and beats_a_certified_row(trial.choice, settings):
                self.warnings.append(
                    f"on an outer fold, a setting of {trial.choice.model} with an uncertified fit "
                    "is chosen over certified ones"
                )
        self._choose_thresholds(trials)

    def _with_grids(self, trial: _Trial, grids: Grids) -> list[PlannedTask]:
        """A path that can have no grid without this outer fold is passed over there."""
        fitted = []
        for step in trial.steps:
            try:
                fitted.append(grids.fitted(step, trial.outer))
            except InputError as error:
                self.warnings.append(f"on an outer fold, {error}")
        return fitted

    def _scored(self, step: PlannedTask, outer: Fold, by_fold: list[list[Outcome]]) -> list[Setting]:
        metric = self.select.metric
        settings = []
        for value, fits in zip(step.task.values, zip(*by_fold, strict=True), strict=True):
            task = replace(step.task, values=(value,))
            settings.append(scored(step.row(value), task, step.model, fits, self.inner[outer], metric))
            if settings[-1].row.cv_score is None:
                self.warnings += why_no_score(step.model, metric, fits)
        return settings

    def _choose_thresholds(self, trials: list[_Trial]) -> None:
        rule = self.select.threshold
        if rule is None:
            return
        chosen = [(trial, trial.choice) for trial in trials if trial.choice]
        groups = [
            [
                (task, self.data)
                for task in tasks_for_scores(choice, self.inner[trial.outer], outer=trial.outer.unscored)
            ]
            for trial, choice in chosen
        ]
        for (trial, choice), again in zip(chosen, self.solves.of_groups(groups), strict=True):
            inner = self.inner[trial.outer]
            fits = [fit for [fit] in again] or choice.folds[: inner.per_draw]
            said = inner.predictions(fits)
            threshold = rule.chosen(said) if said else None
            if threshold is None:
                self.warnings.append(f"on an outer fold, {choice.model} keeps its own threshold")
            else:
                scale = Scale.common_to(fits)
                trial.standard_threshold = scale.standard_cut(threshold) if scale else threshold


def _refit(trials: list[_Trial], data: Dataset, solves: Solves) -> None:
    """Each choice, fitted without its outer fold and scored on it."""
    chosen = [(trial, trial.choice.task) for trial in trials if trial.choice]
    tasks = [
        held_out_task(
            task,
            outer=trial.outer,
            keep_scores=True,
            keep_features=_may_drop_features(trial.steps),
            standard_threshold=trial.standard_threshold,
        )
        for trial, task in chosen
    ]
    for (trial, _), [fit] in zip(chosen, solves.of([(task, data) for task in tasks]), strict=True):
        trial.fit = fit


def _may_drop_features(steps: list[PlannedTask]) -> bool:
    models = [step.task.model for step in steps]
    return any(model.l1_ratio for model in models) and not any(model.transformers for model in models)


def _add_records(
    evaluated: Evaluated, name: str, trials: list[_Trial], folds: Folds, metrics: list[Metric]
) -> None:
    """Those of one model."""
    fits = [trial.fit for trial in trials]
    tuned = [(trial.choice, trial.fit["row"]["status"]) for trial in trials if trial.choice]
    certified = len(tuned) == len(trials) and all(
        choice.certified and status in ("optimal", "no_minimizer") for choice, status in tuned
    )
    choices = list(map(_described_choice, trials))
    has_scores = False
    for metric in metrics:
        scores = folds.scores(metric, fits)
        pooled = folds.pools(metric)
        evaluated.records.append(
            comparison_record(
                folds.data.name, name, metric.name, scores, pooled, choices=choices, certified=certified
            )
        )
        missing = scores.count(None)
        has_scores |= missing < len(scores)
        if missing:
            where = "its pooled predictions" if pooled else f"{missing} of {len(scores)} outer folds"
            evaluated.warnings.append(f"{name} has no {metric.name} on {where}")
            evaluated.warnings += why_no_score(name, metric, fits)
    if has_scores and not all(choice.trusted and status in TRUSTED for choice, status in tuned):
        evaluated.warnings.append(f"the scores of {name} rest on fits that are not certified")


def _described_choice(trial: _Trial) -> dict[str, object] | None:
    if trial.choice is None:
        return None
    described = {key: trial.choice.row[key] for key in fields_with(Trait.TUNED)}
    return described | {"threshold": trial.fit["threshold"]} if "threshold" in trial.fit else described


def _add_predictions(evaluated: Evaluated, name: str, fits: list[Outcome], folds: Folds) -> None:
    if (said := folds.predictions(fits)) is not None:
        evaluated.held_out[name] = said
    answered = [number for number, fit in enumerate(fits) if "held_out" in fit]
    if not answered:
        return
    rows = np.concatenate([folds.rows[number] for number in answered])
    scores, predicted = (
        np.concatenate([fits[number][key] for number in answered]) for key in ("held_out", "predicted")
    )
    data = folds.data
    said = Predictions(labels_of(data), data._places(data.y)[rows], predicted, scores)
    fold_of_row = np.repeat(answered, [len(folds.rows[number]) for number in answered])
    numbers = rows if data._numbers is None else data._numbers[rows]
    evaluated.predictions.append(as_table(said, data.name, name, fold_of_row, numbers))


def _stability(name: str, fits: list[Outcome], data: Dataset) -> list[StabilityRecord]:
    """For each feature that some outer fold keeps, the share of those that do."""
    kept = [fit["features"] for fit in fits if "features" in fit]
    counts = Counter(position for features in kept for position in features)
    names = data.feature_names
    return [
        StabilityRecord(
            data=data.name, name=name, feature=names[j] if names else str(j), share=counts[j] / len(kept)
        )
        for j in sorted(counts, key=lambda position: (-counts[position], position))
    ]
