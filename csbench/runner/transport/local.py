"""Running a local engine: a process for each trial in flight, which loads the model once."""

import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

import anyio

from csbench.executors import ClusterError, Needs, Pool, in_pool, is_out_of_memory, ready, threads
from csbench.providers.base import Engine, Local
from csbench.providers.failure import Cause, Failure
from csbench.records import Response
from csbench.runner.transport.backend import Attempt, Request
from csbench.runner.transport.retry import Retrier


class LocalBackend:
    def __init__(self, provider: Local, most: int, pool: Pool, turn: anyio.Lock) -> None:
        """`most` is for each machine.

        Engines take turns on the cores, so that none is timed while it competes with another.
        """
        self.concurrency = sys.maxsize  # nothing limits it but its pool, whose size this follows
        self._provider = provider
        device = str(provider.device or "auto")  # a plugin may have put torch's own there
        self._needs = Needs(most=most, device=device, prepare=provider.prepare, timed=provider.name)
        self._shared = pool
        self._turn = turn

    async def warm_up(self) -> None:
        pass

    @asynccontextmanager
    async def running(self, retrier: Retrier) -> AsyncIterator[None]:
        async with self._turn:
            with self._shared.apart(self._needs) as self._pool:
                try:
                    await ready(self._pool)
                except ClusterError:
                    raise
                except Exception as error:
                    raise Failure(Cause.SETUP, f"the model can't be prepared: {error}") from error
                self.concurrency = self._pool.size
                yield

    @asynccontextmanager
    async def prepared(self, request: Request) -> AsyncIterator[Attempt]:
        self.concurrency = self._pool.size
        yield partial(in_pool, self._pool, _transcribe, self._provider, request)


_engines: dict[str, Engine] = {}


def _transcribe(provider: Local, request: Request) -> Response:
    """In a worker. Only the engine's own work is timed."""
    from csbench.audio.decode import decode_mono  # only workers pay for PyAV

    if provider.name not in _engines:
        try:
            _engines[provider.name] = provider.load(threads())
        except Exception as error:
            raise Failure(Cause.SETUP, f"the model can't be loaded: {error}") from None
    samples = decode_mono(request.source, request.audio.hash, provider.sample_rate)
    started = time.perf_counter()
    try:
        raw = _engines[provider.name](samples, request.parameters)
    except Exception as error:
        if is_out_of_memory(error):  # which says nothing about how well it hears
            raise
        raise Failure(Cause.REJECTED, f"the engine raised {error!r}") from None
    return request.response(raw, (time.perf_counter() - started) * 1000)
