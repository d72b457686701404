"""Both bounds on one standard form, and the proof that it has no solution, from the points of a search."""

import math
from dataclasses import replace

import numpy as np
from scipy import sparse

from ..conic.auxiliary_programs import (
    descent_without_end,
    least_shortfall,
    steps_inside,
    with_primary_pinned,
    without_objective,
)
from ..conic.facial_reduction import Faces
from ..conic.point_search import PointSearch
from ..conic.program import Proposal, StandardForm
from ..linalg.arrays import Array
from ..problem.features import Poll
from .assessment import Diagnosis
from .conic_bounds import ConicBounds


class Prover:
    """It keeps the best lower bound of the points that it has been shown."""

    def __init__(self, form: StandardForm, earlier: "Prover | None" = None) -> None:
        """`earlier` lends its factorisations, where it has the same matrices. It lends no bound."""
        self.form = form
        self.search: PointSearch = PointSearch(form, earlier.search if earlier else None)
        self.lower: float | None = None
        self.bounding: Proposal | None = None  # the point that gave that bound, or else the last usable one
        self._restricted: ConicBounds = earlier._restricted if earlier else ConicBounds(form)
        self._relaxed: ConicBounds = earlier._relaxed if earlier else self._restricted

    @property
    def faces(self) -> Faces:
        return self.search.faces

    def upper_bound(
        self, x: Array, keep_primary: bool = False, poll: Poll = lambda: None, roughly: bool = False
    ) -> tuple[Array, float]:
        """As `ConicBounds.upper`, with the tight rows as equalities."""
        if self._restricted.form is not self.faces.restricted:
            self._restricted = self._restricted.of(self.faces.restricted, self.faces.tight_inequalities)
        return self._restricted.upper(x, keep_primary, poll, roughly)

    def consider(self, proposal: Proposal, poll: Poll) -> Proposal:
        """Take an answer to the inner problem, and return it as one to the whole."""
        point = self.search.record(proposal, poll)
        self._raise_lower_bound(point, poll)
        return point

    def bound_from_below(self, tol: float, poll: Poll) -> None:
        for point in self.search.points(tol, poll, is_enough=lambda: self._is_sharp(tol)):
            self._raise_lower_bound(point, poll)

    def bound_without_curvature(self, point: Proposal) -> float | None:
        """Dropping ½xᵀPx can only lower the optimum. With no constants either, the bound has no rounding."""
        straight = replace(self.faces.relaxed, P=sparse.csr_array(self.form.P.shape))
        relaxed = self.faces.relaxed_point(point)
        return ConicBounds(straight).lower(relaxed.x, relaxed.z)

    def _raise_lower_bound(self, point: Proposal, poll: Poll) -> None:
        if not point.usable:
            return
        if self._relaxed.form is not self.faces.relaxed:
            self._relaxed = self._relaxed.of(self.faces.relaxed)
        relaxed = self.faces.relaxed_point(point)
        # The multipliers of tight rows may dwarf the others.
        lower = self._relaxed.lower(relaxed.x, relaxed.z, poll, persist=bool(self.faces.tight.any()))
        if self.lower is None or (lower is not None and lower > self.lower):
            self.lower = lower
            self.bounding = point

    def _is_sharp(self, tol: float) -> bool:
        if self.lower is None or self.bounding is None:
            return False
        return self.form.value(self.bounding.x) - self.lower <= tol / 2 * abs(self.lower)

    def rules_out(self, primary: Array, radius: float, poll: Poll) -> bool:
        """Whether it is proven that no feasible point has primary variables within `radius` of these."""
        shortfall = _searched(least_shortfall(with_primary_pinned(self.form, primary)), poll).lower
        return shortfall is not None and shortfall > radius

    def has_a_feasible_point(self) -> bool:
        points = filter(None, (self.bounding, self.search.latest))
        return any(self.upper_bound(point.x)[1] < math.inf for point in points)


def diagnosis_of(prover: Prover, feasible: bool, tol: float, poll: Poll) -> Diagnosis | None:
    """`feasible`: a feasible point is known already."""
    prover.bound_from_below(tol, poll)
    feasible = feasible or prover.has_a_feasible_point()
    if feasible and prover.lower is not None:
        return Diagnosis.SOLVABLE
    # Only a try that left the cones as they are can tell of a problem that has no inside.
    said = prover.search.untightened_status
    if said.says_infeasible and not feasible:
        shortfall = _searched(least_shortfall(prover.form), poll).lower
        return Diagnosis.INFEASIBLE if shortfall is not None and shortfall > 0 else Diagnosis.SEEMS_INFEASIBLE
    if said.says_unbounded and prover.lower is None:
        problems = (without_objective(prover.form), descent_without_end(prover.form))
        proven = all(_is_feasible(form, poll) for form in problems)
        return Diagnosis.UNBOUNDED if proven else Diagnosis.SEEMS_UNBOUNDED
    return None


def _searched(form: StandardForm, poll: Poll) -> Prover:
    prover = Prover(form)
    prover.bound_from_below(tol=1e-6, poll=poll)
    return prover


def _is_feasible(form: StandardForm, poll: Poll) -> bool:
    prover = Prover(form)
    while prover.search.look_for_faces(poll) and not prover.faces.tight.any():
        pass
    size = len(form.c)
    x = steps_inside(prover.faces.restricted, np.zeros(size), sparse.eye_array(size, format="csr"), poll)
    return prover.upper_bound(x, poll=poll)[1] < math.inf
