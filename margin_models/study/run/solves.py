"""Getting outcomes: from the store where it has them, and otherwise from the executor."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from ..tasks import Outcome
from .executors import Executor, Job
from .store import Store

Progress = Callable[[int, int], None]  # solves done, and in all


@dataclass
class Solves:
    executor: Executor
    store: Store
    progress: Progress
    total: int  # as planned
    done: int = 0

    def _count(self, more: int) -> None:
        self.done += more
        self.progress(self.done, max(self.total, self.done))

    def of_groups(self, groups: list[list[Job]]) -> Iterator[list[list[Outcome]]]:
        """All are solved in one batch, which keeps the workers busy."""
        solved = iter(self.of([job for group in groups for job in group]))
        return ([next(solved) for _ in group] for group in groups)

    def of(self, jobs: list[Job]) -> list[list[Outcome]]:
        found: list[dict[int, Outcome]] = [{} for _ in jobs]
        pending: list[tuple[int, list[int]]] = []
        for number, (task, data) in enumerate(jobs):
            for position, value in enumerate(task.values):
                if (outcome := self.store.get(task, value, data)) is not None:
                    found[number][position] = _marked(outcome, "stored")
            if missing := [position for position in range(len(task.values)) if position not in found[number]]:
                pending.append((number, missing))
        self._count(sum(map(len, found)))

        def deliver(job: int, index: int, outcome: Outcome) -> None:
            number, position = pending[job][0], pending[job][1][index]
            task = jobs[number][0]
            timing = f"median of {task.repeats}" if task.repeats else "single"
            found[number][position] = outcome = _marked(
                outcome, timing + ", parallel" * self.executor.parallel
            )
            self.store.put(task, task.values[position], outcome)
            self._count(1)

        remaining = [
            (
                replace(jobs[number][0], values=tuple(jobs[number][0].values[at] for at in missing)),
                jobs[number][1],
            )
            for number, missing in pending
        ]
        self.executor.run(remaining, deliver)
        return [[outcomes[position] for position in range(len(outcomes))] for outcomes in found]


def _marked(outcome: Outcome, mark: str) -> Outcome:
    row = outcome["row"]
    if "seconds" not in row:
        return outcome
    return outcome | {"row": row | {"timing": ", ".join(filter(None, (row.get("timing"), mark)))}}
