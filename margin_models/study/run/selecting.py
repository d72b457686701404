"""`select`: each model's best setting, refitted, and the best of those."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from ...data import Dataset
from ...numerics.arrays import Array
from ...results.result import Result
from ..rows import grouped
from ..scoring.folds import LOO, held_out
from ..scoring.metrics import Undefined, metric_named
from ..scoring.platt import fit_platt
from ..scoring.selection import Selection, Setting, best_of, edge_warnings, eligible, held_out_task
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
    chosen, candidates = best_of(settings, select), eligible(settings)
    if chosen is None:
        return Selected(warnings=["no model is selected, since none has a score on every fold"])
    found = Selected(warnings=edge_warnings([setting.row for setting in candidates], select))
    if not chosen.trusted:
        found.warnings.append("the selection rests on fits that are not certified")
    elif passed_over := sum(setting.row.cv_score is not None for setting in settings) - len(candidates):
        found.warnings.append(f"{passed_over} rows with a fit that is not certified could not be selected")
    # Under the one-standard-error rule the winner need not be its own model's choice.
    bests = {name: best_of(own, select) for name, own in grouped(settings, lambda own: own.model).items()}
    kept = [best for best in (bests | {chosen.model: chosen}).values() if best]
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
            found.warnings.append(f"the refit of {best.model} gave no model. {refit['row']['message']}")
            continue
        model = trained_model(refit, data)
        best.row["best"], best.row["selected"] = True, best is chosen
        if data.y_test is not None:
            with suppress(Undefined):  # The data's own warning says that the test set has one class.
                scores, y = model.decision_function(data.X_test), data._places(data.y_test)
                best.row["test_score"] = metric_named(select.metric)(
                    model._fitted, scores, y, data._test_weights
                )
        if (
            out_of_fold := gathered(data, folds, [outcome for [outcome] in on_folds] or best.folds)
        ) is not None:
            if not model._fitted.gives_probabilities:
                model = model._with_classifier(
                    platt=fit_platt(out_of_fold, data._places(data.y), data.weights)
                )
            found.held_out[best.model] = HeldOut(
                out_of_fold, np.exp(model._fitted.log_probabilities(out_of_fold))
            )
        found.best[best.model] = model
        found.model = model if best is chosen else found.model
    return found


def gathered(data: Dataset, folds: list[Fold], outcomes: Iterable[Outcome]) -> Array | None:
    """Each row's score, from the fold of one draw that held it out."""
    parts = [outcome.get("held_out") for outcome in outcomes]
    if None in parts:
        return None
    rows = np.concatenate([held_out(data, fold) for fold in folds])
    return np.concatenate(parts)[np.argsort(rows)]  # type: ignore[arg-type]
