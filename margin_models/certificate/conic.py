"""The certificate of any cvxpy problem, with no dual from its author."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from ..numerics.arrays import Array
from ..problem.features import Poll
from . import interior
from .assessment import Assessment, Candidate, Certifier, Solution
from .interior import Proposal
from .prover import Prover, diagnosis_of


class Reading(Protocol):
    """How a formulation's own variables stand for a classifier. `formulations/reading.py` has each way."""

    def entries(self, u: Array, b: Any) -> Array: ...

    def norm(self, u: Array) -> float: ...

    def with_true_scores(self, u: Array, b: Any) -> Array | None: ...

    def norm_doubt(self, u: Array) -> float: ...

    def stray(self, u: Array) -> float: ...


class Reduced(Protocol):
    """A formulation at one λ: its standard form, and the ways back to what was written."""

    prover: Prover | None  # None where there is no standard form
    obstacle: str

    def classifier(self, x: Array, z: Array) -> tuple[Array, Any]: ...

    def written_objective(self, x: Array) -> float: ...

    def solution(self, x: Array, z: Array | None) -> Solution: ...


@dataclass(eq=False)
class Conic(Certifier):
    """Bounds are those of a minimum. `reported` turns them into the ones that the model reports."""

    reduce: Callable[[], Reduced]
    reading: Reading
    reported: Callable[[float], float] = float
    b_is_a_multiplier: bool = False
    feasible: bool = False  # some point was proven to be

    @cached_property
    def reduced(self) -> Reduced:
        reduced = self.reduce()
        self.obstacle = reduced.obstacle
        return reduced

    def assess(self, candidate: Candidate, tol: float, poll: Poll) -> Assessment:
        if candidate.point is not None:
            return self._at_a_point(candidate, candidate.point, tol, poll)
        claimed = self._as_claimed(candidate)
        prover = self.reduced.prover if tol < 1 else None
        if prover is not None:
            prover.bound_from_below(tol, poll)
        if prover is None or prover.bounding is None:
            # Without its multiplier a dual has no classifier, and an assessment with a NaN is not kept.
            return replace(
                claimed, upper=math.nan if self.b_is_a_multiplier else self.reported(claimed.upper)
            )
        best = self._completed(prover, claimed, tol, poll)
        while best is None and prover.look_for_faces():
            best = self._completed(prover, claimed, tol, poll)
        if best is not None:
            return best
        if self.b_is_a_multiplier:
            claimed = replace(claimed, b=self.reduced.classifier(prover.bounding.x, prover.bounding.z)[1])
        return replace(claimed, upper=self.reported(claimed.upper) if self.improve else math.inf)

    def diagnose(self, tol: float, poll: Poll) -> None:
        if self.reduced.prover is not None and not self.obstacle:
            self.diagnosis = diagnosis_of(self.reduced.prover, self.feasible, tol, poll)

    def _as_claimed(self, candidate: Candidate) -> Assessment:
        upper = math.inf if candidate.upper is None else candidate.upper
        norm = self.reading.norm(candidate.u)
        return Assessment(candidate, candidate.u, candidate.b, norm, upper, solution=candidate.solution)

    def _at_a_point(self, candidate: Candidate, proposal: Proposal, tol: float, poll: Poll) -> Assessment:
        prover = self.reduced.prover
        assert prover is not None
        point = prover.consider(proposal, poll)
        if not point.usable:
            return Assessment(candidate, candidate.u, candidate.b, 0.0, math.nan)
        x, upper = prover.faces.restricted.upper_bound(point.x)
        if (best := self._proven(prover, candidate, x, upper, point, tol, poll)) is not None:
            return best
        u, b = self.reduced.classifier(point.x, point.z)
        # A solver's last word has a value even if it is not quite feasible. A step on the way has none.
        unproven = self.reduced.written_objective(point.x)
        if not math.isfinite(unproven):
            unproven = math.inf if point.status == "stopped" else prover.form.value(point.x)
        solution = self.reduced.solution(point.x, point.z)
        return Assessment(candidate, u, b, self.reading.norm(u), self.reported(unproven), solution=solution)

    def _completed(self, prover: Prover, claimed: Assessment, tol: float, poll: Poll) -> Assessment | None:
        """The objective of a classifier, with the best values of the formulation's other variables."""
        form = prover.faces.restricted
        candidate = claimed.candidate
        point = prover.bounding
        assert point is not None
        entries = candidate.entries
        stray = 0.0
        if entries is None:
            entries = self.reading.entries(claimed.u, claimed.b)
            stray = self.reading.stray(claimed.u)
        if stray > 10 * tol:
            return None
        given = entries[: len(form.classifier)] / form.units[form.classifier]
        room = point.room or tol / 1000

        def bounded(classifier: Array, room: float) -> Assessment | None:
            if (x := interior.completed(form, classifier, room, tol, poll)) is None:
                return None
            x, upper = form.upper_bound(x, keep_classifier=True)
            return self._proven(prover, candidate, x, upper, point, tol, poll)

        if (best := bounded(given, room)) is not None:
            if stray or self.b_is_a_multiplier:
                return replace(best, moved=stray)
            return replace(best, u=claimed.u, b=claimed.b)  # It stays as it was given, to the last bit.
        # Far from the optimum the numbers are larger, and so are the residuals that the room must hold.
        for wider in (room, 100 * room, 1e4 * room):
            near = interior.nearest_feasible(form, given, 2 * wider, tol, poll)
            if near is None:
                break
            near = form.upper_bound(near)[0][form.classifier]
            moved = float(np.abs(near - given).max() / (np.abs(near).max() or 1))
            if not self.improve and moved > 10 * tol:
                break
            if (best := bounded(near, wider)) is not None:
                return replace(best, moved=moved)
        return None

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
        u, b = self.reduced.classifier(x, point.z)
        if (entries := self.reading.with_true_scores(u, b)) is not None:
            upper = max(upper, _objective_with(prover, x, entries, point.room or tol / 1000, tol, poll))
        written = self.reduced.written_objective(x)
        if not max(upper, written) < math.inf:
            return None
        self.feasible = True
        charge = self.reading.norm_doubt(u)
        if charge:
            charge *= _weight_of_the_norm(prover, x, point.z)
        upper = max(upper, written) + charge
        # The room is ours, and so is not held against the solver.
        allowance = 2 * point.room * abs(float(prover.form.cones.centre @ point.z)) + 2 * charge
        lower = None
        if prover.lower is not None and not self.obstacle:
            lower = self.reported(prover.lower - charge)
        return Assessment(
            candidate,
            u,
            b,
            self.reading.norm(u),
            upper=self.reported(upper),
            lower=lower,
            find_allowance=lambda: self.reported(upper + allowance) - self.reported(upper),
            solution=self.reduced.solution(x, point.z),
        )


