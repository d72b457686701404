"""The certificate of any cvxpy problem, with no dual from its author."""

import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

from ..conic.program import Proposal
from ..linalg.arrays import Array
from ..problem.features import Poll
from ..results.solver_status import SolverStatus
from .assessment import Assessment, Candidate, Certifier, Diagnosis, Solution
from .prover import Prover, diagnosis_of

# An answer from elsewhere is measured against bounds that are sharper than the tolerance by this share.
_SHARPER = 0.02
_OPAQUE = "An answer from elsewhere cannot be evaluated in a problem with such atoms as perspective."


class WrittenValue(NamedTuple):
    """What a problem's own expressions make of the values of its variables."""

    objective: float  # as a minimum
    rounding: float  # of that
    breach: str  # a sentence on a constraint that is broken


class ReducedProblem(Protocol):
    """A problem's standard form, and the ways back to what was written."""

    prover: Prover | None  # None where there is no standard form
    obstacle: str

    @property
    def is_nonnegative(self) -> bool: ...

    def written_objective(self, values: Mapping[int, Array]) -> float: ...

    def reading(self, values: Mapping[int, Array], tol: float) -> WrittenValue | None: ...

    def solution(self, x: Array, z: Array | None) -> Solution: ...


@dataclass(eq=False)
class Conic(Certifier):
    """Bounds are those of a minimum. `reported` turns them into the ones that the model reports."""

    reduce: Callable[[], ReducedProblem]
    reported: Callable[[float], float] = float
    least_upper: float = math.inf  # of the points that were proven feasible

    @cached_property
    def reduced(self) -> ReducedProblem:
        reduced = self.reduce()
        self.obstacle = self.obstacle or reduced.obstacle
        return reduced

    def assess(self, candidate: Candidate, tol: float, poll: Poll) -> Assessment:
        if candidate.point is None:
            return self._of_an_answer(candidate, tol, poll)
        prover = self.reduced.prover
        assert prover is not None
        return self._at_a_point(prover, candidate, prover.consider(candidate.point, poll), tol, poll)

    def diagnose(self, tol: float, poll: Poll) -> None:
        prover = self.reduced.prover
        if prover is None or self.obstacle:
            return
        self.diagnosis = diagnosis_of(prover, self.least_upper < math.inf, tol, poll)
        # The least value of eˣ is not attained, so its cone is idle. What is left then only seems unbounded.
        cones = prover.form.cones
        if (
            self.diagnosis is Diagnosis.SEEMS_UNBOUNDED
            and prover.faces.idle[cones.zero + cones.nonneg :].any()
        ):
            self.diagnosis = None

    def _of_an_answer(self, candidate: Candidate, tol: float, poll: Poll) -> Assessment:
        """Values from elsewhere, which stay as they are.

        They may break a constraint a little, so their objective bounds nothing. Both bounds come from points
        of our own, and are widened to hold that objective.
        """
        solution = candidate.solution
        assert solution is not None
        claimed = Assessment(candidate, solution=solution)
        reading = self.reduced.reading(solution.values, tol)
        if reading is None:
            upper = math.inf if candidate.upper is None else candidate.upper
            return replace(claimed, upper=upper, obstacle=_OPAQUE)
        value = reading.objective
        prover = self.reduced.prover
        if prover is not None and tol < 1 and not self.obstacle:
            self._bound_the_optimum(prover, _SHARPER * tol, poll)
        lower = None if prover is None or self.obstacle else prover.lower
        if reading.breach:
            return replace(claimed, lower=lower, value=value, breach=reading.breach)
        if self.least_upper == math.inf:
            return replace(claimed, upper=value)
        bounded = replace(claimed, upper=max(value + reading.rounding, self.least_upper), value=value)
        if lower is not None and lower <= self.least_upper:
            undercuts = lower - value > self.least_upper - lower + reading.rounding
            bounded = replace(bounded, lower=min(value - reading.rounding, lower), undercuts=undercuts)
        return self._with_the_floor(bounded) if value >= 0 else bounded

    def _bound_the_optimum(self, prover: Prover, tol: float, poll: Poll) -> None:
        def is_sharp() -> bool:
            if self.reduced.is_nonnegative and self.least_upper <= _SHARPER * self.abs_tol:
                return True
            if prover.lower is None:
                return False
            return self.least_upper - prover.lower <= max(tol * abs(prover.lower), _SHARPER * self.abs_tol)

        if is_sharp():
            return
        prover.bound_from_below(tol, poll)
        known = filter(None, (prover.bounding, prover.search.latest))
        for point in itertools.chain(known, prover.search.points(tol, poll, is_sharp)):
            self._at_a_point(prover, Candidate(), point, tol, poll)

    def _at_a_point(
        self, prover: Prover, candidate: Candidate, point: Proposal, tol: float, poll: Poll
    ) -> Assessment:
        if not point.usable:
            return Assessment(candidate, upper=math.nan)
        x, upper = prover.upper_bound(point.x, poll=poll)
        proven = self._proven(prover, candidate, x, upper, point, tol, poll)
        return proven or self._unproven(prover, candidate, point.x, point)

    def _unproven(self, prover: Prover, candidate: Candidate, x: Array, point: Proposal) -> Assessment:
        # A solver's last word has a value even if it is not quite feasible. A step on the way has none.
        solution = self.reduced.solution(x, point.z)
        value = self.reduced.written_objective(solution.values)
        if not math.isfinite(value):
            value = math.inf if point.status is SolverStatus.STOPPED else prover.form.value(point.x)
        return Assessment(candidate, upper=self.reported(value), solution=solution)

    def _proven(
        self,
        prover: Prover,
        candidate: Candidate,
        x: Array,
        upper: float,
        point: Proposal,
        tol: float,
        poll: Poll,
    ) -> Assessment | None:
        """From a bound in the standard form to bounds on what was written; None if x is infeasible there."""
        if upper == math.inf:
            return None
        return self._bounded(prover, candidate, x, upper, point)

    def _bounded(
        self,
        prover: Prover,
        candidate: Candidate,
        x: Array,
        upper: float,
        point: Proposal,
        charge: float = 0.0,
    ) -> Assessment | None:
        """Each bound is widened by `charge`."""
        solution = self.reduced.solution(x, point.z)
        upper = max(upper, self.reduced.written_objective(solution.values))
        if not upper < math.inf:
            return None
        upper += charge
        self.least_upper = min(self.least_upper, upper)
        # The room is ours, and so is not held against the solver.
        allowance = 2 * point.room * abs(float(prover.form.cones.centre @ point.z)) + 2 * charge
        lower = None
        if prover.lower is not None and not self.reduced.obstacle:
            lower = self.reported(prover.lower - charge)
        bounded = Assessment(
            candidate,
            upper=self.reported(upper),
            lower=lower,
            find_allowance=lambda: self.reported(upper + allowance) - self.reported(upper),
            solution=solution,
        )
        return self._with_the_floor(bounded)

    def _with_the_floor(self, proven: Assessment) -> Assessment:
        """Where a sum of losses reaches 0 all multipliers vanish, and so none may be found to prove it.

        Its sign does. That bound is taken only where it settles the matter, since elsewhere it says nothing.
        """
        if self.obstacle or not self.reduced.is_nonnegative or (proven.lower or 0) > 0:
            return proven
        if 0 <= proven.upper <= self.abs_tol:
            return replace(proven, lower=0.0)
        return replace(proven, is_nonnegative=True)
