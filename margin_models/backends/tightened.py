"""What `auto` uses for a user's formulation: Clarabel on its equilibrated standard form, with tightened
cones.

Its answer is then feasible as it stands, and its multipliers give the lower bound, so one solve does for
both.
"""

import time
from functools import partial

from ..certificate import interior
from ..certificate.assessment import Candidate
from ..formulations import Model
from ..problem.features import Features
from .base import Backend, Settings, Solver
from .external import Attempt, Limit, Passes, Request, Session


class Tightened(Backend):
    name = "clarabel in tightened cones"

    def objection(self, model: Model) -> str | None:
        if model.written.lower_bound or not model.reduction.affine:
            return "The user's own bounds read the multipliers of the problem as it is written."
        return None

    def prepare(self, model: Model, features: Features, settings: Settings) -> Solver:
        session = partial(_TightenedSession, model, settings.tol)
        return Passes(
            model, settings, "Clarabel interior point, in tightened cones", session, until_a_gap=True
        )


class _TightenedSession(Session):
    def __init__(self, model: Model, tol: float) -> None:
        self.model, self.tol = model, tol
        self.earlier: interior.Proposal | None = None

    def run(self, request: Request) -> Attempt:
        start = time.perf_counter()
        form = self.model.reduction.at(request.regularisation.lam)
        assert form is not None
        built = time.perf_counter()

        def poll() -> None:
            if request.seconds is not None and time.perf_counter() - start > request.seconds:
                raise TimeoutError

        try:
            earlier = self.earlier if request.number else None
            proposal = self.earlier = interior.propose(
                form, self.tol, request.number, earlier, poll, request.max_iter
            )
        except TimeoutError:
            return Attempt("user_limit", limit=Limit.TIME, build_seconds=built - start)
        u, b = self.model.reading.classifier((proposal.x * form.units)[form.classifier])
        candidates = (
            [Candidate(u, b, upper=form.value(proposal.x), point=proposal)] if proposal.usable else []
        )
        limit = Limit.ITERATIONS if proposal.status == "user_limit" and request.max_iter else None
        return Attempt(proposal.status, proposal.iterations, candidates, limit, build_seconds=built - start)
