"""The multinomial loss's Hessian on a sparse matrix, as the lasso's steps need it."""

from typing import ClassVar

import numpy as np

from .arrays import Array, Matrix
from .compiled import compiled
from .kinks import KinkHessian, Kinks
from .newton_systems import conjugate_gradients
from .soft_thresholding import shrink_block, soft_threshold, sparse_majorant

_SWEEPS = 6


class SoftmaxHessian:
    """Σ Cᵢ xᵢxᵢᵀ ⊗ (diag pᵢ − pᵢpᵢᵀ) + diag(ridge), for entries that each pair a column of X with a class."""

    most_rounds: ClassVar[int] = 4

    def __init__(self, X: Matrix, columns: Array, classes: Array, p: Array, C: Array, ridge: Array) -> None:
        self.X = X
        self.columns = columns
        self.classes = classes
        self.within_class = C[:, None] * p * (1 - p)
        self.diagonal = (X.power(2).T @ self.within_class)[columns, classes] + ridge
        self._terms = X.indptr, X.indices, X.data, columns, classes, np.ascontiguousarray(p.T), C, ridge

    def __matmul__(self, d: Array) -> Array:
        return _softmax_product(*self._terms, d, np.arange(len(d)))

    def majorant(self, kinks: Kinks) -> Array:
        """A block's entries are all of one class."""
        if not kinks.grouped:
            return self.diagonal
        A = self.X[:, self.columns]
        roots = np.sqrt(self.within_class[A.indices, np.repeat(self.classes, np.diff(A.indptr))])
        no_mean = np.zeros(A.shape[1])
        return sparse_majorant(
            A.indptr, A.indices, A.data * roots, A.shape[0], no_mean, self.diagonal, kinks.bounds
        )

    def sweep(self, w: Array, slope: Array, kinks: Kinks, majorant: Array) -> Array:
        random = np.random.default_rng(0)
        return _softmax_sweeps(*self._terms, majorant, kinks.bounds, kinks.heights, w, slope, _SWEEPS, random)

    def solve(self, face: Array, slope: Array, of_kinks: KinkHessian) -> Array:
        def multiply(d: Array) -> Array:
            return _softmax_product(*self._terms, d, face) + of_kinks @ d

        diagonal = self.diagonal[face] + of_kinks.diagonal
        return conjugate_gradients(multiply, lambda v: v / diagonal, accuracy=0.03, most_steps=40)(slope)


@compiled
def _softmax_product(
    starts: Array, rows: Array, values: Array, columns: Array, classes: Array, p: Array, C: Array,
    ridge: Array, d: Array, entries: Array,
) -> Array:  # fmt: skip
    moved = np.zeros(p.shape)  # the change of each class's scores
    for place, e in enumerate(entries):
        scores = moved[classes[e]]
        step = d[place]
        for q in range(np.uint64(starts[columns[e]]), np.uint64(starts[columns[e] + 1])):
            scores[np.uint64(rows[q])] += step * values[q]
    bend = C * p * (moved - (p * moved).sum(axis=0))
    product = ridge[entries] * d
    for place, e in enumerate(entries):
        of_class = bend[classes[e]]
        total = 0.0
        for q in range(np.uint64(starts[columns[e]]), np.uint64(starts[columns[e] + 1])):
            total += of_class[np.uint64(rows[q])] * values[q]
        product[place] += total
    return product


@compiled
def _softmax_sweeps(
    starts: Array, rows: Array, values: Array, columns: Array, classes: Array, p: Array, C: Array,
    ridge: Array, majorant: Array, bounds: Array, heights: Array, start: Array, slope: Array, sweeps: int,
    random: np.random.Generator,
) -> Array:  # fmt: skip
    w = start.copy()
    new = np.empty(len(w))
    here = np.empty(len(w))  # the slope at w
    moved = np.zeros(p.shape)  # the change of each class's scores
    mean = np.zeros(len(C))  # its mean under p
    for _ in range(sweeps):
        for g in np.argsort(random.random(len(heights))):
            first, end = bounds[g], bounds[g + 1]
            scores = moved[classes[first]]
            share = p[classes[first]]
            for e in range(first, end):
                left = slope[e] - ridge[e] * (w[e] - start[e])
                for q in range(starts[columns[e]], starts[columns[e] + 1]):
                    i = np.uint64(rows[q])
                    left -= values[q] * C[i] * share[i] * (scores[i] - mean[i])
                here[e] = left
            if end == first + 1:
                new[first] = soft_threshold(w[first], here[first], majorant[first], heights[g])
            else:
                shrink_block(w[first:end], here[first:end], majorant[first:end], heights[g], new[first:end])
            for e in range(first, end):
                if new[e] != w[e]:
                    step = new[e] - w[e]
                    w[e] = new[e]
                    for q in range(starts[columns[e]], starts[columns[e] + 1]):
                        i = np.uint64(rows[q])
                        scores[i] += step * values[q]
                        mean[i] += step * values[q] * share[i]
    return w
