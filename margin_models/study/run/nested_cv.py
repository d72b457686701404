"""`evaluate`: each model is tuned on an outer fold's training rows, and scored on the rest."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ...data import Dataset
from ...errors import InputError
from ...results.result import TRUSTED, Status
from ..config.plan import PlannedTask
from ..outcome import Outcome
from ..record_types import ComparisonRecord, StabilityRecord
from ..row_fields import Trait, fields_with
from ..rows import grouped
from ..scoring.comparison import EvaluationPlan, comparison_record
from ..scoring.folds import Folds
from ..scoring.metrics import Metric
from ..scoring.predictions import Predictions, as_table, labels_of
from ..scoring.selection_rules import SelectionPlan, Setting, beats_a_certified_row, held_out_task
from ..scoring.threshold import ThresholdRule
from ..tasks import Fold
from .auto_grids import AutoGrids
from .solves import Solves
from .tuning import Tuner, why_no_score


@dataclass
class NestedScores:
    records: list[ComparisonRecord] = field(default_factory=list)
    held_out: dict[str, Predictions] = field(default_factory=dict)  # of the first draw
    tables: list[pd.DataFrame] = field(default_factory=list)
    stability: list[StabilityRecord] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass
class _OuterFit:
    """One model on one outer fold."""

    steps: list[PlannedTask]
    outer: Fold
    choice: Setting | None = None
    standard_threshold: float | None = None
    fit: Outcome = field(default_factory=Outcome)


def evaluate_on(
    steps: list[PlannedTask],
    folds: Folds,
    evaluate: EvaluationPlan,
    select: SelectionPlan | None,
    solves: Solves,
) -> NestedScores:
    """`steps` are those of one data set."""
    data = steps[0].data
    models = grouped(steps, lambda step: step.model)
    by_model = {
        name: [_OuterFit(of_model, outer) for outer in folds.each] for name, of_model in models.items()
    }
    trials = [trial for of_model in by_model.values() for trial in of_model]
    evaluation = NestedScores()
    if select is None:
        for trial in trials:
            (step,) = trial.steps
            trial.choice = Setting(step.row(step.task.values[0]), step.task, step.model, trusted=True)
    else:
        tuners = {outer: Tuner.on(data, select, outer) for outer in folds.each}
        _choose_settings(trials, tuners, solves, evaluation.warnings)
        if select.threshold:
            _choose_thresholds(trials, tuners, select.threshold, solves, evaluation.warnings)
    _refit(trials, data, solves)
    for name, of_model in by_model.items():
        _add_records(evaluation, name, of_model, folds, evaluate.metrics)
        _add_predictions(evaluation, name, [trial.fit for trial in of_model], folds)
        evaluation.stability += _stability(name, [trial.fit for trial in of_model], data)
    return evaluation


def _choose_settings(
    trials: list[_OuterFit], tuners: dict[Fold, Tuner], solves: Solves, warnings: list[str]
) -> None:
    grids = AutoGrids()
    paths = [_with_grids(trial, grids, warnings) for trial in trials]
    groups = [
        tuners[trial.outer].jobs_for_path(step.task)
        for trial, steps in zip(trials, paths, strict=True)
        for step in steps
    ]
    solved = solves.of_groups(groups)
    for trial, steps in zip(trials, paths, strict=True):
        tuner = tuners[trial.outer]
        settings = [
            tuner.setting(step, value, step.row(value), fits)
            for step in steps
            for value, *fits in zip(step.task.values, *next(solved), strict=True)
        ]
        for setting in settings:
            if setting.row.cv_score is None:
                warnings += why_no_score(setting.model, tuner.select.metric, setting.folds)
        trial.choice = tuner.best(settings)
        if trial.choice and beats_a_certified_row(trial.choice, settings):
            warnings.append(
                f"on an outer fold, a setting of {trial.choice.model} with an uncertified fit "
                "is chosen over certified ones"
            )


def _with_grids(trial: _OuterFit, grids: AutoGrids, warnings: list[str]) -> list[PlannedTask]:
    """A path that can have no grid without this outer fold is passed over there."""
    fitted = []
    for step in trial.steps:
        try:
            fitted.append(grids.fitted(step, trial.outer))
        except InputError as error:
            warnings.append(f"on an outer fold, {error}")
    return fitted


def _choose_thresholds(
    trials: list[_OuterFit],
    tuners: dict[Fold, Tuner],
    rule: ThresholdRule,
    solves: Solves,
    warnings: list[str],
) -> None:
    chosen = [(trial, trial.choice) for trial in trials if trial.choice]
    groups = [tuners[trial.outer].jobs_for_predictions(choice) for trial, choice in chosen]
    for (trial, choice), solved in zip(chosen, solves.of_groups(groups), strict=True):
        predictions, scale = tuners[trial.outer].predictions(choice, solved)
        threshold = rule.chosen(predictions) if predictions else None
        if threshold is None:
            warnings.append(f"on an outer fold, {choice.model} keeps its own threshold")
        else:
            trial.standard_threshold = scale.standard_cut(threshold) if scale else threshold


def _refit(trials: list[_OuterFit], data: Dataset, solves: Solves) -> None:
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
    evaluation: NestedScores, name: str, trials: list[_OuterFit], folds: Folds, metrics: list[Metric]
) -> None:
    """Those of one model."""
    fits = [trial.fit for trial in trials]
    tuned = [(trial.choice, trial.fit.status) for trial in trials if trial.choice]
    certified = len(tuned) == len(trials) and all(
        choice.certified and status in (Status.OPTIMAL, Status.NO_MINIMIZER) for choice, status in tuned
    )
    choices = list(map(_described_choice, trials))
    has_scores = False
    for metric in metrics:
        scores = folds.scores(metric, fits)
        pooled = folds.pools(metric)
        evaluation.records.append(
            comparison_record(
                folds.data.name, name, metric.name, scores, pooled, choices=choices, certified=certified
            )
        )
        missing = scores.count(None)
        has_scores |= missing < len(scores)
        if missing:
            where = "its pooled predictions" if pooled else f"{missing} of {len(scores)} outer folds"
            evaluation.warnings.append(f"{name} has no {metric.name} on {where}")
            evaluation.warnings += why_no_score(name, metric, fits)
    if has_scores and not all(choice.trusted and status in TRUSTED for choice, status in tuned):
        evaluation.warnings.append(f"the scores of {name} rest on fits that are not certified")


def _described_choice(trial: _OuterFit) -> dict[str, object] | None:
    if trial.choice is None:
        return None
    described = {key: trial.choice.row[key] for key in fields_with(Trait.TUNED)}
    return described | {"threshold": trial.fit.threshold} if trial.fit.threshold is not None else described


def _add_predictions(evaluation: NestedScores, name: str, fits: list[Outcome], folds: Folds) -> None:
    if (predictions := folds.predictions(fits)) is not None:
        evaluation.held_out[name] = predictions
    answered = [number for number, fit in enumerate(fits) if fit.held_out is not None]
    if not answered:
        return
    rows = np.concatenate([folds.rows[number] for number in answered])
    scores = np.concatenate([np.array(fits[number].held_out) for number in answered])
    predicted = np.concatenate([np.array(fits[number].predicted) for number in answered])
    data = folds.data
    predictions = Predictions(labels_of(data), data._places(data.y)[rows], predicted, scores)
    fold_of_row = np.repeat(answered, [len(folds.rows[number]) for number in answered])
    numbers = rows if data._numbers is None else data._numbers[rows]
    evaluation.tables.append(as_table(predictions, data.name, name, fold_of_row, numbers))


def _stability(name: str, fits: list[Outcome], data: Dataset) -> list[StabilityRecord]:
    """For each feature that some outer fold keeps, the share of those that do."""
    kept = [fit.features for fit in fits if fit.features is not None]
    counts = Counter(position for features in kept for position in features)
    names = data.feature_names
    return [
        StabilityRecord(
            data=data.name, name=name, feature=names[j] if names else str(j), share=counts[j] / len(kept)
        )
        for j in sorted(counts, key=lambda position: (-counts[position], position))
    ]
