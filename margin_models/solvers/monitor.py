"""All that a solver sees of the outside: it counts iterations, polls the clock, and offers answers."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from ..certificate.assessment import Assessment, Candidate, Certifier
from ..utils import clock
from ..utils.polling import poll_limits, polling

_LEAST_OVERTIME = 1.5  # seconds


class Limit(Enum):
    TIME = auto()  # the user's `time_limit`, or a share of it
    ITERATIONS = auto()  # the user's `max_iter`
    DEFAULT_ITERATIONS = auto()  # what stands in for `max_iter`, with a method that might never end
    SOLVERS_TIME = auto()  # a limit among an external solver's own options
    SOLVERS_ITERATIONS = auto()


class OutOfBudget(Exception):
    """Time or iterations have run out."""

    def __init__(self, limit: Limit) -> None:
        super().__init__(limit)
        self.limit = limit


@dataclass(eq=False)
class Budget:
    """The limits of one solve, and what it has spent."""

    time_limit: float | None = None
    max_iter: int | None = None
    started: float = field(default_factory=clock.now)
    iterations: int = 0
    build_seconds: float = 0.0
    check_seconds: float = 0.0
    extension: float = 0.0  # seconds that do not count against the time limit
    share_of: float | None = None  # the user's own time limit, where this one is only a share of it
    paused_at: float | None = None

    @property
    def overtime_is_spent(self) -> bool:
        """The certificate of a solver's last answer may run past the limit, but not far."""
        limit = self.time_limit
        return limit is not None and self.seconds_left <= -max(limit / 4, _LEAST_OVERTIME)

    @property
    def elapsed(self) -> float:
        return (clock.now() if self.paused_at is None else self.paused_at) - self.started

    @property
    def seconds_left(self) -> float:
        return math.inf if self.time_limit is None else self.time_limit + self.extension - self.elapsed

    @property
    def iterations_left(self) -> int | None:
        return None if self.max_iter is None else self.max_iter - self.iterations

    @property
    def spent(self) -> bool:
        return self.seconds_left <= 0 or (self.iterations_left is not None and self.iterations_left <= 0)

    @property
    def solve_seconds(self) -> float:
        return max(self.elapsed - self.build_seconds - self.check_seconds, 0.0)

    def enforced(self) -> AbstractContextManager[None]:
        """Inside, whatever polls the limits or can be abandoned ends when the overtime is spent."""
        return nullcontext() if self.time_limit is None else polling("solve", self._poll_overtime)

    def _poll_overtime(self) -> None:
        if self.overtime_is_spent:
            raise OutOfBudget(Limit.TIME)

    @contextmanager
    def paused(self) -> Iterator[None]:
        start = self.paused_at = clock.now()
        try:
            yield
        finally:
            self.started += clock.now() - start
            self.paused_at = None

    @contextmanager
    def building(self) -> Iterator[None]:
        start = self.elapsed
        try:
            yield
        finally:
            self.build_seconds += self.elapsed - start

    @contextmanager
    def checking(self) -> Iterator[None]:
        start = self.elapsed
        try:
            with np.errstate(all="ignore"):  # A wild candidate just gets wild bounds.
                yield
        finally:
            self.check_seconds += self.elapsed - start


class Progress(NamedTuple):
    seconds: float  # the solver's own
    iterations: int
    best: Assessment


class Monitor:
    def __init__(
        self, certifier: Certifier, tol: float, budget: Budget, tracing: bool = False, lam: float = 1.0
    ) -> None:
        """`lam` is the unit of bounds that are given for objective / λ."""
        self.certifier = certifier
        self.tol = tol
        self.budget = budget
        self.tracing = tracing
        self.lam = lam
        self.best: Assessment | None = None
        self.trace: list[Progress] = []
        self._infeasible_offers = 0

    @property
    def done(self) -> bool:
        return self.certifier.settled_by(self.best, self.tol) or self.accepts(self.best)

    def accepts(self, answer: Assessment | None) -> bool:
        """Whether its bounds are within either tolerance."""
        if answer is None:
            return False
        return answer.within(self.tol) or answer.within_absolutely(self.certifier.abs_tol, self.lam)

    @property
    def feasible(self) -> Assessment | None:
        """The best answer, if it has an objective."""
        return self.best if self.best is not None and math.isfinite(self.best.upper) else None

    def poll(self, reserve: float = 0.0) -> None:
        """Raise unless more than `reserve` seconds are left."""
        poll_limits()
        if self.budget.time_limit is not None and self.budget.seconds_left <= reserve:
            raise OutOfBudget(Limit.TIME)

    def iterate(self, count: int = 1) -> None:
        self.poll()
        if self.budget.iterations_left is not None and self.budget.iterations_left <= 0:
            raise OutOfBudget(Limit.ITERATIONS)
        self.budget.iterations += count

    def offer(self, candidate: Candidate | None) -> bool:
        """Keep a candidate if it is the best so far, and return whether the work is done.

        None says that the solver has no candidate.
        """
        with self.budget.checking():
            if candidate is not None and candidate.finite:
                self._consider(candidate)
            if self.feasible is None:
                self._infeasible_offers += 1
                # The search is dear, so it comes ever more seldom: at each power of two.
                if self._infeasible_offers.bit_count() == 1:
                    self.certifier.look_for_witness(self.best.alpha if self.best else None, self.poll)
        if self.tracing:
            self.record()
        return self.done

    def record(self, into: "Monitor | None" = None) -> None:
        """Add the best bounds so far to a trace, in which time never runs backwards."""
        trace = (into or self).trace
        if best := self.best:
            bounds = Assessment(
                Candidate(), upper=best.upper, lower=best.lower, per_lambda=best.per_lambda, value=best.value
            )
            seconds = max(self.budget.solve_seconds, trace[-1].seconds if trace else 0)
            trace.append(Progress(seconds, self.budget.iterations, bounds))

    def _consider(self, candidate: Candidate) -> None:
        try:
            self.poll()
            assessment = self.certifier.assess(candidate, self.tol, self.poll)
        except OutOfBudget:  # Any gap will do now, so nothing is spent on narrowing it.
            assessment = self.certifier.assess(candidate, tol=1.0, poll=lambda: None)
        sound = not (math.isnan(assessment.upper) or math.isnan(assessment.lower or 0))
        if not sound:
            return
        # Near an optimum of 0 the relative gap ranks nothing, so meeting a tolerance comes first.
        accepted, accepted_before = self.accepts(assessment), self.accepts(self.best)
        is_better = self.best is None or assessment.better_than(self.best)
        if accepted > accepted_before or (accepted == accepted_before and is_better):
            self.best = assessment


@contextmanager
def offering_at_last(monitor: Monitor, latest: Callable[[], Candidate | None]) -> Iterator[None]:
    """A solver that stalls or runs out of budget still hands in where it stands."""
    try:
        yield
    except OutOfBudget:
        monitor.offer(latest())
        raise
    if not monitor.done:
        monitor.offer(latest())
