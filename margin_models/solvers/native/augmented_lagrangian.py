"""The augmented Lagrangian method for the hard margin and losses with kinks.

Each round replaces the loss's kink by a parabola of steepness σ, placed by the current multipliers,
and minimises that by Newton's method. Only the rows on the parabola enter the Newton system.
This is the semismooth Newton augmented Lagrangian method of Li, Sun and Toh (2018).
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...certificate.assessment import Candidate
from ...linalg.arrays import Array, largest, stored
from ...problem.features import LinearFeatures, Poll
from ...problem.labelling import TwoClasses
from ...problem.risk import Risk
from ..monitor import Monitor, OutOfBudget, offering_at_last
from .crossover import crossover
from .moreau_envelope import Envelope, envelope_of
from .newton import Descent, Subproblem
from .primal_dual import State, estimated_gap, is_exact
from .proximal_newton import descent_on

_MOST_ROUNDS = 60
_MOST_STEPS = 300
_NOISE = 1e-18
# α is σ × a margin's shortfall, so past this σ/α the margins' rounding would swamp it.
_STEEPEST = 1e8
# With fewer rows, choosing a working set costs more than it saves.
_WORKING_SET_FROM = 2000
# Steps on this share of the rows cost little beside the passes over all that another choice would need.
_LEAST_WORKING_SET = 1 / 12
# If the rows that should have been in a working set are more than this share of it, its round is repeated.
_FEW_MISSED = 0.02
# An estimated gap is not a certified one, so it gets more room.
_LOOKS_EXACT = 1e-8
_ASTRAY = 3e-3  # as a share of the greatest multiplier
# Up to this many entries, rounds beyond the certified one cost next to nothing.
_CHEAP_ENTRIES = 2e5


class _Pace(NamedTuple):
    """When a round ends, and when it was easy."""

    little: float  # a step's gain, beside the round's change of the multipliers
    floor: float  # the same, beside the objective
    few_steps: int


_PRIMAL_DUAL = _Pace(0.005, 1e-28, 8)
# Without strong convexity, steps along flat directions are noise long before they are small.
_PROXIMAL = _Pace(0.01, 1e-15, 4)


def solve_by_augmented_lagrangian(problem: Subproblem, risk: Risk, start: State, monitor: Monitor) -> None:
    features = problem.features
    entries = stored(features.X).size if isinstance(features, LinearFeatures) else features.n**2
    spare_rounds = 8 if entries <= _CHEAP_ENTRIES and problem.penalty.is_ridge else 0
    hard = risk.loss.is_constraint
    # A trace and the search for a witness both need to see every round.
    aim = math.inf if hard or monitor.tracing else monitor.tol
    state = start
    with offering_at_last(monitor, lambda: state.candidate):
        for count, state in enumerate(rounds(problem, risk, start, monitor, aim), start=1):
            if monitor.budget.spent:
                continue
            gap = estimated_gap(risk, state.alpha, state.point.margins)
            separates = state.point.margins.min() > 0
            if state.settled or gap <= monitor.tol:
                last = crossover(problem, risk, state, monitor)
                # Once there is a certificate, only an answer that looks exact is worth another.
                if not _is_astray(risk, last) and (not monitor.done or _looks_exact(problem, risk, last)):
                    monitor.offer(last)
            # An offer that fails to separate sets off the search for a witness.
            worth_offering = gap <= monitor.tol or (hard and (separates or count % 4 == 3))
            if monitor.tracing or (worth_offering and not monitor.done):
                monitor.offer(state.candidate)
            spare_rounds -= monitor.done
            if spare_rounds < 0 or is_exact(monitor):
                return


def _is_astray(risk: Risk, candidate: Candidate) -> bool:
    """A crossover on the wrong active set throws multipliers out of bounds, and is worth no certificate."""
    alpha = candidate.alpha
    assert alpha is not None
    return bool(max(-alpha.min(), (alpha - risk.upper_bound).max()) > _ASTRAY * alpha.max())


def _looks_exact(problem: Subproblem, risk: Risk, candidate: Candidate) -> bool:
    assert candidate.alpha is not None
    margins = problem.point(candidate.u, candidate.b).margins
    return abs(estimated_gap(risk, candidate.alpha, margins)) <= _LOOKS_EXACT


def rounds(
    problem: Subproblem, risk: Risk, start: State, monitor: Monitor, aim: float = math.inf
) -> Iterator[State]:
    """The state after each round, or after all that a working set needs to bring the gap below `aim`.

    When the budget runs out, the last one is yielded before that is raised.
    """
    method = _Method(problem, risk, monitor, start, start.sigma, _MOST_ROUNDS)
    while method.rounds_left:
        try:
            method.advance(aim * (float(method.state.alpha.sum()) or 1))
        except OutOfBudget:
            yield method.state
            raise
        yield method.state


@dataclass(eq=False)
class _Method:
    """It is updated in place, so that an interruption loses nothing."""

    problem: Subproblem
    risk: Risk
    monitor: Monitor
    state: State
    sigma: float  # of the next round
    rounds_left: int
    descent: Descent | None = None  # the last proximal one, whose damping is kept
    fewest_rows: int = 0  # of a working set

    def advance(self, enough: float) -> None:
        """Rows far from the margin keep their multipliers, while the rest are solved for in the same way.

        `enough` is an absolute gap, since most of the objective lies with the rows that are held.
        """
        chosen = self._working_set()
        if chosen is None:
            self._round()
            return
        rows = np.flatnonzero(chosen)
        near = self._on(rows, chosen)
        try:
            near._round()
        finally:
            self._take_over(near, rows)
        missed = int(np.count_nonzero(self._moving() & ~chosen))
        if missed > _FEW_MISSED * len(rows):
            self.sigma = self.state.sigma
            self.fewest_rows = 2 * len(rows)
        if missed or near._is_finished(enough):
            return
        try:
            near.advance(enough)
            while not near._is_finished(enough):
                near.advance(enough)
        finally:
            self._take_over(near, rows)

    def _moving(self) -> Array:
        """The rows whose multipliers the next round would change, if the classifier stayed."""
        alpha = self.state.alpha
        return envelope_of(self.risk, alpha, self.sigma).multipliers(self.state.point.margins)[0] != alpha

    def _working_set(self) -> Array | None:
        features = self.problem.features
        if not isinstance(features, LinearFeatures) or not self.problem.penalty.is_ridge:
            return None
        if features.n < _WORKING_SET_FROM:
            return None
        chosen = self._moving()
        count = 2 * int(np.count_nonzero(chosen)) + 4 * features.size
        count = max(count, int(_LEAST_WORKING_SET * features.n), self.fewest_rows)
        self.fewest_rows = 0
        if 2 * count > features.n:
            return None
        chosen[largest(-np.abs(self.state.point.margins - 1) / features.mobility, count)] = True
        return chosen if self._can_balance(chosen) else None

    def _can_balance(self, chosen: Array) -> bool:
        """Whether these rows can make Σ α y = 0. If not, their b would run off for ever."""
        y = self.problem.y
        held = float((self.state.alpha * ~chosen) @ y) * self.problem.intercept
        rows = np.flatnonzero(chosen)
        return abs(held) <= self.risk.upper_bound[rows][y[rows] * held <= 0].sum()

    def _on(self, rows: Array, chosen: Array) -> "_Method":
        problem = self.problem
        state = self.state
        held = problem.negative_gradient(state.alpha * ~chosen)
        part = Subproblem(
            problem.features.take(rows),
            TwoClasses(problem.y[rows]),
            problem.intercept,
            fixed_negative_gradient=held,
        )
        point = replace(state.point, margins=state.point.margins[rows])
        state = replace(state, point=point, alpha=state.alpha[rows])
        return _Method(part, self.risk.take(rows), self.monitor, state, self.sigma, self.rounds_left)

    def _take_over(self, near: "_Method", rows: Array) -> None:
        alpha = self.state.alpha.copy()
        alpha[rows] = near.state.alpha
        point = self.problem.point(near.state.point.u, near.state.point.b)
        self.state = replace(near.state, point=point, alpha=alpha)
        self.sigma = near.sigma
        self.rounds_left = near.rounds_left

    def _is_finished(self, enough: float) -> bool:
        state = self.state
        if state.settled or not self.rounds_left or enough == math.inf:
            return True
        gap = estimated_gap(self.risk, state.alpha, state.point.margins) * float(state.alpha.sum())
        residual = self.problem.residual(state.point, state.alpha)[0]
        return gap + float(residual @ residual) / 2 <= enough

    def _round(self) -> None:
        risk = self.risk
        start = self.state
        envelope = envelope_of(risk, start.alpha, self.sigma)
        if self.problem.penalty.is_ridge:
            descent: Descent = _PrimalDualDescent(self.problem, envelope, start.point, start.alpha)
            pace = _PRIMAL_DUAL
        else:
            descent = self.descent = descent_on(self.problem, envelope, start.point, self.descent)
            pace = _PROXIMAL
        try:
            steps = _descend(descent, envelope, start.alpha, pace, self.monitor)
        finally:
            self.state = State(descent.point, descent.alpha, self.sigma)
        if not descent.alpha.max() < 1e100:  # Rounding has taken over.
            self.state = start
            self.rounds_left = 0
            return
        if self.rounds_left < _MOST_ROUNDS and np.array_equal(_sides(risk, start), _sides(risk, self.state)):
            self.state = replace(self.state, settled=True)
        self.rounds_left -= 1
        growth = 30 if steps <= 1 else 10 if steps <= pace.few_steps else 4
        ceiling = _STEEPEST * float((descent.alpha / risk.weights).max())
        self.sigma = min(self.sigma * growth, ceiling or self.sigma)


def _sides(risk: Risk, state: State) -> Array:
    return np.add(state.alpha > 0, state.alpha >= risk.upper_bound, dtype=np.int8)


@dataclass(eq=False)
class _PrimalDualDescent(Descent):
    """Newton's method with its own estimate of α, as in Chan, Golub and Mulet (1999).

    A narrow parabola throws off many rows that belong on it, and plain steps would bring them back a few at a
    time. Here a row keeps some curvature until the estimate, too, has reached its bound.
    """

    risk: Envelope
    estimate: Array

    def _step(self, poll: Poll, fallback_curvature: float) -> float:
        self.curvature = self.risk.secants(self.point.margins, self.alpha, self.curvature, self.estimate)
        residual = self.problem.residual(self.point, self.alpha)
        change = self.problem.point(*self.newton_system(poll, fallback_curvature)(*residual))
        foreseen = self.alpha - self.curvature * change.margins
        self.estimate = np.minimum(np.maximum(foreseen, 0), self.risk.upper_bound)
        return self.search(change, residual)


def _descend(descent: Descent, envelope: Envelope, centre: Array, pace: _Pace, monitor: Monitor) -> int:
    """Newton steps, until little is left to gain beside the multipliers' change. Returns their number."""
    previous = math.inf
    for steps in range(1, _MOST_STEPS):
        monitor.iterate()
        decrease = descent.step(monitor.poll, float(envelope.steepness[0]))
        change = descent.alpha - centre
        mass = float(descent.alpha.sum())
        if decrease <= max(pace.little * float(change @ (change / envelope.steepness)), pace.floor * mass):
            return steps
        # Rounding grows with the parabola's steepness, so it may lie above the floor. It does not fall.
        if previous / 2 < decrease < _NOISE * mass:
            return steps
        previous = decrease
    return _MOST_STEPS
