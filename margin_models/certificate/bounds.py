"""The two sides of Fenchel's inequality, each rounded the safe way. Both are twice those of `Problem`."""

import math

import numpy as np

from ..numerics.arrays import EPS, Array
from ..numerics.rounding import ROUNDOFF, UNDERFLOW, total
from ..problem.features import Features
from ..problem.problem import Problem, Risk
from .assessment import Assessment, Candidate

# The relative error of one term of a loss, a penalty or a conjugate, with that of its C.
EVALUATION = 16 * ROUNDOFF
# Rows this close to the margin may be lifted onto it: a huge λ makes a loss of their last bits.
_HAIR = 1e-7


def sum_above(terms: Array) -> float:
    value, error = total(terms)
    return value + error + EVALUATION * abs(value) + UNDERFLOW


def upper_bound(
    problem: Problem,
    risk: Risk,
    penalty_weight: float,
    candidate: Candidate,
    bounded_scores: tuple[Array, Array | float],
    improve: bool,
    unit_norm: bool = False,
) -> Assessment:
    """The objective of a classifier. `improve` first gives it its best b, and lifts it onto the margin."""
    features, y, (scores, error) = problem.features, problem.data.y, bounded_scores
    low = high = candidate.b * problem.data.intercept
    if problem.data.intercept and improve:
        low, high = risk.best_intercepts(scores, y, candidate.b)
    b = (low + high) / 2
    entries, entry_error = features.entries(candidate.u, scores, error)
    error = error + 8 * ROUNDOFF * (abs(b) + np.abs(scores))

    def objective(scale: float, entries: Array, margins: Array) -> float:
        if risk.loss.is_constraint:  # Any separator stands for the multiple of it that has margin 1.
            least = float(margins.min())
            return 2 * sum_above(problem.penalty.value(entries * (scale / least))) if least > 0 else math.inf
        penalty = penalty_weight * sum_above(problem.penalty.value(scale * entries))
        return 2 * (penalty + sum_above(risk.values(margins)) + UNDERFLOW * float(risk.C_per_row.sum()))

    def scaled(scale: float) -> Assessment:
        u, caller_b, stretch = _representable(features, candidate.u, b, scale)
        margins = y * (stretch * scores + features.offset(u, caller_b, 1))
        upper = objective(stretch, entries + entry_error, margins - stretch * error)
        # By convexity, rounding can have lowered the objective no more than it can have raised it.
        allowance = 2 * (upper - objective(stretch, entries, margins)) + 128 * ROUNDOFF * upper
        radius, norm = stretch * (high - low) / 2, stretch * float(np.linalg.norm(entries))
        interval = (caller_b - radius, caller_b + radius)
        return Assessment(candidate, u, caller_b, norm, upper, None, allowance, margins, b_interval=interval)

    plain = scaled(1.0)
    assert plain.margins is not None
    if not improve or risk.loss.dual_curvature is None or not math.isfinite(plain.upper):
        return plain
    if risk.loss.is_constraint:
        return scaled(1 / plain.norm if unit_norm else 1 / float(plain.margins.min()))
    slip = abs(features.offset(plain.u, plain.b, 1) - b)
    certain = y * (scores + b) - 2 * error - 4 * EPS - (slip and math.ulp(plain.b) / 8)
    least = float(certain.min(where=certain > 1 - _HAIR, initial=1.0))
    return plain if least == 1 else min(plain, scaled(1 / least), key=lambda option: option.upper)


def _representable(features: Features, u: Array, b: float, scale: float) -> tuple[Array, float, float]:
    """A multiple of the classifier in the caller's units, and the multiple.

    With a column near 1e9 the caller's b is so large that rounding it shifts every margin. Among
    multiples that differ in their last bits, one has a b that happens to round well.
    """

    def multiple(step: int) -> tuple[float, tuple[Array, float, float]]:
        stretch = scale * (1 + step * EPS)
        caller_b = features.offset(v := stretch * u, scale * b, -1)
        return abs(features.offset(v, caller_b, 1) - scale * b), (v, caller_b, stretch)

    slip, first = multiple(0)
    return (
        first
        if slip <= 1e-10 + EPS * abs(scale * b)
        else min(map(multiple, range(64)), key=lambda m: m[0])[1]
    )


def feasible(problem: Problem, alpha: Array) -> Array:
    """Clip to the box, then shrink the heavier class until Σ αy = 0, to rounding."""
    risk, positive = problem.risk, problem.data.y > 0
    alpha = np.minimum(alpha, risk.upper_bound) * (alpha > 1e-290 * risk.C_per_row)
    plus, minus = total(alpha * positive)[0], total(alpha * ~positive)[0]
    if not problem.data.intercept or plus == minus:
        return alpha
    return alpha * np.where(positive == (plus > minus), min(plus, minus) / max(plus, minus), 1)


def lower_bound(problem: Problem, alpha: Array, accurately: bool) -> tuple[Array, float, float]:
    """Feasible multipliers, their dual objective, and its allowance for rounding. No optimum is below 0."""
    alpha = feasible(problem, alpha)
    mass, signed = float(alpha.sum()), alpha * problem.data.y
    if not 0 < mass < math.inf or len(problem.penalty.free):
        return alpha, 0.0, 0.0
    # The bound is that of multipliers with Σ αy = 0 exactly, which are smaller by at most the fraction
    # `slip`.
    imbalance, error = (math.fsum(signed.tolist()), 0.0) if accurately else total(signed)
    slip = 2.1 * (abs(imbalance) + error) / mass * problem.data.intercept + 4 * ROUNDOFF
    entries, entry_error = problem.features.combined_entries(signed, slip, accurately)

    def dual(entries: Array, slip: float, scale: float) -> tuple[float, float]:
        conjugates = problem.risk.conjugates(scale * alpha)
        # −ℓ* is concave and 0 at 0, so shrinking α by a fraction loses no more than that fraction of it.
        lost = (slip + EVALUATION) * (float(np.abs(conjugates).sum()) + scale * mass)
        penalty = sum_above(problem.penalty.conjugate((1 + EPS) * scale * entries))
        return max(-2 * (sum_above(conjugates) + lost + penalty), 0.0), scale

    def best_multiple(entries: Array, slip: float) -> tuple[float, float]:
        if problem.loss.is_constraint:
            return dual(entries, slip, mass / (float(entries @ entries) or mass))
        # With an L1 part, a small enough multiple makes the penalty's conjugate vanish.
        within = problem.penalty.absorbed_multiple(entries) * (1 - 4 * EPS)
        return max(dual(entries, slip, scale) for scale in (1.0, within) if 0 < scale <= 1)

    (lower, scale), (plain, _) = best_multiple(entries + entry_error, slip), best_multiple(entries, 0.0)
    return scale * alpha, lower, 2 * max(plain - lower, 0.0) + 256 * ROUNDOFF * lower
