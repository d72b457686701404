"""Tests of a user's formulation."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import cvxpy as cp
import numpy as np

from ..data.generators import Recipe
from ..errors import InputError, listing
from ..formulations.custom.convexity import dcp_faults
from ..formulations.custom.custom_model import Custom, UserFormulation, user_model
from ..formulations.custom.formula.passage import NotDCPError
from ..formulations.design import at_lambda
from ..results.check import HOLDS, Check, DoesNotApply, Finding, claim
from ..results.result import Result
from ..results.solver_status import SolverStatus
from ..solvers import able_backends
from ..solvers.cvxpy import CvxpySolver
from ..solvers.external import Request
from ..solvers.inferred_bounds import WRONG_BOUNDS_NOTE
from ..solvers.registry import backend_named
from ..solving.solve import solve, solve_path
from ..utils.library_warnings import recorded_warnings
from ..utils.panics import Panic, panics_as_errors

_AGREEMENT = 1e-4
# A bound that trusts its multipliers is right at the optimum, and wrong where a solver stops early.
_ITERATION_LIMITS = (None, 2, 5, 25)

Runs = dict[str, list[Result]]


def check_formulation(
    function: UserFormulation, X: Any = None, y: Any = None, lam: Sequence[float] = (0.1, 1, 10), *,
    params: Mapping[str, Any] | None = None, columns: Mapping[str, Any] | None = None,
) -> list[Check]:  # fmt: skip
    """Test a formulation of your own for common mistakes.

    It checks that the problem is convex by cvxpy's rules (DCP), that a path can reuse one compiled problem
    (DPP), and that all the solvers that can take it agree. If the function returns a `Formulation` with
    bounds of its own, it tests those too.

    Parameters
    ----------
    function : str, mapping or callable
        A formula, or a function of X and y, as `custom` takes it.
    X, y : array_like, optional
        Rows of two classes, and their labels. The default is a generated set of 60 rows and 4 features,
        whose classes overlap.
    lam : sequence of float, default (0.1, 1, 10)
        The values of λ to solve at.
    params, columns : mapping, optional
        As for `custom`.

    Returns
    -------
    list of Check
        One for each test. If the problem is not convex, only the first two are made.

    Examples
    --------
    >>> import margin_models as mm
    >>> l1_svm = "norm1(w) + C * sum(pos(1 - margins))"
    >>> [check.verdict for check in mm.check_formulation(l1_svm)]
    ['holds', 'holds', 'holds', 'does not apply', 'does not apply']
    """
    if X is None:
        X, y = Recipe(name="overlapping", rows=60, features=4).draw()
    model = user_model(function, X, y, params, None, {}, columns)
    if model.multiclass:
        raise InputError(
            "check_formulation takes two classes. Give it the rows of two, or leave out X and y."
        )
    if model.regularisation.absent:
        lam = [1.0]
    dcp = _is_dcp(model)
    rules = [dcp, _is_dpp(model, is_dcp=dcp.verdict == HOLDS)]
    if dcp.verdict != HOLDS:
        return rules
    solvers = able_backends(model)
    misled = [name for name in solvers if _is_misled(model, name)]
    runs = {name: _solved(model, lam, name) for name in solvers if name not in misled}
    return [
        *rules,
        _solvers_agree(runs, misled),
        _primal_is_the_objective(model, lam),
        _weak_duality(model, lam, runs),
    ]


def _solved(model: Custom, lam: Sequence[float], solver: str) -> list[Result]:
    return [solve(model, solver)] if model.regularisation.absent else solve_path(model, lam, solver=solver)


@contextmanager
def _solved_by_cvxpy(
    model: Custom, lam: float, solver: str, max_iter: int | None = None
) -> Iterator[cp.Problem | None]:
    """Meanwhile the user's variables and constraints hold the answer. None if the solver has none."""
    backend = backend_named(solver)
    assert isinstance(backend, CvxpySolver)
    options = backend.translate(Request(model.regularisation, accuracy=1e-8, max_iter=max_iter))
    problem = cp.Problem(model.problem.objective, model.problem.constraints)
    with at_lambda(problem, lam):
        try:
            with recorded_warnings(), panics_as_errors():
                problem.solve(solver.upper(), **options)
        except (Panic, cp.SolverError):
            yield None
        else:
            yield problem if problem.status in cp.settings.SOLUTION_PRESENT else None


