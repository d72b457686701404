"""Tests of a user's formulation."""

from collections.abc import Mapping, Sequence
from typing import Any

import cvxpy as cp
import numpy as np

from ..backends import able_backends
from ..backends.inferred_bounds import BLAME
from ..data.generators import Recipe
from ..errors import InputError, listing
from ..formulations.convexity import dcp_faults
from ..formulations.design import set_lambda
from ..formulations.user import Custom, UserFunction, user_model
from ..plumbing.panics import Panic, panics_as_errors
from ..results.check import HOLDS, Check, DoesNotApply, Finding, claim
from ..results.result import Result
from ..solving.solve import solve, solve_path

_AGREEMENT = 1e-4

Runs = dict[str, list[Result]]


def check_formulation(
    function: UserFunction, X: Any = None, y: Any = None, lam: Sequence[float] = (0.1, 1, 10), *,
    params: Mapping[str, Any] | None = None, columns: Mapping[str, Any] | None = None,
) -> list[Check]:  # fmt: skip
    """Test a formulation of your own for common mistakes.

    It checks that the problem is convex by cvxpy's rules (DCP), that a path can reuse one compiled problem
    (DPP), and that all the solvers that can take it agree. If the function returns a `Formulation` with
    bounds of its own, it tests those too.

    Parameters
    ----------
    function : callable
        A formulation, as `custom` takes it.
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
    >>> import cvxpy as cp
    >>> def l1_svm(X, y, C):
    ...     w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    ...     slack = cp.Variable(len(y), nonneg=True)
    ...     margins = cp.multiply(y, X @ w + b)
    ...     return cp.Problem(cp.Minimize(cp.norm1(w) + C * cp.sum(slack)), [margins >= 1 - slack])
    >>> [check.verdict for check in mm.check_formulation(l1_svm)]
    ['holds', 'holds', 'holds', 'does not apply', 'does not apply']
    """
    if X is None:
        X, y = Recipe(name="overlapping", rows=60, features=4).draw()
    model = user_model(function, X, y, params, None, {}, columns)
    if model.multiclass:
        raise InputError("check_formulation takes two classes: a formulation never sees more.")
    if model.regularisation.absent:
        lam = [1.0]
    rules = [_is_dcp(model), _is_dpp(model)]
    if rules[0].verdict != HOLDS:
        return rules
    runs = {name: _solved(model, lam, name) for name in able_backends(model)}
    return [
        *rules,
        _solvers_agree(runs),
        _primal_is_the_objective(model, lam),
        _weak_duality(model, lam, _without_cvxpys_bug(runs)),
    ]


def _solved(model: Custom, lam: Sequence[float], solver: str, max_iter: int | None = None) -> list[Result]:
    if model.regularisation.absent:
        return [solve(model, solver, max_iter=max_iter)]
    return solve_path(model, lam, solver=solver, max_iter=max_iter)


@claim("The problem is convex by cvxpy's rules (DCP)")
def _is_dcp(model: Custom) -> Finding:
    faults = dcp_faults(model.problem)
    return not faults, " ".join(faults) or "The objective and all constraints are.", {}


@claim("A path can reuse one compiled problem (DPP)")
def _is_dpp(model: Custom) -> Finding:
    if not (model.problem.parameters() and model.problem.is_dcp()):
        raise DoesNotApply("It needs a convex problem that uses λ.")
    holds = bool(model.problem.is_dpp())
    return holds, "λ enters as DPP allows." if holds else "Do not divide by λ, or multiply it by itself.", {}


def _without_cvxpys_bug(runs: Runs) -> Runs:
    """A solver to which cvxpy handed another problem is no witness against this one."""
    return {
        name: results for name, results in runs.items() if not any(BLAME in each.message for each in results)
    }


@claim("The solvers agree")
def _solvers_agree(runs: Runs) -> Finding:
    compared = _without_cvxpys_bug(runs)
    misled = [name for name in runs if name not in compared]
    excuse = f" Left out: {listing(misled)}. {BLAME}" if misled else ""
    values = [
        [r.objective for r in results if r.solver_status == "optimal" and r.objective is not None]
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
    written = model.write()
    worst = 0.0
    if written.primal is None or written.w is None:
        raise DoesNotApply("The formulation gives no `primal`, and needs none.")
    for value in lam:
        set_lambda(written.problem, value)
        try:
            with panics_as_errors():
                optimum = written.problem.solve("CLARABEL")
        except (Panic, cp.SolverError):
            raise DoesNotApply(f"Clarabel failed at λ = {value:g}.") from None
        if written.w.value is None:
            raise DoesNotApply(f"Clarabel found no optimum at λ = {value:g}.")
        b = 0.0 if written.b is None else float(np.ravel(written.b.value)[0])
        primal = written.primal(np.ravel(written.w.value), b, value)
        worst = max(worst, abs(primal - optimum) / (abs(optimum) + 1e-4))
    return (
        worst <= _AGREEMENT,
        f"At the optimum the two differ by at most {worst:.1e}.",
        {"difference": worst},
    )


@claim("No lower bound lies above a primal value (weak duality)")
def _weak_duality(model: Custom, lam: Sequence[float], runs: Runs) -> Finding:
    if model.write().lower_bound is None:
        raise DoesNotApply("The formulation gives no `lower_bound`, and needs none.")
    # A bound that trusts its multipliers is right at the optimum, and wrong where a solver stops early.
    early = [_solved(model, lam, name, steps) for name in runs for steps in (2, 5, 25)]
    violations = count = 0
    for results in zip(*runs.values(), *early, strict=True):
        answered = [result for result in results if result.objective is not None]
        least = min((result.objective or 0 for result in answered), default=0)
        # A result drops a bound that lies above its own primal value.
        violations += sum(
            r.lower_bound is None or r.lower_bound > least + 1e-9 * abs(least) for r in answered
        )
        count += len(answered)
    explanation = f"{violations} of {count} bounds do, counting solves that were stopped early."
    return violations == 0, explanation, {"bounds": count, "violations": violations}
