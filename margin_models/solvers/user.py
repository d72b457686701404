"""A user's function or generator as a solver."""

import inspect
import itertools
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..certificate.assessment import Candidate
from ..errors import InputError, listing
from ..formulations import SingleModel
from ..linalg.arrays import Array, dense
from ..linalg.threads import blas_threads
from ..problem.features import Features
from ..problem.kernels import Kernel
from ..problem.regularisation import Regularisation
from ..results.solver_status import SolverStatus
from ..utils import clock
from ..utils.limits import dense_excess
from ..utils.panics import panics_as_errors
from ..utils.worker import RemoteObject, WorkerDied
from .backend import Backend, Claim, Settings, Solver
from .monitor import Limit, Monitor, OutOfBudget

ARGUMENTS = ("X", "y", "C", "lam", "weights", "K", "model")
_DEFAULT_ITERATIONS = 100_000
# Every iterate is checked up to this one. After it, one in each run that adds a hundredth to their number.
_ALL_CHECKED = 1000


@dataclass
class UserSolver(Backend):
    function: Callable[..., Any]

    takes_options = True
    gives_multipliers = False
    ignores_shifts = False
    keeps_its_b = True

    def __post_init__(self) -> None:
        unwrapped = getattr(self.function, "func", self.function)  # A partial has no name.
        self.name = getattr(unwrapped, "__name__", type(self.function).__name__)

    def objection(self, model: SingleModel) -> str | None:
        wanted = inspect.signature(self.function).parameters
        needed = {name for name, parameter in wanted.items() if parameter.default is parameter.empty}
        if model.regularisation.absent and needed & {"C", "lam"}:
            return f"{self.name} needs λ or C, and {model.name} has none."
        if model.multiclass:
            return f"{self.name} gives one (w, b), so it takes many classes only with multiclass ovo or ovr."
        if model.dual is not None:
            return f"{self.name} gives (w, b), and {model.name} is a dual, which is judged by its α."
        if not model.penalty.is_uniform and "model" not in wanted:
            return f"{self.name} has no argument model, so it cannot know the penalty's factors and groups."
        if not model.linear and "X" in wanted and not wanted.keys() & {"K", "model"}:
            return f"{self.name} has no argument K or model, so it cannot know the kernel."
        return self.kernel_excess(len(model.data.y), model.kernel)

    def kernel_excess(self, rows: int, kernel: Kernel) -> str | None:
        if "K" not in inspect.signature(self.function).parameters:
            return None
        return dense_excess(f"{self.name} takes K, the kernel matrix, which", rows, rows)

    def prepare(self, model: SingleModel, features: Features, settings: Settings) -> Solver:
        signature = inspect.signature(self.function)
        try:
            signature.bind(
                **{name: None for name in ARGUMENTS if name in signature.parameters} | dict(settings.options)
            )
        except TypeError as error:
            raise InputError(
                f"solver {self.name}: {error}. It can name {listing(ARGUMENTS)}, and its options."
            ) from None
        open_run = partial(_RunningSolver, self.function, model, settings.options)
        # Only another process can be stopped when it hangs.
        run = open_run() if settings.time_limit is None else RemoteObject(open_run)
        return partial(self._solve, model, run)

    def _solve(
        self,
        model: SingleModel,
        run: "_RunningSolver | RemoteObject",
        regularisation: Regularisation,
        monitor: Monitor,
    ) -> Claim:
        budget = monitor.budget

        def call(method: str, argument: object) -> Any:
            if isinstance(run, _RunningSolver):
                with blas_threads():
                    return getattr(run, method)(argument)
            return run.call(method, argument, timeout=1.1 * max(budget.seconds_left, 0) + 0.3)

        try:
            if isinstance(run, RemoteObject):
                with budget.paused():
                    run.start()
            budget.build_seconds += call("begin", regularisation)
            while True:
                monitor.iterate(0)
                left = budget.iterations_left or _DEFAULT_ITERATIONS - budget.iterations
                if left <= 0:
                    raise OutOfBudget(Limit.DEFAULT_ITERATIONS)
                count = 1 if budget.iterations < _ALL_CHECKED else min(budget.iterations // 100, left)
                start = clock.now()
                steps = call("advance", (count, budget.seconds_left))
                budget.iterations += steps.taken
                overhead = clock.now() - start - steps.seconds
                budget.check_seconds += overhead
                if steps.fault:
                    return Claim(SolverStatus.ERROR, self.name, fault=f"{self.name} {steps.fault}.")
                done = False
                if steps.answer is not None:
                    with budget.checking():
                        candidate = _candidate(model, *steps.answer)
                    done = monitor.offer(candidate)
                if done or steps.finished:
                    return Claim(SolverStatus.FINISHED if steps.finished else SolverStatus.STOPPED, self.name)
        except OutOfBudget as stop:
            return Claim(SolverStatus.STOPPED, self.name, stop.limit)
        except TimeoutError:
            return Claim(SolverStatus.STOPPED, self.name, Limit.TIME)
        except WorkerDied as error:
            return Claim(SolverStatus.CRASHED, self.name, fault=f"{self.name} crashed. {error}")


def _candidate(model: SingleModel, u: Array, b: float) -> Candidate:
    return Candidate(u, model.centred_intercept(u, b))


class _Steps(NamedTuple):
    taken: int
    seconds: float
    answer: tuple[Array, float] | None
    finished: bool
    fault: str = ""


@dataclass
class _RunningSolver:
    """The function at work. It may live in another process, so it deals in plain data."""

    function: Callable[..., Any]
    model: SingleModel
    options: Mapping[str, Any]

    def begin(self, regularisation: Regularisation) -> float:
        """It gets copies, so nothing that it changes is seen by the certificate. Returns the time taken."""
        start = clock.now()
        model = self.model
        data = model.data
        makers: dict[str, Callable[[], object]] = {
            "X": data.X.copy,
            "y": data.y.copy,
            "C": lambda: regularisation.C,
            "lam": lambda: regularisation.lam,
            "weights": data.weights.copy,
            "K": lambda: dense(data.X @ data.X.T) if model.linear else model.kernel_matrix(),
            "model": lambda: replace(deepcopy(model), regularisation=regularisation),
        }
        self.wanted = set(inspect.signature(self.function).parameters)
        if regularisation.absent:
            self.wanted -= {"C", "lam"}
        self.iterates = self._iterates({name: make() for name, make in makers.items() if name in self.wanted})
        return clock.now() - start

    def _iterates(self, arguments: dict[str, object]) -> Iterator[tuple[object, bool]]:
        """Each answer, and whether it is known to be the last."""
        with panics_as_errors():
            given = self.function(**arguments | dict(self.options))
            if isinstance(given, Iterator):
                yield from zip(given, itertools.repeat(False))
            else:
                yield given, True

    def advance(self, limits: tuple[int, float]) -> _Steps:
        most_steps, most_seconds = limits
        start = clock.now()
        count = 0
        latest = None
        finished = True
        try:
            for count, (latest, finished) in enumerate(self.iterates, start=1):  # noqa: B007
                if finished or count >= most_steps or clock.now() - start >= most_seconds:
                    break
            else:
                finished = True
        except (Exception, SystemExit) as error:
            fault = f"raised {type(error).__name__}: {error}"
            return _Steps(count, clock.now() - start, answer=None, finished=True, fault=fault)
        seconds = clock.now() - start
        try:
            return _Steps(count, seconds, self._read(latest) if count else None, finished)
        except (TypeError, ValueError) as error:
            return _Steps(count, seconds, answer=None, finished=True, fault=f"gave {error}")

    def _read(self, answer: Any) -> tuple[Array, float]:
        model = self.model
        n, d = model.data.X.shape
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            weights = "w" if model.linear else "coefficients"
            raise TypeError(f"{type(answer).__name__}, where a pair ({weights}, b) is needed")
        try:
            u = np.array(dense(answer[0]), dtype=float)
            b = np.array(answer[1], dtype=float)
        except (TypeError, ValueError):
            raise TypeError("something other than numbers") from None
        in_coefficients = not model.linear or (
            "K" in self.wanted and u.size == n and (n != d or "X" not in self.wanted)
        )
        length = n if in_coefficients else d
        if not u.size == max(u.shape, default=1) == length or b.size != 1:
            raise ValueError(
                f"the shapes {u.shape} and {b.shape}, where {length} weights and one intercept are needed"
            )
        if not (np.all(np.abs(u) < 1e150) and np.all(np.abs(b) < 1e150)):
            raise ValueError("NaN or infinity")
        if b.item() and not model.data.intercept:
            raise ValueError(f"b = {b.item():g}, but the model has no intercept")
        if in_coefficients and model.linear:
            return model.data.X.T @ u.ravel(), b.item()
        return u.ravel(), b.item()
