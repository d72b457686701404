"""Support vectors as LIBSVM lays them out: by class, and with a row of coefficients for each other class.

Against the rest, and jointly, there is a row for each class.
"""

from typing import NamedTuple

import numpy as np

from ..formulations import Model
from ..formulations.binary_reduction import BinaryReduction
from ..linalg.arrays import Array, Matrix
from ..problem.kernels import Precomputed
from ..results.classifier import Classifier
from ..results.result import Result
from .absent_classes import two_class_shares


class SupportVectors(NamedTuple):
    rows: Array
    counts: Array  # in each class
    vectors: Matrix
    coefficients: Array


def support_vectors(model: Model | None, result: Result, classifier: Classifier) -> SupportVectors:
    """`classifier` may have classes that the model lacks. With no model, there are no support vectors."""
    count = len(classifier.labels)
    by_class = classifier.multiclass in ("ovr", "joint")
    height = count if by_class else count - 1
    if model is None:
        vectors = np.zeros((0, classifier.n_features))
        return SupportVectors(np.zeros(0, int), np.zeros(count, int), vectors, np.zeros((height, 0)))

    data = model.data
    places = np.searchsorted(classifier.labels, data.labels)
    classes = places[data.spread(np.maximum(data.y, 0)).astype(int)]
    support = result.support
    coefficients = np.zeros((height, data.n_given))

    def put_pair(first: int, second: int, rows: Array, values: Array | None) -> None:
        if values is not None:
            coefficients[np.where(classes[rows] == first, second - 1, first), rows] = values

    if model.multiclass == "joint":
        support, coefficients[places] = _of_crammer_and_singer(model, result)
    elif model.multiclass == "ovr":
        coefficients[places] = [_coefficients(part, data.n_given) for part in result.parts]
    elif isinstance(model, BinaryReduction):
        for number, part in enumerate(result.parts):
            first, second = places[np.array(model.sides[number])]
            put_pair(first, second, model.given_rows(number), part.coefficients)
    elif by_class:
        shares = two_class_shares(str(classifier.multiclass))
        coefficients[places] = np.outer(shares, _coefficients(result, data.n_given))
    else:
        put_pair(places[0], places[1], np.arange(data.n_given), result.coefficients)

    support = np.zeros(0, int) if support is None else support
    rows = support[np.argsort(classes[support], kind="stable")]
    vectors = data.X[np.searchsorted(data.kept, rows)]
    if isinstance(model.kernel, Precomputed):
        vectors = np.empty((0, 0))
    return SupportVectors(rows, np.bincount(classes[rows], minlength=count), vectors, coefficients[:, rows])


def _coefficients(result: Result, rows: int) -> Array:
    return np.zeros(rows) if result.coefficients is None else result.coefficients


def _of_crammer_and_singer(model: Model, result: Result) -> tuple[Array, Array]:
    """The support, and each class's coefficients, from the multipliers of each row's lead over its rivals."""
    data = model.data
    is_own = data.y[:, None] == np.arange(len(data.labels))
    alpha = np.zeros(is_own.shape)
    if result.duals is not None:
        # Those constraints come last, but for the one that pins the intercepts' sum.
        multipliers = result.duals[-2 if data.intercept else -1]
        if multipliers is not None:
            alpha[~is_own] = np.maximum(multipliers, 0) / 2  # The objective has ‖w‖², not ½‖w‖².
    totals = alpha.sum(axis=1)
    scores = result.decision_function(data.X)
    leads = scores[is_own] - np.where(is_own, -np.inf, scores).max(axis=1)
    # At the optimum either α or the room beyond the margin is zero in each row. The larger one is not.
    shares = totals / data.weights
    is_support = shares > shares.max() * np.maximum(leads - 1, 1e-12)
    return data.kept[is_support], data.spread(is_own * totals[:, None] - alpha).T
