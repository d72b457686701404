"""Driving a solver that is not ours: passes at ever tighter settings, under a time limit that holds."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from ..certificate.assessment import Candidate
from ..conic.program import StandardForm
from ..formulations import BuiltIn
from ..formulations.plain_problem import PlainProblem, Solvable
from ..linalg.arrays import stored
from ..linalg.threads import blas_threads
from ..problem.regularisation import Regularisation
from ..results.solver_status import SolverStatus
from ..utils.worker import RemoteObject, WorkerDied
from .backend import Claim, Settings
from .monitor import Budget, Limit, Monitor, OutOfBudget

# A solver's own measures of error are not our gap, so each pass asks for this much less than `tol`.
_ACCURACY_FACTORS = (1e-2, 1e-4, 1e-6, 1e-6)
_FINEST_ACCURACY = 1e-13
# A solver that cannot report its iterates is run again with budgets that grow by this factor, as in benchopt.
_GROWTH = 1.5
# A problem with fewer entries is over before another process could start.
_TINY = 25_000
# The parts of many classes run in threads, and cvxpy keeps state of its own while it compiles.
_ONE_AT_A_TIME = threading.RLock()


@dataclass(frozen=True)
class Request:
    regularisation: Regularisation
    accuracy: float
    number: int = 0  # of the pass
    # An estimate of the optimum, where an earlier pass showed the first to be wrong.
    size: float | None = None
    max_iter: int | None = None
    seconds: float | None = None
    cold: bool = False  # no warm start may be used
    form: StandardForm | None = None  # the problem, where it is we who have reduced it
    held: tuple[int, ...] = ()  # entries of a free b that are to be held at 0


@dataclass(frozen=True)
class Attempt:
    status: SolverStatus
    iterations: int = 0
    candidates: list[Candidate] = field(default_factory=list)  # other readings of one answer, best first
    limit: Limit | None = None
    note: str = ""
    build_seconds: float = 0.0
    fallback: str = ""  # the method that the solver went on to by itself


class Session(ABC):
    """One solver working on one model. It may live in another process, so it deals in plain data."""

    @abstractmethod
    def run(self, request: Request) -> Attempt: ...


class Passes:
    session_polls = False  # If so, it keeps the time limit without a process of its own.

    def __init__(
        self, model: Solvable, settings: Settings, algorithm: str, open_session: Callable[[], Session],
        tiny_is_quick: bool = True,
    ) -> None:  # fmt: skip
        self.model = model
        self.algorithm = algorithm
        # With the solver's own options, or no conditioning, the user has asked for one plain run.
        self.factors = (
            _ACCURACY_FACTORS if settings.condition and not settings.options else _ACCURACY_FACTORS[:1]
        )
        # Solvers that have a time limit still ignore it while cvxpy compiles and while they factor.
        apart = settings.time_limit is not None and (_entries(model) > _TINY or not tiny_is_quick)
        self.session = RemoteObject(open_session) if apart and not self.session_polls else open_session()

    def __call__(self, regularisation: Regularisation, monitor: Monitor) -> Claim:
        claim = Claim(SolverStatus.STOPPED, self.algorithm)
        attempt = Attempt(SolverStatus.STOPPED)
        request = None
        size = None
        max_iter = monitor.budget.max_iter
        tracing = monitor.tracing
        monitor.tracing = False
        try:
            for number, factor in enumerate(self.factors):
                accuracy = max(monitor.tol * factor, _FINEST_ACCURACY)
                request = self.completed(Request(regularisation, accuracy, number, size))
                earlier_best = monitor.best
                earlier_claim = claim
                attempt = self._attempt(request, monitor)
                algorithm = self.algorithm + attempt.fallback
                if number > 0:
                    algorithm += f", {number + 1} passes"
                claim = Claim(attempt.status, algorithm, note=attempt.note)
                _offer(attempt, monitor)
                if number > 0 and earlier_best is not None and monitor.best is earlier_best:
                    claim = replace(earlier_claim, algorithm=algorithm)
                if monitor.done:
                    break
                if attempt.limit is Limit.SOLVERS_TIME:
                    monitor.poll(reserve=math.inf)
                    raise OutOfBudget(attempt.limit)
                monitor.poll()
                if attempt.limit and (max_iter or number + 1 == len(self.factors)):
                    raise OutOfBudget(Limit.ITERATIONS if max_iter else attempt.limit)
                if not attempt.limit and self.is_as_good_as_it_gets(monitor):
                    break
                size = _next_size(regularisation, monitor, size)
        except OutOfBudget as stop:
            claim = replace(claim, limit=stop.limit)
        except WorkerDied as error:
            claim = Claim(SolverStatus.CRASHED, claim.algorithm, note=str(error))
            request = None
        monitor.tracing = tracing
        if tracing and request is not None:
            with monitor.budget.paused():
                self._retrace(request, attempt.iterations, monitor)
            monitor.record()
        return claim

    def completed(self, request: Request) -> Request:
        return request

    def is_as_good_as_it_gets(self, monitor: Monitor) -> bool:
        """With no lower bound, there is no gap for another pass to close."""
        return monitor.feasible is not None and monitor.feasible.gap is None

    def _retrace(self, request: Request, iterations: int, monitor: Monitor) -> None:
        """Run the last pass again from nothing, and stop it ever later.

        Together these get the time limit again.
        """
        whole = Budget(monitor.budget.time_limit)
        count = 1
        while count < iterations and not whole.spent:
            seconds = None if whole.time_limit is None else whole.seconds_left
            rerun = Monitor(monitor.certifier, monitor.tol, Budget(seconds, count))
            with suppress(OutOfBudget, WorkerDied):
                attempt = self._attempt(replace(request, cold=True), rerun)
                if attempt.iterations > count + 1:  # This solver takes no limit.
                    return
                if attempt.candidates:
                    _offer(attempt, rerun)
                    rerun.record(into=monitor)
            count = max(int(_GROWTH * count), count + 1)

    def _attempt(self, request: Request, monitor: Monitor) -> Attempt:
        budget = monitor.budget
        monitor.iterate(0)
        if isinstance(self.session, RemoteObject):
            with budget.paused():  # Starting Python is not the solver's time.
                self.session.start()
        seconds = None if budget.time_limit is None else max(budget.seconds_left, 1e-6)
        request = replace(request, max_iter=budget.iterations_left, seconds=seconds)
        if isinstance(self.session, RemoteObject):
            assert seconds is not None
            try:
                # The grace lets a solver that keeps its own limit hand over its best point.
                attempt: Attempt = self.session.call("run", request, timeout=1.1 * seconds + 0.3)
            except TimeoutError:
                attempt = Attempt(SolverStatus.STOPPED, limit=Limit.SOLVERS_TIME)
        else:
            with _ONE_AT_A_TIME, blas_threads():
                attempt = self.session.run(request)
        budget.iterations += attempt.iterations
        budget.build_seconds += attempt.build_seconds
        return attempt


def _entries(model: Solvable) -> int:
    """Roughly how many numbers a solver has to work on."""
    if isinstance(model, PlainProblem):
        leaves = (*model.problem.constants(), *model.problem.parameters())
        unknowns = sum(variable.size for variable in model.problem.variables())
        return max(sum(leaf.size for leaf in leaves), unknowns**2)
    n = len(model.data.y)
    return max(stored(model.data.X).size, 10 * n if isinstance(model, BuiltIn) and model.linear else n * n)


def _offer(attempt: Attempt, monitor: Monitor) -> None:
    if not attempt.candidates:
        monitor.offer(None)
    for candidate in attempt.candidates:
        if monitor.offer(candidate):
            break


def _next_size(regularisation: Regularisation, monitor: Monitor, size: float | None) -> float | None:
    """The best guess at the optimum; 0 stands for "far larger than was assumed"."""
    if (best := monitor.feasible) is not None:
        return (regularisation.lam if best.per_lambda else 1.0) * abs(best.upper) or None
    lower = monitor.best.lower if monitor.best else None
    return lower if lower and lower != size else 0.0
