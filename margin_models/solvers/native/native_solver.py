"""The native backend: which method suits a problem, and what one solve hands on to the next."""

from dataclasses import dataclass
from enum import Enum

import numpy as np
from scipy import sparse

from ...certificate.assessment import Candidate
from ...certificate.fenchel_bounds import feasible
from ...formulations import BuiltIn, SingleModel
from ...formulations.joint import MultinomialModel
from ...problem.features import Features, LinearFeatures
from ...problem.kernel_features import HeldKernel, KernelFeatures
from ...problem.problem import Problem
from ...problem.regularisation import Regularisation, regularisation_of
from ...results.result import Result, Status
from ...results.solver_status import SolverStatus
from ..backend import Claim, Settings, Specialised
from ..monitor import Monitor, OutOfBudget
from .augmented_lagrangian import solve_by_augmented_lagrangian
from .extrapolation import Earlier, Trend
from .l1_ipm import solve_by_interior_point, suits_interior_point
from .newton import Subproblem
from .path_following import solve_smooth
from .primal_dual import cold_start, first_multipliers, first_state
from .subspace import Subspace, suits_a_subspace

# Up to this many rows one kernel machine is solved in NumPy alone, which is sooner than Numba can load.
_SMALL_KERNEL = 600
# With more rows and more columns than this, a sweep over sparse rows is far cheaper than a Newton step.
_LARGE_SPARSE = 1500
# An answer with this gap is a better start for another method than its own.
_NEAR = 0.1


class NativeMethod(Enum):
    NEWTON = "Newton"
    SEMISMOOTH_NEWTON = "semismooth Newton"
    PROXIMAL_NEWTON = "proximal Newton"
    PROXIMAL_SEMISMOOTH_NEWTON = "proximal semismooth Newton"
    INTERIOR_POINT = "interior point in working sets"
    COORDINATE_DESCENT = "coordinate descent"
    DECOMPOSITION = "SMO and active sets"
    SUBSPACE = "Newton in a growing subspace"


def method_for(problem: Problem, one_of_many: bool) -> NativeMethod:
    features = problem.features
    large = (
        isinstance(features, LinearFeatures)
        and sparse.issparse(features.X)
        and min(features.X.shape) > _LARGE_SPARSE
    )
    loss = problem.loss
    penalty = problem.penalty
    if not loss.has_quadratic_dual and loss.smooth:
        return NativeMethod.NEWTON if penalty.is_ridge else NativeMethod.PROXIMAL_NEWTON
    if not loss.has_quadratic_dual:
        return NativeMethod.SEMISMOOTH_NEWTON if penalty.is_ridge else NativeMethod.PROXIMAL_SEMISMOOTH_NEWTON
    if not penalty.is_ridge:
        is_for_interior_point = large and not loss.smooth and suits_interior_point(penalty)
        return (
            NativeMethod.INTERIOR_POINT if is_for_interior_point else NativeMethod.PROXIMAL_SEMISMOOTH_NEWTON
        )
    if isinstance(features, LinearFeatures):
        return NativeMethod.COORDINATE_DESCENT if large else NativeMethod.SEMISMOOTH_NEWTON
    return (
        NativeMethod.SEMISMOOTH_NEWTON
        if _is_small(features) and not one_of_many
        else NativeMethod.DECOMPOSITION
    )


def _is_small(features: Features) -> bool:
    return isinstance(features, HeldKernel) and features.n <= _SMALL_KERNEL


class Native(Specialised):
    name = "native"
    title = "The native backend"
    summary = "Newton methods and SMO that stop on the certificate; every built-in formulation"

    def objection(self, model: SingleModel) -> str | None:
        return None if isinstance(model, MultinomialModel) else super().objection(model)

    def solver(self, model: BuiltIn, features: Features, settings: Settings) -> "NativeSolver":
        result = settings.start
        start = _start(model, features, result)
        earlier = model.regularisation
        if result is not None and result.log10_lam is not None and not earlier.absent:
            earlier = regularisation_of(earlier.weighs_penalty, log10_lam=result.log10_lam)
        return NativeSolver(model, features, settings, (start, earlier) if start else None)


def _start(model: BuiltIn, features: Features, result: Result | None) -> Candidate | None:
    """An earlier answer, if it has the shape of one to this model."""
    data = model.data
    if result is None or result.status != Status.OPTIMAL or result.loss != model.loss.name:
        return None
    u = result.w if model.linear else result.coefficients
    width = features.size if model.linear else data.n_given
    shape = (len(data.labels), width) if model.multiclass else (width,)
    if u is None or u.shape != shape:
        return None
    if result.b is not None and np.any(result.b) and not data.intercept:
        return None
    u = (u if model.linear else u[..., data.kept]).T
    same_rows = result.alpha is not None and result.alpha.shape == (data.n_given,)
    alpha = result.alpha[data.kept] if same_rows and result.alpha is not None else None
    return Candidate(u, model.centred_intercept(u, result.b), alpha)


