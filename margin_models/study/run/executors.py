"""Where tasks run: in this process, in local worker processes, or on a Dask cluster.

Each executor calls `deliver(job, position, outcome)` once for every value of every job.
"""

import json
import queue
import threading
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ...data import Dataset
from ...errors import InputError
from ...plumbing.warnings import overheard
from ...plumbing.worker import RemoteObject, WorkerDied
from ...results.result import Status
from ..tasks import Outcome, Task
from .fitting import outcomes, unsolved
from .leaving_out import forget

Job = tuple[Task, Dataset]
Deliver = Callable[[int, int, Outcome], None]
CRASHED = "crashed"
_CONNECT_SECONDS = 10
# A message costs as much as a small solve, so a fold's outcomes of this long go together.
_BATCH_SECONDS = 0.1
_LOST = "the Dask scheduler was lost. With --out, the same command resumes."


class Executor(ABC):
    parallel = False

    @abstractmethod
    def run(self, jobs: Sequence[Job], deliver: Deliver) -> None: ...

    def close(self) -> None:  # noqa: B027  Not every executor holds anything.
        pass


class InProcess(Executor):
    def run(self, jobs: Sequence[Job], deliver: Deliver) -> None:
        for number, job in enumerate(jobs):
            for position, outcome in outcomes(*job):
                deliver(number, position, outcome)

    def close(self) -> None:
        forget()


class _TaskInHand:
    """What a worker process holds between calls: the latest data set, and the task in hand."""

    held: tuple[str, Dataset] | None = None

    def take(self, held: tuple[str, Dataset]) -> None:
        self.held = held

    def begin(self, task: Task) -> list[tuple[int, Outcome]] | None:
        """The first outcomes, or None if it lacks the data."""
        if self.held is None or self.held[0] != task.data:
            return None
        self.running = outcomes(task, self.held[1])
        self.patience = (
            _BATCH_SECONDS if (task.fold or task.outer) and not (task.model.code or task.solver_code) else 0
        )
        return self.step(None)

    def step(self, _: None) -> list[tuple[int, Outcome]]:
        finished, deadline = [], time.perf_counter() + self.patience
        for outcome in self.running:
            finished.append(outcome)
            if time.perf_counter() >= deadline:
                break
        return finished


def _in_worker(worker: RemoteObject, task: Task, data: Dataset) -> Iterator[tuple[int, Outcome]]:
    """If the process dies, the row in hand has failed, and a new process takes the rest."""
    waiting = dict(enumerate(task.values))
    while waiting:
        positions = list(waiting)[: None if task.warm_start else 1]
        try:
            own = replace(task, values=tuple(map(waiting.get, positions)))
            while (finished := worker.call("begin", own)) is None:
                worker.call("take", (task.data, data))
            while finished:
                for index, outcome in finished:
                    del waiting[positions[index]]
                    yield positions[index], outcome
                finished = worker.call("step") if waiting.keys() & positions else []
        except WorkerDied as death:
            if len(positions) > 1:
                task = replace(task, warm_start=False)
                continue
            del waiting[positions[0]]
            yield positions[0], unsolved(Status.FAILED, f"The solve crashed. {death}", CRASHED)


