"""Inequalities and second-order cones, in Nesterov and Todd's scaling.

The formulas are those of Vandenberghe, "The CVXOPT linear and quadratic cone program solvers" (2010).
"""

from math import sqrt

import numpy as np

from ...linalg.arrays import Array
from ...linalg.compiled import compiled
from .cone_program import Batch, ConeHessian

# A longer cone's Hessian is given as a multiple of the identity and a term of rank two.
_LONGEST_WITH_A_ROOT = 10


class Nonnegative(Batch):
    is_diagonal = True

    def __init__(self, rows: slice) -> None:
        super().__init__(rows)
        self.degree = rows.stop - rows.start

    def centre(self) -> float:
        return 1.0

    def scale(self, s: Array, z: Array) -> ConeHessian:
        self.s, self.z = s[self.rows], z[self.rows]
        return ConeHessian(self.z / self.s)

    def add_centring(self, mu: float, ds: Array, dz: Array, target: Array) -> None:
        target[self.rows] += (mu - ds[self.rows] * dz[self.rows]) / self.s

    def longest_step(self, ds: Array, dz: Array, most: float) -> float:
        return _ratio_test(self.z, dz[self.rows], _ratio_test(self.s, ds[self.rows], most))


@compiled
def _ratio_test(v: Array, step: Array, most: float) -> float:
    for i in range(len(v)):
        if v[i] + most * step[i] < 0:
            most = -v[i] / step[i]
    return most


class SecondOrder(Batch):
    """H = W⁻², where W z = W⁻¹s = λ. W is η times the boost to w."""

    def __init__(self, rows: Array) -> None:
        super().__init__(rows)
        self.length, count = rows.shape
        self.has_root = self.length <= _LONGEST_WITH_A_ROOT
        # A long cone's barrier counts as much as its rows would, or theirs would press the point against it.
        self.weight = 1 if self.has_root else self.length
        self.degree = count * self.weight
        self.firsts = rows[0].copy()
        self.w = np.empty((count, self.length))
        self.eta = np.empty(count)

    def centre(self) -> Array:
        return np.eye(self.length, 1) * np.sqrt(self.weight)

    def scale(self, s: Array, z: Array) -> ConeHessian:
        self.s, self.z = s, z
        _find_scalings(self.firsts, s, z, self.w, self.eta)
        if self.has_root:
            root = np.empty((self.length, self.length, len(self.eta)))
            _write_roots(self.w, self.eta, root)
            return ConeHessian(root=root)
        edges = np.empty((2, self.length, len(self.eta)))
        weights = np.empty((2, len(self.eta)))
        _write_edges(self.w, self.eta, edges, weights)
        return ConeHessian(self.eta**-2, edges, weights)

    def multiply(self, ds: Array, product: Array) -> None:
        _unscale_twice(self.firsts, self.w, self.eta, ds, product)

    def add_centring(self, mu: float, ds: Array, dz: Array, target: Array) -> None:
        space = np.empty((3, self.length))
        _add_centring(self.firsts, self.w, self.eta, self.s, self.z, self.weight * mu, ds, dz, target, space)

    def longest_step(self, ds: Array, dz: Array, most: float) -> float:
        of_s = _fastest_approach(self.firsts, self.length, self.s, ds)
        of_z = _fastest_approach(self.firsts, self.length, self.z, dz)
        return 1 / max(of_s, of_z, 1 / most)


@compiled
def _find_scalings(firsts: Array, s: Array, z: Array, w: Array, eta: Array) -> None:
    length = w.shape[1]
    for k in range(len(firsts)):
        its_s, its_z = s[firsts[k] : firsts[k] + length], z[firsts[k] : firsts[k] + length]
        s_size, z_size = _size(its_s), _size(its_z)
        cosh = (its_s[0] * its_z[0] + _tails_product(its_s, its_z)) / (s_size * z_size)
        gamma = sqrt((1 + cosh) / 2)
        of_s, of_z = 1 / (2 * gamma * s_size), 1 / (2 * gamma * z_size)
        w[k, 0] = of_s * its_s[0] + of_z * its_z[0]
        for i in range(1, length):
            w[k, i] = of_s * its_s[i] - of_z * its_z[i]
        eta[k] = sqrt(s_size / z_size)


