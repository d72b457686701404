"""Which rows each fold holds out. The splitters are scikit-learn's."""

from functools import lru_cache
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from ...data import Dataset
from ...errors import InputError, canonical
from ...numerics.arrays import Array
from ...plumbing.schema import Count, Section, Seed
from ...plumbing.warnings import overheard
from ...problem.labels import as_number
from ..tasks import Fold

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

    def each(self, data: Dataset, metric: str) -> list[Fold]:
        return [Fold(self.folds, self.seed, number, metric) for number in range(self.count(data))]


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
    with overheard():
        return [test for _ in range(draws) for _, test in splitter.split(y, y, owners)]


def divided(data: Dataset, fold: Fold | None, square: bool = False) -> Dataset:
    """The fold's held-out rows become the test rows."""
    if fold is None:
        return data
    test = held_out(data, fold)
    part = data._divided(np.delete(np.arange(len(data.y)), test), test, square)
    if not len(test) or len(np.unique(part.y)) < len(data._labels):
        raise InputError("a fold holds out no row, or all the rows of a class. Use fewer folds.")
    return part
