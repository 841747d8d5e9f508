"""Streaming answers through the scoring pool and into the results, while requests go on."""

import logging
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream
from msgspec.structs import replace

from csbench.errors import StorageError
from csbench.executors import Crash, Pool, in_batch, in_pool
from csbench.files import storage_errors
from csbench.providers.base import Parser
from csbench.records import CLEAN, Entry, Trial
from csbench.runner.busy import side_by_side
from csbench.runner.progress import Tally
from csbench.runner.settle import Settled, Unsettled, parsed, set_aside, settle, unreadable
from csbench.runner.tasks import GRACE_SECONDS, task_group
from csbench.scoring.settings import ScoringSettings
from csbench.storage.packed import in_parts
from csbench.storage.results import Results
from csbench.storage.views import write_view
from csbench.text.recipes.own import find_own

log = logging.getLogger("csbench")

_BATCH_ENTRIES = 256
_BATCH_BYTES = 1 << 18
_LINGER_SECONDS = 0.05  # lets a batch gather, so that the store syncs seldom
_LAST_SECONDS = 30

Queued = tuple[Unsettled, bool]


class Recorder:
    def __init__(
        self,
        results: Results,
        settings: ScoringSettings,
        pool: Pool,
        tallies: Mapping[str, Tally],
    ) -> None:
        self._results = results
        self._settle = partial(settle, settings, find_own(settings.normalizers))
        self._pool = pool
        self._tallies = tallies
        self.on_fault: Callable[[StorageError], None] = lambda _: None
        self._store_thread = ThreadPoolExecutor(1, "csbench-results")
        self._gathering = anyio.Lock()
        self._send, self._receive = anyio.create_memory_object_stream[Queued](2 * _BATCH_ENTRIES)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Whatever has been added is recorded before this ends.

        If it is cancelled, that has a while to happen: a cluster may have no workers left, and the
        cache has every response.
        """
        scope, recorded = anyio.CancelScope(shield=True), anyio.Event()

        async def record() -> None:
            try:
                with scope, self._receive, storage_errors(f"the results in {self._results.folder}"):
                    await side_by_side(self._drain, lambda: self._pool.size)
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

    async def add(self, entry: Entry, parse: Parser | None, *, cached: bool = False) -> None:
        results, trial = self._results, entry.trial
        clip, folder = results.clips[trial.clip_id], results.view_folder(trial)
        queued = Unsettled(entry, parse, clip.reference, clip.languages, folder), cached
        # The stream breaks only once recording has failed, and that error is the one to show.
        with suppress(anyio.BrokenResourceError):
            try:
                self._send.send_nowait(queued)
            except anyio.WouldBlock:
                await self._send.send(queued)

    async def stored(self, trials: Sequence[Trial]) -> list[Entry]:
        return await in_pool(self._store_thread, self._results.entries, trials)

    async def add_stored(self, row_ids: Sequence[int]) -> None:
        """Score trials again, from what the results hold."""
        for batch in in_parts(row_ids, 128):
            for entry in await in_pool(self._store_thread, self._results.entries_at, batch):
                await self.add(entry, None)

    async def _drain(self) -> None:
        while queued := await self._next_batch():
            batch, cached = zip(*queued, strict=True)
            if any(item.entry.trial.condition != CLEAN for item in batch):
                batch = await in_pool(self._store_thread, self._with_renderings, batch)
            outcomes = zip(batch, await in_batch(self._pool, self._settle, batch), strict=True)
            settled = [
                await self._after_crash(item, each) if isinstance(each, Crash) else each
                for item, each in outcomes
            ]
            if changed := [entry for entry, _ in settled if entry]:
                await in_pool(self._store_thread, self._results.save, changed)
            for item, (entry, wer), hit in zip(batch, settled, cached, strict=True):
                if item.parse:
                    tally = self._tallies[item.entry.trial.provider]
                    tally.add(entry or item.entry, wer, cached=hit)

    async def _next_batch(self) -> list[Queued]:
        """One gathers at a time, or each of a thousand idle processes would get a batch of one."""
        async with self._gathering:
            async for first in self._receive:
                if self._receive.statistics().current_buffer_used < _BATCH_ENTRIES // 4:
                    await anyio.sleep(_LINGER_SECONDS)
                return _gather(first, self._receive)
        return []

    async def _after_crash(self, item: Unsettled, crash: Crash) -> Settled:
        trial = item.entry.trial
        log.warning("%s of %s is pending: %s.", trial.clip_id, trial.provider, crash)
        try:
            entry = set_aside(await in_pool(self._pool, parsed, item.entry, item.parse), crash)
        except Crash as again:
            entry = (
                unreadable(item.entry, str(again)) if item.parse else set_aside(item.entry, crash)
            )
        if item.folder:
            shown = replace(entry, transcript=None)
            await in_pool(self._store_thread, write_view, Path(item.folder), shown, None)
        return entry, None

    def _with_renderings(self, batch: Sequence[Unsettled]) -> tuple[Unsettled, ...]:
        made = self._results.renderings([item.entry.trial.hearing for item in batch])
        pairs = zip(batch, made, strict=True)
        return tuple(replace(item, rendered=own.rendered) if own else item for item, own in pairs)


def _gather(first: Queued, receive: MemoryObjectReceiveStream[Queued]) -> list[Queued]:
    batch, size = [first], 0
    with suppress(anyio.WouldBlock, anyio.EndOfStream):
        while len(batch) < _BATCH_ENTRIES:
            response = batch[-1][0].entry.response
            if (size := size + (len(response.raw) if response else 0)) > _BATCH_BYTES:
                break
            batch.append(receive.receive_nowait())
    return batch
