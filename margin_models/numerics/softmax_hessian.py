"""The multinomial loss's Hessian on a sparse matrix, as the lasso's steps need it."""

from typing import ClassVar

import numpy as np

from .arrays import Array, Matrix
from .compiled import compiled
from .lasso import shrunk
from .newton_systems import conjugate_gradients


class SoftmaxHessian:
    """Σ Cᵢ xᵢxᵢᵀ ⊗ (diag pᵢ − pᵢpᵢᵀ) + diag(ridge), for entries that each pair a column of X with a class."""

    most_rounds: ClassVar[int] = 4

    def __init__(self, X: Matrix, columns: Array, classes: Array, p: Array, C: Array, ridge: Array) -> None:
        self.X, self.columns, self.classes, self.p, self.C, self.ridge = X, columns, classes, p, C, ridge
        self.diagonal = (X.power(2).T @ (C[:, None] * p * (1 - p)))[columns, classes] + ridge
        self.by_class = np.ascontiguousarray(p.T)

    @property
    def _terms(self) -> tuple[Array, Array, Array, Array, Array, Array, Array, Array]:
        X = self.X
        return X.indptr, X.indices, X.data, self.columns, self.classes, self.by_class, self.C, self.ridge

    def __matmul__(self, d: Array) -> Array:
        return _softmax_product(*self._terms, d, np.arange(len(d)))

    def sweep(self, w: Array, slope: Array, r: Array) -> Array:
        return _softmax_sweeps(*self._terms, self.diagonal, w, slope, r, 6, np.random.default_rng(0))

    def solve(self, face: Array, slope: Array) -> Array:
        terms, diagonal = self._terms, self.diagonal[face]
        return conjugate_gradients(
            lambda d: _softmax_product(*terms, d, face), lambda v: v / diagonal, 0.03, 40
        )(slope)


@compiled
def _softmax_product(
    starts: Array, rows: Array, values: Array, columns: Array, classes: Array, p: Array, C: Array,
    ridge: Array, d: Array, entries: Array,
) -> Array:  # fmt: skip
    moved, product = np.zeros(p.shape), ridge[entries] * d
    for place, e in enumerate(entries):
        own, step = moved[classes[e]], d[place]
        for q in range(np.uint64(starts[columns[e]]), np.uint64(starts[columns[e] + 1])):
            own[np.uint64(rows[q])] += step * values[q]
    moved = C * p * (moved - (p * moved).sum(axis=0))
    for place, e in enumerate(entries):
        own, total = moved[classes[e]], 0.0
        for q in range(np.uint64(starts[columns[e]]), np.uint64(starts[columns[e] + 1])):
            total += own[np.uint64(rows[q])] * values[q]
        product[place] += total
    return product


@compiled
def _softmax_sweeps(
    starts: Array, rows: Array, values: Array, columns: Array, classes: Array, p: Array, C: Array,
    ridge: Array, diagonal: Array, start: Array, slope: Array, r: Array, sweeps: int,
    random: np.random.Generator,
) -> Array:  # fmt: skip
    w, moved, mean = start.copy(), np.zeros(p.shape), np.zeros(len(C))
    for _ in range(sweeps):
        for e in np.argsort(random.random(len(w))):
            own, share, here = moved[classes[e]], p[classes[e]], slope[e] - ridge[e] * (w[e] - start[e])
            for q in range(starts[columns[e]], starts[columns[e] + 1]):
                i = np.uint64(rows[q])
                here -= values[q] * C[i] * share[i] * (own[i] - mean[i])
            new = shrunk(w[e], here, diagonal[e], r[e])
            if new != w[e]:
                step, w[e] = new - w[e], new
                for q in range(starts[columns[e]], starts[columns[e] + 1]):
                    i = np.uint64(rows[q])
                    own[i] += step * values[q]
                    mean[i] += step * values[q] * share[i]
    return w
