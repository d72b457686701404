"""The search for points of one cone program: our interior-point method first, and then Clarabel's tries."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from ..problem.features import Poll
from ..results.solver_status import SolverStatus
from . import clarabel, ipm_proposals
from .facial_reduction import Faces
from .program import Proposal, StandardForm

if TYPE_CHECKING:
    from .ipm.predictor_corrector import PredictorCorrector


class PointSearch:
    """It remembers what has been tried, by whomever, so that nothing is tried twice."""

    def __init__(self, form: StandardForm, earlier: PointSearch | None = None) -> None:
        self._evident: Faces = Faces.evident_in(form, earlier._evident if earlier else None)
        self.faces = self._evident
        self.latest: Proposal | None = None  # the last usable point
        # What Clarabel last said of the cones as they are, with none tightened.
        self.untightened_status = SolverStatus.NOT_RUN
        self._clarabel_tries = 0
        self._has_searched = False
        self._natively_tried: Faces | None = None

    def look_for_faces(self, poll: Poll = lambda: None) -> bool:
        """Whether the inner problem has changed."""
        if self._has_searched:
            return False
        faces = self.faces.searched(poll)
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

    def record(self, proposal: Proposal, poll: Poll) -> Proposal:
        """Take an answer to the inner problem, and return it as one to the whole."""
        if proposal.is_clarabels:
            self._clarabel_tries += 1
            if not proposal.room:
                self.untightened_status = proposal.status
        point = self.faces.lifted(proposal, poll)
        if point.usable:
            self.latest = point
        return point

    def points(self, tol: float, poll: Poll, is_enough: Callable[[], bool]) -> Iterator[Proposal]:
        """Answers to the whole problem from the methods that are left, until `is_enough`."""
        if (method := self.native_method()) is not None:
            for step in ipm_proposals.steps(method, tol):
                poll()
                if step.is_close:
                    yield self.record(step.proposal(), poll)
                    if is_enough():
                        return
        earlier = None
        for number in range(self._clarabel_tries, len(clarabel.TRIES)):
            if is_enough():
                return
            if (number or self.latest) and self.look_for_faces(poll):
                yield from self.points(tol, poll, is_enough)
                return
            earlier = clarabel.propose(self.faces.inner, tol, number, earlier, poll)
            yield self.record(earlier, poll)
