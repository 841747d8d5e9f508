"""When to try again, how long to wait, and when to give up on a trial or a whole provider."""

import logging
import random
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import TypeVar

import tenacity

from csbench.providers.failure import STOPS_PROVIDER, TRANSIENT, Cause, Failure
from csbench.runner.throttle import Throttle

log = logging.getLogger("csbench")
T = TypeVar("T")

RATE_LIMIT_RETRIES = 8  # without Retry-After, these outlast a limit that resets every minute
LONGEST_WAIT_SECONDS = 600


class Retrier:
    """Runs one provider's attempts through its throttle."""

    def __init__(self, name: str, throttle: Throttle, retries: int) -> None:
        self._name = name
        self._throttle = throttle
        self._retries = retries
        self._successes = 0

    async def call(self, attempt: Callable[[], Awaitable[T]]) -> T:
        refusals = Counter[bool]()  # being told to slow down uses up no retry for a fault
        successes_before = self._successes
        wait: float | None = None

        def plan_retry(failure: Failure, started: float) -> float | None:
            limited = failure.cause is Cause.RATE_LIMIT
            refusals[limited] += 1
            wait = max(failure.retry_after or 0, _backoff(refusals[limited]))
            if failure.retry_after is not None and limited:
                wait = failure.retry_after + random.uniform(0, 0.1)
            too_long = wait > LONGEST_WAIT_SECONDS
            spent = refusals[limited] > (RATE_LIMIT_RETRIES if limited else self._retries)
            hopeless = spent and self._successes == successes_before
            if too_long and failure.cause in TRANSIENT:
                self.stop(Failure(Cause.RATE_LIMIT, f"asked to wait {wait:.0f} s. {failure}"))
            elif failure.cause in STOPS_PROVIDER or (
                hopeless and failure.cause in (Cause.RATE_LIMIT, Cause.UNREACHABLE)
            ):
                self.stop(failure)
            elif limited:
                self._throttle.slow_down(wait, started)
            return wait if failure.cause in TRANSIENT and not spent else None

        async def throttled() -> T:
            nonlocal wait
            wait = None
            async with self._throttle.slot() as started:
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
            sleep=self._throttle.sleep,
        )
        return await retrying(throttled)

    def stop(self, failure: Failure) -> None:
        if not self._throttle.stopped_by:
            log.warning("%s has stopped: %s", self._name, failure)
            self._throttle.stop(failure)


def _backoff(refusals: int) -> float:
    """Half a second, doubling up to a minute, less up to a half at random."""
    return min(2.0 ** min(refusals - 2, 6), 60) * random.uniform(0.5, 1)
