"""The multinomial risk's Hessian, Σ Cᵢ xᵢxᵢᵀ ⊗ (diag pᵢ − pᵢpᵢᵀ). It is too large to factor."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse

from ..linalg.arrays import EPS, Array, dense, with_column
from ..linalg.newton_systems import System, centred, truncated_conjugate_gradients
from .curvature import Curvature, WorkingSet
from .features import LARGEST_FACTOR, Features, LinearFeatures, Poll

# Up to this many operations, each class gets a preconditioner of its own.
_CHEAP_FACTORS = 1e9
# The share by which the curvature may move before a shared factor is made afresh.
_STALE = 0.5
_LARGEST_DENSE_HESSIAN = 1200
_MOST_DENSE_ENTRIES = 2e7


@dataclass(frozen=True, eq=False)
class SoftmaxCurvature(Curvature):
    masses: Array  # C × the probabilities of each row's class and of its rivals
    places: Array  # of those, in a flattened table that is in the order of the classes
    preconditioner: "Preconditioner"
    is_truncated: ClassVar[bool] = True
    fewest_entering: ClassVar[int] = 100

    @cached_property
    def _C(self) -> Array:
        return self.masses.sum(axis=1)

    @cached_property
    def _p(self) -> Array:
        """In the order of the classes."""
        p = np.empty(self.masses.shape)
        p.put(self.places, self.masses / self._C[:, None])
        return p

    @cached_property
    def _diagonal(self) -> Array:
        """1 − p of the likeliest class may round to 0, but is at least the runner-up's p."""
        runner_up = np.partition(self._p, -2, axis=1)[:, -2:-1]
        return self._C[:, None] * self._p * np.maximum(1 - self._p, runner_up)

    @property
    def greatest(self) -> float:
        return float(self._diagonal.max())

    @property
    def typical(self) -> float:
        return float(self._diagonal.mean())

    def bend(self, change: Array) -> Array:
        p = self.masses / self._C[:, None]
        return _softmax_bend(self._C, p, p.argmax(axis=1), np.c_[np.zeros(len(change)), change])[:, 1:]

    def newton_system(self, features: Features, intercept: bool, accuracy: float, poll: Poll) -> System:
        """By conjugate gradients in the inner product of the feature space. A vector's last row is for b."""
        likeliest = self._p.argmax(axis=1)
        # A ridge below the Hessian's rounding would let noise grow along columns that depend on others.
        ridge = max(1.0, EPS * self.greatest * features.spread())
        floor = 1e-12 * self.greatest + 1e-200
        by_class = self.preconditioner.system(features, (self._diagonal + floor) / ridge, intercept, poll)

        def multiply(v: Array) -> Array:
            poll()
            bend = _softmax_bend(self._C, self._p, likeliest, features.score_columns(v[:-1]) + v[-1])
            return np.vstack([ridge * v[:-1] + features.combine(bend), bend.sum(axis=0) * intercept])

        def precondition(v: Array) -> Array:
            v = np.vstack(by_class(v[:-1], v[-1])) / ridge
            return v - v.mean(axis=1, keepdims=True)  # What all classes share changes no probability.

        def inner(u: Array, v: Array) -> float:
            image = v[:-1] if isinstance(features, LinearFeatures) else features.score_columns(v[:-1])
            return float(np.vdot(u[:-1], image) + u[-1] @ v[-1])

        def solve(g: Array, g_b: Array) -> tuple[Array, Array]:
            residual = np.vstack([g, np.broadcast_to(g_b, g.shape[1])])
            step = truncated_conjugate_gradients(multiply, precondition, inner, residual, accuracy)
            return step[:-1], step[-1]

        return solve

    def lasso_step(
        self,
        features: LinearFeatures,
        chosen: WorkingSet,
        imbalance: Array,
        *,
        intercept: bool,
        damping: float,
        accuracy: float,
        poll: Poll,
    ) -> tuple[Array, Array]:
        """Each b is one more entry, with no kink, on a column of ones."""
        from ..linalg import lasso
        from ..linalg.softmax_hessian import SoftmaxHessian

        class_count = len(imbalance)
        intercepts = np.arange(class_count if intercept else 0)
        places = np.r_[chosen.places, features.size * class_count + intercepts]
        if len(places) == 0:
            return np.zeros(0), np.zeros(class_count)
        columns, classes = np.divmod(places, class_count)
        used, columns = np.unique(columns, return_inverse=True)
        X = with_column(features.by_column[:, used[used < features.size]], np.ones(features.n))
        start = np.r_[chosen.start, np.zeros(len(intercepts))]
        slope = np.r_[chosen.slope, imbalance[intercepts]]
        ridge = np.r_[chosen.ridge, damping * features.n + np.abs(imbalance[intercepts]) / 100]

        H: lasso.Hessian
        if len(places) <= _LARGEST_DENSE_HESSIAN and features.n * len(places) <= _MOST_DENSE_ENTRIES:
            H = lasso.DenseHessian(self._dense_hessian(dense(X)[:, columns], classes) + np.diag(ridge))
        else:
            H = SoftmaxHessian(sparse.csc_array(X), columns, classes, self._p, self._C, ridge)
        kinks = chosen.kinks.with_free_entries(len(intercepts))
        step = lasso.minimise(H, start, slope, kinks, accuracy / 10, poll) - start
        of_weights, of_intercepts = np.split(step, [len(chosen.places)])
        return of_weights, of_intercepts if intercept else np.zeros(class_count)

    def _dense_hessian(self, X: Array, classes: Array) -> Array:
        """For entries that pair each column of X with one of the classes."""
        within = X * np.sqrt(self._diagonal)[:, classes]
        between = X * (np.sqrt(self._C)[:, None] * self._p)[:, classes]
        return np.where(classes[:, None] == classes, within.T @ within, -(between.T @ between))


