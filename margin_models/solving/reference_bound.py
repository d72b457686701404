"""A lower bound from our own solver, for answers that come without multipliers."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ..certificate.assessment import Assessment, Candidate, Certifier
from ..problem.features import Poll


@dataclass(eq=False)
class ReferenceBound(Certifier):
    """The gap is then the answer's true distance from the optimum."""

    certifier: Certifier
    solved: Callable[[], tuple[Certifier, Assessment | None]]
    lam: float

    def look_for_witness(self, hint: object, poll: Poll) -> None:
        self.separation = self.solved()[0].separation

    def look_for_direction(self, hint: Assessment | None, poll: Poll) -> None:
        self.certifier.look_for_direction(hint, poll)
        self.direction = self.certifier.direction

    def settled_by(self, best: Assessment | None, tol: float) -> bool:
        return self.certifier.settled_by(best, tol) or super().settled_by(best, tol)

    def assess(self, candidate: Candidate, tol: float, poll: Poll) -> Assessment:
        any_gap = 1.0  # The lower bound comes from the reference, so nothing is spent on this one's.
        assessment = self.certifier.assess(candidate, any_gap, poll)
        _, reference = self.solved()
        if reference is None or reference.lower is None:
            return assessment
        if reference.per_lambda == assessment.per_lambda:
            return replace(
                assessment,
                lower=reference.lower,
                alpha=reference.alpha,
                find_allowance=lambda: assessment.allowance + reference.allowance,
            )
        if self.lam < 1e-300:  # The two scales are too far apart for doubles.
            return assessment
        unit = self.lam if assessment.per_lambda else 1.0
        lower = reference.lower * (self.lam if reference.per_lambda else 1.0) * (1 - 1e-15)
        upper = assessment.upper * unit
        if unit != 1:  # That product was rounded.
            upper *= 1 + 1e-15
        return replace(
            assessment,
            upper=upper,
            lower=lower,
            alpha=reference.alpha,
            find_allowance=lambda: assessment.allowance * unit,
            per_lambda=False,
        )
