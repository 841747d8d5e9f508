"""The connection to a Dask scheduler. It has a thread of its own, away from what is being timed."""

import asyncio
import pickle
import uuid
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

import distributed

from csbench.executors.cluster import agent
from csbench.executors.process import Gone

T = TypeVar("T")

CONNECT_SECONDS = 5


class Link:
    """An answer is what the agent gave back, or `Gone` if its worker couldn't be reached."""

    def __init__(self, loop: asyncio.AbstractEventLoop, on_loss: Callable[[str], None]) -> None:
        """`on_loss` is told a worker's address before anything that waits for that worker."""
        self.run = uuid.uuid4().hex
        self.client: Any = None
        self._loop, self._on_loss = loop, on_loss

    async def connect(self, address: str) -> None:
        self.client = distributed.Client(
            address,
            asynchronous=True,
            timeout=CONNECT_SECONDS,
            set_as_default=False,
            direct_to_workers=False,
            name=agent.NAME,
        )
        await asyncio.wait_for(self.client, 2 * CONNECT_SECONDS)

    def start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        """From any thread."""
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def ask(self, worker: str, method: str, *args: object) -> Future[object]:
        return self.start(self._reaching(worker, lambda: self.asked(worker, method, *args)))

    def work(self, worker: str, order: agent.Order, resource: str | None) -> Future[object]:
        return self.start(self._reaching(worker, lambda: self._worked(worker, order, resource)))

    async def tell(self, worker: str, method: str, *args: object) -> None:
        """For what doesn't matter if the worker has gone."""
        with suppress(Exception):
            await self.asked(worker, method, *args)

    async def asked(self, worker: str, method: str, *args: object) -> Any:
        answers = await self.client.run(agent.ask_csbench, method, *args, workers=[worker])
        return answers[worker]

    async def _worked(self, worker: str, order: agent.Order, resource: str | None) -> object:
        # A scheduler reads its tasks, and this way it needs no csbench to do so.
        task = self.client.submit(
            pickle.loads,
            pickle.dumps(_Task(order)),
            key=f"{agent.NAME}-{uuid.uuid4().hex}",
            workers=[worker],
            resources={resource: 1} if resource else None,
            priority=int(order.seat.yielding),
        )
        try:
            return await task
        finally:
            task.release()

    async def _reaching(self, worker: str, get: Callable[[], Coroutine[Any, Any, Any]]) -> object:
        try:
            answer = await get()
        except Exception:  # Dask has many ways to say that a worker or the scheduler has gone
            answer = Gone()
        if isinstance(answer, Gone):
            self._on_loss(worker)
        return answer


class _Task:
    def __init__(self, order: agent.Order) -> None:
        self._order = order

    def __reduce__(self) -> tuple[Callable[[agent.Order], object], tuple[agent.Order]]:
        return agent.work, (self._order,)
