"""Choosing a backend, running it under a monitor, and following a path."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ..backends import Claim, Settings, choose
from ..backends.base import Solver
from ..backends.monitor import Budget, Monitor, OutOfBudget
from ..certificate.assessment import Assessment
from ..errors import InputError, canonical
from ..formulations import Model
from ..numerics.threads import own_threads
from ..problem.regularisation import Regularisation, regularisation_of
from ..results.result import Result
from .verdict import result_of

Values = float | Iterable[float] | None


def solve(
    model: Model,
    solver: str = "auto",
    *,
    tol: float = 1e-6,
    time_limit: float | None = None,
    max_iter: int | None = None,
    condition: bool = True,
    polish: bool = False,
    options: Mapping[str, Any] | None = None,
    memory_mb: float = 1000.0,
    trace: bool = False,
) -> Result:
    """Solve a model and certify the answer. Trouble while solving is a status, not an exception.

    solver: a backend's name. "auto" may use any of them, and `algorithm` says which it did.
    tol: the relative gap up to which an answer is `optimal`.
    time_limit: in seconds. It holds for solvers that have no such limit too.
    max_iter: counted in the solver's own iterations.
    condition: False hands a cvxpy solver the problem exactly as written.
    polish: finish a named solver's answer with a few exact steps of our own.
    options: the solver's own, passed through untouched.
    memory_mb: the most that the native backend keeps of a kernel matrix.
    trace: record objective and gap against time in `Result.trace`.
    """
    settings = Settings(tol, time_limit, max_iter, condition, polish, dict(options or {}), memory_mb, trace)
    return next(results_along(_checked(model), [model.regularisation], solver, settings)).result


def solve_path(
    model: Model,
    lam: Values = None,
    *,
    C: Values = None,
    log10_lam: Values = None,
    solver: str = "auto",
    **settings: Any,
) -> list[Result]:
    """One result for each value of λ, C or log10 λ, in the order given.

    The solves share their compiled problem and warm-start one another. The other keywords are those of
    `solve`, and its limits apply to each value.
    """
    grids = {
        name: grid for name, grid in (("lam", lam), ("C", C), ("log10_lam", log10_lam)) if grid is not None
    }
    if len(grids) != 1:
        raise InputError("a path takes exactly one of lam, C and log10_lam, and never both λ and C.")
    ((name, grid),) = grids.items()
    values = list(grid) if isinstance(grid, Iterable) else [grid]
    if not values:
        raise InputError(f"the grid of {name} is empty.")
    model = _checked(model).along_a_path()
    regularisations = [
        regularisation_of(model.regularisation.weighs_penalty, **{name: value}) for value in values
    ]
    settings["options"] = dict(settings.get("options") or {})
    results = {
        solved.place: solved.result
        for solved in results_along(model, regularisations, solver, Settings(**settings))
    }
    return [results[index] for index in range(len(regularisations))]


def _checked(model: Model) -> Model:
    if not isinstance(model, Model):
        raise InputError(
            f"expected a model from a factory such as soft_margin(X, y), not {type(model).__name__}."
        )
    return model


class Solved(NamedTuple):
    place: int
    result: Result
    best: Assessment | None  # the answer behind it, as its solver proposed it


def results_along(
    model: Model, regularisations: Sequence[Regularisation], solver: str, settings: Settings
) -> Iterator[Solved]:
    """Each result with its place in `regularisations`. The most regularised comes first, to start the next."""
    started = time.perf_counter() - model.build_seconds
    if not model.linear and any(regularisation.unpenalised for regularisation in regularisations):
        raise InputError("logistic regression with a kernel needs λ > 0.")
    backend = choose(model, solver, settings)
    with own_threads():
        features = model.features(settings.memory)
    prepared = backend.prepare(model, features, settings)
    for place, regularisation in sorted(enumerate(regularisations), key=lambda pair: pair[1].log10_C):
        budget = Budget(
            settings.time_limit, settings.max_iter, started, build_seconds=time.perf_counter() - started
        )
        monitor = Monitor(model.certifier(features, regularisation), settings.tol, budget, settings.trace)
        with own_threads():
            claim = _run(prepared, regularisation, monitor)
        yield Solved(place, result_of(model, regularisation, canonical(solver), monitor, claim), monitor.best)
        started = time.perf_counter()


def _run(solver: Solver, regularisation: Regularisation, monitor: Monitor) -> Claim:
    """No solver is sent after a minimiser that is known not to exist."""
    claim = Claim("not run", "search for a receding direction")
    try:
        with monitor.budget.checking():
            monitor.certifier.look_for_direction(None, monitor.poll)
        if not monitor.done:
            claim = solver(regularisation, monitor)
        if not monitor.done and monitor.best is not None:
            with monitor.budget.checking():
                monitor.certifier.look_for_direction(monitor.best, monitor.poll)
    except OutOfBudget as limit:
        return replace(claim, limit=str(limit))
    return claim