@compiled
def _write_roots(w: Array, eta: Array, root: Array) -> None:
    """W⁻¹"""
    for k in range(len(w)):
        inverse = 1 / eta[k]
        bend = inverse / (1 + w[k, 0])
        root[0, 0, k] = inverse * w[k, 0]
        for i in range(1, len(root)):
            root[0, i, k] = root[i, 0, k] = -inverse * w[k, i]
            for j in range(1, len(root)):
                root[i, j, k] = bend * w[k, i] * w[k, j]
            root[i, i, k] += inverse


@compiled
def _write_edges(w: Array, eta: Array, edges: Array, weights: Array) -> None:
    """A boost stretches one edge of the cone, and shrinks the opposite one as much."""
    for k in range(len(w)):
        speed = sqrt(_tails_product(w[k], w[k]) + 1e-300)
        stretch = 2 * speed * (w[k, 0] + speed)  # less 1
        weights[0, k] = stretch / (eta[k] * eta[k])
        weights[1, k] = -weights[0, k] / (1 + stretch)
        edges[0, 0, k] = edges[1, 0, k] = sqrt(0.5)
        for i in range(1, w.shape[1]):
            edges[1, i, k] = sqrt(0.5) * w[k, i] / speed
            edges[0, i, k] = -edges[1, i, k]


@compiled
def _unscale_twice(firsts: Array, w: Array, eta: Array, ds: Array, product: Array) -> None:
    for k in range(len(firsts)):
        rows = slice(firsts[k], firsts[k] + w.shape[1])
        _boost(w[k], -1.0, 1 / eta[k], ds[rows], product[rows])
        _boost(w[k], -1.0, 1 / eta[k], product[rows], product[rows])


@compiled
def _add_centring(
    firsts: Array,
    w: Array,
    eta: Array,
    s: Array,
    z: Array,
    mu: float,
    ds: Array,
    dz: Array,
    target: Array,
    space: Array,
) -> None:
    """W⁻¹x, where λ ∘ x = μe − W⁻¹ds ∘ W dz."""
    lam, x, v = space[0], space[1], space[2]
    for k in range(len(firsts)):
        rows = slice(firsts[k], firsts[k] + len(x))
        _boost(w[k], 1.0, eta[k], z[rows], lam)
        _boost(w[k], 1.0, eta[k], dz[rows], v)
        _boost(w[k], -1.0, 1 / eta[k], ds[rows], x)
        head = mu - x[0] * v[0] - _tails_product(x, v)
        for i in range(1, len(x)):
            x[i] = -(x[0] * v[i] + v[0] * x[i])
        x[0] = (lam[0] * head - _tails_product(lam, x)) / (_size(s[rows]) * _size(z[rows]))
        for i in range(1, len(x)):
            x[i] = (x[i] - x[0] * lam[i]) / lam[0]
        _boost(w[k], -1.0, 1 / eta[k], x, x)
        for i in range(len(x)):
            target[firsts[k] + i] += x[i]


@compiled
def _fastest_approach(firsts: Array, length: int, points: Array, steps: Array) -> float:
    """1 over the longest step. It is read off after the boost that takes the point to the cone's axis."""
    fastest = 0.0
    for k in range(len(firsts)):
        point, step = points[firsts[k] : firsts[k] + length], steps[firsts[k] : firsts[k] + length]
        inverse = 1 / _size(point)
        along = inverse * _tails_product(point, step)
        shift = inverse * (step[0] - along / (1 + inverse * point[0]))
        squares = 0.0
        for i in range(1, length):
            across = step[i] - shift * point[i]
            squares += across * across
        rate = inverse * (sqrt(squares) - (inverse * point[0] * step[0] - along))
        if rate > fastest:
            fastest = rate
    return fastest


@compiled
def _tails_product(u: Array, v: Array) -> float:
    total = 0.0
    for i in range(1, len(u)):
        total += u[i] * v[i]
    return total


@compiled
def _size(v: Array) -> float:
    """√(v₀² − ‖v₁‖²)"""
    tail = sqrt(_tails_product(v, v))
    return sqrt((v[0] - tail) * (v[0] + tail))


@compiled
def _boost(w: Array, sign: float, factor: float, v: Array, turned: Array) -> None:
    """A multiple of the hyperbolic rotation that takes the cone's axis to w; with sign −1, of its inverse."""
    along = sign * _tails_product(w, v)
    shift = sign * (v[0] + along / (1 + w[0]))
    turned[0] = factor * (w[0] * v[0] + along)
    for i in range(1, len(v)):
        turned[i] = factor * (v[i] + shift * w[i])
