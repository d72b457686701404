"""The two sides of Fenchel's inequality, each rounded the safe way. Both are twice those of `Problem`."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..linalg.arrays import EPS, Array, Intercept, summed_sizes
from ..linalg.rounding import ROUNDOFF, UNDERFLOW, total
from ..problem.features import Features
from ..problem.labelling import Shortfall
from ..problem.problem import Problem
from ..problem.risk import Risk
from .assessment import Assessment, Candidate, no_allowance

# The relative error of one term of a penalty or of its conjugate, with that of its factor.
_PENALTY_ROUNDING = 16 * ROUNDOFF
# Rows this close to the margin may be lifted onto it: a huge λ makes a loss of their last bits.
_HAIR = 1e-7
# A unit of the multinomial's flow is worth no more entropy than 1 − ln p, and p is a double.
_WORTH_OF_A_FLOW = 750


def _sum_above(terms: Array, rounding: float) -> float:
    value, error = total(terms.ravel())
    return value + error + rounding * abs(value) + UNDERFLOW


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
    features = problem.features
    labelling = problem.labelling
    scores, score_error = bounded_scores
    low, high = _intercepts(problem, risk, candidate, scores, improve)
    b = (low + high) / 2
    entries, entry_error = features.entries(candidate.u, scores, score_error)
    error = labelling.margin_errors(score_error + 8 * ROUNDOFF * (abs(b) + np.abs(scores)))
    safe_entries = entries + entry_error
    lost_to_underflow = UNDERFLOW * summed_sizes(risk.C_per_row)
    unscaled_norm = math.sqrt(np.vdot(entries, entries))

    def objective(scale: float, entries: Array, margins: Array) -> float:
        if risk.loss.is_constraint:  # Any separator stands for the multiple of it that has margin 1.
            least = float(margins.min())
            if not least > 0:
                return math.inf
            return 2 * _sum_above(problem.penalty.value(entries * (scale / least)), _PENALTY_ROUNDING)
        if _costs_nothing(problem, candidate.u, margins):
            return 0.0
        penalty = _sum_above(problem.penalty.value(scale * entries), _PENALTY_ROUNDING)
        losses = _sum_above(risk.values(margins), risk.loss.rounding)
        return 2 * (penalty_weight * penalty + losses + lost_to_underflow)

    def scaled(scale: float) -> Assessment:
        u, caller_b, stretch = _representable(features, candidate.u, b, scale)
        margins = labelling.margins(stretch * scores + features.offset(u, caller_b, 1))
        upper = objective(stretch, safe_entries, margins - stretch * error)

        def allowance() -> float:
            """By convexity, rounding can have lowered the objective no more than it can have raised it."""
            return 2 * (upper - objective(stretch, entries, margins)) + 8 * risk.loss.rounding * upper

        norm = stretch * unscaled_norm
        radius = stretch * (high - low) / 2
        interval = (caller_b - radius, caller_b + radius) if u.ndim == 1 else None
        return Assessment(candidate, u, caller_b, norm, upper, None, allowance, margins, b_interval=interval)

    as_given = scaled(1.0)
    assert as_given.margins is not None
    if not improve or not risk.loss.has_quadratic_dual or not math.isfinite(as_given.upper):
        return as_given
    if risk.loss.is_constraint:
        return scaled(1 / as_given.norm if unit_norm else 1 / float(as_given.margins.min()))
    b_is_rounded = features.offset(as_given.u, as_given.b, 1) != b
    b_error = math.ulp(as_given.b) / 8 if b_is_rounded else 0.0
    certain = labelling.margins(scores + b) - 2 * error - 4 * EPS - b_error
    least = float(certain.min(where=certain > 1 - _HAIR, initial=1.0))
    if least == 1:
        return as_given
    return min(as_given, scaled(1 / least), key=lambda option: option.upper)


def _intercepts(
    problem: Problem, risk: Risk, candidate: Candidate, scores: Array, improve: bool
) -> tuple[Any, Any]:
    """The ends of an interval of b for the centred rows. In the caller's units, many classes' sum to zero."""
    if not problem.data.intercept:
        none = np.zeros(scores.shape[1]) if scores.ndim > 1 else 0.0
        return none, none
    b = candidate.b - problem.labelling.shared(problem.features.offset(candidate.u, candidate.b, -1))
    return problem.labelling.best_intercepts(risk, scores, b) if improve else (b, b)


def _costs_nothing(problem: Problem, u: Array, margins: Array) -> bool:
    """Whether unpenalised features alone put every row beyond a hinge. Nothing is rounded then."""
    free = problem.penalty.free
    if len(free) == 0 or not problem.loss.has_quadratic_dual:
        return False
    return bool(margins.min() >= 1) and not np.delete(u, free).any()


class _Multiple(NamedTuple):
    u: Array
    b: Intercept  # in the caller's units
    stretch: float


def _representable(features: Features, u: Array, b: Intercept, scale: float) -> _Multiple:
    """A multiple of the classifier, as near to `scale` as can be.

    With a column near 1e9 the caller's b is so large that rounding it shifts every margin. Among
    multiples that differ in their last bits, one has a b that happens to round well.
    """
    if not features.is_shifted:
        return _Multiple(scale * u, scale * b, scale)

    def multiple(last_bits: int) -> _Multiple:
        stretch = scale * (1 + last_bits * EPS)
        return _Multiple(stretch * u, features.offset(stretch * u, scale * b, -1), stretch)

    def slip(option: _Multiple) -> float:
        return float(np.max(np.abs(features.offset(option.u, option.b, 1) - scale * b)))

    first = multiple(0)
    if slip(first) <= 1e-10 + EPS * scale * np.max(np.abs(b)):
        return first
    return min(map(multiple, range(64)), key=slip)


def feasible(problem: Problem, alpha: Array) -> Array:
    """Clip to the conjugate's domain, then shrink the heavier classes until Σ αy = 0, to rounding."""
    risk = problem.risk
    labelling = problem.labelling
    alpha = labelling.clipped(alpha * (alpha > 1e-290 * risk.C_for(alpha)), risk.upper_bound)
    return labelling.balanced(alpha) if problem.data.intercept else alpha


