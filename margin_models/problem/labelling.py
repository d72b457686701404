"""How labels turn scores into margins, and the margins' multipliers α into the rows' coefficients.

With two classes a row has one score and one margin. With K it has K scores, and a margin over each of its
K − 1 rivals. Solvers and the certificate work on margins, and so serve both.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..linalg.arrays import EPS, Array, Matrix, scale_rows, summed_sizes
from ..linalg.rounding import ROUNDOFF, total
from .curvature import Curvature, RowCurvature
from .risk import Risk
from .softmax_curvature import Preconditioner, SoftmaxCurvature


class Shortfall(NamedTuple):
    """How far below given multipliers there are some that meet the dual's equations exactly."""

    slip: float = 0.0  # as a fraction of each
    stray: float = 0.0  # and besides, in all


@dataclass(frozen=True, eq=False)
class Labelling(ABC):
    y: Array

    @abstractmethod
    def margins(self, scores: Array) -> Array: ...

    @abstractmethod
    def margin_errors(self, score_errors: Array) -> Array: ...

    @abstractmethod
    def scores(self, margins: Array) -> Array:
        """Scores that have these margins."""

    @abstractmethod
    def coefficients(self, alpha: Array) -> Array:
        """The transpose of `margins`. Their sums are what an intercept needs to be zero."""

    @abstractmethod
    def by_class(self, alpha: Array) -> Array:
        """The multipliers as a result reports them."""

    @abstractmethod
    def shared(self, values: Any) -> Any:
        """The part of an intercept, or of each row of w, that changes no margin."""

    @abstractmethod
    def prior(self, weights: Array) -> Any:
        """The intercept that gives each class its share of the weight as its probability."""

    @abstractmethod
    def best_intercepts(self, risk: Risk, scores: Array, start: Any) -> tuple[Any, Any]:
        """Two intercepts, between which all are equally good and no worse than `start`."""

    @abstractmethod
    def curvature(self, second_derivatives: Array) -> Curvature: ...

    @abstractmethod
    def totals(self, alpha: Array) -> Array:
        """Each row's sum, rounded up. The conjugate's domain puts a ceiling on it."""

    @abstractmethod
    def clipped(self, alpha: Array, ceiling: Array) -> Array: ...

    @abstractmethod
    def balanced(self, alpha: Array) -> Array:
        """Each class's multipliers shrunk alike, until the coefficients sum to zero but for rounding."""

    @abstractmethod
    def shortfall(self, alpha: Array, accurately: bool) -> Shortfall:
        """What that rounding leaves."""

    @abstractmethod
    def signed_rows(self, X: Matrix) -> Matrix:
        """A row v for each margin, such that the margins of w are v · flattened(w)."""

    @abstractmethod
    def flattened(self, w: Array) -> Array: ...

    @abstractmethod
    def unflattened(self, entries: Array) -> Array: ...


@dataclass(frozen=True, eq=False)
class TwoClasses(Labelling):
    """y is ±1, and the margin is y × score."""

    def margins(self, scores: Array) -> Array:
        return self.y * scores

    def margin_errors(self, score_errors: Array) -> Array:
        return score_errors

    def scores(self, margins: Array) -> Array:
        return self.y * margins

    def coefficients(self, alpha: Array) -> Array:
        return self.y * alpha

    def by_class(self, alpha: Array) -> Array:
        return alpha

    def shared(self, values: Any) -> float:
        return 0.0

    def prior(self, weights: Array) -> float:
        negative, positive = np.bincount(self.y > 0, weights, minlength=2)
        # With no intercept, the rows that a receding direction leaves may all be of one class.
        return math.log(positive / negative) if positive and negative else 0.0

    def best_intercepts(self, risk: Risk, scores: Array, start: float) -> tuple[float, float]:
        return risk.best_intercepts(scores, self.y, start)

    def curvature(self, second_derivatives: Array) -> Curvature:
        return RowCurvature(second_derivatives)

    def totals(self, alpha: Array) -> Array:
        return alpha

    def clipped(self, alpha: Array, ceiling: Array) -> Array:
        return np.minimum(alpha, ceiling)

    def balanced(self, alpha: Array) -> Array:
        of_positives = alpha * (self.y > 0)
        of_negatives = alpha - of_positives
        plus = total(of_positives)[0]
        minus = total(of_negatives)[0]
        if plus == minus:
            return alpha
        if plus > minus:
            return of_negatives + of_positives * (minus / plus)
        return of_positives + of_negatives * (plus / minus)

    def shortfall(self, alpha: Array, accurately: bool) -> Shortfall:
        signed = self.y * alpha
        imbalance, error = (math.fsum(signed.tolist()), 0.0) if accurately else total(signed)
        # The heavier class holds half of the mass, and can give up the imbalance.
        return Shortfall(slip=2.1 * (abs(imbalance) + error) / summed_sizes(alpha))

    def signed_rows(self, X: Matrix) -> Matrix:
        return scale_rows(self.y, X)

    def flattened(self, w: Array) -> Array:
        return w

    def unflattened(self, entries: Array) -> Array:
        return entries


