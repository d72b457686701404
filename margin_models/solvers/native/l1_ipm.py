"""The hinge with thousands of weights off their kinks, by Mehrotra's predictor-corrector method (1992).

Newton's method meets the kinks of such a linear program a few at a time. This takes some 30 steps whatever
their number. With w = p − q, the variables x = (p, q, ξ, s) ≥ 0 have y(Xw + b) + ξ − s = 1. The multipliers
of those equations are α, and the multipliers of x ≥ 0 are z.
"""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...certificate.assessment import Candidate
from ...linalg.arrays import Array, scale_columns
from ...linalg.newton_systems import on_columns
from ...problem.features import LinearFeatures
from ...problem.penalty_sum import PenaltySum
from ...problem.risk import Risk
from ..monitor import Monitor, offering_at_last
from .augmented_lagrangian import rounds
from .crossover import crossover
from .newton import Subproblem
from .primal_dual import State

_MOST_STEPS = 80
_FEWEST_COLUMNS = 300
_MOST_COLUMNS = 12_000
# From this gap on, the multipliers show which features the working set lacks.
_TELLING_GAP = 0.3
# Proximal terms keep the last Newton systems within double precision. A weight's grows with its column's
# squared length. Those of ξ and s are slight, since they hold back a long row's margin, which has far to go.
_PROXIMAL = 1e-6
_PROXIMAL_PER_SQUARE = 1e-8
_PROXIMAL_OF_ROWS = 1e-10
_REFINEMENTS = 4
_TO_THE_BOUNDARY = 0.995


def suits_interior_point(penalty: PenaltySum) -> bool:
    """Whether every weight has a kink of its own, at which it can be split into p and q."""
    return penalty.term.kink > 0 and not penalty.groups and len(penalty.free) == 0


def solve_by_interior_point(problem: Subproblem, risk: Risk, start: State, monitor: Monitor) -> State:
    """Returns a state for the augmented Lagrangian method, in case no offer was good enough."""
    first_rounds = list(itertools.islice(rounds(problem, risk, start, monitor), 2))
    state = first_rounds[-1] if first_rounds else start
    columns = np.flatnonzero(state.point.u)
    if monitor.offer(state.candidate) or not _FEWEST_COLUMNS <= len(columns) <= _MOST_COLUMNS:
        return state
    method = _PredictorCorrector(problem, risk, columns)
    with offering_at_last(monitor, lambda: method.candidate):
        for _ in range(_MOST_STEPS):
            monitor.iterate()
            if not method.step():
                break
            if method.gap <= 100 * monitor.tol:
                state = method.rounded()
                if monitor.offer(crossover(problem, risk, state, monitor)):
                    break
                # Where the optimum is a whole face, as with repeated columns, no crossover may find a point.
                if method.gap <= monitor.tol and monitor.offer(method.candidate):
                    break
            if method.gap <= _TELLING_GAP:
                method.admit_features()
    return state


class _Direction(NamedTuple):
    x: Array
    z: Array
    alpha: Array
    b: float


