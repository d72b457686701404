"""`select`: each model's best setting, refitted, and the best of those."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from ...data import Dataset
from ...numerics.arrays import Array
from ...results.result import Result
from ..rows import grouped
from ..scoring.edges import edge_warnings
from ..scoring.folds import LOO, held_out
from ..scoring.metrics import Undefined, metric_named
from ..scoring.platt import fit_platt
from ..scoring.selection import Selection, Setting, beats_a_certified_row, best_of, eligible, held_out_task
from ..study import HeldOut
from ..tasks import Fold, Outcome
from .fitting import trained_model
from .solves import Solves


@dataclass
class Selected:
    model: Result | None = None
    best: dict[str, Result] = field(default_factory=dict)
    held_out: dict[str, HeldOut] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def select_among(settings: list[Setting], data: Dataset, select: Selection, solves: Solves) -> Selected:
    chosen = best_of(settings, select)
    candidates = eligible(settings)
    if chosen is None:
        return Selected(warnings=["no model is selected, since none has a score on every fold"])
    selected = Selected(warnings=edge_warnings(candidates, select))
    if not chosen.trusted:
        selected.warnings.append("the selection rests on fits that are not certified")
    elif passed_over := sum(setting.row.cv_score is not None for setting in settings) - len(candidates):
        selected.warnings.append(f"{passed_over} rows with a fit that is not certified could not be selected")
    # Under the one-standard-error rule the winner need not be its own model's choice.
    by_model = grouped(settings, lambda setting: setting.model)
    bests = {name: best_of(of_model, select) for name, of_model in by_model.items()}
    kept = [best for best in (bests | {chosen.model: chosen}).values() if best]
    for best in kept:
        rivals = settings if best is chosen else by_model[best.model]
        if beats_a_certified_row(best, rivals):
            honour = "selected" if best is chosen else "kept as its best"
            selected.warnings.append(
                f"a row of {best.model} with an uncertified fit is {honour} over certified rows"
            )
    folds = select.each(data, select.metric)[: select.per_draw(data)]
    # Leave-one-out has kept its scores, of which a fold has so few.
    again = [] if select.folds == LOO else folds
    groups = [
        [
            (replace(best.task, repeats=None, reference=None, keep_model=True), data),
            *((held_out_task(best.task, fold=fold, keep_scores=True), data) for fold in again),
        ]
        for best in kept
    ]
    for best, ([refit], *on_folds) in zip(kept, solves.of_groups(groups), strict=True):
        if "model" not in refit:
            selected.warnings.append(f"the refit of {best.model} gave no model. {refit['row']['message']}")
            continue
        model = trained_model(refit, data)
        best.row["best"] = True
        best.row["selected"] = best is chosen
        best.row["test_score"] = _test_score(model, data, select.metric)
        fold_outcomes = [outcome for [outcome] in on_folds] or best.folds
        out_of_fold = gathered(data, folds, fold_outcomes)
        if out_of_fold is not None:
            if not model._fitted.gives_probabilities:
                platt = fit_platt(out_of_fold, data._places(data.y), data.weights)
                model = model._with_classifier(platt=platt)
            probabilities = np.exp(model._fitted.log_probabilities(out_of_fold))
            selected.held_out[best.model] = HeldOut(out_of_fold, probabilities)
        selected.best[best.model] = model
        if best is chosen:
            selected.model = model
    return selected


def _test_score(model: Result, data: Dataset, metric: str) -> float | None:
    if data.y_test is None:
        return None
    scores = model.decision_function(data.X_test)
    try:
        return metric_named(metric)(model._fitted, scores, data._places(data.y_test), data._test_weights)
    except Undefined:  # The data's own warning says that the test set has one class.
        return None


def gathered(data: Dataset, folds: list[Fold], outcomes: Iterable[Outcome]) -> Array | None:
    """Each row's score, from the fold of one draw that held it out."""
    parts = [outcome.get("held_out") for outcome in outcomes]
    if None in parts:
        return None
    rows = np.concatenate([held_out(data, fold) for fold in folds])
    return np.concatenate(parts)[np.argsort(rows)]  # type: ignore[arg-type]
