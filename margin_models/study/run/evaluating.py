"""`evaluate`: each model is tuned on an outer fold's training rows, and scored on the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import log_expit, softmax

from ...data import Dataset
from ...errors import InputError
from ...numerics.arrays import Array
from ...results.result import TRUSTED
from ..file.plan import Plan, Step
from ..rows import Record, grouped
from ..scoring.comparison import record
from ..scoring.folds import divided
from ..scoring.selection import Setting, beats_a_certified_row, best_of, held_out_task, scored
from ..study import HeldOut
from ..tasks import Fold, Outcome
from .grids import Grids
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
    outers = plan.evaluate.each(data, ",".join(plan.metrics))
    first_draw = plan.evaluate.per_draw(data)
    models = grouped(steps, lambda step: step.model)
    evaluated = Evaluated()

    cases = [(of_model, outer) for of_model in models.values() for outer in outers]
    choices = _tuned(data, cases, plan, solves, evaluated.warnings)
    fits = _refitted(data, choices, [outer for _, outer in cases], first_draw, solves)

    for place, (name, of_model) in enumerate(models.items()):
        span = slice(place * len(outers), (place + 1) * len(outers))
        _add_records(evaluated, data.name, name, plan.metrics, choices[span], fits[span])
        scores = gathered(data, outers[:first_draw], fits[span][:first_draw])
        if scores is not None:
            evaluated.held_out[name] = HeldOut(scores, _probabilities(scores, of_model))
    return evaluated


def _refitted(
    data: Dataset, choices: list[Setting | None], outers: list[Fold], first_draw: int, solves: Solves
) -> list[Outcome]:
    """Each choice, fitted without its outer fold and scored on it."""
    jobs = [
        (held_out_task(choice.task, outer=outer, keep_scores=outer.number < first_draw), data)
        for choice, outer in zip(choices, outers, strict=True)
        if choice
    ]
    fits = (outcome for [outcome] in solves.of(jobs))
    return [next(fits) if choice else {"row": {"status": None}} for choice in choices]


def _add_records(
    evaluated: Evaluated,
    data_name: str,
    name: str,
    metrics: list[str],
    choices: list[Setting | None],
    fits: list[Outcome],
) -> None:
    """Those of one model, from its choice and its fit for each outer fold."""
    statuses = [fit["row"]["status"] for fit in fits]
    choices_are_trusted = all(choice and choice.trusted for choice in choices)
    trusted = choices_are_trusted and all(status in TRUSTED for status in statuses)
    choices_are_certified = all(choice and choice.certified for choice in choices)
    certified = choices_are_certified and all(status == "optimal" for status in statuses)
    chosen = [{key: choice.row[key] for key in _CHOICE_FIELDS} if choice else None for choice in choices]
    for metric in metrics:
        scores = [fit.get("scores", {}).get(metric) for fit in fits]
        evaluated.records.append(record(data_name, name, metric, scores, choices=chosen, certified=certified))
        if missing := scores.count(None):
            evaluated.warnings.append(f"{name} has no {metric} on {missing} of {len(scores)} outer folds")
    evaluated.warnings += fold_trouble(name, fits)
    if not trusted:
        evaluated.warnings.append(f"the scores of {name} rest on fits that are not certified")


def _probabilities(scores: Array, steps: list[Step]) -> Array | None:
    """None unless all of the model's settings turn scores into probabilities, and in the same way."""
    specs = [step.task.model for step in steps]
    multiclass = specs[0].multiclass
    if not all(spec.gives_probabilities and spec.multiclass == multiclass for spec in specs):
        return None
    if scores.ndim == 1:
        scores = np.c_[-scores, scores]
    return softmax(scores if multiclass == "joint" else log_expit(scores), axis=1)


def _tuned(
    data: Dataset, cases: list[tuple[list[Step], Fold]], plan: Plan, solves: Solves, warnings: list[str]
) -> list[Setting | None]:
    """The setting that each model chooses without each outer fold."""
    select = plan.select
    if select is None:
        only_steps = [steps[0] for steps, _ in cases]
        return [
            Setting(step.row(step.task.values[0]), step.task, step.model, trusted=True) for step in only_steps
        ]
    grids = Grids()
    cases = [(_with_grids(steps, outer, grids, warnings), outer) for steps, outer in cases]
    inner_folds = {}
    per_draw = {}
    for outer in dict.fromkeys(outer for _, outer in cases):
        training = divided(data, outer)
        inner_folds[outer] = select.each(training, select.metric)
        per_draw[outer] = select.per_draw(training)
    # An inner solve does not depend on the outer metrics, so a change of those finds it stored.
    groups = [
        [
            (held_out_task(step.task, outer=replace(outer, metric=""), fold=fold), data)
            for fold in inner_folds[outer]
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
                settings.append(scored(step.row(value), task, step.model, fits, per_draw[outer]))
                warnings += fold_trouble(step.model, fits)
        choice = best_of(settings, select)
        if choice and beats_a_certified_row(choice, settings):
            warnings.append(
                f"on an outer fold, a row of {choice.model} with an uncertified fit "
                "is chosen over certified rows"
            )
        choices.append(choice)
    return choices


def _with_grids(steps: list[Step], outer: Fold, grids: Grids, warnings: list[str]) -> list[Step]:
    """A path that can have no grid without this outer fold is passed over there."""
    fitted = []
    for step in steps:
        try:
            fitted.append(grids.fitted(step, outer))
        except InputError as error:
            warnings.append(f"on an outer fold, {error}")
    return fitted


def fold_trouble(name: str, fits: Sequence[Outcome]) -> list[str]:
    """Why a fold has no score, for the first that has none."""
    reasons = (fit["row"].get("message") for fit in fits if fit["row"]["status"] != "unsupported")
    return [f"{name} has no score on a fold: {reason}" for reason in reasons if reason][:1]
