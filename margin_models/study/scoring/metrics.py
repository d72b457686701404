"""Metrics by name: ours, scikit-learn's scorers, and a user's functions."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from ...errors import InputError, canonical, suggestion
from ...linalg.arrays import Array
from ...results.result import Result
from ...utils.library_warnings import recorded_warnings
from ..code import Code
from . import measures
from .bootstrap import resamples
from .predictions import Predictions

# What a user's function may name, besides the data's `columns`.
ARGUMENTS = ("y", "predicted", "scores", "X", "result", "weights")
_OF_ONE_FIT = {"X", "result"}
_ARRAYS_OF_A_RESULT = ("w", "alpha", "coefficients", "support")


class Undefined(InputError):
    """These rows do not define the metric."""


@dataclass(frozen=True)
class Metric:
    name: str
    measure: Callable[[Predictions], float] | Code
    by_row: bool = False  # It is a mean over rows, so that one row defines it.
    ignores_threshold: bool = False
    needs_probabilities: bool = False
    needs_every_class: bool = False
    two_classes_only: bool = False
    depends_on_positive: bool = False  # With two classes, it changes when they change places.

    @property
    def code(self) -> Code | None:
        return self.measure if isinstance(self.measure, Code) else None

    @property
    def title(self) -> str:
        return title_of(self.name)

    @property
    def sign(self) -> int:
        return sign_of(self.name)

    @property
    def needs_one_fit(self) -> bool:
        """Whether it looks at the model or its features, which differ from fold to fold."""
        return self.code is not None and bool(_OF_ONE_FIT & set(_named(self.code)))

    @property
    def may_predict_again(self) -> bool:
        """Whether it has both the model and the features, and so need not use the predictions it is given."""
        return self.code is not None and set(_named(self.code)) >= _OF_ONE_FIT

    @property
    def sees_only_labels(self) -> bool:
        return self.code is None and not self.ignores_threshold

    def __call__(self, predictions: Predictions) -> float:
        if self.needs_every_class and not predictions.has_every_class:
            raise Undefined(f"{self.title} is not defined on held-out rows that lack a class")
        measure = self.measure
        try:
            value = float(
                _by_users_function(measure, predictions)
                if isinstance(measure, Code)
                else measure(predictions)
            )
        except Exception as error:  # A user's function may raise anything, and it must cost only its score.
            cause = f"{type(error).__name__}: {error}" if self.code else str(error)
            raise Undefined(f"{self.title} is not defined on some held-out rows ({cause:.160})") from None
        if not math.isfinite(value):
            raise Undefined(f"{self.title} is not defined on some held-out rows")
        return value

    def or_none(self, predictions: Predictions) -> float | None:
        try:
            return self(predictions)
        except Undefined:
            return None

    def resampled(self, predictions: Predictions, count: int) -> Array:
        """By the bootstrap. Undefined values are left out."""
        if not self.needs_one_fit:
            predictions = replace(predictions, X=None)  # Nothing else costs as much to resample.
        values = map(self.or_none, resamples(predictions, count, self.sees_only_labels))
        return np.array([value for value in values if value is not None])


def title_of(name: str) -> str:
    return {"roc_auc": "ROC AUC"}.get(name, name.replace("_", " "))


def sign_of(name: str) -> int:
    """−1 where less is better."""
    return -1 if name == "log_loss" else 1


def _negated(measure: Callable[[Predictions], float], predictions: Predictions) -> float:
    return -measure(predictions)


_OfTwo = partial(Metric, two_classes_only=True, depends_on_positive=True)
_OfBoth = partial(_OfTwo, needs_every_class=True)
_OfProbabilities = partial(Metric, by_row=True, ignores_threshold=True, needs_probabilities=True)
METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", measures.accuracy, by_row=True),
        Metric("balanced_accuracy", measures.balanced_accuracy),
        Metric("matthews_corrcoef", measures.matthews_correlation),
        Metric("roc_auc", measures.roc_auc, ignores_threshold=True, needs_every_class=True),
        Metric(
            "average_precision",
            measures.average_precision,
            ignores_threshold=True,
            needs_every_class=True,
            depends_on_positive=True,
        ),
        _OfTwo("precision", measures.precision),
        _OfTwo("f1", measures.f1),
        _OfBoth("recall", measures.sensitivity),
        _OfBoth("sensitivity", measures.sensitivity),
        _OfBoth("specificity", measures.specificity),
        _OfBoth("positive_likelihood_ratio", measures.positive_likelihood_ratio),
        _OfBoth("neg_negative_likelihood_ratio", partial(_negated, measures.negative_likelihood_ratio)),
        _OfProbabilities("log_loss", measures.log_loss),
        _OfProbabilities("neg_log_loss", partial(_negated, measures.log_loss)),
        _OfProbabilities("neg_brier_score", partial(_negated, measures.brier_score)),
    )
}
# Scorers of regressions and of clusterings go by these words.
_NOT_FOR_CLASSES = (
    "error", "variance", "deviance", "r2", "rand", "mutual", "completeness", "homogeneity",
    "v_measure", "fowlkes", "samples",
)  # fmt: skip


def metric_of(written: str | Code) -> Metric:
    if isinstance(written, Code):
        return Metric(written.function, written)
    return METRICS.get(written) or _scorer_named(written)


def is_built_in(name: str) -> bool:
    return name in METRICS or name in _scorer_names()


@cache
def _scorer_names() -> list[str]:
    from sklearn.metrics import get_scorer_names

    return [name for name in get_scorer_names() if not any(word in name for word in _NOT_FOR_CLASSES)]


def _scorer_named(name: str) -> Metric:
    if name not in _scorer_names():
        known = dict.fromkeys([*METRICS, *_scorer_names()])
        raise InputError(f"unknown metric '{name}'. {suggestion(name, known)}")
    ranks_rows = name.startswith(("roc_auc", "d2"))
    return Metric(
        name,
        partial(_by_scorer, name),
        ignores_threshold=ranks_rows or name == "top_k_accuracy",
        needs_probabilities=any(word in name for word in ("log_loss", "brier", "roc_auc_ov")),
        needs_every_class=ranks_rows,
        two_classes_only=name == "jaccard",
        depends_on_positive=name == "jaccard",
    )


def checked_metric(name: object) -> str:
    return metric_of(canonical(name)).name


def _by_scorer(name: str, predictions: Predictions) -> float:
    from sklearn.metrics import get_scorer

    if name == "top_k_accuracy" and len(predictions.labels) == 2:
        raise ValueError("of two classes, the true one is always among the best two")
    weighing = {} if predictions.weights is None else {"sample_weight": predictions.weights}
    with recorded_warnings():
        return get_scorer(name)(_replaying_estimator()(predictions), None, predictions.y, **weighing)


@cache
def _replaying_estimator() -> Any:
    from sklearn.base import BaseEstimator, ClassifierMixin

    class Replaying(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
        """What a scorer needs, where the predictions have been made already."""

        def __init__(self, predictions: Predictions) -> None:
            self.predictions = predictions
            self.classes_ = np.arange(len(predictions.labels))

        def decision_function(self, X: None) -> Array:
            return self.predictions.scores

        def predict(self, X: None) -> Array:
            return self.predictions.predicted

        def predict_proba(self, X: None) -> Array | None:
            return self.predictions.probabilities

    return Replaying


@cache
def _named(code: Code) -> list[str]:
    parameters = inspect.signature(code.load()).parameters.values()
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return [*ARGUMENTS, "**"]
    return [parameter.name for parameter in parameters]


def _lacks_an_array(result: Result | None) -> bool:
    return result is not None and any(getattr(result, name) is None for name in _ARRAYS_OF_A_RESULT)


class _WithoutBlanks:
    """A Result that refuses to give an array which it lacks. NumPy would count the entries of None as 0."""

    def __init__(self, result: Result | None) -> None:
        self._result = result

    def __getattribute__(self, name: str) -> Any:
        value = getattr(object.__getattribute__(self, "_result"), name)
        if value is None and name in _ARRAYS_OF_A_RESULT:
            raise AttributeError(f"this model has no `{name}`")
        return value


def _by_users_function(code: Code, predictions: Predictions) -> float:
    """It gets the labels as the data spells them, and copies, which it may change."""
    named = _named(code)
    if predictions.result is None and _OF_ONE_FIT & set(named):
        raise ValueError("it needs a fitted model")
    available = {
        **predictions.columns,
        "y": predictions.labels[predictions.y],
        "predicted": predictions.labels[predictions.predicted],
        "scores": predictions.scores,
        "X": predictions.X,
        "result": _WithoutBlanks(predictions.result)
        if _lacks_an_array(predictions.result)
        else predictions.result,
        "weights": predictions.weights,
    }
    given = {
        name: value.copy() if isinstance(value, np.ndarray) else value
        for name, value in available.items()
        if name in named or "**" in named
    }
    with recorded_warnings():
        return code.load()(**given)
