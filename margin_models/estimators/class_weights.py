"""The factor that `class_weight` puts on each class, as scikit-learn reckons it."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from ..errors import InputError
from ..linalg.arrays import Array
from ..problem.labels import find_label
from ..problem.training_set import ClassWeight, as_weights


def class_factors(class_weight: ClassWeight, classes: Array, sizes: Array) -> Array:
    """`sizes` are what "balanced" evens out. A class of size 0 takes no part, and gets the factor 0."""
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, Mapping):
        return _stated_factors(class_weight, classes)
    if not isinstance(class_weight, str) or class_weight != "balanced":
        raise InputError(f"class_weight must be 'balanced' or map labels to weights, not {class_weight!r}.")
    shares = np.count_nonzero(sizes) * sizes
    return np.divide(sizes.sum(), shares, out=np.zeros(len(classes)), where=sizes > 0)


def _stated_factors(class_weight: Mapping[object, float], classes: Array) -> Array:
    """A fold may lack a rare class. So a label that y lacks is a mistake only if a class goes unnamed."""
    labels = classes.tolist()
    stated = {}
    for label, factor in class_weight.items():
        with suppress(InputError):
            stated[find_label(label, labels, "class_weight")] = factor
    if len(stated) < len(labels):
        stated = {find_label(label, labels, "class_weight"): factor for label, factor in class_weight.items()}
    return as_weights([stated.get(label, 1.0) for label in labels], "class_weight", len(labels))
