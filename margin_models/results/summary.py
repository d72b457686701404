"""A linear classifier's weights, in the units of its training file."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, sparse, special

from ..errors import InputError
from ..numerics.arrays import Array, Matrix, dense
from .classifier import Classifier

_MOST_FEATURES = 1000
_PENALISED = "Standard errors and p-values are given at λ = 0 only: a penalty biases the weights."
_NO_COVARIANCE = (
    "Standard errors need an optimal fit to two classes, with no constraints, "
    f"and at most {_MOST_FEATURES:,} columns, of which none is a combination of the others."
)


def covariance(X: Matrix, weights: Array, w: Array, b: float, intercept: bool) -> Array | None:
    """The inverse of the logistic model's Fisher information, for (w, b). None where that is singular."""
    n, d = X.shape
    if d > _MOST_FEATURES:
        return None
    scores = X @ w + b
    variance = weights * special.expit(scores) * special.expit(-scores)
    # Centring keeps the intercept from swamping a column that is far from 0.
    centre = (variance @ X) / variance.sum() if intercept else np.zeros(d)
    information = np.diag(np.r_[np.zeros(d), variance.sum()])
    for start in range(0, n, 4096):
        block = dense(X[start : start + 4096]) - centre
        information[:d, :d] += block.T @ (variance[start : start + 4096, None] * block)
    size = np.sqrt(np.diag(information))
    if not size.all():
        return None
    correlation = information / np.outer(size, size)
    if np.linalg.eigvalsh(correlation)[0] < 1e-12:
        return None
    back = np.eye(d + 1)
    back[d] = np.r_[-centre, intercept]
    return back @ (linalg.inv(correlation) / np.outer(size, size)) @ back.T


def summary(classifier: Classifier, is_logistic: bool, penalised: bool) -> pd.DataFrame:
    if classifier.support_points is not None:
        raise InputError(f"the {classifier.kernel.name} kernel has no weight for each feature.")
    scaling = classifier.scaling
    factor = scaling.factor if scaling else np.ones(classifier.n_features)
    centre = scaling.centre if scaling else np.zeros(classifier.n_features)
    to_file = sparse.block_array([[sparse.diags_array(factor), None], [[-centre * factor], [[1.0]]]]).tocsr()
    fitted = np.column_stack([np.atleast_2d(classifier.weights), np.atleast_1d(classifier.b)])
    w = (to_file @ fitted.T).T
    index: Any = pd.Index([*feature_names(classifier), "intercept"], name="feature")
    if classifier.multiclass:
        index = pd.MultiIndex.from_product([row_names(classifier), index], names=["class", "feature"])
    frame = pd.DataFrame({"w": w.ravel()}, index)
    if is_logistic:
        with np.errstate(over="ignore"):
            frame["odds_ratio"] = np.exp(frame["w"])
    if classifier.covariance is None:
        reason = _PENALISED if penalised else _NO_COVARIANCE
        frame.attrs["note"] = reason if is_logistic else "Only logistic regression has standard errors."
        return frame
    frame["se"] = np.sqrt(np.diag(to_file @ (to_file @ classifier.covariance).T))
    frame["p"] = 2 * special.ndtr(-(frame["w"] / frame["se"]).abs())
    frame.attrs["note"] = "Wald's standard errors and two-sided p-values. Weights count as frequencies."
    return frame


def feature_names(classifier: Classifier) -> list[str]:
    return list(classifier.feature_names or (f"feature {j + 1}" for j in range(classifier.n_features)))


def row_names(classifier: Classifier) -> list[Any]:
    """With many classes, what each row of the weights scores."""
    labels = classifier.labels.tolist()
    if classifier.multiclass != "ovo":
        return labels
    return [f"{labels[j]} against {labels[i]}" for i, j in zip(*np.triu_indices(len(labels), 1), strict=True)]
