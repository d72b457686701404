"""`estimator` and `steps`: from a problem file's names to components that take their settings."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from ...data import Dataset
from ...errors import InputError, suggestion
from ...problem.labels import find_label
from ..components import CLASSIFIER, TRANSFORMER, Component
from .axes import combinations
from .entries import Entry
from .inputs import Inputs
from .source import Place
from .user_entries import ComponentEntry, function_name, is_users

_METHODS = {CLASSIFIER: ("fit", "predict"), TRANSFORMER: ("fit", "transform")}


@dataclass(frozen=True)
class ComponentReader:
    """`check` runs no code, so it takes a user's own components on trust."""

    inputs: Inputs

    def transformers(self, entry: Entry) -> list[tuple[Component, ...]]:
        """Each combination of the steps' parameters."""
        choices = []
        for index, written in enumerate(entry["steps"] or ()):
            place = entry.place("steps", index)
            bare = self._bare(written, TRANSFORMER, place)
            choices.append(list(self._along(bare, written.axes, place)))
        return list(itertools.product(*choices))

    def estimators(self, entry: Entry, used_params: set[str]) -> Iterator[Component]:
        """`params` may be shared with other models, so each estimator takes those that it has."""
        for index, written in enumerate(entry.estimators):
            place = entry.place("estimator", index)
            bare = self._bare(written, CLASSIFIER, place)
            names = self._parameter_names(bare, place)
            is_alone = len(entry.estimators) == 1 and not entry.formulations and entry.owns("params")
            shared = {
                name: values
                for name, values in entry["params"].items()
                if is_alone or names is None or name in names
            }
            used_params.update(shared)
            yield from self._along(bare, shared | written.axes, entry.place("params") if shared else place)

    def on_data(self, estimator: Component, entry: Entry, data: Dataset) -> Component:
        """With the weights of the classes. One that ignored weights would pass for one that took them."""
        from sklearn.utils.validation import has_fit_parameter

        if not self._may_run(estimator):
            return estimator
        place = entry.place("estimator")
        if data.weights is not None and not has_fit_parameter(estimator.made(), "sample_weight"):
            raise self.inputs.source.error(
                place, f"{estimator.name} cannot take the `weights` of {data.name}."
            )
        weights = entry["class_weight"]
        if weights is None or "class_weight" in dict(estimator.params):
            return estimator
        if "class_weight" not in estimator.parameter_names:
            message = f"{estimator.name} takes no class_weight. Give its entry `class_weight: null`."
            raise self.inputs.source.error(entry.place("class_weight"), message)
        if isinstance(weights, dict):
            given = {find_label(label, data._labels, "class_weight"): weights[label] for label in weights}
            weights = dict.fromkeys(data._labels, 1.0) | given
        return replace(estimator, params=(*estimator.params, ("class_weight", weights)))

    def may_give_probabilities(self, estimator: Component) -> bool:
        return not self._may_run(estimator) or hasattr(estimator.made(), "predict_proba")

    def _bare(self, written: ComponentEntry, kind: str, place: Place) -> Component:
        code = self.inputs.code(written.name, place) if is_users(written.name) else None
        return Component(function_name(written.name), kind, code)

    def _may_run(self, component: Component) -> bool:
        return component.code is None or self.inputs.runs_code

    def _parameter_names(self, bare: Component, place: Place) -> list[str] | None:
        if not self._may_run(bare):
            return None
        with self._blaming(bare, place):
            return bare.parameter_names

    def _along(self, bare: Component, axes: dict[str, list[Any]], place: Place) -> Iterator[Component]:
        """In the order of scikit-learn's ParameterGrid, so that ties go as they do in GridSearchCV."""
        names = self._parameter_names(bare, place)
        for name in axes:
            if names is not None and name not in names:
                message = f"{bare.name} has no parameter '{name}'. {suggestion(name, names)}"
                raise self.inputs.source.error((*place, name), message)
            if name == "memory" and bare.code is None:
                message = "`memory` would load pickles, which are code. Set it in a file.py:name of your own."
                raise self.inputs.source.error((*place, name), message)
        for params in combinations(dict(sorted(axes.items()))):
            component = replace(bare, params=tuple(params.items()))
            if self._may_run(component):
                with self._blaming(component, place):
                    _require_usable(component)
            yield component

    @contextmanager
    def _blaming(self, component: Component, place: Place) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # A user's file may raise anything.
            raise self.inputs.source.error(place, f"{component.name} cannot be used: {error}") from None


def _require_usable(component: Component) -> None:
    from sklearn.base import BaseEstimator, is_regressor

    made = component.made()
    if lacking := [method for method in _METHODS[component.kind] if not hasattr(made, method)]:
        raise InputError(f"it has no method `{lacking[0]}`, so it is no {component.kind}.")
    if component.kind == CLASSIFIER and isinstance(made, BaseEstimator) and is_regressor(made):
        raise InputError("it is a regressor, and no classifier.")
    # scikit-learn checks values when it fits, and has no public way to do so sooner.
    if hasattr(made, "_parameter_constraints"):
        made._validate_params()
