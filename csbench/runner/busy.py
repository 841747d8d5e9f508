"""Keeping a pool busy, when its size may change and the work is long."""

import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

import anyio

from csbench.executors import Crash, Pool, each_in_pool
from csbench.runner.tasks import task_group

log = logging.getLogger("csbench")
Item = TypeVar("Item")
Result = TypeVar("Result")

_NOTICE_EVERY_SECONDS = 10


async def each_with_notices(
    pool: Pool,
    function: Callable[[Item], Result],
    items: Sequence[Item],
    keep: Callable[[Item, Result | Crash], object],
    batch_size: int = 1,
) -> None:
    """Hand each result to `keep` as it comes, and say now and then how many have."""
    done, noticed = 0, time.monotonic()

    def count(item: Item, result: Result | Crash) -> None:
        nonlocal done, noticed
        keep(item, result)
        done += 1
        if time.monotonic() - noticed > _NOTICE_EVERY_SECONDS:
            log.info("Done %s of %s.", f"{done:,}", f"{len(items):,}")
            noticed = time.monotonic()

    await each_in_pool(pool, function, items, count, batch_size)


async def side_by_side(work: Callable[[], Awaitable[None]], count: Callable[[], int]) -> None:
    """Run copies that draw on one supply, and more as `count` grows, until that is used up."""
    used_up, started = anyio.Event(), 0

    async def copy() -> None:
        await work()
        used_up.set()

    async with task_group() as tasks:
        while not used_up.is_set():
            while started < count():
                tasks.start_soon(copy)
                started += 1
            with anyio.move_on_after(1):
                await used_up.wait()
