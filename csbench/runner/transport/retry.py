"""When to try again, how long to wait, and when to give up on a trial or a whole provider."""

import logging
import random
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio
import tenacity

from csbench.providers.failure import STOPS_PROVIDER, TRANSIENT, Cause, Failure
from csbench.runner.transport.throttle import Throttle

log = logging.getLogger("csbench")
T = TypeVar("T")

RATE_LIMIT_RETRIES = 8  # without Retry-After, these outlast a limit that resets every minute
LONGEST_WAIT_SECONDS = 600


class Retrier:
    """Runs one provider's attempts through its throttle."""

    def __init__(self, name: str, throttle: Throttle, retries: int) -> None:
        self.throttle = throttle
        self._name = name
        self._retries = retries
        self._successes = 0

    async def call(self, attempt: Callable[[], Awaitable[T]]) -> T:
        refusals = Counter[bool]()
        successes_before = self._successes
        wait: float | None = None

        def plan_retry(failure: Failure, started: float) -> float | None:
            wait, spent = self._count(failure, refusals)
            hopeless = spent and self._successes == successes_before
            if wait > LONGEST_WAIT_SECONDS and failure.cause in TRANSIENT:
                self.stop(Failure(Cause.RATE_LIMIT, f"asked to wait {wait:.0f} s. {failure}"))
            elif failure.cause in STOPS_PROVIDER or (
                hopeless and failure.cause in (Cause.RATE_LIMIT, Cause.UNREACHABLE)
            ):
                self.stop(failure)
            elif failure.cause is Cause.RATE_LIMIT:
                self.throttle.slow_down(wait, started)
            return wait if failure.cause in TRANSIENT and not spent else None

        async def throttled() -> T:
            nonlocal wait
            wait = None
            async with self.throttle.slot() as started:
                try:
                    answer = await attempt()
                except Failure as failure:
                    wait = plan_retry(failure, started)  # before the slot can go to another
                    raise
            self._successes += 1
            return answer

        retrying = tenacity.AsyncRetrying(
            retry=lambda _: wait is not None,
            wait=lambda _: wait or 0,
            sleep=self.throttle.sleep,
        )
        return await retrying(throttled)

    async def follow_up(self, call: Callable[[], Awaitable[T]]) -> T:
        """Make a free call about a job in hand, such as a poll. It needs no slot of its own."""
        refusals = Counter[bool]()
        while True:
            started = await self.throttle.turn()
            try:
                return await call()
            except Failure as failure:
                wait, spent = self._count(failure, refusals)
                if spent or failure.cause not in TRANSIENT or wait > LONGEST_WAIT_SECONDS:
                    raise
                if failure.cause is Cause.RATE_LIMIT:
                    self.throttle.slow_down(wait, started)
            await anyio.sleep(wait)

    def _count(self, failure: Failure, refusals: Counter[bool]) -> tuple[float, bool]:
        """How long to wait, and whether the retries are spent."""
        limited = failure.cause is Cause.RATE_LIMIT  # which uses up no retry for a fault
        refusals[limited] += 1
        wait = max(failure.retry_after or 0, _backoff(refusals[limited]))
        if failure.retry_after is not None and limited:
            wait = failure.retry_after + random.uniform(0, 0.1)
        return wait, refusals[limited] > (RATE_LIMIT_RETRIES if limited else self._retries)

    def stop(self, failure: Failure) -> None:
        if not self.throttle.stopped_by:
            log.warning("%s has stopped: %s", self._name, failure)
            self.throttle.stop(failure)


def _backoff(refusals: int) -> float:
    """Half a second, doubling up to a minute, less up to a half at random."""
    return min(2.0 ** min(refusals - 2, 6), 60) * random.uniform(0.5, 1)
