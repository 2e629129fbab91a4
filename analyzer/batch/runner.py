"""Runs jobs in this process, on this machine's cores or on a Dask cluster, and keeps their order."""

import logging
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from itertools import islice
from typing import Any

from analyzer.batch.job import Job, Outcome
from analyzer.errors import ConstelError

BYTES_A_WORKER = 16 * 2**20  # starting one takes about as long as analyzing this much
_AHEAD = 8  # jobs under way for each worker
_CONNECT_S = 10
_CRASHED = "the process that was analyzing it ended abruptly: the file is damaged, or memory ran out"

Results = Generator[tuple[Job, Iterator[Outcome]]]


def default_workers(jobs: Sequence[Job]) -> int:
    """All the cores that this process may use, unless there is too little to do."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, 1 + sum(job.size_bytes for job in jobs) // BYTES_A_WORKER)


def run(jobs: Sequence[Job], workers: int = 1, scheduler: str | None = None) -> Results:
    """Each job with its outcomes, in order. Close the iterator to give up the rest."""
    workers = min(workers, len(jobs), 61)  # Windows' limit
    if scheduler and jobs:
        with closing(_Cluster(scheduler)) as cluster:
            yield from _in_order(jobs, cluster)
    elif workers > 1 or (len(jobs) > 1 and any(map(_may_crash, jobs))):
        with closing(_Processes(workers)) as processes:
            yield from _in_order(jobs, processes)
    else:
        yield from ((job, job.outcomes()) for job in jobs)


def _may_crash(job: Job) -> bool:
    """The compiled libraries behind these files can end the process on a damaged one."""
    return job.group.files[0].suffix.lower() in (".mat", ".h5", ".hdf5")


def _in_order(jobs: Sequence[Job], pool: _Processes | _Cluster) -> Results:
    waiting = iter(jobs)
    started: deque[tuple[Job, Any]] = deque()
    while True:
        room = max(_AHEAD * pool.workers - len(started), 0)
        started.extend((job, pool.submit(job)) for job in islice(waiting, room))
        if not started:
            return
        job, future = started.popleft()
        yield job, iter(pool.result(job, future))


def _work(job: Job) -> list[Outcome]:
    return list(job.outcomes())


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback
    parent = multiprocessing.parent_process()

    def follow_parent() -> None:
        if parent:
            parent.join()
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()


class _Processes:
    """A worker's crash fails every job under way. Each is then tried alone, to find the one at fault."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._pool, self._alone = self._new(workers), self._new(1)  # neither starts a process until used

    @staticmethod
    def _new(workers: int) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker)

    def submit(self, job: Job) -> Future[list[Outcome]]:
        try:
            return self._pool.submit(_work, job)
        except BrokenProcessPool:
            self._pool = self._new(self.workers)
            return self._pool.submit(_work, job)

    def result(self, job: Job, future: Future[list[Outcome]]) -> list[Outcome]:
        try:
            return future.result()
        except BrokenProcessPool:
            pass
        try:
            return self._alone.submit(_work, job).result()
        except BrokenProcessPool:
            self._alone = self._new(1)
            return [job.failure(_CRASHED)]

    def close(self) -> None:
        for pool in (self._pool, self._alone):
            pool.shutdown(cancel_futures=True)


class _Cluster:
    """Dask runs again what a lost worker had, and gives up on a job that has ended several."""

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise ConstelError(
                "--scheduler needs Dask: pip install 'constellation-analyzer[cluster]'"
            ) from None
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        self._address, self._killed = address, distributed.KilledWorker
        try:
            self._client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ConstelError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self.workers = max(sum(self._client.nthreads().values()), 4)

    def submit(self, job: Job) -> Any:
        return self._client.submit(_work, job, pure=False)

    def result(self, job: Job, future: Any) -> list[Outcome]:
        try:
            return future.result()
        except self._killed:
            return [job.failure(_CRASHED)]
        except (CancelledError, Exception) as error:  # a job reports its own faults, so this is the cluster's
            cause = " ".join(f"{type(error).__name__}: {error}".split())[:300]
            raise ConstelError(f"the cluster at {self._address} failed ({cause})") from None

    def close(self) -> None:
        self._client.close()
