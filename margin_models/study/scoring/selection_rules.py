"""Choosing one row by its cross-validated score."""

import math
import statistics
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ...data import Dataset
from ...results.result import TRUSTED, Status
from ..outcome import Outcome
from ..rows import Row, grouped
from ..tasks import Task
from .folds import CrossValidation, Folds
from .metrics import Metric
from .simplicity import SettingFamily, family_of
from .threshold import ThresholdRule

TIE = 1e-12  # Scores that differ by less are equal but for rounding.
_RESAMPLES_FOR_AN_ERROR = 100


@dataclass(frozen=True)
class SelectionPlan:
    loop: CrossValidation
    metric: Metric
    rule: str = "best"
    threshold: ThresholdRule | None = None
    families: Mapping[Hashable, SettingFamily] = field(default_factory=dict)  # by `family_of` their rows

    def on(self, data: Dataset) -> Folds:
        return self.loop.on(data, [self.metric])


def held_out_task(task: Task, **changes: Any) -> Task:
    """Without what only a row of the table needs."""
    return replace(
        task,
        repeats=None,
        reference=None,
        test_metrics=(),
        settings=replace(task.settings, trace=False, one_of_many=True, only_predicts=True),
        **changes,
    )


@dataclass(frozen=True)
class Setting:
    """One row, and how it did on the folds."""

    row: Row
    task: Task  # for this row alone
    model: str
    trusted: bool  # every fit is
    folds: Sequence[Outcome] = ()
    is_empty: bool = False  # On all training rows, every penalised weight is zero.

    @property
    def certified(self) -> bool:
        """Whether every fit is. Within an outer fold, the row itself is not fitted and has no status."""
        statuses = [self.row.status, *(fold.status for fold in self.folds)]
        return self.trusted and Status.UNCERTIFIED not in statuses


def scored(
    row: Row, task: Task, model: str, fits: Sequence[Outcome], folds: Folds, metric: Metric
) -> Setting:
    """Put the mean score and its standard error into the row."""
    scores: list[Any] = folds.scores(metric, fits)
    if None not in scores:
        row["cv_score"] = statistics.fmean(scores)
        row["cv_se"] = _standard_error(scores, fits, folds, metric)
    trusted = all(fit.status in TRUSTED for fit in fits)
    return Setting(row, task, model, trusted, fits)


def _standard_error(scores: list[float], fits: Sequence[Outcome], folds: Folds, metric: Metric) -> float:
    """Drawing the folds again reuses the same rows, so it does not shrink the error."""
    if not folds.pools(metric):
        return float(np.std(scores, ddof=1)) / math.sqrt(folds.per_draw)
    predictions = folds.predictions(fits)
    assert predictions is not None
    return float(np.std([*metric.resampled(predictions, _RESAMPLES_FOR_AN_ERROR), scores[0]]))


def eligible(settings: Sequence[Setting]) -> list[Setting]:
    """One with a fit that fell short is passed over, unless all have one."""
    complete = [setting for setting in settings if setting.row.cv_score is not None]
    return [setting for setting in complete if setting.trusted] or complete


def best_of(settings: Sequence[Setting], select: SelectionPlan) -> Setting | None:
    """Of those that tie, or that are within one standard error under that rule, the most regularised."""
    if not (candidates := eligible(settings)):
        return None
    sign = select.metric.sign
    top = max(sign * setting.row.cv_score for setting in candidates)

    def within(allowance: float) -> Setting:
        least = top - allowance - TIE
        return _simplest([each for each in candidates if sign * each.row.cv_score >= least], select)

    best = within(allowance=0)
    return within(allowance=best.row.cv_se) if select.rule == "one_se" else best


def beats_a_certified_row(chosen: Setting, settings: Sequence[Setting]) -> bool:
    """Whether it has no certificate, though one that has could have been chosen."""
    return not chosen.certified and any(setting.certified for setting in eligible(settings))


def _simplest(settings: list[Setting], select: SelectionPlan) -> Setting:
    """Parameters count only among the settings of one family, since two models share none."""
    if len(settings) == 1:
        return settings[0]

    def complexity(setting: Setting, by_parameters: bool) -> tuple[float, ...]:
        row = setting.row
        family = select.families[family_of(row)]
        return (
            round(family.log10_C(setting.task), 9),
            row.gamma or 0,
            -(row.l1_ratio or 0),
            *(family.complexity(setting.task) if by_parameters else ()),
            -select.metric.sign * row.cv_score,
            not setting.certified,
        )

    families = grouped(settings, lambda setting: family_of(setting.row)).values()
    finalists = [min(family, key=partial(complexity, by_parameters=True)) for family in families]
    return min(finalists, key=partial(complexity, by_parameters=False))
