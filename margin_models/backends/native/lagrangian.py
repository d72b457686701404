"""The augmented Lagrangian method for the hard margin and the hinge losses.

Each round replaces the loss's kink by a parabola of steepness σ, placed by the current multipliers,
and minimises that by Newton's method. Only the rows on the parabola enter the Newton system.
This is the semismooth Newton augmented Lagrangian method of Li, Sun and Toh (2018).
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...certificate.assessment import Candidate
from ...numerics.arrays import Array, largest
from ...problem.features import LinearFeatures
from ...problem.problem import Risk
from ..monitor import Monitor, OutOfBudget
from .newton import Descent, Point, Subproblem
from .proximal import descent_on

_MOST_ROUNDS = 60
_MOST_STEPS = 300
_NOISE = 1e-18
# α is σ × a margin's shortfall, so past this σ/α the margins' rounding would swamp it.
_STEEPEST = 1e8
# With fewer rows, choosing a working set costs more than it saves.
_WORKING_SET_FROM = 2000
# A narrower parabola throws off many rows that belong on it, and kinks would bring them back a few in each
# step. So the last round's free rows keep these shares of its curvature for the first steps.
_LINGERING = (0.5, 0.05, 0.005)


@dataclass(frozen=True, eq=False)
class Envelope:
    """The smoothed loss, whose multiplier is α = clip(level + slope × (1 − m), 0, upper_bound)."""

    level: Array
    slope: Array
    upper_bound: Array

    @classmethod
    def of(cls, risk: Risk, alpha: Array, sigma: float) -> "Envelope":
        slope = sigma * risk.weights
        if not risk.loss.dual_curvature:
            return cls(alpha, slope, risk.upper_bound)
        damping = 1 + slope * risk.diagonal_shift
        return cls(alpha / damping, slope / damping, risk.upper_bound)

    def take(self, rows: Array) -> "Envelope":
        return Envelope(self.level[rows], self.slope[rows], self.upper_bound[rows])

    def multipliers(self, margins: Array) -> tuple[Array, Array]:
        free = 1 - margins
        free *= self.slope
        free += self.level
        alpha = np.minimum(np.maximum(free, 0), self.upper_bound)
        return alpha, self.slope * (alpha == free)


@dataclass(frozen=True, eq=False)
class State:
    point: Point
    alpha: Array
    sigma: float
    settled: bool = False  # the last round left every multiplier on the same side of its bounds

    @property
    def candidate(self) -> Candidate:
        return Candidate(self.point.u, self.point.b, self.alpha)

    def free(self, upper_bound: Array) -> Array:
        """Which multipliers lie strictly between their bounds."""
        return (self.alpha > 0) & (self.alpha < upper_bound)

    @classmethod
    def resuming(cls, point: Point, alpha: Array, risk: Risk) -> "State":
        """Near a solution the parabola can start narrow: a thirtieth of the margin."""
        return cls(point, alpha, 30 * float((alpha / risk.weights).max()))


def rounds(problem: Subproblem, risk: Risk, state: State, monitor: Monitor) -> Iterator[State]:
    """The state after each round. When the budget runs out, the last one is yielded before that is raised."""
    sides: Array | None = None
    descent = None
    for _ in range(_MOST_ROUNDS):
        envelope = Envelope.of(risk, state.alpha, state.sigma)
        descent, before = descent_on(problem, envelope, state.point, descent), monitor.budget.iterations
        try:
            _minimise(descent, envelope, state, monitor)
        except OutOfBudget:
            yield State(descent.point, descent.alpha, state.sigma)
            raise
        if not np.all(descent.alpha < 1e100):  # Rounding has taken over.
            return
        previous, sides = sides, np.add(descent.alpha > 0, descent.alpha >= risk.upper_bound, dtype=np.int8)
        state = State(
            descent.point,
            descent.alpha,
            state.sigma,
            previous is not None and np.array_equal(previous, sides),
        )
        yield state
        steps = monitor.budget.iterations - before
        growth = 30 if steps <= 1 else 10 if steps <= 4 else 4
        ceiling = _STEEPEST * float((state.alpha / risk.weights).max())
        state = replace(state, sigma=min(state.sigma * growth, ceiling or state.sigma))


def _minimise(descent: Descent, envelope: Envelope, state: State, monitor: Monitor) -> None:
    """Rows far from the margin keep their multipliers while the rest are solved for, then all are checked."""
    problem, features = descent.problem, descent.problem.features
    chosen, count = np.zeros(features.n, dtype=bool), 0
    for _ in range(_MOST_STEPS):
        chosen |= (descent.curvature > 0) | (descent.alpha != state.alpha)
        count = 2 * count or 3 * int(np.count_nonzero(chosen)) + 4 * features.size
        tall = isinstance(features, LinearFeatures) and features.n >= max(_WORKING_SET_FROM, 2 * count)
        if problem.l1_ratio or not tall:
            _descend(descent, envelope, state, monitor)
            return
        chosen[largest(-np.abs(descent.point.margins - 1), count)] = True
        rows, start = np.flatnonzero(chosen), descent.point
        held = descent.alpha * problem.y * ~chosen
        part = Subproblem(
            features.take(rows), problem.y[rows], problem.intercept, features.combine(held), float(held.sum())
        )
        near = envelope.take(rows)
        inner = Descent(part, near, replace(start, margins=start.margins[rows]))
        residual, before = part.residual(inner.point, inner.alpha), descent.alpha
        _descend(inner, near, replace(state, alpha=state.alpha[rows]), monitor)
        change = problem.point(inner.point.u - start.u, inner.point.b - start.b)
        descent.search(change, residual)
        if not np.any((descent.alpha != before) & ~chosen):
            return


def _descend(descent: Descent, envelope: Envelope, state: State, monitor: Monitor) -> None:
    """Newton steps, until what is left to gain is small beside this round's change of the multipliers."""
    # Without strong convexity, steps along flat directions are noise long before they are small.
    floor = 1e-15 if descent.problem.l1_ratio else 1e-28
    previous, was_free = math.inf, state.free(envelope.upper_bound)
    for share in itertools.chain(_LINGERING, itertools.repeat(0.0, _MOST_STEPS)):
        descent.least_curvature = share and share * envelope.slope * was_free
        decrease = descent.step(monitor, float(envelope.slope[0]))
        change = descent.alpha - state.alpha
        if decrease <= max(0.01 * float(change @ (change / envelope.slope)), floor * descent.alpha.sum()):
            return
        # Rounding grows with the parabola's steepness, so it may lie above the floor. It does not fall.
        if previous / 2 < decrease < _NOISE * descent.alpha.sum():
            return
        previous = decrease


