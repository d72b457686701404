"""The keys that say what to make of the rows: `select`, `evaluate` and `figures`."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from ...utils.validation import Number, Section, Several, Text, one_of
from ..scoring.folds import CrossValidation
from ..scoring.threshold import RATES
from .user_entries import MetricName

Rate = Annotated[Number, Field(gt=0, le=1)]


class Threshold(Section):
    shorthand = "metric"

    sensitivity: Rate | None = None
    """The least that the threshold must reach."""
    specificity: Rate | None = None
    metric: MetricName | None = None
    """A metric that the threshold maximises."""

    @model_validator(mode="after")
    def _one_aim(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            raise ValueError("give one aim: {sensitivity: 0.9}, {specificity: 0.9}, or a metric such as f1.")
        if self.metric in RATES:
            raise ValueError(
                f"one label for every row would maximise that. Give a target: {{{self.metric}: 0.9}}."
            )
        return self


class SelectKeys(CrossValidation):
    metric: MetricName = "accuracy"
    rule: Annotated[str, *one_of("rule", ["best", "one_se"])] = "best"
    """one_se takes the most regularised model within one standard error of the best."""
    threshold: Threshold | None = None
    """Choose the score above which the positive label is predicted, from the folds' held-out scores."""

    @field_validator("threshold", mode="before")
    @classmethod
    def _not_a_number(cls, written: Any) -> Any:
        if isinstance(written, int | float):
            raise ValueError(
                "should be an aim, such as {sensitivity: 0.9} or f1. The folds choose the number."
            )
        return written


class EvaluateKeys(CrossValidation):
    metrics: Several[MetricName] | None = None
    """The default is the metric of `select` with the top level's `metrics`, or else accuracy."""


def _file_name(name: str) -> str:
    if not re.fullmatch(r"\w([\w -]{0,78}\w)?", name):
        raise ValueError(f"it names files, so use letters, digits, spaces, - and _, unlike {name!r:.60}.")
    return name


AxisScale = Annotated[str, *one_of("scale", ["auto", "linear", "log"])]


class FigureEntry(Section):
    """One row field against another."""

    name: Annotated[Text, AfterValidator(_file_name)]
    x: Text
    y: Text
    by: Text = "model"
    """A curve for each value of this field."""
    title: Text | None = None
    average: Annotated[str, *one_of("average", ["mean", "median"])] = "mean"
    """Over the seeds: the mean with ± one standard deviation, or the median with the quartiles."""
    x_scale: AxisScale = "auto"
    y_scale: AxisScale = "auto"
