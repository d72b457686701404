"""Exponential and power cones, with Dahl and Andersen's scaling and corrector (2022).

Both bound one entry t by a concave function φ(p, q) of the other two, and have the barrier
f = −Σ log(φ ± t) − c₁ log p − c₂ log q. Since φ is homogeneous, its curvature is −κ (dp/p − dq/q)².

    power          |t| ≤ p^α q^β, where β = 1 − α
    exponential     t  ≤ p log(q/p). It is their limit as α nears 1, and α = 1 stands for it.

The work is done in coordinates in which the barrier's Hessian LᵀL is the identity. There every vector has an
ordinary size, however near the boundary the point is.
"""

from math import expm1, log, log1p, sqrt
from typing import NamedTuple

import numpy as np

from ...linalg.arrays import Array
from ...linalg.compiled import compiled
from .cone_program import Batch, ConeHessian

Triple = tuple[float, float, float]

EXPONENTIAL = 1.0
_EXPONENTIAL_CENTRE = np.array([[-0.827838399065679], [0.805102001584795], [1.290927709856958]])
# A step is cut by its own length, within these. A short one must leave room, or the next is shorter still.
_FINEST_CUT = 0.98
_COARSEST_CUT = 0.9
_SHORTEST_STEP = 3e-6
# Nearer to the central path than this, the second secant equation is only rounding.
_CENTRAL = 1e-7


class Nonsymmetric(Batch):
    """Its rows are those of (t, p, q)."""

    rows: Array
    has_root = True

    def __init__(self, rows: Array, alpha: Array) -> None:
        super().__init__(rows)
        self.degree = rows.size
        self.alpha = alpha

    def centre(self) -> Array:
        of_powers = np.sqrt([0 * self.alpha, 1 + self.alpha, 2 - self.alpha])
        return np.where(self.alpha == EXPONENTIAL, _EXPONENTIAL_CENTRE, of_powers)

    def scale(self, s: Array, z: Array) -> ConeHessian:
        self.s, self.z = s, z
        self.root = np.empty((3, 3, len(self.alpha)))
        _write_roots(self.rows, self.alpha, s, z, self.root)
        return ConeHessian(root=self.root)

    def multiply(self, ds: Array, product: Array) -> None:
        _multiply(self.rows, self.root, ds, product)

    def add_centring(self, mu: float, ds: Array, dz: Array, target: Array) -> None:
        _add_centring(self.rows, self.alpha, self.s, mu, ds, dz, target)

    def longest_step(self, ds: Array, dz: Array, most: float) -> float:
        return _backtracked(self.rows, self.alpha, self.s, self.z, ds, dz, most)


@compiled
def _write_roots(rows: Array, alpha: Array, all_s: Array, all_z: Array, root: Array) -> None:
    for k in range(len(alpha)):
        s, z = _of_cone(all_s, rows, k), _of_cone(all_z, rows, k)
        f = _barrier_at(s, alpha[k])
        s_hat = _forward(f, s)
        mu = _dot(s, z) / 3
        shadow = _exponential_shadow(z) if alpha[k] == EXPONENTIAL else _power_shadow(z, alpha[k])
        # Besides H s = z, H takes the deviation of s from the central path to that of z.
        s_off = _moved(s_hat, -mu, _forward(f, shadow))
        z_off = _moved(_dual_forward(f, z), -mu, s_hat)
        if not _dot(s_off, z_off) > _CENTRAL * mu:
            s_off = _perpendicular(s_hat)
            z_off = mu * s_off[0], mu * s_off[1], mu * s_off[2]
        normal = _cross(s_hat, s_off)
        second, third = _dual_back(f, z_off), _dual_back(f, normal)
        sizes = 1 / sqrt(3 * mu), 1 / sqrt(_dot(s_off, z_off)), sqrt(mu / _dot(normal, normal))
        for j in range(3):
            root[0, j, k] = sizes[0] * z[j]
            root[1, j, k] = sizes[1] * second[j]
            root[2, j, k] = sizes[2] * third[j]


@compiled
def _multiply(rows: Array, root: Array, ds: Array, product: Array) -> None:
    for k in range(rows.shape[1]):
        step = _of_cone(ds, rows, k)
        total = 0.0, 0.0, 0.0
        for i in range(3):
            row = root[i, 0, k], root[i, 1, k], root[i, 2, k]
            total = _moved(total, _dot(row, step), row)
        product[rows[0, k]], product[rows[1, k]], product[rows[2, k]] = total


