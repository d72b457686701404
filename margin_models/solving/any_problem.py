"""Solving a plain cvxpy problem, and judging the values that its variables hold."""

import math
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.problems.problem import SolverStats
from cvxpy.reductions.solution import Solution as CvxpySolution
from scipy import sparse

from ..certificate.assessment import Candidate, Diagnosis, Solution
from ..errors import InputError, UnsupportedError, listing
from ..formulations.plain_problem import PlainProblem
from ..linalg.arrays import dense
from ..linalg.threads import own_threads
from ..problem.regularisation import NO_LAMBDA, Regularisation
from ..results.result import Result, Status
from ..results.solver_status import SolverStatus
from ..solvers import Claim, Settings, SolverLike, choose
from ..solvers.backend import General, Solver
from ..solvers.cvxpy import objection_to_integers
from ..solvers.monitor import Budget, Monitor
from ..utils.library_warnings import recorded_warnings
from .path import run_solver
from .status import plain_result

# cvxpy's status, and the value of a minimum.
_WITHOUT_AN_OPTIMUM: dict[Diagnosis | None, tuple[str, float]] = {
    Diagnosis.INFEASIBLE: (cp.INFEASIBLE, math.inf),
    Diagnosis.SEEMS_INFEASIBLE: (cp.INFEASIBLE_INACCURATE, math.inf),
    Diagnosis.UNBOUNDED: (cp.UNBOUNDED, -math.inf),
    Diagnosis.SEEMS_UNBOUNDED: (cp.UNBOUNDED_INACCURATE, -math.inf),
}
_WITH_AN_ANSWER: dict[str, str] = {Status.OPTIMAL: cp.OPTIMAL, Status.LIMIT: cp.USER_LIMIT}


def solve_problem(problem: cp.Problem, solver: SolverLike, settings: Settings) -> Result:
    """The problem is left as `problem.solve()` leaves it."""
    budget = Budget(settings.time_limit, settings.max_iter)
    model = PlainProblem.checked(problem)
    backend = choose(model, solver, settings)
    assert isinstance(backend, General)
    monitor, claim = _run(model, backend.prepare(model, None, settings), settings, budget)
    result = plain_result(model, backend.name, monitor, claim)
    _write_back(model, result, monitor.certifier.diagnosis)
    return result


def certify_problem(problem: cp.Problem, settings: Settings) -> Result:
    budget = Budget()
    model = PlainProblem.checked(problem)
    if objection := objection_to_integers(model):
        raise UnsupportedError(objection)
    candidate = Candidate(solution=Solution(_held_values(problem), duals=None))

    def offer(_: Regularisation, monitor: Monitor) -> Claim:
        monitor.offer(candidate)
        return Claim(SolverStatus.GIVEN, SolverStatus.GIVEN.value)

    return plain_result(model, SolverStatus.GIVEN.value, *_run(model, offer, settings, budget))


def _run(model: PlainProblem, solver: Solver, settings: Settings, budget: Budget) -> tuple[Monitor, Claim]:
    budget.build_seconds = budget.elapsed
    certifier = model.certifier()
    certifier.abs_tol = settings.abs_tol
    monitor = Monitor(certifier, settings.tol, budget, settings.trace)
    with own_threads():
        return monitor, run_solver(solver, NO_LAMBDA, monitor)


def _held_values(problem: cp.Problem) -> dict[int, Any]:
    with recorded_warnings():  # cvxpy discourages reading a sparse variable in this way.
        values = {variable: variable.value for variable in problem.variables()}
    if missing := [variable.name() for variable, value in values.items() if value is None and variable.size]:
        raise InputError(
            f"certify judges the values that the variables hold, and there is none in {listing(missing)}. "
            "Solve the problem first, or set each variable's `value`."
        )
    held = {variable: dense(value) for variable, value in values.items() if value is not None}
    if unusable := [variable.name() for variable, value in held.items() if not np.isfinite(value).all()]:
        raise InputError(f"the value of {unusable[0]} contains NaN or infinity.")
    return {variable.id: value for variable, value in held.items()}


def _write_back(model: PlainProblem, result: Result, diagnosis: Diagnosis | None) -> None:
    """Nothing stays of an earlier solve. cvxpy's status is "optimal" only if ours is."""
    problem = model.problem
    values = {}
    for name, variable in model.variables_to_report.items():
        value = (result.variables or {}).get(name)
        values[variable.id] = None if value is None else _as_cvxpy_holds(variable, np.array(value))
        variable.save_value(values[variable.id])
    duals = result.duals or (None,) * len(problem.constraints)
    for constraint, dual in zip(problem.constraints, duals, strict=True):
        holders = constraint.dual_variables
        parts = dual if isinstance(dual, list) else [dual] * len(holders)
        for holder, part in zip(holders, parts, strict=True):
            holder.save_value(part.copy() if isinstance(part, np.ndarray) else part)
    if diagnosis in _WITHOUT_AN_OPTIMUM:
        status, minimum = _WITHOUT_AN_OPTIMUM[diagnosis]
        problem._value = model.sign * minimum
    elif result.variables is None:
        status = cp.USER_LIMIT if result.status == Status.LIMIT else cp.SOLVER_ERROR
        problem._value = None
    else:
        status = _WITH_AN_ANSWER.get(result.status, cp.OPTIMAL_INACCURATE)
        with recorded_warnings():
            problem._value = (
                result.objective if model.reduced.reduction.opaque_atom else problem.objective.value
            )
    problem._status = status
    work = {cp.settings.SOLVE_TIME: result.solve_seconds, cp.settings.NUM_ITERS: result.iterations}
    by_id = {constraint.id: constraint.dual_value for constraint in problem.constraints}
    problem._solution = CvxpySolution(status, problem._value, values, by_id, work)
    problem._solver_stats = SolverStats.from_dict(work, result.solver.upper())


def _as_cvxpy_holds(variable: cp.Variable, value: np.ndarray) -> Any:
    return sparse.diags_array(np.diag(value)) if variable.attributes["diag"] else value
