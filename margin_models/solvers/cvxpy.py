"""The solvers that are reached through cvxpy. Any installed one works; SOLVERS tells us its options."""

import copy
import ctypes
import math
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import cvxpy as cp
from cvxpy.reductions.solvers import defines

from ..formulations import BuiltIn, SingleModel
from ..formulations.plain_problem import PlainProblem, Solvable
from ..formulations.single_model import cvxpy_kernel_excess
from ..formulations.solver_support import is_discrete, unmet_need
from ..problem.features import Features
from ..problem.kernels import Kernel, Linear
from ..results.solver_status import SolverStatus
from ..utils.library_warnings import recorded_warnings
from ..utils.long_steps import abandonable
from ..utils.panics import panics_as_errors
from .backend import General, Settings, Solver
from .conditioning import Conditioner, SolverInput, as_written
from .external import Attempt, Passes, Request, Session
from .inferred_bounds import WRONG_BOUNDS_NOTE, infers_wrong_bounds
from .monitor import Limit, OutOfBudget


def objection_to_integers(model: Solvable) -> str | None:
    if model.is_conic and is_discrete(model.problem):
        return f"{model.name} has integer variables, so it is not convex and has no certificate."
    return None


@dataclass(frozen=True)
class CvxpySolver(General):
    title: str
    method: str = ""
    conic: bool = True
    tolerances: tuple[str, ...] = ()
    iteration_options: tuple[str, ...] = ()
    default_iterations: int = 2**31
    time_option: str | None = None
    warm_starts: bool = False
    fixed: Mapping[str, Any] = field(default_factory=dict)
    finest: float = 0.0  # the least tolerance that it accepts
    module: str | None = None

    takes_options = True

    def __post_init__(self) -> None:
        scope = "every built-in formulation" if self.conic else "all but max_margin and logistic"
        vars(self).update(name=self.title.lower(), summary=f"{self.method}; {scope}")

    @property
    def installed(self) -> bool:
        return super().installed if self.module else self.name.upper() in cp.installed_solvers()

    def kernel_excess(self, rows: int, kernel: Kernel) -> str | None:
        return None if isinstance(kernel, Linear) else cvxpy_kernel_excess(rows)

    def objection(self, model: Solvable) -> str | None:
        if isinstance(model, SingleModel) and (reason := self.kernel_excess(len(model.data.y), model.kernel)):
            return reason
        if reason := objection_to_integers(model):
            return reason
        if self.installed and (need := unmet_need(model, self.name.upper())):
            return f"{model.name} needs {need}, which {self.title} cannot take."
        return None

    def prepare(self, model: Solvable, features: Features | None, settings: Settings) -> Solver:
        open_session = partial(CvxpySession, self, model, settings)
        return _Passes(model, settings, f"{self.title} {self.method}".strip(), open_session)

    def is_given_wrong_bounds(self, model: Solvable, problem: cp.Problem) -> bool:
        """Whether cvxpy's bug in inferring bounds hands this solver another problem than the model's."""
        name = self.name.upper()
        interface = defines.SOLVER_MAP_QP.get(name) or defines.SOLVER_MAP_CONIC.get(name)
        # Our own formulations have explicit slack variables, and only some solvers are handed bounds.
        takes_bounds = getattr(interface, "BOUNDED_VARIABLES", False)
        return takes_bounds and not isinstance(model, BuiltIn) and infers_wrong_bounds(problem)

    def translate(self, request: Request) -> dict[str, Any]:
        options = {
            **self.fixed,
            **dict.fromkeys(self.tolerances, max(request.accuracy, self.finest)),
            **dict.fromkeys(
                self.iteration_options, min(request.max_iter or self.default_iterations, 2**31 - 1)
            ),
        }
        if self.time_option and request.seconds is not None:
            options[self.time_option] = request.seconds
        return options


