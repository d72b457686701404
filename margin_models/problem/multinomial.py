"""minimise  penalty(W) + Σ Cᵢ (log Σₖ exp sᵢₖ − sᵢ,yᵢ),  with the scores s = XW + b and a column for each
class.

Its multipliers αᵢₖ = Cᵢ pᵢₖ flow from a row's own class to each other class k. The dual is to maximise
Σ Cᵢ entropy(pᵢ) − penalty*(XᵀA), where A is −α, with each row's total in its own class; and each column of A
sums to 0.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ..numerics.arrays import Array, dense, largest, with_column
from ..numerics.newton_systems import System, centred
from .features import LARGEST_FACTOR, Features, LinearFeatures, Poll
from .penalty_sum import PenaltySum
from .regularisation import Regularisation
from .training import TrainingSet

_MOST_CG_STEPS = 300
# Up to this many operations, each class gets a preconditioner of its own.
_CHEAP_FACTORS = 1e9
_STALE = 0.5
_FEWEST_ENTERING, _LARGEST_DENSE_HESSIAN = 100, 1200


@dataclass(frozen=True, eq=False)
class Multinomial:
    features: Features
    penalty: PenaltySum
    data: TrainingSet
    regularisation: Regularisation
    _factored: list[Any] = field(default_factory=list, init=False)  # a curvature, and its Newton system

    @cached_property
    def C_per_row(self) -> Array:
        """Without a penalty any C will do, and this one gives the reported objective."""
        return (0.5 if self.regularisation.unpenalised else self.regularisation.C) * self.data.weights

    @property
    def penalty_weight(self) -> float:
        return float(not self.regularisation.unpenalised)

    @cached_property
    def own(self) -> tuple[Array, Array]:
        """The place of each row's own class."""
        return np.arange(len(self.data.y)), self.data.y

    def losses(self, scores: Array) -> Array:
        leads = scores - scores[self.own][:, None]
        leads[self.own] = -np.inf
        top = leads.max(axis=1)
        return self.C_per_row * np.logaddexp(0, top + np.log(np.exp(leads - top[:, None]).sum(axis=1)))

    @staticmethod
    def probabilities(scores: Array) -> Array:
        odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -600))
        return odds / odds.sum(axis=1, keepdims=True)

    def flows(self, p: Array) -> Array:
        alpha = self.C_per_row[:, None] * p
        alpha[self.own] = 0
        return alpha

    def coefficients(self, alpha: Array) -> Array:
        A = -alpha
        A[self.own] = alpha.sum(axis=1)
        return A

    def bend(self, p: Array, change: Array) -> Array:
        """The risk's Hessian times a change of the scores.

        Differences from the likeliest class keep it exact.
        """
        change = change - change[np.arange(len(p)), p.argmax(axis=1)][:, None]
        return self.C_per_row[:, None] * p * (change - np.einsum("ik,ik->i", p, change)[:, None])

    def newton_step(
        self, U: Array, p: Array, accuracy: float, damping: float, poll: Poll
    ) -> tuple[Array, Array]:
        A = self.coefficients(self.flows(p))
        slope, balance = self.features.combine(A), A.sum(axis=0) * self.data.intercept
        if self.penalty.term.kink and self.penalty_weight:
            return self._proximal_step(U, p, slope, balance, accuracy, damping, poll)
        return self._conjugate_gradients(
            p, np.vstack([slope - self.penalty_weight * U, balance]), accuracy, poll
        )

    def _conjugate_gradients(
        self, p: Array, residual: Array, accuracy: float, poll: Poll
    ) -> tuple[Array, Array]:
        """In the inner product of the feature space. The last row of each vector is for b."""
        features, intercept = self.features, self.data.intercept
        linear = isinstance(features, LinearFeatures)
        curvature = self.C_per_row[:, None] * p * (1 - p)
        curvature += 1e-12 * curvature.max() + 1e-200
        ridge = self.penalty_weight or 1e-12 * float(curvature.max()) * features.spread()
        system = self._preconditioner(curvature / ridge, poll)

        def preconditioned(v: Array) -> Array:
            v = np.vstack(system(v[:-1], v[-1])) / ridge
            return v - v.mean(axis=1, keepdims=True)  # What all classes share changes no probability.

        def inner(u: Array, v: Array) -> float:
            return float(
                np.vdot(u[:-1], v[:-1] if linear else features.score_columns(v[:-1])) + u[-1] @ v[-1]
            )

        step, direction = np.zeros_like(residual), preconditioned(residual)
        first = size = inner(residual, direction)
        gained = 0.0
        for count in range(1, _MOST_CG_STEPS):
            poll()
            bend = self.bend(p, features.score_columns(direction[:-1]) + direction[-1])
            image = np.vstack([ridge * direction[:-1] + features.combine(bend), bend.sum(axis=0) * intercept])
            if not (size > accuracy**2 * first and (along := inner(direction, image)) > 0):
                break
            step, residual = step + size / along * direction, residual - size / along * image
            # Nash and Sofer's rule: stop when a step gains little beside the mean of those before it.
            gained += (gain := size**2 / along)
            if count > 2 and count * gain <= 4 * accuracy * gained:
                break
            earlier, size = size, inner(residual, downhill := preconditioned(residual))
            direction = downhill + size / earlier * direction
        return step[:-1], step[-1]

    def _preconditioner(self, curvature: Array, poll: Poll) -> System:
        """For all classes at once, as if they did not act on one another."""
        features, intercept, classes = self.features, self.data.intercept, curvature.shape[1]
        side, shared = min(features.size, features.n), curvature.mean(axis=1)
        if side > LARGEST_FACTOR:
            systems = [self._by_diagonal(shared)] * classes
        elif features.n * side**2 * classes <= _CHEAP_FACTORS:
            rows = np.arange(features.n)
            systems = [features.newton_system(rows, own, intercept, poll) for own in curvature.T]
        else:
            systems = [self._shared_system(shared, poll)] * classes
            if isinstance(features, LinearFeatures):
                return systems[0]

        def by_class(g: Array, g_b: Array) -> tuple[Array, Array]:
            steps = [system(*own) for system, *own in zip(systems, g.T, g_b, strict=True)]
            return np.array([d for d, _ in steps]).T, np.array([d_b for _, d_b in steps])

        return by_class

    def _shared_system(self, h: Array, poll: Poll) -> System:
        """A factor costs as much as ten steps of conjugate gradients, so it serves until h has moved."""
        if not self._factored or np.abs(h - self._factored[0]).sum() > _STALE * h.sum():
            rows = np.flatnonzero(h > 0.03 * h.mean())
            self._factored[:] = h, self.features.newton_system(rows, h[rows], self.data.intercept, poll)
        return self._factored[1]

    def _by_diagonal(self, h: Array) -> System:
        """A preconditioner for data too large to factor. As in `iterative`, it goes only part of the way."""
        features, intercept = self.features, self.data.intercept
        if not isinstance(features, LinearFeatures):
            return lambda g, g_b: (g, g_b / h.sum())
        X, mean = features.X, features.combine(h) * (intercept / h.sum())
        squares = X.power(2).T @ h if sparse.issparse(X) else np.einsum("ij,ij,i->j", X, X, h)
        diagonal = 1 + 0.1 * np.maximum(squares - h.sum() * mean**2, 0)
        return centred(lambda v: v / diagonal, mean, float(h.sum()), intercept)

    def _proximal_step(
        self, U: Array, p: Array, slope: Array, balance: Array, accuracy: float, damping: float, poll: Poll
    ) -> tuple[Array, Array]:
        """As in `proximal`, on a working set of entries of W. Each b is one more entry, with no penalty."""
        from ..numerics import lasso
        from ..numerics.softmax_hessian import SoftmaxHessian

        features, r, classes = self.features, self.penalty.term.kink, p.shape[1]
        assert isinstance(features, LinearFeatures)
        slope = (slope - (1 - r) * U).ravel()
        excess, support = np.where(U.ravel() == 0, np.abs(slope) - r, np.inf), int(np.count_nonzero(U))
        entries = np.flatnonzero(excess > 0)
        entries = np.sort(entries[largest(excess[entries], support + max(support, _FEWEST_ENTERING))])
        count = len(entries)
        entries = np.r_[entries, U.size + np.arange(classes * self.data.intercept)]
        (columns, owners), is_weight = np.divmod(entries, classes), np.arange(len(entries)) < count
        used, places = np.unique(columns, return_inverse=True)
        X = with_column(features.by_column[:, used[used < features.size]], np.ones(features.n))
        start, slope, ratios = (
            np.r_[U.ravel(), 0 * balance][entries],
            np.r_[slope, balance][entries],
            r * is_weight,
        )
        reach, squares = (
            np.r_[features.reach, 1][columns],
            np.r_[features.column_squares, features.n][columns],
        )
        ridge = (1 - r) * is_weight + damping * float((self.C_per_row[:, None] * p * (1 - p)).max()) * squares
        ridge += lasso.violations(start, slope, ratios) * reach / (100 + reach * np.abs(start))
        H: lasso.Hessian = SoftmaxHessian(sparse.csc_array(X), places, owners, p, self.C_per_row, ridge)
        if len(entries) <= _LARGEST_DENSE_HESSIAN and features.n * len(entries) <= 2e7:
            Z = dense(X)[:, places] * np.sqrt(self.C_per_row[:, None] * p)[:, owners]
            shares = Z * np.sqrt(p)[:, owners]
            H = lasso.DenseHessian(
                (owners[:, None] == owners) * (Z.T @ Z) - shares.T @ shares + np.diag(ridge)
            )
        step = np.zeros(U.size + classes)
        if len(entries):
            step[entries] = lasso.minimise(H, start, slope, ratios, accuracy, poll) - start
        return step[: U.size].reshape(U.shape), step[U.size :]
