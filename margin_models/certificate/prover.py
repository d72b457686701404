"""The search for both bounds on one standard form, and for the proof that it has no solution."""

import math
from dataclasses import replace

import numpy as np
from scipy import sparse

from ..conic import clarabel, ipm_proposals
from ..conic.clarabel import Proposal
from ..conic.cones import Cones
from ..conic.facial_reduction import Faces
from ..conic.ipm.predictor_corrector import PredictorCorrector
from ..conic.program import StandardForm
from ..problem.features import Poll
from .assessment import Diagnosis


class Prover:
    """It keeps the best lower bound of the points that it has been shown."""

    def __init__(self, form: StandardForm) -> None:
        self.form = form
        self.faces = Faces.evident_in(form)
        self.lower: float | None = None
        self.bounding: Proposal | None = None  # the point that gave that bound, or else the last usable one
        self.latest: Proposal | None = None  # the last usable one
        self.unaided = ""  # what Clarabel last said of the cones as they are, with none tightened
        self.clarabel_tries = 0
        self._has_searched = False
        self._natively_tried: Faces | None = None

    def look_for_faces(self) -> bool:
        """Whether the inner problem has changed."""
        if self._has_searched:
            return False
        faces = self.faces.searched()
        if faces is None:
            self._has_searched = True
            return False
        self.faces = faces
        return True

    def native_method(self, earlier: PredictorCorrector | None = None) -> PredictorCorrector | None:
        """For the inner problem; None if it is not for that method, or has had its turn."""
        if self._natively_tried is self.faces:
            return None
        self._natively_tried = self.faces
        return ipm_proposals.method_for(self.faces.inner, earlier)

    def consider(self, proposal: Proposal, poll: Poll) -> Proposal:
        """Take an answer to the inner problem, and return it as one to the whole."""
        if proposal.is_clarabels:
            self.clarabel_tries += 1
            if not proposal.room:
                self.unaided = proposal.status
        point = self.faces.lifted(proposal, poll)
        if point.usable:
            lower = self.faces.lower_bound(point)
            self.latest = point
            if self.lower is None or (lower is not None and lower > self.lower):
                self.lower = lower
                self.bounding = point
        return point

    def bound_from_below(self, tol: float, poll: Poll) -> None:
        self._natively(tol, poll)
        earlier = None
        for number in range(self.clarabel_tries, len(clarabel.TRIES)):
            if self._is_sharp(tol):
                return
            if (number or self.latest) and self.look_for_faces():
                self.bound_from_below(tol, poll)
                return
            earlier = clarabel.propose(self.faces.inner, tol, number, earlier, poll)
            self.consider(earlier, poll)

    def _natively(self, tol: float, poll: Poll) -> None:
        if (method := self.native_method()) is None:
            return
        for step in ipm_proposals.steps(method, tol):
            poll()
            if step.is_close:
                self.consider(step.proposal(), poll)
                if self._is_sharp(tol):
                    return

    def _is_sharp(self, tol: float) -> bool:
        if self.lower is None or self.bounding is None:
            return False
        return self.form.value(self.bounding.x) - self.lower <= tol / 2 * abs(self.lower)

    def has_a_feasible_point(self) -> bool:
        points = filter(None, (self.bounding, self.latest))
        return any(self.faces.restricted.upper_bound(point.x)[1] < math.inf for point in points)


def diagnosis_of(prover: Prover, feasible: bool, tol: float, poll: Poll) -> Diagnosis | None:
    """`feasible`: a feasible point is known already."""
    prover.bound_from_below(tol, poll)
    feasible = feasible or prover.has_a_feasible_point()
    if feasible and prover.lower is not None:
        return Diagnosis.SOLVABLE
    # Only a try that left the cones as they are can tell of a problem that has no inside.
    said = prover.unaided
    if said.startswith("infeasible") and not feasible:
        shortfall = _searched(_least_shortfall(prover.form), poll).lower
        return Diagnosis.INFEASIBLE if shortfall is not None and shortfall > 0 else Diagnosis.SEEMS_INFEASIBLE
    if said.startswith("unbounded") and prover.lower is None:
        problems = (_without_objective(prover.form), _descent_without_end(prover.form))
        proven = all(_is_feasible(form, poll) for form in problems)
        return Diagnosis.UNBOUNDED if proven else Diagnosis.SEEMS_UNBOUNDED
    return None


def _searched(form: StandardForm, poll: Poll) -> Prover:
    prover = Prover(form)
    prover.bound_from_below(tol=1e-6, poll=poll)
    return prover


def _is_feasible(form: StandardForm, poll: Poll) -> bool:
    prover = Prover(form)
    prover.look_for_faces()
    restricted = prover.faces.restricted
    size = len(form.c)
    x = clarabel.steps_inside(restricted, np.zeros(size), sparse.eye_array(size, format="csr"), poll)
    return restricted.upper_bound(x)[1] < math.inf


def _without_objective(form: StandardForm) -> StandardForm:
    return replace(form, P=sparse.csr_array(form.P.shape), c=np.zeros(len(form.c)), offset=0.0)


def _least_shortfall(form: StandardForm) -> StandardForm:
    """minimise t ≥ −1, where every cone is widened by t. If that is positive, nothing is feasible."""
    zero = form.cones.zero
    size = len(form.c) + 1
    cones: Cones = replace(form.cones, zero=0, nonneg=form.cones.nonneg + 2 * zero + 1)
    A = sparse.vstack([sparse.csr_array((1, size - 1)), -form.A[:zero], form.A])
    return StandardForm(
        P=sparse.csr_array((size, size)),
        c=np.eye(1, size, size - 1)[0],
        offset=0.0,
        A=sparse.hstack([A, sparse.csr_array(-cones.centre[:, None])], format="csr"),
        b=np.r_[1, -form.b[:zero], form.b],
        cones=cones,
        primary=np.array([size - 1]),
        units=np.ones(size),
        row_units=np.ones(len(cones.centre)),
    )


def _descent_without_end(form: StandardForm) -> StandardForm:
    """Find a direction that stays in the cones, has no curvature, and lowers the objective by 1."""
    curved = form.P[np.flatnonzero(form.P.diagonal())]
    A = sparse.vstack([sparse.csr_array(form.c[None]), curved, form.A], format="csr")
    b = -np.eye(1, A.shape[0])[0]
    cones = replace(form.cones, zero=form.cones.zero + 1 + curved.shape[0])
    return replace(_without_objective(form), A=A, b=b, cones=cones, row_units=np.ones(len(b))).equilibrated()
