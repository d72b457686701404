"""An upper bound from the classifier and a lower bound from the multipliers, each rounded the safe way."""

import math
from dataclasses import replace

from ..losses import Hard, Logistic, Loss, MarginLoss
from ..numerics.arrays import EPS, Array
from ..spaces import Space
from ..strength import Strength
from ..structure import Structure
from .assessment import Assessment, Candidate
from .multipliers import balanced_without_penalty, dual_bound, newton_corrected

# The rounding of a sum over rows, relative to the sum.
_SUMMATION = 16 * EPS
# Rows this close to the margin may be lifted onto it: a huge λ makes a loss of their last bits.
_HAIR = 1e-7
# Where ln C exceeds the least margin by this much, objective / λ is too large to work with.
_OVERFLOWING = 150


def assess(
    structure: Structure,
    space: Space,
    strength: Strength,
    candidate: Candidate,
    tol: float,
    complete: bool = True,
) -> Assessment:
    """Bound the optimum from both sides. `complete` first gives the candidate its best b and scale."""
    data = structure.data
    loss = structure.loss(strength, data.weights)
    scores = space.scores(candidate.u)
    logistic = isinstance(loss, Logistic)
    if isinstance(loss, Logistic) and loss.log_C > _OVERFLOWING:
        b = Hard(strength, data.weights).best_intercepts(scores, data.y, 0)[0] if data.intercept else 0.0
        if loss.log_C - (data.y * (scores + b)).min() > _OVERFLOWING:
            return _without_penalty(structure, space, strength, candidate, scores, complete)

    primal = _primal(structure, space, loss, candidate, scores, complete)
    assert primal.margins is not None
    alpha, lower = candidate.alpha, None
    smooth = logistic or (isinstance(loss, MarginLoss) and loss.softened)
    if logistic or (smooth and alpha is None):
        alpha = loss.pull(primal.margins)[0]
    if alpha is not None:
        alpha, lower = dual_bound(data, space, loss, alpha)
    if logistic and lower is not None and lower < (1 - tol) * primal.upper < math.inf:
        corrected = dual_bound(data, space, loss, newton_corrected(data, space, loss, primal))
        alpha, lower = corrected if corrected[1] > lower else (alpha, lower)
    if structure.unit_norm and alpha is not None and math.isfinite(primal.upper):
        alpha = alpha / math.sqrt(primal.upper)
    lower = None if lower is None else lower * (1 - _SUMMATION)
    assessment = replace(primal, alpha=alpha, lower=lower, per_lambda=logistic)

    if logistic and not assessment.within(tol) and primal.norm**2 <= tol * primal.upper:
        # The penalty is negligible, so the optimum at λ = 0, which lies below this one, is a close bound.
        plain = _without_penalty(structure, space, strength, candidate, scores, complete)
        return plain if plain.within(tol) else assessment
    return assessment


def _primal(
    structure: Structure, space: Space, loss: Loss, candidate: Candidate, scores: Array, complete: bool
) -> Assessment:
    y, intercept = structure.data.y, structure.data.intercept
    low = high = candidate.b if intercept else 0.0
    if intercept and complete:
        low, high = loss.best_intercepts(scores, y, candidate.b)
    b = (low + high) / 2
    error = space.score_error(candidate.u) + EPS * abs(b)
    norm_squared = space.norm_above(candidate.u, scores)

    def scaled(scale: float) -> Assessment:
        u, caller_b = _representable(space, scale * candidate.u, scale * b)
        margins = y * (scale * scores + space.offset(u, caller_b, 1))
        certain = margins - scale * error
        if structure.hard:
            least = float(certain.min())
            upper = norm_squared * (scale / least) ** 2 if least > 0 else math.inf
        else:
            upper = scale**2 * norm_squared + 2 * loss.cost(certain)
        radius = scale * (high - low) / 2
        norm = scale * math.sqrt(max(space.inner(candidate.u, candidate.u, scores), 0))
        interval = (caller_b - radius, caller_b + radius)
        return Assessment(u, caller_b, upper * (1 + _SUMMATION), None, norm, margins, b_interval=interval)

    plain = scaled(1.0)
    assert plain.margins is not None
    if not complete or not isinstance(loss, MarginLoss) or not math.isfinite(plain.upper):
        return plain
    if structure.hard:
        return scaled(1 / plain.norm if structure.unit_norm else 1 / float(plain.margins.min()))
    slip = abs(space.offset(plain.u, plain.b, 1) - b)
    certain = y * (scores + b) - 2 * error - 4 * EPS - (slip and math.ulp(plain.b) / 8)
    least = float(certain.min(where=certain > 1 - _HAIR, initial=1.0))
    return plain if least == 1 else min(plain, scaled(1 / least), key=lambda option: option.upper)


def _representable(space: Space, u: Array, b: float) -> tuple[Array, float]:
    """The classifier in the caller's units.

    With a column near 1e9 the caller's b is so large that rounding it shifts every margin. Among
    neighbours of w in its last bits, one has a b that happens to round well.
    """
    caller_b = space.offset(u, b, -1)
    if abs(space.offset(u, caller_b, 1) - b) <= 1e-10 + EPS * abs(b):
        return u, caller_b
    neighbours = [(v := u * (1 + step * EPS), space.offset(v, b, -1)) for step in range(64)]
    return min(neighbours, key=lambda pair: abs(space.offset(pair[0], pair[1], 1) - b))


def _without_penalty(
    structure: Structure,
    space: Space,
    strength: Strength,
    candidate: Candidate,
    scores: Array,
    complete: bool,
) -> Assessment:
    """Logistic regression in the units of its loss, bounded below by its optimum at λ = 0."""
    loss = Logistic(Strength(1.0, 0.5, 0.0, weighs_penalty=True), structure.data.weights)
    primal = _primal(structure, space, loss, candidate, scores, complete)
    assert primal.margins is not None
    error = space.score_error(primal.u) + EPS * abs(primal.b)
    penalty = strength.lam * space.norm_above(primal.u, scores)
    upper = max((2 * loss.cost(primal.margins - error) + penalty) * (1 + _SUMMATION), 1e-300)
    alpha = balanced_without_penalty(structure, loss, primal.margins) if structure.linear else None
    if alpha is None:
        return replace(primal, upper=upper, lower=None if strength.unpenalised else 0.0)
    return replace(primal, upper=upper, lower=min(2 * loss.gain(alpha) * (1 - _SUMMATION), upper))