class DualPoint(NamedTuple):
    alpha: Array
    lower: float  # No optimum is below 0, so this is not either.
    find_allowance: Callable[[], float] = no_allowance


def gain_below(risk: Risk, alpha: Array, slips: Array | float, mass_per_row: Array) -> float:
    """A bound on −Σ C loss*(−α/C), for multipliers that may be smaller by the fraction `slips`.

    That gain is concave and 0 at 0, so it loses no more than the same fraction.
    """
    conjugates = risk.conjugates(alpha)
    lost = summed_sizes((slips + risk.loss.rounding) * (np.abs(conjugates) + mass_per_row))
    return -(_sum_above(conjugates, risk.loss.rounding) + lost)


def least_gain(risk: Risk, alpha: Array, slips: Array, mass_per_row: Array) -> float:
    """As `gain_below`, but closer where slips are large: a row's only multiplier does worst at an end."""
    if alpha.ndim > 1:
        return gain_below(risk, alpha, slips, mass_per_row)
    low = (1 - slips - EPS) * alpha
    worst = np.where(risk.conjugates(low) > risk.conjugates(alpha), low, alpha)
    return gain_below(risk, worst, 2 * risk.loss.rounding, mass_per_row)


def lower_bound(problem: Problem, alpha: Array, shortfall: Shortfall, accurately: bool) -> DualPoint:
    """The dual objective at the best multiple of α, which is within `shortfall` of being feasible."""
    features = problem.features
    penalty = problem.penalty
    mass_per_row = problem.labelling.totals(alpha)
    # A coefficient is a sum of a row's multipliers, and α will be scaled.
    slip = shortfall.slip + (3 + alpha.size // len(alpha)) * ROUNDOFF
    entries, entry_error = features.combined_entries(problem.labelling.coefficients(alpha), slip, accurately)
    if shortfall.stray:
        entry_error = entry_error + shortfall.stray * np.reshape(features.longest, (-1, 1))

    def dual(entries: Array, shortfall: Shortfall, scale: float) -> float:
        gain = gain_below(problem.risk, scale * alpha, shortfall.slip, scale * mass_per_row)
        conjugate = _sum_above(penalty.conjugate((1 + EPS) * scale * entries), _PENALTY_ROUNDING)
        return max(2 * (gain - _WORTH_OF_A_FLOW * shortfall.stray - conjugate), 0.0)

    def best_multiple(entries: Array, shortfall: Shortfall) -> tuple[float, float]:
        if problem.loss.is_constraint:
            mass = float(alpha.sum())
            scales = [mass / (float(entries @ entries) or mass)]
        elif not penalty.term.kink:
            scales = [1.0]
        else:  # A small enough multiple makes the penalty's conjugate vanish.
            absorbed = penalty.absorbed_multiple(entries) * (1 - 8 * EPS)
            scales = [1.0, absorbed] if 0 < absorbed < 1 else [1.0]
        return max((dual(entries, shortfall, scale), scale) for scale in scales)

    lower, scale = best_multiple(entries + entry_error, Shortfall(slip, shortfall.stray))

    def allowance() -> float:
        without_rounding = best_multiple(entries, Shortfall())[0]
        return 2 * max(without_rounding - lower, 0.0) + 16 * problem.loss.rounding * lower

    return DualPoint(scale * alpha, lower, allowance)
