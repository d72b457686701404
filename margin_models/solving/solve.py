"""Choosing a backend, running it under a monitor, and following a path."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any, Literal, NamedTuple

from ..backends import Claim, Settings, SolverLike, choose
from ..backends.base import Solver
from ..backends.monitor import Budget, Monitor, OutOfBudget
from ..certificate.assessment import Assessment, Certifier
from ..errors import InputError
from ..formulations import Model
from ..formulations.parts import InParts, SharedFeatures
from ..numerics.arrays import stored
from ..numerics.threads import in_parallel, own_threads, thread_count
from ..plumbing.panics import Panic, panics_as_errors
from ..plumbing.polling import polling
from ..problem.features import Features
from ..problem.regularisation import Regularisation, regularisation_of
from ..results.result import Result
from .auto_grid import AUTO, auto_grid
from .combining import combined, sharpened
from .reference import Referenced
from .threshold import prefer_exact_zeros
from .verdict import reported_bounds, result_of

Values = float | Iterable[float] | None
# A part with no more entries is over soon enough for Ctrl-C to wait for it.
_SMALL_PART = 2e6
# With no more than this its time goes on Python, where threads only get in each other's way.
_TINY_PART = 3e4
_OUR_SOLVERS = ("auto", "native")


def solve(
    model: Model,
    solver: SolverLike = "auto",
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

    Parameters
    ----------
    model : Model
        From a factory such as `soft_margin`, or from `custom`.
    solver : str or callable, default "auto"
        The name of a backend or of any installed cvxpy solver, or a function of your own. "auto" may use
        several, and `algorithm` says which it did.
    tol : float, default 1e-6
        The relative gap up to which an answer is `optimal`.
    time_limit : float, optional
        In seconds. It holds for solvers that have no such limit too.
    max_iter : int, optional
        Counted in the solver's own iterations.
    condition : bool, default True
        False hands a cvxpy solver the problem exactly as written.
    polish : bool, default False
        Finish a named solver's answer with a few exact steps of our own.
    options : mapping, optional
        The solver's own, passed through untouched.
    memory_mb : float, default 1000
        The most that the native backend keeps of a kernel matrix.
    trace : bool, default False
        Record objective and gap against time in `Result.trace`.

    Returns
    -------
    Result
        The classifier, its certificate and our verdict.

    Examples
    --------
    >>> solve(soft_margin([[0], [1], [3]], [0, 0, 1], C=1)).status
    'optimal'
    """
    settings = Settings(tol, time_limit, max_iter, condition, polish, dict(options or {}), memory_mb, trace)
    return next(results_along(checked_model(model), [model.regularisation], solver, settings)).result


def solve_path(
    model: Model,
    lam: Values = None,
    *,
    C: Values | Literal["auto"] = None,
    log10_lam: Values = None,
    solver: SolverLike = "auto",
    **settings: Any,
) -> list[Result]:
    """One result for each value of λ, C or log10 λ, in the order given.

    C="auto" is 20 ascending values that suit the data. With an L1 part and a smooth loss, the first is the
    greatest C at which every penalised weight is zero.

    The solves share their compiled problem and warm-start one another. The other keywords are those of
    `solve`, and its limits apply to each value.
    """
    grids = {
        name: grid for name, grid in (("lam", lam), ("C", C), ("log10_lam", log10_lam)) if grid is not None
    }
    if len(grids) != 1:
        raise InputError("a path takes exactly one of lam, C and log10_lam, and never both λ and C.")
    ((name, grid),) = grids.items()
    if isinstance(grid, str):
        if (name, grid) != ("C", AUTO):
            raise InputError(f"a path takes numbers, or C='{AUTO}', not {name}={grid!r}.")
        grid = auto_grid(checked_model(model))
    values = list(grid) if isinstance(grid, Iterable) else [grid]
    if not values:
        raise InputError(f"the grid of {name} is empty.")
    model = checked_model(model).along_a_path()
    regularisations = [
        regularisation_of(model.regularisation.weighs_penalty, **{name: value}) for value in values
    ]
    settings["options"] = dict(settings.get("options") or {})
    results = {
        solved.place: solved.result
        for solved in results_along(model, regularisations, solver, Settings(**settings))
    }
    return [results[index] for index in range(len(regularisations))]


