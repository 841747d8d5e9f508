"""Upload, submit, poll and delete, for every vendor that works by jobs.

What a vendor holds is on a ticket in the cache before anything else is done with it, so a run
that is killed leaves the next one a job to collect, or something to delete.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Executor
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import quote

import anyio
import msgspec
from msgspec.structs import replace

from csbench.errors import counted
from csbench.executors import in_pool
from csbench.providers.base import json_object
from csbench.providers.failure import STOPS_PROVIDER, Cause, Failure
from csbench.providers.polled import Polled, State
from csbench.providers.remote import Upload
from csbench.records import Record, Response, Ticket
from csbench.runner.budget import Budget
from csbench.runner.transport.backend import Attempt, Request
from csbench.runner.transport.remote import HttpBackend
from csbench.runner.transport.retry import Retrier
from csbench.storage.cache import Cache

if TYPE_CHECKING:
    import httpx

log = logging.getLogger("csbench")

POLL_SECONDS = 0.5  # or a tenth of the job's age: under 40 polls in any minute
POLLS_PER_SECOND = 40  # over all of a provider's jobs
JOB_SECONDS = 1800  # beyond twice the audio's length; vendors queue what exceeds a plan's limit
_CALL_SECONDS = 60


class Tickets(Record, frozen=True):
    """What earlier runs left at a vendor."""

    to_collect: dict[str, Ticket]
    """By request key, the jobs that are collected in place of being submitted again."""
    to_delete: list[Ticket]


class _Job(msgspec.Struct):
    """How far one job has got. A retry carries on from there."""

    request: Request
    ticket: Ticket | None
    upload: Upload | None = None
    sending_ms: float = 0
    files: AsyncExitStack = msgspec.field(default_factory=AsyncExitStack)
    has_lost_a_job: bool = False


class PolledBackend(HttpBackend[Polled]):
    def __init__(
        self,
        provider: Polled,
        concurrency: int,
        pool: Executor,
        budget: Budget,
        tickets: Tickets,
        cache: Cache,
        cache_thread: Executor,
    ) -> None:
        super().__init__(provider, concurrency, pool, budget)
        self._tickets = tickets
        self._cache = cache
        self._cache_thread = cache_thread
        self._polling = 0
        self._undeleted: list[Failure] = []

    @asynccontextmanager
    async def running(self, retrier: Retrier) -> AsyncIterator[None]:
        self._retrier = retrier
        async with super().running(retrier):
            for ticket in self._tickets.to_delete:
                if not await in_pool(self._cache_thread, self._cache.has_ticket, ticket):
                    continue  # another run, which shares the cache, is seeing to it
                if not await self._delete(ticket):
                    break  # the rest would fare no better, and the run is waiting
            yield
        if self._undeleted:
            jobs, name = counted(len(self._undeleted), "job"), self._provider.name
            log.warning("%s could not be deleted at %s: %s", jobs, name, self._undeleted[0])

    @asynccontextmanager
    async def prepared(self, request: Request) -> AsyncIterator[Attempt]:
        job = _Job(request, self._tickets.to_collect.get(request.key))
        try:
            async with job.files:
                if job.ticket is None:
                    await self._upload_of(job)
                yield partial(self._attempt, job)
        except Failure:
            if job.ticket and not job.ticket.job:
                await self._discard(job)
            raise
        await self._discard(job)

    async def _upload_of(self, job: _Job) -> Upload:
        if job.upload is None:
            job.upload = await job.files.enter_async_context(self._upload(job.request))
        return job.upload

    async def _attempt(self, job: _Job) -> Response:
        if job.ticket and job.ticket.job:
            try:
                return await self._collect(job, job.ticket.job, watched=False)
            except Failure as failure:
                if failure.cause is not Cause.JOB_LOST:
                    raise
        if job.has_lost_a_job:  # another run may have collected it, and then deleted it
            kept = partial(self._cache.response, job.request.key, job.request.not_before)
            if response := await in_pool(self._cache_thread, kept):
                return response
        upload = await self._upload_of(job)
        with self._budget.reserved(job.request.cost_usd):
            job_id = await self._submit(job, upload)
        return await self._collect(job, job_id, watched=True)

    async def _submit(self, job: _Job, upload: Upload) -> str:
        provider, request = self._provider, job.request

        async def send(call: Awaitable["httpx.Response"], field: str) -> str:
            with self._within(self._seconds_for(request)):
                reply = await call
            name = json_object(reply.content).get(field)
            if not (reply.is_success and name and isinstance(name, str)):
                raise self._refusal(reply)
            job.sending_ms += reply.extensions["latency_ms"]
            return name

        ticket = job.ticket
        if ticket is None:
            ticket, job.sending_ms = Ticket(request.key, provider.account, time.time()), 0
            if provider.upload_field:
                uploaded = await send(provider.upload(upload), provider.upload_field)
                job.ticket = ticket = replace(ticket, upload=uploaded)
                await self._on_disk(self._cache.keep_ticket, ticket)
                await self._retrier.throttle.turn()
        job_id = await send(provider.submit(request.parameters, upload, ticket.upload), "id")
        job.ticket = replace(ticket, job=job_id)
        await self._on_disk(self._cache.keep_ticket, job.ticket)
        return job_id

    async def _collect(self, job: _Job, job_id: str, *, watched: bool) -> Response:
        """The job is kept for another run, unless the vendor says that it has failed or is gone."""
        provider, request = self._provider, job.request
        seconds = provider.settings.timeout or JOB_SECONDS + 2 * request.audio.duration_ms / 1000
        self._polling += 1
        try:
            with anyio.fail_after(seconds):
                reply, state, waited_ms = await self._wait(job_id, watched=watched)
                raw, poll = reply.content, json_object(reply.content)
                if state is State.DONE and provider.transcript_path:
                    fetch = partial(self._transcript, request, provider.transcript_path, job_id)
                    raw = provider.answer(poll, await self._retrier.follow_up(fetch))
        except TimeoutError:
            raise _uncollected(f"it was not done within {seconds:g} s") from None
        except Failure as failure:
            if failure.cause is Cause.JOB_LOST:
                job.has_lost_a_job = True
                await self._discard(job)
            elif failure.cause not in STOPS_PROVIDER:
                raise _uncollected(failure.message) from None
            raise
        finally:
            self._polling -= 1
        if isinstance(state, Failure):
            await self._discard(job)
            raise Failure(state.cause, f"the job failed: {self._quoted(state.message)}")
        return self._response(request, raw, waited_ms and job.sending_ms + waited_ms)

    async def _wait(
        self, job_id: str, *, watched: bool
    ) -> tuple["httpx.Response", State | Failure, float | None]:
        """The last poll, what it says, and how long the job took, if that was seen."""
        started = last = anyio.current_time()
        while True:
            spacing = max(1 / POLLS_PER_SECOND, self._retrier.throttle.interval) * self._polling
            interval = max(POLL_SECONDS, (last - started) / 10, spacing)
            await anyio.sleep(interval)
            reply, state = await self._retrier.follow_up(partial(self._poll, job_id))
            now = anyio.current_time()
            if state is not State.RUNNING:
                # A poll that was held up says little about when the job ended.
                delay = now - last - interval - reply.extensions["latency_ms"] / 1000
                timely = watched and delay <= max(1, interval)
                return reply, state, (now - started) * 1000 if timely else None
            last = now
            del reply  # it may be large, and there is one for every job

    async def _poll(self, job_id: str) -> tuple["httpx.Response", State | Failure]:
        """A failed poll is raised, to be tried again. A failed job is returned."""
        reply = await self._call("GET", self._provider.poll_path, job_id)
        try:
            state = self._provider.state(json_object(reply.content))
        except Failure as failure:
            return reply, failure
        if state is None:
            raise self._refusal(reply)
        return reply, state

    async def _transcript(self, request: Request, path: str, job_id: str) -> bytes:
        reply = await self._call("GET", path, job_id)
        if not self._provider.is_answer(reply, request.parameters):
            raise self._refusal(reply)
        return reply.content

    async def _call(self, method: str, path: str, name: str) -> "httpx.Response":
        with self._within(_CALL_SECONDS):
            reply = await self._http.request(method, path.format(quote(name, safe="")))
        if reply.is_success:
            return reply
        failure = self._refusal(reply)
        if reply.status_code not in (404, 410) and failure.cause is not Cause.JOB_LOST:
            raise failure
        if method == "GET":
            raise Failure(Cause.JOB_LOST, f"the job is gone: {failure}")
        return reply  # which is all that deleting it is for

    async def _discard(self, job: _Job) -> None:
        ticket, job.ticket = job.ticket, None
        if ticket:
            await self._delete(ticket)

    async def _delete(self, ticket: Ticket) -> bool:
        """True if the vendor deleted it all, or never will. Else the next run tries again."""
        provider, failures = self._provider, []
        held = (provider.delete_job_path, ticket.job), (provider.delete_upload_path, ticket.upload)
        for path, name in held:
            if path and name:
                try:
                    await self._retrier.follow_up(partial(self._call, "DELETE", path, name))
                except Failure as failure:
                    failures.append(failure)
        self._undeleted += failures[:1]
        if settled := all(failure.cause is Cause.REJECTED for failure in failures):
            await self._on_disk(self._cache.drop_ticket, ticket)
        return settled

    async def _on_disk(self, change: Callable[[Ticket], None], ticket: Ticket) -> None:
        await asyncio.shield(in_pool(self._cache_thread, change, ticket))


def _uncollected(reason: str) -> Failure:
    return Failure(Cause.UNCOLLECTED, f"the next run will collect this job: {reason}")
