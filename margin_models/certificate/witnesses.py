"""Proofs that a problem has no solution: a witness that no separator exists, or a receding direction.

Both are about the rows v = y[x, 1]. By Gordan's theorem, either some u has Vu > 0, or some p ≥ 0, not all
zero, has Vᵀp = 0. Where neither is proven, the question stays open.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from ..conic import separator_search
from ..linalg.arrays import (
    Array,
    Matrix,
    column_range,
    dense,
    exact_centre,
    longest_row,
    power_of_two_above,
    scale_columns,
    shift_columns,
    with_column,
)
from ..linalg.exact_integers import as_integers
from ..linalg.rounding import ROUNDOFF, UNDERFLOW
from ..problem.features import LARGEST_FACTOR, SPARE_ROUNDINGS, LinearFeatures, Poll
from ..problem.kernel_features import KernelFeatures
from ..problem.kernels import Kernel, Polynomial
from ..problem.problem import Problem
from .assessment import Candidate, Separation
from .null_vectors import null_vector

# Each peeling takes away the rows that one direction separates.
_MOST_PEELINGS = 8


@dataclass(frozen=True, eq=False)
class SignedRows:
    """V, with each column divided exactly by a unit that brings it within [−1, 1]."""

    V: Matrix
    units: Array
    error: Array  # how far each column may be from the true one
    exact: Callable[[Array], Array] | None = None  # some of the true rows, as integers

    @classmethod
    def of(
        cls, X: Matrix, problem: Problem, error: Array | float, exact: Callable[[Array], Array] | None = None
    ) -> "SignedRows":
        """`exact` gives rows of X as integers, and is for two classes."""
        data = problem.data
        error = np.broadcast_to(error, X.shape[1])
        if data.intercept:
            X = with_column(X, np.ones(len(data.y)))
            error = np.append(error, 0.0)
        V = problem.labelling.signed_rows(X)
        error = np.tile(error, V.shape[1] // X.shape[1])
        units = power_of_two_above(np.abs(column_range(V)).max(axis=0))

        def exact_rows(rows: Array) -> Array:
            assert exact is not None
            signs = data.y[rows, None].astype(int).astype(object)
            return np.hstack([signs * exact(rows), signs]) if data.intercept else signs * exact(rows)

        return cls(scale_columns(V, 1 / units), units, error / units, exact_rows if exact else None)

    @classmethod
    def on_columns(cls, problem: Problem, columns: Array) -> "SignedRows":
        features = problem.features
        assert isinstance(features, LinearFeatures)
        if len(columns) < features.size:
            features = features.take_columns(columns)
        return cls.of(features.X, problem, features.uncertainty)

    def balanced(self, rows: Array, p: Array, room: Array, poll: Poll) -> tuple[Array, Array] | None:
        """Weights on these rows near p, and their distance from some that give Σ p v = 0 exactly."""
        V = self.V if len(rows) == self.V.shape[0] else self.V[rows]
        return null_vector(V, p, room, poll, self.error, partial(self.exact, rows) if self.exact else None)

    def positive(self, u: Array, radius: Array | float = 0.0) -> Array:
        """The rows on which v·u > 0 is certain, for every u within this radius."""
        doubt = (longest_row(self.V) + SPARE_ROUNDINGS) * ROUNDOFF * np.abs(u) + 1.01 * radius
        return self.V @ u > abs(self.V) @ doubt + self.error @ (np.abs(u) + radius) + UNDERFLOW


def decide_separation(problem: Problem, kernel: Kernel, hint: Array | None, poll: Poll) -> Separation:
    """`hint` is large on the rows that a solver found hardest."""
    data = problem.data
    if not data.uncertainty.any() and data.X.dtype != object:
        if (pair := _row_with_both_labels(data.X, data.y)) is not None:
            return Separation(
                False, np.bincount(pair, minlength=len(data.y)) * (1.0 if data.intercept else 0.5)
            )
        if kernel.separates_distinct_points:
            return Separation(True)
    if (signed := _separating_rows(problem, kernel)) is None:
        return Separation()
    for weights, direction in separator_search.towards_the_origin(signed.V, hint, poll):
        if signed.positive(direction).all():
            return Separation(True)
        if np.abs(direction).max() < 1e-9:
            for rows, p in _near_witnesses(signed.V, weights, poll):
                if (proof := signed.balanced(rows, p, p**2, poll)) and np.all(proof[0] > proof[1]):
                    witness = np.bincount(rows, proof[0], len(data.y))
                    return Separation(False, witness / witness.sum() * (2 if data.intercept else 1))
            break
    return Separation()


def _near_witnesses(V: Matrix, weights: Array, poll: Poll) -> Iterator[tuple[Array, Array]]:
    """First one with few rows. Those may meet only to rounding, as decimals do, so then one with many."""
    rows = np.flatnonzero(weights > 1e-12 * weights.max())
    yield rows, weights[rows]
    rows = np.arange(len(weights))
    for _ in range(_MOST_PEELINGS):
        if len(rows) == 0 or (nearest := separator_search.with_every_row(V[rows], poll)) is None:
            return
        weights, direction = nearest
        if direction is None:
            yield rows, weights
            return
        margins = V[rows] @ direction
        rows = rows[margins <= 1e-7 * margins.max()]


def _row_with_both_labels(X: Matrix, y: Array) -> Array | None:
    direction = np.random.default_rng(0).normal(size=X.shape[1])
    # BLAS may round two equal rows differently; these products cannot.
    keys = X @ direction if sparse.issparse(X) else np.einsum("ij,j->i", X, direction)
    order = np.argsort(keys)
    suspects = np.flatnonzero((np.diff(keys[order]) == 0) & (np.diff(y[order]) != 0))
    differences = abs(X[order[suspects]] - X[order[suspects + 1]]).sum(axis=1)
    equal = suspects[differences == 0]
    return order[equal[0] : equal[0] + 2] if len(equal) else None


def _separating_rows(problem: Problem, kernel: Kernel) -> SignedRows | None:
    """Explicit features that are linearly separable exactly when the problem's are."""
    data = problem.data
    features = problem.features
    if isinstance(features, LinearFeatures):
        return SignedRows.of(features.X, problem, data.uncertainty)
    assert isinstance(features, KernelFeatures)
    if data.uncertainty.any():
        return None
    if not kernel.known_definite:  # The scores are Kc + b, so the features are K itself, every digit of it.
        small = features.n <= LARGEST_FACTOR and not isinstance(kernel, Polynomial)
        return SignedRows.of(features.held().K, problem, 0.0) if small else None
    if not isinstance(kernel, Polynomial) or not kernel.has_few_monomials(data.X):
        return None
    X = dense(data.X)
    if kernel.coef0 > 0:  # All polynomials of this degree: a set that no shift of X changes.
        X = np.c_[shift_columns(X, exact_centre(*column_range(X))), np.ones(len(X))]
    X = X / power_of_two_above(np.abs(X).max(axis=0))
    monomials = kernel.monomials(X)
    error = kernel.degree * ROUNDOFF * np.abs(monomials).max(axis=0) + UNDERFLOW
    return SignedRows.of(monomials, problem, error, lambda rows: kernel.monomials(as_integers(X[rows])))


