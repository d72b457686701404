"""A lower bound on the risk alone. Without a penalty to absorb it, the dual needs Σ α y x = 0 exactly."""

import numpy as np

from ..numerics.arrays import EPS, Array
from ..problem.features import LinearFeatures, Poll
from ..problem.problem import Problem, Risk
from .bounds import EVALUATION, sum_above
from .witnesses import SignedRows


def unpenalised_bound(problem: Problem, risk: Risk, margins: Array, poll: Poll) -> float | None:
    """Twice a bound on the least risk, from the multipliers of these margins.

    At λ = 0 they must be positive on every row, which by Stiemke's theorem also proves that a minimiser
    exists. Otherwise the rows that are receding may have none.
    """
    alpha = risk.multipliers(margins)[0]
    if not isinstance(problem.features, LinearFeatures) or not 0 < alpha.max() < np.inf:
        return None
    signed, every_row = (
        SignedRows.of(problem.features.X, problem.data, problem.data.uncertainty),
        np.arange(len(alpha)),
    )
    choices = [every_row]
    if not problem.regularisation.unpenalised and alpha.min() <= 1e-11 * alpha.max():
        choices.insert(0, np.flatnonzero(alpha > 1e-11 * alpha.max()))
    for rows in choices:
        part = risk.take(rows)
        inside = np.clip(alpha[rows], 1e-100 * part.C_per_row, (1 - 1e-12) * part.upper_bound)
        # Near a Newton step's weights, but less where a multiplier is all but at a bound.
        room = inside * (1 - inside / part.upper_bound)
        if proof := signed.balanced(rows, inside, room * np.minimum(1e9 * room / room.max(), 1), poll):
            radius = proof[1] + 4 * EPS * np.abs(proof[0])
            low, high = proof[0] - radius, proof[0] + radius
            if np.all(low > 0) and np.all(high <= part.upper_bound):
                conjugates = np.maximum(part.conjugates(low), part.conjugates(high))  # They are convex.
                return -2 * (sum_above(conjugates) + EVALUATION * float(high.sum()))
    return None
