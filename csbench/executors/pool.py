"""The interface of a pool of worker processes, and ways to await one from the event loop."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor, Future
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, ParamSpec, TypeVar, TypeVarTuple

from csbench.errors import CsbenchError
from csbench.records import Record

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")
Args = TypeVarTuple("Args")

Call = Callable[[], Any]


class Crash(CsbenchError):
    """A call's process died each time that the call was tried.

    >>> str(Crash("ran out of memory"))
    'a worker process ran out of memory'
    """

    def __init__(self, how: str) -> None:
        super().__init__(how)
        self.how = how

    def __str__(self) -> str:
        return f"a worker process {self.how}"


class ClusterError(CsbenchError):
    """The cluster can't be used, through no fault of the work in hand."""


class PoolClosed(CsbenchError):
    """The pool was shut down before the call had finished."""

    def __str__(self) -> str:
        return "the worker processes have been stopped"


class Needs(Record, frozen=True):
    """What a pool's work asks of each machine."""

    yielding: bool = False
    """True for short work, which runs at a low priority so as not to delay what is being timed."""
    most: int | None = None
    """The most processes on one machine. Without it there is one a core, or one a GPU."""
    device: str = "cpu"
    """Any other name needs a GPU, except `auto`, which takes one where there is one."""
    prepare: Callable[[], int | None] | None = None
    """Called once on each machine, before any other call there. It may return a lower `most`."""
    timed: str | None = None
    """The name of what is being timed, if anything is."""


class Pool(Executor, ABC):
    """An executor that survives the death of its processes.

    A call whose process dies is tried again, and raises `Crash` if that keeps happening. Shutting
    the pool down kills its processes, and unfinished calls raise `PoolClosed`.
    """

    is_cluster: bool
    local: "Pool"
    """The pool for work that has to stay on this machine."""

    @property
    @abstractmethod
    def size(self) -> int:
        """How many calls at once keep it busy. It is never 0, and changes as a cluster does."""

    @abstractmethod
    def apart(self, needs: Needs | None = None) -> "Pool":
        """Return a new pool on the same machines, so that slow work holds up none of this one's."""

    @abstractmethod
    def submit_call(self, call: Call, *, retry: bool) -> Future[Any]:
        """Schedule a call. Without `retry`, it raises `Crash` the first time its process dies."""

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return self.submit_call(partial(fn, *args, **kwargs), retry=True)


async def in_pool(pool: Executor, function: Callable[[*Args], T], *args: *Args) -> T:
    """Call a function in any executor, and await its result."""
    return await asyncio.wrap_future(pool.submit(function, *args))


async def ready(pool: Pool) -> None:
    """Wait until `Needs.prepare` has succeeded on some machine. Raise if it fails on them all."""
    await in_pool(pool, int)


async def in_batch(
    pool: Pool, function: Callable[[Sequence[T]], list[R]], items: Sequence[T]
) -> Sequence[R | Crash]:
    """Return `function(items)`, with a `Crash` in place of each item that kills its process.

    If the batch crashes, its items are tried one by one, to find which of them caused it.
    """

    async def alone(item: T) -> R | Crash:
        try:
            return (await in_pool(pool, function, [item]))[0]
        except Crash as crash:
            return crash

    if len(items) == 1:
        return [await alone(items[0])]
    with suppress(Crash):
        batch: Future[list[R]] = pool.submit_call(partial(function, items), retry=False)
        return await asyncio.wrap_future(batch)
    return await asyncio.gather(*map(alone, items))


async def each_in_pool(
    pool: Pool,
    function: Callable[[T], R],
    items: Iterable[T],
    keep: Callable[[T, R | Crash], object],
    batch_size: int = 1,
) -> None:
    """Apply a function to each item, and call `keep(item, result)` as each result comes.

    Items are drawn only as the pool can take them, so there may be any number.
    """
    waiting = iter(items)
    running: dict[asyncio.Task[Sequence[R | Crash]], list[T]] = {}
    try:
        while True:
            while len(running) < 2 * pool.size and (batch := list(islice(waiting, batch_size))):
                running[asyncio.create_task(in_batch(pool, partial(_map, function), batch))] = batch
            if not running:
                return
            # The timeout lets a cluster that has grown be given more.
            done, _ = await asyncio.wait(running, timeout=1, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                for item, result in zip(running.pop(task), task.result(), strict=True):
                    keep(item, result)
    finally:
        for task in running:
            if not task.cancel() and not task.cancelled():
                task.exception()  # or asyncio would print it, beside the one that is being raised


async def map_in_pool(
    pool: Pool, function: Callable[[T], R], items: Sequence[T], batch_size: int
) -> list[R | Crash]:
    """Apply a function to each item, and return the results in the items' order.

    >>> from csbench.executors import process_pool
    >>> with process_pool(1) as pool:
    ...     asyncio.run(map_in_pool(pool, abs, [-1, 2, -3], batch_size=2))
    [1, 2, 3]
    """
    found: dict[int, R | Crash] = {}

    def keep(numbered: tuple[int, T], result: R | Crash) -> None:
        found[numbered[0]] = result

    await each_in_pool(pool, partial(_of_second, function), enumerate(items), keep, batch_size)
    return [found[number] for number in range(len(items))]


def _map(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    return list(map(function, items))


def _of_second(function: Callable[[T], R], numbered: tuple[int, T]) -> R:
    return function(numbered[1])
