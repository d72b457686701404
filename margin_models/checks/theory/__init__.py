"""The classical claims about margins, tested on the user's data. docs/mathematics.md states them."""

from typing import Any

from ...errors import InputError
from ...problem.training import ClassWeight, training_set
from ...results.check import Check
from .evidence import Evidence
from .geometry import inner_products_alone, only_support_vectors_matter, separable_or_not, unique_hyperplane
from .limits import logistic_minimiser, logistic_tends_to_svm, soft_becomes_hard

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
    if len(data.labels) > 2:
        raise InputError(
            f"these claims are about two classes, and there are {len(data.labels)}. Choose two with "
            "`classes: [a, b]`."
        )
    evidence = Evidence(data.X, data.y, data.weights)
    return [check(evidence) for check in CLAIMS]