def _softmax_bend(C: Array, p: Array, likeliest: Array, change: Array) -> Array:
    """C (diag p − ppᵀ) times each row. Differences from the likeliest class keep it exact."""
    change = change - change[np.arange(len(p)), likeliest][:, None]
    return C[:, None] * p * (change - np.einsum("ik,ik->i", p, change)[:, None])


class Preconditioner:
    """Newton systems for all the classes, as if they did not act on one another."""

    def __init__(self) -> None:
        self._latest: tuple[Features, Array, System] | None = None

    def system(self, features: Features, curvature: Array, intercept: bool, poll: Poll) -> System:
        classes = curvature.shape[1]
        side = min(features.size, features.n)
        if side > LARGEST_FACTOR:
            systems = [_by_diagonal(features, curvature.mean(axis=1), intercept)] * classes
        elif features.n * side**2 * classes <= _CHEAP_FACTORS:
            rows = np.arange(features.n)
            systems = [features.newton_system(rows, h, intercept, poll) for h in curvature.T]
        else:
            shared = self._shared(features, curvature.mean(axis=1), intercept, poll)
            if isinstance(features, LinearFeatures):  # It takes all the columns at once.
                return shared
            systems = [shared] * classes

        def by_class(g: Array, g_b: Array) -> tuple[Array, Array]:
            steps = [system(g[:, k], g_b[k]) for k, system in enumerate(systems)]
            return np.array([d for d, _ in steps]).T, np.array([d_b for _, d_b in steps])

        return by_class

    def _shared(self, features: Features, h: Array, intercept: bool, poll: Poll) -> System:
        """A factor costs as much as ten steps of conjugate gradients, so it serves until h has moved."""
        if self._latest is not None:
            factored_features, factored_h, system = self._latest
            if factored_features is features and np.abs(h - factored_h).sum() <= _STALE * h.sum():
                return system
        rows = np.flatnonzero(h > 0.03 * h.mean())
        system = features.newton_system(rows, h[rows], intercept, poll)
        self._latest = features, h, system
        return system


def _by_diagonal(features: Features, h: Array, intercept: bool) -> System:
    """For data too large to factor. As in `newton_systems.iterative`, it goes only part of the way."""
    if not isinstance(features, LinearFeatures):
        return lambda g, g_b: (g, g_b * intercept / h.sum())
    X = features.X
    mean = features.combine(h) * (intercept / h.sum())
    squares = X.power(2).T @ h if sparse.issparse(X) else np.einsum("ij,ij,i->j", X, X, h)
    diagonal = 1 + 0.1 * np.maximum(squares - h.sum() * mean**2, 0)
    return centred(lambda v: v / diagonal, mean, float(h.sum()), intercept)