SOLVERS = (
    CvxpySolver(
        "Clarabel", "interior point", conic=True, module="clarabel",
        tolerances=("tol_gap_abs", "tol_gap_rel", "tol_feas"),
        iteration_options=("max_iter",), default_iterations=200, time_option="time_limit",
    ),
    CvxpySolver(
        "ECOS", "interior point", conic=True, module="ecos",
        tolerances=("abstol", "reltol", "feastol"),
        iteration_options=("max_iters",), default_iterations=200,
    ),
    CvxpySolver(
        "PIQP", "proximal interior point", conic=False, module="piqp",
        tolerances=("eps_abs", "eps_rel", "eps_duality_gap_abs", "eps_duality_gap_rel"),
        iteration_options=("max_iter",), default_iterations=250,
    ),
    CvxpySolver(
        "OSQP", "ADMM", conic=False, module="osqp", warm_starts=True, fixed={"polishing": True},
        tolerances=("eps_abs", "eps_rel"),
        iteration_options=("max_iter",), default_iterations=50_000, time_option="time_limit",
    ),
    CvxpySolver(
        "SCS", "ADMM", conic=True, module="scs", warm_starts=True,
        tolerances=("eps_abs", "eps_rel"),
        iteration_options=("max_iters",), default_iterations=50_000, time_option="time_limit_secs",
    ),
    CvxpySolver(
        "HiGHS", "active set", conic=False, module="highspy", finest=1e-10,
        fixed={"qp_regularization_value": 1e-12},
        tolerances=("primal_feasibility_tolerance", "dual_feasibility_tolerance"),
        iteration_options=("qp_iteration_limit", "simplex_iteration_limit"), default_iterations=50_000,
        time_option="time_limit",
    ),
)  # fmt: skip
# Those that we do not install, but whose options we know.
_OTHERS = {
    "CVXOPT": {
        "method": "interior point", "tolerances": ("abstol", "reltol", "feastol"), "finest": 1e-10,
        "iteration_options": ("max_iters",), "default_iterations": 100,
    },
}  # fmt: skip


def other_solvers() -> dict[str, CvxpySolver]:
    """Every further solver that cvxpy knows, installed or not."""
    names = dict.fromkeys([*defines.SOLVER_MAP_CONIC, *defines.SOLVER_MAP_QP, *cp.installed_solvers()])
    ours = {solver.name.upper() for solver in SOLVERS}
    return {name.lower(): CvxpySolver(name, **_OTHERS.get(name, {})) for name in names if name not in ours}  # type: ignore[arg-type]


# ECOS and OSQP drop an interrupt that comes near their end, but their libraries remember it.
_INTERRUPT_FLAGS = {"ECOS": ("_ecos", "check_ctrlc"), "OSQP": ("osqp.ext_builtin", "osqp_is_interrupted")}
_ECOS_INTERRUPTED = -4  # Its own words for this flag are "unknown problem".


def _pass_on_an_interrupt(name: str, raw: Any) -> None:
    """SCS, OSQP and ECOS catch Ctrl-C themselves, and at best report it as a status."""
    info = raw.get("info", {}) if isinstance(raw, dict) else getattr(raw, "info", None)
    if isinstance(info, dict):
        status = info.get("status")
        flag = info.get("exitFlag")
    else:
        status = getattr(info, "status", "")
        flag = None
    if "interrupt" in str(status).lower() or flag == _ECOS_INTERRUPTED or _remembers_an_interrupt(name):
        raise KeyboardInterrupt


def _remembers_an_interrupt(name: str) -> bool:
    with suppress(KeyError, AttributeError, OSError):  # Not every build exports the function.
        module, function = _INTERRUPT_FLAGS[name]
        return bool(getattr(ctypes.CDLL(sys.modules[module].__file__), function)())
    return False


def _solved_by_cvxopt(interface: Any, data: dict[str, Any], verbose: bool, options: dict[str, Any]) -> Any:
    """CVXOPT says "unknown" both at its limit and at a breakdown. cvxpy drops the last point of either."""
    interface = copy.copy(interface)
    interface.STATUS_MAP = interface.STATUS_MAP | {"unknown": cp.USER_LIMIT}
    options["max_iters"] = most = options.pop("maxiters", options["max_iters"])
    raw = interface.solve_via_data(dict(data), False, verbose, options)
    if raw[cp.settings.STATUS] == cp.USER_LIMIT and raw.get(cp.settings.NUM_ITERS, 0) < most:
        raw[cp.settings.STATUS] = cp.SOLVER_ERROR
    return raw


