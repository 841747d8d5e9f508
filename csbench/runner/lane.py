"""One provider's share of a run. Lanes share no limit, so a slow provider holds up no other."""

import asyncio
import logging
import math
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Executor
from contextlib import asynccontextmanager
from functools import partial
from weakref import WeakValueDictionary

import anyio
from msgspec.structs import replace

from csbench.errors import AudioError, CsbenchError
from csbench.executors import Crash, Pool, in_pool
from csbench.providers.failure import Cause, Failure
from csbench.records import CLEAN, Entry, Problem, Response
from csbench.runner.busy import side_by_side
from csbench.runner.plan import Job, Plan
from csbench.runner.recorder import Recorder
from csbench.runner.render import rendered_again
from csbench.runner.tasks import Grace, task_group
from csbench.runner.transport.backend import Backend
from csbench.runner.transport.retry import Retrier
from csbench.runner.transport.throttle import Throttle
from csbench.storage.cache import Cache
from csbench.storage.packed import in_parts

log = logging.getLogger("csbench")


class Shared:
    """What all the lanes of a run have in common."""

    def __init__(
        self, cache: Cache, cache_thread: Executor, pool: Pool, recorder: Recorder
    ) -> None:
        self.pool = pool
        self.cache = cache
        self.cache_thread = cache_thread
        self.recorder = recorder
        self.grace = Grace()
        recorder.on_fault = self.grace.halt
        self.asking = WeakValueDictionary[str, anyio.Lock]()
        """By request key, so that identical audio is requested once."""


class Lane:
    def __init__(self, plan: Plan, backend: Backend, shared: Shared) -> None:
        provider = plan.provider
        self._plan = plan
        self._backend = backend
        self._shared = shared
        self._throttle = Throttle(backend.concurrency, provider.settings.requests_per_minute)
        self._retrier = Retrier(provider.name, self._throttle, provider.settings.retries)
        self._problems: dict[str, Problem] = {}
        self._unkept: list[tuple[str, Response]] = []

    async def warm_up(self) -> None:
        if self._plan.has_work:
            try:
                await self._backend.warm_up()
            except Failure as failure:
                self._retrier.stop(failure)

    async def run(self) -> None:
        async with task_group() as tasks:
            tasks.start_soon(self._replay)
            jobs = self._plan.jobs(self._plan.to_ask)
            if self._plan.has_work and not self._throttle.stopped_by:
                try:
                    async with self._backend.running(self._retrier):
                        await side_by_side(partial(self._work, jobs), self._worker_count)
                except Failure as failure:
                    self._retrier.stop(failure)
            await self._work(jobs)  # what a provider that never started has left

    def _worker_count(self) -> int:
        """A few more than there are slots, so that the next audio is always ready."""
        return math.ceil(self._backend.concurrency * 1.25)

    async def _replay(self) -> None:
        """Record what needs no request."""
        plan, shared = self._plan, self._shared
        for each in plan.stimuli.take(plan.unrendered):
            await shared.recorder.add(Entry(plan.trial(each), each.problem), plan.provider.parse)
        for jobs in in_parts(plan.jobs(plan.in_results), 128):
            entries = await shared.recorder.stored([job.trial for job in jobs])
            for job, entry in zip(jobs, entries, strict=True):
                if (priced := self._priced(job, entry.response)) != entry.response:
                    entry = replace(entry, response=priced, scores=None)
                await shared.recorder.add(entry, plan.provider.parse, cached=True)
        for jobs in in_parts(plan.jobs(plan.in_cache), 128):
            found = await in_pool(shared.cache_thread, list, map(self._cached, jobs))
            for job, response in zip(jobs, found, strict=True):
                cleared = Problem("pending", Cause.INTERNAL, "the cache was cleared during the run")
                await self._record(job, response or cleared, cached=True)

    async def _work(self, jobs: Iterator[Job]) -> None:
        for job in jobs:
            async with self._shared.asking.setdefault(job.key, anyio.Lock()):
                response = await in_pool(self._shared.cache_thread, self._cached, job)
                answer = response or self._problems.get(job.key) or await self._ask(job)
            await self._record(job, answer, cached=response is not None)

    def _cached(self, job: Job) -> Response | None:
        return self._priced(job, self._shared.cache.response(job.key, self._plan.refresh.since))

    def _keep(self) -> None:
        """On the cache's thread. Responses that arrived while it was syncing share one sync."""
        if waiting := self._unkept[:]:
            self._shared.cache.keep(self._plan.provider.name, waiting)
            del self._unkept[: len(waiting)]

    def _priced(self, job: Job, response: Response | None) -> Response | None:
        return response and replace(response, cost_usd=self._plan.price_of(job, response.cost_usd))

    async def _ask(self, job: Job, *, anew: bool = False) -> Response | Problem:
        shared = self._shared

        async def attempt_and_keep() -> Response:
            # The slot is held until the response is on disk, so a kill repeats only what is in it.
            await anyio.lowlevel.checkpoint_if_cancelled()
            with shared.grace.protect():
                response = await attempt()
                self._unkept.append((job.key, response))
                await asyncio.shield(in_pool(shared.cache_thread, self._keep))
            return response

        try:
            self._throttle.raise_if_stopped()
            async with self._on_disk(job, anew) as ready, self._backend.prepared(ready) as attempt:
                return await self._retrier.call(attempt_and_keep)
        except Failure as failure:
            problem = failure.problem()
        except AudioError as error:
            if job.trial.condition != CLEAN and not anew:  # its file was just evicted, or damaged
                return await self._ask(job, anew=True)
            return Failure(Cause.AUDIO, str(error)).problem()
        except Crash as crash:
            problem = Failure(Cause.INTERNAL, f"it got no answer: {crash}").problem()
        except CsbenchError:
            raise
        except Exception as error:
            log.debug("Asking for %s broke.", job.trial, exc_info=True)
            # It may have struck after the request was billed, and would do so again.
            fault = Failure(Cause.INTERNAL, f"a fault in csbench: {error!r:.300}")
            self._retrier.stop(fault)
            problem = fault.problem()
        if not self._throttle.stopped_by:  # which answers all the rest at once
            self._problems[job.key] = problem
        return problem

    @asynccontextmanager
    async def _on_disk(self, job: Job, anew: bool) -> AsyncIterator[Job]:
        """The job, with a file to read even if its rendering is not in the cache."""
        shared = self._shared
        if job.trial.condition == CLEAN or (
            not anew and await anyio.Path(job.source.path).exists()
        ):
            yield job
            return
        recipe = self._plan.stimuli.recipe(job.trial.hearing)
        try:
            async with rendered_again(recipe, job.audio.hash, shared.pool) as source:
                yield replace(job, source=source)
        except AudioError:
            await in_pool(shared.cache_thread, shared.cache.forget_rendering, recipe.hash)
            raise

    async def _record(self, job: Job, answer: Response | Problem, *, cached: bool) -> None:
        problem = answer if isinstance(answer, Problem) else None
        response = answer if isinstance(answer, Response) else None
        entry = Entry(job.trial, problem, job.request, job.key, response)
        await self._shared.recorder.add(entry, self._plan.provider.parse, cached=cached)
