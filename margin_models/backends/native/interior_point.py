"""The hinge with an L1 part, where thousands of weights are not zero: Mehrotra's predictor-corrector method
(1992).

Newton's method meets the kinks of such a linear program a few at a time. This takes some 30 steps whatever
their number. With w = p − q, the variables x = (p, q, ξ, s) ≥ 0 have y(Xw + b) + ξ − s = 1, whose multipliers
are
α.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from ...numerics.arrays import Array, scale_columns
from ...numerics.newton_systems import on_columns
from ...problem.features import LinearFeatures
from ...problem.problem import Risk
from ..monitor import Monitor
from .lagrangian import State, finish, rounds
from .newton import Subproblem

_MOST_STEPS = 80
_FEWEST_COLUMNS, _MOST_COLUMNS = 300, 12_000
# From this gap on, the multipliers show which features the working set lacks.
_TELLING_GAP = 0.3
# This proximal term on every variable keeps the last Newton systems within double precision.
_PROXIMAL = 1e-6
_REFINEMENTS = 4


def solve_in_the_interior(problem: Subproblem, risk: Risk, start: State, monitor: Monitor) -> State:
    """Returns a state for the augmented Lagrangian method, in case no offer was good enough."""
    *_, state = start, *itertools.islice(rounds(problem, risk, start, monitor), 2)
    if (
        monitor.offer(state.candidate)
        or not _FEWEST_COLUMNS <= np.count_nonzero(state.point.u) <= _MOST_COLUMNS
    ):
        return state
    for w, b, alpha, gap in _iterates(problem, risk, np.flatnonzero(state.point.u), monitor):
        if gap <= 100 * monitor.tol:
            state = State.resuming(problem.point(w, b), alpha, risk)
            if monitor.offer(finish(problem, risk, state, monitor).candidate):
                break
    return state


def _iterates(
    problem: Subproblem, risk: Risk, columns: Array, monitor: Monitor
) -> Iterator[tuple[Array, float, Array, float]]:
    """w, b and α, with the entries that tend to a bound put on it; and the relative gap."""
    whole, y, r, n, k = problem.features, problem.y, problem.l1_ratio, problem.features.n, len(columns)
    assert isinstance(whole, LinearFeatures)
    C = risk.C_per_row

    def times(x: Array) -> Array:
        p, q, slack, surplus = np.split(x, cuts)
        return y * features.scores(p - q) + slack - surplus

    def transposed(alpha: Array) -> Array:
        v = features.combine(alpha * y)
        return np.r_[v, -v, alpha, -alpha]

    z = np.r_[np.full(2 * k, r), C / 2, C / 2]
    x, b, alpha = np.r_[np.full(2 * k, C.mean() / r), np.full(2 * n, 2.0)], 0.0, C / 2
    for _ in range(_MOST_STEPS):
        monitor.iterate()
        features, k = whole.take_columns(columns), len(columns)
        cuts = [k, 2 * k, 2 * k + n]
        cost, curvature = (
            np.r_[np.full(2 * k, r), C, np.zeros(n)],
            np.r_[np.full(2 * k, 1 - r), np.zeros(2 * n)],
        )
        D = 1 / (curvature + z / x + _PROXIMAL)
        Dp, Dq, D_slack, D_surplus = np.split(D, cuts)
        root, h = np.sqrt(Dp + Dq), 1 / (D_slack + D_surplus + _PROXIMAL / C)
        system = on_columns(
            scale_columns(features.X, root).sorted_indices(), np.arange(n), h, problem.intercept
        )
        gradient, shortfall = cost + curvature * x - transposed(alpha), 1 - times(x) - y * b
        target = np.zeros(len(x))
        for predicting in (True, False):
            dx, d_alpha, d_b = D * (target / x - gradient), np.zeros(n), 0.0
            for _ in range(1 if predicting else _REFINEMENTS):
                wanted = shortfall - times(dx) - y * d_b
                imbalance = float((h * wanted + alpha + d_alpha) @ y) * problem.intercept
                u, more_b = system(root * features.combine(h * wanted * y), imbalance)
                more = h * (wanted - y * (features.scores(root * u) + more_b))
                dx, d_alpha, d_b = dx + D * transposed(more), d_alpha + more, d_b + more_b
            dz = (target - z * dx) / x - z
            primal, dual = (
                0.995 / max(float((-change / now).max()), 0.995) for now, change in ((x, dx), (z, dz))
            )
            if predicting:
                reached = (x + primal * dx) @ (z + dual * dz) / (x @ z)
                target = reached**3 * (x @ z) / len(x) - dx * dz
        if max(primal, dual) < 0.01:  # Rounding has taken over.
            return
        primal, dual = (primal, dual) if r == 1 else [min(primal, dual)] * 2
        x, b, z, alpha = x + primal * dx, b + primal * d_b, z + dual * dz, alpha + dual * d_alpha
        # Of a variable and its multiplier, the smaller tends to zero.
        p, q, slack, surplus = np.split(x * (x > z), cuts)
        gap, wanted = float(x @ z / (cost @ x)), np.abs(whole.combine(alpha * y))
        yield np.bincount(columns, p - q, whole.size), b, np.where(slack > 0, C, alpha * (surplus == 0)), gap
        wanted[columns] = 0
        if gap <= _TELLING_GAP:  # Features enter on the central path, before they are needed.
            entering = np.flatnonzero(wanted > (0.7 if gap > 1e-3 else 1) * r)
            places, mean = np.repeat([k, 2 * k], len(entering)), float(x @ z) / len(x)
            x, z, columns = np.insert(x, places, mean / r), np.insert(z, places, r), np.r_[columns, entering]
