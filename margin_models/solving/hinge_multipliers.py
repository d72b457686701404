"""The multipliers of the hinge at w = 0, for C = 1.

Then b = ±1 puts all of the heavier class on the hinge's kink, where a row's α may be anything up to its
weight. So w = 0 is optimal if some choice leaves no more of Σ α y x than the penalty's own kinks can hold.
"""

from contextlib import suppress

import cvxpy as cp
import numpy as np
from scipy import sparse

from ..linalg.arrays import Array, Matrix, column_range, scale_columns, scale_rows
from ..linalg.kinks import Kinks
from ..problem.losses import Hinge
from ..problem.training_set import TrainingSet
from ..utils.library_warnings import recorded_warnings
from ..utils.panics import Panic, panics_as_errors

_ACCURACY = {"tol_feas": 1e-13, "tol_gap_abs": 1e-12, "tol_gap_rel": 1e-12}


def null_intercepts(data: TrainingSet) -> tuple[float, float]:
    """The interval of the best b. It is from −1 to 1 where the classes weigh the same."""
    if not data.intercept:
        return 0.0, 0.0
    return Hinge().best_intercepts(np.zeros(len(data.y)), data.y, data.weights)


def rows_on_the_kink(data: TrainingSet) -> Array:
    return data.y == sum(null_intercepts(data)) / 2


def completed_multipliers(data: TrainingSet, proposed: Array) -> Array:
    """The rows on the kink get a multiple of what was proposed, and the others have no choice."""
    on_the_kink = rows_on_the_kink(data)
    alpha = data.weights.astype(float)
    chosen = np.maximum(proposed[on_the_kink], 0)
    needed = alpha[~on_the_kink].sum()
    alpha[on_the_kink] = np.minimum(chosen * (needed / (chosen.sum() or 1)), alpha[on_the_kink])
    return alpha


def least_pressing_multipliers(data: TrainingSet, X: Matrix, kinks: Kinks, seconds: float) -> Array | None:
    """Those that keep w = 0 up to the greatest C. The columns of X are in the order of the `kinks`."""
    on_the_kink = rows_on_the_kink(data)
    masses = data.weights / data.weights.sum()
    signed = scale_rows(masses * data.y, X)
    low, high = column_range(signed)
    reach = np.maximum(high, -low)
    heights = kinks.spread(kinks.heights)
    has_a_kink = heights > 0
    steepest = (reach[has_a_kink] / heights[has_a_kink]).max(initial=0) or 1
    units = np.where(has_a_kink, steepest * heights, np.where(reach > 0, reach, 1))
    signed = sparse.csr_array(scale_columns(signed, 1 / units))

    shares = cp.Variable(np.count_nonzero(on_the_kink))
    pressure = cp.Variable(nonneg=True)
    v = signed[on_the_kink].T @ shares + signed[~on_the_kink].sum(axis=0)
    balance = len(masses) * (masses[on_the_kink] @ shares - masses[~on_the_kink].sum())
    constraints = [shares >= 0, shares <= 1, balance == 0]
    if not has_a_kink.all():
        constraints.append(v[~has_a_kink] == 0)
    for size in np.unique(kinks.sizes[kinks.heights > 0]):
        starts = kinks.bounds[:-1][(kinks.sizes == size) & (kinks.heights > 0)]
        lengths = cp.abs(v[starts]) if size == 1 else cp.norm(v[starts[:, None] + np.arange(size)], 2, axis=1)
        constraints.append(lengths <= pressure)
    with suppress(cp.SolverError, Panic), recorded_warnings(), panics_as_errors():
        cp.Problem(cp.Minimize(pressure), constraints).solve(cp.CLARABEL, time_limit=seconds, **_ACCURACY)
    if shares.value is None:
        return None
    proposed = data.weights.astype(float)
    proposed[on_the_kink] *= shares.value
    return completed_multipliers(data, proposed)
