"""Tasks in a worker process, where a crash costs one row."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...data import Dataset
from ...results.result import Status
from ...results.solver_status import SolverStatus
from ...utils.worker import RemoteObject, WorkerDied
from ..outcome import Outcome
from ..rows import grouped
from ..tasks import Task
from .failures import unsolved
from .fit import outcomes

Finished = tuple[int, int, Outcome]  # which task, and which of its values
_BATCH_SECONDS = 0.1


def may_batch(task: Task) -> bool:
    """A message costs as much as a small solve. So the solves of our own models travel several at a time."""
    has_own_metric = (fold := task.fold or task.outer) and fold.code
    if task.model.code or task.solver_code or task.model.components or has_own_metric:
        return False
    return bool(task.fold or task.outer) or task.solver in ("auto", "native")


class WorkerState:
    """What a worker process holds between calls: the latest data set, and its tasks."""

    held: tuple[str, Dataset] | None = None

    def take(self, held: tuple[str, Dataset]) -> None:
        self.held = held

    def begin(self, tasks: list[Task]) -> list[Finished] | None:
        """The first outcomes, or None if it lacks the data."""
        if self.held is None or self.held[0] != tasks[0].data:
            return None
        _, data = self.held
        self.patience = _BATCH_SECONDS if may_batch(tasks[0]) else 0.0
        self.running = (
            (number, position, outcome)
            for number, task in enumerate(tasks)
            for position, outcome in outcomes(task, data)
        )
        return self.step(None)

    def step(self, _: None) -> list[Finished]:
        finished = []
        deadline = time.perf_counter() + self.patience
        for outcome in self.running:
            finished.append(outcome)
            if time.perf_counter() >= deadline:
                break
        return finished


def in_worker(worker: RemoteObject, tasks: Sequence[Task], data: Dataset) -> Iterator[Finished]:
    """If the process dies, a new one takes the rest, a row at a time, which shows the row at fault."""
    waiting = [
        (number, position) for number, task in enumerate(tasks) for position in range(len(task.values))
    ]
    singly = not tasks[0].warm_start and not may_batch(tasks[0])
    while waiting:
        sent = waiting[:1] if singly else list(waiting)
        paths = list(grouped(sent, lambda place: place[0]).items())
        sent_tasks = [
            replace(tasks[number], values=tuple(tasks[number].values[at] for _, at in path))
            for number, path in paths
        ]
        try:
            while (finished := worker.call("begin", sent_tasks)) is None:
                worker.call("take", (sent_tasks[0].data, data))
            left = len(sent)
            while finished:
                for path, index, outcome in finished:
                    _, places = paths[path]
                    place = places[index]
                    waiting.remove(place)
                    yield *place, outcome
                left -= len(finished)
                finished = worker.call("step") if left else []
        except WorkerDied as death:
            if len(sent) == 1:
                yield (
                    *waiting.pop(0),
                    unsolved(Status.FAILED, f"The solve crashed. {death}", SolverStatus.CRASHED),
                )
            singly = True
