"""The classical claims about margins, tested on the user's data. docs/mathematics.md states them."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from ...errors import InputError, positive_number
from ...problem.training_set import ClassWeight, training_set
from ...results.check import Check, DoesNotApply
from ...utils import clock
from ...utils.polling import polling
from .evidence import Evidence
from .geometry import inner_products_alone, only_support_vectors_matter, separable_or_not, unique_hyperplane
from .limit_theorems import logistic_minimiser, logistic_tends_to_svm, soft_becomes_hard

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
    """Test seven classical theorems about margins on your data.

    They range from "only the support vectors matter" to "logistic regression tends to the SVM".

    Parameters
    ----------
    X : array_like, sparse matrix or DataFrame
        One row for each sample.
    y : array_like
        The label of each row. There must be two classes.
    sample_weight, class_weight, positive : optional
        As for `soft_margin`.
    time_limit : float, optional
        In seconds, for all seven. Those that are not decided by then get "does not apply".

    Returns
    -------
    list of Check
        One for each claim, with its verdict and what was measured.

    Examples
    --------
    >>> import margin_models as mm
    >>> data = mm.load(generate={"name": "separable", "rows": 20})
    >>> [check.verdict for check in mm.check_theory(data.X, data.y)]
    ['holds', 'holds', 'holds', 'holds', 'holds', 'holds', 'holds']
    """
    return list(each_check(X, y, sample_weight, class_weight, positive, time_limit, lambda done, total: None))


def each_check(
    X: Any, y: Any, sample_weight: Any, class_weight: ClassWeight, positive: Any, time_limit: float | None,
    progress: Callable[[int, int], None],
) -> Iterator[Check]:  # fmt: skip
    seconds = math.inf if time_limit is None else positive_number("time_limit", time_limit)
    end = clock.now() + seconds

    def poll() -> None:
        if clock.now() > end:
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
