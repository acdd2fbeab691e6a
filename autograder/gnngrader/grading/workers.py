"""Where submissions are graded: in threads here, or on a Dask cluster."""

import logging
import os
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from gnngrader.errors import CourseError
from gnngrader.sandbox import watchdog
from gnngrader.sandbox.confinement.probe import gaps

_SECONDS_TO_CONNECT, _SECONDS_BETWEEN_LOOKS = 15, 2
# A worker reports every second or so, except while it imports the grader.
_SECONDS_OF_SILENCE = 120
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Workers:
    executor: Executor
    # How many submissions they grade at once.
    size: int
    # Reports lost workers, and raises if none is left.
    look: Callable[[], None] = lambda: None

    def first_done(self, futures: Collection[Future[_Result]]) -> set[Future[_Result]]:
        done: set[Future[_Result]] = set()
        while futures and not done:
            done = wait(futures, _SECONDS_BETWEEN_LOOKS, FIRST_COMPLETED).done
            self.look()
        return done


@contextmanager
def threads(jobs: int | None, warn: Callable[[str], None]) -> Iterator[Workers]:
    """The cells run in other processes, so threads are enough."""
    if gaps():
        warn(gaps())
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    size = jobs or cores or 1
    pool = ThreadPoolExecutor(size)
    try:
        yield Workers(pool, size)
    finally:
        watchdog.stopping.set()
        pool.shutdown(cancel_futures=True)
        watchdog.stopping.clear()


@contextmanager
def cluster(address: str, jobs: int | None, warn: Callable[[str], None]) -> Iterator[Workers]:
    try:
        from distributed import Client, KilledWorker
        from distributed.exceptions import WorkerStartTimeoutError
    except ImportError as error:
        raise CourseError("--scheduler needs Dask: run `pip install distributed`.") from error
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CourseError(f"There is no Dask scheduler at {address}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_SECONDS_TO_CONNECT)
            size, roll = jobs or sum(client.nthreads().values()), _RollCall(client, warn)
            _warn_of_gaps(client, roll, warn)
            yield Workers(client.get_executor(pure=False), size, roll.take)
        except WorkerStartTimeoutError as error:
            raise CourseError(f"{address} has no workers. Start one with `dask worker`.") from error
        except (KilledWorker, ModuleNotFoundError) as error:
            raise CourseError(f"The cluster at {address} failed: {error}") from error


class _RollCall:
    def __init__(self, client: Any, warn: Callable[[str], None]) -> None:
        self.client, self.warn = client, warn
        # By address: the scheduler's time of its last report, and ours when we saw that change.
        self.heard: dict[str, tuple[float, float]] = {}
        self.present: set[str] = set()
        self.last_seen_any = time.monotonic()
        self.take()

    def take(self) -> None:
        now = time.monotonic()
        try:
            listed = self.client.scheduler_info(n_workers=-1)["workers"]
        except OSError as error:
            raise CourseError("The scheduler was lost. Finished work is kept.") from error
        for worker, facts in listed.items():
            if self.heard.get(worker, [None])[0] != facts["last_seen"]:
                self.heard[worker] = facts["last_seen"], now
        present = {w for w in listed if now - self.heard[w][1] < _SECONDS_OF_SILENCE}
        for worker in sorted(self.present - present):
            self.warn(f"The worker {worker} was lost. Its submissions go to the others.")
        self.present = present
        if present:
            self.last_seen_any = now
        elif now - self.last_seen_any > _SECONDS_TO_CONNECT:
            raise CourseError("Every worker was lost. Finished work is kept.")


def _warn_of_gaps(client: Any, roll: _RollCall, warn: Callable[[str], None]) -> None:
    """Each worker imports the grader to answer, and may be lost in doing so."""
    asked = {client.get_executor(pure=False, workers=[w]).submit(gaps): w for w in roll.present}
    while asked := {future: w for future, w in asked.items() if w in roll.present}:
        for future in wait(asked, _SECONDS_BETWEEN_LOOKS, FIRST_COMPLETED).done:
            worker = asked.pop(future)
            if gap := future.result():
                warn(f"On {worker}: {gap}")
        roll.take()