class LocalWorkers(Executor):
    """joblib's threads each drive one process. With its own process pool, one crash would end all of them."""

    def __init__(self, count: int) -> None:
        import joblib

        self.count = joblib.effective_n_jobs(count)
        self.parallel = self.count > 1
        self.pool = joblib.Parallel(self.count, backend="threading", batch_size=1).__enter__()
        self.threads = max(joblib.cpu_count() // self.count, 1) if self.parallel else None
        self.workers: dict[int, RemoteObject] = {}
        self.lock, self.closed = threading.Lock(), False

    def run(self, jobs: Sequence[Job], deliver: Deliver) -> None:
        import joblib

        def work(number: int, job: Job) -> None:
            with self.lock:
                if self.closed:
                    return
                worker = self.workers.setdefault(
                    threading.get_ident(), RemoteObject(_TaskInHand, self.threads)
                )
            for position, outcome in _in_worker(worker, *job):
                with self.lock:
                    if self.closed:
                        return
                    deliver(number, position, outcome)

        try:
            self.pool(joblib.delayed(work)(number, job) for number, job in enumerate(jobs))
        except BaseException:
            with self.lock:
                self.closed = True
            for worker in self.workers.values():
                worker.abandon()
            raise

    def close(self) -> None:
        self.workers.clear()
        self.pool.__exit__(None, None, None)


_on_this_thread = threading.local()


def _held(data: Dataset) -> Dataset:
    return data


def _on_cluster(task: Task, data: Dataset, topic: str, number: int) -> list[tuple[int, Outcome]]:
    """A crash in the Dask worker itself would cost every task and result that it holds."""
    from distributed import get_worker

    if not hasattr(_on_this_thread, "worker"):
        _on_this_thread.worker = RemoteObject(_TaskInHand, threads=1)
    finished = []
    for position, outcome in _in_worker(_on_this_thread.worker, task, data):
        finished.append((position, outcome))
        if len(finished) < len(task.values):  # The client stores it at once, without waiting for the path.
            get_worker().log_event(topic, json.dumps([number, position, outcome]))
    return finished


class Cluster(Executor):
    parallel = True

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("a scheduler needs Dask: `pip install 'margin-models[dask]'`.") from None
        try:
            self.client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"no Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`."
            ) from None
        self.sent: dict[str, object] = {}

    def run(self, jobs: Sequence[Job], deliver: Deliver) -> None:
        with overheard():  # Scattered data dies with its worker. As an argument, it stays with the scheduler.
            for task, data in jobs:
                if task.data not in self.sent:
                    self.sent[task.data] = self.client.submit(_held, data, pure=False)
        news: queue.SimpleQueue[Any] = queue.SimpleQueue()
        topic, delivered = f"margin-models-{uuid.uuid4().hex}", set()
        self.client.subscribe_topic(topic, lambda event: news.put(json.loads(event[1])))
        waiting = {
            self.client.submit(_on_cluster, task, self.sent[task.data], topic, number, pure=False): number
            for number, (task, _) in enumerate(jobs)
        }
        for future in waiting:
            future.add_done_callback(news.put)
        while waiting:
            if self.client.status != "running":
                raise InputError(_LOST)
            with suppress(queue.Empty):
                item = news.get(timeout=1)
                for number, position, outcome in (
                    [item] if isinstance(item, list) else self._finished(item, waiting.pop(item), jobs)
                ):
                    if (number, position) not in delivered:
                        delivered.add((number, position))
                        deliver(number, position, outcome)

    def _finished(self, future: Any, number: int, jobs: Sequence[Job]) -> list[Any]:
        try:
            return [(number, *finished) for finished in future.result()]
        except Exception as error:  # Dask has already tried other workers.
            if future.cancelled() or self.client.status != "running":
                raise InputError(_LOST) from None
            lost = unsolved(Status.FAILED, f"The cluster lost this task: {error!r:.300}", CRASHED)
            return [(number, position, lost) for position in range(len(jobs[number][0].values))]

    def close(self) -> None:
        self.client.close()


def executor_for(jobs: int | None, scheduler: str | None) -> Executor:
    if scheduler is not None:
        if jobs not in (None, 1):
            raise InputError(
                "give jobs or a scheduler, not both: a cluster's workers set how much runs at once."
            )
        return Cluster(scheduler)
    if jobs is not None and (not isinstance(jobs, int) or jobs == 0 or jobs < -1):
        raise InputError(f"jobs must be a number of processes, or -1 for one on each core, not {jobs!r}.")
    return InProcess() if jobs is None else LocalWorkers(jobs)
