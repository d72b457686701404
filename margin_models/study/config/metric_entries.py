"""From the metrics that a problem file names to those that a study measures."""

import inspect
import json
from dataclasses import dataclass, field

import numpy as np

from ...data import Dataset
from ...errors import listing
from ...problem.labels import mean_no_and_yes
from ..code import Code
from ..row_fields import FIELDS
from ..scoring.comparison import EvaluationPlan
from ..scoring.metrics import ARGUMENTS, Metric, is_built_in, metric_of
from ..scoring.selection_rules import SelectionPlan
from ..scoring.threshold import RATES, ThresholdRule
from .inputs import Inputs
from .source import Place
from .user_entries import is_users

_THRESHOLD = ("select", "threshold")


@dataclass
class MetricReader:
    inputs: Inputs
    places: dict[str, tuple[Place, Metric]] = field(default_factory=dict)  # where each is first named

    def _read(self, written: str | Code, place: Place) -> Metric:
        metric = metric_of(self.inputs.code(written, place) if is_users(written) else written)
        if metric.code and (is_built_in(metric.name) or f"test_{metric.name}" in FIELDS):
            message = f"the name {metric.name} is taken. Give your function another."
            raise self.inputs.source.error(place, message)
        _, first = self.places.setdefault(metric.name, (place, metric))
        if first.code != metric.code:
            message = f"two different metrics are called {metric.name}. Define each under its own name."
            raise self.inputs.source.error(place, message)
        return first

    def _several(self, names: list[str | Code] | None, place: Place) -> list[Metric]:
        return distinct([self._read(name, (*place, index)) for index, name in enumerate(names or ())])

    def on_test_rows(self) -> list[Metric]:
        return self._several(self.inputs.file.metrics, ("metrics",))

    def selection(self) -> SelectionPlan | None:
        select = self.inputs.file.select
        if select is None:
            return None
        metric = self._read(select.metric, ("select", "metric"))
        return SelectionPlan(select, metric, select.rule, self._threshold())

    def _threshold(self) -> ThresholdRule | None:
        select = self.inputs.file.select
        if select is None or select.threshold is None:
            return None
        for rate in RATES:
            if (target := getattr(select.threshold, rate)) is not None:
                return ThresholdRule(self._read(rate, _THRESHOLD), target)
        assert select.threshold.metric is not None
        metric = self._read(select.threshold.metric, _THRESHOLD)
        if metric.ignores_threshold or not {"predicted", "**"} & set(_argument_names(metric, ["predicted"])):
            message = f"{metric.name} is the same at every threshold. Try f1 or balanced_accuracy."
            raise self.inputs.source.error(_THRESHOLD, message)
        if {"X", "result"} & set(_argument_names(metric, [])):
            message = f"a threshold is chosen from the scores of several fits, so {metric.name} can name "
            raise self.inputs.source.error(_THRESHOLD, message + "neither X nor result.")
        return ThresholdRule(metric)

    def evaluation(self) -> EvaluationPlan | None:
        evaluate = self.inputs.file.evaluate
        if evaluate is None:
            return None
        metrics = self._several(evaluate.metrics, ("evaluate", "metrics"))
        if not metrics:
            select = self.selection()
            metrics = distinct([*([select.metric] if select else []), *self.on_test_rows()])
        return EvaluationPlan(evaluate, metrics or [metric_of("accuracy")])

    def may_take_column(self, name: str) -> bool:
        return any(
            {name, "**"} & set(_argument_names(metric, ["**"]))
            for _, metric in self.places.values()
            if metric.code
        )

    def require_fit_for(self, data: Dataset) -> None:
        source = self.inputs.source
        select = self.inputs.file.select
        if select and select.threshold and data.positive is None:
            raise source.error(_THRESHOLD, f"a threshold is for two classes, and {data.name} has more.")
        for place, metric in self.places.values():
            if metric.two_classes_only and data.positive is None:
                message = f"{metric.name} is for two classes, and {data.name} has more. Try f1_macro."
                raise source.error(place, message)
            if metric.depends_on_positive and (doubt := _doubt_about_positive(data)):
                raise source.error(place, f"{metric.name} depends on which class is positive. {doubt}")
            known = [*ARGUMENTS, *data.columns]
            if strays := [name for name in _required_names(metric) if name not in known]:
                message = f"{metric.name} has the argument '{strays[0]}'. A metric can name {listing(known)}"
                raise source.error(place, f"{message}, and any of the data's `columns`.")

    def require_no_need_of_probabilities(self, model: str, advice: str = "") -> None:
        for place, metric in self.places.values():
            if metric.needs_probabilities:
                message = f"{metric.name} needs probabilities, and {model} gives none. {advice}"
                raise self.inputs.source.error(place, message.strip())


def _doubt_about_positive(data: Dataset) -> str | None:
    """Why the default may not be the class that is looked for, and the line that settles it."""
    if data.positive is None or data._positive_is_stated:
        return None
    other, default = data._labels
    if mean_no_and_yes(other, default):
        return None
    clean = data._clean
    places = clean._places(clean.y)
    if clean._test_numbers is not None:  # The answer must not depend on which rows a seed holds out.
        places = np.r_[places, clean._test_places]
    others, defaults = np.bincount(places, minlength=2)
    if defaults <= others and not mean_no_and_yes(default, other):
        return None
    lines = [f"`positive: {json.dumps(label, ensure_ascii=False)}`" for label in (other, default)]
    return (
        f"In {data.name} that would be {default!r}, with {defaults:,} of the {len(places):,} rows, only "
        f"because it comes last. Add {lines[0]} to the data's options, or else {lines[1]}."
    )


def distinct(metrics: list[Metric]) -> list[Metric]:
    return list({metric.name: metric for metric in metrics}.values())


def _parameters(metric: Metric) -> list[inspect.Parameter] | None:
    """None for one of ours, or where they cannot be told without running the user's code."""
    signature = metric.code.signature if metric.code else None
    return None if signature is None else list(signature.parameters.values())


def _argument_names(metric: Metric, otherwise: list[str]) -> list[str]:
    parameters = _parameters(metric)
    if parameters is None:
        return otherwise
    return ["**" if parameter.kind is parameter.VAR_KEYWORD else parameter.name for parameter in parameters]


def _required_names(metric: Metric) -> list[str]:
    return [
        parameter.name
        for parameter in _parameters(metric) or ()
        if parameter.default is parameter.empty and parameter.kind is not parameter.VAR_KEYWORD
    ]
