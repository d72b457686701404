"""The score above which a model of two classes predicts the positive label."""

from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np

from ...linalg.arrays import Array
from .metrics import Metric
from .predictions import Predictions

RATES = ("sensitivity", "specificity")
_MOST_CANDIDATES = 2000
_ROUNDING = 1e-12


@dataclass(frozen=True)
class ThresholdRule:
    """Reach `target` with a sensitivity or a specificity; or with no target, maximise the metric."""

    metric: Metric
    target: float | None = None

    def chosen(self, predictions: Predictions) -> float | None:
        """From held-out scores. None if no threshold defines the metric."""
        candidates = _candidates(predictions.scores)
        if self.target is not None:
            return self._reaching(predictions, candidates, self.target)
        places = np.linspace(0, len(candidates) - 1, min(len(candidates), _MOST_CANDIDATES))
        candidates = candidates[places.round().astype(int)]
        values = np.array([self.metric.or_none(_cut_at(predictions, cut)) for cut in candidates], dtype=float)
        if np.isnan(values).all():
            return None
        best = candidates[values >= np.nanmax(values) - _ROUNDING]
        return float(best[len(best) // 2])

    def _reaching(self, predictions: Predictions, candidates: Array, target: float) -> float:
        """The one that costs the other rate the least. Each rate is monotone, so bisection finds it."""
        if self.metric.name == "sensitivity":
            candidates = candidates[::-1]
        first = bisect_left(
            candidates, target - _ROUNDING, key=lambda cut: self.metric(_cut_at(predictions, cut))
        )
        return float(candidates[first])


def _candidates(scores: Array) -> Array:
    """Midway between neighbouring scores, and beyond both ends."""
    distinct = np.unique(scores)
    step = np.ptp(distinct) / len(distinct) or 1.0
    return np.r_[distinct[0] - step, (distinct[:-1] + distinct[1:]) / 2, distinct[-1] + step]


def _cut_at(predictions: Predictions, threshold: float) -> Predictions:
    return replace(predictions, predicted=(predictions.scores > threshold).astype(int))
