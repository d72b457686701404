"""From a solver's name to a backend, with the two that combine others: `auto` and polishing."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from ..errors import InputError, canonical
from ..formulations import BuiltIn, SingleModel
from ..formulations.plain_problem import PlainProblem, Solvable
from ..linalg.arrays import stored
from ..problem.features import Features
from ..problem.regularisation import Regularisation
from ..results.solver_status import SolverStatus
from .backend import Backend, Claim, General, Settings, Solver
from .conic import ConicInteriorPoint
from .cvxpy import objection_to_integers
from .monitor import Monitor
from .native.native_solver import Native, NativeSolver
from .registry import AUTO, BACKENDS, backend_named, objection_of, require_able
from .tightened_clarabel import TightenedClarabel
from .user import UserSolver

_FALLBACKS = ("clarabel", "ecos", "piqp", "scs")
_MOST_FALLBACKS = 2
# Past this many entries a general solver takes minutes and gigabytes, which nobody expects of a fallback.
_FALLBACK_ENTRIES = 4e6
POLISH_ITERATIONS = 20
_NO_OPTIMUM = (SolverStatus.INFEASIBLE, SolverStatus.UNBOUNDED)
_TIGHTENED = TightenedClarabel()


SolverLike = str | Callable[..., Any] | Backend


def backend_of(solver: SolverLike) -> Backend:
    if isinstance(solver, Backend):
        return solver
    if callable(solver):
        return UserSolver(solver)
    if canonical(solver) == AUTO:
        return Automatic()
    return backend_named(solver)


def choose(model: Solvable, solver: SolverLike, settings: Settings) -> Backend:
    backend = backend_of(solver)
    require_able(backend, model)
    if settings.options and not backend.takes_options:
        takers = ", ".join(name for name, other in BACKENDS.items() if other.takes_options)
        raise InputError(f"solver '{backend.name}' has no options of its own. These do: {takers}.")
    is_polished = settings.polish and isinstance(model, SingleModel) and not isinstance(backend, Automatic)
    return Polished(backend) if is_polished else backend


class Automatic(General):
    """The solver that suits the model best, and then general ones until the certificate is satisfied."""

    name = AUTO

    def order(self, model: Solvable, settings: Settings) -> Iterator[Backend]:
        if isinstance(model, SingleModel) and not model.is_conic:
            yield BACKENDS["native"]
            entries = stored(model.data.X).size if model.linear else len(model.data.y) ** 2
            if entries > _FALLBACK_ENTRIES:
                return
        elif settings.condition:
            yield from (ConicInteriorPoint(), _TIGHTENED)
        fallbacks = (BACKENDS[name] for name in _FALLBACKS)
        able = (backend for backend in fallbacks if backend.installed and not objection_of(backend, model))
        yield from itertools.islice(able, _MOST_FALLBACKS)

    def objection(self, model: Solvable) -> str | None:
        return objection_to_integers(model)

    def prepare(self, model: Solvable, features: Features | None, settings: Settings) -> Solver:
        prepared: dict[str, Solver] = {}

        def solve(regularisation: Regularisation, monitor: Monitor) -> Claim:
            claims = {}
            packages = []
            for backend in self.order(model, settings):
                name = backend.name
                if name not in prepared:
                    prepared[name] = _prepared(backend, model, features, settings)
                claim = prepared[name](regularisation, monitor)
                if claim.status is SolverStatus.NOT_RUN and not claim.limit:
                    continue
                claims[name] = claim
                if backend.module:
                    packages.append(backend.module)
                # Clarabel's tightened cones may leave the room that the native method's point lacked.
                is_last_word = not isinstance(backend, ConicInteriorPoint) or bool(monitor.certifier.obstacle)
                has_no_gap = monitor.feasible is not None and monitor.feasible.gap is None
                no_gap_to_close = claim.status is SolverStatus.OPTIMAL and has_no_gap and is_last_word
                hopeless = backend is _TIGHTENED and claim.status in _NO_OPTIMUM and not monitor.best
                # A plain problem's infimum may just not be attained, and a solver as written comes near it.
                hopeless &= not (isinstance(model, PlainProblem) and claim.status.says_unbounded)
                if monitor.done or no_gap_to_close or hopeless or monitor.budget.spent:
                    break
            fell_back = (
                f"Since {next(iter(claims))} fell short, auto went on to {name}. " if len(claims) > 1 else ""
            )
            algorithm = ", then ".join(claim.algorithm for claim in claims.values())
            note = (fell_back + claim.note).strip()
            return replace(claim, algorithm=algorithm, note=note, auto_packages=tuple(packages))

        return solve


def _prepared(backend: Backend, model: Solvable, features: Features | None, settings: Settings) -> Solver:
    if isinstance(model, PlainProblem):
        assert isinstance(backend, General)
        return backend.prepare(model, features, settings)
    assert features is not None
    return Polished(backend).prepare(model, features, settings)


@dataclass
class Polished(Backend):
    """A solver, followed by a few native steps from its answer."""

    backend: Backend

    def __post_init__(self) -> None:
        self.name = self.backend.name

    def objection(self, model: SingleModel) -> str | None:
        return self.backend.objection(model)

    def prepare(self, model: SingleModel, features: Features, settings: Settings) -> Solver:
        solver = self.backend.prepare(model, features, settings)
        if not isinstance(model, BuiltIn) or isinstance(self.backend, Native):
            return solver

        def solve(regularisation: Regularisation, monitor: Monitor) -> Claim:
            claim = solver(regularisation, monitor)
            budget = monitor.budget
            if monitor.feasible is None or budget.seconds_left <= 0:
                return claim
            native = NativeSolver(model, features, settings, polishing=True)
            native.remember(regularisation, monitor)
            # The polishing steps are neither held to the solver's limit nor counted among its iterations.
            max_iter = budget.max_iter
            iterations = budget.iterations
            budget.max_iter = iterations + POLISH_ITERATIONS
            native(regularisation, monitor)
            budget.max_iter = max_iter
            budget.iterations = iterations
            return replace(claim, algorithm=f"{claim.algorithm} + polish")

        return solve
