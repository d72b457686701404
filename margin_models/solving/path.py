"""One problem along a path: choosing a backend, and running it under a monitor."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from ..certificate.assessment import Assessment, Certifier
from ..formulations import SingleModel
from ..formulations.custom.custom_model import Custom
from ..linalg.threads import own_threads
from ..problem.features import Features
from ..problem.regularisation import Regularisation
from ..results.result import Result
from ..results.solver_status import SolverStatus
from ..solvers import Claim, Settings, SolverLike, choose
from ..solvers.auto import Automatic
from ..solvers.backend import Solver
from ..solvers.monitor import Budget, Limit, Monitor, OutOfBudget
from ..solvers.registry import BACKENDS
from ..utils import clock
from ..utils.panics import Panic, panics_as_errors
from ..utils.polling import insisting_on_ctrl_c
from .native_formula import NativeFirst, OfTheKnownForm
from .no_minimizer import result_in_the_limit
from .reference_bound import ReferenceBound
from .status import not_begun, reported_bounds, result_of
from .zero_weights import zero_weights_of

OUR_SOLVERS = ("auto", "native")

Reference = Callable[[], tuple[Certifier, Assessment | None]]


class Solved(NamedTuple):
    place: int
    result: Result
    best: Assessment | None  # the answer behind it, as its solver proposed it
    iterations: list[int]  # at each point of its trace
    # With a trace: the best bound that we can prove, which sub-optimality is measured from.
    optimum: float | None
    out_of_time: bool = False


def solve_along_path(
    model: SingleModel, regularisations: Sequence[Regularisation], solver: SolverLike, settings: Settings,
    make_features: Callable[[], Features], aim: float | None = None, share: float | None = None,
) -> Iterator[Solved]:  # fmt: skip
    """A part of many classes has a `share` of the time limit, in seconds for each value."""
    tol = settings.tol
    stated_limit = settings.time_limit
    if aim or share:
        settings = replace(settings, tol=aim or tol, time_limit=share or stated_limit)
    started = clock.now() - model.build_seconds
    backend = choose(model, solver, settings)
    # The features serve every value, and perhaps other parts, so they may take the time of all.
    whole = Budget(stated_limit and stated_limit * len(regularisations), share_of=stated_limit)
    try:
        with own_threads(), whole.enforced():
            features = make_features()
    except OutOfBudget:
        for place, regularisation in enumerate(regularisations):
            result = not_begun(model, regularisation, backend.name, whole, "while the kernel matrix was made")
            result = replace(result, build_seconds=whole.elapsed / len(regularisations))
            yield Solved(place, result, None, [], None, out_of_time=True)
        return
    if model.is_conic:  # A parameter may have changed since it was last reduced.
        model = model.with_the_same_text()
    prepared = backend.prepare(model, features, settings)
    if isinstance(model, Custom) and isinstance(backend, Automatic) and settings.condition:
        prepared = NativeFirst(model, features, settings, general=prepared)
    zero_weights = zero_weights_of(model, features)
    judges_what_is_given = not backend.gives_multipliers and BACKENDS.get(backend.name) is not backend
    for place, regularisation in sorted(enumerate(regularisations), key=lambda pair: pair[1].log10_C):
        budget = Budget(settings.time_limit, settings.max_iter, started, share_of=stated_limit)
        budget.build_seconds = budget.elapsed
        reference: Reference = partial(_reference, model, features, regularisation, settings, budget)
        certifier = model.certifier(features, regularisation)
        certifier.improve = not backend.keeps_its_b
        if not model.is_conic and not backend.gives_multipliers:
            reference = cache(reference)
            certifier = ReferenceBound(certifier, reference, regularisation.lam)
        certifier.abs_tol = settings.abs_tol
        monitor = Monitor(certifier, settings.tol, budget, settings.trace, regularisation.lam)
        with own_threads():
            claim = run_solver(prepared, regularisation, monitor)
            if not (judges_what_is_given or isinstance(monitor.best, OfTheKnownForm)):
                with suppress(OutOfBudget), budget.enforced(), budget.checking():
                    zero_weights.put_in_place(regularisation, monitor)
            monitor.tol = tol
            ending = model, regularisation, backend.name, monitor, claim
            if certifier.direction is None:
                result = result_of(*ending, settings.only_predicts)
            else:
                result, claim = result_in_the_limit(*ending, settings, run_solver)
            optimum = None
            if monitor.trace:
                sharpest = monitor.best if model.is_conic else reference()[1]
                if sharpest is not None:
                    bounds = reported_bounds(model, sharpest, regularisation)
                    optimum = bounds["upper_bound"] if model.sign < 0 else bounds["lower_bound"]
        iterations = [point.iterations for point in monitor.trace]
        timed_out = stated_limit is not None and claim.limit is Limit.TIME
        yield Solved(place, result, monitor.best, iterations, optimum, timed_out and not result.certified)
        started = clock.now()


def _reference(
    model: SingleModel, features: Features, regularisation: Regularisation, settings: Settings, budget: Budget
) -> tuple[Certifier, Assessment | None]:
    """Our own best answer. It counts as a check, but has a time limit of its own."""
    certifier = model.certifier(features, regularisation)
    monitor = Monitor(certifier, tol=min(settings.tol / 1000, 1e-9), budget=Budget(settings.time_limit))
    limits = Settings(time_limit=settings.time_limit, memory_mb=settings.memory_mb)
    for name in ("native", "auto"):
        if not (monitor.done or monitor.budget.spent):
            solver = choose(model, name, limits).prepare(model, features, limits)
            run_solver(solver, regularisation, monitor)
        monitor.tol = settings.tol / 10
    budget.extension += monitor.budget.elapsed
    return monitor.certifier, monitor.best


def run_solver(solver: Solver, regularisation: Regularisation, monitor: Monitor) -> Claim:
    try:
        with insisting_on_ctrl_c(), monitor.budget.enforced(), panics_as_errors():
            return _searched(solver, regularisation, monitor)
    except Panic as panic:
        return Claim(SolverStatus.CRASHED, "unknown", fault=str(panic))


def _searched(solver: Solver, regularisation: Regularisation, monitor: Monitor) -> Claim:
    """No solver is sent after a minimiser that is known not to exist."""
    claim = Claim(SolverStatus.NOT_RUN, "search for a receding direction")
    try:
        with monitor.budget.checking():
            monitor.certifier.look_for_direction(None, monitor.poll)
        if not monitor.done:
            claim = Claim(SolverStatus.NOT_RUN, "not run")  # Time may run out while it is reduced.
            claim = solver(regularisation, monitor)
        if not (monitor.done or claim.fault):
            with monitor.budget.checking():
                if monitor.best is not None:
                    monitor.certifier.look_for_direction(monitor.best, monitor.poll)
                if not claim.limit and (monitor.best is None or monitor.best.gap is None):
                    monitor.certifier.diagnose(monitor.tol, monitor.poll)
    except OutOfBudget as stop:
        return replace(claim, limit=stop.limit)
    return claim
