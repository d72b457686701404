"""What a study shows, in sentences."""

from collections import Counter
from statistics import geometric_mean

from ..errors import listing
from ..formulations import FACTORIES
from ..results.result import CERTIFIED, Status
from ..study.rows import Row, grouped, own_seconds, problem_of
from ..study.scoring.metrics import title_of
from ..study.study import Study
from ..study.tasks import Outcome
from .columns import error, number
from .comparison import verdicts
from .labels import Labels

_CLAIMS_OF_SUCCESS = ("optimal", "converged")
_MOST_EXAMPLES = 3


def findings(study: Study) -> list[str]:
    labels = Labels(study.rows)
    return [
        _tally(study.rows),
        # A selection's own score is optimistic, so the comparison speaks in its place.
        *(verdicts(study) or _selected(study, labels)),
        *_fastest(study.rows, labels),
        *_claims(study, labels),
    ]


def _tally(rows: list[Row]) -> str:
    rows = [row for row in rows if not row.estimator]
    ran = [row for row in rows if row.status != Status.UNSUPPORTED]
    others = Counter(row.status for row in rows if row.status not in CERTIFIED)
    certified = sum(row.status in CERTIFIED for row in ran)
    sentence = f"{certified} of the {len(ran)} rows that ran are certified."
    if others:
        sentence += f" The others: {listing(f'{count} {status}' for status, count in others.items())}."
    return sentence


def contests(rows: list[Row], labels: Labels) -> list[dict[str, float | None]]:
    """For each problem that several solvers tried: each one's own time, or None if it was not certified."""
    ran = (row for row in rows if row.status != Status.UNSUPPORTED)
    entries = [
        {labels.solver(row): own_seconds(row) if row.status in CERTIFIED else None for row in group}
        for group in grouped(ran, lambda row: (problem_of(row), row.formulation)).values()
    ]
    return [times for times in entries if len(times) > 1]


def _fastest(rows: list[Row], labels: Labels) -> list[str]:
    finished = [{name: time for name, time in times.items() if time} for times in contests(rows, labels)]
    wins = Counter(min(times, key=times.__getitem__) for times in finished if times)
    if not wins:
        return []
    best, count = wins.most_common(1)[0]
    rivals = dict.fromkeys(name for times in finished if best in times for name in times if name != best)
    ratios = {
        name: geometric_mean(times[name] / times[best] for times in finished if {name, best} <= times.keys())
        for name in rivals
    }
    sentence = f"Fastest among the certified: {best}, on {count} of {wins.total()} problems."
    if ratios:
        shown = listing(
            f"{name} {number(ratio, digits=2) if ratio < 100 else round(ratio)}×"
            for name, ratio in ratios.items()
        )
        sentence += f" Times relative to it, where both were certified: {shown} (geometric mean)."
    sentence += " The times leave out our checks."
    if any(mark in (row.timing or "") for row in rows for mark in ("parallel", "stored")):
        sentence += " Some times come from parallel or stored runs."
    return [sentence]


def _claims(study: Study, labels: Labels) -> list[str]:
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
            elif row.solver_status in _CLAIMS_OF_SUCCESS and "penalised" not in (row.algorithm or ""):
                miss, side = _proven_miss(outcomes.get(id(row), {}), lower, upper)
                if miss > row.tol:
                    false_claims.append((miss, f"{said}, at least {error(miss)} (relative) {side}"))
                elif row.status == Status.INACCURATE:
                    unproven += 1
    sentences = []
    if false_claims:
        worst = [text for _, text in sorted(false_claims, reverse=True)[:_MOST_EXAMPLES]]
        preface = "The worst: " if len(false_claims) > len(worst) else ""
        sentences.append(f"False claims: {len(false_claims)}. {preface}{'; '.join(worst)}.")
    if unproven:
        sentences.append(f"Claims of success that the certificate could not confirm: {unproven}.")
    return sentences or ["No solver's claim was shown to be false."]


def _proven_miss(outcome: Outcome, lower: float, upper: float) -> tuple[float, str]:
    """How far an answer lies outside these bounds on the optimum, relatively, and on which side."""
    above = (outcome.get("at_least", upper) - upper) / abs(upper) if upper else 0
    below = (lower - outcome.get("at_most", lower)) / abs(upper) if upper else 0
    if above > below:
        return above, "above the optimum"
    return below, "below the optimum of its maximisation"


def _selected(study: Study, labels: Labels) -> list[str]:
    sentences = []
    for row in study.rows:
        if row.selected:
            select = study.about["select"]
            metric = title_of(select["metric"])
            C = "" if row.C is None else f" (C = {number(row.C, digits=4)})"
            folds = "leave-one-out" if select["folds"] == "loo" else f"{select['folds']}-fold"
            rule = ", by the one-standard-error rule" if select["rule"] == "one_se" else ""
            test = "" if row.test_score is None else f" Its test {metric} is {row.test_score:.4f}."
            sentences.append(
                f"Selected{rule}: {labels.problem(row)}{C}. Its {folds} {metric} is "
                f"{row.cv_score:.4f} ± {row.cv_se:.4f}.{test}"
            )
    return sentences


def remarks(rows: list[Row]) -> list[str]:
    """Why rows have no answer, each reason once."""
    silent = (
        row for row in rows if row.status in (Status.UNSUPPORTED, Status.FAILED) or row.objective is None
    )
    by_message = grouped((row for row in silent if row.message), lambda row: row.message)
    return [
        f"{listing(dict.fromkeys(row.solver for row in group))}: {text}" for text, group in by_message.items()
    ]
