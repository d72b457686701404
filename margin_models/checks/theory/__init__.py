"""The classical claims about margins, tested on the user's data. docs/mathematics.md states them."""

import math
import time
from collections.abc import Callable, Iterator
from typing import Any

from ...errors import InputError, positive_number
from ...plumbing.polling import polling
from ...problem.training import ClassWeight, training_set
from ...results.check import Check, DoesNotApply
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
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    class_weight: ClassWeight = None,
    positive: Any = None,
    time_limit: float | None = None,
) -> list[Check]:
    """Seven checks, one for each claim, each with its verdict and what was measured.

    Those that are not done within `time_limit` seconds are undecided, as "does not apply".
    """
    return list(each_check(X, y, sample_weight, class_weight, positive, time_limit, lambda done, total: None))


def each_check(
    X: Any, y: Any, sample_weight: Any, class_weight: ClassWeight, positive: Any, time_limit: float | None,
    progress: Callable[[int, int], None],
) -> Iterator[Check]:  # fmt: skip
    seconds = math.inf if time_limit is None else positive_number("time_limit", time_limit)
    end = time.perf_counter() + seconds

    def poll() -> None:
        if time.perf_counter() > end:
            raise DoesNotApply(f"It was not decided within the time limit of {time_limit:g} s.")

    data = training_set(X, y, sample_weight=sample_weight, class_weight=class_weight, positive=positive)
    if len(data.labels) > 2:
        raise InputError(
            f"these claims are about two classes, and there are {len(data.labels)}. Choose two with "
            "`classes: [a, b]`."
        )
    evidence = Evidence(data.X, data.y, data.weights)
    for done, check in enumerate(CLAIMS):
        progress(done, len(CLAIMS))
        with polling("theory", poll):
            outcome = check(evidence)
        yield outcome
