"""Where the native interior point falls short: Clarabel on the standard form, with tightened cones.

Its answer is then feasible as it stands and its multipliers give the lower bound, so one solve is enough.
"""

import time
from dataclasses import replace
from functools import partial

from ..certificate.assessment import Candidate
from ..conic import clarabel
from ..conic.program import Proposal
from ..formulations.plain_problem import Solvable
from ..problem.features import Features
from ..problem.regularisation import Regularisation
from ..results.solver_status import SolverStatus
from .backend import Claim, General, Settings, Solver
from .external import Attempt, Passes, Request, Session
from .monitor import Limit, Monitor

_ALGORITHM = "Clarabel interior point, in tightened cones"


class TightenedClarabel(General):
    name = "clarabel in tightened cones"
    module = "clarabel"

    def prepare(self, model: Solvable, features: Features | None, settings: Settings) -> Solver:
        return _Tries(model, settings)


class _Tries(Passes):
    session_polls = True

    def __init__(self, model: Solvable, settings: Settings) -> None:
        super().__init__(model, settings, _ALGORITHM, partial(_TightenedSession, settings.tol))

    def __call__(self, regularisation: Regularisation, monitor: Monitor) -> Claim:
        with monitor.budget.building():
            prover = self.model.prover_at(regularisation)
        if prover is None:
            return Claim(SolverStatus.NOT_RUN, _ALGORITHM)
        return super().__call__(regularisation, monitor)

    def completed(self, request: Request) -> Request:
        prover = self.model.prover_at(request.regularisation)
        assert prover is not None
        # An earlier try tells nothing of a problem that has changed since.
        changed = request.number > 0 and prover.search.look_for_faces()
        return replace(request, form=prover.faces.inner, number=0 if changed else request.number)

    def is_as_good_as_it_gets(self, monitor: Monitor) -> bool:
        """A try that proves no bound is worth another, if any bound can be proven."""
        return bool(monitor.certifier.obstacle) and monitor.feasible is not None


class _TightenedSession(Session):
    def __init__(self, tol: float) -> None:
        self.tol = tol
        self.earlier: Proposal | None = None

    def run(self, request: Request) -> Attempt:
        assert request.form is not None
        start = time.perf_counter()

        def poll() -> None:
            if request.seconds is not None and time.perf_counter() - start > request.seconds:
                raise TimeoutError

        earlier = self.earlier if request.number else None
        try:
            proposal = clarabel.propose(
                request.form, self.tol, request.number, earlier, poll, request.max_iter
            )
        except TimeoutError:
            return Attempt(SolverStatus.USER_LIMIT, limit=Limit.SOLVERS_TIME)
        self.earlier = proposal
        limit = (
            Limit.SOLVERS_ITERATIONS
            if proposal.status is SolverStatus.USER_LIMIT and request.max_iter
            else None
        )
        return Attempt(proposal.status, proposal.iterations, [Candidate(point=proposal)], limit)
