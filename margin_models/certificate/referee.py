"""The referee of one solve. A backend offers it candidates, and only it decides what they are worth."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from ..numerics.arrays import Array
from ..spaces import Space
from ..strength import Strength
from ..structure import Structure
from .assessment import Assessment, Candidate
from .bounds import assess
from .separation import Separation, decide_separation


class OutOfBudget(Exception):
    """Time or iterations have run out."""


@dataclass(eq=False)
class Referee:
    structure: Structure | None  # None for a user's formulation
    space: Space
    strength: Strength
    tol: float
    time_limit: float | None = None
    max_iter: int | None = None
    tracing: bool = False

    best: Assessment | None = None
    separation: Separation = field(default_factory=lambda: Separation(None))
    iterations: int = 0
    build_seconds: float = 0.0
    check_seconds: float = 0.0
    trace: list[tuple[float, Assessment]] = field(default_factory=list)
    started: float = field(default_factory=time.perf_counter)

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self.started

    @property
    def seconds_left(self) -> float:
        return math.inf if self.time_limit is None else self.time_limit - self.elapsed

    @property
    def iterations_left(self) -> int | None:
        return None if self.max_iter is None else self.max_iter - self.iterations

    @property
    def has_separator(self) -> bool:
        return self.best is not None and math.isfinite(self.best.upper)

    @property
    def has_gap(self) -> bool:
        return self.best is not None and self.best.gap is not None

    @property
    def out_of_budget(self) -> bool:
        return self.seconds_left <= 0 or (self.iterations_left is not None and self.iterations_left <= 0)

    @property
    def satisfied(self) -> bool:
        if self.separation.witness is not None:
            return True
        if self.structure is not None and self.structure.any_separator:
            return self.has_separator
        return self.best is not None and self.best.within(self.tol)

    def poll(self) -> None:
        if self.seconds_left <= 0:
            raise OutOfBudget(f"the time limit of {self.time_limit:g} s")

    def start_iteration(self) -> None:
        self.poll()
        if self.iterations_left is not None and self.iterations_left <= 0:
            raise OutOfBudget(f"the limit of {self.max_iter} iterations")
        self.iterations += 1

    def offer(self, candidate: Candidate) -> Assessment | None:
        """Assess a candidate, and keep it if it is the best so far."""
        if not candidate.finite:
            return None
        with self.checking():
            assessment = self._assess(candidate)
        if math.isnan(assessment.upper) or math.isnan(assessment.lower or 0):
            return None
        if self.best is None or assessment.better_than(self.best):
            self.best = assessment
        if self.tracing:
            bounds = replace(self.best, u=np.empty(0), margins=None, alpha=None)
            self.trace.append((self.elapsed - self.check_seconds, bounds))
        return assessment

    @contextmanager
    def offering_at_last(self, latest: Callable[[], Candidate]) -> Iterator[None]:
        """A solver that stalls or runs out of budget still hands in where it stands."""
        try:
            yield
        except OutOfBudget:
            self.offer(latest())
            raise
        if not self.satisfied:
            self.offer(latest())

    def look_for_witness(self, hint: Array | None) -> None:
        """Settle whether the hard margin has a solution at all, unless that is known."""
        structure = self.structure
        if (
            structure is not None
            and structure.hard
            and not self.has_separator
            and self.separation.separable is None
        ):
            with self.checking():
                self.separation = decide_separation(structure, hint, self.poll)

    def _assess(self, candidate: Candidate) -> Assessment:
        if self.structure is not None:
            # Once time is up, any gap will do, so nothing is spent on narrowing it.
            wanted = self.tol if self.seconds_left > 0 else 1.0
            return assess(self.structure, self.space, self.strength, candidate, wanted)
        norm = math.sqrt(max(self.space.inner(candidate.u, candidate.u, self.space.scores(candidate.u)), 0))
        upper = math.inf if candidate.upper is None else candidate.upper
        lower = candidate.lower
        if lower is not None and upper < lower <= upper + 1e-12 * abs(upper):
            lower = upper
        return Assessment(candidate.u, candidate.b, upper, lower, norm)

    @contextmanager
    def checking(self) -> Iterator[None]:
        start = time.perf_counter()
        try:
            with np.errstate(over="ignore", invalid="ignore"):  # a wild candidate just gets wild bounds
                yield
        finally:
            self.check_seconds += time.perf_counter() - start
