"""Fewer training rows, wrong labels and noisy features, all drawn from one seed."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from ..errors import InputError
from ..linalg.arrays import Array, Matrix, dense
from ..utils.limits import require_dense_fits

# Each has its own stream of random numbers, so that changing one option leaves the others' draws alone.
_SAMPLE, _LABELS, _TRAINING_FEATURES, _TEST_FEATURES = range(4)


@dataclass(frozen=True)
class Perturbation:
    """With one seed, a larger sample contains a smaller one, and more noise contains less."""

    seed: int = 0
    train_size: float | None = None  # a number of rows, or up to 1 a share
    label_noise: float = 0.0
    feature_noise: float = 0.0
    test_noise: float = 0.0

    @classmethod
    def of(cls, options: Any) -> Self:
        return cls(**{item.name: getattr(options, item.name) for item in fields(cls)})

    @property
    def changes_anything(self) -> bool:
        return self != Perturbation(self.seed)

    def _random(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, stream])

    def sample(self, classes: Array) -> Array:
        """The positions of the training rows that are kept. Each class keeps its share, to within a row."""
        available = len(classes)
        size = self.train_size or 1
        count = round(size * available) if size <= 1 else int(size)
        if count > available:
            raise InputError(f"train_size is {count:,}, but there are only {available:,} training rows")
        # Each class is shuffled and spread evenly over [0, 1], so any first part of the whole is stratified.
        random = self._random(_SAMPLE)
        turns = np.empty(available)
        for place in np.unique(classes):
            members = random.permutation(np.flatnonzero(classes == place))
            turns[members] = (np.arange(len(members)) + 0.5) / len(members)
        return np.sort(np.argsort(turns, kind="stable")[:count])

    def relabelled(self, classes: Array, class_count: int) -> Array:
        """Exactly the share `label_noise`, to the nearest row, moves to another class."""
        random = self._random(_LABELS)
        order = random.permutation(len(classes))
        shifts = random.integers(1, class_count, len(classes))
        shifts[order[round(self.label_noise * len(classes)) :]] = 0
        return (classes + shifts) % class_count

    def blurred(
        self, X: Matrix, X_test: Matrix | None, text_columns: list[slice]
    ) -> tuple[Matrix, Matrix | None]:
        """The unit of both noises is each feature's standard deviation in the training rows."""
        if not (self.feature_noise or (self.test_noise and X_test is not None)):
            return X, X_test
        rows = X.shape[0] + (0 if X_test is None else X_test.shape[0])
        require_dense_fits("with noise in every feature, this data", rows, X.shape[1], "Drop the noise.")
        X = dense(X)
        spread = np.ma.masked_invalid(X).std(axis=0).filled(0)
        for levels in text_columns:  # A category has no neighbourhood to move in.
            spread[levels] = 0
        if self.feature_noise:
            X = X + self.feature_noise * spread * self._random(_TRAINING_FEATURES).normal(size=X.shape)
        if X_test is not None:
            X_test = dense(X_test)
            if self.test_noise:
                noise = self._random(_TEST_FEATURES).normal(size=X_test.shape)
                X_test = X_test + self.test_noise * spread * noise
        return X, X_test