@dataclass(eq=False)
class NativeSolver:
    model: BuiltIn | MultinomialModel
    features: Features
    settings: Settings
    earlier: Earlier | None = None
    trend: Trend | None = None
    polishing: bool = False  # `earlier` is nearly the answer

    def __post_init__(self) -> None:
        features = self.features
        held = features.K.nbytes if isinstance(features, HeldKernel) else 0
        self.spare_memory = self.settings.memory - held
        self.subspace = None
        if isinstance(features, KernelFeatures) and not self.model.multiclass:
            self.subspace = Subspace(features, self.spare_memory)

    def __call__(self, regularisation: Regularisation, monitor: Monitor) -> Claim:
        problem = self.model.core(self.features, regularisation)
        method = NativeMethod.SUBSPACE
        try:
            with np.errstate(all="ignore"):  # The certificate discards what overflows.
                if not self._solved_in_a_subspace(problem, monitor):
                    method = method_for(problem, self.earlier is not None or self.settings.one_of_many)
                    self._run(method, problem, monitor)
        except OutOfBudget as stop:
            return Claim(SolverStatus.STOPPED, f"native {method.value}", stop.limit)
        self.remember(regularisation, monitor)
        return Claim(
            SolverStatus.CONVERGED if monitor.done else SolverStatus.STALLED, f"native {method.value}"
        )

    def remember(self, regularisation: Regularisation, monitor: Monitor) -> None:
        """Start the next solve from the monitor's best answer."""
        if (best := monitor.feasible) is not None:
            hard = self.model.loss.is_constraint
            scale = 1 / float(best.margins.min()) if hard and best.margins is not None else 1.0
            alpha = None if best.alpha is None else scale * best.alpha
            start = Candidate(scale * best.u, scale * self.features.offset(best.u, best.b, 1), alpha)
            if self.earlier is not None:
                self.trend = Trend.between(self.earlier, (start, regularisation), self.trend)
            self.earlier = start, regularisation

    def _solved_in_a_subspace(self, problem: Problem, monitor: Monitor) -> bool:
        if self.subspace is None or self.polishing or not suits_a_subspace(problem):
            return False
        self.subspace.solve(problem, monitor)
        if not monitor.done:
            self.subspace = None  # A path goes on to larger C, which suits it still less.
            if monitor.best is not None and monitor.best.within(_NEAR):
                self.remember(problem.regularisation, monitor)
        return monitor.done

    def _run(self, method: NativeMethod, problem: Problem, monitor: Monitor) -> None:
        if method in (NativeMethod.NEWTON, NativeMethod.PROXIMAL_NEWTON):
            solve_smooth(problem, self.earlier, self.trend.drift if self.trend else None, monitor)
            return
        risk = problem.risk
        # With a kernel, looking for a witness costs less than one step towards a separator that is not there.
        if risk.loss.is_constraint and not self.model.linear and monitor.offer(None):
            return
        if method is NativeMethod.DECOMPOSITION:
            self._decompose(problem, monitor)
            return
        whole = Subproblem.of(problem)
        earlier = self.earlier
        if earlier and self.trend and problem.penalty.is_ridge:
            earlier = self.trend.ahead(earlier, problem.regularisation), earlier[1]
        start = first_state(whole, risk, earlier)
        if method is NativeMethod.COORDINATE_DESCENT:
            from .dual_cd import solve_by_coordinate_descent

            start = solve_by_coordinate_descent(whole, risk, start, monitor)
        elif method is NativeMethod.INTERIOR_POINT:
            start = solve_by_interior_point(whole, risk, start, monitor)
        if not (monitor.done and method in (NativeMethod.COORDINATE_DESCENT, NativeMethod.INTERIOR_POINT)):
            solve_by_augmented_lagrangian(whole, risk, start, monitor)

    def _decompose(self, problem: Problem, monitor: Monitor) -> None:
        from .decomposition import Decomposition

        features = self.features
        data = problem.data
        risk = problem.risk
        assert isinstance(features, KernelFeatures)
        alpha = first_multipliers(risk, self.earlier)
        if self.earlier is not None:
            alpha = feasible(problem, alpha)
        decomposition = Decomposition(features, data.y, data.intercept, risk, self.spare_memory, monitor)
        decomposition.solve(alpha, exactly=not self.settings.only_predicts)
        if _is_small(features) and not monitor.done:
            whole = Subproblem.of(problem)
            solve_by_augmented_lagrangian(whole, risk, cold_start(whole, risk), monitor)
