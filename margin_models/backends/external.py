"""Driving a solver that is not ours: passes at ever tighter settings, under a time limit that holds."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from ..certificate.assessment import Candidate
from ..formulations import BuiltIn, Model
from ..numerics.arrays import stored
from ..plumbing.worker import RemoteObject, WorkerDied
from ..problem.regularisation import Regularisation
from .base import Claim, Settings
from .monitor import Monitor, OutOfBudget

# A solver's own measures of error are not our gap, so each pass asks for this much less than `tol`.
_ACCURACY_FACTORS = (1e-2, 1e-4, 1e-6, 1e-6)
_FINEST_ACCURACY = 1e-13
# A problem with fewer entries is over before another process could start.
_TINY = 25_000


@dataclass(frozen=True)
class Request:
    regularisation: Regularisation
    accuracy: float
    max_iter: int | None
    seconds: float | None
    size: float | None  # an estimate of the optimum, where an earlier pass showed the first to be wrong


@dataclass(frozen=True)
class Attempt:
    status: str
    iterations: int = 0
    candidates: list[Candidate] = field(default_factory=list)  # other readings of one answer, best first
    out_of_iterations: bool = False
    note: str = ""
    build_seconds: float = 0.0


class Session(ABC):
    """One solver working on one model. It may live in another process, so it deals in plain data."""

    @abstractmethod
    def run(self, request: Request) -> Attempt: ...


class Passes:
    def __init__(
        self, model: Model, settings: Settings, algorithm: str, open_session: Callable[[], Session],
        tiny_is_quick: bool = True,
    ) -> None:  # fmt: skip
        self.algorithm, n = algorithm, len(model.data.y)
        # With the solver's own options, or no conditioning, the user has asked for one plain run.
        self.factors = (
            _ACCURACY_FACTORS if settings.condition and not settings.options else _ACCURACY_FACTORS[:1]
        )
        entries = max(
            stored(model.data.X).size, 10 * n if isinstance(model, BuiltIn) and model.linear else n * n
        )
        # Solvers that have a time limit still ignore it while cvxpy compiles and while they factor.
        apart = settings.time_limit is not None and (entries > _TINY or not tiny_is_quick)
        self.session = RemoteObject(open_session) if apart else open_session()

    def __call__(self, regularisation: Regularisation, monitor: Monitor) -> Claim:
        claim, size, most = Claim("stopped", self.algorithm), None, monitor.budget.max_iter
        try:
            for count, factor in enumerate(self.factors, start=1):
                earlier, accuracy = monitor.best, max(monitor.tol * factor, _FINEST_ACCURACY)
                attempt = self._attempt(regularisation, monitor, accuracy, size)
                before, algorithm = claim, self.algorithm + f", {count} passes" * (count > 1)
                claim = Claim(attempt.status, algorithm, note=attempt.note)
                readings: list[Candidate | None] = [*attempt.candidates]
                any(map(monitor.offer, readings or [None]))
                if earlier is not None and monitor.best is earlier and count > 1:
                    claim = replace(before, algorithm=algorithm)
                if monitor.done:
                    break
                monitor.poll()
                if attempt.out_of_iterations and (most or count == len(self.factors)):
                    raise OutOfBudget(f"the limit of {most} iterations" if most else "its iteration limit")
                if not attempt.out_of_iterations and monitor.feasible and monitor.feasible.gap is None:
                    break  # There is no gap for another pass to close.
                size = _next_size(regularisation, monitor, size)
        except OutOfBudget as limit:
            return replace(claim, limit=str(limit))
        except WorkerDied as error:
            return Claim("crashed", claim.algorithm, note=str(error))
        return claim

    def _attempt(
        self, regularisation: Regularisation, monitor: Monitor, accuracy: float, size: float | None
    ) -> Attempt:
        budget = monitor.budget
        if isinstance(self.session, RemoteObject):
            start = time.perf_counter()
            self.session.start()
            budget.started += time.perf_counter() - start  # Starting Python is not the solver's time.
        monitor.iterate(0)
        seconds = None if budget.time_limit is None else max(budget.seconds_left, 1e-6)
        request = Request(regularisation, accuracy, budget.iterations_left, seconds, size)
        if isinstance(self.session, RemoteObject):
            assert seconds is not None
            try:
                # The grace lets a solver that keeps its own limit hand over its best point.
                attempt: Attempt = self.session.call("run", request, timeout=1.1 * seconds + 0.3)
            except TimeoutError:
                attempt = Attempt("stopped")
        else:
            attempt = self.session.run(request)
        budget.iterations += attempt.iterations
        budget.build_seconds += attempt.build_seconds
        return attempt


def _next_size(regularisation: Regularisation, monitor: Monitor, size: float | None) -> float | None:
    """The best guess at the optimum; 0 stands for "far larger than was assumed"."""
    if (best := monitor.feasible) is not None:
        return (regularisation.lam if best.per_lambda else 1.0) * best.upper or None
    lower = monitor.best and monitor.best.lower
    return lower if lower and lower != size else 0.0