@dataclass(eq=False)
class _PredictorCorrector:
    problem: Subproblem
    risk: Risk
    columns: Array  # the working set

    def __post_init__(self) -> None:
        assert isinstance(self.problem.features, LinearFeatures)
        self.features = self.problem.features
        self.heights = self.problem.penalty.kinks((self.features.size,))[1].heights
        C = self.risk.C_per_row
        heights = np.tile(self.heights[self.columns], 2)
        self.x = np.r_[C.mean() / heights, np.full(2 * len(C), 2.0)]
        self.z = np.r_[heights, C / 2, C / 2]
        self.alpha = C / 2
        self.b = 0.0
        self.gap = 1.0

    def _split(self, values: Array) -> list[Array]:
        """Into p, q, ξ and s."""
        k = len(self.columns)
        return np.split(values, [k, 2 * k, 2 * k + self.features.n])

    @property
    def _column_squares(self) -> Array:
        return self.features.column_squares[self.columns]

    def _as_weights(self, values: Array) -> Array:
        return np.bincount(self.columns, values, self.features.size)

    def _objective(self) -> tuple[Array, Array, Array]:
        """Its linear part, and the gradient and diagonal Hessian of the rest."""
        n = self.features.n
        of_p, of_q = (
            self.problem.penalty.smooth_derivatives(self._as_weights(half))
            for half in self._split(self.x)[:2]
        )
        cost = np.r_[np.tile(self.heights[self.columns], 2), self.risk.C_per_row, np.zeros(n)]
        gradient, curvature = (
            np.r_[in_p[self.columns], in_q[self.columns], np.zeros(2 * n)]
            for in_p, in_q in zip(of_p, of_q, strict=True)
        )
        return cost, gradient, curvature

    def step(self) -> bool:
        """False once rounding has taken over."""
        x = self.x
        z = self.z
        y = self.problem.y
        features = self.features.take_columns(self.columns)

        def times(v: Array) -> Array:
            p, q, slack, surplus = self._split(v)
            return y * features.scores(p - q) + slack - surplus

        def transposed(alpha: Array) -> Array:
            v = features.combine(alpha * y)
            return np.r_[v, -v, alpha, -alpha]

        cost, smooth_gradient, curvature = self._objective()
        gradient = cost + smooth_gradient - transposed(self.alpha)
        shortfall = 1 - times(x) - y * self.b
        of_weights = np.maximum(_PROXIMAL, _PROXIMAL_PER_SQUARE * self._column_squares)
        D = 1 / (curvature + z / x + np.r_[of_weights, of_weights, np.full(2 * len(y), _PROXIMAL_OF_ROWS)])
        Dp, Dq, D_slack, D_surplus = self._split(D)
        root = np.sqrt(Dp + Dq)
        h = 1 / (D_slack + D_surplus + _PROXIMAL / self.risk.C_per_row)
        scaled = scale_columns(features.X, root).sorted_indices()
        system = on_columns(scaled, np.arange(features.n), h, self.problem.intercept)

        def towards(target: Array, refinements: int) -> _Direction:
            """The Newton step that makes each product of x and z its target."""
            dx = D * (target / x - gradient)
            d_alpha = np.zeros(features.n)
            d_b = 0.0
            for _ in range(refinements):
                wanted = shortfall - times(dx) - y * d_b
                imbalance = float((h * wanted + self.alpha + d_alpha) @ y) * self.problem.intercept
                u, more_b = system(root * features.combine(h * wanted * y), imbalance)
                more_alpha = h * (wanted - y * (features.scores(root * u) + more_b))
                dx = dx + D * transposed(more_alpha)
                d_alpha = d_alpha + more_alpha
                d_b += more_b
            return _Direction(dx, (target - z * dx) / x - z, d_alpha, d_b)

        affine = towards(np.zeros(len(x)), refinements=1)
        reached = (x + _longest(x, affine.x) * affine.x) @ (z + _longest(z, affine.z) * affine.z) / (x @ z)
        direction = towards(reached**3 * (x @ z) / len(x) - affine.x * affine.z, _REFINEMENTS)
        primal = _longest(x, direction.x)
        dual = _longest(z, direction.z)
        if max(primal, dual) < 0.01:
            return False
        if curvature.any():  # Only a linear program's two sides can move apart.
            primal = dual = min(primal, dual)
        self.x = x + primal * direction.x
        self.b += primal * direction.b
        self.z = z + dual * direction.z
        self.alpha = self.alpha + dual * direction.alpha
        self.gap = float(self.x @ self.z / (cost @ self.x))
        return True

    def _without_vanishing(self) -> list[Array]:
        """Of a variable and its multiplier, the smaller tends to zero. A long column magnifies its weight."""
        of_weights = np.maximum(self._column_squares, 1)
        sizes = self.x * np.r_[of_weights, of_weights, np.ones(2 * self.features.n)]
        return self._split(self.x * (sizes > self.z))

    @property
    def candidate(self) -> Candidate:
        p, q, _, _ = self._without_vanishing()
        return Candidate(self._as_weights(p - q), self.b, self.alpha)

    def rounded(self) -> State:
        """With the multipliers put on their bounds too."""
        p, q, slack, surplus = self._without_vanishing()
        alpha = np.where(slack > 0, self.risk.C_per_row, self.alpha * (surplus == 0))
        return State.resuming(self.problem.point(self._as_weights(p - q), self.b), alpha, self.risk)

    def admit_features(self) -> None:
        """They enter on the central path, before they are needed."""
        pressure = np.abs(self.problem.negative_gradient(self.alpha)[0]) / self.heights
        pressure[self.columns] = 0
        entering = np.flatnonzero(pressure > (0.7 if self.gap > 1e-3 else 1))
        k = len(self.columns)
        places = np.repeat([k, 2 * k], len(entering))
        heights = np.tile(self.heights[entering], 2)
        mean_product = float(self.x @ self.z) / len(self.x)
        self.x = np.insert(self.x, places, mean_product / heights)
        self.z = np.insert(self.z, places, heights)
        self.columns = np.r_[self.columns, entering]


def _longest(now: Array, change: Array) -> float:
    """The longest step, up to 1, that keeps every entry positive."""
    return _TO_THE_BOUNDARY / max(float((-change / now).max()), _TO_THE_BOUNDARY)
