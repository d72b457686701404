"""Classes whose rows all have weight 0, as a rare one's may in a bootstrap sample.

The fit is that to the other classes. An ensemble adds up its members' scores, so the absent classes still
get theirs, as constants that lose.
"""

import itertools
import math
from dataclasses import replace

import numpy as np

from ..linalg.arrays import EPS, Array
from ..problem.kernels import Kernel, Linear
from ..results.classifier import Classifier

# The log-odds of a probability that is lost in rounding.
_NEGLIGIBLE = math.log(EPS)


def constant_classifier(
    label: Array, kernel: Kernel, n_features: int, gives_probabilities: bool
) -> Classifier:
    """For a single class, whose score is 0 everywhere."""
    linear = isinstance(kernel, Linear)
    return Classifier(
        weights=np.zeros((1, n_features if linear else 0)),
        b=np.zeros(1),
        kernel=kernel,
        support_points=None if linear else np.zeros((0, n_features)),
        labels=label,
        n_features=n_features,
        feature_names=None,
        gives_probabilities=gives_probabilities,
    )


def two_class_shares(multiclass: str) -> Array:
    """The one score of two classes is each one's against the rest, or jointly the difference of theirs."""
    return np.array([-0.5, 0.5] if multiclass == "joint" else [-1.0, 1.0])


def for_all_classes(fitted: Classifier, present: Array, classes: Array, multiclass: str) -> Classifier:
    """A classifier of `classes` that decides among the `present` ones as `fitted` does."""
    is_present = np.isin(classes, present)
    # With no row of the other class, the hinge is least at w = 0 and a score of 1.
    certain = -_NEGLIGIBLE if fitted.gives_probabilities else 1.0
    weights = np.atleast_2d(fitted.weights)
    b = np.atleast_1d(fitted.b)
    if len(classes) == 2:
        return replace(fitted, weights=weights[0], b=certain if is_present[1] else -certain, labels=classes)

    if multiclass == "ovo":
        first, second = is_present[np.array(list(itertools.combinations(range(len(classes)), 2))).T]
        is_fitted = first & second
        all_b = certain * (second.astype(float) - first)
    else:
        is_fitted = is_present
        all_b = np.where(is_present, 0.0, _NEGLIGIBLE)
    shares = np.zeros((len(is_fitted), len(weights)))
    is_split = multiclass != "ovo" and len(present) == 2
    shares[is_fitted] = two_class_shares(multiclass)[:, None] if is_split else np.eye(len(weights))
    return replace(
        fitted,
        weights=shares @ weights,
        b=shares @ b + all_b,
        asymptote=fitted.asymptote and fitted.asymptote.mapped(shares, all_b),
        labels=classes,
        multiclass=multiclass,
        gives_probabilities=fitted.gives_probabilities and multiclass != "ovo",
    )
