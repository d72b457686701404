"""What `auto` tries first for a user's formulation: our interior-point method, on cvxpy's standard form."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ..certificate.assessment import Candidate
from ..certificate.prover import Prover
from ..conic import ipm_proposals
from ..formulations.plain_problem import Solvable
from ..problem.features import Features
from ..problem.regularisation import Regularisation
from ..results.solver_status import SolverStatus
from .backend import Claim, General, Settings, Solver
from .monitor import Monitor, OutOfBudget

if TYPE_CHECKING:
    from ..conic.ipm.predictor_corrector import PredictorCorrector

_ALGORITHM = "native interior point"
# The proven bounds lie a little further apart than the method's own.
_SHARE_OF_ABS_TOL = 0.05


class ConicInteriorPoint(General):
    name = "the native interior point"

    def prepare(self, model: Solvable, features: Features | None, settings: Settings) -> Solver:
        return _Path(model)


class _Path:
    """It keeps the latest method, whose layout and answer serve the next λ."""

    def __init__(self, model: Solvable) -> None:
        self.model = model
        self.method: PredictorCorrector | None = None

    def __call__(self, regularisation: Regularisation, monitor: Monitor) -> Claim:
        with monitor.budget.building():
            prover = self.model.prover_at(regularisation)
        if prover is None:
            return Claim(SolverStatus.NOT_RUN, _ALGORITHM)
        try:
            status = self._run(prover, monitor)
            while (
                status is not SolverStatus.NOT_RUN
                and not monitor.done
                and prover.search.look_for_faces(monitor.poll)
            ):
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
            if step.iterate.gap < _SHARE_OF_ABS_TOL * monitor.certifier.abs_tol:
                step = replace(step, is_close=True)
            budget.iterations += 1
            if step.is_close:
                status = SolverStatus.OPTIMAL
            is_wanted = step.is_close or monitor.tracing or budget.spent
            if is_wanted and monitor.offer(Candidate(point=step.proposal())):
                return SolverStatus.OPTIMAL
            monitor.iterate(0)
        return status
