"""The augmented Lagrangian method for the hard margin and losses with kinks.

Each round replaces the loss's kink by a parabola of steepness σ, placed by the current multipliers,
and minimises that by Newton's method. Only the rows on the parabola enter the Newton system.
This is the semismooth Newton augmented Lagrangian method of Li, Sun and Toh (2018).
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...certificate.assessment import Candidate
from ...linalg.arrays import Array, largest, stored
from ...problem.features import LinearFeatures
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
# A narrower parabola throws off many rows that belong on it, and kinks would bring them back a few in each
# step. So the last round's free rows keep these shares of its curvature for the first steps.
_LINGERING = (0.2, 0.02)
# An estimated gap is not a certified one, so it gets more room.
_LOOKS_EXACT = 1e-8
_ASTRAY = 3e-3  # as a share of the greatest multiplier
# Up to this many entries, rounds beyond the certified one cost next to nothing.
_CHEAP_ENTRIES = 2e5


def solve_by_augmented_lagrangian(problem: Subproblem, risk: Risk, start: State, monitor: Monitor) -> None:
    features = problem.features
    entries = stored(features.X).size if isinstance(features, LinearFeatures) else features.n**2
    spare_rounds = 8 if entries <= _CHEAP_ENTRIES and problem.penalty.is_ridge else 0
    hard = risk.loss.is_constraint
    state = start
    with offering_at_last(monitor, lambda: state.candidate):
        for count, state in enumerate(rounds(problem, risk, start, monitor), start=1):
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


def rounds(problem: Subproblem, risk: Risk, state: State, monitor: Monitor) -> Iterator[State]:
    """The state after each round. When the budget runs out, the last one is yielded before that is raised."""
    sides: Array | None = None
    descent = None
    for _ in range(_MOST_ROUNDS):
        envelope = envelope_of(risk, state.alpha, state.sigma)
        descent = descent_on(problem, envelope, state.point, descent)
        before = monitor.budget.iterations
        try:
            _minimise(descent, envelope, state, monitor)
        except OutOfBudget:
            yield State(descent.point, descent.alpha, state.sigma)
            raise
        if not np.all(descent.alpha < 1e100):  # Rounding has taken over.
            return
        previous_sides = sides
        sides = np.add(descent.alpha > 0, descent.alpha >= risk.upper_bound, dtype=np.int8)
        settled = previous_sides is not None and np.array_equal(previous_sides, sides)
        state = State(descent.point, descent.alpha, state.sigma, settled)
        yield state
        steps = monitor.budget.iterations - before
        growth = 30 if steps <= 1 else 10 if steps <= 4 else 4
        ceiling = _STEEPEST * float((state.alpha / risk.weights).max())
        state = replace(state, sigma=min(state.sigma * growth, ceiling or state.sigma))


def _minimise(descent: Descent, envelope: Envelope, state: State, monitor: Monitor) -> None:
    """Rows far from the margin keep their multipliers while the rest are solved for, then all are checked."""
    problem = descent.problem
    features = descent.problem.features
    chosen = np.zeros(features.n, dtype=bool)
    count = 0
    for _ in range(_MOST_STEPS):
        chosen |= (descent.curvature > 0) | (descent.alpha != state.alpha)
        count = 2 * count if count else 3 * int(np.count_nonzero(chosen)) + 4 * features.size
        tall = isinstance(features, LinearFeatures) and features.n >= max(_WORKING_SET_FROM, 2 * count)
        if not (tall and problem.penalty.is_ridge):
            _descend(descent, envelope, state, monitor)
            return
        chosen[largest(-np.abs(descent.point.margins - 1), count)] = True
        rows = np.flatnonzero(chosen)
        start = descent.point
        held = problem.negative_gradient(descent.alpha * ~chosen)
        # If these rows cannot make Σ α y = 0, their b would run off for ever.
        if abs(held[1]) > envelope.upper_bound[rows][problem.y[rows] * held[1] <= 0].sum():
            continue
        part = Subproblem(
            features.take(rows), TwoClasses(problem.y[rows]), problem.intercept, fixed_negative_gradient=held
        )
        near = envelope.take(rows)
        inner = Descent(part, near, replace(start, margins=start.margins[rows]))
        residual = part.residual(inner.point, inner.alpha)
        before = descent.alpha
        _descend(inner, near, replace(state, alpha=state.alpha[rows]), monitor)
        change = problem.point(inner.point.u - start.u, inner.point.b - start.b)
        descent.search(change, residual)
        if not np.any((descent.alpha != before) & ~chosen):
            return


def _descend(descent: Descent, envelope: Envelope, state: State, monitor: Monitor) -> None:
    """Newton steps, until what is left to gain is small beside this round's change of the multipliers."""
    # Without strong convexity, steps along flat directions are noise long before they are small.
    floor = 1e-28 if descent.problem.penalty.is_ridge else 1e-15
    previous = math.inf
    was_free = state.free(envelope.upper_bound)
    for share in itertools.chain(_LINGERING, itertools.repeat(0.0, _MOST_STEPS)):
        descent.least_curvature = share * envelope.steepness * was_free if share else 0.0
        monitor.iterate()
        decrease = descent.step(monitor.poll, float(envelope.steepness[0]))
        change = descent.alpha - state.alpha
        if decrease <= max(0.01 * float(change @ (change / envelope.steepness)), floor * descent.alpha.sum()):
            return
        # Rounding grows with the parabola's steepness, so it may lie above the floor. It does not fall.
        if previous / 2 < decrease < _NOISE * descent.alpha.sum():
            return
        previous = decrease
