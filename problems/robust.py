"""A metric of one's own, for a small paper."""

import numpy as np


def worst_recall(y, predicted):
    """The share that is found of the class that is found least."""
    return min(np.mean(predicted[y == label] == label) for label in np.unique(y))
