"""Classifiers that hold scikit-learn's fitted objects. They predict and pickle, but are no JSON."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any, NoReturn

import cloudpickle
import numpy as np

from ..errors import InputError
from ..linalg.arrays import Array, Matrix, as_matrix
from ..migrations import unpickled
from ..problem.kernels import Linear
from ..problem.labels import places_of
from ..utils.files import PathLike
from .classifier import Classifier, votes_of_pairs
from .result import Result, Status

SOLVER = "scikit-learn"
# Where a fitted search, ensemble or other wrapper keeps the estimator whose scores it passes on.
_WRAPPED = ("_final_estimator", "best_estimator_", "final_estimator_", "estimator_", "estimator")
_MAKE_THEIR_OWN_SCORES = {"AdaBoostClassifier", "OneVsOneClassifier", "OneVsRestClassifier"}


def _fields_of(instance: Any) -> dict[str, Any]:
    return {item.name: getattr(instance, item.name) for item in fields(instance)}


@dataclass(frozen=True, eq=False)
class TrainingColumns:
    """The step that takes, from rows of a kernel matrix, the columns of the training rows."""

    columns: Array

    def transform(self, X: Matrix) -> Matrix:
        return X[:, self.columns]

    def __reduce__(self) -> tuple[object, ...]:
        return unpickled, ("training columns", self.columns)


@dataclass(frozen=True, eq=False)
class PipelineClassifier(Classifier):
    """A classifier after fitted transformers.

    `n_features` counts those of the rows that come in, and the weights are for what the steps make.
    """

    steps: tuple[Any, ...] = ()

    def __reduce__(self) -> tuple[object, ...]:
        ours = Classifier(**{item.name: getattr(self, item.name) for item in fields(Classifier)})
        return unpickled, ("pipeline classifier", ours, self.steps, getattr(self, "estimator", None))

    def _rows(self, X: Any) -> Matrix:
        rows = super()._rows(X)
        for step in self.steps:
            rows = step.transform(rows)
        return as_matrix(rows)


@dataclass(frozen=True, eq=False)
class EstimatorClassifier(PipelineClassifier):
    """A fitted scikit-learn classifier.

    Its scores are those of `decision_function`, or else the probabilities, as a scorer takes them.
    """

    estimator: Any = None

    @classmethod
    def of(cls, estimator: Any, labels: Array, n_features: int) -> "EstimatorClassifier":
        return cls(
            weights=np.zeros(0),
            b=None,
            kernel=Linear(),
            support_points=None,
            labels=labels,
            n_features=n_features,
            feature_names=None,
            gives_probabilities=hasattr(estimator, "predict_proba"),
            multiclass=None if len(labels) == 2 else SOLVER,
            threshold=_own_threshold(estimator) if len(labels) == 2 else 0.0,
            estimator=estimator,
        )

    def _in_our_order(self, by_class: Array) -> Array:
        """scikit-learn sorts the labels, whereas our positive one comes last."""
        return by_class[:, places_of(self.labels, list(self.estimator.classes_))]

    def _decisions_by_class(self, rows: Matrix) -> Array:
        decisions = np.asarray(self.estimator.decision_function(rows), float)
        classes = len(self.labels)
        if classes == 2 and decisions.size == len(decisions):
            return np.c_[-decisions, decisions]
        columns = decisions.shape[1] if decisions.ndim == 2 else 1
        if columns == math.comb(classes, 2) and _scores_pairs(self.estimator):
            return votes_of_pairs(-decisions, classes)  # SVC scores a pair's first class above zero.
        if columns != classes:
            name = type(self.estimator).__name__
            raise InputError(
                f"{name}.decision_function must score each of {classes} classes, and gives {columns} scores."
            )
        return decisions

    def scores(self, X: Any) -> Array:
        rows = self._rows(X)
        if hasattr(self.estimator, "decision_function"):
            by_class = self._decisions_by_class(rows)
        elif self.gives_probabilities:
            by_class = np.asarray(self.estimator.predict_proba(rows), float)
        else:
            by_class = np.equal.outer(self.estimator.predict(rows), self.estimator.classes_).astype(float)
        by_class = self._in_our_order(by_class)
        return by_class if self.multiclass else by_class[:, 1]

    def predict(self, X: Any) -> Array:
        """The estimator breaks its own ties, unless a study has moved the threshold."""
        if self.multiclass or self.threshold == _own_threshold(self.estimator):
            return self.labels[places_of(self.estimator.predict(self._rows(X)), list(self.labels))]
        return super().predict(X)

    @property
    def threshold_probability(self) -> float | None:
        """Where an estimator has both scores and probabilities, nothing says how they are related."""
        if not self.gives_probabilities:
            return super().threshold_probability
        if self.multiclass or hasattr(self.estimator, "decision_function"):
            return None
        return float(np.clip(self.threshold, 0, 1))

    def predict_proba(self, X: Any) -> Array:
        if not self.gives_probabilities:
            return super().predict_proba(X)
        return self._in_our_order(np.asarray(self.estimator.predict_proba(self._rows(X)), float))


def _scores_pairs(estimator: Any) -> bool:
    """With three classes there are three pairs, so the shape of the scores cannot tell."""
    if _MAKE_THEIR_OWN_SCORES & {kind.__name__ for kind in type(estimator).__mro__}:
        return False
    if getattr(estimator, "decision_function_shape", None) == "ovo":
        return getattr(estimator, "multiclass", None) in (None, "ovo")  # Ours may have no pairs.
    wrapped = (getattr(estimator, name, None) for name in _WRAPPED)
    inner = next((each for each in wrapped if each is not None), None)
    return inner is not None and _scores_pairs(inner)


def _own_threshold(estimator: Any) -> float:
    return 0.0 if hasattr(estimator, "decision_function") else 0.5


class PipelineResult(Result):
    """`steps` are the fitted transformers, and `estimator` the fitted classifier if it is not ours."""

    @classmethod
    def of_estimator(cls, classifier: EstimatorClassifier, name: str, seconds: float) -> "PipelineResult":
        return cls(
            status=Status.UNCERTIFIED.value,
            solver_status="fitted",
            message="An estimator poses no problem whose optimum could be proven.",
            formulation=name,
            loss=None,
            solver=SOLVER,
            algorithm=type(classifier.estimator).__name__,
            solve_seconds=seconds,
            _classifier=classifier,
        )

    @classmethod
    def after(cls, steps: tuple[Any, ...], n_features: int, result: Result) -> "PipelineResult":
        """`result` was trained on what the steps make of rows with `n_features`."""
        kind = EstimatorClassifier if isinstance(result._fitted, EstimatorClassifier) else PipelineClassifier
        changes: dict[str, Any] = {"steps": steps, "n_features": n_features}
        classifier: Any = kind(**_fields_of(result._fitted) | changes)
        return cls(**_fields_of(result) | {"_classifier": classifier})

    @property
    def steps(self) -> tuple[Any, ...]:
        return getattr(self._classifier, "steps", ())

    @property
    def estimator(self) -> Any:
        return getattr(self._classifier, "estimator", None)

    def __reduce__(self) -> tuple[object, ...]:
        """A class or a function from the user's own file has no name that pickle could look up."""
        parts = tuple(replace(part, _classifier=None) for part in self.parts)
        bare = replace(Result(**_fields_of(self)), _classifier=None, parts=parts)
        return unpickled, ("pipeline result", cloudpickle.dumps((bare, self._classifier)))

    def _refuse(self, what: str) -> NoReturn:
        raise InputError(f"a model with an `estimator` or `steps` from scikit-learn {what}")

    def save(self, path: PathLike) -> NoReturn:
        self._refuse("cannot be saved as JSON. Keep the Result with pickle.")

    def summary(self) -> NoReturn:
        self._refuse("has no weights of the data's own features. See its `w`, `steps` and `estimator`.")

    def plot(self, X: Any = None, y: Any = None, *, ax: Any = None) -> NoReturn:
        self._refuse("is not drawn. scikit-learn's DecisionBoundaryDisplay can draw its `estimator`.")


def pipeline_result_of_pickle(saved: bytes) -> Result:
    result, classifier = cloudpickle.loads(saved)
    return PipelineResult(**_fields_of(result) | {"_classifier": classifier})._sharing()


def pipeline_classifier_of_pickle(
    ours: Classifier, steps: tuple[Any, ...], estimator: Any
) -> PipelineClassifier:
    if estimator is None:
        return PipelineClassifier(**_fields_of(ours), steps=steps)
    return EstimatorClassifier(**_fields_of(ours), steps=steps, estimator=estimator)


def with_prepared_rows(result: Result, X: Any) -> tuple[Result, Matrix]:
    """The model without its imputation, scaling and steps, and the rows after those."""
    rows = result._fitted._rows(X)
    stripped: dict[str, Any] = dict.fromkeys(("loaded", "fill", "scaling", "layout", "feature_names"))
    if isinstance(result._fitted, PipelineClassifier):
        stripped["steps"] = ()
    return result._with_classifier(n_features=rows.shape[1], **stripped), rows


def can_be_saved(result: Result) -> bool:
    return not isinstance(result, PipelineResult)
