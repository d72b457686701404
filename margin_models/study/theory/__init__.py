"""The classical claims about margins, tested on the user's data. docs/mathematics.md states them."""

from typing import Any

from ...training import ClassWeight, training_set
from ..checks import Check
from .geometry import inner_products_alone, only_support_vectors_matter, separable_or_not, unique_hyperplane
from .limits import logistic_minimiser, logistic_tends_to_svm, soft_becomes_hard
from .subject import Subject

CLAIMS = (
    separable_or_not,
    unique_hyperplane,
    only_support_vectors_matter,
    inner_products_alone,
    soft_becomes_hard,
    logistic_minimiser,
    logistic_tends_to_svm,
)


def check_theory(
    X: Any, y: Any, *, sample_weight: Any = None, class_weight: ClassWeight = None, positive: Any = None
) -> list[Check]:
    """Seven checks, one for each claim, each with its verdict and what was measured."""
    data = training_set(X, y, sample_weight=sample_weight, class_weight=class_weight, positive=positive)
    subject = Subject(data.X, data.y, data.weights)
    return [check(subject) for check in CLAIMS]
