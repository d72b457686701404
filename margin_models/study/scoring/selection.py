"""Choosing one row by its cross-validated score."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from ...plumbing.schema import one_of
from ...results.result import TRUSTED, Status
from ..rows import Row
from ..tasks import Outcome, Task
from .folds import CrossValidation
from .metrics import METRICS, checked_metric, metric_named

TIE = 1e-12  # Scores that differ by less are equal but for rounding.
MetricName = Annotated[str, BeforeValidator(checked_metric), Field(examples=[*METRICS, "f1"])]


class Selection(CrossValidation):
    metric: MetricName = "accuracy"
    rule: Annotated[str, *one_of("rule", ["best", "one_se"])] = "best"
    """one_se takes the most regularised model within one standard error of the best."""


def held_out_task(task: Task, **changes: Any) -> Task:
    """Without what only a row of the table needs."""
    return replace(
        task,
        repeats=None,
        reference=None,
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
        statuses = [self.row.status, *(fold["row"]["status"] for fold in self.folds)]
        return self.trusted and Status.UNCERTIFIED not in statuses


def scored(row: Row, task: Task, model: str, folds: Sequence[Outcome], per_draw: int) -> Setting:
    """Put the mean score and its standard error into the row."""
    scores = [fold["row"].get("cv_score") for fold in folds]
    if None not in scores:
        # Drawing the folds again reuses the same rows, so it does not shrink the error.
        row["cv_se"] = float(np.std(scores, ddof=1)) / math.sqrt(per_draw)
        row["cv_score"] = statistics.fmean(scores)
    trusted = all(fold["row"]["status"] in TRUSTED for fold in folds)
    return Setting(row, task, model, trusted, folds)


def eligible(settings: Sequence[Setting]) -> list[Setting]:
    """One with a fit that fell short is passed over, unless all have one."""
    complete = [setting for setting in settings if setting.row.cv_score is not None]
    return [setting for setting in complete if setting.trusted] or complete


def best_of(settings: Sequence[Setting], select: Selection) -> Setting | None:
    if not (candidates := eligible(settings)):
        return None
    # Of rows that are otherwise alike, the first is taken.
    candidates.sort(key=lambda setting: not setting.certified)
    chosen = choose([setting.row for setting in candidates], select)
    return next(setting for setting in candidates if setting.row is chosen)


def beats_a_certified_row(chosen: Setting, settings: Sequence[Setting]) -> bool:
    """Whether it has no certificate, though one that has could have been chosen."""
    return not chosen.certified and any(setting.certified for setting in eligible(settings))


def choose(rows: list[Row], select: Selection) -> Row:
    """Of rows that tie, or that are within one standard error under that rule, the most regularised."""
    sign = metric_named(select.metric).sign

    def simplicity(row: Row) -> tuple[float, ...]:
        return (
            math.inf if row.log10_C is None else round(row.log10_C, 9),
            row.gamma or 0,
            -(row.l1_ratio or 0),
            -sign * row.cv_score,
        )

    def within(allowance: float) -> Row:
        top = max(sign * row.cv_score for row in rows)
        return min((row for row in rows if sign * row.cv_score >= top - allowance - TIE), key=simplicity)

    best = within(allowance=0)
    return within(allowance=best.cv_se) if select.rule == "one_se" else best
