"""Solving the parts of many classes, which share the cores, the memory and one time limit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from ..formulations.binary_reduction import BinaryReduction
from ..formulations.kernel_memory import SharedFeatures, features_of
from ..linalg.arrays import stored
from ..linalg.threads import in_parallel, own_threads, thread_count
from ..problem.regularisation import Regularisation
from ..results.result import Result
from ..solvers import Settings, SolverLike, choose
from ..solvers.monitor import Budget
from ..utils import clock
from .combined_result import better_of, combined, for_a_part, sharpened
from .path import OUR_SOLVERS, Solved, solve_along_path
from .status import not_begun

# A part with no more entries is over soon enough for Ctrl-C to wait for it.
_SMALL_PART = 2e6
# With no more than this its time goes on Python, where threads only get in each other's way.
_TINY_PART = 3e4
# Parts differ, so one may take this many equal shares of the time that is left.
_SHARES = 3
# With fewer seconds a part would be stopped as soon as it was built.
_LEAST_NATIVE_SHARE = 0.05
# Other solvers have libraries to load, and stopping one may cost a new worker process.
_LEAST_SHARE = 3.0
# So few native parts are still begun in overtime, since a first answer from each makes a classifier.
_FEW_PARTS = 100


def solve_parts_along_path(
    model: BinaryReduction, regularisations: Sequence[Regularisation], solver: SolverLike, settings: Settings
) -> Iterator[Solved]:
    """Each part follows the whole path. Then, at each value, the time left goes to those that need it."""
    limit = settings.time_limit
    started = clock.now() - model.build_seconds
    whole = Budget(None if limit is None else limit * len(regularisations), started=started, share_of=limit)
    of_a_part = for_a_part(settings, model)
    first_round = _FirstRound(model, regularisations, solver, of_a_part, whole)
    paths = first_round.paths()
    clock_seconds = whole.elapsed
    by_value = list(zip(*paths, strict=True))
    work = [sum(solved.result.seconds for solved in parts) or 1e-9 for parts in by_value]
    for place, regularisation in enumerate(regularisations):
        seconds = clock_seconds * work[place] / sum(work)
        budget = Budget(limit, started=clock.now() - seconds)
        again = _LaterRounds(model, regularisation, solver, of_a_part, budget, first_round.is_native)
        parts = sharpened(again.finished(by_value[place]), settings, again.with_a_smaller_gap)
        result = combined(model, parts, settings, budget.elapsed)
        yield Solved(place, result, best=None, iterations=[], optimum=None)


def _share(seconds_left: float, waiting: float, is_native: bool) -> float:
    """The seconds for the first of the parts that are `waiting`."""
    least = _LEAST_NATIVE_SHARE if is_native else _LEAST_SHARE
    share = max(seconds_left * _SHARES / waiting, least)
    return max(min(share, seconds_left), 1e-9)


@dataclass(eq=False)
class _FirstRound:
    model: BinaryReduction
    regularisations: Sequence[Regularisation]
    solver: SolverLike
    settings: Settings
    whole: Budget
    has_given_up: bool = False

    def __post_init__(self) -> None:
        self.first_part = self.model.part(0)
        self.backend = choose(self.first_part, self.solver, self.settings)
        self.is_native = self.backend.name in OUR_SOLVERS and not self.first_part.is_conic

    def paths(self) -> list[list[Solved]]:
        """Small parts run side by side, and a large one has all the cores."""
        with own_threads():
            shared = SharedFeatures(self.model, self.settings.memory)
            threads = thread_count() if self._gains_from_threads() else 1
            for_each = in_parallel if threads > 1 else map
            return list(for_each(partial(self._path, shared, threads), range(len(self.model.sides))))

    def _gains_from_threads(self) -> bool:
        part = self.first_part
        entries = stored(part.data.X).size if part.linear else len(part.data.y) ** 2 / 5
        return self.is_native and _TINY_PART < entries <= _SMALL_PART

    def _path(self, shared: SharedFeatures, threads: int, number: int) -> list[Solved]:
        whole = self.whole
        count = len(self.model.sides)
        waiting = count - number
        has_overtime = self.is_native and waiting <= _FEW_PARTS and not whole.overtime_is_spent
        if self.has_given_up or (whole.spent and not has_overtime):
            self.has_given_up = True
            return self._not_begun
        part = self.model.part(number) if number else self.first_part
        earlier_parts = self.settings.start.parts if self.settings.start else ()
        settings = replace(
            self.settings,
            memory_mb=self.settings.memory_mb / 2 / threads,
            start=earlier_parts[number] if len(earlier_parts) == count else None,
        )
        share = None
        if whole.time_limit is not None:
            share = _share(whole.seconds_left / len(self.regularisations), waiting / threads, self.is_native)
        make_features = partial(shared.of, number, part, settings.memory)
        started = clock.now()
        path = list(
            solve_along_path(part, self.regularisations, self.solver, settings, make_features, share=share)
        )
        if number == 0:  # As with two classes, starting a worker process does not count. But only once.
            counted = sum(solved.result.seconds for solved in path)
            whole.started += max(clock.now() - started - counted, 0)
        return [_lightened(solved) for solved in sorted(path, key=lambda solved: solved.place)]

    @cached_property
    def _not_begun(self) -> list[Solved]:
        """One path stands for all such parts, of which there may be many thousands."""
        results = [
            not_begun(self.first_part, at, self.backend.name, self.whole) for at in self.regularisations
        ]
        return [
            Solved(place, result, None, [], None, out_of_time=True) for place, result in enumerate(results)
        ]


def _lightened(solved: Solved) -> Solved:
    """A part's own classifier holds a copy of its support vectors."""
    return solved._replace(result=replace(solved.result, _classifier=None), best=None)


@dataclass(eq=False)
class _LaterRounds:
    """Parts solved again at one value, with what is left of its `budget`."""

    model: BinaryReduction
    regularisation: Regularisation
    solver: SolverLike
    settings: Settings
    budget: Budget
    is_native: bool

    def finished(self, first_round: Sequence[Solved]) -> list[Result]:
        """A part that was stopped at its share gets the time that the others did not need."""
        parts = [solved.result for solved in first_round]
        stopped = [number for number, solved in enumerate(first_round) if solved.out_of_time]
        while stopped:
            still_stopped = []
            for done, number in enumerate(stopped):
                if self.budget.spent:
                    return parts
                share = _share(self.budget.seconds_left, len(stopped) - done, self.is_native)
                solved = self._solved(number, self.settings, share)
                parts[number] = better_of(parts[number], solved.result)
                if solved.out_of_time:
                    still_stopped.append(number)
            if still_stopped == stopped:
                break
            stopped = still_stopped
        return parts

    def with_a_smaller_gap(self, number: int, earlier: Result, aim: float) -> Result | None:
        """None if nothing is left of the limits."""
        settings = self.settings
        iterations = None if settings.max_iter is None else settings.max_iter - earlier.iterations
        if self.budget.spent or (iterations is not None and iterations <= 0):
            return None
        share = None if settings.time_limit is None else max(self.budget.seconds_left, 1e-9)
        return self._solved(number, replace(settings, max_iter=iterations), share, aim).result

    def _solved(
        self, number: int, settings: Settings, share: float | None, aim: float | None = None
    ) -> Solved:
        part = self.model.part(number)
        settings = replace(settings, start=None)
        make_features = partial(features_of, part, settings.memory)
        return next(
            solve_along_path(part, [self.regularisation], self.solver, settings, make_features, aim, share)
        )
