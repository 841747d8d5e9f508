"""What a lane needs in order to get one kind of provider to answer."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from csbench.records import Response
from csbench.runner.plan import Job
from csbench.runner.transport.retry import Retrier

Attempt = Callable[[], Awaitable[Response]]


class Backend(Protocol):
    """Every method reports trouble by raising `Failure`."""

    concurrency: int

    async def warm_up(self) -> None:
        """Do slow setting up, such as imports, before any provider's latency is being timed."""

    def running(self, retrier: Retrier) -> AbstractAsyncContextManager[None]:
        """Hold connections or processes for as long as jobs are being answered."""

    def prepared(self, job: Job) -> AbstractAsyncContextManager[Attempt]:
        """Get the job's audio ready, once for any number of attempts.

        It is left with an error, or else only once the response is safe on disk.
        """
