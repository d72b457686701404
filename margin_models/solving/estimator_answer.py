"""The answer inside a fitted estimator, scikit-learn's or ours."""

import itertools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, listing
from ..formulations import Model
from ..formulations.binary_reduction import BinaryReduction
from ..linalg.arrays import Array, dense
from ..problem.kernels import Linear
from ..results.result import Result
from .estimator_problem import EstimatorProblem, problem_of


@dataclass(frozen=True)
class Answer:
    kind: str  # w, coefficients or alpha
    values: Any
    b: Any
    source: str = "given"
    note: str = ""
    likely_causes: str = ""  # to be told only if the answer falls short


class _Rows(NamedTuple):
    """For each of the model's classes or parts, the estimator's row that answers it, and with which sign."""

    numbers: Array
    signs: Array

    def of(self, values: Any) -> Array:
        """Their rows of weights, in the model's order and sense."""
        return self.signs[:, None] * np.atleast_2d(dense(values))[self.numbers]


def answer_of(fitted: Any, model: Model) -> Answer:
    name = type(fitted).__name__
    if getattr(fitted, "result_", True) is None:
        raise InputError(f"this {name} solved no problem, since only one of its classes had any weight.")
    is_ours = isinstance(getattr(fitted, "result_", None), Result)
    has_weights = hasattr(fitted, "dual_coef_") or hasattr(fitted, "coef_")
    if not (is_ours or (hasattr(fitted, "classes_") and has_weights)):
        raise InputError(
            f"this {name} is not a fitted SVC, LinearSVC, SGDClassifier or LogisticRegression, nor one of "
            "our estimators. Fit it, or give w= and b=. Of a search, give its best_estimator_."
        )
    classes = (fitted.result_.labels if is_ours else fitted.classes_).tolist()
    _require_the_same_inputs(fitted, classes, model)
    theirs = problem_of(fitted, fitted.result_ if is_ours else None)
    if model.multiclass and (theirs.multiclass == "ovo") != (model.multiclass == "ovo"):
        each = "each pair of classes" if theirs.multiclass == "ovo" else "each class"
        raise InputError(
            f"{name} has a classifier for {each}, and the model has multiclass='{model.multiclass}'."
        )
    differences = listing(theirs.differences(model))
    note = f"{name} was fitted to another problem: {differences}." if differences else ""
    rows = _matching_rows(classes, model)
    kind, values, b = (_of_ours if is_ours else _of_scikit_learns)(fitted, theirs, rows, model, note)
    return Answer(kind, values, b, name, note, " ".join(theirs.likely_causes(name, model)))


def _require_the_same_inputs(fitted: Any, classes: list[Any], model: Model) -> None:
    name = type(fitted).__name__
    data = model.data
    labels = data.labels.tolist()
    if set(classes) != set(labels):
        raise InputError(
            f"{name} was fitted to the classes {listing(map(repr, classes))}, "
            f"but the model's are {listing(map(repr, labels))}."
        )
    # Rows that are objects, for a kernel function, have no features to count.
    n_features = getattr(fitted, "n_features_in_", data.X.shape[1])
    if n_features != data.X.shape[1]:
        raise InputError(f"{name} was fitted to {n_features} features, but the model has {data.X.shape[1]}.")
    names = tuple(getattr(fitted, "feature_names_in_", ()))
    if names and data.feature_names and names != data.feature_names:
        raise InputError(
            f"{name} was fitted to the features {listing(names)}, but the model's are "
            f"{listing(data.feature_names)}."
        )


def _matching_rows(classes: list[Any], model: Model) -> _Rows:
    """The two may order the classes differently: scikit-learn puts "10" before "9"."""
    places = [classes.index(label) for label in model.data.labels.tolist()]
    if model.multiclass in ("ovr", "joint"):
        return _Rows(np.array(places), np.ones(len(places)))
    their_pairs = itertools.combinations(range(len(classes)), 2)
    number_of = {pair: number for number, pair in enumerate(their_pairs)}
    pairs = list(itertools.combinations(places, 2))
    numbers = [number_of[min(pair), max(pair)] for pair in pairs]
    signs = [1.0 if first < second else -1.0 for first, second in pairs]
    return _Rows(np.array(numbers), np.array(signs))


def _of_ours(
    fitted: Any, theirs: EstimatorProblem, rows: _Rows, model: Model, note: str
) -> tuple[str, Array, Array]:
    result = fitted.result_
    b = rows.signs * np.atleast_1d(result.b)[rows.numbers]
    if result.w is not None:
        return "w", rows.of(result.w), b
    coefficients = np.zeros((len(rows.numbers), model.data.n_given))
    given = [part.coefficients for part in result.parts] or np.atleast_2d(result.coefficients)
    for number, their_number in enumerate(rows.numbers):
        places = (
            model.given_rows(number) if isinstance(model, BinaryReduction) else np.arange(model.data.n_given)
        )
        if len(given[their_number]) != len(places):
            raise _other_data(fitted, note)
        coefficients[number, places] = rows.signs[number] * given[their_number]
    used = np.flatnonzero(coefficients.any(axis=0))
    is_kept = np.isin(model.data.kept, used)
    points = theirs.kernel.support_points(model.data.X[is_kept], model.data.own_columns[is_kept])
    if not np.array_equal(dense(points), dense(result._fitted.support_points)):
        raise _other_data(fitted, note)
    return "coefficients", coefficients, b


def _of_scikit_learns(
    fitted: Any, theirs: EstimatorProblem, rows: _Rows, model: Model, note: str
) -> tuple[str, Array, Array]:
    if theirs.multiclass == "ovo":  # In each pair of many classes, SVC scores the first above zero.
        rows = _Rows(rows.numbers, -rows.signs)
    b = rows.signs * np.broadcast_to(fitted.intercept_, len(rows.numbers))[rows.numbers]
    if isinstance(theirs.kernel, Linear) and (model.linear or not hasattr(fitted, "support_")):
        return "w", rows.of(fitted.coef_), b
    return "coefficients", rows.of(_libsvm_coefficients(fitted, model, note)), b


def _libsvm_coefficients(fitted: Any, model: Model, note: str) -> Array:
    """A row for each pair of classes, from LIBSVM's row for each other class."""
    data = model.data
    vectors = fitted.support_vectors_
    duals = dense(fitted.dual_coef_)
    owners = np.repeat(np.arange(len(data.labels)), fitted.n_support_)
    # scikit-learn may number only the rows that are left without those of weight 0.
    for numbering in (data.kept, np.arange(data.n_given)):
        if fitted.shape_fit_[0] == data.n_given and fitted.support_.max() < len(numbering):
            rows = np.minimum(np.searchsorted(data.kept, numbering[fitted.support_]), len(data.kept) - 1)
            if not vectors.shape[0] or np.array_equal(dense(vectors), dense(data.X[rows])):
                pairs = itertools.combinations(range(len(data.labels)), 2)
                by_pair = (
                    (owners == first) * duals[second - 1] + (owners == second) * duals[first]
                    for first, second in pairs
                )
                return np.array([np.bincount(data.kept[rows], values, data.n_given) for values in by_pair])
    raise _other_data(fitted, note)


def _other_data(fitted: Any, note: str) -> InputError:
    return InputError(
        f"the support vectors of this {type(fitted).__name__} are not the model's rows: "
        f"it was fitted to other data. {note}".strip()
    )
