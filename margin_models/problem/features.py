"""The training rows as points φ(x) of a feature space. Certificate and solvers see data only through this.

A weight vector `u` is w itself for linear features, and the coefficients of w = Σ uᵢ φ(xᵢ) for a kernel's.
A joint model of many classes has one for each, as the columns of `u`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any

import numpy as np
from scipy import sparse

from ..linalg import newton_systems as systems
from ..linalg.arrays import (
    Array,
    Matrix,
    blocks,
    column_range,
    dense,
    exact_centre,
    longest_row,
    scale_columns,
    shift_columns,
    squared_norms,
    with_entries,
)
from ..linalg.newton_systems import System
from ..linalg.rounding import ROUNDOFF, UNDERFLOW, accurate_product, exact_dot
from ..linalg.threads import in_parallel, thread_count

# The largest matrix that a Newton step factors; beyond it, conjugate gradients are cheaper.
LARGEST_FACTOR = 3000
# The bounds on scores hold too for a multiple of u, rounded, with an intercept added.
SPARE_ROUNDINGS = 3

Poll = Callable[[], object]  # called between the steps of a long computation; it may raise to interrupt


def for_each_class(method: Callable[..., Any]) -> Callable[..., Any]:
    """Let a method of one weight vector take one for each class, as the last axis of all its arrays."""

    @wraps(method)
    def by_class(self: "Features", u: Array, *arguments: Any, **options: Any) -> Any:
        if u.ndim == 1:
            return method(self, u, *arguments, **options)
        answers = []
        for k, column in enumerate(np.ascontiguousarray(u.T)):
            of_class = [argument[..., k] if np.ndim(argument) else argument for argument in arguments]
            answers.append(method(self, column, *of_class, **options))
        if isinstance(answers[0], tuple):
            return tuple(np.stack(parts, axis=-1) for parts in zip(*answers, strict=True))
        return np.array(answers)

    return by_class


class Features(ABC):
    n: int  # rows
    size: int  # the length of a weight vector
    diagonal: Array  # ‖φ(x)‖² for every row
    is_shifted = False  # whether its intercept differs from the caller's

    @abstractmethod
    def scores(self, u: Array) -> Array:
        """w·φ(x) for every row."""

    @abstractmethod
    def score_columns(self, U: Array) -> Array:
        """The scores of each column of U."""

    def scores_of(self, u: Array) -> Array:
        """For one weight vector, or one for each class."""
        return self.scores(u) if u.ndim == 1 else self.score_columns(u)

    @property
    @abstractmethod
    def longest(self) -> Array | float:
        """A bound on `entries` of any one row."""

    @abstractmethod
    def combine(self, coefficients: Array) -> Array:
        """The weight vector Σ coefficientsᵢ φ(xᵢ)."""

    @abstractmethod
    def inner(self, u: Array, v: Array, v_scores: Array) -> float: ...

    @abstractmethod
    def take(self, rows: Array) -> "Features": ...

    @abstractmethod
    def newton_system(self, rows: Array, curvature: Array, intercept: bool, poll: Poll) -> System:
        """The inverse Hessian of ½‖w‖² plus a risk with this curvature on these rows."""

    @abstractmethod
    def spread(self) -> float:
        """A typical squared distance between rows."""

    @abstractmethod
    def bounded_scores(self, u: Array, accurately: bool = False) -> tuple[Array, Array | float]:
        """The scores, and a bound on their error. `accurately` costs several times more."""

    @abstractmethod
    def entries(self, u: Array, scores: Array, error: Array | float) -> tuple[Array, Array | float]:
        """The sizes of w's entries, and a bound on their error. With a kernel, w lies along the only axis."""

    @abstractmethod
    def combined_entries(self, c: Array, slip: float, accurately: bool) -> tuple[Array, Array | float]:
        """The same for Σ cᵢ φ(xᵢ), where each cᵢ may be off by the fraction `slip`."""

    def offset(self, u: Array, b: Any, sign: int) -> Any:
        """The intercept here (sign = 1) of the caller's b, or the reverse (sign = −1)."""
        return b


