"""A lower bound on the risk alone. Without a penalty, the dual needs Σ α y x = 0."""

import numpy as np

from ..numerics.arrays import Array
from ..problem.features import LinearFeatures, Poll
from ..problem.problem import Problem, Risk
from .bounds import sum_above


def unpenalised_bound(problem: Problem, risk: Risk, margins: Array, poll: Poll) -> float | None:
    data, features = problem.data, problem.features
    if not isinstance(features, LinearFeatures):
        return None
    alpha, curvature = risk.multipliers(margins)
    # A curvature so large that the penalty in the Newton system counts for nothing.
    huge = 1e30 / max(float(features.reach[features.reach > 0].min(initial=1.0)) ** 2, 1e-200)
    for _ in range(6):
        alpha = np.where(alpha > 1e-11 * alpha.max(), np.minimum(alpha, risk.upper_bound), 0)
        residual, rows = features.combine(alpha * data.y), np.flatnonzero(alpha * curvature)
        balanced = not data.intercept or abs(alpha @ data.y) <= 1e-13 * alpha.sum()
        if balanced and np.all(np.abs(residual) <= 1e-13 * (abs(features.X).T @ alpha)):
            return -2 * sum_above(risk.conjugates(alpha))
        d, d_b = features.newton_system(rows, huge * curvature[rows], data.intercept, poll)(
            residual, alpha @ data.y
        )
        alpha = alpha - huge * curvature * (alpha > 0) * data.y * (features.scores(d) + d_b)
    return None
