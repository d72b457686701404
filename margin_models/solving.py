"""Choosing a backend, running it under a referee, and following a path."""

import math
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .backends import Claim, Prepared, Settings, prepare
from .certificate import Assessment, OutOfBudget, Referee, receding_direction
from .errors import InputError, canonical
from .formulations import Model
from .numerics.threads import own_threads
from .result import Result
from .strength import Strength, strength_of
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
    return next(results_along(_checked(model), [model.strength], solver, settings))[1]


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
    strengths = [strength_of(model.strength.weighs_penalty, **{name: value}) for value in values]
    settings["options"] = dict(settings.get("options") or {})
    results = dict(results_along(model, strengths, solver, Settings(**settings)))
    return [results[index] for index in range(len(strengths))]


def _checked(model: Model) -> Model:
    if not isinstance(model, Model):
        raise InputError(
            f"expected a model from a factory such as soft_margin(X, y), not {type(model).__name__}."
        )
    return model


def results_along(
    model: Model, strengths: Sequence[Strength], solver: str, settings: Settings
) -> Iterator[tuple[int, Result]]:
    """Each result with its place in `strengths`. The most regularised comes first, to start the next."""
    started = time.perf_counter() - model.build_seconds
    if model.kernel.name != "linear" and any(strength.unpenalised for strength in strengths):
        raise InputError("logistic regression with a kernel needs λ > 0.")
    prepared, space = prepare(model, solver, settings), None
    for index in sorted(range(len(strengths)), key=lambda index: strengths[index].log10_C):
        with own_threads():
            space = space or model.space(prepared.kernel_memory(settings.memory))
            referee = Referee(
                model.structure,
                space,
                strengths[index],
                settings.tol,
                settings.time_limit,
                settings.max_iter,
                settings.trace,
            )
            referee.build_seconds, referee.started = referee.started - started, started
            result = _solve_one(model, canonical(solver), prepared, referee)
        yield index, result
        started = time.perf_counter()


def _solve_one(model: Model, solver: str, prepared: Prepared, referee: Referee) -> Result:
    structure = model.structure
    if structure is None or not referee.strength.unpenalised:
        return result_of(model, solver, referee, prepared.solve(referee))
    # Without a penalty, a small gap does not show that a minimiser exists.
    try:
        with referee.checking():
            direction = receding_direction(structure, referee.poll)
    except OutOfBudget as limit:
        return result_of(
            model, solver, referee, Claim("not run", "search for a receding direction", str(limit))
        )
    if direction is None:
        return result_of(model, solver, referee, prepared.solve(referee))
    length = float(np.linalg.norm(direction[0]))
    w = direction[0] / length
    receding = Assessment(w, referee.space.offset(w, direction[1] / length, -1), math.inf, None, 1.0)
    return result_of(model, solver, referee, Claim("not run", "search for a receding direction"), receding)
