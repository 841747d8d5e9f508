"""Streaming trials through the scoring pool and into the results, while requests go on."""

import logging
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import NamedTuple

import anyio
from more_itertools import chunked
from msgspec.structs import replace

from csbench.errors import StorageError
from csbench.executors import Crash, Pool, in_batch, in_pool
from csbench.files import storage_errors
from csbench.records import Problem
from csbench.runner.progress import Tally
from csbench.runner.scoring import Scored, ScoringTask, packed, save, score_packed, unreadable
from csbench.runner.tasks import GRACE_SECONDS, side_by_side, task_group
from csbench.storage.results import Results
from csbench.storage.trials import Trial

log = logging.getLogger("csbench")

_BATCH_TRIALS = 1024
_BATCH_BYTES = 1 << 20
_LINGER_SECONDS = 0.05  # lets a batch gather, so that the store syncs seldom
_LAST_SECONDS = 30


class _Queued(NamedTuple):
    trial: Trial
    data: bytes
    tally: Tally | None
    cached: bool


class Recorder:
    """While it runs, the results belong to a thread of its own."""

    def __init__(self, results: Results, task: ScoringTask, pool: Pool) -> None:
        self.on_fault: Callable[[StorageError], None] = lambda _: None
        self._results = results
        self._task = task
        self._pool = pool
        self._store_thread = ThreadPoolExecutor(1, "csbench-results")
        self._gathering = anyio.Lock()
        self._send, self._receive = anyio.create_memory_object_stream[_Queued](_BATCH_TRIALS)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Record whatever is added within the block, before that ends.

        If it is cancelled, that has only a while to happen: a cluster may have no workers left, and
        the cache has every response.
        """
        scope, recorded = anyio.CancelScope(shield=True), anyio.Event()

        async def record() -> None:
            try:
                with scope, self._receive, storage_errors(f"the results in {self._results.folder}"):
                    # One more than there are workers, so that none waits while a batch is saved.
                    await side_by_side(self._drain, lambda: self._pool.size + 1)
            except StorageError as fault:
                self.on_fault(fault)
                raise
            recorded.set()

        with self._store_thread:
            async with task_group() as tasks:
                tasks.start_soon(record)
                try:
                    with self._send:
                        yield
                    await recorded.wait()
                finally:
                    seconds = GRACE_SECONDS if self._pool.is_cluster else _LAST_SECONDS
                    scope.deadline = anyio.current_time() + seconds

    async def load(self, ids: Sequence[int]) -> list[Trial]:
        return await in_pool(self._store_thread, self._results.load, ids)

    async def add(
        self, trial: Trial, tally: Tally | None, *, is_stored: bool = False, cached: bool = False
    ) -> None:
        """Queue a trial. `is_stored` says that the results have its answer as it is."""
        queued = _Queued(trial, packed(trial, is_stored=is_stored), tally, cached)
        # The stream breaks only once recording has failed, and that error is the one to show.
        with suppress(anyio.BrokenResourceError):
            try:
                self._send.send_nowait(queued)
            except anyio.WouldBlock:
                await self._send.send(queued)

    async def _drain(self) -> None:
        while batch := await self._next_batch():
            work = partial(score_packed, self._task), [each.data for each in batch]
            outcomes = zip(batch, await in_batch(self._pool, *work), strict=True)
            scored = [
                await self._after_crash(queued, each) if isinstance(each, Crash) else each
                for queued, each in outcomes
            ]
            await in_pool(self._store_thread, save, self._results, scored)
            for queued, (_, _, outcome) in zip(batch, scored, strict=True):
                if queued.tally:
                    queued.tally.add(*outcome, cached=queued.cached)

    async def _next_batch(self) -> list[_Queued]:
        """One gathers at a time, or each of a thousand idle processes would get a batch of one."""
        async with self._gathering:
            async for first in self._receive:
                state = self._receive.statistics()
                if state.open_send_streams and state.current_buffer_used < _BATCH_TRIALS // 16:
                    await anyio.sleep(_LINGER_SECONDS)
                batch, size = [first], len(first.data)
                with suppress(anyio.WouldBlock, anyio.EndOfStream):
                    while len(batch) < _BATCH_TRIALS and size < _BATCH_BYTES:
                        batch.append(self._receive.receive_nowait())
                        size += len(batch[-1].data)
                return batch
        return []

    async def _after_crash(self, queued: _Queued, crash: Crash) -> Scored:
        """Parse the trial without scoring it. If that crashes too, the parser is to blame."""
        trial = queued.trial
        log.warning("%s of %s is pending: %s.", trial.clip_id, trial.provider, crash)
        problem = Problem("pending", "scoring", f"it can't be scored: {crash}")
        task, data = replace(self._task, crash=problem), packed(trial, is_stored=False)
        try:
            return (await in_pool(self._pool, score_packed, task, [data]))[0]
        except Crash as again:
            task = replace(self._task, parsers={})
            data = packed(unreadable(trial, str(again)), is_stored=False)
            return (await in_pool(self._pool, score_packed, task, [data]))[0]


async def score_stored(results: Results, task: ScoringTask, ids: Sequence[int], pool: Pool) -> None:
    """Score these trials from what the results hold."""
    if ids:
        recorder = Recorder(results, task, pool)
        async with recorder.running():
            for part in chunked(ids, 256):
                for trial in await recorder.load(part):
                    await recorder.add(trial, None, is_stored=True)