@compiled
def _add_centring(
    rows: Array, alpha: Array, all_s: Array, mu: float, ds: Array, dz: Array, target: Array
) -> None:
    for k in range(len(alpha)):
        s = _of_cone(all_s, rows, k)
        f = _barrier_at(s, alpha[k])
        dt, dp, dq = _of_cone(ds, rows, k)
        dual_step = _back(f, _dual_forward(f, _of_cone(dz, rows, k)))
        bend = _third_derivative(f, (dt, dp / f.p, dq / f.q), dual_step)
        minus_gradient = _dual_back(f, _forward(f, s))
        for j in range(3):
            target[rows[j, k]] += mu * minus_gradient[j] + bend[j] / 2


@compiled
def _backtracked(rows: Array, alpha: Array, s: Array, z: Array, ds: Array, dz: Array, most: float) -> float:
    """A cone is convex, so those that allowed a longer step need not be tried again."""
    for k in range(len(alpha)):
        while not _are_inside(
            _moved(_of_cone(s, rows, k), most, _of_cone(ds, rows, k)),
            _moved(_of_cone(z, rows, k), most, _of_cone(dz, rows, k)),
            alpha[k],
        ):
            most *= min(max(most, _COARSEST_CUT), _FINEST_CUT)
            if not most > _SHORTEST_STEP:
                return 0.0
    return most


@compiled
def _are_inside(s: Triple, z: Triple, alpha: float) -> bool:
    """Whether s is inside the cone, and z inside its dual."""
    t, p, q = s
    u, v, w = z
    if alpha == EXPONENTIAL:
        return p > 0 and u < 0 and t < p * log(q / p) and v - u > u * log(-w / u)
    v, w = v / alpha, w / (1 - alpha)
    return abs(t) < q * (p / q) ** alpha and abs(u) < w * (v / w) ** alpha


class _Barrier(NamedTuple):
    """At one point. L is triangular in dt, m = a + b and δ = a − b, where a = dp/p and b = dq/q."""

    p: float
    q: float
    alpha: float
    c1: float  # c₂ is α
    by_p: float  # p ∂φ/∂p
    by_q: float
    kappa: float
    inverse_gaps: tuple[float, float]  # of φ − t and φ + t. An exponential cone has 0 for the second.
    t_scale: float
    t_tilt: float
    m_scale: float
    m_tilt: float
    delta_scale: float


@compiled
def _barrier_at(s: Triple, alpha: float) -> _Barrier:
    t, p, q = s
    if alpha == EXPONENTIAL:
        mean = p * log(q / p)
        c1, by_p, by_q, kappa, below = 1.0, mean - p, p, p, 0.0
    else:
        mean = q * (p / q) ** alpha
        c1 = 1 - alpha
        by_p, by_q, kappa, below = alpha * mean, c1 * mean, alpha * c1 * mean, 1 / (mean + t)
    above = 1 / (mean - t)
    of_t = above * above + below * below
    t_tilt = (below * below - above * above) / of_t
    # A quarter of the weight that is left on dφ, which is (φ m + (by_p − by_q) δ)/2.
    of_mean = above * above * below * below / of_t
    mm = of_mean * mean * mean + (c1 + alpha) / 4
    m_delta = of_mean * mean * (by_p - by_q) + (c1 - alpha) / 4
    # The determinant of those terms, in a form that does not cancel.
    determinant = of_mean * (c1 * by_q * by_q + alpha * by_p * by_p) + c1 * alpha / 4
    delta_scale = sqrt(determinant / mm + kappa * (above + below))
    gaps = above, below
    return _Barrier(
        p, q, alpha, c1, by_p, by_q, kappa, gaps, sqrt(of_t), t_tilt, sqrt(mm), m_delta / mm, delta_scale
    )


@compiled
def _forward(f: _Barrier, v: Triple) -> Triple:
    """L v"""
    a, b = v[1] / f.p, v[2] / f.q
    return (
        f.t_scale * (v[0] + f.t_tilt * (f.by_p * a + f.by_q * b)),
        f.m_scale * (a + b + f.m_tilt * (a - b)),
        f.delta_scale * (a - b),
    )


@compiled
def _back(f: _Barrier, v: Triple) -> Triple:
    """L⁻¹v, as dt, a and b."""
    delta = v[2] / f.delta_scale
    m = v[1] / f.m_scale - f.m_tilt * delta
    a, b = (m + delta) / 2, (m - delta) / 2
    return v[0] / f.t_scale - f.t_tilt * (f.by_p * a + f.by_q * b), a, b


@compiled
def _dual_forward(f: _Barrier, v: Triple) -> Triple:
    """L⁻ᵀv"""
    tilted = f.t_tilt * v[0]
    of_a = v[1] * f.p - tilted * f.by_p
    of_b = v[2] * f.q - tilted * f.by_q
    of_m = (of_a + of_b) / 2
    of_delta = (of_a - of_b) / 2 - f.m_tilt * of_m
    return v[0] / f.t_scale, of_m / f.m_scale, of_delta / f.delta_scale


