"""Slow work in other people's native code, which may crash."""

import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack
from typing import TypeVar

from csbench.runner.tasks import task_group
from csbench.workers import cores, in_pool, process_pool

log = logging.getLogger("csbench")
Item = TypeVar("Item")
Result = TypeVar("Result")

_NOTICE_EVERY_SECONDS = 10


async def each_apart(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    keep: Callable[[Item, Result | None], None],
) -> None:
    """Hand each result to `keep` as it comes, or None if it took its process down.

    A process has one item at a time, so that a crash takes no other with it.
    """
    waiting, done, noticed = iter(items), 0, time.monotonic()

    async def work() -> None:
        nonlocal done, noticed
        with ExitStack() as processes:
            process = None
            for item in waiting:
                process = process or processes.enter_context(process_pool(1))
                result: Result | None = None
                try:
                    result = await in_pool(process, function, item)
                except BrokenExecutor:
                    process = None
                    processes.close()
                keep(item, result)
                done += 1
                if time.monotonic() - noticed > _NOTICE_EVERY_SECONDS:
                    log.info("Done %s of %s.", f"{done:,}", f"{len(items):,}")
                    noticed = time.monotonic()

    async with task_group() as tasks:
        for _ in range(cores()):
            tasks.start_soon(work)