@dataclass(frozen=True, eq=False)
class ManyClasses(Labelling):
    """y is 0, 1, 2 …, and a margin is the lead of the row's class over a rival. Its α flows to that rival."""

    classes: int
    _preconditioner: Preconditioner = field(default_factory=Preconditioner, init=False)

    @cached_property
    def _rivals(self) -> Array:
        others = np.arange(self.classes - 1)
        return others + (others >= self.y[:, None])

    @cached_property
    def _places(self) -> Array:
        """Where each row's class, and then its rivals, stand in a flattened matrix of scores."""
        return self.classes * np.arange(len(self.y))[:, None] + np.c_[self.y, self._rivals]

    def _in_class_order(self, of_its_class: Array | float, of_rivals: Array) -> Array:
        table = np.empty(self._places.shape)
        table.put(self._places[:, 0], of_its_class)
        table.put(self._places[:, 1:], of_rivals)
        return table

    def margins(self, scores: Array) -> Array:
        ordered = scores.take(self._places)
        return ordered[:, :1] - ordered[:, 1:]

    def margin_errors(self, score_errors: Array) -> Array:
        ordered = score_errors.take(self._places)
        return ordered[:, :1] + ordered[:, 1:]

    def scores(self, margins: Array) -> Array:
        scores = self._in_class_order(0.0, -margins)
        return scores - self.shared(scores)

    def coefficients(self, alpha: Array) -> Array:
        return self._in_class_order(alpha.sum(axis=1), -alpha)

    def by_class(self, alpha: Array) -> Array:
        return self._in_class_order(0.0, alpha)

    def shared(self, values: Array) -> Array:
        return values.mean(axis=-1, keepdims=True)

    def prior(self, weights: Array) -> Array:
        log_shares = np.log(np.bincount(self.y, weights))
        return log_shares - log_shares.mean()

    def best_intercepts(self, risk: Risk, scores: Array, start: Array) -> tuple[Array, Array]:
        return start, start

    def curvature(self, second_derivatives: Array) -> Curvature:
        return SoftmaxCurvature(second_derivatives, self._places, self._preconditioner)

    def totals(self, alpha: Array) -> Array:
        return (1 + 4 * self.classes * EPS) * alpha.sum(axis=1)

    def clipped(self, alpha: Array, ceiling: Array) -> Array:
        return alpha * (ceiling / np.maximum(self.totals(alpha), ceiling))[:, None]

    def _flows(self, alpha: Array) -> Array:
        """From each class to each other."""
        table = self.by_class(alpha)
        return np.array([[total(column)[0] for column in table[self.y == k].T] for k in range(self.classes)])

    def balanced(self, alpha: Array) -> Array:
        flows = self._flows(alpha)
        if not np.isfinite(flows).all():
            return np.zeros_like(alpha)
        laplacian = np.diag(flows.sum(axis=1)) - flows.T
        cuts = np.linalg.lstsq(laplacian, laplacian.sum(axis=1), rcond=1e-10)[0]
        scales = np.maximum(1 - cuts, 0)
        return alpha * (scales / scales.max())[self.y, None]

    def shortfall(self, alpha: Array, accurately: bool) -> Shortfall:
        # The excess runs along a few paths through the classes. Without them, the flows balance exactly.
        flows = self._flows(alpha)
        excess = np.abs(flows.sum(axis=1) - flows.sum(axis=0)).sum() / 2
        excess += (34 + self.classes) * ROUNDOFF * flows.sum()
        return Shortfall(stray=(self.classes - 1) * float(excess))

    def signed_rows(self, X: Matrix) -> Matrix:
        rows = np.repeat(np.arange(len(self.y)), self.classes - 1)
        repeated = sparse.csr_array(X)[rows]
        signs = [(self.y[rows] == k) * 1.0 - (self._rivals.ravel() == k) for k in range(1, self.classes)]
        return sparse.hstack([repeated * sign[:, None] for sign in signs], format="csr")

    def flattened(self, w: Array) -> Array:
        """Class by class, with class 0 fixed at zero."""
        return (w[:, 1:] - w[:, :1]).ravel(order="F")

    def unflattened(self, entries: Array) -> Array:
        others = entries.reshape(self.classes - 1, -1).T
        return np.c_[np.zeros(len(others)), others]