class _Passes(Passes):
    def completed(self, request: Request) -> Request:
        """Some solvers are lost where b is free, so it is held at 0 once a pass has fallen short."""
        if request.number == 0 or isinstance(self.model, PlainProblem) or not self.model.is_conic:
            return request
        lines = self.model.reduction.at(request.regularisation.lam).lines
        return request if lines is None else replace(request, held=lines.held_entries)


class CvxpySession(Session):
    def __init__(self, solver: CvxpySolver, model: Solvable, settings: Settings) -> None:
        self.solver = solver
        self.model = model
        self.options = settings.options
        self.conditioner = Conditioner(model) if settings.condition and isinstance(model, BuiltIn) else None
        self.input: SolverInput | None = None
        self.size = 0.0
        self.held: tuple[int, ...] = ()

    def run(self, request: Request) -> Attempt:
        start = time.perf_counter()
        given = self._input_for(request)
        with given.set_to(request.regularisation):
            return self._solved(given, request, start)

    def _solved(self, given: SolverInput, request: Request, start: float) -> Attempt:
        problem = given.formulation.problem
        solver = self.solver
        name = solver.name.upper()
        build_seconds = 0.0
        with recorded_warnings():  # The certificate says all that cvxpy's warnings would.
            try:
                with panics_as_errors():
                    data, chain, inverse = problem.get_problem_data(name, solver_opts=dict(self.options))
                build_seconds = time.perf_counter() - start
                seconds = max(request.seconds - build_seconds, 1e-3) if request.seconds else request.seconds
                options = solver.translate(replace(request, seconds=seconds)) | dict(self.options)
                verbose = bool(options.pop("verbose", False))
                warm = solver.warm_starts and not request.cold
                solve = partial(chain.solve_via_data, problem, data, warm, verbose, dict(options))
                if name == cp.CVXOPT:
                    solve = partial(_solved_by_cvxopt, chain.solver, data, verbose, dict(options))
                with panics_as_errors():
                    raw = abandonable(solve)  # Most solvers would hear Ctrl-C only at their end.
                _pass_on_an_interrupt(name, raw)
                problem.unpack_results(raw, chain, inverse)
            except OutOfBudget:
                self.input = None
                raise
            except Exception as error:  # Solvers raise all kinds, for a bad option or a bad pivot alike.
                self.input = None  # It still holds the values and the warm start of an earlier solve.
                reason = str(error).partition("Try another solver")[0].strip()
                return Attempt(SolverStatus.SOLVER_ERROR, note=reason, build_seconds=build_seconds)
        iterations = max(int(problem.solver_stats.num_iters or 0), 0)
        seconds = time.perf_counter() - start - build_seconds
        limit = None
        if solver.iteration_options and iterations >= options[solver.iteration_options[0]]:
            limit = Limit.SOLVERS_ITERATIONS
        elif problem.status != cp.OPTIMAL and seconds >= options.get(solver.time_option or "", math.inf):
            limit = Limit.SOLVERS_TIME
        elif problem.status == cp.USER_LIMIT:
            limit = Limit.SOLVERS_ITERATIONS
        candidates = (
            given.candidates(request.regularisation) if problem.status in cp.settings.SOLUTION_PRESENT else []
        )
        ignored = request.max_iter and not solver.iteration_options
        note = f"max_iter does not reach {solver.title}: set its own limit in `options`." if ignored else ""
        if solver.is_given_wrong_bounds(self.model, problem):
            note = f"{note} {WRONG_BOUNDS_NOTE}".strip()
        return Attempt(SolverStatus(problem.status), iterations, candidates, limit, note, build_seconds)

    def _input_for(self, request: Request) -> SolverInput:
        if self.conditioner is None:
            if self.input is None or request.held != self.held:
                self.input = as_written(self.model, request.held)
                self.held = request.held
            return self.input
        stale = self.input is None or not self.input.suits(request.regularisation)
        if request.size is None:
            size = self.conditioner.first_size(request.regularisation) if stale else self.size
        else:
            size = request.size or 1e5 * self.size
        if self.input is None or stale or not 0.25 < size / self.size < 4:
            self.input = self.conditioner.pose(request.regularisation, size)
            self.size = size
        return self.input
