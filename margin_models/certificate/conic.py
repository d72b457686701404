"""The certificate of any cvxpy problem, with no dual from its author."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from ..numerics.arrays import Array
from ..problem.features import Poll
from . import interior
from .assessment import Assessment, Candidate, Certifier
from .interior import Proposal
from .standard_form import StandardForm

# A user's own `primal` and `lower_bound` have their rounding too.
_SUPPLIED_ROUNDING = 1e-12


class Reading(Protocol):
    """How a formulation's w stands for a classifier's weights."""

    def classifier(self, entries: Array) -> tuple[Array, Any]:
        """u and b, from the entries of the formulation's w, column by column, and then of its b if it has
        one.
        """

    def entries(self, u: Array, b: Any) -> Array: ...

    def norm(self, u: Array) -> float: ...

    def doubt(self, u: Array) -> float:
        """The largest fraction by which the classifier's scores may differ from the formulation's."""


@dataclass(eq=False)
class Conic(Certifier):
    """Bounds are those of a minimum.

    `reported` turns them into the ones that the model reports, if they differ.
    """

    reduce: Callable[[], StandardForm | None]
    reading: Reading
    reported: Callable[[float], float] = float
    tries: list[Proposal] = field(default_factory=list)
    lower: float | None = None
    feasible: bool = False  # some point was proven to be

    @cached_property
    def form(self) -> StandardForm | None:
        return self.reduce()

    def assess(self, candidate: Candidate, tol: float, poll: Poll) -> Assessment:
        unproven = math.inf if candidate.upper is None else candidate.upper
        plain = Assessment(candidate, candidate.u, candidate.b, self.reading.norm(candidate.u), unproven)
        if candidate.lower is not None:
            return replace(plain, lower=candidate.lower - _SUPPLIED_ROUNDING * abs(candidate.lower))
        if (tol >= 1 and candidate.point is None) or (form := self.form) is None:
            return replace(plain, upper=self.reported(unproven))
        if candidate.point is None:
            self._bound_from_below(form, tol, poll)
            best = self._completed(form, plain, tol, poll)
        else:
            best = self._at(form, plain, *form.upper_bound(self._consider(form, candidate.point).x))
        if not math.isfinite(best.upper):
            return replace(plain, upper=self.reported(unproven) if self.improve else math.inf)
        trusted = self.lower is not None and self.reading.doubt(best.u) <= tol / 30
        return replace(best, lower=self.reported(self.lower) if self.lower is not None and trusted else None)

    def diagnose(self, tol: float, poll: Poll) -> None:
        if (form := self.form) is None:
            return
        self._bound_from_below(form, tol, poll)
        if not self.feasible and self.tries[-1].usable:
            self.feasible = math.isfinite(form.upper_bound(self.tries[-1].x)[1])
        # Only a try that left the cones as they are can tell of a problem that has no inside.
        plain = [proposal.status for proposal in self.tries if not proposal.room] or [""]
        if self.feasible and self.lower is not None:
            self.diagnosis = "solvable"
        elif plain[-1].startswith("infeasible") and not self.feasible:
            self.diagnosis = "infeasible"
        elif plain[-1].startswith("unbounded") and self.lower is None:
            self.diagnosis = "unbounded"

    def _consider(self, form: StandardForm, proposal: Proposal) -> Proposal:
        self.tries.append(proposal)
        if proposal.usable and (lower := form.lower_bound(proposal.x, proposal.z)) is not None:
            self.lower = lower if self.lower is None else max(self.lower, lower)
        return proposal

    def _bound_from_below(self, form: StandardForm, tol: float, poll: Poll) -> None:
        while len(self.tries) < len(interior.TRIES):
            last = self.tries[-1] if self.tries else None
            if (
                last
                and self.lower is not None
                and form.value(last.x) - self.lower <= tol / 2 * abs(self.lower)
            ):
                break
            self._consider(form, interior.propose(form, tol, len(self.tries), last, poll))

    def _completed(self, form: StandardForm, plain: Assessment, tol: float, poll: Poll) -> Assessment:
        """The objective of a classifier, with the best values of the formulation's other variables."""
        given = self.reading.entries(plain.u, plain.b)[: len(form.classifier)] / form.units[form.classifier]
        room = self.tries[-1].room or tol / 1000

        def bounded(classifier: Array, room: float) -> tuple[Array, float]:
            x = interior.completed(form, classifier, room, tol, poll)
            return (classifier, math.inf) if x is None else form.upper_bound(x, keep_classifier=True)

        x, upper = bounded(given, room)
        if upper < math.inf:  # It stays as it was given, to the last bit.
            return replace(self._at(form, plain, x, upper), u=plain.u, b=plain.b)
        # Far from the optimum the numbers are larger, and so are the residuals that the room must hold.
        for wider in (room, 100 * room, 1e4 * room):
            near = interior.nearest_feasible(form, given, 2 * wider, tol, poll)
            if near is None:
                break
            near = form.upper_bound(near)[0][form.classifier]
            moved = float(np.abs(near - given).max() / (np.abs(near).max() or 1))
            if not self.improve and moved > 10 * tol:
                break
            x, upper = bounded(near, wider)
            if upper < math.inf:
                return replace(self._at(form, plain, x, upper), moved=moved)
        return replace(plain, upper=math.inf)

    def _at(self, form: StandardForm, plain: Assessment, x: Array, upper: float) -> Assessment:
        self.feasible |= upper < math.inf
        u, b = self.reading.classifier((x * form.units)[form.classifier])
        # The room is ours, and so is not held against the solver.
        allowance = 2 * self.tries[-1].room * abs(float(form.cones.centre @ self.tries[-1].z))
        allowance = self.reported(upper + allowance) - self.reported(upper)
        return replace(
            plain, u=u, b=b, norm=self.reading.norm(u), upper=self.reported(upper), allowance=allowance
        )
