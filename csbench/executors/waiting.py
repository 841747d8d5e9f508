"""Waiting for workers without blocking the event loop."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TypeVar, TypeVarTuple

from csbench.executors.pool import Crash, Pool

T = TypeVar("T")
R = TypeVar("R")
Args = TypeVarTuple("Args")


async def in_pool(pool: Executor, function: Callable[[*Args], T], *args: *Args) -> T:
    return await asyncio.wrap_future(pool.submit(function, *args))


async def ready(pool: Pool) -> None:
    """Wait until some machine is prepared, or raise what stopped them all."""
    await in_pool(pool, int)


async def in_batch(
    pool: Pool, function: Callable[[Sequence[T]], list[R]], items: Sequence[T]
) -> Sequence[R | Crash]:
    """One call for all the items. If its process dies, one for each, to find the guilty."""

    async def alone(item: T) -> R | Crash:
        try:
            return (await in_pool(pool, function, [item]))[0]
        except Crash as crash:
            return crash

    if len(items) == 1:
        return [await alone(items[0])]
    with suppress(Crash):
        return await asyncio.wrap_future(pool.try_once(partial(function, items)))
    return await asyncio.gather(*map(alone, items))


async def each_in_pool(
    pool: Pool,
    function: Callable[[T], R],
    items: Iterable[T],
    keep: Callable[[T, R | Crash], object],
    batch_size: int = 1,
) -> None:
    """Hand each result to `keep` as it comes. Items are drawn only as the pool can take them."""
    waiting = iter(items)
    running: dict[asyncio.Task[Sequence[R | Crash]], list[T]] = {}
    try:
        while True:
            while len(running) < 2 * pool.size and (batch := list(islice(waiting, batch_size))):
                running[asyncio.create_task(in_batch(pool, partial(_map, function), batch))] = batch
            if not running:
                return
            # A cluster may grow meanwhile.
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
    found: dict[int, R | Crash] = {}

    def keep(numbered: tuple[int, T], result: R | Crash) -> None:
        found[numbered[0]] = result

    await each_in_pool(pool, partial(_of_second, function), enumerate(items), keep, batch_size)
    return [found[number] for number in range(len(items))]


def _map(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    return list(map(function, items))


def _of_second(function: Callable[[T], R], numbered: tuple[int, T]) -> R:
    return function(numbered[1])
