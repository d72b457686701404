"""With no penalty to absorb it, the dual needs Σ α y x = 0 exactly: on an unpenalised feature, as for b."""

import numpy as np

from ..linalg.arrays import EPS, Array
from ..problem.features import Poll
from ..problem.labelling import Labelling
from ..problem.risk import Risk
from .witnesses import SignedRows

# A multiplier at its ceiling moves this much less than one halfway there. What passes it, all pay for.
_LEAST_HEADROOM = 1e-9
# Below this share of the greatest, a multiplier's room falls with its square, which keeps it positive.
_FAINT = 1e-9
_MOST_CORRECTIONS = 3


def exactly_balanced(
    signed: SignedRows, risk: Risk, labelling: Labelling, alpha: Array, poll: Poll, *, may_drop_rows: bool
) -> tuple[Array, Array] | None:
    """Multipliers near α in the conjugate's domain, and a slip for each row. None if there is no proof.

    Some that give Σ α v = 0 exactly are smaller than those, by at most that fraction of each. Unless rows are
    dropped, they are positive wherever α is.
    """
    alpha = labelling.clipped(alpha, risk.upper_bound)
    for _ in range(_MOST_CORRECTIONS if may_drop_rows else 1):
        used = np.flatnonzero(alpha > 0)
        if len(used) == 0:
            return None
        # These are near a Newton step's weights.
        headroom = np.maximum(1 - labelling.totals(alpha) / risk.upper_bound, _LEAST_HEADROOM)
        room = (headroom * alpha.T).T.take(used)
        room *= np.minimum(room / (_FAINT * room.max()), 1)
        proof = signed.balanced(used, alpha.take(used), room, poll)
        if proof is None:
            return None
        centre, radius = proof
        radius = radius + 4 * EPS * np.abs(centre)
        is_positive = centre > radius
        alpha = np.zeros(alpha.shape)
        alpha.put(used, np.where(is_positive, centre + radius, 0))
        if is_positive.all():
            slips = np.zeros(alpha.shape)
            slips.put(used, 2 * radius / (centre + radius) + 4 * EPS)
            # The equations hold for every multiple of their solution.
            excess = max(float((labelling.totals(alpha) / risk.upper_bound).max()), 1.0)
            return alpha * ((1 - 2 * EPS) / excess), slips.reshape(len(alpha), -1).max(axis=1)
    return None


def on_every_row(risk: Risk, alpha: Array) -> Array:
    """Multipliers that balance and are all positive show, by Stiemke's theorem, that a minimiser exists."""
    return np.maximum(alpha, 1e-100 * risk.C_for(alpha)) * risk.loss.counted