def _objective_with(prover: Prover, x: Array, entries: Array, room: float, tol: float, poll: Poll) -> float:
    """A bound for a classifier that is very near that of x. The other variables move only if they must."""
    form = prover.faces.restricted
    x = x.copy()
    x[form.classifier] = entries[: len(form.classifier)] / form.units[form.classifier]
    _, upper = form.upper_bound(x, keep_classifier=True)
    if upper == math.inf:
        best = interior.completed(form, x[form.classifier], room, tol, poll)
        if best is not None:
            _, upper = form.upper_bound(best, keep_classifier=True)
    return upper


def _weight_of_the_norm(prover: Prover, x: Array, z: Array) -> float:
    """To first order, the most that the optimum changes for each share by which ‖w‖² is misjudged.

    At the optimum, the terms that pull the classifier towards 0 balance those that push it out. The norm is
    in the objective or in cones of one kind, so its term is among those that are summed here.
    """
    form = prover.form
    classifier = np.zeros(len(x))
    classifier[form.classifier] = x[form.classifier]
    first_rows = [starts[0] for starts in form.cones.starts_by_kind if len(starts)]
    by_kind = np.add.reduceat(z * (form.A @ classifier), first_rows) if first_rows else 0
    return float(abs(classifier @ (form.P @ x)) + np.abs(by_kind).sum()) / 2
