"""Getting outcomes: from the store where it has them, and otherwise from the executor."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from ..outcome import Outcome
from ..tasks import Task
from .estimator_solves import EstimatorSolves
from .executors import Executor, Job
from .kept_results import allowance
from .resume import Trust, agree, trusts_needed
from .store import Store, Stored

Progress = Callable[[int, int], None]  # solves done, and in all


@dataclass
class Solves:
    executor: Executor
    store: Store
    progress: Progress
    total: int  # as planned
    done: int = 0
    kept_bytes: int = 0  # of the rows' Results
    trusted: set[Trust] = field(default_factory=set)
    of_estimators: EstimatorSolves = field(default_factory=EstimatorSolves)

    def _count(self, more: int) -> None:
        self.done += more
        self.progress(self.done, max(self.total, self.done))

    def of_groups(self, groups: list[list[Job]]) -> Iterator[list[list[Outcome]]]:
        """All are solved in one batch, which keeps the workers busy."""
        solved = iter(self.of([job for group in groups for job in group]))
        return ([next(solved) for _ in group] for group in groups)

    def of(self, jobs: list[Job]) -> list[list[Outcome]]:
        """For each job, an outcome for each of its values."""
        stored = [self.store.get(*job) for job in jobs]
        by_position: list[dict[int, Outcome]] = [{} for _ in jobs]
        if not self._may_resume(jobs, stored, by_position):
            stored = [self.store.get(*job) for job in jobs]
        for found, outcomes in zip(stored, by_position, strict=True):
            replayed = found.keys() - outcomes.keys()
            outcomes |= {position: _marked(found[position].outcome, "stored") for position in replayed}
        self._count(sum(map(len, by_position)))
        self._solve(jobs, by_position)
        for (task, _), outcomes in zip(jobs, by_position, strict=True):
            if task.model.estimator:
                self.of_estimators.add(task, outcomes[0])
        return [[outcomes[position] for position in range(len(outcomes))] for outcomes in by_position]

    def _may_resume(
        self, jobs: list[Job], stored: list[dict[int, Stored]], by_position: list[dict[int, Outcome]]
    ) -> bool:
        """Solve one of an unfinished run's solves again for each piece of code, into `by_position`.

        If any disagrees, all that earlier runs solved with a user's code is discarded.
        """
        # A solve from the start of its path can be repeated exactly.
        candidates = sorted(
            (solve.earlier_on_path, number, position)
            for number, found in enumerate(stored)
            for position, solve in found.items()
            if solve.run != self.store.run
        )
        checks = []
        for _, number, position in candidates:
            task, data = jobs[number]
            needed = trusts_needed(task, stored[number][position])
            if not needed <= self.trusted:
                self.trusted |= needed
                checks.append((number, position, (replace(task, values=(task.values[position],)), data)))

        def deliver(check: int, _: int, outcome: Outcome) -> None:
            number, position, (task, _data) = checks[check]
            by_position[number][position] = self._received(task, outcome)

        self.executor.run([job for *_, job in checks], deliver)
        if all(agree(stored[number][at].outcome, by_position[number][at]) for number, at, _ in checks):
            return True
        # In this order, lest a kill leave the others without the one that disagrees.
        self.store.discard_earlier_code()
        for number, position, (task, data) in checks:
            self.store.put(task, task.values[0], by_position[number][position], data, earlier_on_path=0)
        return False

    def _solve(self, jobs: list[Job], by_position: list[dict[int, Outcome]]) -> None:
        """Add the outcomes that are missing."""
        remaining: list[Job] = []
        origins: list[tuple[int, list[int]]] = []  # of each that remains: its job, and its values' positions
        for number, (task, data) in enumerate(jobs):
            missing = [
                position for position in range(len(task.values)) if position not in by_position[number]
            ]
            if missing:
                values = tuple(task.values[position] for position in missing)
                remaining.append((replace(task, values=values), data))
                origins.append((number, missing))

        delivered: Counter[int] = Counter()

        def deliver(job: int, index: int, outcome: Outcome) -> None:
            number, positions = origins[job]
            task, data = remaining[job]
            outcome = by_position[number][positions[index]] = self._received(task, outcome)
            self.store.put(task, task.values[index], outcome, data, earlier_on_path=delivered[job])
            delivered[job] += 1
            self._count(1)

        self.executor.run(remaining, deliver)

    def _received(self, task: Task, outcome: Outcome) -> Outcome:
        outcome = _marked(outcome, f"median of {task.repeats}" if task.repeats else "single")
        if self.executor.parallel:
            outcome = _marked(outcome, "parallel")
        return self._within_memory(task, outcome)

    def _within_memory(self, task: Task, outcome: Outcome) -> Outcome:
        if task.keep_model or outcome.result is None:
            return outcome
        if self.kept_bytes + outcome.size > allowance(task):
            return replace(outcome, result=None)
        self.kept_bytes += outcome.size
        return outcome


def _marked(outcome: Outcome, mark: str) -> Outcome:
    row = outcome.row
    if "seconds" not in row:
        return outcome
    return replace(outcome, row=row | {"timing": ", ".join(filter(None, (row.get("timing"), mark)))})