def checked_model(model: Model) -> Model:
    if not isinstance(model, Model):
        raise InputError(
            f"expected a model from a factory such as soft_margin(X, y), not {type(model).__name__}."
        )
    return model


class Solved(NamedTuple):
    place: int
    result: Result
    best: Assessment | None  # the answer behind it, as its solver proposed it
    iterations: list[int]  # at each point of its trace
    # With a trace: the best bound that we can prove, which sub-optimality is measured from.
    optimum: float | None


def results_along(
    model: Model,
    regularisations: Sequence[Regularisation],
    solver: SolverLike,
    settings: Settings,
    features: Features | None = None,
    aim: float | None = None,
) -> Iterator[Solved]:
    """Each result with its place in `regularisations`.

    The most regularised comes first, to start the next. `aim` is a gap below `tol` for a model of two classes
    to work towards; its verdict still goes by `tol`.
    """
    if not model.linear and any(regularisation.unpenalised for regularisation in regularisations):
        raise InputError("logistic regression with a kernel needs λ > 0.")
    has_tiny_lambda = any(-math.inf < regularisation.log10_lam < -100 for regularisation in regularisations)
    if model.multiclass == "joint" and has_tiny_lambda:
        raise InputError(
            "a joint model of many classes takes λ = 0, or λ from 1e-100. Below that, use multiclass='ovr'."
        )
    is_a_path = len(regularisations) > 1
    if is_a_path:
        settings = replace(settings, one_of_many=True)
    if isinstance(model, InParts):
        return _in_parts(model, regularisations, solver, settings)

    def make_features() -> Features:
        return features or model.features(settings.memory, for_a_path=is_a_path)

    return _along(model, regularisations, solver, settings, make_features, aim)


def _in_parts(
    model: InParts, regularisations: Sequence[Regularisation], solver: SolverLike, settings: Settings
) -> Iterator[Solved]:
    """Each part follows the whole path. Small ones run side by side, and a large one has all the cores."""
    started = time.perf_counter() - model.build_seconds
    count = len(model.sides)
    earlier_parts = settings.start.parts if settings.start else ()
    side_by_side = _gains_from_threads(model.part(0), solver, settings)
    with own_threads():
        shared = SharedFeatures(model, settings.memory)
        threads = thread_count() if side_by_side else 1

        def path_of(number: int) -> list[Result]:
            part = model.part(number)
            limit = settings.time_limit
            if limit is not None:  # A part may have thrice its share of the time that is left.
                left = limit - (time.perf_counter() - started) / len(regularisations)
                limit = max(left * min(3 * threads / (count - number), 1), 1e-9)
            part_settings = replace(
                settings,
                time_limit=limit,
                memory_mb=settings.memory_mb / 2 / threads,
                start=earlier_parts[number] if len(earlier_parts) == count else None,
            )
            make_features = partial(shared.of, number, part, part_settings.memory)
            path = _along(part, regularisations, solver, part_settings, make_features)
            in_order = sorted(path, key=lambda solved: solved.place)
            return [replace(solved.result, _classifier=None) for solved in in_order]

        for_each = in_parallel if threads > 1 else map
        paths = list(for_each(path_of, range(count)))
    summed_seconds = sum(result.seconds for path in paths for result in path)
    clock_seconds = time.perf_counter() - started
    for place, regularisation in enumerate(regularisations):
        parts = [path[place] for path in paths]
        seconds = clock_seconds * sum(part.seconds for part in parts) / summed_seconds
        started = time.perf_counter() - seconds
        solve_again = partial(_part_again, model, regularisation, solver, settings, started)
        parts = sharpened(parts, settings.tol, solve_again)
        result = combined(model, parts, settings.tol, time.perf_counter() - started)
        yield Solved(place, result, best=None, iterations=[], optimum=None)


def _gains_from_threads(part: Model, solver: SolverLike, settings: Settings) -> bool:
    is_native = choose(part, solver, settings).name in _OUR_SOLVERS and not part.is_conic
    entries = stored(part.data.X).size if part.linear else len(part.data.y) ** 2 / 5
    return is_native and _TINY_PART < entries <= _SMALL_PART


