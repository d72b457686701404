"""Exponential and power cones, with Dahl and Andersen's scaling and corrector (2022).

Both bound one entry t by a concave function φ(p, q) of the other two, and have the barrier
f = −Σ log(φ ± t) − c₁ log p − c₂ log q. Since φ is homogeneous, its curvature is −κ (dp/p − dq/q)².

The work is done in coordinates in which the barrier's Hessian LᵀL is the identity. There every vector has an
ordinary size, however near the boundary the point is.
"""

from abc import abstractmethod

import numpy as np

from ...linalg.arrays import Array
from .cone_program import Batch, ConeHessian, inner

_BACKTRACK = 0.9
_MOST_BACKTRACKS = 120
# Nearer to the central path than this, the second secant equation is only rounding.
_CENTRAL = 1e-7


class _Nonsymmetric(Batch):
    """Its vectors have the rows (t, p, q)."""

    has_root = True
    signs: tuple[int, ...]  # of t, in the barrier's terms
    log_weights: tuple[Array | float, Array | float]  # c₁ and c₂
    kappa_exponents: tuple[Array | float, Array | float]  # of p and q

    def __init__(self, rows: Array) -> None:
        super().__init__(rows)
        self.degree = rows.size

    @abstractmethod
    def _mean(self, p: Array, q: Array) -> tuple[Array, Array, Array, Array]:
        """φ, p ∂φ/∂p, q ∂φ/∂q and κ."""

    @abstractmethod
    def _shadow(self, z: Array) -> Array:
        """The s at which −∇f(s) = z. A rough one will do."""

    @abstractmethod
    def _holds(self, s: Array, z: Array, cones: Array | slice) -> Array:
        """Whether s is inside each of these cones, and z inside its dual."""

    def scale(self, s: Array, z: Array) -> ConeHessian:
        self.s, self.z = s, z
        self._factor_the_hessian()
        s_hat = self._forward(s)
        z_hat = self._dual_forward(z)
        mu = inner(s, z) / 3
        # Besides H s = z, H takes the deviation of s from the central path to that of z.
        s_off = s_hat - mu * self._forward(self._shadow(z))
        z_off = z_hat - mu * s_hat
        product = inner(s_off, z_off)
        central = np.flatnonzero(~(product > _CENTRAL * mu))
        if len(central):
            across = _cross(s_hat[:, central], _least_axis(s_hat[:, central]))
            s_off[:, central] = across
            z_off[:, central] = mu[central] * across
            product[central] = mu[central] * inner(across, across)
        normal = _cross(s_hat, s_off)
        self.root = np.empty((3, *s.shape))
        self.root[0] = z / np.sqrt(3 * mu)
        self.root[1] = self._dual_back(z_off / np.sqrt(product))
        self.root[2] = self._dual_back(normal * np.sqrt(mu / inner(normal, normal)))
        self.minus_gradient = self._dual_back(s_hat)
        return ConeHessian(root=self.root)

    def _factor_the_hessian(self) -> None:
        """L is triangular in dt, m = a + b and δ = a − b, where a = dp/p and b = dq/q."""
        t, p, q = self.s
        mean, self.by_p, self.by_q, self.kappa = self._mean(p, q)
        self.inverse_p, self.inverse_q = 1 / p, 1 / q
        self.inverse_gaps = [1 / (mean + sign * t) for sign in self.signs]
        squares = [gap * gap for gap in self.inverse_gaps]
        of_t = sum(squares)
        self.t_scale = np.sqrt(of_t)
        self.t_tilt = sum(sign * square for sign, square in zip(self.signs, squares, strict=True)) / of_t
        # dφ = by_m × m + by_delta × δ
        self.by_m = mean / 2
        self.by_delta = (self.by_p - self.by_q) / 2
        of_mean = 4 * squares[0] * squares[1] / of_t if len(squares) == 2 else 0.0
        first, second = self.log_weights
        mm = of_mean * self.by_m**2 + (first + second) / 4
        m_delta = of_mean * self.by_m * self.by_delta + (first - second) / 4
        # The determinant of those terms, in a form that does not cancel.
        determinant = (of_mean * (first * self.by_q**2 + second * self.by_p**2) + first * second) / 4
        self.m_scale = np.sqrt(mm)
        self.m_tilt = m_delta / mm
        self.delta_scale = np.sqrt(determinant / mm + self.kappa * sum(self.inverse_gaps))

    def _forward(self, v: Array) -> Array:
        """L v"""
        a, b = v[1] * self.inverse_p, v[2] * self.inverse_q
        delta = a - b
        return np.array(
            [
                self.t_scale * (v[0] + self.t_tilt * (self.by_p * a + self.by_q * b)),
                self.m_scale * (a + b + self.m_tilt * delta),
                self.delta_scale * delta,
            ]
        )

    def _back(self, v: Array) -> tuple[Array, Array, Array]:
        """L⁻¹v, as dt, a and b."""
        delta = v[2] / self.delta_scale
        m = v[1] / self.m_scale - self.m_tilt * delta
        dt = v[0] / self.t_scale - self.t_tilt * (self.by_m * m + self.by_delta * delta)
        return dt, (m + delta) / 2, (m - delta) / 2

    def _dual_forward(self, v: Array) -> Array:
        """L⁻ᵀv"""
        tilted = self.t_tilt * v[0]
        of_a = v[1] * self.s[1] - tilted * self.by_p
        of_b = v[2] * self.s[2] - tilted * self.by_q
        of_m = (of_a + of_b) / 2
        of_delta = (of_a - of_b) / 2 - self.m_tilt * of_m
        return np.array([v[0] / self.t_scale, of_m / self.m_scale, of_delta / self.delta_scale])

    def _dual_back(self, v: Array) -> Array:
        """Lᵀv"""
        of_t = self.t_scale * v[0]
        of_m = self.m_scale * v[1]
        of_delta = self.delta_scale * v[2] + self.m_tilt * of_m
        tilted = self.t_tilt * of_t
        return np.array(
            [
                of_t,
                (tilted * self.by_p + of_m + of_delta) * self.inverse_p,
                (tilted * self.by_q + of_m - of_delta) * self.inverse_q,
            ]
        )

    def times(self, ds: Array) -> Array:
        return np.einsum("ijc,ic->jc", self.root, np.einsum("ijc,jc->ic", self.root, ds))

    def centring(self, mu: float, ds: Array, dz: Array) -> Array:
        u = ds[0], ds[1] * self.inverse_p, ds[2] * self.inverse_q
        return mu * self.minus_gradient + self._third_derivative(u, self._back(self._dual_forward(dz))) / 2

    def _third_derivative(self, u: tuple[Array, Array, Array], v: tuple[Array, Array, Array]) -> Array:
        """∇³f[u, v], where each is given as dt, a and b."""
        u_t, u_a, u_b = u
        v_t, v_a, v_b = v
        u_mean = self.by_p * u_a + self.by_q * u_b
        v_mean = self.by_p * v_a + self.by_q * v_b
        u_delta = u_a - u_b
        v_delta = v_a - v_b
        bend = self.kappa * u_delta * v_delta
        of_t = 0
        of_mean = 0
        of_delta = 0
        for sign, inverse in zip(self.signs, self.inverse_gaps, strict=True):
            u_gap = (u_mean + sign * u_t) * inverse
            v_gap = (v_mean + sign * v_t) * inverse
            of_gap = -(2 * u_gap * v_gap + bend * inverse) * inverse
            of_t = of_t + sign * of_gap
            of_mean = of_mean + of_gap
            of_delta = of_delta - self.kappa * inverse * (u_gap * v_delta + v_gap * u_delta)
        inverses = sum(self.inverse_gaps)
        first, second = self.log_weights
        # The curvature itself changes with p and q.
        of_a = bend * self.kappa_exponents[0] - self.kappa * (u_a * v_delta + v_a * u_delta)
        of_b = bend * self.kappa_exponents[1] + self.kappa * (u_b * v_delta + v_b * u_delta)
        of_a = inverses * of_a + of_mean * self.by_p + of_delta - 2 * first * u_a * v_a
        of_b = inverses * of_b + of_mean * self.by_q - of_delta - 2 * second * u_b * v_b
        return np.array([of_t, of_a * self.inverse_p, of_b * self.inverse_q])

    def longest_step(self, ds: Array, dz: Array, most: float) -> float:
        """Only the cones that the last trial left are tried again."""
        outside = np.flatnonzero(~self._holds(self.s + most * ds, self.z + most * dz, slice(None)))
        start = np.concatenate([self.s.take(outside, axis=1), self.z.take(outside, axis=1)])
        change = np.concatenate([ds.take(outside, axis=1), dz.take(outside, axis=1)])
        for _ in range(_MOST_BACKTRACKS):
            if len(outside) == 0:
                return most
            most *= _BACKTRACK
            trial = start + most * change
            still = np.flatnonzero(~self._holds(trial[:3], trial[3:], outside))
            if 2 * len(still) <= len(outside):  # Otherwise the copies would cost more than they save.
                outside = outside[still]
                start = start.take(still, axis=1)
                change = change.take(still, axis=1)
        return 0.0