def estimated_gap(risk: Risk, alpha: Array, margins: Array) -> float:
    """The part of the gap that comes from α and the margins disagreeing; it costs no product with X."""
    shortfall = 1 - margins
    if risk.loss.is_constraint:
        return float(max(shortfall.max(), 0) + np.abs(shortfall) @ alpha / max(alpha.sum(), 1e-300))
    dual = -float(risk.conjugates(alpha).sum())
    primal = float(risk.values(margins).sum() + alpha @ margins)
    return primal / dual - 1 if dual > 0 else 1.0


def finish(problem: Subproblem, risk: Risk, state: State, monitor: Monitor) -> State:
    """Solve the optimality conditions exactly, supposing that the multipliers at their bounds stay there.

    With an L1 part, the weights keep their signs too. The free rows may outnumber the features, so this
    refines the regularised system to convergence, which makes the least change to the multipliers.
    """
    rows = np.flatnonzero(state.free(risk.upper_bound))
    point, alpha, r = state.point, state.alpha.copy(), problem.l1_ratio
    features, (residual, residual_b) = problem.features, problem.residual(point, alpha)
    columns: Any = slice(None)
    if r and not (len(rows) and point.u.any()):
        return state
    if len(rows) == 0:
        return replace(state, point=point.moved(1, problem.point(residual, 0.0)))
    diagonal_shift, y, ridge = risk.diagonal_shift[rows], problem.y[rows], 1.0
    slope = Envelope.of(risk.take(rows), alpha[rows], 1e3 * state.sigma).slope
    if r:
        assert isinstance(features, LinearFeatures)
        columns = np.flatnonzero(point.u)
        features, residual = (
            features.take_columns(columns),
            (residual + r * (point.u - np.sign(point.u)))[columns],
        )
        ridge = 1 - r + 1e-13 * float(slope.max() * features.column_squares.min())
    system = features.newton_system(rows, slope / ridge, problem.intercept, monitor.poll)
    part = features.take(rows) if isinstance(features, LinearFeatures) else None
    shortfall = 1 - point.margins[rows] - diagonal_shift * alpha[rows]
    u, b = np.zeros_like(point.u), 0.0

    def combine(values: Array) -> Array:
        return part.combine(values * y) if part else np.bincount(rows, values * y, len(alpha))

    for _ in range(4):
        push = slope * shortfall
        d, d_b = system((residual + combine(push)) / ridge, (residual_b + float(push @ y)) / ridge)
        moved = y * ((part.scores(d) if part else features.scores(d)[rows]) + d_b)
        change = slope * (shortfall - moved)
        u[columns] += d
        b += d_b
        alpha[rows] += change
        shortfall = shortfall - moved - diagonal_shift * change
        residual, residual_b = residual + combine(change) - (1 - r) * d, residual_b + float(change @ y)
    return replace(state, point=point.moved(1, problem.point(u, b)), alpha=alpha)
