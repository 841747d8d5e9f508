"""Putting clips under conditions, once for all providers, before any of them is asked.

A recipe remembers the hash that it gave, so a rerun renders nothing.
"""

import hashlib
import logging
import time
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from csbench.audio.scratch import scratch_folder
from csbench.conditions.condition import ENHANCE
from csbench.conditions.enhancers.preparation import stays_here
from csbench.conditions.recipe import Recipe
from csbench.errors import AudioError, EnhancerError, InputError, counted
from csbench.executors import Crash, Pool, in_pool, map_in_pool, on_coordinator
from csbench.files import storage_errors
from csbench.records import AudioInfo, AudioSource, Problem, Rendered
from csbench.runner.busy import each_with_notices
from csbench.storage.cache import Cache
from csbench.storage.packed import in_parts
from csbench.storage.renderings import RenderingFiles, write_rendering

log = logging.getLogger("csbench")

_BYTES_A_MILLISECOND = 32
_NOTICE_S = 10
_BATCH_MS = 30 * 60_000  # a worker on a cluster holds a batch's audio until all of it is made


class Renderer:
    def __init__(self, cache: Cache, pool: Pool) -> None:
        self.files = RenderingFiles(cache.folder)
        self._cache = cache
        self._pool = pool
        self._room = 0

    def known(self, recipes: Sequence[Recipe]) -> list[Rendered | None]:
        """What each gave before, if anything."""
        hashes = [recipe.hash if recipe.actions else "" for recipe in recipes]
        found = self._cache.renderings(filter(None, hashes))
        return [self._usable(r, found.get(key)) for r, key in zip(recipes, hashes, strict=True)]

    async def render(
        self, work: Iterable[tuple[Recipe, int]], count: int, spare_ms: int
    ) -> AsyncIterator[Rendered | Problem]:
        """For each recipe, with its clip's length, what it gives or why it can't.

        `spare_ms` is the length of those that needn't be stored.
        """
        log.info(
            "Rendering %s.", counted(count, "clip under a condition", "clips under conditions")
        )
        done, noticed = 0, time.monotonic()
        with (
            storage_errors(f"the cache in {self._cache.folder}"),
            self._pool.apart() as apart,
            self._pool.local.apart() as apart_here,
        ):
            self._room = self.files.make_room(spare_ms * _BYTES_A_MILLISECOND)
            for part in in_parts(work, max(64 * self._pool.size, 2048)):
                for outcome in await self._round(part, apart, apart_here):
                    yield outcome
                if (done := done + len(part)) < count and time.monotonic() > noticed + _NOTICE_S:
                    log.info("Rendered %s of %s.", f"{done:,}", f"{count:,}")
                    noticed = time.monotonic()

    async def _round(
        self, part: Sequence[tuple[Recipe, int]], apart: Pool, apart_here: Pool
    ) -> list[Rendered | Problem]:
        """Clips with the same audio share a recipe, which is carried out once."""
        hashes = [recipe.hash for recipe, _ in part]
        distinct = dict(zip(hashes, part, strict=True))
        known = zip(distinct, self.known([recipe for recipe, _ in distinct.values()]), strict=True)
        done: dict[str, Rendered | Problem] = {key: each for key, each in known if each}
        slow, quick = [], []
        for recipe, length_ms in (each for key, each in distinct.items() if key not in done):
            if recipe.keep:
                slow.append((recipe, True))
            else:
                self._room -= length_ms * _BYTES_A_MILLISECOND
                quick.append((recipe, self._room >= 0))

        def keep(found: Iterable[tuple[tuple[Recipe, bool], Rendered | Problem | Crash]]) -> None:
            new = {recipe.hash: _explained(recipe, each) for (recipe, _), each in found}
            made = {key: each for key, each in new.items() if isinstance(each, Rendered)}
            self._cache.keep_renderings(made)
            done.update(new)

        render, longest_ms = partial(_render, self.files), max(length for _, length in part)
        size = batch_size(len(quick), longest_ms, self._pool)
        keep(zip(quick, await map_in_pool(self._pool, render, quick, size), strict=True))
        here = [each for each in slow if apart.is_cluster and stays_here(each[0])]
        anywhere = [each for each in slow if not (apart.is_cluster and stays_here(each[0]))]
        for pool, work in ((apart, anywhere), (apart_here, here)):
            await each_with_notices(pool, render, work, lambda *found: keep([found]))
        return [done[key] for key in hashes]

    def _usable(self, recipe: Recipe, known: Rendered | None) -> Rendered | None:
        """A lost enhancer's output may not come out the same again, so its hash is not enough."""
        if (
            known
            and recipe.keep
            and not Path(self.files.path(known.audio.hash, keep=True)).exists()
        ):
            return None
        return known


def batch_size(count: int, longest_ms: int, pool: Pool) -> int:
    return max(min(count // (4 * pool.size), _BATCH_MS // (longest_ms or 1), 256), 1)


def _explained(recipe: Recipe, outcome: Rendered | Problem | Crash) -> Rendered | Problem:
    if not isinstance(outcome, Crash):
        return outcome
    steps = "+".join(action.key for action in recipe.actions)
    enhances = any(action.effect == ENHANCE for action in recipe.actions)
    message = f"{steps} gave no audio: {outcome}"
    return Problem("pending", "enhancer" if enhances else "condition", message)


def _render(files: RenderingFiles, work: tuple[Recipe, bool]) -> Rendered | Problem:
    """In a worker."""
    recipe, store = work
    try:
        data, rendered = _rendered(recipe)
    except InputError as error:
        cause = "enhancer" if isinstance(error, EnhancerError) else "condition"
        return Problem("pending", cause, str(error))
    if store:
        path = files.path(rendered.audio.hash, keep=recipe.keep)
        on_coordinator(write_rendering, path, data, durably=recipe.keep)
    return rendered


def _rendered(recipe: Recipe) -> tuple[bytes, Rendered]:
    from csbench.audio.encode import to_wav
    from csbench.conditions.render import render

    made = render(recipe)
    data = to_wav(made.samples, made.rate)
    duration_ms = round(1000 * len(made.samples) / made.rate)
    info = AudioInfo(hashlib.sha256(data).hexdigest(), duration_ms, "wav")
    return data, Rendered(info, made.time_scale, made.labels)


@asynccontextmanager
async def rendered_again(recipe: Recipe, audio_hash: str, pool: Pool) -> AsyncIterator[AudioSource]:
    """A rendering that there was no room to store, for as long as one request needs it."""
    with scratch_folder() as folder:
        pool = pool.local if stays_here(recipe) else pool
        await in_pool(pool, _render_again, recipe, audio_hash, f"{folder}/audio.wav")
        yield AudioSource(f"{folder}/audio.wav")


def _render_again(recipe: Recipe, audio_hash: str, path: str) -> None:
    on_coordinator(write_rendering, path, as_before(recipe, audio_hash), durably=False)


def as_before(recipe: Recipe, audio_hash: str) -> bytes:
    try:
        data, rendered = _rendered(recipe)
    except InputError as error:
        raise AudioError(str(error)) from None
    if rendered.audio.hash != audio_hash:
        raise AudioError("its condition no longer gives the audio that it gave before")
    return data
