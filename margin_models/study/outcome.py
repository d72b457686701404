"""What one solve leaves: all that a worker sends back, and that the store keeps."""

from dataclasses import dataclass, field
from typing import Any

from ..results.result import Result

# A number for each row. With many classes, a list for each row.
ByRow = list[float] | list[list[float]]


@dataclass
class Outcome:
    """All but `result` is JSON. What does not apply is None or empty."""

    row: dict[str, Any] = field(default_factory=dict)  # the row fields that the solve has filled
    undefined: dict[str, str] = field(default_factory=dict)  # by metric, why it has no score
    scale: list[Any] | None = None  # the ScoreScale of its scores, for a fold or a refit
    first_scores: ByRow | None = None  # where a user's code ran

    # Of a fit to all the training rows.
    result: Result | None = None
    size: int = 0  # of that Result, in bytes
    model: dict[str, Any] | None = None  # the Result as a model file holds it, if it comes from the store
    remark: str | None = None
    only_unpenalised: bool = False  # Every penalised weight is zero.
    at_least: float | None = None  # what the solver's answer is worth, in a minimisation
    at_most: float | None = None  # the same, in a maximisation
    w: list[float] | None = None
    leading: tuple[list[int], list[float]] | None = None  # of wide data: the largest weights' places, values
    reference_line: list[float] | None = None  # the (w, b) of `compare_to`, in the plane
    trace: list[Any] | None = None  # each point of the Result's trace, followed by its iteration
    optimum: float | None = None

    # Of a fit to a fold.
    scores: dict[str, float] | None = None  # by metric
    features: list[int] | None = None  # those whose weight is not zero
    held_out: ByRow | None = None  # the scores of the rows that it holds out
    predicted: list[int] | None = None
    log_probabilities: list[list[float]] | None = None
    pair_scores: list[list[float]] | None = None  # where pairs of classes vote
    shares: list[float] | None = None  # its mean probability of each class
    threshold: float | None = None  # the one that an outer fold was given, as a score

    @property
    def status(self) -> str | None:
        return self.row.get("status")

    @property
    def has_result(self) -> bool:
        return self.result is not None or self.model is not None

    @property
    def is_empty(self) -> bool:
        """Whether every penalised weight is zero."""
        return self.row.get("n_nonzero") == 0 or self.only_unpenalised
