"""Running independent tasks on this machine's cores or on a cluster, with the same results."""

import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

import loky
from threadpoolctl import threadpool_limits

from gazebeam.errors import InputError, needing_extra

Task = TypeVar("Task")
Result = TypeVar("Result")

_CONNECT_S = 10
_WAKE_S = 0.5  # on Windows, Ctrl-C cannot interrupt a wait that has no end
_IDLE_S = 20  # after which the workers of a killed study leave
_QUEUED_LOCALLY, _QUEUED_ON_CLUSTER = 2, 1024  # the first for each core


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None  # by default, one a core
    scheduler: str | None = None  # the address of a dask.distributed scheduler

    def run(self, work: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
        """The results, as they finish."""
        if self.scheduler and self.jobs:
            raise InputError("--jobs is for this machine and --scheduler for a cluster. Give one of them.")
        jobs = min(self.jobs or loky.cpu_count(), len(tasks))
        if not tasks or (jobs == 1 and not self.scheduler):
            yield from (_on_one_thread(work, task) for task in tasks)
            return
        waiting, queued = iter(tasks), _QUEUED_ON_CLUSTER if self.scheduler else _QUEUED_LOCALLY * jobs
        running: set[Future[Result]] = set()
        with _cluster(self.scheduler) if self.scheduler else cores(jobs) as executor:
            while True:
                running |= {
                    executor.submit(_on_one_thread, work, task) for task in islice(waiting, queued - len(running))
                }
                if not running:
                    return
                done, running = wait(running, _WAKE_S, return_when=FIRST_COMPLETED)
                # Failures last, so that what finished beside one is not lost.
                yield from (future.result() for future in sorted(done, key=lambda future: bool(future.exception())))


def isolated(work: Callable[[Task], Result], task: Task) -> Result:
    """In a process of its own, for a library that can crash on a damaged file."""
    with cores(1) as executor:
        return executor.submit(work, task).result()


def _on_one_thread(work: Callable[[Task], Result], task: Task) -> Result:
    with threadpool_limits(1):  # rounding in BLAS depends on the number of threads
        return work(task)


@contextmanager
def cores(jobs: int, idle_s: float = _IDLE_S) -> Iterator[Executor]:
    """Worker processes of one thread each, which leave after so long without work."""
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    environment = one_thread | {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e12"}  # their cache of voices is no leak
    executor = loky.ProcessPoolExecutor(jobs, timeout=idle_s, initializer=_ignore_interrupts, env=environment)
    try:
        yield executor
    except BrokenExecutor:
        raise InputError("A worker died, perhaps for lack of memory. Run again, with fewer --jobs.") from None
    finally:
        executor.shutdown(kill_workers=True)


def _ignore_interrupts() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops its workers


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    with needing_extra("cluster", "--scheduler"):
        from distributed import Client
    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"No dask scheduler answers at {address}. Give its address, as tcp://HOST:PORT.") from None
    with client:
        yield client.get_executor(pure=False)
