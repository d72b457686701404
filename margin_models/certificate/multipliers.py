"""Making multipliers feasible, which is all that a lower bound needs of them."""

import numpy as np

from ..losses import Hard, Loss
from ..numerics.arrays import Array
from ..spaces import Space
from ..structure import Structure
from ..training import TrainingSet
from .assessment import Assessment

# A sum counts as zero when it is this small beside its terms.
TO_ROUNDING = 1e-13


def feasible(data: TrainingSet, loss: Loss, alpha: Array) -> Array:
    """Clip to the box, then shrink the heavier class until Σ αy = 0."""
    alpha = np.minimum(np.maximum(alpha, 0), loss.cap)
    if not data.intercept:
        return alpha
    positive = data.y > 0
    plus, minus = float((alpha * positive).sum()), float((alpha * ~positive).sum())
    if plus == minus:
        return alpha
    return alpha * np.where(positive == (plus > minus), min(plus, minus) / max(plus, minus), 1)


def dual_bound(data: TrainingSet, space: Space, loss: Loss, alpha: Array) -> tuple[Array, float]:
    """Feasible multipliers, and their dual objective 2 Σ gain − ‖Σ α y x‖². No optimum is below zero."""
    alpha = feasible(data, loss, alpha)
    gain = loss.gain(alpha)
    if not gain > 0:
        return alpha, 0.0
    if isinstance(loss, Hard):  # The best multiple of α has a closed form.
        norm = space.combination_norm_above(alpha * data.y, scale=0.0)
        return (alpha * (gain / norm), gain * (gain / norm)) if norm > 0 else (alpha, 0.0)
    return alpha, max(2 * gain - space.combination_norm_above(alpha * data.y, scale=gain), 0.0)


def newton_corrected(data: TrainingSet, space: Space, loss: Loss, primal: Assessment) -> Array:
    """The multipliers that one Newton step from this classifier predicts.

    Those at the classifier itself give a gap of ‖gradient‖², which for unscaled data or a small penalty
    is far above its true distance from the optimum.
    """
    assert primal.margins is not None
    alpha, curvature = loss.pull(primal.margins)
    return alpha - _newton_change(data, space, curvature, space.combine(alpha * data.y) - primal.u, alpha)


def _newton_change(data: TrainingSet, space: Space, curvature: Array, residual: Array, alpha: Array) -> Array:
    rows = np.flatnonzero(curvature > 1e-200)
    if len(rows) == 0:
        return np.zeros(space.n)
    d, d_b = space.newton_system(rows, curvature[rows], data.intercept, int)(residual, float(alpha @ data.y))
    return curvature * data.y * (space.scores(d) + d_b)


def balanced_without_penalty(structure: Structure, loss: Loss, margins: Array) -> Array | None:
    """The multipliers of these margins, projected onto Σ α y x = 0; None if that fails."""
    data, space = structure.data, structure.features
    alpha, curvature = loss.pull(margins)
    sizes = abs(space.X).T
    # A curvature so large that the penalty in the Newton system counts for nothing.
    huge = 1e30 / max(float(space.reach[space.reach > 0].min(initial=1.0)) ** 2, 1e-200)
    for _ in range(6):
        # Rows that a receding direction separates must have no multiplier at all.
        alpha = np.where(alpha > 1e-11 * alpha.max(), np.minimum(alpha, loss.cap), 0)
        residual = space.combine(alpha * data.y)
        balanced = not data.intercept or abs(alpha @ data.y) <= TO_ROUNDING * alpha.sum()
        if balanced and np.all(np.abs(residual) <= TO_ROUNDING * (sizes @ alpha)):
            return alpha
        alpha = alpha - _newton_change(data, space, huge * curvature * (alpha > 0), residual, alpha)
    return None
