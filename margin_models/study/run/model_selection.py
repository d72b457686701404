"""`select`: each model's best setting, refitted, and the best of those."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...data import Dataset
from ...results.pipeline import with_prepared_rows
from ...results.result import Result
from ...utils.library_warnings import recorded_warnings
from ..outcome import Outcome
from ..rows import grouped
from ..scoring.grid_edges import edge_warnings
from ..scoring.platt import fit_platt
from ..scoring.pooling import ScoreScale
from ..scoring.predictions import Predictions
from ..scoring.selection_rules import (
    Setting,
    beats_a_certified_row,
    eligible,
)
from ..tasks import Task
from .kept_results import trained_model
from .solves import Solves
from .tuning import Tuner


@dataclass
class Selection:
    model: Result | None = None
    best: dict[str, Result] = field(default_factory=dict)
    held_out: dict[str, Predictions] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def refit_task(task: Task) -> Task:
    return replace(task, repeats=None, reference=None, test_metrics=(), keep_model=True)


def select_on_each(cases: Sequence[tuple[list[Setting], Tuner]], solves: Solves) -> list[Selection]:
    """A case is one data set's settings. All refits go in one batch, which keeps the workers busy."""
    choices = [_chosen(settings, tuner) for settings, tuner in cases]
    groups = [
        [(refit_task(best.task), tuner.data), *tuner.jobs_for_predictions(best)]
        for (_, tuner), (kept, _) in zip(cases, choices, strict=True)
        for best in kept
    ]
    solved = solves.of_groups(groups)
    for (_, tuner), (kept, selection) in zip(cases, choices, strict=True):
        for best in kept:
            [refit], *on_folds = next(solved)
            predictions, _ = tuner.predictions(best, on_folds, onto=ScoreScale.common_to([refit]))
            _add_refit(selection, best, refit, predictions, tuner)
    return [selection for _, selection in choices]


def _chosen(settings: list[Setting], tuner: Tuner) -> tuple[list[Setting], Selection]:
    """Each model's best setting, of which one has its row marked as selected."""
    chosen = tuner.best(settings)
    if chosen is None:
        return [], Selection(warnings=["no model is selected, since none has a score on every fold"])
    chosen.row["selected"] = True
    by_model = grouped(settings, lambda setting: setting.model)
    warnings = []
    for name, of_model in by_model.items():
        whose = f"for {name}, " if len(by_model) > 1 else ""
        warnings += [whose + warning for warning in edge_warnings(eligible(of_model), tuner.select)]
    passed_over = sum(setting.row.cv_score is not None for setting in settings) - len(eligible(settings))
    if not chosen.trusted:
        warnings.append("the selection rests on fits that are not certified")
    elif passed_over:
        warnings.append(f"{passed_over} settings with a fit that is not certified could not be selected")
    # Under the one-standard-error rule the winner need not be its own model's choice.
    bests = {name: tuner.best(of_model) for name, of_model in by_model.items()}
    kept = [best for best in (bests | {chosen.model: chosen}).values() if best]
    for best in kept:
        rivals = settings if best is chosen else by_model[best.model]
        if beats_a_certified_row(best, rivals):
            honour = "selected" if best is chosen else "kept as its best"
            warnings.append(
                f"a setting of {best.model} with an uncertified fit is {honour} over certified ones"
            )
    return kept, Selection(warnings=warnings)


def _add_refit(
    selection: Selection, best: Setting, refit: Outcome, predictions: Predictions | None, tuner: Tuner
) -> None:
    rule = tuner.select.threshold
    if "train_accuracy" not in refit.row:
        best.row["selected"] = False
        selection.warnings.append(f"the refit of {best.model} gave no model. {refit.row['message']}")
        return
    model = trained_model(refit, tuner.data)
    best.row["best"] = True
    if predictions is not None:
        if not model._fitted.gives_probabilities:
            model = model._with_classifier(
                platt=fit_platt(predictions.scores, predictions.y, predictions.weights)
            )
            predictions = replace(
                predictions, log_probabilities=model._fitted.log_probabilities(predictions.scores)
            )
        if rule and (threshold := rule.chosen(predictions)) is not None:
            model = model._with_classifier(threshold=threshold)
            predictions = replace(predictions, predicted=model._fitted.classes_of(predictions.scores))
            best.row["threshold"] = threshold
            best.row["train_accuracy"] = _training_accuracy(model, tuner.data)
        selection.held_out[best.model] = predictions
    if rule and best.row.threshold is None:
        selection.warnings.append(
            f"{best.model} keeps its own threshold, since the folds could not choose one"
        )
    selection.best[best.model] = model
    if best.row.selected:
        selection.model = model


def _training_accuracy(model: Result, data: Dataset) -> float:
    with recorded_warnings():  # These rows are known not to be scaled already.
        bare, rows = with_prepared_rows(model, data.X)
    is_right = data._places(bare._fitted.predict(rows)) == data._places(data.y)
    return float(np.average(is_right, weights=data.weights))
