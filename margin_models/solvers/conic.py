"""What `auto` tries first for a user's formulation: our interior-point method, on cvxpy's standard form."""

import numpy as np

from ..certificate.assessment import Candidate
from ..certificate.prover import Prover
from ..conic import ipm_proposals
from ..conic.ipm.predictor_corrector import PredictorCorrector
from ..formulations import SingleModel
from ..problem.features import Features
from ..problem.regularisation import Regularisation
from ..results.solver_status import SolverStatus
from .backend import Backend, Claim, Settings, Solver
from .monitor import Monitor, OutOfBudget

_ALGORITHM = "native interior point"


class ConicInteriorPoint(Backend):
    name = "the native interior point"

    def objection(self, model: SingleModel) -> str | None:
        return None

    def prepare(self, model: SingleModel, features: Features, settings: Settings) -> Solver:
        return _Path(model)


class _Path:
    """It keeps the latest method, whose layout and answer serve the next λ."""

    def __init__(self, model: SingleModel) -> None:
        self.reduction = model.reduction
        self.method: PredictorCorrector | None = None

    def __call__(self, regularisation: Regularisation, monitor: Monitor) -> Claim:
        with monitor.budget.building():
            prover = self.reduction.at(regularisation.lam).prover
        if prover is None:
            return Claim(SolverStatus.NOT_RUN, _ALGORITHM)
        try:
            status = self._run(prover, monitor)
            while status is not SolverStatus.NOT_RUN and not monitor.done and prover.search.look_for_faces():
                status = self._run(prover, monitor)
        except OutOfBudget as stop:
            return Claim(SolverStatus.STOPPED, _ALGORITHM, limit=stop.limit)
        return Claim(status, _ALGORITHM)

    def _run(self, prover: Prover, monitor: Monitor) -> SolverStatus:
        monitor.poll()
        self.method = prover.search.native_method(self.method)
        if self.method is None:
            return SolverStatus.NOT_RUN
        status = SolverStatus.STALLED
        budget = monitor.budget
        monitor.iterate(0)
        for step in ipm_proposals.steps(self.method, monitor.tol):
            budget.iterations += 1
            if step.is_close:
                status = SolverStatus.OPTIMAL
            is_wanted = step.is_close or monitor.tracing or budget.spent
            if is_wanted and monitor.offer(Candidate(np.zeros(0), point=step.proposal())):
                return SolverStatus.OPTIMAL
            monitor.iterate(0)
        return status