class LinearFeatures(Features):
    """The rows of X, less a centre that was subtracted without rounding."""

    def __init__(self, X: Matrix, centre: Array, reach: Array, uncertainty: Array) -> None:
        self.X = X
        self.transposed = X.T
        self.n, self.size = X.shape
        self.centre = centre
        self.is_shifted = bool(np.count_nonzero(centre))
        self.reach = reach  # no entry of a column is larger than its reach
        self.uncertainty = uncertainty  # how far each column may be from the caller's numbers

    @classmethod
    def of(cls, X: Matrix, centred: bool, uncertainty: Array) -> "LinearFeatures":
        low, high = column_range(X)
        centre = exact_centre(low, high) * centred
        return cls(shift_columns(X, centre), centre, np.maximum(high - centre, centre - low), uncertainty)

    @cached_property
    def diagonal(self) -> Array:  # type: ignore[override]
        return squared_norms(self.X)

    def scores(self, u: Array) -> Array:
        return self.X @ u

    def score_columns(self, U: Array) -> Array:
        if sparse.issparse(self.X):
            return self.X @ U
        return np.vstack(list(in_parallel(lambda rows: self.X[rows] @ U, self._shares)))

    @property
    def _shares(self) -> list[slice]:
        return blocks(self.n, max(-(-self.n // thread_count()), 2**19 // self.size))

    @property
    def longest(self) -> Array:
        return self.reach + self.uncertainty

    def combine(self, coefficients: Array) -> Array:
        if coefficients.ndim == 1 or sparse.issparse(self.X):
            return self.transposed @ coefficients
        return sum(in_parallel(lambda rows: coefficients[rows].T @ self.X[rows], self._shares), np.zeros(1)).T

    def inner(self, u: Array, v: Array, v_scores: Array) -> float:
        return float(np.vdot(u, v))

    def take(self, rows: Array) -> "LinearFeatures":
        return LinearFeatures(self.X[rows], self.centre, self.reach, self.uncertainty)

    def newton_system(self, rows: Array, curvature: Array, intercept: bool, poll: Poll) -> System:
        # The columns' side is indifferent to their units, so it is preferred wherever it is cheap.
        if self.size <= min(max(len(rows), 400), LARGEST_FACTOR):
            return systems.on_columns(self.X, rows, curvature, intercept)
        part = self if len(rows) == self.n else self.take(rows)
        if len(rows) <= LARGEST_FACTOR:
            gram = self._gram[np.ix_(rows, rows)] if self.n <= min(LARGEST_FACTOR, self.size) else part._gram
            inverse = systems.cholesky(gram, 1 / curvature)
            return systems.on_rows(inverse, part.scores, part.combine, len(rows), intercept)
        return systems.iterative(part.X, curvature, intercept, poll)

    @cached_property
    def _gram(self) -> Array:
        return dense(self.X @ self.transposed)

    def columns(self, chosen: Array) -> Matrix:
        if sparse.issparse(self.X) or not self.X.flags.c_contiguous:
            return self.by_column[:, chosen]
        return self.X.take(chosen, axis=1)  # This is several times faster, and keeps the rows contiguous.

    def take_columns(self, columns: Array) -> "LinearFeatures":
        X = self.columns(columns)
        X = sparse.csr_array(X) if sparse.issparse(X) else X
        return LinearFeatures(X, self.centre[columns], self.reach[columns], self.uncertainty[columns])

    def scaled(self, factors: Array) -> "LinearFeatures":
        """For a solver's steps alone, since the products are rounded."""
        X = scale_columns(self.X, factors)
        return LinearFeatures(X, self.centre * factors, self.reach * factors, self.uncertainty * factors)

    @cached_property
    def by_column(self) -> Matrix:
        return sparse.csc_array(self.X) if sparse.issparse(self.X) else self.X

    @cached_property
    def column_squares(self) -> Array:
        return squared_norms(self.transposed)

    @cached_property
    def mobility(self) -> Array | float:
        """How far each row's score is apt to move. One with a rare feature has a weight nearly to itself."""
        if not sparse.issparse(self.X):
            return 1.0
        squares = with_entries(self.X, self.X.data**2)
        of_columns = squares.T @ np.ones(self.n)
        return np.sqrt(squares @ (1 / np.maximum(of_columns, UNDERFLOW / ROUNDOFF)) + 1 / self.n)

    def spread(self) -> float:
        sample = self.X[:: max(self.n // 200, 1)]
        mean = np.asarray(sample.mean(axis=0))
        return float(max(squared_norms(sample).mean() - mean @ mean, 0) or self.reach @ self.reach or 1)

    @for_each_class
    def bounded_scores(self, u: Array, accurately: bool = False) -> tuple[Array, Array | float]:
        if accurately:
            scores, sizes = accurate_product(self.X, u)
            terms = 3
        else:
            terms = min(longest_row(self.X), int(np.count_nonzero(u)))
            scores = self.scores(u)
            sizes = self.reach @ np.abs(u)
        return scores, (terms + SPARE_ROUNDINGS) * ROUNDOFF * sizes + self.uncertainty @ np.abs(u) + UNDERFLOW

    def entries(self, u: Array, scores: Array, error: Array | float) -> tuple[Array, float]:
        return np.abs(u), 0.0

    @for_each_class
    def combined_entries(self, c: Array, slip: float, accurately: bool) -> tuple[Array, Array]:
        mass = np.abs(c).sum()
        if accurately:
            v, sizes = accurate_product(self.transposed, c)
            terms = 3
        else:
            v = self.combine(c)
            sizes = self.reach * mass
            terms = int(np.count_nonzero(c))
        return np.abs(v), (terms * ROUNDOFF + slip) * sizes + self.uncertainty * mass + UNDERFLOW

    @for_each_class
    def offset(self, u: Array, b: float, sign: int) -> float:
        # With a column of timestamps, b cancels all but a few digits of this sum.
        if not (self.is_shifted and math.isfinite(b)):
            return b
        shifted = np.flatnonzero(self.centre)
        return exact_dot(sign * self.centre[shifted], u[shifted], b)