def receding_direction(
    problem: Problem, columns: Array, hint: Candidate | None, poll: Poll
) -> tuple[Candidate, Array] | None:
    """A unit direction on these columns with no margin below 0, and which are above, if one can be proven.

    Where they are unpenalised, logistic regression falls for ever along it. `hint` is where a solver ended.
    """
    signed = SignedRows.on_columns(problem, columns)
    counted = np.broadcast_to(problem.loss.counted, problem.margin_shape)
    if not counted.all():
        signed = replace(signed, V=signed.V[np.flatnonzero(counted)])
    start = None
    if hint is not None:
        entries = np.concatenate([hint.u[columns], [hint.b]]) if problem.data.intercept else hint.u[columns]
        start = problem.labelling.flattened(entries) * signed.units
    for guess, lying in _near_directions(signed.V, start, poll):
        if (proven := _through_its_rows(signed, guess, lying, poll)) is not None:
            separated = np.zeros(counted.shape, dtype=bool)
            separated[counted] = ~lying
            return _as_candidate(problem, columns, proven / signed.units), separated
    return None


def widest_direction(problem: Problem, columns: Array, separated: Array, poll: Poll) -> Candidate | None:
    """Of the directions that separate just these margins, the one that keeps farthest from them."""
    signed = SignedRows.on_columns(problem, columns)
    guess = separator_search.widest(signed.V, separated.ravel(), poll)
    if guess is None or not guess.any():
        return None
    proven = _through_its_rows(signed, _without_noise(guess), ~separated.ravel(), poll)
    return None if proven is None else _as_candidate(problem, columns, proven / signed.units)


def _as_candidate(problem: Problem, columns: Array, flattened: Array) -> Candidate:
    entries = problem.labelling.unflattened(flattened)
    entries /= np.linalg.norm(entries[: len(columns)])
    w = np.zeros((problem.features.size, *entries.shape[1:]))
    w[columns] = entries[: len(columns)]
    return Candidate(w, entries[-1] * problem.data.intercept)


def _without_noise(u: Array) -> Array:
    return u * (np.abs(u) > 1e-9 * np.abs(u).max())


def _near_directions(V: Matrix, start: Array | None, poll: Poll) -> Iterator[tuple[Array, Array]]:
    """Guesses, each with the rows that seem to lie on it."""
    from scipy.sparse.linalg import lsqr

    none = np.zeros(V.shape[0], dtype=bool)
    if start is not None:  # A solver leaves the receding rows far out, where their loss is lost in rounding.
        yield from ((start, V @ start < depth) for depth in (0, 20, 10))
        return
    if V.shape[1] >= V.shape[0]:
        yield lsqr(V, np.ones(V.shape[0]), iter_lim=200)[0], none
    # The commonest cause is a rare feature that only one class has. The searches below can miss it.
    low, high = column_range(V)
    one_sided = 1.0 * (high > 0) - (low < 0)
    yield one_sided, V @ one_sided <= 0
    yield from ((u, none) for _, u in separator_search.towards_the_origin(V, None, poll))
    if (nearest := separator_search.with_every_row(V, poll)) and (residual := nearest[1]) is not None:
        u = _without_noise(residual)
        margins = V @ u
        yield u, margins <= 1e-9 * (abs(V) @ np.abs(u))
        yield residual, margins <= 1e-7 * margins.max()


def _through_its_rows(signed: SignedRows, u: Array, lying: Array, poll: Poll) -> Array | None:
    """Turn u so that the `lying` rows are on its hyperplane exactly, and check that the rest stay off it."""
    if lying.all() or (lying.any() and signed.error.any()):
        return None
    radius: Array = np.zeros(len(u))
    turns = 2 if lying.any() else 0  # The second is without what the first showed to be noise.
    for _ in range(turns):
        columns = np.flatnonzero(np.abs(u) > 1e-12 * np.abs(u).max())
        A = signed.V[np.flatnonzero(lying)][:, columns].T
        A = sparse.csr_array(A) if sparse.issparse(A) else A
        if len(columns) == 0 or not (proof := null_vector(A, u[columns], np.ones(len(columns)), poll)):
            return None
        u, radius = (np.bincount(columns, part, len(u)) for part in proof)
    return u if signed.positive(u, radius)[~lying].all() else None
