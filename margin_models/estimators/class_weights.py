"""The factor that an estimator's `class_weight` puts on each class, as scikit-learn reckons it."""

from collections.abc import Mapping
from contextlib import suppress

from ..errors import InputError
from ..linalg.arrays import Array
from ..problem.labels import find_label
from ..problem.training_set import ClassWeight, class_factors


def factors_in_a_fold(class_weight: ClassWeight, classes: Array, sizes: Array) -> Array:
    """A fold may lack a rare class. So a label that y lacks is a mistake only if a class goes unnamed."""
    if isinstance(class_weight, Mapping):
        present = {}
        for label, factor in class_weight.items():
            with suppress(InputError):
                present[find_label(label, classes.tolist(), "class_weight")] = factor
        if len(present) == len(classes):
            class_weight = present
    return class_factors(class_weight, classes, sizes)
