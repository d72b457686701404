"""Getting outcomes: from the store where it has them, and otherwise from the executor."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from ...data import Dataset
from ..tasks import Outcome, Task
from .executors import Executor, Job
from .keeping import allowance
from .store import Store

Progress = Callable[[int, int], None]  # solves done, and in all


@dataclass
class Solves:
    executor: Executor
    store: Store
    progress: Progress
    total: int  # as planned
    done: int = 0
    kept_bytes: int = 0  # of the rows' Results

    def _count(self, more: int) -> None:
        self.done += more
        self.progress(self.done, max(self.total, self.done))

    def of_groups(self, groups: list[list[Job]]) -> Iterator[list[list[Outcome]]]:
        """All are solved in one batch, which keeps the workers busy."""
        solved = iter(self.of([job for group in groups for job in group]))
        return ([next(solved) for _ in group] for group in groups)

    def of(self, jobs: list[Job]) -> list[list[Outcome]]:
        """For each job, an outcome for each of its values."""
        by_position = [self._stored(task, data) for task, data in jobs]
        self._count(sum(map(len, by_position)))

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

        def deliver(job: int, index: int, outcome: Outcome) -> None:
            number, positions = origins[job]
            task, _ = remaining[job]
            outcome = _marked(outcome, f"median of {task.repeats}" if task.repeats else "single")
            if self.executor.parallel:
                outcome = _marked(outcome, "parallel")
            outcome = self._within_memory(task, outcome)
            by_position[number][positions[index]] = outcome
            self.store.put(task, task.values[index], outcome)
            self._count(1)

        self.executor.run(remaining, deliver)
        return [[outcomes[position] for position in range(len(outcomes))] for outcomes in by_position]

    def _within_memory(self, task: Task, outcome: Outcome) -> Outcome:
        if task.keep_model or "result" not in outcome:
            return outcome
        if self.kept_bytes + outcome["bytes"] > allowance(task):
            return {key: value for key, value in outcome.items() if key != "result"}
        self.kept_bytes += outcome["bytes"]
        return outcome

    def _stored(self, task: Task, data: Dataset) -> dict[int, Outcome]:
        stored = {}
        for position, value in enumerate(task.values):
            if (outcome := self.store.get(task, value, data)) is not None:
                stored[position] = _marked(outcome, "stored")
        return stored


def _marked(outcome: Outcome, mark: str) -> Outcome:
    row = outcome["row"]
    if "seconds" not in row:
        return outcome
    return outcome | {"row": row | {"timing": ", ".join(filter(None, (row.get("timing"), mark)))}}
