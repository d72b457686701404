"""Which rows each fold holds out. The splitters are scikit-learn's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from ...data import Dataset
from ...errors import InputError, canonical
from ...linalg.arrays import Array
from ...problem.labels import as_number
from ...results.classifier import votes_of_pairs
from ...utils.library_warnings import recorded_warnings
from ...utils.validation import Count, Section, Seed
from ..outcome import Outcome
from ..tasks import Fold
from .baseline import best_constant
from .metrics import Metric
from .pooling import ScoreScale, at_equal_shares, on_one_scale
from .predictions import Predictions

LOO = "loo"


def _number_or_loo(folds: Any) -> Any:
    if canonical(folds) == LOO:
        return LOO
    number = as_number(str(folds))
    if number is None or number < 2 or number % 1:
        raise ValueError(
            f"should be a whole number greater than or equal to 2, or loo, but it is {folds!r:.60}."
        )
    return int(number)


class CrossValidation(Section):
    folds: Annotated[int | Literal["loo"], BeforeValidator(_number_or_loo)] = 5
    """A number, or loo to leave out one row, or one group, at a time."""
    repeats: Annotated[Count, Field(le=1000)] = 1
    """How many times the folds are drawn afresh."""
    seed: Seed = 0

    def per_draw(self, data: Dataset) -> int:
        if self.folds != "loo":
            return self.folds
        return len(data.y) if data.groups is None else len(np.unique(data.groups))

    def count(self, data: Dataset) -> int:
        return self.per_draw(data) * (1 if self.folds == LOO else self.repeats)

    def on(self, data: Dataset, metrics: Sequence[Metric]) -> "Folds":
        scored_by = tuple(metric.code or metric.name for metric in metrics)
        each = [Fold(self.folds, self.seed, number, scored_by) for number in range(self.count(data))]
        return Folds(data, each, self.per_draw(data))


@dataclass(frozen=True, eq=False)
class Folds:
    """Those of one loop on one set of rows, through all its draws."""

    data: Dataset
    each: list[Fold]
    per_draw: int

    @property
    def first_draw(self) -> list[Fold]:
        return self.each[: self.per_draw]

    @cached_property
    def rows(self) -> list[Array]:
        """Those that each fold holds out."""
        return [held_out(self.data, fold) for fold in self.each]

    @cached_property
    def _some_lack_a_class(self) -> bool:
        places = self.data._places(self.data.y)
        return any(len(np.unique(places[rows])) < len(self.data._labels) for rows in self.rows)

    def pools(self, metric: Metric) -> bool:
        """Whether the folds are too small for it, so that it is measured once on each draw's predictions."""
        return not (metric.by_row or metric.needs_one_fit) and self._some_lack_a_class

    def predictions(
        self, fits: Sequence[Outcome], draw: int = 0, onto: ScoreScale | None = None
    ) -> Predictions | None:
        """For each row, from the fit that held it out. None if some fit has no classifier.

        The scores are moved `onto` one scale, by default the mean of the fits' own.
        """
        span = slice(draw * self.per_draw, (draw + 1) * self.per_draw)
        order = np.argsort(np.concatenate(self.rows[span]))
        fits = fits[span]

        def gathered(parts: list[Any]) -> Array | None:
            return None if None in parts else np.concatenate(parts)[order]

        def for_each_row(by_fit: list[Any]) -> Array:
            return np.repeat(by_fit, list(map(len, self.rows[span])), axis=0)[order]

        if (scores := gathered([fit.held_out for fit in fits])) is None:
            return None
        if (log_probabilities := gathered([fit.log_probabilities for fit in fits])) is not None:
            log_probabilities = at_equal_shares(log_probabilities, for_each_row([fit.shares for fit in fits]))
        if common := ScoreScale.common_to(fits):
            own = ScoreScale(*for_each_row([fit.scale for fit in fits]).swapaxes(0, 1))
            if (pair_scores := gathered([fit.pair_scores for fit in fits])) is None:
                scores = on_one_scale(scores, own, onto or common)
            else:
                scores = votes_of_pairs(
                    on_one_scale(pair_scores, own, onto or common), len(self.data._labels)
                )
        elif log_probabilities is not None:
            scores = np.exp(log_probabilities if scores.ndim > 1 else log_probabilities[:, 1])
        return Predictions.of_training_rows(
            self.data,
            scores=scores,
            predicted=gathered([fit.predicted for fit in fits]),
            log_probabilities=log_probabilities,
        )

    def scores(self, metric: Metric, fits: Sequence[Outcome]) -> list[float | None]:
        """One for each fold; or where the predictions are pooled, for each draw."""
        if not self.pools(metric):
            return [(fit.scores or {}).get(metric.name) for fit in fits]
        draws = (self.predictions(fits, draw) for draw in range(len(self.each) // self.per_draw))
        return [metric.or_none(predictions) if predictions else None for predictions in draws]

    def baseline(self, metric: Metric) -> float | None:
        """What the best constant for each fold's training rows would score, with the same pooling."""
        truth = Predictions.of_training_rows(self.data, predicted=None, scores=None)
        overall = best_constant(metric, truth)
        if self.pools(metric):
            return metric.or_none(truth.guessed(overall))
        scores = []
        for rows in self.rows:
            guess = overall
            if not self._some_lack_a_class:  # Otherwise, what a fold holds out tips the rest against it.
                guess = best_constant(metric, truth.at(np.delete(np.arange(len(truth.y)), rows)))
            scores.append(metric.or_none(truth.at(rows).guessed(guess)))
        return None if None in scores else float(np.mean(np.array(scores)))


def held_out(data: Dataset, fold: Fold) -> Array:
    if isinstance(fold.folds, str):
        if data.groups is None:
            return np.array([fold.number])
        return np.flatnonzero(data.groups == np.unique(data.groups)[fold.number])
    groups = None if data.groups is None else data.groups.astype(int).tobytes()
    draws = fold.number // fold.folds + 1
    return _drawn(data._places(data.y).tobytes(), groups, fold.folds, fold.seed, draws)[fold.number]


@lru_cache(maxsize=8)
def _drawn(labels: bytes, groups: bytes | None, folds: int, seed: int, draws: int) -> list[Array]:
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    # The draws share one generator, as those of RepeatedStratifiedKFold do.
    y = np.frombuffer(labels, dtype=int)
    owners = None if groups is None else np.frombuffer(groups, dtype=int)
    kind = StratifiedKFold if groups is None else StratifiedGroupKFold
    splitter = kind(folds, shuffle=True, random_state=np.random.RandomState(seed))
    with recorded_warnings():
        return [test for _ in range(draws) for _, test in splitter.split(y, y, owners)]


def split_fold(data: Dataset, fold: Fold | None) -> Dataset:
    """The fold's held-out rows become the test rows."""
    if fold is None:
        return data
    test = held_out(data, fold)
    part = data._divided(np.delete(np.arange(len(data.y)), test), test)
    if not len(test) or len(np.unique(part.y)) < len(data._labels):
        cause = "" if data.groups is None else " Each class needs rows in at least two groups."
        raise InputError(f"a fold holds out no row, or all the rows of a class.{cause}")
    return part


def outer_fold(data: Dataset, outer: Fold | None) -> Dataset:
    """The fold divides the clean rows, so that no training noise reaches those that it holds out."""
    if outer is None:
        return data
    part = split_fold(data._clean, outer)
    return part if data._origin is None else part._perturbed(data._origin[1])