@compiled
def _dual_back(f: _Barrier, v: Triple) -> Triple:
    """Lᵀv"""
    of_t = f.t_scale * v[0]
    of_m = f.m_scale * v[1]
    of_delta = f.delta_scale * v[2] + f.m_tilt * of_m
    tilted = f.t_tilt * of_t
    return of_t, (tilted * f.by_p + of_m + of_delta) / f.p, (tilted * f.by_q + of_m - of_delta) / f.q


@compiled
def _third_derivative(f: _Barrier, u: Triple, v: Triple) -> Triple:
    """∇³f[u, v], where each is given as dt, a and b."""
    u_t, u_a, u_b = u
    v_t, v_a, v_b = v
    u_mean = f.by_p * u_a + f.by_q * u_b
    v_mean = f.by_p * v_a + f.by_q * v_b
    u_delta = u_a - u_b
    v_delta = v_a - v_b
    bend = f.kappa * u_delta * v_delta
    of_t = of_mean = of_delta = 0.0
    for side in range(2):
        sign, inverse = 2 * side - 1, f.inverse_gaps[side]
        u_gap = (u_mean + sign * u_t) * inverse
        v_gap = (v_mean + sign * v_t) * inverse
        of_gap = -(2 * u_gap * v_gap + bend * inverse) * inverse
        of_t += sign * of_gap
        of_mean += of_gap
        of_delta -= f.kappa * inverse * (u_gap * v_delta + v_gap * u_delta)
    inverses = f.inverse_gaps[0] + f.inverse_gaps[1]
    # The curvature itself changes with p and q.
    of_a = bend * f.alpha - f.kappa * (u_a * v_delta + v_a * u_delta)
    of_b = bend * (1 - f.alpha) + f.kappa * (u_b * v_delta + v_b * u_delta)
    of_a = inverses * of_a + of_mean * f.by_p + of_delta - 2 * f.c1 * u_a * v_a
    of_b = inverses * of_b + of_mean * f.by_q - of_delta - 2 * f.alpha * u_b * v_b
    return of_t, of_a / f.p, of_b / f.q


@compiled
def _exponential_shadow(z: Triple) -> Triple:
    """The s at which −∇f(s) = z. A rough one will do."""
    u, v, w = z
    room = 1 - v / u - log(-u / w)
    # Newton's method for r + log(1 + r) = room.
    r = room - log1p(room / 2)
    for _ in range(2):
        r = (r + (room - log1p(r)) * (1 + r)) / (2 + r)
    p = -1 / (u * r)
    q = (1 - u * p) / w
    return (3 - v * p - w * q) / u, p, q


@compiled
def _power_shadow(z: Triple, alpha: float) -> Triple:
    w, u, v = z
    beta = 1 - alpha
    room = 2 * min(alpha * log(u / alpha) + beta * log(v / beta) - log(abs(w) + 1e-300), 30.0)
    # Newton's method in log(1 + r), where r = (φ² − t²)/t².
    first = (1 + alpha) / (2 * alpha)
    second = (1 + beta) / (2 * beta)
    logarithm = room / 2
    for _ in range(4):
        r = expm1(logarithm)
        value = 2 * (alpha * log1p(first * r) + beta * log1p(second * r)) - logarithm
        slope = (1 + r) * ((1 + alpha) / (1 + first * r) + (1 + beta) / (1 + second * r)) - 1
        logarithm = max(logarithm + (room - value) / slope, logarithm / 4)
    inverse = 1 / expm1(logarithm)
    p = (2 * alpha * inverse + 1 + alpha) / u
    q = (2 * beta * inverse + 1 + beta) / v
    mean = q * (p / q) ** alpha
    return -w / 2 * mean * mean / (1 + inverse), p, q


@compiled
def _of_cone(v: Array, rows: Array, k: int) -> Triple:
    return v[rows[0, k]], v[rows[1, k]], v[rows[2, k]]


@compiled
def _moved(v: Triple, length: float, step: Triple) -> Triple:
    return v[0] + length * step[0], v[1] + length * step[1], v[2] + length * step[2]


@compiled
def _dot(u: Triple, v: Triple) -> float:
    return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]


@compiled
def _cross(u: Triple, v: Triple) -> Triple:
    return u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]


@compiled
def _perpendicular(v: Triple) -> Triple:
    """It is made from the largest entry, so it is not short."""
    return (-v[1], v[0], 0.0) if abs(v[0]) > abs(v[2]) else (0.0, -v[2], v[1])
