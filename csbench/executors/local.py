"""A pool of worker processes on this machine."""

import math
import os
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from queue import LifoQueue
from typing import Any

from csbench.executors.pool import Call, Needs, Pool, PoolClosed
from csbench.executors.process import GroupLock, Process

_CONTROL_GROUP = Path("/sys/fs/cgroup")
_QUOTA_FILES = [["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]]  # v2, v1


def process_pool(workers: int | None = None, *, yielding: bool = False) -> Pool:
    """Return a pool on this machine, with at most one process a core. Use it in a `with`.

    >>> with process_pool(1) as pool:
    ...     pool.submit(divmod, 7, 2).result()
    (3, 1)
    """
    return LocalPool(Needs(yielding, workers))


@cache
def cores() -> int:
    """Return how many cores this process may use, within its affinity and any container's quota."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # "max" and -1 both mean that there is no quota
            text = " ".join((_CONTROL_GROUP / name).read_text() for name in names)
            quota, period = map(int, text.split())
            if quota > 0:
                return min(count or 1, math.ceil(quota / period))
    return count or 1


class LocalPool(Pool):
    """Each call in progress has a thread here, which borrows a process and waits for it."""

    is_cluster = False

    def __init__(self, needs: Needs) -> None:
        self.local = self
        self._size = min(cores(), needs.most or cores())
        lock = GroupLock()
        self._processes = [Process(lock, yielding=needs.yielding) for _ in range(self._size)]
        self._threads = ThreadPoolExecutor(self._size, "csbench-pool")
        self._idle = LifoQueue[Process]()  # the last to work has the most loaded
        self._prepare, self._preparing = needs.prepare, threading.Lock()
        self._is_prepared = False
        self._error: Exception | None = None

    @property
    def size(self) -> int:
        return self._size

    def apart(self, needs: Needs | None = None) -> Pool:
        return LocalPool(needs or Needs())

    def submit_call(self, call: Call, *, retry: bool) -> Future[Any]:
        if isinstance(self._error, PoolClosed):
            (refused := Future[Any]()).set_exception(PoolClosed())
            return refused
        return self._threads.submit(self._run, call, retry)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._error = PoolClosed()
        for process in self._processes:
            process.stop()
        self._threads.shutdown(wait, cancel_futures=cancel_futures)

    def _run(self, call: Call, retry: bool) -> Any:
        with self._preparing:
            if not (self._is_prepared or self._error):
                self._prepare_machine()
        if self._error:
            raise self._error
        process = self._idle.get()
        try:
            return process.call(call, cores() // self._size, retry=retry)
        finally:
            self._idle.put(process)

    def _prepare_machine(self) -> None:
        """Call `Needs.prepare`, then make available as many processes as it allows."""
        try:
            most = self._prepare and self._processes[0].call(self._prepare, cores() // self._size)
        except Exception as error:
            self._error = self._error or error
            return
        self._size, self._is_prepared = min(self._size, most or self._size), True
        for process in reversed(self._processes[: self._size]):
            self._idle.put(process)
