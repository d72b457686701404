"""Inequalities and second-order cones, in Nesterov and Todd's scaling.

The formulas are those of Vandenberghe, "The CVXOPT linear and quadratic cone program solvers" (2010).
"""

import numpy as np

from ...linalg.arrays import Array
from .cone_program import Batch, ConeHessian, inner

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
        self.inverse_s = 1 / s
        self.z = z
        return ConeHessian(z * self.inverse_s)

    def centring(self, mu: float, ds: Array, dz: Array) -> Array:
        return (mu - ds * dz) * self.inverse_s

    def longest_step(self, ds: Array, dz: Array, most: float) -> float:
        return 1 / max(-(ds * self.inverse_s).min(), -(dz / self.z).min(), 1 / most)


class SecondOrder(Batch):
    """H = W⁻², where W z = W⁻¹s = λ."""

    def __init__(self, rows: Array) -> None:
        super().__init__(rows)
        self.length, self.count = rows.shape
        self.has_root = self.length <= _LONGEST_WITH_A_ROOT
        # A long cone's barrier counts as much as its rows would, or theirs would press the point against it.
        self.weight = 1 if self.has_root else self.length
        self.degree = self.count * self.weight

    def centre(self) -> Array:
        return np.eye(self.length, 1) * np.sqrt(self.weight)

    def scale(self, s: Array, z: Array) -> ConeHessian:
        self.s_size = _size(s)
        self.z_size = _size(z)
        self.s_unit = s / self.s_size
        self.z_unit = z / self.z_size
        gamma = np.sqrt((1 + inner(self.s_unit, self.z_unit)) / 2)
        self.w = (self.s_unit + _reflected(self.z_unit)) / (2 * gamma)
        self.eta = np.sqrt(self.s_size / self.z_size)
        self.lam = self.eta * _boost(self.w, z)
        self.back = _reflected(self.w)
        return self._as_a_root() if self.has_root else self._as_low_rank()

    def _as_a_root(self) -> ConeHessian:
        head, tail = self.back[0], self.back[1:]
        root = np.empty((self.length, *self.back.shape))
        root[0] = self.back
        root[:, 0] = self.back
        root[1:, 1:] = tail[:, None] * (tail / (1 + head)) + np.eye(self.length - 1)[:, :, None]
        return ConeHessian(root=root / self.eta)

    def _as_low_rank(self) -> ConeHessian:
        """A boost stretches one edge of the cone, and shrinks the opposite one as much."""
        speed = np.maximum(np.linalg.norm(self.back[1:], axis=0), 1e-150)
        stretch = 2 * speed * (self.back[0] + speed)  # less 1
        edge = np.vstack([np.ones(self.count), self.back[1:] / speed]) / np.sqrt(2)
        weights = np.array([stretch, -stretch / (1 + stretch)]) / self.eta**2
        return ConeHessian(1 / self.eta**2, np.array([edge, _reflected(edge)]), weights)

    def times(self, ds: Array) -> Array:
        return self._unscaled(self._unscaled(ds))

    def _unscaled(self, v: Array) -> Array:
        """W⁻¹v"""
        return _boost(self.back, v) / self.eta

    def centring(self, mu: float, ds: Array, dz: Array) -> Array:
        u = self._unscaled(ds)
        v = self.eta * _boost(self.w, dz)
        wanted = -(u[0] * v + v[0] * u)
        wanted[0] = self.weight * mu - inner(u, v)
        # Solve λ ∘ x = wanted.
        first = inner(_reflected(self.lam), wanted) / (self.s_size * self.z_size)
        x = (wanted - first * self.lam) / self.lam[0]
        x[0] = first
        return self._unscaled(x)

    def longest_step(self, ds: Array, dz: Array, most: float) -> float:
        rates = [
            _rate_of_approach(self.s_unit, ds / self.s_size),
            _rate_of_approach(self.z_unit, dz / self.z_size),
        ]
        return 1 / max(*rates, 1 / most)


def _size(v: Array) -> Array:
    """√(v₀² − ‖v₁‖²)"""
    tail = np.sqrt(inner(v[1:], v[1:]))
    return np.sqrt((v[0] - tail) * (v[0] + tail))


def _reflected(v: Array) -> Array:
    mirrored = -v
    mirrored[0] = v[0]
    return mirrored


def _boost(w: Array, v: Array) -> Array:
    """The hyperbolic rotation that takes the cone's axis to w, whose size is 1."""
    along = inner(w[1:], v[1:])
    turned = v + w * (v[0] + along / (1 + w[0]))
    turned[0] = w[0] * v[0] + along
    return turned


def _rate_of_approach(unit: Array, step: Array) -> float:
    """1 over the longest step from a point of size 1."""
    from_the_axis = _boost(_reflected(unit), step)
    return float((np.sqrt(inner(from_the_axis[1:], from_the_axis[1:])) - from_the_axis[0]).max())
