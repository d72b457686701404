"""The augmented Lagrangian method for the hard margin and the hinge losses.

Each round replaces the loss's kink by a parabola of steepness σ, placed by the current multipliers,
and minimises that by Newton's method. Only the rows on the parabola enter the Newton system.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...certificate import Candidate, OutOfBudget, Referee
from ...losses import MarginLoss
from ...numerics.arrays import Array, largest
from ...spaces import LinearSpace
from .newton import Descent, Point, Problem

_MOST_ROUNDS = 60
_MOST_STEPS = 300
# α is σ × a margin's shortfall, so past this σ/α the margins' rounding would swamp it.
_STEEPEST = 1e8
# With fewer rows, choosing a working set costs more than it saves.
_WORKING_SET_FROM = 2000


@dataclass(frozen=True, eq=False)
class Envelope:
    """The smoothed loss, whose multiplier is α = clip(level + slope × (1 − m), 0, cap)."""

    level: Array
    slope: Array
    cap: Array

    @classmethod
    def of(cls, loss: MarginLoss, alpha: Array, sigma: float) -> "Envelope":
        slope = sigma * loss.weights
        if not loss.softened:
            return cls(alpha, slope, loss.cap)
        damping = 1 + slope * loss.softness
        return cls(alpha / damping, slope / damping, loss.cap)

    def take(self, rows: Array) -> "Envelope":
        return Envelope(self.level[rows], self.slope[rows], self.cap[rows])

    def pull(self, margins: Array) -> tuple[Array, Array]:
        free = 1 - margins
        free *= self.slope
        free += self.level
        alpha = np.minimum(np.maximum(free, 0), self.cap)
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

    @classmethod
    def resuming(cls, point: Point, alpha: Array, loss: MarginLoss) -> "State":
        """Near a solution the parabola can start narrow: a thirtieth of the margin."""
        return cls(point, alpha, 30 * float((alpha / loss.weights).max()))


def rounds(problem: Problem, loss: MarginLoss, state: State, referee: Referee) -> Iterator[State]:
    """The state after each round. When the budget runs out, the last one is yielded before that is raised."""
    sides = None
    for _ in range(_MOST_ROUNDS):
        envelope = Envelope.of(loss, state.alpha, state.sigma)
        descent, before = Descent(problem, envelope, state.point), referee.iterations
        try:
            _minimise(descent, envelope, state, referee)
        except OutOfBudget:
            yield State(descent.point, descent.alpha, state.sigma)
            raise
        if not np.all(descent.alpha < 1e100):  # Rounding has taken over.
            return
        previous, sides = sides, np.add(descent.alpha > 0, descent.alpha >= loss.cap, dtype=np.int8)
        state = State(
            descent.point,
            descent.alpha,
            state.sigma,
            previous is not None and np.array_equal(previous, sides),
        )
        yield state
        steps = referee.iterations - before
        growth = 30 if steps <= 1 else 10 if steps <= 2 else 4
        ceiling = _STEEPEST * float((state.alpha / loss.weights).max())
        state = replace(state, sigma=min(state.sigma * growth, ceiling or state.sigma))


def _minimise(descent: Descent, envelope: Envelope, state: State, referee: Referee) -> None:
    """Rows far from the margin keep their multipliers while the rest are solved for, then all are checked."""
    problem, space = descent.problem, descent.problem.space
    chosen, count = np.zeros(space.n, dtype=bool), 0
    for _ in range(_MOST_STEPS):
        chosen |= (descent.curvature > 0) | (descent.alpha != state.alpha)
        count = 2 * count or 3 * int(np.count_nonzero(chosen)) + 4 * space.size
        if not isinstance(space, LinearSpace) or space.n < _WORKING_SET_FROM or count > space.n / 2:
            _descend(descent, envelope, state, referee)
            return
        chosen[largest(-np.abs(descent.point.margins - 1), count)] = True
        rows, start = np.flatnonzero(chosen), descent.point
        held = descent.alpha * problem.y * ~chosen
        part = Problem(
            space.take(rows), problem.y[rows], problem.intercept, space.combine(held), float(held.sum())
        )
        near = envelope.take(rows)
        inner = Descent(part, near, replace(start, margins=start.margins[rows]))
        residual, before = part.residual(inner.point, inner.alpha), descent.alpha
        _descend(inner, near, replace(state, alpha=state.alpha[rows]), referee)
        change = problem.point(inner.point.u - start.u, inner.point.b - start.b)
        descent.search(change, residual)
        if not np.any((descent.alpha != before) & ~chosen):
            return


def _descend(descent: Descent, envelope: Envelope, state: State, referee: Referee) -> None:
    """Newton steps, until what is left to gain is small beside this round's change of the multipliers."""
    for _ in range(_MOST_STEPS):
        decrease = descent.step(referee, float(envelope.slope[0]))
        change = descent.alpha - state.alpha
        if (
            decrease <= 0.01 * float(change @ (change / envelope.slope))
            or decrease <= 1e-28 * descent.alpha.sum()
        ):
            return


def estimated_gap(problem: Problem, loss: MarginLoss, state: State) -> float:
    """The part of the gap that comes from α and the margins disagreeing; it costs no product with X."""
    alpha, shortfall = state.alpha, 1 - state.point.margins
    if not (loss.capped or loss.softened):
        return float(max(shortfall.max(), 0) + np.abs(shortfall) @ alpha / max(alpha.sum(), 1e-300))
    gain = loss.gain(alpha)
    return (
        (loss.cost(state.point.margins) - gain + float(alpha.sum() - alpha @ shortfall)) / gain
        if gain > 0
        else 1.0
    )


def finish(problem: Problem, loss: MarginLoss, state: State, referee: Referee) -> State:
    """Solve the optimality conditions exactly, supposing that the multipliers at their bounds stay there.

    The free rows may outnumber the features, so this refines the regularised system to convergence,
    which makes the least change to the multipliers.
    """
    rows = np.flatnonzero((state.alpha > 0) & (state.alpha < loss.cap))
    point, alpha = state.point, state.alpha.copy()
    if len(rows) == 0:
        return replace(state, point=point.moved(1, problem.point(problem.residual(point, alpha)[0], 0.0)))
    softness, y = loss.softness[rows], problem.y[rows]
    slope = Envelope.of(loss.take(rows), alpha[rows], 1e3 * state.sigma).slope
    system = problem.space.newton_system(rows, slope, problem.intercept, referee.poll)
    part = problem.space.take(rows) if isinstance(problem.space, LinearSpace) else None
    residual, residual_b = problem.residual(point, alpha)
    shortfall = 1 - point.margins[rows] - softness * alpha[rows]
    u, b = np.zeros_like(point.u), 0.0

    def combine(values: Array) -> Array:
        return part.combine(values * y) if part else np.bincount(rows, values * y, len(alpha))

    for _ in range(4):
        d, d_b = system(residual + combine(slope * shortfall), residual_b + float((slope * shortfall) @ y))
        moved = y * ((part.scores(d) if part else problem.space.scores(d)[rows]) + d_b)
        change = slope * (shortfall - moved)
        u, b = u + d, b + d_b
        alpha[rows] += change
        shortfall = shortfall - moved - softness * change
        residual, residual_b = residual + combine(change) - d, residual_b + float(change @ y)
    return replace(state, point=point.moved(1, problem.point(u, b)), alpha=alpha)
