"""What a study shows, in sentences: first of its models, and then of its fits and solvers."""

from typing import NamedTuple

from ..formulations import FACTORIES
from ..results.result import CERTIFIED, Status
from ..study.outcome import Outcome
from ..study.record import StudyRecord
from ..study.rows import grouped, problem_of
from .best_model import answer_on_models
from .methods.solvers_and_versions import has_penalised_intercept
from .row_labels import Labels, labels_of
from .solver_comparison import fastest
from .statuses import failure, reasons, tally
from .wording import relative_error

_CLAIMS_OF_SUCCESS = ("optimal", "converged")
_MOST_EXAMPLES = 3


class Findings(NamedTuple):
    answer: list[str]
    on_the_fits: list[str]  # where the answer is about the models
    reasons: list[str]  # why some fits have no answer


def findings(study: StudyRecord) -> Findings:
    if failed := failure(study.rows):
        return Findings(failed, [], [])
    labels = labels_of(study)
    speed = fastest(study.rows, labels)
    claims = _claims(study, labels)
    if speed and not claims:
        claims = ["No solver's claim was shown to be false."]
    on_the_fits = [tally(study.rows), *speed, *claims]
    if on_models := answer_on_models(study):
        return Findings(on_models, on_the_fits, reasons(study.rows))
    return Findings(on_the_fits, [], reasons(study.rows))


def _claims(study: StudyRecord, labels: Labels) -> list[str]:
    """A claim is false only where proven bounds show it to be. Otherwise it is merely not borne out."""
    outcomes = {id(row): outcome for row, outcome in zip(study.rows, study._outcomes, strict=False)}
    false_claims = []  # each with its size
    unproven = 0
    for group in grouped(study.rows, problem_of).values():
        bounded = [row for row in group if row.objective is not None and row.lower_bound is not None]
        upper = min((row.upper_bound or row.objective for row in bounded), default=0)
        lower = max((row.lower_bound for row in bounded), default=0)
        # With added constraints, even a soft margin may have no solution.
        always_solvable = group[0].formulation in FACTORIES and group[0].loss != "hard"
        solvable = always_solvable or any(row.status == Status.OPTIMAL for row in group)
        for row in group:
            if row.status in CERTIFIED or row.solver_status is None:
                continue
            said = f"{labels.solver(row)} said {row.solver_status} on {labels.problem(row)}"
            if row.solver_status == "infeasible" and solvable:
                false_claims.append((float("inf"), f"{said}, which has a solution"))
            elif row.solver_status in _CLAIMS_OF_SUCCESS and not has_penalised_intercept(row):
                miss, side = _proven_miss(outcomes.get(id(row), Outcome()), lower, upper)
                if miss > row.tol:
                    false_claims.append((miss, f"{said}, at least {relative_error(miss)} (relative) {side}"))
                elif row.status == Status.INACCURATE:
                    unproven += 1
    sentences = []
    if false_claims:
        worst = [text for _, text in sorted(false_claims, reverse=True)[:_MOST_EXAMPLES]]
        preface = "The worst: " if len(false_claims) > len(worst) else ""
        sentences.append(f"False claims: {len(false_claims)}. {preface}{'; '.join(worst)}.")
    if unproven:
        sentences.append(f"Claims of success that the certificate could not confirm: {unproven}.")
    return sentences


def _proven_miss(outcome: Outcome, lower: float, upper: float) -> tuple[float, str]:
    """How far an answer lies outside these bounds on the optimum, relatively, and on which side."""
    above = (outcome.at_least - upper) / abs(upper) if upper and outcome.at_least is not None else 0
    below = (lower - outcome.at_most) / abs(upper) if upper and outcome.at_most is not None else 0
    if above > below:
        return above, "above the optimum"
    return below, "below the optimum of its maximisation"
