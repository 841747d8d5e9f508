"""Streaming answers through the scoring pool and into the results, while requests go on."""

from collections.abc import AsyncIterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream
from msgspec.structs import replace

from csbench.providers.base import Parser
from csbench.records import CLEAN, Entry, Trial
from csbench.runner.progress import Tally
from csbench.runner.settle import Unsettled, settle
from csbench.runner.tasks import task_group
from csbench.scoring.settings import ScoringSettings
from csbench.storage.files import storage_errors
from csbench.storage.packed import in_parts
from csbench.storage.results import Results
from csbench.workers import cores, in_pool

_BATCH_ENTRIES = 256
_BATCH_BYTES = 1 << 18
_LINGER_SECONDS = 0.05  # lets a batch gather, so that the store syncs seldom

Queued = tuple[Unsettled, bool]


class Recorder:
    def __init__(
        self,
        results: Results,
        settings: ScoringSettings,
        pool: Executor,
        tallies: Mapping[str, Tally],
    ) -> None:
        self._results = results
        self._settings = settings
        self._pool = pool
        self._tallies = tallies
        self._store_thread = ThreadPoolExecutor(1, "csbench-results")
        self._send, self._receive = anyio.create_memory_object_stream[Queued](2 * _BATCH_ENTRIES)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Whatever has been added is recorded before this ends, even if it is cancelled."""
        with self._store_thread:
            async with task_group() as tasks:
                with self._receive:
                    for _ in range(cores()):
                        tasks.start_soon(self._drain, self._receive.clone())
                with self._send:
                    yield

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

    async def _drain(self, receive: MemoryObjectReceiveStream[Queued]) -> None:
        place = f"the results in {self._results.folder}"
        with receive, anyio.CancelScope(shield=True), storage_errors(place):
            async for first in receive:
                if not receive.statistics().current_buffer_used:
                    await anyio.sleep(_LINGER_SECONDS)
                batch, cached = zip(*_gather(first, receive), strict=True)
                if any(item.entry.trial.condition != CLEAN for item in batch):
                    batch = await in_pool(self._store_thread, self._with_renderings, batch)
                settled = await in_pool(self._pool, settle, batch, self._settings)
                if changed := [entry for entry, _ in settled if entry]:
                    await in_pool(self._store_thread, self._results.save, changed)
                for item, (entry, scores), hit in zip(batch, settled, cached, strict=True):
                    if item.parse:
                        tally = self._tallies[item.entry.trial.provider]
                        tally.add(entry or item.entry, scores, cached=hit)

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
