"""Choosing one row by its cross-validated score."""

import math
import statistics
from dataclasses import replace
from typing import Annotated

from pydantic import BeforeValidator, Field

from ...plumbing.schema import Count, Section, Seed, one_of
from ...results.result import TRUSTED
from ..rows import Row
from ..tasks import Fold, Outcome, Task
from .metrics import METRICS, checked_metric, metric_named

MetricName = Annotated[str, BeforeValidator(checked_metric), Field(examples=[*METRICS, "f1"])]


class Selection(Section):
    folds: Annotated[int, Field(ge=2)] = 5
    repeats: Annotated[Count, Field(le=1000)] = 1
    """How many times the folds are drawn afresh."""
    seed: Seed = 0
    metric: MetricName = "accuracy"
    rule: Annotated[str, *one_of("rule", ["best", "one_se"])] = "best"
    """one_se takes the most regularised model within one standard error of the best."""


def fold_tasks(task: Task, select: Selection) -> list[Task]:
    plain = replace(task, repeats=None, reference=None, settings=replace(task.settings, trace=False))
    folds = range(select.folds * select.repeats)
    return [replace(plain, fold=Fold(select.folds, select.seed, number, select.metric)) for number in folds]


def add_scores(row: Row, folds: list[Outcome], select: Selection) -> bool:
    """Put the mean score and its standard error into the row. True if every fit can be trusted."""
    scores = [fold["row"].get("cv_score") for fold in folds]
    if None in scores or row.train_accuracy is None:
        return False
    # Drawing the folds again reuses the same rows, so it does not shrink the error.
    row["cv_score"], row["cv_se"] = (
        statistics.fmean(scores),
        statistics.stdev(scores) / math.sqrt(select.folds),
    )
    return all(fit["status"] in TRUSTED for fit in (row, *(fold["row"] for fold in folds)))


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
        return min((row for row in rows if sign * row.cv_score >= top - allowance - 1e-12), key=simplicity)

    return within(within(0).cv_se if select.rule == "one_se" else 0)


def edge_warnings(rows: list[Row], select: Selection) -> list[str]:
    best = choose(rows, select.model_copy(update={"rule": "best"}))

    def family(row: Row) -> tuple[object, ...]:
        return (
            row.name,
            row.formulation,
            row.loss,
            row.l1_ratio,
            row.multiclass,
            str(row.params),
            row.kernel.partition("(")[0],
        )

    warnings = []
    for key, axis in (("log10_C", "C"), ("gamma", "gamma")):
        values = {row[key] for row in rows if family(row) == family(best)} - {None}
        if len(values) > 1 and best[key] in (min(values), max(values)):
            end = "smallest" if best[key] == min(values) else "largest"
            warnings.append(
                f"the best score lies at the edge of the grid, at the {end} {axis}. Widen the grid"
            )
    return warnings