@claim("The problem is convex by cvxpy's rules (DCP)")
def _is_dcp(model: Custom) -> Finding:
    try:
        faults = dcp_faults(model.problem)
    except NotDCPError as error:  # Text is refused as it is built.
        faults = [str(error)]
    return not faults, " ".join(faults) or "The objective and all constraints are.", {}


@claim("A path can reuse one compiled problem (DPP)")
def _is_dpp(model: Custom, is_dcp: bool) -> Finding:
    if not (is_dcp and model.problem.parameters()):
        raise DoesNotApply("It needs a convex problem that uses λ.")
    holds = bool(model.problem.is_dpp())
    return holds, "λ enters as DPP allows." if holds else "Do not divide by λ, or multiply it by itself.", {}


def _is_misled(model: Custom, solver: str) -> bool:
    """A solver to which cvxpy hands another problem is no witness against this one."""
    backend = backend_named(solver)
    return isinstance(backend, CvxpySolver) and backend.is_given_wrong_bounds(model, model.problem)


@claim("The solvers agree")
def _solvers_agree(compared: Runs, misled: Sequence[str]) -> Finding:
    excuse = f" Left out: {listing(misled)}. {WRONG_BOUNDS_NOTE}" if misled else ""
    values = [
        [r.objective for r in results if r.solver_status == SolverStatus.OPTIMAL and r.objective is not None]
        for results in zip(*compared.values(), strict=True)
    ]
    if min(map(len, values), default=0) < 2:
        said = listing(
            f"{name}: {listing({r.solver_status for r in results})}" for name, results in compared.items()
        )
        return False, f"At some λ, fewer than two solvers found an optimum ({said}).{excuse}", {}
    spread = max(float(np.ptp(at_one) / (np.abs(at_one).max() + 1e-4)) for at_one in values)
    return (
        spread <= _AGREEMENT,
        f"The objectives of {listing(compared)} differ by at most {spread:.1e}.{excuse}",
        {"spread": spread},
    )


@claim("`primal` is the problem's objective")
def _primal_is_the_objective(model: Custom, lam: Sequence[float]) -> Finding:
    written = model.written
    differences = []
    if written.primal is None or written.w is None:
        raise DoesNotApply("The formulation gives no `primal`, and needs none.")
    for value in lam:
        with _solved_by_cvxpy(model, value, "clarabel") as problem:
            if problem is None or problem.status == cp.USER_LIMIT or written.w.value is None:
                raise DoesNotApply(f"Clarabel found no optimum at λ = {value:g}.")
            b = 0.0 if written.b is None or written.b.value is None else float(np.ravel(written.b.value)[0])
            primal = written.primal(np.ravel(written.w.value), b, value)
            differences.append(abs(primal - problem.value) / (abs(problem.value) + 1e-4))
    worst = float(np.max(differences))
    return (
        worst <= _AGREEMENT,
        f"At the optimum the two differ by at most {worst:.1e}.",
        {"difference": worst},
    )


@claim("No lower bound lies above a primal value (weak duality)")
def _weak_duality(model: Custom, lam: Sequence[float], runs: Runs) -> Finding:
    lower_bound = model.written.lower_bound
    if lower_bound is None:
        raise DoesNotApply("The formulation gives no `lower_bound`, and needs none.")
    solvers = [name for name in runs if isinstance(backend_named(name), CvxpySolver)]
    violations = count = 0
    for value, *results in zip(lam, *runs.values(), strict=False):
        least = min(
            (result.upper_bound for result in results if result.upper_bound is not None), default=None
        )
        if least is None:
            continue
        for solver, max_iter in itertools.product(solvers, _ITERATION_LIMITS):
            with _solved_by_cvxpy(model, value, solver, max_iter) as problem:
                if problem is not None:
                    violations += not lower_bound(value) <= least + 1e-9 * abs(least)
                    count += 1
    if not count:
        raise DoesNotApply("No solver gave a proven value of the objective to compare it with.")
    explanation = f"{violations} of {count} bounds do, counting solves that were stopped early."
    return violations == 0, explanation, {"bounds": count, "violations": violations}