class Exponential(_Nonsymmetric):
    """t ≤ p log(q/p)"""

    signs = (-1,)
    log_weights = (1.0, 1.0)
    kappa_exponents = (1.0, 0.0)

    def centre(self) -> Array:
        return np.array([[-0.827838399065679], [0.805102001584795], [1.290927709856958]])

    def _mean(self, p: Array, q: Array) -> tuple[Array, Array, Array, Array]:
        mean = p * np.log(q / p)
        return mean, mean - p, p, p

    def _shadow(self, z: Array) -> Array:
        u, v, w = z
        room = 1 - v / u - np.log(-u / w)
        # Newton's method for r + log(1 + r) = room.
        r = room - np.log1p(room / 2)
        for _ in range(2):
            logarithm = np.log1p(r)
            r = (r + (room - logarithm) * (1 + r)) / (2 + r)
        p = -1 / (u * r)
        q = (1 - u * p) / w
        return np.array([(3 - v * p - w * q) / u, p, q])

    def _holds(self, s: Array, z: Array, cones: Array | slice) -> Array:
        t, p, q = s
        u, v, w = z
        return (p > 0) & (u < 0) & (t < p * np.log(q / p)) & (v - u > u * np.log(-w / u))


class Power(_Nonsymmetric):
    """|t| ≤ p^α q^β, where β = 1 − α"""

    signs = (-1, 1)

    def __init__(self, rows: Array, alpha: Array) -> None:
        super().__init__(rows)
        self.alpha, self.beta = alpha, 1 - alpha
        self.log_weights = (self.beta, self.alpha)
        self.kappa_exponents = (self.alpha, self.beta)

    def centre(self) -> Array:
        return np.sqrt([0 * self.alpha, 1 + self.alpha, 1 + self.beta])

    def _mean(self, p: Array, q: Array) -> tuple[Array, Array, Array, Array]:
        mean = q * (p / q) ** self.alpha
        return mean, self.alpha * mean, self.beta * mean, self.alpha * self.beta * mean

    def _shadow(self, z: Array) -> Array:
        w, u, v = z
        alpha = self.alpha
        beta = self.beta
        room = alpha * np.log(u / alpha) + beta * np.log(v / beta) - np.log(np.abs(w) + 1e-300)
        room = 2 * np.minimum(room, 30)
        # Newton's method in log(1 + r), where r = (φ² − t²)/t².
        first = (1 + alpha) / (2 * alpha)
        second = (1 + beta) / (2 * beta)
        logarithm = room / 2
        for _ in range(4):
            r = np.expm1(logarithm)
            value = 2 * (alpha * np.log1p(first * r) + beta * np.log1p(second * r)) - logarithm
            slope = (1 + r) * ((1 + alpha) / (1 + first * r) + (1 + beta) / (1 + second * r)) - 1
            logarithm = np.maximum(logarithm + (room - value) / slope, logarithm / 4)
        inverse = 1 / np.expm1(logarithm)
        p = (2 * alpha * inverse + 1 + alpha) / u
        q = (2 * beta * inverse + 1 + beta) / v
        return np.array([-w / 2 * (q * (p / q) ** alpha) ** 2 / (1 + inverse), p, q])

    def _holds(self, s: Array, z: Array, cones: Array | slice) -> Array:
        t, p, q = s
        w, u, v = z
        alpha = self.alpha[cones]
        u, v = u / alpha, v / (1 - alpha)
        return (np.abs(t) < q * (p / q) ** alpha) & (np.abs(w) < v * (u / v) ** alpha)


def _cross(u: Array, v: Array) -> Array:
    return np.array([u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]])


def _least_axis(v: Array) -> Array:
    """For each column, the axis that is furthest from it."""
    return np.eye(3)[:, np.abs(v).argmin(axis=0)]
