"""A classifier or a transformer from scikit-learn, or one that behaves like those, as a study carries it."""

import inspect
from dataclasses import dataclass
from functools import cache
from typing import Any

from ..errors import InputError, suggestion
from .code import Code

CLASSIFIER = "classifier"
TRANSFORMER = "transformer"


@cache
def _classes(kind: str) -> dict[str, type]:
    from sklearn.utils import all_estimators

    return dict(all_estimators(kind))


def scikit_learn_name(written: str, kind: str) -> str:
    """`sklearn.svm.SVC` and `svc` both name SVC. Nothing is imported by a name that the user gave."""
    by_lower_case = {name.lower(): name for name in _classes(kind)}
    module, _, name = written.strip().rpartition(".")
    if name.lower() in by_lower_case and module.partition(".")[0] in ("", "sklearn"):
        return by_lower_case[name.lower()]
    guess = suggestion(name, by_lower_case.values()).partition("Choose from")[0]
    raise InputError(
        f"scikit-learn has no {kind} '{written}'. {guess}One from elsewhere is written file.py:name."
    )


@dataclass(frozen=True)
class Component:
    name: str
    kind: str
    code: Code | None = None  # None for scikit-learn's own
    params: tuple[tuple[str, Any], ...] = ()
    seed: int = 0  # for each `random_state` that is left unset

    def _source(self) -> Any:
        """An estimator, its class, or a function that makes one."""
        return self.code.load() if self.code else _classes(self.kind)[self.name]

    @property
    def parameter_names(self) -> list[str]:
        source = self._source()
        if _is_an_instance(source):
            return list(_settings(source))
        names = list(_defaults(source))
        try:
            made = source()
        except TypeError:  # It needs some of its arguments.
            return names
        return list(dict.fromkeys([*names, *_settings(made)]))

    @property
    def is_pairwise(self) -> bool:
        """Whether it takes a matrix of kernel values or distances, as with `kernel: precomputed`."""
        from sklearn.base import BaseEstimator
        from sklearn.utils import get_tags

        made = self.made()
        return isinstance(made, BaseEstimator) and get_tags(made).input_tags.pairwise

    def made(self) -> Any:
        """A new estimator, not yet fitted."""
        from sklearn.base import clone

        source = self._source()
        defaults = _settings(source) if _is_an_instance(source) else _defaults(source)
        # YAML has no tuples, and scikit-learn wants one where its default is one.
        params = {
            name: tuple(value) if isinstance(value, list) and isinstance(defaults.get(name), tuple) else value
            for name, value in self.params
        }
        if not _is_an_instance(source):
            source = source(**{name: params.pop(name) for name in defaults if name in params})
        estimator = clone(source, safe=False)
        if params:
            estimator.set_params(**params)
        settings = _settings(estimator)
        unseeded = [name for name in settings if name.endswith("random_state") and settings[name] is None]
        if unseeded:
            estimator.set_params(**dict.fromkeys(unseeded, self.seed))
        return estimator


def _is_an_instance(source: Any) -> bool:
    return hasattr(source, "fit") and not inspect.isclass(source)


def _settings(estimator: Any) -> dict[str, Any]:
    return estimator.get_params() if hasattr(estimator, "get_params") else {}


def _defaults(maker: Any) -> dict[str, Any]:
    return {name: argument.default for name, argument in inspect.signature(maker).parameters.items()}
