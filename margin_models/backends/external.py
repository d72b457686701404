"""Driving a solver that is not ours: passes at ever tighter settings, under a time limit that holds."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field

from ..certificate import Candidate, OutOfBudget, Referee
from ..formulations import Model
from ..numerics.arrays import stored
from ..plumbing.worker import RemoteObject, WorkerDied
from ..strength import Strength
from .base import Claim, Prepared, Settings

# A solver's own measures of error are not our gap, so each pass asks for this much less than `tol`.
_ACCURACY_FACTORS = (1e-2, 1e-4, 1e-6, 1e-6)
_FINEST_ACCURACY = 1e-13
# A problem with fewer entries is over before another process could start.
_TINY = 25_000


@dataclass(frozen=True)
class Request:
    strength: Strength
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


class Passes(Prepared):
    def __init__(
        self,
        model: Model,
        settings: Settings,
        algorithm: str,
        open_session: Callable[[], Session],
        tiny_is_quick: bool = True,
    ) -> None:
        self.model, self.algorithm = model, algorithm
        # With the solver's own options, or no conditioning, the user has asked for one plain run.
        self.most_passes = len(_ACCURACY_FACTORS) if settings.condition and not settings.options else 1
        n = len(model.data.y)
        linear = model.structure is not None and model.structure.linear
        entries = max(stored(model.data.X).size, 10 * n if linear else n * n)
        # Solvers that have a time limit still ignore it while cvxpy compiles and while they factor.
        apart = settings.time_limit is not None and (entries > _TINY or not tiny_is_quick)
        self.session = RemoteObject(open_session) if apart else open_session()

    def solve(self, referee: Referee) -> Claim:
        claim, size = Claim("not run", self.algorithm), None
        try:
            for count, factor in enumerate(_ACCURACY_FACTORS[: self.most_passes], start=1):
                earlier = referee.best
                attempt = self._attempt(referee, max(referee.tol * factor, _FINEST_ACCURACY), size)
                for candidate in attempt.candidates:
                    referee.offer(candidate)
                    if referee.satisfied:
                        break
                algorithm = self.algorithm + (f", {count} passes" if count > 1 else "")
                kept = claim if earlier is not None and referee.best is earlier else attempt
                claim = Claim(kept.status, algorithm, note=kept.note)
                referee.look_for_witness(referee.best.alpha if referee.best else None)
                if referee.satisfied:
                    break
                referee.poll()
                if attempt.out_of_iterations:
                    limit = (
                        f"the limit of {referee.max_iter} iterations"
                        if referee.max_iter
                        else "its iteration limit"
                    )
                    if referee.max_iter or count == self.most_passes:
                        raise OutOfBudget(limit)
                elif referee.has_separator and not referee.has_gap:
                    break  # There is no gap for another pass to close.
                size = _next_size(referee, size)
        except OutOfBudget as limit:
            status = "stopped" if claim.status == "not run" else claim.status
            return Claim(status, claim.algorithm, str(limit), claim.note)
        except WorkerDied as error:
            return Claim("crashed", claim.algorithm, note=str(error))
        return claim

    def _attempt(self, referee: Referee, accuracy: float, size: float | None) -> Attempt:
        if isinstance(self.session, RemoteObject):
            start = time.perf_counter()
            self.session.start()
            referee.started += time.perf_counter() - start  # Starting Python is not the solver's time.
        referee.start_iteration()
        referee.iterations -= 1
        seconds = None if referee.time_limit is None else max(referee.seconds_left, 1e-6)
        request = Request(referee.strength, accuracy, referee.iterations_left, seconds, size)
        if isinstance(self.session, RemoteObject):
            assert seconds is not None
            try:
                # The grace lets a solver that keeps its own limit hand over its best point.
                attempt: Attempt = self.session.call("run", request, timeout=1.1 * seconds + 0.3)
            except TimeoutError:
                attempt = Attempt("stopped")
        else:
            attempt = self.session.run(request)
        referee.iterations += attempt.iterations
        referee.build_seconds += attempt.build_seconds
        return attempt


def _next_size(referee: Referee, size: float | None) -> float | None:
    """The best guess at the optimum; 0 stands for "far larger than was assumed"."""
    best = referee.best
    if best is None or not math.isfinite(best.upper):
        return best.lower if best and best.lower and best.lower != size else 0.0
    unit = referee.strength.lam if best.per_lambda else 1.0
    return unit * best.upper or None
