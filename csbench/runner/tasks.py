"""Task groups that raise plain errors, and a grace period for work that is being paid for."""

import logging
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager

import anyio
import msgspec
from anyio.abc import TaskGroup

from csbench.errors import CsbenchError, StorageError, counted
from csbench.providers.failure import Failure

log = logging.getLogger("csbench")

GRACE_SECONDS = 5
FAULT_GRACE_SECONDS = 120  # nobody has asked for this stop, so nobody is waiting for it
# The last three are the disk's, or a damaged store's, and are explained further up.
_EXPECTED = CsbenchError, Failure, OSError, sqlite3.Error, msgspec.DecodeError


@asynccontextmanager
async def task_group() -> AsyncIterator[TaskGroup]:
    """Open a task group that raises an expected error as it is, not in an exception group."""
    try:
        async with anyio.create_task_group() as tasks:
            yield tasks
    except BaseExceptionGroup as group:
        for error in group.exceptions:
            if isinstance(error, _EXPECTED):
                raise error from error.__cause__
        raise


async def side_by_side(work: Callable[[], Awaitable[None]], count: Callable[[], int]) -> None:
    """Run `count()` copies of a worker, and more if that grows, until one runs out of work."""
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


class Grace:
    """Cancelling a run starts nothing new, but gives requests in flight a moment to land."""

    def __init__(self) -> None:
        self._scopes: set[anyio.CancelScope] = set()
        self._whole = anyio.CancelScope()
        self._fault: StorageError | None = None

    def halt(self, fault: StorageError) -> None:
        """Start nothing more from this instant, as answers can no longer be stored."""
        self._fault = self._fault or fault
        self._whole.cancel()

    @contextmanager
    def protect(self) -> Iterator[None]:
        """Shield the block from cancellation until the grace period is over."""
        with anyio.CancelScope(shield=True) as scope:
            self._scopes.add(scope)
            try:
                yield
            except StorageError as fault:
                self.halt(fault)
                raise
            finally:
                self._scopes.remove(scope)

    async def run_all(self, functions: Sequence[Callable[[], Awaitable[None]]]) -> None:
        """Run these together. If one raises or the caller is cancelled, the grace period begins."""
        left = len(functions)

        async def run_one(function: Callable[[], Awaitable[None]]) -> None:
            nonlocal left
            await function()
            if not (left := left - 1):
                tasks.cancel_scope.cancel()

        async with task_group() as tasks:
            self._whole = tasks.cancel_scope
            tasks.start_soon(self._watch)
            for function in functions:
                tasks.start_soon(run_one, function)
        if self._fault:  # which its own halt may have cancelled on its way here
            raise self._fault

    async def _watch(self) -> None:
        try:
            await anyio.sleep_forever()
        finally:
            if self._scopes:
                waiting = counted(len(self._scopes), "request")
                seconds = FAULT_GRACE_SECONDS if self._fault else GRACE_SECONDS
                log.info("Stopping. Waiting up to %d s for %s in flight.", seconds, waiting)
                with anyio.CancelScope(shield=True), anyio.move_on_after(seconds):
                    while self._scopes:  # noqa: ASYNC110
                        await anyio.sleep(0.02)
                for scope in self._scopes:
                    scope.shield = False
