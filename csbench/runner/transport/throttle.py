"""One provider's limits: requests in flight, requests a minute, pauses, and stopping."""

import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from csbench.providers.failure import Failure


class Stopped(Failure):
    """The failure of an attempt at a provider that has stopped. It is never retried."""


class Throttle:
    """Holds attempts back until the provider's limits allow them.

    They wait here, outside the HTTP client, so that no queueing is timed as latency.
    """

    def __init__(self, concurrency: int, requests_per_minute: float | None) -> None:
        self.stopped_by: Failure | None = None
        self._concurrency = concurrency
        self._allowed = float(concurrency)
        self._in_flight = 0
        self.interval = 60 / requests_per_minute if requests_per_minute else 0
        self._next_start = -math.inf
        self._slowed_at = -math.inf
        self._queue = anyio.Lock(fast_acquire=True)
        self._changed = anyio.Event()
        self._stopped = anyio.Event()

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[float]:
        """Wait for a place for one attempt, and hold it. Yields its start, or raises `Stopped`."""
        async with self._queue:
            while not self.stopped_by:
                wait = self._next_start - anyio.current_time()
                if wait <= 0 and self._in_flight + 1 <= self._allowed:
                    break
                self._changed = anyio.Event()
                with anyio.move_on_after(wait if wait > 0 else None):
                    await self._changed.wait()
            self.raise_if_stopped()
            started = anyio.current_time()
            self._next_start = started + self.interval
            self._in_flight += 1
        try:
            yield started
            self._allowed = min(self._allowed + 1 / self._allowed, self._concurrency)
        finally:
            self._in_flight -= 1
            self._changed.set()

    async def turn(self) -> float:
        """Wait to make a call about a job in hand, even after a stop, and return its start."""
        started = max(anyio.current_time(), self._next_start)
        self._next_start = started + self.interval
        await anyio.sleep_until(started)
        return started

    async def drain(self) -> None:
        """Wait until nothing is in flight. Attempts that are not yet in the queue wait too."""
        async with self._queue:
            while self._in_flight and not self.stopped_by:
                self._changed = anyio.Event()
                await self._changed.wait()

    def slow_down(self, pause: float, started: float) -> None:
        """Start nothing for a while, and halve the concurrency, which successes then win back.

        A burst of refusals is one signal, so attempts from before the last halving don't count.
        """
        now = anyio.current_time()
        self._next_start = max(self._next_start, now + pause)
        if started > self._slowed_at:
            self._allowed, self._slowed_at = max(self._allowed / 2, 1), now

    def stop(self, failure: Failure) -> None:
        """Refuse every later attempt. Those in flight go on, since they may be billed."""
        self.stopped_by = failure
        self._stopped.set()
        self._changed.set()

    def raise_if_stopped(self) -> None:
        if self.stopped_by:
            raise Stopped(self.stopped_by.cause, self.stopped_by.message)

    async def sleep(self, seconds: float) -> None:
        """Wait before a retry, but not past the provider's stopping."""
        with anyio.move_on_after(seconds):
            await self._stopped.wait()
