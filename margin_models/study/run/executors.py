"""Where tasks run: in this process, or in local worker processes.

Each executor calls `deliver(job, position, outcome)` once for every value of every job.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

from ...data import Dataset
from ...utils.worker import RemoteObject
from ..outcome import Outcome
from ..tasks import Task
from .fit import outcomes
from .loo_shortcut import forget
from .remote import WorkerState, in_worker, may_batch

Job = tuple[Task, Dataset]
Deliver = Callable[[int, int, Outcome], None]
_MOST_BATCHED = 50  # tasks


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


def _batches(jobs: Sequence[Job], workers: int) -> Iterator[list[int]]:
    """Runs of jobs on one data set. They shorten towards the end, so that the workers finish together."""
    batch: list[int] = []
    for number, (task, _) in enumerate(jobs):
        size = min((len(jobs) - number) // (3 * workers), _MOST_BATCHED)
        first = jobs[batch[0]][0] if batch else task
        may_join = len(batch) < size and first.data == task.data and may_batch(first) and may_batch(task)
        if batch and not may_join:
            yield batch
            batch = []
        batch.append(number)
    if batch:
        yield batch


class LocalWorkers(Executor):
    """Each thread drives one process. In a pool of processes, one crash would end all of them."""

    def __init__(self, count: int) -> None:
        import joblib

        self.count = joblib.effective_n_jobs(count)
        self.parallel = self.count > 1
        self.pool = ThreadPoolExecutor(self.count)
        self.threads = max(joblib.cpu_count() // self.count, 1) if self.parallel else None
        self.workers: dict[int, RemoteObject] = {}
        self.lock = threading.Lock()
        self.closed = False

    def run(self, jobs: Sequence[Job], deliver: Deliver) -> None:
        def work(batch: list[int]) -> None:
            with self.lock:
                if self.closed:
                    return
                if (thread := threading.get_ident()) not in self.workers:
                    self.workers[thread] = RemoteObject(WorkerState, self.threads)
                worker = self.workers[thread]
            tasks = [jobs[number][0] for number in batch]
            _, data = jobs[batch[0]]
            for place, position, outcome in in_worker(worker, tasks, data):
                with self.lock:
                    if self.closed:
                        return
                    deliver(batch[place], position, outcome)

        try:
            pending = {self.pool.submit(work, batch) for batch in _batches(jobs, self.count)}
            while pending:  # On Windows, a wait without a timeout is deaf to Ctrl-C.
                done, pending = wait(pending, timeout=1, return_when=FIRST_EXCEPTION)
                for future in done:
                    future.result()
        except BaseException:
            with self.lock:
                self.closed = True
            for worker in self.workers.values():
                worker.abandon()
            raise

    def close(self) -> None:
        self.workers.clear()
        self.pool.shutdown(wait=False, cancel_futures=True)
