"""Tuning by cross-validation: on all the training rows for `select`, and within each fold of `evaluate`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...data import Dataset
from ...results.result import Status
from ..config.plan import PlannedTask
from ..outcome import Outcome
from ..rows import Row
from ..scoring.folds import LOO, Folds, outer_fold
from ..scoring.metrics import Metric
from ..scoring.pooling import ScoreScale
from ..scoring.predictions import Predictions
from ..scoring.selection_rules import SelectionPlan, Setting, best_of, eligible, held_out_task, scored
from ..tasks import Fold, Task
from .executors import Job


@dataclass(frozen=True)
class Tuner:
    """It makes the jobs and reads their outcomes. Its caller solves them, in one batch for all tuners."""

    select: SelectionPlan
    data: Dataset
    folds: Folds
    outer: Fold | None = None  # whose rows have no part in the tuning

    @classmethod
    def on(cls, data: Dataset, select: SelectionPlan, outer: Fold | None = None) -> "Tuner":
        if outer is None:
            return cls(select, data, select.on(data))
        training = outer_fold(data, outer)
        # Only the labels are needed here, and the features of all folds together may be large.
        labels = replace(training, X=training.X[:, :0], X_test=None, _origin=None)
        # An inner solve does not depend on the outer metrics, so a change of those finds it stored.
        return cls(select, data, select.on(labels), outer.unscored)

    def _jobs(self, task: Task, folds: list[Fold], keep_scores: bool) -> list[Job]:
        task = held_out_task(task, outer=self.outer, keep_scores=keep_scores)
        return [(replace(task, fold=fold), self.data) for fold in folds]

    def jobs_for_path(self, task: Task) -> list[Job]:
        """One for each fold. Leave-one-out always keeps its scores, of which a fold has so few."""
        keep_scores = self.select.loop.folds != LOO and self.folds.pools(self.select.metric)
        return self._jobs(task, self.folds.each, keep_scores)

    def setting(self, step: PlannedTask, value: float | None, row: Row, fits: Sequence[Outcome]) -> Setting:
        """One value of a path, scored by its fit to each fold."""
        task = replace(step.task, values=(value,))
        return scored(row, task, step.model, fits, self.folds, self.select.metric)

    def best(self, settings: list[Setting]) -> Setting | None:
        """No threshold divides the rows of a fit with w = 0, however well its folds ranked them."""
        if self.select.threshold:
            settings = [setting for setting in eligible(settings) if setting.row.n_nonzero != 0] or settings
        return best_of(settings, self.select)

    def jobs_for_predictions(self, setting: Setting) -> list[Job]:
        """Those that give each row's held-out score; none if the setting's own folds have kept them."""
        if all(fit.held_out is not None for fit in setting.folds):
            return []
        return self._jobs(setting.task, self.folds.first_draw, keep_scores=True)

    def predictions(
        self, setting: Setting, solved: list[list[Outcome]], onto: ScoreScale | None = None
    ) -> tuple[Predictions | None, ScoreScale | None]:
        """From the outcomes of `jobs_for_predictions`, with their scale: `onto`, or the folds' mean."""
        fits = [fit for [fit] in solved] or setting.folds[: self.folds.per_draw]
        return self.folds.predictions(fits, onto=onto), onto or ScoreScale.common_to(fits)


def why_no_score(name: str, metric: Metric, fits: Sequence[Outcome]) -> list[str]:
    """For the first fold that has none. A solver that does not take the model has said so in its row."""
    for fit in fits:
        if fit.status == Status.UNSUPPORTED:
            return []
        if fit.scores is None and fit.row.get("message"):
            return [f"{name} has no score on a fold: {fit.row['message']}"]
    reasons = (fit.undefined[metric.name] for fit in fits if metric.name in fit.undefined)
    return [f"{name} has no score on a fold: {reason}" for reason in reasons][:1]
