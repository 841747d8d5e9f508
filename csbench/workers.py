"""Worker processes, and waiting for them without blocking the event loop."""

import asyncio
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar, TypeVarTuple

from csbench.errors import CsbenchError

T = TypeVar("T")
R = TypeVar("R")
Args = TypeVarTuple("Args")


@cache
def cores() -> int:
    """The cores that this process may use, within any container's quota."""
    import loky

    return int(loky.cpu_count())


@contextmanager
def process_pool(workers: int | None = None, *, yielding: bool = False) -> Iterator[Executor]:
    """A pool whose workers start on first use and never outlive this process.

    It is loky's because that neither forks a threaded process nor imports the user's script again.
    `yielding` workers give way to this process, whose event loop is timing requests.
    """
    import loky

    pool = loky.ProcessPoolExecutor(
        workers or cores(),
        initializer=_start_worker,
        initargs=(os.getpid(), yielding),
        env={
            # A worker that grows has loaded a model or a grammar. Restarting it would undo that.
            "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",
            # The workers already fill the cores.
            **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
            # torch would keep a compiled kernel for every length of clip: 35 MB each, and no gain.
            "LRU_CACHE_CAPACITY": "1",
            "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "0",
            # glibc would hand a model's buffers back after every layer: a quarter of its time.
            "MALLOC_MMAP_THRESHOLD_": str(256 << 20),
            "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
        },
    )
    try:
        yield pool
    except* BrokenExecutor as broken:
        raise CsbenchError(
            "a worker process crashed, or ran out of memory. Every response is kept, and the same "
            "command carries on from here"
        ) from broken
    finally:
        pool.shutdown(kill_workers=True)


async def in_pool(pool: Executor, function: Callable[[*Args], T], *args: *Args) -> T:
    return await asyncio.wrap_future(pool.submit(function, *args))


async def map_in_pool(
    pool: Executor, function: Callable[[T], R], items: Sequence[T], batch_size: int
) -> list[R]:
    futures = [pool.submit(_map, function, batch) for batch in batches(items, batch_size)]
    return [result for future in futures for result in await asyncio.wrap_future(future)]


def _map(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    return list(map(function, items))


def batches(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _start_worker(parent_id: int, yielding: bool) -> None:
    if yielding and sys.platform != "win32":
        os.nice(10)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    threading.Thread(target=_exit_with_parent, args=(parent_id,), daemon=True).start()


def _exit_with_parent(parent_id: int) -> None:
    if sys.platform == "win32":
        multiprocessing.parent_process().join()
    else:
        while os.getppid() == parent_id:
            time.sleep(0.2)
    os._exit(1)
