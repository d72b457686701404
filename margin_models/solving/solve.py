"""Choosing a backend, running it under a monitor, and following a path."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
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
from .verdict import reported_bounds, result_of

Values = float | Iterable[float] | None
# A part with no more entries is over soon enough for Ctrl-C to wait for it.
_SMALL_PART = 2e6
# With no more than this its time goes on Python, where threads only get in each other's way.
_TINY_PART = 3e4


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

    solver: the name of a backend or of any installed cvxpy solver, or a function of your own. "auto" may use
        several, and `algorithm` says which it did.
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
    optimum: (
        float | None
    )  # with a trace: the best bound that we can prove, which sub-optimality is measured from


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
    if model.multiclass == "joint" and any(-math.inf < own.log10_lam < -100 for own in regularisations):
        raise InputError(
            "a joint model of many classes takes λ = 0, or λ from 1e-100. Below that, use multiclass='ovr'."
        )
    path = len(regularisations) > 1
    settings = replace(settings, one_of_many=True) if path else settings
    if isinstance(model, InParts):
        return _in_parts(model, regularisations, solver, settings)

    def make_features() -> Features:
        return features or model.features(settings.memory, path)

    return _along(model, regularisations, solver, settings, make_features, aim)


def _in_parts(
    model: InParts, regularisations: Sequence[Regularisation], solver: SolverLike, settings: Settings
) -> Iterator[Solved]:
    """Each part follows the whole path. Small ones run side by side, and a large one has all the cores."""
    started, count = time.perf_counter() - model.build_seconds, len(model.sides)
    first, earlier = model.part(0), settings.start.parts if settings.start else ()
    ours = choose(first, solver, settings).name in ("auto", "native") and not first.is_conic
    entries = stored(first.data.X).size if model.linear else len(first.data.y) ** 2 / 5
    small = _TINY_PART < entries <= _SMALL_PART
    with own_threads():
        shared, threads = SharedFeatures(model, settings.memory), thread_count() if ours and small else 1

        def path(number: int) -> list[Result]:
            part, limit = model.part(number), settings.time_limit
            if limit is not None:  # A part may have thrice its share of the time that is left.
                left = limit - (time.perf_counter() - started) / len(regularisations)
                limit = max(left * min(3 * threads / (count - number), 1), 1e-9)
            start = earlier[number] if len(earlier) == count else None
            own = replace(settings, time_limit=limit, memory_mb=settings.memory_mb / 2 / threads, start=start)
            solved = _along(part, regularisations, solver, own, partial(shared.of, number, part, own.memory))
            return [
                replace(result, _classifier=None)
                for _, result, *_ in sorted(solved, key=lambda each: each.place)
            ]

        paths = list((in_parallel if threads > 1 else map)(path, range(count)))
    spent, whole = sum(result.seconds for own in paths for result in own), time.perf_counter() - started
    for place in range(len(regularisations)):
        parts = [own[place] for own in paths]
        seconds = whole * sum(part.seconds for part in parts) / spent
        started = time.perf_counter() - seconds
        again = partial(_part_again, model, regularisations[place], solver, settings, started)
        parts = sharpened(parts, settings.tol, again)
        yield Solved(
            place, combined(model, parts, settings.tol, time.perf_counter() - started), None, [], None
        )


def _part_again(
    model: InParts, regularisation: Regularisation, solver: SolverLike, settings: Settings, started: float,
    number: int, earlier: Result, aim: float,
) -> Result | None:  # fmt: skip
    """A part solved to a smaller gap, with what is left of the limits. None if nothing is left."""
    seconds = settings.time_limit and settings.time_limit - (time.perf_counter() - started)
    iterations = settings.max_iter and settings.max_iter - earlier.iterations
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
    started, backend = time.perf_counter() - model.build_seconds, choose(model, solver, settings)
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
            monitor.tol = tol
            result, optimum = result_of(model, regularisation, backend.name, monitor, claim), None
            if monitor.trace and (sharpest := monitor.best if model.is_conic else reference()[1]):
                optimum = reported_bounds(model, sharpest, regularisation)[
                    "upper_bound" if model.sign < 0 else "lower_bound"
                ]
        yield Solved(place, result, monitor.best, [point.iterations for point in monitor.trace], optimum)
        started = time.perf_counter()


def _reference(
    model: Model, features: Features, regularisation: Regularisation, settings: Settings, budget: Budget
) -> tuple[Certifier, Assessment | None]:
    """Our own best answer. It counts as a check, but has a time limit of its own."""
    monitor = Monitor(
        model.certifier(features, regularisation), min(settings.tol / 1000, 1e-9), Budget(settings.time_limit)
    )
    own = Settings(time_limit=settings.time_limit, memory_mb=settings.memory_mb)
    for solver in ("native", "auto"):
        if not (monitor.done or monitor.budget.spent):
            _run(choose(model, solver, own).prepare(model, features, own), regularisation, monitor)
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
