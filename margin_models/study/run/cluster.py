"""Tasks on a Dask cluster."""

import queue
import threading
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import cloudpickle

from ...data import Dataset
from ...errors import InputError
from ...results.result import Status
from ...results.solver_status import SolverStatus
from ...utils.library_warnings import recorded_warnings
from ...utils.worker import RemoteObject
from ..outcome import Outcome
from ..tasks import Task
from .executors import Deliver, Executor, Job
from .failures import unsolved
from .remote import WorkerState, in_worker

_CONNECT_SECONDS = 10
_LOST = "the Dask scheduler was lost. With --out, the same command resumes."
_on_this_thread = threading.local()


def _held(data: Dataset) -> Dataset:
    return data


def _on_cluster(task: Task, data: Dataset, run: str, topic: str, number: int) -> list[tuple[int, Outcome]]:
    """A crash in the Dask worker itself would cost every task and result that it holds."""
    from distributed import get_worker

    if getattr(_on_this_thread, "run", None) != run:
        # As it starts, a new one takes over the idle process, and has it forget the user's modules.
        _on_this_thread.run = run
        _on_this_thread.worker = RemoteObject(WorkerState, threads=1)
    finished = []
    for _, position, outcome in in_worker(_on_this_thread.worker, [task], data):
        finished.append((position, outcome))
        if len(finished) < len(task.values):  # The client stores it at once, without waiting for the path.
            get_worker().log_event(topic, cloudpickle.dumps([number, position, outcome]))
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
        self.run_id = uuid.uuid4().hex
        self.sent: dict[str, object] = {}

    def run(self, jobs: Sequence[Job], deliver: Deliver) -> None:
        if not jobs:
            return
        # Scattered data dies with its worker. As an argument, it stays with the scheduler.
        with recorded_warnings():
            for task, data in jobs:
                if task.data not in self.sent:
                    self.sent[task.data] = self.client.submit(_held, data, pure=False)
        news: queue.SimpleQueue[Any] = queue.SimpleQueue()
        topic = f"margin-models-{uuid.uuid4().hex}"
        delivered = set()
        self.client.subscribe_topic(topic, lambda event: news.put(cloudpickle.loads(event[1])))
        waiting = {
            self.client.submit(
                _on_cluster, task, self.sent[task.data], self.run_id, topic, number, pure=False
            ): number
            for number, (task, _) in enumerate(jobs)
        }
        for future in waiting:
            future.add_done_callback(news.put)
        while waiting:
            if self.client.status != "running":
                raise InputError(_LOST)
            with suppress(queue.Empty):
                item = news.get(timeout=1)
                # It is one outcome that a worker logged, or the future of a whole task.
                arrived = [item] if isinstance(item, list) else self._finished(item, waiting.pop(item), jobs)
                for number, position, outcome in arrived:
                    if (number, position) not in delivered:
                        delivered.add((number, position))
                        deliver(number, position, outcome)

    def _finished(self, future: Any, number: int, jobs: Sequence[Job]) -> list[Any]:
        try:
            return [(number, *finished) for finished in future.result()]
        except Exception as error:  # Dask has already tried other workers.
            if future.cancelled() or self.client.status != "running":
                raise InputError(_LOST) from None
            lost = unsolved(
                Status.FAILED, f"The cluster lost this task: {error!r:.300}", SolverStatus.CRASHED
            )
            task, _ = jobs[number]
            return [(number, position, lost) for position in range(len(task.values))]

    def close(self) -> None:
        self.client.close()
