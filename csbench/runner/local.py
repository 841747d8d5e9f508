"""Running a local engine: a process for each trial in flight, which loads the model once."""

import time
from collections.abc import AsyncIterator
from concurrent.futures import BrokenExecutor, Executor
from contextlib import ExitStack, asynccontextmanager
from functools import partial

import anyio

from csbench.providers.base import Engine, Local
from csbench.providers.failure import Cause, Failure
from csbench.records import Response
from csbench.runner.audio import mono_samples
from csbench.runner.backend import Attempt
from csbench.runner.plan import Job
from csbench.runner.retry import Retrier
from csbench.workers import cores, in_pool, process_pool


class LocalBackend:
    def __init__(self, provider: Local, concurrency: int, turn: anyio.Lock) -> None:
        """Engines take turns on the cores, so that none is timed while it competes with another."""
        self.concurrency = min(concurrency, cores())
        self._provider = provider
        self._turn = turn
        self._processes = ExitStack()
        # A pool of one for each, so that a crash takes no other trial with it.
        self._idle: list[Executor] = []

    async def warm_up(self) -> None:
        pass

    @asynccontextmanager
    async def running(self, retrier: Retrier) -> AsyncIterator[None]:
        async with self._turn:
            with self._processes:
                self._idle.append(self._processes.enter_context(process_pool(1)))
                try:
                    most = await in_pool(self._idle[0], self._provider.prepare)
                except Exception as error:
                    raise Failure(Cause.SETUP, f"the model can't be prepared: {error}") from error
                self.concurrency = min(self.concurrency, most or self.concurrency)
                self._workers = anyio.Semaphore(self.concurrency)
                yield

    @asynccontextmanager
    async def prepared(self, job: Job) -> AsyncIterator[Attempt]:
        yield partial(self._attempt, job)

    async def _attempt(self, job: Job) -> Response:
        async with self._workers:
            return await self._in_a_worker(job)

    async def _in_a_worker(self, job: Job) -> Response:
        process = self._idle.pop() if self._idle else self._processes.enter_context(process_pool(1))
        try:
            threads = cores() // self.concurrency
            answer = await in_pool(process, _transcribe, self._provider, threads, job)
        except BrokenExecutor:
            raise Failure(Cause.INTERNAL, "the engine crashed, or ran out of memory") from None
        except Exception:
            self._idle.append(process)
            raise
        self._idle.append(process)
        return answer


_engines: dict[str, Engine] = {}


def _transcribe(provider: Local, threads: int, job: Job) -> Response:
    """In a worker. Only the engine's own work is timed."""
    if provider.name not in _engines:
        try:
            _engines[provider.name] = provider.load(threads)
        except Exception as error:
            raise Failure(Cause.SETUP, f"the model can't be loaded: {error}") from None
    samples = mono_samples(job, provider.sample_rate)
    started = time.perf_counter()
    try:
        raw = _engines[provider.name](samples, job.request)
    except MemoryError:
        raise Failure(Cause.INTERNAL, "the engine ran out of memory") from None
    except Exception as error:
        raise Failure(Cause.REJECTED, f"the engine raised {error!r}") from None
    return job.response(raw, (time.perf_counter() - started) * 1000)