def _part_again(
    model: InParts, regularisation: Regularisation, solver: SolverLike, settings: Settings, started: float,
    number: int, earlier: Result, aim: float,
) -> Result | None:  # fmt: skip
    """A part solved to a smaller gap, with what is left of the limits. None if nothing is left."""
    seconds = None if settings.time_limit is None else settings.time_limit - (time.perf_counter() - started)
    iterations = None if settings.max_iter is None else settings.max_iter - earlier.iterations
    if any(left is not None and left <= 0 for left in (seconds, iterations)):
        return None
    settings = replace(settings, time_limit=seconds, max_iter=iterations, start=None)
    return next(results_along(model.part(number), [regularisation], solver, settings, aim=aim)).result


def _along(
    model: Model, regularisations: Sequence[Regularisation], solver: SolverLike, settings: Settings,
    make_features: Callable[[], Features], aim: float | None = None,
) -> Iterator[Solved]:  # fmt: skip
    tol = settings.tol
    settings = replace(settings, tol=aim or tol)
    started = time.perf_counter() - model.build_seconds
    backend = choose(model, solver, settings)
    with own_threads():
        features = make_features()
    if model.is_conic:  # A parameter may have changed since it was last reduced.
        model = model.with_the_same_text()
    prepared = backend.prepare(model, features, settings)
    for place, regularisation in sorted(enumerate(regularisations), key=lambda pair: pair[1].log10_C):
        budget = Budget(
            settings.time_limit, settings.max_iter, started, build_seconds=time.perf_counter() - started
        )
        reference = cache(partial(_reference, model, features, regularisation, settings, budget))
        certifier = model.certifier(features, regularisation)
        certifier.improve = not backend.keeps_its_b
        if not model.is_conic and not backend.gives_multipliers:
            certifier = Referenced(certifier, reference, regularisation.lam)
        monitor = Monitor(certifier, settings.tol, budget, settings.trace)
        with own_threads():
            claim = _run(prepared, regularisation, monitor)
            if backend.name in _OUR_SOLVERS:
                with suppress(OutOfBudget), budget.checking():
                    prefer_exact_zeros(model, regularisation, monitor)
            monitor.tol = tol
            result = result_of(model, regularisation, backend.name, monitor, claim)
            optimum = None
            if monitor.trace:
                sharpest = monitor.best if model.is_conic else reference()[1]
                if sharpest is not None:
                    bounds = reported_bounds(model, sharpest, regularisation)
                    optimum = bounds["upper_bound" if model.sign < 0 else "lower_bound"]
        yield Solved(place, result, monitor.best, [point.iterations for point in monitor.trace], optimum)
        started = time.perf_counter()


def _reference(
    model: Model, features: Features, regularisation: Regularisation, settings: Settings, budget: Budget
) -> tuple[Certifier, Assessment | None]:
    """Our own best answer. It counts as a check, but has a time limit of its own."""
    certifier = model.certifier(features, regularisation)
    monitor = Monitor(certifier, tol=min(settings.tol / 1000, 1e-9), budget=Budget(settings.time_limit))
    limits = Settings(time_limit=settings.time_limit, memory_mb=settings.memory_mb)
    for name in ("native", "auto"):
        if not (monitor.done or monitor.budget.spent):
            solver = choose(model, name, limits).prepare(model, features, limits)
            _run(solver, regularisation, monitor)
        monitor.tol = settings.tol / 10
    budget.extension += monitor.budget.elapsed
    return monitor.certifier, monitor.best


def _run(solver: Solver, regularisation: Regularisation, monitor: Monitor) -> Claim:
    try:
        with polling("solve", monitor.poll_overtime), panics_as_errors():
            return _searched(solver, regularisation, monitor)
    except Panic as panic:
        return Claim("crashed", "unknown", fault=str(panic))


def _searched(solver: Solver, regularisation: Regularisation, monitor: Monitor) -> Claim:
    """No solver is sent after a minimiser that is known not to exist."""
    claim = Claim("not run", "search for a receding direction")
    try:
        with monitor.budget.checking():
            monitor.certifier.look_for_direction(None, monitor.poll)
        if not monitor.done:
            claim = solver(regularisation, monitor)
        if not (monitor.done or claim.fault):
            with monitor.budget.checking():
                if monitor.best is not None:
                    monitor.certifier.look_for_direction(monitor.best, monitor.poll)
                if not claim.limit and (monitor.best is None or monitor.best.gap is None):
                    monitor.certifier.diagnose(monitor.tol, monitor.poll)
    except OutOfBudget as limit:
        return replace(claim, limit=str(limit))
    return claim
