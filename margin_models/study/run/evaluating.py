"""`evaluate`: each model is tuned on an outer fold's training rows, and scored on the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import log_expit, softmax

from ...data import Dataset
from ...numerics.arrays import Array
from ...results.result import TRUSTED
from ..file.plan import Plan, Step
from ..rows import Record, grouped
from ..scoring.comparison import record
from ..scoring.folds import divided
from ..scoring.selection import Setting, best_of, held_out_task, scored
from ..study import HeldOut
from ..tasks import Fold, Outcome
from .selecting import gathered
from .solves import Solves

_CHOICE_FIELDS = ("formulation", "loss", "l1_ratio", "params", "kernel", "gamma", "multiclass", "lambda", "C")


@dataclass
class Evaluated:
    records: list[Record] = field(default_factory=list)
    held_out: dict[str, HeldOut] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def evaluate_on(data: Dataset, steps: list[Step], plan: Plan, solves: Solves) -> Evaluated:
    assert plan.evaluate is not None
    outers, first_draw = plan.evaluate.each(data, ",".join(plan.metrics)), plan.evaluate.per_draw(data)
    models, found = grouped(steps, lambda step: step.model), Evaluated()
    choices = _tuned(data, [(own, outer) for own in models.values() for outer in outers], plan, solves, found)
    jobs = [
        [(held_out_task(choice.task, outer=outer, keep_scores=outer.number < first_draw), data)]
        if choice
        else []
        for choice, outer in zip(choices, outers * len(models), strict=True)
    ]
    fits: list[Outcome] = [own[0][0] if own else {"row": {"status": None}} for own in solves.of_groups(jobs)]
    for place, (name, own) in enumerate(models.items()):
        span = slice(place * len(outers), (place + 1) * len(outers))
        sound = all(choice and choice.trusted for choice in choices[span])
        sound = sound and all(fit["row"]["status"] in TRUSTED for fit in fits[span])
        chosen = [choice and {key: choice.row[key] for key in _CHOICE_FIELDS} for choice in choices[span]]
        certified = sound and all(fit["row"]["status"] == "optimal" for fit in fits[span])
        for metric in plan.metrics:
            scores = [fit.get("scores", {}).get(metric) for fit in fits[span]]
            found.records.append(record(data.name, name, metric, scores, choices=chosen, certified=certified))
            if None in scores:
                found.warnings.append(
                    f"{name} has no {metric} on {scores.count(None)} of {len(scores)} outer folds"
                )
        found.warnings += fold_trouble(name, fits[span])
        found.warnings += [f"the scores of {name} rest on fits that are not certified"] * (not sound)
        if (values := gathered(data, outers[:first_draw], fits[span][:first_draw])) is not None:
            specs = [step.task.model for step in own]
            logistic = all(
                spec.gives_probabilities and spec.multiclass == specs[0].multiclass for spec in specs
            )
            found.held_out[name] = HeldOut(values, _probabilities(values, own[0]) if logistic else None)
    return found


def _probabilities(scores: Array, step: Step) -> Array:
    scores = np.c_[-scores, scores] if scores.ndim == 1 else scores
    return softmax(scores if step.task.model.multiclass == "joint" else log_expit(scores), axis=1)


def _tuned(
    data: Dataset, cases: list[tuple[list[Step], Fold]], plan: Plan, solves: Solves, found: Evaluated
) -> list[Setting | None]:
    """The setting that each model chooses without each outer fold."""
    select = plan.select
    if select is None:
        return [
            Setting(step.row(step.task.values[0]), step.task, step.model, True) for (step, *_), _ in cases
        ]
    inner = {}
    for outer in dict.fromkeys(outer for _, outer in cases):
        training = divided(data, outer)
        inner[outer] = select.each(training, select.metric), select.per_draw(training)
    # An inner solve does not depend on the outer metrics, so a change of those finds it stored.
    groups = [
        [
            (held_out_task(step.task, outer=replace(outer, metric=""), fold=fold), data)
            for fold in inner[outer][0]
        ]
        for steps, outer in cases
        for step in steps
    ]
    solved = solves.of_groups(groups)
    choices = []
    for steps, outer in cases:
        settings = []
        for step in steps:
            for value, fits in zip(step.task.values, zip(*next(solved), strict=True), strict=True):
                task = replace(step.task, values=(value,))
                settings.append(scored(step.row(value), task, step.model, fits, inner[outer][1]))
                found.warnings += fold_trouble(step.model, fits)
        choices.append(best_of(settings, select))
    return choices


def fold_trouble(name: str, fits: Sequence[Outcome]) -> list[str]:
    """Why a fold has no score, for the first that has none."""
    reasons = (fit["row"].get("message") for fit in fits if fit["row"]["status"] != "unsupported")
    return [f"{name} has no score on a fold: {reason}" for reason in reasons if reason][:1]
